"""How many audits an answer needs, if further documents are like those audited so far."""

import math
from bisect import bisect_left
from collections.abc import Callable

from monitoring.stats.intervals import Moments, mean_interval, share_interval

MOST_AUDITS = 1_000_000
# With just enough audits to clear the target, luck would spoil it every other time. This many times more
# clears it four times in five: ((1.96 + 0.84) / 1.96) ** 2.
POWER_FACTOR = 2.04

Interval = Callable[[Moments], tuple[float, float]]


def root_interval(m: Moments) -> tuple[float, float]:
    low, high = mean_interval(m)
    return math.sqrt(low), math.sqrt(high)


def assumed(share: float) -> Moments:
    """Stands in where nothing is audited yet: documents that are wholly right or wholly wrong."""
    return Moments(documents=1, w=1, ww=1, y=share, x=1, yy=share, xy=share, xx=1)


def audits_for_margin(m: Moments, margin: float, interval: Interval = share_interval) -> int | None:
    """The sample whose 95% interval is at most twice the margin wide. None: more than `MOST_AUDITS`."""
    return _fewest(m, interval, lambda low, high: high - low <= 2 * margin)


def audits_for_verdict(m: Moments, target: float, interval: Interval = share_interval) -> int | None:
    """The sample whose interval lies on one side of the target, four times in five."""
    needed = _fewest(m, interval, lambda low, high: not low <= target <= high)
    return needed if needed is None or needed <= m.documents else math.ceil(needed * POWER_FACTOR)


def _fewest(m: Moments, interval: Interval, enough: Callable[[float, float], bool]) -> int | None:
    def suffices(documents: int) -> bool:
        return enough(*interval(Moments(*(entry * documents / m.documents for entry in m))))

    needed = bisect_left(range(MOST_AUDITS + 1), True, lo=2, key=suffices)
    return needed if needed <= MOST_AUDITS else None
