"""Who is told of an alert. Everything here writes outbox rows in the caller's transaction."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max, Q
from django.utils.timezone import now

from monitoring.alerting.outbox import WAITING, add_once, queue_mail, staff_addresses
from monitoring.models.alerts import Alert, AlertKind, Priority, Silence
from monitoring.models.outbox import Action, Channel, ChannelKind, Message, MessageState

REPEAT_P1_AFTER = timedelta(minutes=30)
HEAR_ACKNOWLEDGEMENTS = (ChannelKind.PAGERDUTY, ChannelKind.WEBHOOK)
STATEFUL = (ChannelKind.PAGERDUTY, ChannelKind.ALERTMANAGER)


def announce(alert: Alert) -> None:
    """Tells the channels what they are owed, or reminds them. The caller saves the alert."""
    reminder, alert.owed, alert.announce_at = not alert.owed, False, None
    if alert.priority == Priority.P3 or (reminder and alert.priority != Priority.P1):
        return
    if silence := silence_of(alert):
        alert.owed, alert.announce_at = True, silence.ends_at
        alert.record("silenced", f"Kept from the channels by {silence.author}’s silence: {silence.reason}")
        return
    last_words = _last_words(alert)
    channels: Sequence[Channel | None] = channels_for(alert)
    for channel in channels or [None]:
        last = last_words.get(channel)
        if last and reminder and last.state in WAITING:
            continue
        if last and channel and _stands_in_the_way(last, channel, alert):
            tell(channel, alert, Action.RESOLVE, last)
        tell(channel, alert, Action.TRIGGER)
    if alert.priority == Priority.P1:
        alert.announce_at = now() + REPEAT_P1_AFTER


def _stands_in_the_way(last: Message, channel: Channel, alert: Alert) -> bool:
    """PagerDuty pages nobody again for an incident that it has, and Alertmanager would keep both priorities."""
    if channel.kind not in STATEFUL or last.action == Action.RESOLVE:
        return False
    return last.action == Action.ACKNOWLEDGE or last.facts["priority"] != alert.priority


def follow_up(alert: Alert, action: Action) -> None:
    """Tells those who heard of an alert, whatever its priority or their settings are now."""
    if action == Action.RESOLVE:
        alert.messages.filter(state=MessageState.UNSENT).update(
            state=MessageState.CANCELLED, remark="The alert was resolved before this could be sent."
        )
    for channel, last in _last_words(alert).items():
        if last.action in (Action.RESOLVE, action) or (channel and not channel.enabled):
            continue
        if action == Action.RESOLVE or (channel and channel.kind in HEAR_ACKNOWLEDGEMENTS):
            tell(channel, alert, action, last)


def _last_words(alert: Alert) -> dict[Channel | None, Message]:
    told = alert.messages.exclude(state=MessageState.CANCELLED)
    latest = told.values("channel").annotate(latest=Max("id")).values("latest")
    return {m.channel: m for m in Message.objects.filter(pk__in=latest).select_related("channel")}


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


def tell(channel: Channel | None, alert: Alert, action: Action, follows: Message | None = None) -> Message:
    """With no channel, the admins get a mail. A follow-up names the priority that the channel knows."""
    return queue(
        channel,
        alert.summary,
        alert=alert,
        customer=alert.customer,
        action=action,
        thread=f"alert {alert.pk}",
        facts=facts_of(alert) | ({"priority": follows.facts["priority"]} if follows else {}),
    )


def queue(channel: Channel | None, subject: str, text: str = "", **details: Any) -> Message:
    if channel is None or channel.kind == ChannelKind.EMAIL:
        return queue_mail(staff_addresses(channel), subject, text, channel=channel, **details)
    return add_once(channel=channel, subject=subject, text=text, **details)[0]


@transaction.atomic
def queue_digest(key: str, subject: str, text: str, html: str) -> None:
    """Sends the digest, once per key, to the channels that take P3 or else to the admins."""
    if Message.objects.filter(key=key).exists():
        return
    channels = [c for c in Channel.objects.filter(enabled=True, customer=None) if Priority.P3 in c.priorities]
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
