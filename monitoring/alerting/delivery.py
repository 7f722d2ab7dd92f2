"""Sends the outbox: at least once, in order within a thread, and each channel at its own pace."""

import logging
import random
from contextlib import suppress
from datetime import timedelta
from threading import Thread
from uuid import UUID, uuid4

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.timezone import now

from accounts.encryption import WrongKey
from monitoring.alerting import failed_mail
from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.alerting.channels import alertmanager, service_of
from monitoring.alerting.channels.base import Gone, Rejected, TryLater, Undelivered
from monitoring.alerting.routing import lane_of, tell
from monitoring.models.alerts import AlertKind, AlertState, Priority
from monitoring.models.outbox import Action, Channel, Lane, Message, MessageState

logger = logging.getLogger(__name__)

LEASE = timedelta(minutes=2)
FIRST_RETRY, SLOWEST_RETRY = 5, 15 * 60
FAILING_AFTER = timedelta(minutes=2)
GIVE_UP_AFTER = timedelta(days=3)


def deliver_due() -> list[Thread]:
    """Gives each channel with work a thread, so that a dead one occupies neither this task nor a worker."""
    threads = [
        Thread(target=_drain_and_close, args=(channel_id, lease), name=lane_of(channel_id), daemon=True)
        for channel_id, lease in claim_lanes()
    ]
    for thread in threads:
        thread.start()
    return threads


def _drain_and_close(channel_id: int | None, lease: UUID) -> None:
    try:
        drain(channel_id, lease)
    except Exception:
        logger.exception("Delivery through %s stopped", lane_of(channel_id))
    finally:
        connection.close()


def sendable() -> QuerySet[Message]:
    earlier = Message.objects.alias(lane=Coalesce("channel", 0)).filter(
        ~Q(thread=""),
        thread=OuterRef("thread"),
        lane=Coalesce(OuterRef("channel"), 0),
        id__lt=OuterRef("id"),
        state=MessageState.QUEUED,
    )
    return Message.objects.filter(~Exists(earlier), state=MessageState.QUEUED, due_at__lte=now())


def claim_lanes() -> list[tuple[int | None, UUID]]:
    due = set(sendable().values_list("channel", flat=True).distinct())
    due.update(Channel.objects.filter(enabled=True, refresh_at__lte=now()).values_list("pk", flat=True))
    claims: list[tuple[int | None, UUID]] = []
    for channel_id in due:
        lane, lease = Lane.objects.get_or_create(name=lane_of(channel_id))[0], uuid4()
        free = Lane.objects.filter(pk=lane.pk, free_at__lte=now())
        if lane.free_at <= now() and free.update(lease=lease, free_at=now() + LEASE):
            claims.append((channel_id, lease))
    return claims


def drain(channel_id: int | None, lease: UUID) -> None:
    """Sends until the channel has nothing due or needs a pause. A crash leaves the lease to run out."""
    lane = Lane.objects.filter(name=lane_of(channel_id), lease=lease)
    pause = 0.0
    while not pause and lane.update(free_at=now() + LEASE) and (batch := next_batch(channel_id)):
        pause = attempt(batch)
    due = Channel.objects.filter(pk=channel_id or 0, enabled=True, refresh_at__lte=now())
    if not pause and lane.exists() and (channel := due.first()):
        due.update(refresh_at=now() + alertmanager.REFRESH_EVERY)
        with suppress(Undelivered, WrongKey):  # The next refresh is the retry.
            alertmanager.refresh(channel)
    lane.update(lease=None, free_at=now() + timedelta(seconds=pause))


@transaction.atomic
def next_batch(channel_id: int | None) -> list[Message]:
    """The most urgent message, with those about the same pipeline. A retry keeps its batch."""
    ready = sendable().filter(channel=channel_id).select_related("channel", "alert")
    ready = ready.order_by(F("alert__priority").asc(nulls_last=True), "id")
    first = ready.first()
    if first is None:
        return []
    if first.attempts:
        batch = list(ready.filter(batch=first.batch).order_by("id"))
    elif first.alert:
        related = ready.filter(
            attempts=0, action=first.action, alert__isnull=False, alert__pipeline=first.alert.pipeline_id
        )
        batch = sorted(related[: service_of(first.channel).batch], key=lambda message: message.pk)
    else:
        batch = [first]
    for message in batch:
        message.batch, message.attempts = first.batch, message.attempts + 1
    Message.objects.bulk_update(batch, ["batch", "attempts"])
    return batch


