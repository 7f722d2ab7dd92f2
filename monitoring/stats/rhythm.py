"""When a feed will have been quiet for longer than its own past explains."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from itertools import pairwise

DAY = timedelta(days=1)
LEAST_HISTORY = timedelta(days=14)
SLACK = 1.5
# With this many gaps, the longest is taken for an outage and not for the rhythm.
GAPS_TO_SPARE_ONE = 12


def overdue_after(arrivals: Sequence[datetime], floor: timedelta) -> datetime | None:
    """Takes sorted local times, of which the last began the silence. None: too little history to say."""
    if len(arrivals) < 3 or arrivals[-1] - arrivals[0] < LEAST_HISTORY:
        return None
    off = days_off(arrivals)
    gaps = sorted(working_time(start, end, off) for start, end in pairwise(arrivals))
    usual = gaps[-2] if len(gaps) >= GAPS_TO_SPARE_ONE else gaps[-1]
    # Whoever rests at weekends also rests on public holidays.
    limit = max(usual * SLACK, floor) + (DAY if off else timedelta())
    return after_working_time(arrivals[-1], limit, off)


def days_off(arrivals: Sequence[datetime]) -> set[int]:
    """The weekdays that are mostly empty, if they are few enough to be a weekend."""
    dates = {arrival.date() for arrival in arrivals}
    first = arrivals[0].date()
    seen = Counter((first + n * DAY).weekday() for n in range((arrivals[-1].date() - first).days + 1))
    active = Counter(day.weekday() for day in dates)
    quiet = {weekday for weekday in range(7) if 2 * active[weekday] <= seen[weekday]}
    return quiet if len(quiet) <= 3 else set()


def working_time(start: datetime, end: datetime, off: set[int]) -> timedelta:
    total = timedelta()
    while start < end:
        if start.weekday() not in off:
            total += min(next_midnight(start), end) - start
        start = next_midnight(start)
    return total


def after_working_time(start: datetime, span: timedelta, off: set[int]) -> datetime:
    while span >= (today := working_time(start, next_midnight(start), off)):
        start, span = next_midnight(start), span - today
    return start + span


def next_midnight(moment: datetime) -> datetime:
    return datetime.combine(moment.date() + DAY, time(), moment.tzinfo)
