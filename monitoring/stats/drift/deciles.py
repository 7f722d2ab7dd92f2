"""Confidence in ten buckets, 0 to 0.1 up to 0.9 to 1, this week against last."""

from typing import NamedTuple

import numpy as np

from monitoring.stats.drift.bins import WOBBLE_DAYS, Bins
from monitoring.stats.drift.levels import MIN_DOCUMENTS, Thresholds
from monitoring.stats.drift.series import Counts, Span, Spreads

BUCKETS = 10
EDGES = np.arange(1, BUCKETS) / BUCKETS


class Bucket(NamedTuple):
    number: int  # from 0
    before: float
    after: float
    marked: bool
    beyond_noise: bool


def bucket_counts(series: Spreads, span: Span) -> Counts:
    """A confidence on an edge belongs to the bucket above it."""
    running = np.append(0, series.running(span))
    return np.diff(running[[0, *series.numbers.searchsorted(EDGES), -1]]).astype(float)


def week_on_week(series: Spreads, week: Span, thresholds: Thresholds, chance: float) -> list[Bucket]:
    """Empty if either week has too few confidences."""
    last_week = week.before(7)
    current, baseline = bucket_counts(series, week), bucket_counts(series, last_week)
    if min(current.sum(), baseline.sum()) < MIN_DOCUMENTS:
        return []

    def bin_of_code() -> np.ndarray:
        rest = np.full(series.size - len(series.numbers), BUCKETS)
        return np.append(EDGES.searchsorted(series.numbers, side="right"), rest)

    bins = Bins(series, week, last_week, current, baseline, bin_of_code, week.before(WOBBLE_DAYS))
    buckets = []
    for number in range(BUCKETS):
        before, after = bins.shares(number)
        moved = abs(after - before)
        marked = moved > before * thresholds.decile_change + 1e-12
        real = (
            marked and moved >= thresholds.rate_moderate_points and bins.bin_moved(number, chance / BUCKETS)
        )
        buckets.append(Bucket(number, before, after, marked, real))
    return buckets