def attempt(batch: list[Message]) -> float:
    """Sends, and only then records it. Returns the seconds that the channel must now rest."""
    channel = batch[0].channel
    service = service_of(channel)
    if batch[0].is_mail and not settings.EMAIL_URL:
        _rows(batch).update(state=MessageState.UNSENT)
        return 0
    failure = try_sending(batch)
    with transaction.atomic():
        if failure:
            _record_failure(batch, failure)
        else:
            _record_success(batch)
    return max(service.spacing, failure.seconds if isinstance(failure, TryLater) else 0)


def try_sending(batch: list[Message]) -> Undelivered | None:
    channel = batch[0].channel
    if channel and not channel.enabled and batch[0].state == MessageState.QUEUED:
        return Rejected("The channel is turned off.")
    try:
        service_of(channel).send(batch)
    except Undelivered as failure:
        return failure
    except WrongKey:
        return Rejected("Assay’s secret key has changed. Enter this channel’s address and secret again.")
    except Exception as error:
        # One message that can't be built must not stop the rest. The error's own text may hold a secret.
        logger.error("Message %s could not be sent: %s", batch[0].pk, type(error).__name__)
        return TryLater(f"Assay could not send it ({type(error).__name__}).")
    return None


def _rows(batch: list[Message]) -> QuerySet[Message]:
    return Message.objects.filter(pk__in=[message.pk for message in batch])


def _record_success(batch: list[Message]) -> None:
    first = batch[0]
    _rows(batch).update(
        state=MessageState.SENT, sent_at=now(), remark="", encrypted_secret=first.encrypted_secret
    )
    # One full mailbox would otherwise raise the alert at each retry, and the alert's own mail would clear it.
    waiting = Message.objects.filter(state=MessageState.QUEUED, channel=first.channel_id)
    if not waiting.exclude(failing_since=None).exists():
        lane = lane_of(first.channel_id)
        clear_alert(None, AlertKind.DELIVERY_FAILING, lane, reason="Messages are getting through.")


def _record_failure(batch: list[Message], failure: Undelivered) -> None:
    first = batch[0]
    since = first.failing_since or now()
    rows = _rows(batch).filter(state=MessageState.QUEUED)
    rows.update(remark=str(failure), failing_since=since, reached=first.reached)
    if isinstance(failure, TryLater) and now() - since < GIVE_UP_AFTER:
        back_off = min(FIRST_RETRY * 2 ** min(first.attempts - 1, 20), SLOWEST_RETRY) * random.uniform(0.8, 1)
        rows.update(due_at=now() + timedelta(seconds=max(back_off, failure.seconds)))
        if now() - since < FAILING_AFTER:
            return
    else:
        if rows.update(state=MessageState.FAILED) and first.is_for_customer:
            return failed_mail.report(first, str(failure))
    if first.channel:
        fall_back(batch)
        if not first.channel.enabled:
            return
        if isinstance(failure, Gone):
            Channel.objects.filter(pk=first.channel.pk).update(enabled=False)
    place = f"to {first.channel}" if first.channel else "of e-mail"
    summary = f"Delivery {place} is failing. {failure}"
    raise_alert(
        None, AlertKind.DELIVERY_FAILING, lane_of(first.channel_id), priority=Priority.P2, summary=summary
    )


def fall_back(messages: list[Message]) -> None:
    """Mails the admins each open alert that a channel did not take, once."""
    for message in messages:
        alert = message.alert
        is_urgent = alert and message.action == Action.TRIGGER and alert.state == AlertState.OPEN
        if alert and is_urgent and not alert.messages.filter(channel=None, id__gt=message.pk).exists():
            tell(None, alert, Action.TRIGGER)
