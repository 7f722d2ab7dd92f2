"""What staff can do from the delivery log."""

from uuid import uuid4

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.timezone import now

from accounts.models import log
from monitoring.alerting import failed_mail, holds, notices, outbox
from monitoring.models.incidents import Notice
from monitoring.models.outbox import Action, Attachment, Message, MessageState

NO_SERVER = "No mail server is set. The operator sets one with EMAIL_URL."
COPIED = ["customer", "alert", "channel", "thread", "action", "subject", "text", "html", "facts"]


def objection(message: Message) -> str | None:
    """Why this message can't be sent now, if it can't."""
    if message.state == MessageState.CANCELLED:
        return "This message was cancelled."
    if message.channel and not message.channel.enabled:
        return "Its channel is turned off."
    if message.is_mail and not settings.EMAIL_URL:
        return NO_SERVER
    if message.is_mail and not recipients_now(message):
        return "There is nobody to write to."
    if message.alert and message.state != MessageState.QUEUED:
        later = message.alert.messages.filter(channel=message.channel, id__gt=message.pk)
        if later.exists() or (message.alert.resolved_at and message.action != Action.RESOLVE):
            return "This alert has moved on, and the message would now mislead."
    return None if message.state in outbox.WAITING else _objection_to_notice(message)


def _objection_to_notice(message: Message) -> str | None:
    """A copy has no notice of its own, so it is judged as the last one before it in its thread."""
    told = Notice.objects.filter(message__thread=message.thread).exclude(
        message__state=MessageState.CANCELLED
    )
    latest = told.order_by("message").last()
    if latest is None:
        return None
    if told.filter(message__gt=message.pk).exists():
        return "There is later news for the customer, and this mail would now mislead."
    reason = holds.objection(latest)
    return reason and reason.value


def recipients_now(message: Message) -> list[str]:
    """Since it was queued, a wrong address may have been put right or a person removed."""
    if message.customer and message.is_for_customer:
        return message.customer.contacts
    return outbox.staff_addresses(message.channel)


@transaction.atomic
def resend(message: Message, actor: object) -> Message:
    """Queues a waiting or failed message now, and a sent one as a copy."""
    if reason := objection(message):
        raise ValidationError(reason)
    log(actor, "message.resend", f"Sent message {message.pk} from the outbox.", message.customer)
    recipients = recipients_now(message)
    if message.state == MessageState.SENT:
        return _copy(message, recipients)
    rows = Message.objects.filter(batch=message.batch, state=message.state)
    queued = {"state": MessageState.QUEUED, "due_at": now(), "recipients": recipients}
    if message.state == MessageState.UNSENT and hasattr(message, "notice"):
        holds.send_now(message.notice, actor=actor)  # It is checked again, and its words brought up to date.
    elif message.state == MessageState.FAILED:
        rows.filter(pk=message.pk).update(**queued, failing_since=None, attempts=0, batch=uuid4())
        failed_mail.clear_settled()  # At once, so that failing again is a new alert.
    else:
        rows.update(**queued)
    message.refresh_from_db()
    return message


def _copy(message: Message, recipients: list[str]) -> Message:
    """At most one a minute, so that a double click sends one."""
    key = f"copy of {message.pk} at {now():%F %R}"
    same = {name: getattr(message, name) for name in COPIED}
    copy, created = outbox.add_once(key, recipients=recipients, **same)
    if created:
        Attachment.objects.bulk_create(
            Attachment(message=copy, name=file.name, content=file.content, media_type=file.media_type)
            for file in message.attachments.all()
        )
    return copy


@transaction.atomic
def cancel(message: Message, actor: object, reason: str) -> None:
    if hasattr(message, "notice") and message.notice.is_waiting:
        notices.cancel(message.notice, reason, actor=actor)
    elif outbox.cancel(message, reason):
        log(actor, "message.cancel", f"Cancelled message {message.pk}: {reason}", message.customer)
    else:
        raise ValidationError(f"This message is no longer waiting: it is {message.state}.")
    message.refresh_from_db()
