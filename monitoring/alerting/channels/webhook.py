"""Standard Webhooks, signed with a shared secret."""

import hmac
import secrets
from base64 import b64decode, b64encode

from django.utils.timezone import now
from msgspec.json import encode

from accounts.encryption import decrypt
from monitoring.alerting.channels.base import Gone, Rejected, TryLater
from monitoring.alerting.channels.http import post
from monitoring.models.outbox import Action, Message

PREFIX = "whsec_"
TYPES: dict[str, str] = {
    Action.TRIGGER: "alert.triggered",
    Action.ACKNOWLEDGE: "alert.acknowledged",
    Action.RESOLVE: "alert.resolved",
    Action.NOTE: "message",
}


def new_secret() -> str:
    return PREFIX + b64encode(secrets.token_bytes(32)).decode()


def key_of(secret: str) -> bytes:
    return b64decode(secret.removeprefix(PREFIX), validate=True)


def send(batch: list[Message]) -> None:
    first = batch[0]
    assert first.channel
    data = (
        {"alerts": [m.facts for m in batch]}
        if first.facts
        else {"subject": first.subject, "text": first.text}
    )
    body = encode({"type": TYPES[first.action], "timestamp": first.created_at, "data": data})
    name, timestamp = f"msg_{first.batch.hex}", str(int(now().timestamp()))
    key = key_of(decrypt(first.channel.encrypted_secret))
    signature = b64encode(hmac.digest(key, f"{name}.{timestamp}.".encode() + body, "sha256")).decode()
    headers = {"webhook-id": name, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signature}"}
    try:
        post(decrypt(first.channel.encrypted_url), body, headers)
    except Gone:
        raise
    except Rejected as error:
        # The standard has every failure but 410 retried: a receiver may be halfway through a release.
        raise TryLater(str(error)) from None
