"""Prometheus Alertmanager, API v2. It forgets an alert that it is not told of again."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Max
from django.utils.timezone import now
from msgspec.json import encode

from accounts.encryption import decrypt
from monitoring.alerting.channels.http import post
from monitoring.alerting.channels.pagerduty import SEVERITIES
from monitoring.models.outbox import Action, Channel, Message, MessageState

PATH = "/api/v2/alerts"
REFRESH_EVERY = timedelta(minutes=1)
FIRES_FOR = timedelta(minutes=15)
TEST_FIRES_FOR = timedelta(minutes=2)


def send(batch: list[Message]) -> None:
    first = batch[0]
    assert first.channel
    if first.action == Action.NOTE:
        labels, ends = {"alertname": "AssayTest", "severity": "warning"}, now() + TEST_FIRES_FOR
        alerts = [{"labels": labels, "annotations": {"summary": first.subject}, "endsAt": ends}]
    else:
        ends = now() if first.action == Action.RESOLVE else now() + FIRES_FOR
        alerts = [_alert(message.facts, ends) for message in batch]
    post(decrypt(first.channel.encrypted_url), encode(alerts))


def refresh(channel: Channel) -> None:
    """Repeats every unresolved alert whose last word here was a trigger."""
    told = channel.messages.filter(state=MessageState.SENT, alert__isnull=False, alert__resolved_at=None)
    latest = told.values("alert").annotate(latest=Max("id")).values("latest")
    if firing := list(Message.objects.filter(pk__in=latest, action=Action.TRIGGER)):
        send(firing)


def _alert(facts: dict[str, Any], ends: datetime) -> dict[str, Any]:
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
