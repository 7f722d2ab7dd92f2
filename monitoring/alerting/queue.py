"""The filters that pages and the API share, and the order and groups of the queue."""

from collections.abc import Iterable
from typing import Any

from django.core.validators import MaxValueValidator
from django.db.models import Q, QuerySet
from django.forms import IntegerField
from django_filters import CharFilter, ChoiceFilter, FilterSet, NumberFilter

from monitoring.models.alerts import Alert, AlertKind, AlertState, Priority
from monitoring.models.outbox import MessageState
from monitoring.models.pipelines import Pipeline

ACTIVE = "active"
NOBODY = "nobody"


def all_alerts() -> QuerySet[Alert]:
    return Alert.objects.prefetch_related("pipeline__customer", "owner", "sla")


def in_state(alerts: QuerySet[Alert], state: str) -> QuerySet[Alert]:
    if state == AlertState.RESOLVED:
        return alerts.filter(state=state)
    # Saying "unresolved" as well lets the database use the queue's index.
    states = [AlertState.OPEN, AlertState.ACKNOWLEDGED] if state == ACTIVE else [state]
    return alerts.filter(resolved_at=None, state__in=states)


class AlertFilter(FilterSet):
    customer = CharFilter("customer__slug", method="by_pipeline", help_text="A customer's slug.")
    pipeline = CharFilter("slug", method="by_pipeline", help_text="A pipeline's slug.")
    priority = ChoiceFilter(choices=Priority.choices)
    kind = ChoiceFilter(choices=AlertKind.choices)
    state = ChoiceFilter(choices=[(ACTIVE, "Open or acknowledged"), *AlertState.choices], method="by_state")
    owner = CharFilter(method="by_owner", help_text="An e-mail address, or `nobody`.")

    def by_pipeline(self, alerts: QuerySet[Alert], name: str, slug: str) -> QuerySet[Alert]:
        # In a query with no join, SQLite sorts only a page of each pipeline's alerts.
        return alerts.filter(pipeline__in=Pipeline.objects.filter(**{name: slug}))

    def by_state(self, alerts: QuerySet[Alert], name: str, state: str) -> QuerySet[Alert]:
        return in_state(alerts, state)

    def by_owner(self, alerts: QuerySet[Alert], name: str, owner: str) -> QuerySet[Alert]:
        return alerts.filter(Q(owner=None) if owner == NOBODY else Q(owner__email__iexact=owner))


class IdFilter(NumberFilter):
    field_class = IntegerField

    def get_max_validator(self) -> MaxValueValidator:
        return MaxValueValidator(2**63 - 1)


class MessageFilter(FilterSet):
    state = ChoiceFilter(choices=MessageState.choices)
    customer = CharFilter("customer__slug", help_text="A customer's slug.")
    channel = IdFilter(min_value=1)
    alert = IdFilter(min_value=1)


def most_urgent_first(alerts: QuerySet[Alert]) -> QuerySet[Alert]:
    return alerts.order_by("priority", "opened_at", "id")


def grouped(alerts: Iterable[Alert]) -> list[list[Alert]]:
    """A pipeline's alerts of one priority stand together, where the oldest of them stood."""
    groups: dict[Any, list[Alert]] = {}
    for alert in alerts:
        groups.setdefault((alert.priority, alert.pipeline_id), []).append(alert)
    return list(groups.values())
