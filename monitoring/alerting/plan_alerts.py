"""Tells staff when the plan that a customer was promised is missing or overdue."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils.timezone import now

from monitoring.alerting import wording
from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.models.alerts import Alert, AlertKind, Priority
from monitoring.models.incidents import Incident

REMIND_BEFORE = timedelta(days=1)


def review_plan(incident: Incident) -> None:
    sla = incident.sla
    if summary := _shortcoming(incident):
        raise_alert(sla.pipeline, AlertKind.PLAN, sla.slug, priority=Priority.P2, summary=summary, sla=sla)
    else:
        clear_alert(sla.pipeline, AlertKind.PLAN, sla.slug, reason="Nothing is owed on the plan.")


def review_missing_plans() -> None:
    """A plan falls due at any hour. Steps fall due with the date, which brings an evaluation."""
    alerted = Alert.objects.standing().filter(kind=AlertKind.PLAN, sla__isnull=False).values("sla")
    missing = Incident.objects.open().filter(
        ~Q(sla__in=alerted), plan_published_at=None, plan_due_at__lte=now() + REMIND_BEFORE
    )
    for incident in missing:
        with transaction.atomic():
            incident.sla.pipeline.lock()
            incident.refresh_from_db()
            review_plan(incident)


def _shortcoming(incident: Incident) -> str:
    if not incident.is_open:
        return ""
    if incident.plan_published_at is None and now() >= incident.plan_due_at - REMIND_BEFORE:
        due = wording.local_time(incident.plan_due_at, incident.customer)
        return f"The incident on {incident.sla} has no remediation plan; the customer expects one by {due}."
    if late := [step for step in incident.steps.all() if step.overdue]:
        first = min(late, key=lambda step: step.due_on)
        return (
            f"The plan for {incident.sla} has {wording.count(len(late), 'overdue step')}: "
            f"“{first.action}” ({first.owner}) was due on {wording.long_date(first.due_on)}."
        )
    return ""
