"""One evaluation: score, summarise, read the SLAs, then review what came of it."""

import logging
from collections.abc import Callable
from datetime import date, timedelta
from math import inf
from time import monotonic

from django.db.models import F, Q
from django.utils.timezone import now

from monitoring.alerting.sla_review import review_slas
from monitoring.audits.draw import review_draws
from monitoring.drift.review import review_drift
from monitoring.evaluation.lease import Changes, Lease, LeaseLost
from monitoring.evaluation.readings import update_readings
from monitoring.evaluation.scoring import score_some
from monitoring.evaluation.summaries import summarise_day
from monitoring.evaluation.zones import midnight, recut_days
from monitoring.models.pipelines import Change, DirtyDay, PipelineState
from monitoring.outlook.estimates import review_estimates

logger = logging.getLogger(__name__)

# Each is idempotent. What can page someone comes first.
REVIEWS: list[Callable[[Lease, Changes], None]] = [
    review_slas,
    review_draws,
    review_drift,
    review_estimates,
]

# A backfill gives way to other pipelines after this long, and goes on in its next turn.
TURN_SECONDS = 2.0


def evaluate_due(seconds: float = TURN_SECONDS) -> None:
    """Evaluates pipelines that are due, the longest unserved first, for about this long."""
    deadline = monotonic() + seconds
    due = PipelineState.objects.filter(Q(due_at__lte=now()) | ~Q(timezone=F("pipeline__customer__timezone")))
    for pipeline_id in list(
        due.filter(leased_until__lte=now()).order_by("leased_until").values_list("pk", flat=True)
    ):
        if monotonic() > deadline:
            return
        try:
            if due.filter(pk=pipeline_id).exists():
                evaluate(pipeline_id)
        except Exception:
            logger.exception("Evaluation of pipeline %s failed", pipeline_id)


def evaluate(pipeline_id: int, seconds: float = TURN_SECONDS) -> None:
    lease = Lease.claim(pipeline_id)
    if lease is None:
        return
    try:
        if done := update_figures(lease, monotonic() + seconds):
            changes, revision = done
            _review(lease, changes)
            _finish(lease, revision)
    except LeaseLost:
        logger.warning("Evaluation of pipeline %s was taken over", pipeline_id)
    except Exception:
        pause = timedelta(seconds=min(2**lease.pipeline.state.failures, 300))
        lease.release(failures=F("failures") + 1, leased_until=now() + pause)
        raise
    else:
        lease.release()


def update_figures(lease: Lease, deadline: float = inf) -> tuple[Changes, int] | None:
    """Gives what changed and the revision that the figures now reflect, or None when the turn ran out."""
    pipeline = lease.pipeline
    if pipeline.state.timezone != pipeline.customer.timezone:
        with lease.transaction():
            recut_days(pipeline)
    while True:
        with lease.transaction():
            if not score_some(pipeline):
                # Whatever arrives from here on has a later revision, and so stays dirty.
                revision = pipeline.state.revision
                marks = list(pipeline.dirty_days.order_by("revision", "day"))
                # Terms set later have tallies for none of the other days, so they wait for their own marks.
                slas = list(pipeline.slas.prefetch_related("versions"))
                break
        if monotonic() > deadline:
            return None

    changes = _changes(lease, marks)
    summarised = _summarise(lease, [mark for mark in marks if mark.change == Change.PREDICTIONS], deadline)
    update_readings(lease, slas, changes)
    return (changes, revision) if summarised else None


def _changes(lease: Lease, marks: list[DirtyDay]) -> Changes:
    def days(*kinds: Change) -> set[date]:
        return {mark.day for mark in marks if mark.change in kinds}

    last = lease.pipeline.state.evaluated_at
    return Changes(
        predictions=days(Change.PREDICTIONS, Change.SUMMARY),
        audits=days(Change.AUDITS),
        corrections=days(Change.CORRECTIONS),
        new_day=last is None or lease.pipeline.customer.date_of(last) != lease.today,
    )


def _summarise(lease: Lease, marks: list[DirtyDay], deadline: float) -> bool:
    for done, mark in enumerate(marks):
        # The last two always go through: a live feed dirties today, and often yesterday, in every turn.
        if done and len(marks) - done > 2 and monotonic() > deadline:
            return False
        summarise_day(lease, mark.day)
        with lease.transaction():
            lease.pipeline.mark([mark.day], Change.SUMMARY, mark.revision)
            DirtyDay.objects.filter(pk=mark.pk, revision=mark.revision).delete()
    return True


def _review(lease: Lease, changes: Changes) -> None:
    """One failing review doesn't stop the others, but the evaluation is tried again."""
    failures = []
    for review in REVIEWS:
        try:
            review(lease, changes)
        except LeaseLost:
            raise
        except Exception as error:
            failures.append(error)
    if failures:
        raise ExceptionGroup("Some reviews failed", failures)


def _finish(lease: Lease, revision: int) -> None:
    pipeline = lease.pipeline
    with lease.transaction():
        pipeline.dirty_days.filter(revision__lte=revision).delete()
        tomorrow = midnight(lease.today + timedelta(days=1), pipeline.customer.zone)
        lease.held.update(
            evaluated_revision=revision, evaluated_at=lease.started_at, failures=0, due_at=lease.started_at
        )
        lease.held.filter(revision=revision).update(due_at=tomorrow)
