"""Watches the background work itself: its pulse, the heartbeat, and evaluation that fails or lags."""

from contextlib import suppress
from datetime import timedelta

import httpx
from django.conf import settings
from django.db.models import Q
from django.utils.timezone import now

from monitoring.alerting.alerts import clear_alert, raise_alert, standing_alert
from monitoring.alerting.wording import count
from monitoring.health import checks
from monitoring.models.alerts import Alert, AlertKind, Priority, Pulse
from monitoring.models.pipelines import Pipeline

FAILURES = 5
PING_EVERY = timedelta(minutes=1)
# After a restart, evaluation gets this long to catch up on what was due.
SETTLING = timedelta(minutes=5)


def watch() -> None:
    running_for = _beat()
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
    for pipeline in Pipeline.objects.filter(state__failures__gte=FAILURES):
        summary = "Evaluation keeps failing, so the figures are not current. The worker’s log has the error."
        raise_alert(pipeline, kind, priority=Priority.P2, summary=summary)
    for alert in Alert.objects.standing().filter(kind=kind, pipeline__state__failures=0):
        clear_alert(alert.pipeline, kind, reason="An evaluation succeeded.")

    waiting = checks.overdue_pipelines().filter(failures=0).count()
    if waiting and settled:
        summary = f"Evaluation is overdue for {count(waiting, 'pipeline')}. Is its worker running?"
        raise_alert(None, kind, priority=Priority.P2, summary=summary)
    elif not waiting and standing_alert(None, kind):
        clear_alert(None, kind, reason="Evaluation has caught up.")
