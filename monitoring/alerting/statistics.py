"""How well the alerts serve: their volume, how soon they are answered, and how often they are wrong."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median
from typing import Any

from django.utils.timezone import now

from monitoring.models.alerts import Alert, AlertKind, Decision

LONGEST_PERIOD = 366


@dataclass(frozen=True)
class Record:
    """A rule's alerts, or all of them."""

    kind: str
    alerts: int
    acknowledged: int
    median_seconds_to_acknowledge: float | None
    decided: int
    false_alarms: int

    @property
    def name(self) -> str:
        return AlertKind(self.kind).label

    @property
    def false_alarm_share(self) -> float | None:
        """Among the alerts with a decision: of the others nobody has said."""
        return self.false_alarms / self.decided if self.decided else None


@dataclass(frozen=True)
class Statistics:
    days: int
    total: Record
    rules: list[Record]
    by_day: dict[date, Counter[str]]


def statistics(days: int) -> Statistics:
    """Of the alerts opened on the last `days` dates, in UTC."""
    start = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)
    columns = ("kind", "priority", "opened_at", "acknowledged_at", "decision")
    rows = list(Alert.objects.filter(opened_at__range=(start, now())).values_list(*columns, named=True))
    by_day: dict[date, Counter[str]] = {start.date() + timedelta(days=n): Counter() for n in range(days)}
    by_kind = defaultdict(list)
    for row in rows:
        by_day[row.opened_at.date()][row.priority] += 1
        by_kind[row.kind].append(row)
    rules = sorted((_record(*item) for item in by_kind.items()), key=lambda rule: (-rule.alerts, rule.kind))
    return Statistics(days, _record("all", rows), rules, by_day)


def _record(kind: str, rows: list[Any]) -> Record:
    waits = [(row.acknowledged_at - row.opened_at).total_seconds() for row in rows if row.acknowledged_at]
    decisions = [row.decision for row in rows if row.decision]
    wait = median(waits) if waits else None
    return Record(kind, len(rows), len(waits), wait, len(decisions), decisions.count(Decision.FALSE_ALARM))
