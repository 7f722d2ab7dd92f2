"""An SLA's reading as pages present it, to customers and to staff alike."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property

from django.db.models import QuerySet

from monitoring.alerting import wording
from monitoring.audits.worklist import Backlog, backlog
from monitoring.contracts import plain_words
from monitoring.models.slas import Sla, Status

# Worst first. The last two are not in force, and count toward no verdict.
STATES = ["breached", "at_risk", "stale", "no_data", "insufficient", "pending", "met", "upcoming", "ended"]
WORDS = {
    "stale": "Out of date",
    "pending": "Being measured",
    "upcoming": "Not started",
    "ended": "Ended",
    **dict(Status.choices),
}


class Standing:
    def __init__(self, sla: Sla, today: date) -> None:
        self.sla, self.reading, self.today = sla, sla.current, today
        if self.reading:
            self.reading.sla = sla
        self.terms = self.reading.terms if self.reading else sla.terms_on(today)
        self.stale = bool(self.reading and self.reading.stale)
        self.state = self._state(today)

    def _state(self, today: date) -> str:
        if self.sla.ends_on and self.sla.ends_on < today:
            return "ended"
        if self.terms.effective_from > today:
            return "upcoming"
        if self.reading is None:
            return "pending"
        # Staleness takes away good news, but never hides bad news.
        return "stale" if self.stale and self.reading.status == Status.MET else self.reading.status

    @property
    def rank(self) -> int:
        return STATES.index(self.state)

    @property
    def in_force(self) -> bool:
        return self.state not in ("upcoming", "ended")

    @property
    def words(self) -> str:
        if self.state == Status.MET and self.reading and self.reading.provisional:
            return "On track"
        if self.state == Status.INSUFFICIENT and not self.terms.measure.audited:
            return "Too few documents"
        return str(WORDS[self.state])

    @property
    def promise(self) -> str:
        return plain_words.commitment(self.terms)

    @property
    def target(self) -> str:
        return wording.promise(self.terms)

    @property
    def interval(self) -> str:
        return wording.interval(self.reading) if self.reading else ""

    @property
    def short_of_target(self) -> bool:
        return bool(self.reading and self.reading.margin_display.startswith("−"))

    @property
    def close_call(self) -> bool:
        return bool(self.reading and wording.is_close_call(self.reading))

    @property
    def first_day(self) -> date | None:
        return self.terms.window_start(self.reading.date) if self.reading else None

    @cached_property
    def backlog(self) -> Backlog:
        return backlog(self.sla.pipeline)

    @property
    def label_age(self) -> str:
        if self.backlog.last_label_at is None:
            return "None yet"
        days = (self.today - self.sla.pipeline.customer.date_of(self.backlog.last_label_at)).days
        return {0: "Today", 1: "Yesterday"}.get(days, f"{days} days ago")


def with_readings(slas: QuerySet[Sla]) -> QuerySet[Sla]:
    return slas.select_related("current__terms", "pipeline__state", "pipeline__customer")


def worst_first(slas: Iterable[Sla], today: date) -> list[Standing]:
    return sorted((Standing(sla, today) for sla in slas), key=lambda standing: standing.rank)


def headline(standings: Iterable[Standing]) -> str:
    """One sentence that answers whether the customer gets what was promised."""
    in_force = [standing for standing in standings if standing.in_force]
    if not in_force:
        return "No service level is in force"
    worst = min(in_force, key=lambda standing: standing.rank)
    verdicts = {"breached": "breached", "at_risk": "at risk", "stale": "out of date", "met": "met"}
    verdict = verdicts.get(worst.state, "awaiting a verdict")
    alike = [
        standing for standing in in_force if verdicts.get(standing.state, "awaiting a verdict") == verdict
    ]
    if any(standing.words == "On track" for standing in alike):
        verdict = "on track"
    if len(in_force) == 1:
        return f"Your service level is {verdict}"
    if len(alike) == len(in_force):
        return f"{'Both' if len(alike) == 2 else f'All {len(alike)}'} service levels are {verdict}"
    return f"{len(alike)} of {len(in_force)} service levels {'is' if len(alike) == 1 else 'are'} {verdict}"
