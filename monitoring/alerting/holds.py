"""The end of a hold: the mail is checked again, and then sent, dropped or kept waiting."""

import logging
from datetime import timedelta
from enum import Enum

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, Q
from django.utils.timezone import now

from monitoring.alerting import notices
from monitoring.alerting.breaches import was_restated
from monitoring.alerting.customer_mail import letter_for
from monitoring.alerting.incidents import withdraw
from monitoring.models.incidents import Notice, NoticeKind, NoticeState
from monitoring.models.slas import Status

logger = logging.getLogger(__name__)

# Uploads that never pause would never leave the pipeline up to date.
PATIENCE = timedelta(minutes=5)


class Objection(Enum):
    INTERNAL = "The SLA is now internal."
    RESTATED = "Corrected or completed data shows no breach."
    NOT_AT_RISK = "The SLA is no longer at risk."
    OVERTAKEN = "An incident has overtaken the warning."
    BREACHED_AGAIN = "The SLA is breached again."
    NO_CONTACTS = "The customer has no contacts to write to."


def objection(notice: Notice) -> Objection | None:
    """Why the mail should not go now."""
    sla, incident = notice.sla, notice.incident
    if sla.internal:
        return Objection.INTERNAL
    if incident is None:
        if sla.incidents.open().exists():
            return Objection.OVERTAKEN
        if sla.current is None or sla.current.status != Status.AT_RISK:
            return Objection.NOT_AT_RISK
    elif notice.kind == NoticeKind.INCIDENT:
        flapping = incident.relapsed and notice.state == NoticeState.HELD
        if not flapping and was_restated(sla, incident.noticed_at, incident.months):
            return Objection.RESTATED
    elif notice.kind == NoticeKind.RESOLUTION and sla.incidents.open().exists():
        return Objection.BREACHED_AGAIN
    return None if sla.pipeline.customer.contacts else Objection.NO_CONTACTS


def mail_of(notice: Notice) -> tuple[str, str]:
    """The subject and text that went out or, while it waits, that would go now. Empty if neither."""
    if notice.is_waiting and objection(notice) in (None, Objection.NO_CONTACTS):
        letter = letter_for(notice)
        return letter.subject, letter.text
    return (notice.message.subject, notice.message.text) if notice.message else ("", "")


def end_due_holds() -> None:
    due = Notice.objects.filter(Q(due_at=None) | Q(due_at__lte=now()), state=NoticeState.HELD)
    # With nobody to write to, mail can wait for weeks. Only an evaluation can change what becomes of it.
    unchanged = Q(
        sla__pipeline__customer__contacts=[], checked_at__gt=F("sla__pipeline__state__evaluated_at")
    )
    for notice in due.exclude(unchanged):
        try:
            _end_hold(notice)
        except Exception:  # One customer's mail must not keep back another's.
            logger.exception("Could not end the hold of notice %s", notice.pk)


@transaction.atomic
def send_now(notice: Notice, *, actor: object) -> None:
    notices.lock_waiting(notice)
    if reason := objection(notice):
        raise ValidationError(f"Not sent. {reason.value}")
    notices.send(notice, actor)


@transaction.atomic
def _end_hold(notice: Notice) -> None:
    state = notice.sla.pipeline.lock()
    notice.refresh_from_db()
    if notice.state != NoticeState.HELD or notices.is_importing(state.pipeline):
        return
    if notice.due_at is None:
        notice.due_at = (state.importing_until or now()) + notice.hold
        notice.save(update_fields=["due_at"])
    settled = state.up_to_date or (state.evaluated_at or notice.due_at) > notice.due_at + PATIENCE
    if notice.due_at > now() or not settled:
        return

    incident, reason = notice.incident, objection(notice)
    if reason is None:
        notices.send(notice)
    elif incident and reason == Objection.RESTATED:
        withdraw(incident, "With the corrected data, the target was not missed.")
    elif _may_pass(notice, reason):
        notice.checked_at = now()
        notice.save(update_fields=["checked_at"])
    else:
        notices.drop(notice, reason.value)
        if reason == Objection.NOT_AT_RISK:  # Nobody was warned, so the next risk is news.
            notice.sla.warnings.filter(closed_at=None).update(closed_at=now())


def _may_pass(notice: Notice, reason: Objection) -> bool:
    if reason in (Objection.OVERTAKEN, Objection.BREACHED_AGAIN):  # The incident may yet be withdrawn.
        return notice.sla.notices.filter(kind=NoticeKind.INCIDENT, state=NoticeState.HELD).exists()
    return reason == Objection.NO_CONTACTS and (notice.incident is None or notice.incident.is_open)
