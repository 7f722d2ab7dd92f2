"""Adding, changing, testing and removing channels."""

import re
from contextlib import suppress

import httpx
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils.timezone import now

from accounts.encryption import encrypt
from accounts.models import log
from monitoring.alerting import delivery
from monitoring.alerting.alerts import clear_alert
from monitoring.alerting.channels import SERVICES, alertmanager, http, pagerduty, webhook
from monitoring.alerting.channels.base import Rejected
from monitoring.alerting.resending import NO_SERVER
from monitoring.alerting.routing import lane_of
from monitoring.models.alerts import AlertKind, Priority
from monitoring.models.outbox import Channel, ChannelKind, Message, MessageState

MAX_RECIPIENTS = 50
MAX_URL = 2000
HOST, PORTS = re.compile(r"[\w.:-]+"), range(2**16)


@transaction.atomic
def save_channel(channel: Channel, actor: object, url: str = "", secret: str = "") -> str | None:
    """A blank address or secret keeps the stored one. Returns a signing secret if it had to make one."""
    _check_priorities(channel)
    made = None
    if channel.kind == ChannelKind.EMAIL:
        _check_recipients(channel.recipients)
    else:
        channel.recipients = []
        if not url and not channel.encrypted_url and channel.kind == ChannelKind.PAGERDUTY:
            url = pagerduty.ENDPOINT
        if url or not channel.encrypted_url:
            before = channel.host
            _set_url(channel, url)
            if channel.kind == ChannelKind.PAGERDUTY and channel.host != before:
                channel.encrypted_secret = ""  # It travels in the body, so another host could read it.
    if channel.kind == ChannelKind.WEBHOOK and not (secret or channel.encrypted_secret):
        secret = made = webhook.new_secret()
    if channel.kind in (ChannelKind.PAGERDUTY, ChannelKind.WEBHOOK) and (
        secret or not channel.encrypted_secret
    ):
        _check_secret(channel.kind, secret)
        channel.encrypted_secret = encrypt(secret)
    if channel.kind == ChannelKind.ALERTMANAGER:
        channel.refresh_at = now()
    verb = "changed" if channel.pk else "added"
    channel.save()
    log(actor, f"channel.{verb}", f"{verb.capitalize()} the channel {channel}.", channel.customer)
    return made


def _check_priorities(channel: Channel) -> None:
    channel.priorities = sorted(set(channel.priorities))
    if not channel.priorities:
        raise ValidationError({"priorities": "Choose at least one priority."})
    if Priority.P3 in channel.priorities and (channel.customer or not SERVICES[channel.kind].takes_digest):
        problem = (
            "P3 is the weekly digest of all customers: it needs a Slack, e-mail or webhook channel for all."
        )
        raise ValidationError({"priorities": problem})


def _check_recipients(recipients: list[str]) -> None:
    if not 0 < len(recipients) <= MAX_RECIPIENTS:
        raise ValidationError({"recipients": f"Give 1 to {MAX_RECIPIENTS} addresses."})
    for address in recipients:
        try:
            validate_email(address)
        except ValidationError:
            raise ValidationError({"recipients": f"“{address}” is not an e-mail address."}) from None


def _set_url(channel: Channel, text: str) -> None:
    try:
        url = httpx.URL(text)
        if (
            url.scheme not in ("http", "https")
            or not HOST.fullmatch(url.host)
            or (url.port or 0) not in PORTS
        ):
            raise ValueError
        # Only a written-out address can be judged now. A name is judged each time it is used.
        with suppress(ValueError):
            http.check(url, url.host)
    except (httpx.InvalidURL, ValueError):
        raise ValidationError({"url": "Give a full address, starting with https://."}) from None
    except Rejected as refusal:
        raise ValidationError({"url": str(refusal)}) from None
    if channel.kind == ChannelKind.ALERTMANAGER:
        url = url.copy_with(path=url.path.rstrip("/").removesuffix(alertmanager.PATH) + alertmanager.PATH)
    channel.host, channel.encrypted_url = url.netloc.decode()[:300], encrypt(str(url))


def _check_secret(kind: str, secret: str) -> None:
    if kind == ChannelKind.PAGERDUTY:
        if not re.fullmatch(r"[0-9A-Za-z]{32}", secret):
            raise ValidationError(
                {"secret": "Give the integration key of an Events API v2 integration: 32 characters."}
            )
        return
    with suppress(ValueError):
        if 24 <= len(webhook.key_of(secret)) <= 64:
            return
    raise ValidationError(
        {"secret": "A signing secret is whsec_ and 24 to 64 bytes in base64. Leave it blank to get one."}
    )


def send_test(channel: Channel, actor: object) -> Message:
    """Sends at once and once only, so that the admin sees the result. The log keeps it."""
    message = Message.objects.create(
        channel=channel,
        recipients=channel.recipients,
        subject="A test from Assay",
        text=f"{actor} sent this to check the channel “{channel}”. Nothing is wrong.",
        state=MessageState.FAILED,
        attempts=1,
    )
    no_server = channel.kind == ChannelKind.EMAIL and not settings.EMAIL_URL
    if failure := NO_SERVER if no_server else delivery.try_sending([message]):
        message.remark = str(failure)
    else:
        message.state, message.sent_at = MessageState.SENT, now()
        clear_alert(None, AlertKind.DELIVERY_FAILING, lane_of(channel.pk), reason="A test got through.")
    message.save()
    return message


@transaction.atomic
def remove_channel(channel: Channel, actor: object) -> None:
    delivery.fall_back(list(channel.messages.filter(state=MessageState.QUEUED)))
    clear_alert(None, AlertKind.DELIVERY_FAILING, lane_of(channel.pk), reason="The channel was removed.")
    log(actor, "channel.removed", f"Removed the channel {channel}.", channel.customer)
    channel.delete()
