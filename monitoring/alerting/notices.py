"""Mail to a customer's contacts, from the start of its hold until the outbox has it."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.timezone import now

from accounts.models import log
from monitoring.alerting import outbox
from monitoring.alerting.customer_mail import letter_for
from monitoring.alerting.wording import is_close_call
from monitoring.models.incidents import Incident, IncidentUpdate, Notice, NoticeKind, NoticeState
from monitoring.models.outbox import MessageState
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Reading, Sla

SHORT_HOLD, LONG_HOLD = timedelta(hours=1), timedelta(hours=24)
LEAST_TIME_FOR_A_PLAN = timedelta(days=1)
SLA_IS_NEW_FOR = timedelta(days=7)


def is_importing(pipeline: Pipeline) -> bool:
    return pipeline.state.importing_until is not None and pipeline.state.importing_until > now()


def hold_for(reading: Reading) -> timedelta:
    is_new = now() - reading.sla.created_at < SLA_IS_NEW_FOR
    return LONG_HOLD if is_new or is_close_call(reading) else SHORT_HOLD


def hold(
    sla: Sla,
    kind: NoticeKind,
    duration: timedelta,
    incident: Incident | None = None,
    update: IncidentUpdate | None = None,
) -> Notice:
    due_at = None if is_importing(sla.pipeline) else now() + duration
    return Notice.objects.create(
        sla=sla, kind=kind, hold=duration, due_at=due_at, incident=incident, update=update
    )


def send(notice: Notice, actor: object = "") -> None:
    """Words the notice and hands it to the outbox. Staff can also release what waits there for a server."""
    customer = notice.sla.pipeline.customer
    if (
        notice.incident and notice.kind == NoticeKind.INCIDENT
    ):  # Late mail must not promise a date that is past.
        notice.incident.plan_due_at = max(notice.incident.plan_due_at, now() + LEAST_TIME_FOR_A_PLAN)
        notice.incident.save(update_fields=["plan_due_at"])
    letter = letter_for(notice)
    mail = {
        "recipients": customer.contacts,
        "subject": letter.subject,
        "text": letter.text,
        "html": letter.html,
    }
    if notice.message is None:
        notice.message = outbox.queue_mail(**mail, customer=customer, thread=f"sla {notice.sla_id}")
    else:
        outbox.release(notice.message, **mail)
    _decide(notice, NoticeState.RELEASED, actor)


def drop(notice: Notice, reason: str, actor: object = "") -> bool:
    """False where the mail has already gone."""
    if notice.message is not None and not outbox.cancel(notice.message, reason):
        return False
    notice.reason = reason
    _decide(notice, NoticeState.CANCELLED, actor)
    return True


@transaction.atomic
def cancel(notice: Notice, reason: str, *, actor: object) -> None:
    lock_waiting(notice)
    if not drop(notice, reason, actor):
        raise ValidationError("This mail has already been sent.")
    summary = f"Cancelled the {notice.get_kind_display().lower()} mail about {notice.sla}: {reason}"
    log(actor, "mail.cancel", summary, notice.sla.pipeline.customer)


def lock_waiting(notice: Notice) -> None:
    """Keeps the end of the hold, and other staff, from deciding at the same moment."""
    notice.sla.pipeline.lock()
    notice.refresh_from_db()
    if not notice.is_waiting:
        raise ValidationError(f"This mail is no longer waiting: it is {notice.status}.")


def was_told(incident: Incident) -> bool:
    """Whether any contact has heard of the incident, or is about to."""
    return any(map(_reaches_anybody, incident.notices.select_related("message")))


def _reaches_anybody(notice: Notice) -> bool:
    message = notice.message
    if message is None or message.state != MessageState.CANCELLED:
        return notice.state != NoticeState.CANCELLED
    was_leaving = message.attempts > 0 and message.failing_since is None
    return was_leaving or bool(message.reached)


def _decide(notice: Notice, state: NoticeState, actor: object) -> None:
    notice.state, notice.decided_at, notice.decided_by = state, now(), str(actor)
    notice.save()
