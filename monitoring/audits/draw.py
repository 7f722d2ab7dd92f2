"""Draws the sample in rounds: each round gives one day's new predictions their one chance."""

from datetime import date, timedelta
from statistics import median
from time import monotonic

import msgspec
import numpy as np
from django.db.models import Avg, Count, Exists, Max, OuterRef, Q, QuerySet, Sum
from django.utils.crypto import salted_hmac
from django.utils.timezone import now
from numpy.typing import NDArray

from monitoring.audits.overturned import remember_errors
from monitoring.audits.plans import ONE_DAY, ask_for_draws
from monitoring.evaluation.lease import Changes, Lease
from monitoring.models.audits import Audit, Outcome
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Prediction
from monitoring.models.sampling import Budgets, Draw
from monitoring.stats import sampling
from monitoring.stats.matching import Result

TURN_SECONDS = 2.0
ROWS_AT_ONCE = 5000
LEARN_FROM_AUDITS = 2000
LEARN_FROM_DAYS = timedelta(days=90)


class _Output(msgspec.Struct, gc=False):
    confidence: float | None = None


class _Confidences(msgspec.Struct, gc=False):
    """All that the draw reads of a prediction."""

    fields: dict[str, _Output]


_decode = msgspec.json.Decoder(_Confidences).decode


def review_draws(lease: Lease, changes: Changes) -> None:
    """Keeps the sample: notes the errors that it now holds, and draws from new predictions."""
    remember_errors(lease, changes.audits)
    pipeline, budgets = lease.pipeline, Budgets(lease.pipeline)
    if not budgets.plans:
        return
    with lease.transaction():
        ask_for_draws(pipeline, changes.predictions)
        importing_until = pipeline.lock().importing_until
    if importing_until and importing_until > now():
        return  # A day is best drawn whole.
    deadline = monotonic() + TURN_SECONDS
    for draw in pipeline.draws.filter(due=True).order_by("day"):
        _play_round(lease, draw)
        if monotonic() > deadline:
            with lease.transaction():
                pipeline.touch()
            return


def secret_key(pipeline: Pipeline) -> bytes:
    return salted_hmac("audit draw", f"{pipeline.customer.slug}/{pipeline.slug}", algorithm="sha256").digest()


def _play_round(lease: Lease, draw: Draw) -> None:
    pipeline, day = lease.pipeline, draw.day
    budget, of_day = Budgets(pipeline).on(day), pipeline.predictions.filter(day=day)
    with lease.transaction():  # No upload is under way now, so every lower id is committed.
        last = of_day.aggregate(id=Max("id"))["id"] or 0
    fresh = _without_a_chance(pipeline, day).filter(id__lte=last)
    # Where an upload was undone and sent again, its documents are still marked from their earlier round.
    drawn = pipeline.audits.filter(day=day, drawn=True)
    again = list(
        drawn.filter(Exists(fresh.filter(document=OuterRef("document")))).values_list("pk", flat=True)
    )

    picks: list[sampling.Pick] = []
    if budget and (urn := _filled_urn(lease, fresh, budget)).size:
        seen = max(_volumes(pipeline, day, day).get(day, 0) - urn.size, 0)
        audits = sampling.allowance(
            budget,
            spent=drawn.count() - len(again),
            seen=seen,
            new=urn.size,
            expected=_expected_volume(lease, day, seen + urn.size),
        )
        picks = urn.draw(sampling.chances(urn.counts, _spreads(pipeline, day), audits), f"{day} {seen}")

    with lease.transaction():
        if Budgets(pipeline).on(day) != budget:
            return  # The plan changed meanwhile, and has asked for another evaluation.
        if budget:
            Audit.objects.filter(pk__in=again).release()
            _enlist(pipeline, picks)
            draw.last_prediction = max(draw.last_prediction, last)
        draw.due = False
        draw.save(update_fields=["last_prediction", "due"])
        if picks or again:
            pipeline.touch()


