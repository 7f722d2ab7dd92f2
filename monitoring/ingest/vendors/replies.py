"""What the replies of all extraction services have in common."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean
from typing import Any

from monitoring.ingest.records import MAX_NAMES, Invalid, Output, Value

MAX_DOCUMENTS = 1000


@cache
def _spellings(camel: str) -> tuple[str, ...]:
    return camel, snake_case(camel), snake_case(camel) + "_"


def snake_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"\W+", "_", words).strip("_").lower()


def get(reply: Any, *path: str) -> Any:
    """A member by its REST name, or by the snake-case name that a Python SDK dumps."""
    for name in path:
        reply = next((reply[key] for key in _spellings(name) if key in reply), None) if reply else None
    return reply


def each(reply: Any, *path: str) -> list[Any]:
    return list(get(reply, *path) or [])


def documents_in(reply: Any, name: str) -> list[Any]:
    if len(documents := each(reply, name)) > MAX_DOCUMENTS:
        raise Invalid(f"The reply is over the limit of {MAX_DOCUMENTS:,} documents.")
    return documents


def mean(confidences: Iterable[float | None]) -> float | None:
    given = [confidence for confidence in confidences if confidence is not None]
    return round(fmean(given), 6) if given else None


@dataclass
class Extraction:
    """One document's part of a reply."""

    features: dict[str, Value]
    document_class: str = ""
    model_version: str = ""
    timestamp: str | None = None
    fields: dict[str, Output] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def add(self, name: str, value: Value, confidence: float | None) -> None:
        name = snake_case(name)
        value = (value.strip() or None) if isinstance(value, str) else value
        candidates = [Output(value, None if confidence is None else round(confidence, 6))]
        if (earlier := self.fields.get(name)) is not None:
            candidates.insert(0, earlier)
            if None not in (value, earlier.value) and value != earlier.value:
                self.notes.add("Where a field had several values, the most confident one was kept.")
        self.fields[name] = max(candidates, key=lambda out: (out.value is not None, out.confidence or 0))
        if len(self.fields) > MAX_NAMES:
            raise Invalid(f"The reply's fields are over the limit of {MAX_NAMES} a pipeline.")

    def leave_out(self, name: str) -> None:
        self.notes.add(f"Repeated line items ({name}) were left out.")
