from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count

from monitoring.models.audits import Outcome
from monitoring.models.pipelines import Pipeline

RECENT = timedelta(days=29)


@dataclass(frozen=True)
class FormatMismatch:
    field: str
    match: str
    count: int


def format_mismatches(pipeline: Pipeline) -> list[FormatMismatch]:
    """Wrong values of the last 30 days that another match rule would accept, the most first."""
    recent = Outcome.objects.filter(
        audit__pipeline=pipeline, audit__in_sample=True, audit__day__gte=pipeline.customer.today() - RECENT
    )
    groups = recent.exclude(accepted_by="").values_list("field", "accepted_by").annotate(count=Count("id"))
    return [FormatMismatch(*group) for group in groups.order_by("-count", "field")]
