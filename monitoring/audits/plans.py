"""Whether a pipeline brings its audit sample or has it drawn, and from when."""

from collections.abc import Collection, Iterable
from datetime import date, timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max

from accounts.models import log
from monitoring import bulk
from monitoring.contracts.pipelines import rescore, since
from monitoring.contracts.slas import restate
from monitoring.evaluation.zones import midnight
from monitoring.models.pipelines import Pipeline
from monitoring.models.sampling import Budgets, Draw, SamplingPlan

ONE_DAY = timedelta(days=1)
PASSED_OVER = (
    "Assay draws this pipeline's audit sample, and has not drawn {:,} of these documents. "
    "Their labels are kept, but do not count toward any figure."
)


@transaction.atomic
def set_plan(
    pipeline: Pipeline, daily_budget: int | None, effective_from: date | None = None, *, actor: object
) -> SamplingPlan:
    """Replaces the plans from a date on, which is by default the earliest that changes no past figure."""
    pipeline.lock()
    earliest = earliest_start(pipeline, daily_budget)
    start = effective_from or earliest
    if start < earliest:
        message = f"Earlier dates have their sample already. The plan can change from {earliest.isoformat()}."
        raise ValidationError({"effective_from": message})
    pipeline.sampling_plans.filter(effective_from__gte=start).delete()
    plan = pipeline.sampling_plans.create(effective_from=start, daily_budget=daily_budget)
    how = (
        f"is drawn, within {daily_budget:,} documents a day,"
        if daily_budget
        else "is brought by the pipeline"
    )
    summary = f"{pipeline}: the audit sample {how} {since(start)}"
    log(actor, "sampling.set", summary, pipeline.customer, daily_budget=daily_budget, effective_from=start)
    ask_for_draws(
        pipeline, pipeline.summaries.filter(day__gte=start).values_list("day", flat=True).distinct()
    )
    rescore(pipeline, start)
    restate(pipeline, start)
    return plan


def earliest_start(pipeline: Pipeline, daily_budget: int | None) -> date:
    """Past dates keep their sample, and a drawn one is never dropped for one that somebody chose."""
    last_drawn = pipeline.draws.filter(last_prediction__gt=0).aggregate(day=Max("day"))["day"]
    today = pipeline.customer.today()
    if last_drawn and not daily_budget:
        return max(today, last_drawn + ONE_DAY)
    return today if last_drawn or pipeline.audits.exists() else date.min


def ask_for_draws(pipeline: Pipeline, days: Iterable[date]) -> None:
    budgets, zone = Budgets(pipeline), pipeline.customer.zone
    draws = [
        Draw(pipeline=pipeline, day=day, start=midnight(day, zone), end=midnight(day + ONE_DAY, zone))
        for day in days
        if budgets.on(day)
    ]
    Draw.objects.bulk_create(
        draws, update_conflicts=True, unique_fields=["pipeline", "day", "start"], update_fields=["due"]
    )


def passed_over(pipeline: Pipeline, documents: Collection[str]) -> int:
    """How many of these documents would have to be drawn for their labels to count, and are not."""
    budgets = Budgets(pipeline)
    if not budgets.plans:
        return 0
    among, today = bulk.Among("document", documents), pipeline.customer.today()
    days = dict(pipeline.predictions.current().filter(among).values_list("document", "day"))
    drawn = pipeline.audits.filter(among, stratum__gt=0).values_list("document", flat=True)
    return sum(budgets.on(days.get(document, today)) is not None for document in set(documents) - set(drawn))
