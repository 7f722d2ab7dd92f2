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


def is_news(reading: Reading) -> bool:
    """Whether an alert opens on this reading. None does for a shift that is over, or once data has stopped."""
    return reading.level.drifted and reading.week.result.documents > 0


def covered(signal: Signal, readings: Mapping[str, Reading]) -> bool:
    """A class's confidence needs no alert of its own while that of all documents has one as urgent."""
    whole = readings.get(f"fields.{signal.subject}.confidence") if signal.document_class else None
    return whole is not None and whole.level.severity >= readings[signal.name].level.severity


def update_alerts(pipeline: Pipeline, feed: Feed, readings: Mapping[str, Reading]) -> None:
    """Brings the alerts in line with today's readings, in the caller's transaction."""
    drift, deciles = (standing(pipeline, feed, kind) for kind in (AlertKind.DRIFT, AlertKind.DECILES))
    for name, reading in readings.items():
        signal = Signal.named(name)
        if reading.episode and is_open(reading.episode):
            if is_news(reading) and (name in drift or not covered(signal, readings)):
                _raise_drift(pipeline, signal, reading, reading.episode)
        elif reading.decile and reading.decile_episode:
            raise_alert(
                pipeline,
                AlertKind.DECILES,
                name,
                priority=Priority.P3,
                summary=words.decile_sentence(signal, reading.decile),
                signals=[name],
                size=abs(reading.decile.after - reading.decile.before),
                started_on=reading.decile_episode.opened,
            )
    for name in drift:
        episode = readings[name].episode if name in readings else None
        if not is_open(episode):
            reason = CLEARED if episode else "The signal is no longer watched, or its baseline is gone."
            clear_alert(pipeline, AlertKind.DRIFT, name, reason=reason)
    for name in deciles:
        if name not in readings or not is_open(readings[name].decile_episode):
            clear_alert(pipeline, AlertKind.DECILES, name, reason=CLEARED)


def _raise_drift(pipeline: Pipeline, signal: Signal, reading: Reading, episode: Episode) -> None:
    result = reading.deciding.result
    moved, size = result.movement, result.psi
    if moved and moved.subject is Subject.VOLUME:
        size = max(moved.before, moved.after) / max(min(moved.before, moved.after), 1)
    raise_alert(
        pipeline,
        AlertKind.DRIFT,
        signal.name,
        priority=priority(signal, reading),
        summary=words.sentence(signal, reading),
        signals=[signal.name],
        size=size,
        evidence=msgspec.to_builtins(
            {"episode": msgspec.structs.replace(episode, clear_days=0), "baseline": episode.baseline}
        ),
        started_on=episode.began,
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
