"""Drift and decile alerts, kept in step with each signal's episodes."""

from collections.abc import Mapping
from datetime import timedelta

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction

from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.drift import words
from monitoring.drift.settings import restate, settings_of
from monitoring.drift.signals import Signal
from monitoring.models.alerts import Alert, AlertKind, Priority
from monitoring.models.drift import Feed
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.compare import Subject
from monitoring.stats.drift.levels import Level
from monitoring.stats.drift.watch import CLEAR_DAYS, Episode, Reading, is_open

# The new normal is the state of the last five weeks: four of baseline, and the week compared with them.
NEW_NORMAL = timedelta(days=34)
CLEARED = f"It has been clear for {CLEAR_DAYS} days."


def standing(pipeline: Pipeline, feed: Feed, kind: AlertKind) -> dict[str, Alert]:
    alerts = pipeline.alerts.standing().filter(kind=kind)
    return {alert.subject: alert for alert in alerts if Signal.named(alert.subject).feed == feed}


def alerted_episodes(pipeline: Pipeline, feed: Feed) -> dict[str, Episode]:
    return {
        name: msgspec.convert(alert.evidence["episode"], Episode)
        for name, alert in standing(pipeline, feed, AlertKind.DRIFT).items()
        if "episode" in alert.evidence
    }


def priority(signal: Signal, reading: Reading) -> Priority:
    moved = reading.deciding.result.movement
    good_news = moved is not None and (moved.after - moved.before) * signal.good_direction > 0
    return Priority.P2 if reading.level is Level.MAJOR and not good_news else Priority.P3


def finding(signal: Signal, readings: Mapping[str, Reading], alerted: bool) -> AlertKind | None:
    """The kind of alert that a date's readings call for, given whether the signal has a drift alert already."""
    reading = readings[signal.name]
    if not is_open(reading.episode):
        return AlertKind.DECILES if reading.decile else None
    if not reading.level.drifted or not reading.week.result.documents:
        return None  # the shift is over, or the data has stopped
    # A class's confidence needs no alert of its own while that of all documents has one as urgent.
    whole = readings.get(signal.whole) if signal.document_class else None
    return (
        None if whole and whole.level.severity >= reading.level.severity and not alerted else AlertKind.DRIFT
    )


def update_alerts(pipeline: Pipeline, feed: Feed, readings: Mapping[str, Reading]) -> None:
    """Brings the alerts in line with today's readings, in the caller's transaction."""
    drift, deciles = (standing(pipeline, feed, kind) for kind in (AlertKind.DRIFT, AlertKind.DECILES))
    for name, reading in readings.items():
        signal = Signal.named(name)
        if kind := finding(signal, readings, name in drift):
            _raise(pipeline, kind, signal, reading)
    for name in drift:
        episode = readings[name].episode if name in readings else None
        if not is_open(episode):
            reason = CLEARED if episode else "The signal is no longer watched, or its baseline is gone."
            clear_alert(pipeline, AlertKind.DRIFT, name, reason=reason)
    for name in deciles:
        if name not in readings or not is_open(readings[name].decile_episode):
            clear_alert(pipeline, AlertKind.DECILES, name, reason=CLEARED)


def _raise(pipeline: Pipeline, kind: AlertKind, signal: Signal, reading: Reading) -> None:
    episode, result = reading.episode, reading.deciding.result
    size, evidence, started_on = result.psi, {}, None
    if kind == AlertKind.DECILES and reading.decile:
        size = abs(reading.decile.after - reading.decile.before)
    elif episode:
        evidence = {"episode": msgspec.structs.replace(episode, clear_days=0), "baseline": episode.baseline}
        started_on = episode.began
    if (moved := result.movement) and moved.subject is Subject.VOLUME:
        size = max(moved.before, moved.after) / max(min(moved.before, moved.after), 1)
    raise_alert(
        pipeline,
        kind,
        signal.name,
        priority=priority(signal, reading),
        summary=words.finding(signal, reading),
        signals=[signal.name],
        size=size,
        evidence=msgspec.to_builtins(evidence),
        started_on=started_on,
    )


@transaction.atomic
def accept_as_normal(alert: Alert, actor: object) -> None:
    """Ends a drift alert, and measures its signal against the state since the shift from now on."""
    pipeline = alert.pipeline
    if alert.kind != AlertKind.DRIFT or pipeline is None:
        raise ValidationError("Only drift can be accepted as the new normal.")
    pipeline.lock()
    if not pipeline.alerts.standing().filter(pk=alert.pk).exists():
        raise ValidationError("This drift is already over.")
    today = pipeline.customer.today()
    since = max(alert.started_on, today - NEW_NORMAL)
    pipeline.accepted_shifts.create(
        signal=alert.subject, normal_since=since, accepted_on=today, author=str(actor)
    )
    alert.record("accepted", f"The state since {words.day_of(since)} is the new normal.", actor)
    clear_alert(pipeline, AlertKind.DRIFT, alert.subject, reason="It was accepted as the new normal.")
    restate(settings_of(pipeline))


def accept_signal(pipeline: Pipeline, name: str, actor: object) -> None:
    alert = standing(pipeline, Signal.named(name).feed, AlertKind.DRIFT).get(name)
    if alert is None:
        raise ValidationError({"signal": "This signal has no drift alert to accept."})
    accept_as_normal(alert, actor)
