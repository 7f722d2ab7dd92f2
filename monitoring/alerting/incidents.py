"""The life of an incident: opened and resolved by the readings, explained by staff."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.timezone import now

from accounts.models import log
from monitoring.alerting import notices, wording
from monitoring.alerting.breaches import RECOVERY_DAYS, was_restated
from monitoring.alerting.customer_mail import letter_for
from monitoring.alerting.letters import Letter
from monitoring.alerting.plan_alerts import review_plan
from monitoring.alerting.sla_alerts import withdraw_breach_alerts
from monitoring.models.incidents import (
    CLOSED,
    Incident,
    IncidentNote,
    IncidentState,
    IncidentUpdate,
    Notice,
    NoticeKind,
    NoticeState,
    PlanStep,
)
from monitoring.models.slas import Reading

PLAN_WITHIN = timedelta(days=2)
# The same words again this soon are a double click or a retried request, not news.
REPEAT_WITHIN = timedelta(minutes=10)


def open_incident(reading: Reading, first_day: date, months: list[str]) -> Incident:
    sla = reading.sla
    customer = sla.pipeline.customer
    backdated = first_day < customer.today()
    incident = Incident.objects.create(
        sla=sla,
        opened_at=datetime.combine(first_day, time.min, customer.zone) if backdated else now(),
        reading=wording.snapshot(reading),
        months=months,
        plan_due_at=now() + PLAN_WITHIN,
    )
    since = f" It has been missed since {wording.long_date(first_day)}." if backdated and not months else ""
    _record(incident, f"{wording.figure(reading)}{since} We are investigating.")
    notices.hold(sla, NoticeKind.INCIDENT, notices.hold_for(reading), incident)
    return incident


def add_month(incident: Incident, closing: Reading) -> None:
    """Another calendar month has missed its target while the incident is open."""
    incident.months.append(closing.date.isoformat())
    incident.save(update_fields=["months"])
    _record(incident, f"Another month has missed the target. {wording.figure(closing)}")
    if not incident.announcement_is_held:
        notices.hold(incident.sla, NoticeKind.INCIDENT, notices.hold_for(closing), incident)


def resolve(incident: Incident, reading: Reading) -> None:
    text = f"New results have met the target on {RECOVERY_DAYS} days running. {wording.figure(reading)}"
    update = _close(incident, IncidentState.RESOLVED, text)
    if notices.was_told(incident):
        notices.hold(incident.sla, NoticeKind.RESOLUTION, notices.SHORT_HOLD, incident, update)


def retire(incident: Incident) -> None:
    """An SLA that has ended, or become internal, can't recover in the customer's sight."""
    _close(incident, IncidentState.RESOLVED, "Closed without a recovery, as this service level has ended.")


@transaction.atomic
def withdraw(incident: Incident, reason: str, *, actor: object = "") -> None:
    """Takes back an incident that wrong data caused. Contacts who had heard of it get a correction."""
    _lock(incident)
    sla = incident.sla
    if incident.state == IncidentState.WITHDRAWN:
        raise ValidationError("This incident is already withdrawn.")
    if not was_restated(sla, incident.noticed_at, incident.months, until=incident.last_day):
        raise ValidationError(
            "The readings still show this breach. Correct or undo the wrong upload first, "
            "and withdraw the incident once it has been evaluated."
        )
    if incident.is_open:
        withdraw_breach_alerts(sla)
    for notice in incident.notices.exclude(state=NoticeState.CANCELLED):
        notices.drop(notice, "The incident was withdrawn.", actor)
    text = f"We withdraw this incident: the data behind it was wrong or incomplete. {reason}"
    update = _close(incident, IncidentState.WITHDRAWN, text, actor)
    if notices.was_told(incident):
        _mail(update, NoticeKind.CORRECTION, actor)
    log(actor or "Assay", "incident.withdraw", f"Withdrew “{incident}”. {reason}", incident.customer)


def draft_update(incident: Incident, text: str, state: str = "") -> IncidentUpdate:
    """The update, and the incident as it would leave it, with nothing saved."""
    if state and state != incident.state:
        if state in CLOSED or not incident.is_open:
            raise ValidationError(
                {"state": "Only the readings resolve an incident, and it is never reopened."}
            )
        incident.state = state
    return IncidentUpdate(incident=incident, state=incident.state, text=text)


def preview_mail(update: IncidentUpdate) -> Letter:
    incident = update.incident
    return letter_for(Notice(sla=incident.sla, incident=incident, update=update, kind=NoticeKind.UPDATE))


@transaction.atomic
def post_update(
    incident: Incident, text: str, *, state: str = "", actor: object, notify: bool = True
) -> IncidentUpdate:
    _lock(incident)
    update, last = draft_update(incident, text, state), incident.updates.last()
    if last and (last.text, last.state) == (text, update.state) and now() - last.at < REPEAT_WITHIN:
        update = last
    incident.save(update_fields=["state"])
    update.author = str(actor)
    update.save()
    # Mail that is still held will carry the update; sending it now would announce the incident early.
    if notify and not incident.announcement_is_held and not update.notices.exists():
        _mail(update, NoticeKind.UPDATE, actor)
    return update


@transaction.atomic
def publish_plan(
    incident: Incident,
    summary: str,
    steps: Iterable[Mapping[str, Any]],
    *,
    actor: object,
    notify: bool = True,
) -> None:
    _lock(incident)
    if incident.state == IncidentState.WITHDRAWN:
        raise ValidationError("A withdrawn incident needs no plan.")
    planned = [PlanStep(incident=incident, **step) for step in steps]
    if not planned:
        raise ValidationError("A plan needs at least one step.")
    if len({step.action for step in planned}) < len(planned):
        raise ValidationError("Two steps have the same words. Say how they differ.")
    news = _plan_news(incident, summary, planned)
    incident.steps.all().delete()
    PlanStep.objects.bulk_create(planned)
    incident.plan_summary, incident.plan_published_at = summary, incident.plan_published_at or now()
    incident.save(update_fields=["plan_summary", "plan_published_at"])
    if news:
        post_update(incident, news, actor=actor, notify=notify)
    review_plan(incident)


def add_note(incident: Incident, text: str, *, actor: object) -> IncidentNote:
    return incident.notes.create(author=str(actor), text=text)


def _plan_news(incident: Incident, summary: str, planned: list[PlanStep]) -> str:
    """What changed, so that no date slips and no step vanishes without the timeline saying so."""
    if incident.plan_published_at is None:
        return "We have published our remediation plan."
    before = {step.action: step for step in incident.steps.all()}
    news = ["The summary is new."] if summary != incident.plan_summary else []
    for step in planned:
        old = before.pop(step.action, None)
        if old is None:
            news.append(f"Added “{step.action}”.")
            continue
        if step.done != old.done:
            news.append(f"“{step.action}” is {'done' if step.done else 'open again'}.")
        if step.due_on != old.due_on:
            moved = f"from {wording.long_date(old.due_on)} to {wording.long_date(step.due_on)}"
            news.append(f"“{step.action}” has moved {moved}.")
        if step.owner != old.owner:
            news.append(f"“{step.action}” is now with {step.owner}.")
    news += [f"Removed “{action}”." for action in before]
    return " ".join(["We have updated the plan.", *news]) if news else ""


def _lock(incident: Incident) -> None:
    incident.sla.pipeline.lock()
    incident.refresh_from_db()


def _record(incident: Incident, text: str, actor: object = "") -> IncidentUpdate:
    return incident.updates.create(state=incident.state, text=text, author=str(actor))


def _close(incident: Incident, state: IncidentState, text: str, actor: object = "") -> IncidentUpdate:
    incident.state, incident.resolved_at = state, incident.resolved_at or now()
    incident.save(update_fields=["state", "resolved_at"])
    review_plan(incident)
    return _record(incident, text, actor)


def _mail(update: IncidentUpdate, kind: NoticeKind, actor: object) -> None:
    """What a person wrote has been looked at, so it needs no hold."""
    incident = update.incident
    if incident.customer.contacts and not incident.sla.internal:
        notices.send(notices.hold(incident.sla, kind, timedelta(0), incident, update), actor)
