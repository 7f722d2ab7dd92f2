"""What staff can do from the delivery log."""

from uuid import uuid4

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.timezone import now

from accounts.models import log
from monitoring.alerting import holds, notices, outbox
from monitoring.models.outbox import Action, Attachment, Message, MessageState

NO_SERVER = "No mail server is set. The operator sets one with EMAIL_URL."


def objection(message: Message) -> str | None:
    """Why this message can't be sent now, if it can't."""
    if message.state == MessageState.CANCELLED:
        return "This message was cancelled."
    if message.channel and not message.channel.enabled:
        return "Its channel is turned off."
    if message.is_mail and not settings.EMAIL_URL:
        return NO_SERVER
    if message.alert and message.state != MessageState.QUEUED:
        later = message.alert.messages.filter(channel=message.channel, id__gt=message.pk)
        if later.exists() or (message.alert.resolved_at and message.action != Action.RESOLVE):
            return "This alert has moved on, and the message would now mislead."
    if hasattr(message, "notice") and message.state in (MessageState.SENT, MessageState.FAILED):
        later = Message.objects.filter(thread=message.thread, id__gt=message.pk, notice__isnull=False)
        if later.filter(state=MessageState.SENT).exists():
            return "The customer has had later news, and this mail would now mislead."
    return None


@transaction.atomic
def resend(message: Message, actor: object) -> Message:
    """Queues a waiting or failed message now, and a sent one as a copy."""
    if reason := objection(message):
        raise ValidationError(reason)
    log(actor, "message.resend", f"Sent message {message.pk} from the outbox.", message.customer)
    if message.state == MessageState.SENT:
        return _copy(message)
    rows = Message.objects.filter(batch=message.batch, state=message.state)
    if message.state == MessageState.UNSENT and hasattr(message, "notice"):
        holds.send_now(message.notice, actor=actor)  # It is checked again, and its words brought up to date.
    elif message.state == MessageState.FAILED:
        rows.filter(pk=message.pk).update(
            state=MessageState.QUEUED, due_at=now(), failing_since=None, attempts=0, batch=uuid4()
        )
    else:
        rows.update(state=MessageState.QUEUED, due_at=now())
    message.refresh_from_db()
    return message


def _copy(message: Message) -> Message:
    same = (
        "customer",
        "alert",
        "channel",
        "thread",
        "action",
        "recipients",
        "subject",
        "text",
        "html",
        "facts",
    )
    copy = Message.objects.create(**{name: getattr(message, name) for name in same})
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
