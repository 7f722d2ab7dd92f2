"""Which alerts a set of thresholds would have raised. It writes nothing and sends nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from django.core.exceptions import ValidationError

from monitoring.drift import alerts, quality, signals, words
from monitoring.drift.replay import replay
from monitoring.drift.settings import EARLIEST, Plan
from monitoring.drift.signals import Signal
from monitoring.models.alerts import AlertKind, Priority
from monitoring.models.drift import Feed
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import Reading, is_open

USUAL_DAYS = 90
# What a page or the API can work through while the caller waits.
MOST_DAYS_A_REQUEST = 183


@dataclass
class Raised:
    kind: AlertKind
    signal: str
    priority: Priority  # the most urgent that it reached
    summary: str
    opened: date
    closed: date | None = None


def period(pipeline: Pipeline, first: date | None, last: date | None, most_days: int = 3_660) -> Span:
    today = pipeline.customer.today()
    last = last or today
    if not EARLIEST <= min(first or last, last) <= last <= today or (first and first > last):
        raise ValidationError("The dates must be in order, from 1970 to today.")
    dates = Span(first or last - timedelta(USUAL_DAYS - 1), last)
    if (last - dates.first).days >= most_days:
        raise ValidationError(
            f"At most {most_days:,} days can be replayed here; `assay backtest` takes ten years."
        )
    return dates


def backtest(pipeline: Pipeline, dates: Span, thresholds: dict[str, float] | None = None) -> list[Raised]:
    """Oldest first. Thresholds that are not given are the pipeline's own."""
    plan = Plan(pipeline, thresholds)
    raised: list[Raised] = []
    for feed in Feed:
        by_date: dict[date, dict[str, Reading]] = defaultdict(dict)
        for name, readings in replay(pipeline, feed, dates, plan):
            for day, reading in readings.items():
                by_date[day][name] = reading
        raised += _raised(by_date)
    raised += (
        Raised(
            AlertKind.DATA_QUALITY,
            signals.of_feature(found.feature),
            Priority.P2,
            found.sentence,
            found.first_day,
            found.over,
        )
        for found in quality.episodes(pipeline, dates)[0]
    )
    return sorted(raised, key=lambda alert: (alert.opened, alert.priority, alert.signal))


def _raised(by_date: Mapping[date, Mapping[str, Reading]]) -> Iterator[Raised]:
    standing: dict[tuple[AlertKind, str], Raised] = {}
    for day, readings in sorted(by_date.items()):
        for name, reading in readings.items():
            signal = Signal.named(name)
            kind = alerts.finding(signal, readings, (AlertKind.DRIFT, name) in standing)
            if kind:
                priority, summary = alerts.priority(signal, reading), words.finding(signal, reading)
                if (kind, name) not in standing:
                    standing[kind, name] = Raised(kind, name, priority, summary, day)
                    yield standing[kind, name]
                standing[kind, name].priority = min(standing[kind, name].priority, priority)
            for kind, episode in (
                (AlertKind.DRIFT, reading.episode),
                (AlertKind.DECILES, reading.decile_episode),
            ):
                if (kind, name) in standing and not is_open(episode):
                    standing.pop((kind, name)).closed = day
