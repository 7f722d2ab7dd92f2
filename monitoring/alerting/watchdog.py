"""Alerts for what no evaluation can notice: data that has stopped, and evaluation itself failing."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, time, timedelta

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import TruncHour
from django.template.defaultfilters import pluralize
from django.utils.timezone import now

from monitoring.alerting.alerts import clear_alert, raise_alert, standing_alert
from monitoring.health import checks
from monitoring.models.alerts import Alert, AlertKind, Priority, Pulse
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import LABELS_STALE_AFTER
from monitoring.models.uploads import Kind
from monitoring.stats.rhythm import is_overdue

HISTORY = timedelta(days=100)
# The shortest silence that can alert, and the one that does where no rhythm is known.
PREDICTIONS_FLOOR, PREDICTIONS_DEFAULT = timedelta(hours=6), timedelta(days=8)
AUDITS_FLOOR = timedelta(days=4)
FAILURES = 5
PING_EVERY = timedelta(minutes=1)
# After a restart, evaluation gets this long to catch up on what was due.
SETTLING = timedelta(minutes=5)


def in_words(seconds: float) -> str:
    units = (("day", 86400, 2), ("hour", 3600, 2), ("minute", 60, 1))
    name, length = next(((n, s) for n, s, least in units if seconds >= least * s), ("second", 1))
    count = int(seconds // length)
    return f"{count} {name}{pluralize(count)}"


def watch() -> None:
    running_for = _beat()
    _clear_resumed_feeds()
    _watch_evaluation(running_for >= SETTLING)
    _ping()


def _beat() -> timedelta:
    """Notes that background work runs, and gives for how long it has done so without a break."""
    pulse, _ = Pulse.objects.get_or_create(pk=1)
    since = pulse.running_since if now() - pulse.beat_at < checks.PULSE_OVERDUE else now()
    Pulse.objects.update(beat_at=now(), running_since=since)
    return now() - since


def _ping() -> None:
    """Goes quiet on any trouble, so that a service outside Assay raises the alarm."""
    if not settings.HEARTBEAT_URL or checks.trouble():
        return
    if Pulse.objects.filter(Q(pinged_at=None) | Q(pinged_at__lte=now() - PING_EVERY)).update(pinged_at=now()):
        with suppress(httpx.TransportError):  # A missed ping is the other side's to report.
            httpx.get(settings.HEARTBEAT_URL, timeout=5)


def _watch_evaluation(settled: bool) -> None:
    kind = AlertKind.EVALUATION_FAILING
    for pipeline in Pipeline.objects.filter(state__failures__gte=FAILURES).select_related(
        "customer", "state"
    ):
        summary = (
            f"Evaluation has failed {pipeline.state.failures} times in a row, so the figures are not current."
        )
        raise_alert(pipeline, kind, priority=Priority.P2, summary=summary)
    _clear(
        Alert.objects.standing().filter(kind=kind, pipeline__state__failures=0), "An evaluation succeeded."
    )

    waiting = checks.overdue_pipelines().filter(failures=0).count()
    if waiting and settled:
        summary = f"Evaluation is overdue for {waiting} pipeline{pluralize(waiting)}. Is its worker running?"
        raise_alert(None, kind, priority=Priority.P2, summary=summary)
    elif not waiting and standing_alert(None, kind):
        clear_alert(None, kind, reason="Evaluation has caught up.")


def _clear_resumed_feeds() -> None:
    resumed = Q(kind=AlertKind.PREDICTIONS_STOPPED, pipeline__state__last_prediction_at__gte=F("opened_at"))
    resumed |= Q(kind=AlertKind.AUDITS_STOPPED, pipeline__state__last_label_at__gte=F("opened_at"))
    _clear(Alert.objects.standing().filter(resumed), "They are arriving again.")


def _clear(alerts: Iterable[Alert], reason: str) -> None:
    for alert in alerts:
        clear_alert(alert.pipeline, alert.kind, reason=reason)


def watch_feeds() -> None:
    _clear_resumed_feeds()
    quiet = Q(state__last_prediction_at__lt=now() - PREDICTIONS_FLOOR)
    quiet |= Q(state__last_label_at__lt=now() - AUDITS_FLOOR) | Q(state__last_label_at=None)
    for pipeline in Pipeline.objects.filter(quiet, state__predictions__gt=0).select_related(
        "customer", "state"
    ):
        state = pipeline.state
        if state.last_prediction_at and _predictions_stopped(pipeline, state.last_prediction_at):
            _report(pipeline, AlertKind.PREDICTIONS_STOPPED, "prediction", state.last_prediction_at)
        elif _audits_stopped(pipeline, last := state.last_label_at or pipeline.created_at):
            _report(pipeline, AlertKind.AUDITS_STOPPED, "audit label", last)


def _predictions_stopped(pipeline: Pipeline, last: datetime) -> bool:
    if now() - last <= PREDICTIONS_FLOOR:
        return False
    zone = pipeline.customer.zone
    moment = now().astimezone(zone)
    overdue = is_overdue(_arrivals(pipeline, Kind.PREDICTIONS, last), moment, PREDICTIONS_FLOOR)
    if overdue is None:
        # History that was loaded at one go has only its own dates to show a rhythm.
        last = last.astimezone(zone)
        recent = pipeline.summaries.filter(day__gte=(last - HISTORY).date(), day__lt=last.date())
        days = [
            datetime.combine(day, time(12), zone) for day in sorted(set(recent.values_list("day", flat=True)))
        ]
        overdue = is_overdue([*days, last], moment, timedelta(days=2))
    return now() - last > PREDICTIONS_DEFAULT if overdue is None else overdue


def _audits_stopped(pipeline: Pipeline, last: datetime) -> bool:
    today = pipeline.customer.today()
    in_force = pipeline.slas.exclude(ends_on__lt=today).prefetch_related("versions")
    if not any(sla.starts_on <= today and sla.terms_on(today).measure.audited for sla in in_force):
        return False
    moment = now().astimezone(pipeline.customer.zone)
    return now() - last >= LABELS_STALE_AFTER or bool(
        is_overdue(_arrivals(pipeline, Kind.LABELS, last), moment, AUDITS_FLOOR)
    )


def _arrivals(pipeline: Pipeline, kind: Kind, last: datetime) -> list[datetime]:
    """The hours in which uploads came, up to the last that brought something new."""
    zone = pipeline.customer.zone
    uploads = pipeline.uploads.filter(kind=kind, received_at__range=(last - HISTORY, last))
    hours = uploads.values_list(TruncHour("received_at"), flat=True).distinct()
    return [moment.astimezone(zone) for moment in sorted({*hours, last})]


@transaction.atomic
def _report(pipeline: Pipeline, kind: AlertKind, noun: str, last: datetime) -> None:
    seen = pipeline.state.revision
    if pipeline.lock().revision == seen:  # Otherwise something has just come in.
        summary = f"No new {noun} has arrived for {in_words((now() - last).total_seconds())}."
        started_on = pipeline.customer.date_of(last)
        raise_alert(pipeline, kind, priority=Priority.P2, summary=summary, started_on=started_on)
