"""Hands documents to reviewers, one each. Nobody chooses, and nobody gets another's."""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from itertools import accumulate

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, Sum
from django.utils.timezone import now

from accounts.models import User, log
from monitoring.audits.documents import record
from monitoring.audits.worklist import RECENT, Task, in_working_order, outstanding, tasks
from monitoring.ingest.records import Value
from monitoring.models.audits import Audit
from monitoring.models.pipelines import Pipeline
from monitoring.models.sampling import Budgets

CLAIM_TERM = timedelta(minutes=30)
ASIDE_TERM = timedelta(days=1)
MOST_SET_ASIDE = 5
PICK_FROM = timedelta(days=29)


def held_by(pipeline: Pipeline, reviewer: User) -> Task | None:
    """A claim that has run out still holds until somebody else takes the document."""
    return next(iter(tasks(pipeline, list(outstanding(pipeline).filter(claimed_by=reviewer)))), None)


@transaction.atomic
def take_next(pipeline: Pipeline, reviewer: User) -> Task | None:
    pipeline.lock()
    if held := held_by(pipeline, reviewer):
        return held
    readable = pipeline.predictions.current().filter(document=OuterRef("document")).exclude(body="")
    free = in_working_order(pipeline).filter(
        Q(claimed_until=None) | Q(claimed_until__lte=now()), Exists(readable)
    )
    if audit := free.first() or _pick_at_random(pipeline):
        audit.claimed_by, audit.claimed_until = reviewer, now() + CLAIM_TERM
        audit.save(update_fields=["claimed_by", "claimed_until"])
    return held_by(pipeline, reviewer)


@transaction.atomic
def finish(pipeline: Pipeline, reviewer: User, document: str, values: Mapping[str, Value]) -> None:
    task = _still_held(pipeline, reviewer, document)
    if missing := [q.field for q in task.questions if q.required and q.field not in values]:
        raise ValidationError(f"Still to be audited: {', '.join(missing)}.")
    record(pipeline, document, values, actor=reviewer, why="Audit page")
    Audit.objects.filter(pk=task.audit.pk).update(outstanding=False, claimed_by=None, claimed_until=None)


@transaction.atomic
def set_aside(pipeline: Pipeline, reviewer: User, document: str, reason: str) -> None:
    """For an original that can't be opened. The document stays outstanding, and comes back."""
    task = _still_held(pipeline, reviewer, document)
    aside = outstanding(pipeline).filter(
        claimed_by=None, claimed_until__gt=now(), day__gte=pipeline.customer.today() - RECENT
    )
    if aside.count() >= MOST_SET_ASIDE:
        raise ValidationError(
            f"{MOST_SET_ASIDE} documents are set aside already. Leaving out more could bias the figure."
        )
    Audit.objects.filter(pk=task.audit.pk).update(claimed_by=None, claimed_until=now() + ASIDE_TERM)
    log(
        reviewer,
        "audit.set_aside",
        f"{pipeline}: set {document} aside for a day. Reason: {reason}",
        pipeline.customer,
    )


def _still_held(pipeline: Pipeline, reviewer: User, document: str) -> Task:
    pipeline.lock()
    task = held_by(pipeline, reviewer)
    if task is None or task.audit.document != document:
        raise ValidationError(
            f"Nothing was saved: “{document}” is audited already, or has gone to another reviewer."
        )
    return task


def _pick_at_random(pipeline: Pipeline) -> Audit | None:
    """Where the pipeline brings its own sample: any unaudited recent document, each as likely as the next."""
    today, budgets = pipeline.customer.today(), Budgets(pipeline)
    if budgets.on(today):
        return None
    recent = Q(day__range=(today - PICK_FROM, today))
    volumes = pipeline.summaries.filter(recent, sealed=False).values_list("day").annotate(Sum("documents"))
    audited = dict(pipeline.audits.filter(recent).values_list("day").annotate(Count("id")))
    left = {day: max(count - audited.get(day, 0), 0) for day, count in volumes if not budgets.on(day)}
    if not (total := sum(left.values())):
        return None
    place = secrets.randbelow(total)
    day, end = next(
        (day, end) for day, end in zip(left, accumulate(left.values()), strict=True) if place < end
    )
    taken = pipeline.audits.filter(document=OuterRef("document"))
    candidates = (
        pipeline.predictions.current().filter(~Exists(taken), day=day).exclude(body="").order_by("id")
    )
    # The summaries can be a moment behind the rows.
    prediction = candidates[end - place - 1 :].first() or candidates.first()
    if prediction is None:
        return None
    pipeline.touch()
    return pipeline.audits.create(document=prediction.document, day=day, drawn=True, outstanding=True)
