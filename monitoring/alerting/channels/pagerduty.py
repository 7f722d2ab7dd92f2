"""PagerDuty Events API v2."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from msgspec.json import encode

from accounts.encryption import decrypt
from monitoring.alerting.channels.base import cut, headline
from monitoring.alerting.channels.http import post
from monitoring.models.outbox import Action, Message, MessageState

ENDPOINT = "https://events.pagerduty.com/v2/enqueue"
SEVERITIES = {"P1": "critical", "P2": "warning"}
MAX_SUMMARY = 1024


def send(batch: list[Message]) -> None:
    (message,) = batch
    channel = message.channel
    assert channel
    source = urlsplit(settings.BASE_URL).netloc
    dedup_key = cut(f"assay-{message.alert_id or message.batch}@{source}", 255)

    def event(action: str, routing_key: str, **more: Any) -> None:
        body = {"routing_key": routing_key, "event_action": action, "dedup_key": dedup_key, **more}
        post(decrypt(channel.encrypted_url), encode(body))

    if message.action in (Action.ACKNOWLEDGE, Action.RESOLVE):
        # PagerDuty drops a follow-up unless it comes with the key that the trigger had.
        sent = channel.messages.filter(thread=message.thread, state=MessageState.SENT).exclude(
            encrypted_secret=""
        )
        keys = set(sent.values_list("encrypted_secret", flat=True)) or {channel.encrypted_secret}
        for key in sorted({decrypt(key) for key in keys}):
            event(message.action, key)
        return

    facts = message.facts
    payload = {"summary": cut(headline(batch), MAX_SUMMARY), "source": source, "severity": "critical"}
    if facts:
        payload |= {
            "severity": SEVERITIES[facts["priority"]],
            "group": facts["customer"] or "assay",
            "component": facts["pipeline"] or "assay",
            "class": facts["kind"],
            "custom_details": facts,
        }
    link = facts.get("url", settings.BASE_URL)
    event("trigger", decrypt(channel.encrypted_secret), payload=payload, client="Assay", client_url=link)
    message.encrypted_secret = channel.encrypted_secret
