"""Putting mail in the outbox, and releasing or cancelling it. `delivery` sends it."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.timezone import now

from accounts.models import Customer, Role, User
from monitoring.models.outbox import Attachment, Channel, Message, MessageState

WAITING = (MessageState.UNSENT, MessageState.QUEUED)
NOT_GONE = (*WAITING, MessageState.FAILED)


def staff_addresses(channel: Channel | None) -> list[str]:
    """An e-mail channel's recipients or, with no channel, the admins."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("email")
    return channel.recipients if channel else list(admins.values_list("email", flat=True))


def add_once(key: str | None = None, **values: Any) -> tuple[Message, bool]:
    if key is None:
        return Message.objects.create(**values), True
    return Message.objects.get_or_create(key=key, defaults=values)


@transaction.atomic
def queue_mail(
    recipients: Iterable[str],
    subject: str,
    text: str,
    html: str = "",
    *,
    key: str | None = None,
    customer: Customer | None = None,
    attachments: Iterable[tuple[str, bytes, str]] = (),
    thread: str = "",
    **details: Any,
) -> Message:
    """Queues a mail, or returns the one that has this key."""
    values = {
        "recipients": list(dict.fromkeys(recipients)),
        "subject": subject,
        "text": text,
        "html": html,
        "customer": customer,
        "thread": thread,
        "state": MessageState.QUEUED if settings.EMAIL_URL else MessageState.UNSENT,
        **details,
    }
    message, created = add_once(key=key, **values)
    if created:
        Attachment.objects.bulk_create(
            Attachment(message=message, name=name, content=content, media_type=media_type)
            for name, content, media_type in attachments
        )
    return message


def release(message: Message, **rewritten: Any) -> bool:
    """Staff send mail that waited for a server, with its recipients or words brought up to date."""
    state = MessageState.QUEUED if settings.EMAIL_URL else MessageState.UNSENT
    return _move(message, [MessageState.UNSENT], state=state, due_at=now(), **rewritten)


def cancel(message: Message, reason: str) -> bool:
    """Stops a message, unless it has gone. One that is being sent at this moment ends up as sent."""
    return _move(message, NOT_GONE, state=MessageState.CANCELLED, remark=reason)


def unsent() -> QuerySet[Message]:
    return Message.objects.filter(state=MessageState.UNSENT)


def _move(message: Message, states: Iterable[str], **values: Any) -> bool:
    moved = Message.objects.filter(pk=message.pk, state__in=states).update(**values)
    message.refresh_from_db()
    return bool(moved)
