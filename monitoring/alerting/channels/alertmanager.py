"""Prometheus Alertmanager, API v2. It forgets an alert that it is not told of again."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Max
from django.utils.timezone import now
from msgspec.json import encode

from accounts.encryption import decrypt
from monitoring.alerting.channels.http import post
from monitoring.alerting.channels.pagerduty import SEVERITIES
from monitoring.models.alerts import Alert
from monitoring.models.outbox import Action, Channel, Message, MessageState

PATH = "/api/v2/alerts"
REFRESH_EVERY = timedelta(minutes=1)
FIRES_FOR = timedelta(minutes=15)
REPEAT_RESOLVED_FOR = timedelta(minutes=5)
TEST_FIRES_FOR = timedelta(minutes=2)


def send(batch: list[Message]) -> None:
    first = batch[0]
    assert first.channel
    if first.action == Action.NOTE:
        labels, ends = {"alertname": "AssayTest", "severity": "warning"}, now() + TEST_FIRES_FOR
        alerts = [{"labels": labels, "annotations": {"summary": first.subject}, "endsAt": ends}]
    else:
        alerts = [_alert(message) for message in batch]
    post(decrypt(first.channel.encrypted_url), encode(alerts))


def refresh(channel: Channel) -> None:
    """Repeats what still fires and, in case Alertmanager has restarted, what has just been resolved."""
    sent = channel.messages.filter(state=MessageState.SENT)
    latest = sent.filter(alert__in=Alert.objects.unresolved()).values("alert").annotate(latest=Max("id"))
    firing = sent.filter(pk__in=latest.values("latest"), action=Action.TRIGGER)
    resolved = sent.filter(action=Action.RESOLVE, sent_at__gt=now() - REPEAT_RESOLVED_FOR)
    # The priority is a label, so each is an alert of its own there. One that fires again is not resolved.
    if words := {(m.alert_id, m.facts["priority"]): m for m in [*resolved, *firing]}:
        send(list(words.values()))


def _alert(message: Message) -> dict[str, Any]:
    facts = message.facts
    ends = (message.sent_at or now()) if message.action == Action.RESOLVE else now() + FIRES_FOR
    labels = {
        "alertname": "Assay" + facts["kind"].title().replace("_", ""),
        "alert_id": str(facts["id"]),
        "priority": facts["priority"],
        "severity": SEVERITIES[facts["priority"]],
        "customer": facts["customer"],
        "pipeline": facts["pipeline"],
    }
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {"summary": facts["summary"], "signals": ", ".join(facts["signals"])},
        # Another machine's clock may have stamped it, and a start after the end is refused.
        "startsAt": min(datetime.fromisoformat(facts["opened_at"]), ends),
        "endsAt": ends,
        "generatorURL": facts["url"],
    }
