"""Alerts when a pipeline's predictions or audits stop, judged by its own rhythm."""

from datetime import datetime, time, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import TruncHour
from django.utils.timezone import now

from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.alerting.wording import local_time
from monitoring.models.alerts import Alert, AlertKind, FeedCheck, Priority
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import LABELS_STALE_AFTER
from monitoring.models.uploads import Kind
from monitoring.stats.rhythm import overdue_after

HISTORY = timedelta(days=100)
# The shortest silence that can alert, and the one that does where no rhythm is known.
PREDICTIONS_FLOOR, PREDICTIONS_DEFAULT = timedelta(hours=6), timedelta(days=8)
AUDITS_FLOOR = timedelta(days=4)
# SLAs start and end with the date, and nothing else says so.
CHECK_EVERY = timedelta(days=1)


def watch_feeds() -> None:
    clear_resumed()
    quiet = Q(state__last_prediction_at__lt=now() - PREDICTIONS_FLOOR)
    quiet |= Q(state__last_label_at__lt=now() - AUDITS_FLOOR) | Q(state__last_label_at=None)
    unchanged = FeedCheck.objects.filter(
        due_at__gt=now(),
        revision=F("pipeline__state__revision"),
        evaluated_revision=F("pipeline__state__evaluated_revision"),
    )
    due = Pipeline.objects.filter(quiet, state__predictions__gt=0).exclude(feed_check__in=unchanged)
    for pipeline in due.select_related("customer", "state"):
        _check(pipeline)


def clear_resumed() -> None:
    resumed = Q(kind=AlertKind.PREDICTIONS_STOPPED, pipeline__state__last_prediction_at__gte=F("opened_at"))
    resumed |= Q(kind=AlertKind.AUDITS_STOPPED, pipeline__state__last_label_at__gte=F("opened_at"))
    for alert in Alert.objects.standing().filter(resumed):
        clear_alert(alert.pipeline, alert.kind, reason="They are arriving again.")


def _check(pipeline: Pipeline) -> None:
    seen = pipeline.state
    last_prediction = seen.last_prediction_at or pipeline.created_at
    last_label = seen.last_label_at or pipeline.created_at
    predictions_due, audits_due = (
        _predictions_due(pipeline, last_prediction),
        _audits_due(pipeline, last_label),
    )
    with transaction.atomic():
        if pipeline.lock().revision != seen.revision:  # Something has just come in.
            return
        if audits_due is None:
            clear_alert(pipeline, AlertKind.AUDITS_STOPPED, reason="No SLA in force needs audits.")
        if predictions_due < now():
            _report(pipeline, AlertKind.PREDICTIONS_STOPPED, "prediction", last_prediction)
        elif audits_due and audits_due <= now():
            _report(pipeline, AlertKind.AUDITS_STOPPED, "audit label", last_label)
        ahead = [due for due in (predictions_due, audits_due, now() + CHECK_EVERY) if due and due >= now()]
        revisions = {"revision": seen.revision, "evaluated_revision": seen.evaluated_revision}
        FeedCheck(pipeline=pipeline, due_at=min(ahead), **revisions).save()


def _predictions_due(pipeline: Pipeline, last: datetime) -> datetime:
    if due := overdue_after(_arrivals(pipeline, Kind.PREDICTIONS, last), PREDICTIONS_FLOOR):
        return due
    # History that was loaded at one go has only its own dates to show a rhythm.
    last = last.astimezone(pipeline.customer.zone)
    recent = pipeline.summaries.filter(day__gte=(last - HISTORY).date(), day__lt=last.date())
    days = [datetime.combine(day, time(12), last.tzinfo) for day in recent.values_list("day", flat=True)]
    return overdue_after([*sorted(set(days)), last], timedelta(days=2)) or last + PREDICTIONS_DEFAULT


def _audits_due(pipeline: Pipeline, last: datetime) -> datetime | None:
    today = pipeline.customer.today()
    in_force = pipeline.slas.exclude(ends_on__lt=today).prefetch_related("versions")
    if not any(sla.starts_on <= today and sla.terms_on(today).measure.audited for sla in in_force):
        return None
    stale = last + LABELS_STALE_AFTER
    return min(stale, overdue_after(_arrivals(pipeline, Kind.LABELS, last), AUDITS_FLOOR) or stale)


def _arrivals(pipeline: Pipeline, kind: Kind, last: datetime) -> list[datetime]:
    """The hours in which uploads came, up to the last that brought something new."""
    uploads = pipeline.uploads.filter(kind=kind, received_at__range=(last - HISTORY, last))
    hours = uploads.values_list(TruncHour("received_at"), flat=True).distinct()
    return [moment.astimezone(pipeline.customer.zone) for moment in sorted({*hours, last})]


def _report(pipeline: Pipeline, kind: AlertKind, noun: str, last: datetime) -> None:
    summary = f"No new {noun} has arrived since {local_time(last, pipeline.customer)}."
    started_on = pipeline.customer.date_of(last)
    raise_alert(pipeline, kind, priority=Priority.P2, summary=summary, started_on=started_on)
