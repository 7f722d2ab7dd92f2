"""What a change would do to the SLA figures, found by making it and rolling it back."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from django.db import transaction

from monitoring.evaluation.lease import Lease
from monitoring.evaluation.run import update_figures
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Reading, Sla


@dataclass(frozen=True)
class Effect:
    """One SLA's reading for today, and how many earlier readings would say something else."""

    sla: Sla
    before: Reading | None
    after: Reading
    restated_days: int
    changed_verdicts: int
    first_restated: date | None


def preview(pipeline: Pipeline, change: Callable[[], object]) -> list[Effect]:
    with transaction.atomic():
        lease = Lease.borrow(pipeline)
        before = _readings(lease)
        change()
        effects = [
            _compare(before.get(sla, {}), after, lease.today) for sla, after in _readings(lease).items()
        ]
        transaction.set_rollback(True)
    return effects


def _readings(lease: Lease) -> dict[int, dict[date, Reading]]:
    update_figures(lease)
    by_sla: dict[int, dict[date, Reading]] = {}
    readings = Reading.objects.filter(sla__pipeline=lease.pipeline).order_by("sla", "date")
    for reading in readings.prefetch_related("terms", "sla__pipeline__state", "sla__pipeline__customer"):
        by_sla.setdefault(reading.sla_id, {})[reading.date] = reading
    return by_sla


def _compare(before: dict[date, Reading], after: dict[date, Reading], today: date) -> Effect:
    def says(reading: Reading | None) -> tuple[object, ...]:
        if reading is None or reading.value is None:
            return ("no_data",)
        return reading.status, reading.value, reading.terms.target, reading.terms.credit_tiers

    past = sorted(day for day in {*before, *after} if before and day < today)
    restated = [day for day in past if says(before.get(day)) != says(after.get(day))]
    verdicts = sum(says(before.get(day))[0] != says(after.get(day))[0] for day in restated)
    latest = after[max(after)]
    earlier = before[max(before)] if before else None
    return Effect(latest.sla, earlier, latest, len(restated), verdicts, restated[0] if restated else None)
