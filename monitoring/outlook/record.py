"""How far a pipeline's past estimates were from what its audits later found."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from monitoring.models.outlook import Estimate

FEWEST_TO_CHECK = 30


@dataclass(frozen=True)
class Week:
    estimate: Estimate
    miss: float | None  # in points, above zero where the estimate flattered; None with too few audits


@dataclass(frozen=True)
class TrackRecord:
    weeks: list[Week]  # newest first, and no two overlap
    checked: int
    usual_miss: float | None
    lean: float | None


def track_record(estimates: Sequence[Estimate]) -> TrackRecord:
    """`estimates` come oldest first."""
    weeks: list[Week] = []
    for estimate in reversed(estimates):
        if not weeks or estimate.date < weeks[-1].estimate.first_day:
            found = estimate.audited_value if estimate.audited_documents >= FEWEST_TO_CHECK else None
            weeks.append(Week(estimate, None if found is None else 100 * (estimate.value - found)))
    misses = [week.miss for week in weeks if week.miss is not None]
    if not misses:
        return TrackRecord(weeks, 0, None, None)
    return TrackRecord(weeks, len(misses), fmean(map(abs, misses)), fmean(misses))
