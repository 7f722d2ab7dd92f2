"""What is overdue, read from the database and the clock, so that it shows with no worker running."""

from datetime import timedelta

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils.timezone import now

from monitoring.alerting.delivery import sendable
from monitoring.models.alerts import Alert, AlertKind, Pulse
from monitoring.models.pipelines import OVERDUE_AFTER, PipelineState

PULSE_OVERDUE = timedelta(minutes=5)


def overdue_pipelines() -> QuerySet[PipelineState]:
    return PipelineState.objects.filter(due_at__lt=now() - OVERDUE_AFTER)


def trouble() -> list[str]:
    """A sentence for each thing that keeps figures from being computed or alerts from arriving."""
    found = []
    if stopped := Pulse.objects.filter(beat_at__lt=now() - PULSE_OVERDUE).first():
        at = stopped.beat_at
        found.append(f"Background work has not run since {at.day} {at:%B, %H:%M} UTC.")
    if count := overdue_pipelines().count():
        found.append(f"Evaluation is overdue for {count} pipeline{pluralize(count)}.")
    if count := sendable().filter(due_at__lt=now() - OVERDUE_AFTER).count():
        found.append(f"Delivery is overdue for {count} message{pluralize(count)}.")
    failing = Alert.objects.standing().unresolved().filter(pipeline=None, kind=AlertKind.DELIVERY_FAILING)
    return found + list(failing.values_list("summary", flat=True))
