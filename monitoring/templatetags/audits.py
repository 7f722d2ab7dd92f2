from datetime import datetime
from decimal import Decimal
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.timesince import timesince

from monitoring.ingest.records import Value
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Reading
from monitoring.stats.matching import is_absent
from monitoring.stats.metrics import METRICS

register = template.Library()

RESULT_BADGES = {"correct": ("good", "Correct"), "absent": ("", "Rightly absent")}


@register.filter
def age(moment: datetime | None) -> str:
    return timesince(moment, depth=1) if moment else ""


@register.simple_tag
def document_link(pipeline: Pipeline, document: str) -> str:
    href = reverse("document", args=[pipeline.customer.slug, pipeline.slug], query={"id": document})
    return format_html('<a href="{}">{}</a>', href, document)


@register.simple_tag
def result_badge(result: str) -> str:
    return format_html(
        '<span class="badge {}">{}</span>', *RESULT_BADGES.get(result, ("bad", result.capitalize()))
    )


@register.filter
def value(extracted: Value, erased: bool = False) -> str:
    if erased or is_absent(extracted):
        return format_html('<em class="muted">{}</em>', "erased" if erased else "no value")
    return format_html(
        '<span class="value">{}</span>', str(extracted).lower() if isinstance(extracted, bool) else extracted
    )


@register.filter
def worst_case(reading: Reading | None) -> str:
    """For staff only."""
    return reading.terms.display(reading.worst_case) if reading and reading.worst_case is not None else ""


@register.filter
def share(fraction: float, metric: str) -> str:
    """Rounded toward the metric's bad side."""
    return METRICS[metric].display(Decimal(f"{fraction:.12f}"), Decimal(0))


@register.filter
def items(named: dict[str, Any]) -> Any:
    """In a template, `named.items` would find a field of that name."""
    return named.items()
