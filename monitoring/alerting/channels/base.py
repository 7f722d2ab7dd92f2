from collections.abc import Callable
from dataclasses import dataclass

from monitoring.models.alerts import AlertKind
from monitoring.models.outbox import Action, Message


@dataclass(frozen=True)
class Service:
    send: Callable[[list[Message]], None]
    batch: int  # The most alerts in one message.
    spacing: float = 0  # Seconds between two messages.
    takes_digest: bool = True


class Undelivered(Exception):
    """Its text goes into the delivery log, so it holds no address or secret."""


class TryLater(Undelivered):
    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Rejected(Undelivered):
    """Sending the same again can't help."""


class Gone(Rejected):
    """The receiver wants nothing more."""


def headline(batch: list[Message], *, brief: bool = False) -> str:
    """One line for a message about one or more alerts of a pipeline. A brief one names only the rule."""
    first = batch[0]
    if first.action == Action.NOTE:
        return first.subject
    lead = "Resolved" if first.action == Action.RESOLVE else min(m.facts["priority"] for m in batch)
    what = AlertKind(first.facts["kind"]).label if brief else first.facts["summary"]
    return f"[{lead}] {first.facts['place']}: {what if len(batch) == 1 else f'{len(batch)} alerts'}"


def cut(text: str, limit: int) -> str:
    """Counts bytes, which is within a limit however the service counts."""
    encoded = text.encode()
    return text if len(encoded) <= limit else encoded[: limit - 3].decode(errors="ignore") + "…"
