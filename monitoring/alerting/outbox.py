"""Putting mail in the outbox, and holding, releasing or cancelling it. `delivery` sends it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.timezone import now

from accounts.models import Customer, Role, User
from monitoring.models.outbox import Attachment, Message, MessageState

WAITING = (MessageState.HELD, MessageState.UNSENT, MessageState.QUEUED)


def admin_addresses() -> list[str]:
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    return list(admins.order_by("email").values_list("email", flat=True))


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
    hold: datetime | bool = False,
    thread: str = "",
    **details: Any,
) -> Message:
    """Queues a mail, or returns the one that has this key. `hold` is a time, or True for "until released"."""
    values = {
        "recipients": list(dict.fromkeys(recipients)),
        "subject": subject,
        "text": text,
        "html": html,
        "customer": customer,
        "thread": thread,
        "needs_staff": not settings.EMAIL_URL,
        "state": MessageState.QUEUED if settings.EMAIL_URL else MessageState.UNSENT,
        **details,
    }
    if hold:
        values |= {"state": MessageState.HELD, "due_at": None if hold is True else hold}
    message, created = add_once(key=key, **values)
    if created:
        Attachment.objects.bulk_create(
            Attachment(message=message, name=name, content=content, media_type=media_type)
            for name, content, media_type in attachments
        )
    return message


def release(message: Message, *, by_staff: bool = False, **rewritten: Any) -> bool:
    """Ends a hold, with any of recipients, subject, text and html brought up to date.

    Only staff can release mail that was queued while no server was set.
    """
    may_leave = settings.EMAIL_URL and (by_staff or not message.needs_staff)
    states = (MessageState.HELD, MessageState.UNSENT) if by_staff else (MessageState.HELD,)
    state = MessageState.QUEUED if may_leave else MessageState.UNSENT
    return _move(message, states, state=state, due_at=now(), **rewritten)


def cancel(message: Message, reason: str) -> bool:
    """Stops a message, unless it has gone. One that is being sent at this moment ends up as sent."""
    return _move(message, WAITING, state=MessageState.CANCELLED, remark=reason)


def unsent() -> QuerySet[Message]:
    return Message.objects.filter(state=MessageState.UNSENT)


def _move(message: Message, states: Iterable[str], **values: Any) -> bool:
    moved = Message.objects.filter(pk=message.pk, state__in=states).update(**values)
    message.refresh_from_db()
    return bool(moved)