def _without_a_chance(pipeline: Pipeline, day: date) -> QuerySet[Prediction]:
    """A day's predictions that no round has seen, in this revision or in one that it replaced."""
    played = pipeline.draws.filter(last_prediction__gt=0)
    fresh = pipeline.predictions.current().filter(day=day).exclude(body="")
    for draw in played.filter(day__range=(day - 2 * ONE_DAY, day + 2 * ONE_DAY)):
        fresh = fresh.exclude(timestamp__gte=draw.start, timestamp__lt=draw.end, id__lte=draw.last_prediction)
    its_round = played.filter(
        start__lte=OuterRef("timestamp"), end__gt=OuterRef("timestamp"), last_prediction__gte=OuterRef("id")
    )
    earlier = pipeline.predictions.filter(
        Exists(its_round), document=OuterRef("document"), replaced_by__isnull=False
    )
    return fresh.exclude(Exists(earlier))


def _filled_urn(lease: Lease, predictions: QuerySet[Prediction], budget: int) -> sampling.Urn:
    urn = sampling.Urn(secret_key(lease.pipeline), budget)
    renewed = monotonic()
    rows = predictions.values_list("id", "document", "error", "body").order_by("id")
    after = 0
    # Page by page: SQLite cannot renew the lease while a long read is open.
    while page := list(rows.filter(id__gt=after)[:ROWS_AT_ONCE]):
        for _, document, failed, body in page:
            confidences = [output.confidence for output in _decode(body).fields.values()]
            urn.add(document, sampling.stratum_of(confidences, failed))
        after = page[-1][0]
        if monotonic() > renewed + TURN_SECONDS:
            lease.renew()
            renewed = monotonic()
    return urn


def _volumes(pipeline: Pipeline, first: date, last: date) -> dict[date, int]:
    return dict(
        pipeline.summaries.filter(day__range=(first, last)).values_list("day").annotate(Sum("documents"))
    )


def _expected_volume(lease: Lease, day: date, so_far: int) -> float:
    """Until the day after it, a day may still grow to the size of the busiest in the week before."""
    if day < lease.today - ONE_DAY:
        return so_far
    week = _volumes(lease.pipeline, day - 7 * ONE_DAY, day - ONE_DAY).values()
    if not week:
        return so_far if day < lease.today else 2 * so_far
    return min(max(week), 2 * median(week))  # One backfill must not starve the week after it.


def _spreads(pipeline: Pipeline, day: date) -> NDArray[np.float64]:
    """Learnt from earlier days only, so that no label can change its own document's chance."""
    past = pipeline.audits.filter(
        day__range=(day - LEARN_FROM_DAYS, day - ONE_DAY), in_sample=True, outstanding=False
    )
    documents = (
        Outcome.objects.filter(audit__in=past.order_by("-day")[:LEARN_FROM_AUDITS])
        .values_list("audit", "audit__stratum", "audit__probability")
        .annotate(
            mean=Avg("confidence"),
            correct=Count("id", filter=Q(result=Result.CORRECT)),
            scored=Count("id", filter=~Q(result=Result.ABSENT)),
        )
        .order_by("audit")
    )
    rows = [
        (stratum or sampling.stratum_of([mean]), correct, scored, 1 / probability)
        for _, stratum, probability, mean, correct, scored in documents
    ]
    return sampling.spreads(*zip(*rows, strict=True))


def _enlist(pipeline: Pipeline, picks: list[sampling.Pick]) -> None:
    # Shuffled, so that working down the list does not leave the hard documents for last.
    key = secret_key(pipeline)
    Audit.objects.bulk_create(
        [
            Audit(pipeline=pipeline, document=document, drawn=True, stratum=stratum, probability=chance)
            for document, stratum, chance in sorted(
                picks, key=lambda pick: sampling.ticket(key, f"order {pick.document}")
            )
        ],
        update_conflicts=True,
        unique_fields=["pipeline", "document"],
        update_fields=["drawn", "stratum", "probability", "stale"],
    )
