"""A confidence signal's deciles: over the weeks, and this week against last."""

from dataclasses import dataclass
from datetime import date, timedelta

from monitoring.drift.settings import Plan
from monitoring.drift.summaries import History
from monitoring.models.drift import Feed
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.bins import DECILES
from monitoring.stats.drift.deciles import Bucket, week_on_week
from monitoring.stats.drift.series import Span, Spreads
from monitoring.stats.drift.watch import DECILE_SHARE, WEEK

WEEKS = 14
FEWEST_A_WEEK = 10


@dataclass(frozen=True)
class Deciles:
    weeks: dict[date, list[float] | None]  # the nine deciles, by each week's last date
    buckets: list[Bucket]


def deciles_of(pipeline: Pipeline, name: str, day: date) -> Deciles:
    history = History(pipeline, Feed.PREDICTIONS, [Span.ending(day, WEEKS * WEEK)], [name])
    series = Spreads(history.daily(name))
    weeks = {}
    for last in (day - timedelta(WEEK * back) for back in reversed(range(WEEKS))):
        running = series.running(Span.ending(last, WEEK))
        enough = len(running) and running[-1] >= FEWEST_A_WEEK
        weeks[last] = series.numbers[running.searchsorted(DECILES * running[-1])].tolist() if enough else None
    policy = Plan(pipeline).on(name, day, history.signals_on(day))
    return Deciles(
        weeks, week_on_week(series, Span.ending(day, WEEK), policy.thresholds, policy.chance * DECILE_SHARE)
    )
