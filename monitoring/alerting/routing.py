"""Who is told of an alert. Everything here writes outbox rows in the caller's transaction."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils.timezone import now

from monitoring.alerting.outbox import admin_addresses, queue_mail
from monitoring.models.alerts import Alert, AlertKind, Priority, Silence
from monitoring.models.outbox import Action, Channel, ChannelKind, Message, MessageState

REPEAT_P1_AFTER = timedelta(minutes=30)
# These keep an alert's state, so they also hear of acknowledgements.
TRACKING = (ChannelKind.PAGERDUTY, ChannelKind.WEBHOOK)


def announce(alert: Alert, *, reminder: bool = False) -> None:
    """Tells the channels of an open alert, and sets `announce_at` for the caller to save."""
    alert.announce_at = None
    if alert.priority == Priority.P3:
        return
    if silence := silence_of(alert):
        alert.announce_at = silence.ends_at
        alert.record("silenced", f"Not sent, because of {silence.author}’s silence: {silence.reason}")
        return
    channels = channels_for(alert)
    # A reminder adds nothing where the last word has not even left.
    behind = alert.messages.filter(
        action=Action.TRIGGER, state__in=[MessageState.QUEUED, MessageState.UNSENT]
    )
    skipped = set(behind.values_list("channel", flat=True)) if reminder else set()
    for channel in channels or [None]:
        if (channel and channel.pk) not in skipped:
            tell(channel, alert, Action.TRIGGER)
    if alert.priority == Priority.P1:
        alert.announce_at = now() + REPEAT_P1_AFTER


def follow_up(alert: Alert, action: Action) -> None:
    """Tells those who heard of an alert, whatever its priority or their settings are now."""
    if action == Action.RESOLVE:
        alert.messages.filter(state=MessageState.UNSENT).update(
            state=MessageState.CANCELLED, remark="The alert was resolved before this could be sent."
        )
    told = alert.messages.exclude(state=MessageState.CANCELLED).order_by("id")
    last_word = dict(told.values_list("channel", "action"))
    listeners = [channel for channel, last in last_word.items() if last not in (Action.RESOLVE, action)]
    for channel in Channel.objects.filter(pk__in=filter(None, listeners), enabled=True):
        if action == Action.RESOLVE or channel.kind in TRACKING:
            tell(channel, alert, action)
    if None in listeners and action == Action.RESOLVE:
        tell(None, alert, action)


def channels_for(alert: Alert) -> list[Channel]:
    channels = Channel.objects.filter(Q(customer=None) | Q(customer=alert.customer), enabled=True)
    # A channel can't carry the news that it is broken.
    broken = alert.subject if alert.kind == AlertKind.DELIVERY_FAILING else None
    return [c for c in channels if alert.priority in c.priorities and lane_of(c.pk) != broken]


def lane_of(channel_id: int | None) -> str:
    return f"channel {channel_id}" if channel_id else "mail"


def silence_of(alert: Alert, silences: Iterable[Silence] | None = None) -> Silence | None:
    if silences is None:
        silences = Silence.objects.filter(ends_at__gt=now())
    return max((s for s in silences if s.covers(alert)), key=lambda s: s.ends_at, default=None)


def tell(channel: Channel | None, alert: Alert, action: Action) -> Message:
    """With no channel, the admins get a mail."""
    return queue(
        channel,
        alert.summary,
        alert=alert,
        customer=alert.customer,
        action=action,
        thread=f"alert {alert.pk}",
        facts=facts_of(alert),
    )


def queue(channel: Channel | None, subject: str, text: str = "", **details: Any) -> Message:
    if channel is None or channel.kind == ChannelKind.EMAIL:
        recipients = channel.recipients if channel else admin_addresses()
        return queue_mail(recipients, subject, text, channel=channel, **details)
    return Message.objects.create(channel=channel, subject=subject, text=text, **details)


@transaction.atomic
def queue_digest(key: str, subject: str, text: str, html: str) -> None:
    """Sends the digest, once per key, to the channels that take P3 or else to the admins."""
    if Message.objects.filter(key=key).exists():
        return
    channels = [c for c in Channel.objects.filter(enabled=True, customer=None) if Priority.P3 in c.priorities]
    # The first row's unique key stops a second worker, whose whole transaction then fails.
    for position, channel in enumerate(channels or [None]):
        queue(channel, subject, text, html=html, key=f"{key} {position}" if position else key)


def facts_of(alert: Alert) -> dict[str, Any]:
    pipeline = alert.pipeline
    return {
        "id": alert.pk,
        "priority": alert.priority,
        "state": alert.state,
        "kind": alert.kind,
        "subject": alert.subject,
        "summary": alert.summary,
        "signals": alert.signals,
        "customer": pipeline and pipeline.customer.slug,
        "pipeline": pipeline and pipeline.slug,
        "place": f"{pipeline.customer.name} / {pipeline.name}" if pipeline else "Assay",
        "opened_at": alert.opened_at.isoformat(),
        "decision": alert.decision or None,
        "url": alert.link,
    }
