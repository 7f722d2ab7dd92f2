"""Issuing statements when their grace period ends, and revising them when their months change."""

import hashlib
import logging
from datetime import date, datetime, timedelta

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, Q, Sum
from django.db.models.functions import Coalesce
from django.utils.timezone import now

from accounts.models import Customer, log
from monitoring.alerting.breaches import watched_since
from monitoring.alerting.notices import SHORT_HOLD, is_importing
from monitoring.evaluation.figures import Ledger
from monitoring.evaluation.zones import midnight
from monitoring.models.slas import Sla, Terms
from reports import mail, revisions
from reports.contents import Contents, Section
from reports.drafts import complete, drafts
from reports.evidence import Evidence, Scope, gather
from reports.models import FrozenEvidence, Schedule, Statement

logger = logging.getLogger(__name__)

ONE_DAY = timedelta(days=1)
RETRY_AFTER = timedelta(minutes=1)
RECHECK_AFTER = timedelta(minutes=5)
# A statement can't be taken back, so a draft must first stand unchanged: half an upload is no month.
STILL_FOR, HISTORY_STILL_FOR, LONGEST_WAIT = SHORT_HOLD, timedelta(minutes=2), ONE_DAY


class Unsettled(ValidationError):
    def __init__(self) -> None:
        super().__init__("Uploads are still being imported or evaluated. Try again in a moment.")


def issue_due() -> None:
    """One query, unless a customer's date has changed, their data has, or a draft has stood long enough."""
    customers = Customer.objects.annotate(revisions=Coalesce(Sum("pipelines__state__revision"), 0))
    changed = ~Q(schedule__checked_revisions=F("revisions")) & Q(
        schedule__checked_at__lte=now() - RECHECK_AFTER
    )
    for customer in customers.filter(Q(schedule=None) | Q(schedule__due_at__lte=now()) | changed):
        try:
            _attend(customer, customer.revisions)
        except Exception:
            logger.exception("Could not issue the statements of customer %s", customer.pk)


def issue_now(customer: Customer) -> list[Statement]:
    """Issues what is due without waiting for it to stand still."""
    customer.refresh_from_db()
    return _issue(customer, _outstanding(customer))


def schedule_of(customer: Customer) -> Schedule:
    return Schedule.objects.get_or_create(customer=customer)[0]


def set_grace(customer: Customer, days: int, *, actor: object) -> None:
    if (
        Schedule.objects.filter(pk=schedule_of(customer).pk)
        .exclude(grace_days=days)
        .update(grace_days=days, due_at=now())
    ):
        log(actor, "statements.grace", f"Statements now wait {days} days for late labels", customer)


def next_due(customer: Customer) -> tuple[date, date]:
    """The next month to fall due, and the date on which it does."""
    grace = timedelta(days=schedule_of(customer).grace_days)
    month = (customer.today() - grace).replace(day=1)
    return month, _end_of(month) + ONE_DAY + grace


def _end_of(month: date) -> date:
    return (month + timedelta(days=31)).replace(day=1) - ONE_DAY


def _attend(customer: Customer, revisions_now: int) -> None:
    schedule = schedule_of(customer)
    # Whoever moves the schedule on does the work, and it is tried again if they fail.
    mine = Schedule.objects.filter(pk=schedule.pk)
    claim = {"due_at": now() + RETRY_AFTER, "checked_at": now(), "checked_revisions": revisions_now}
    if not mine.filter(due_at=schedule.due_at).update(**claim):
        return
    try:
        outstanding = _outstanding(customer)
        waiting = {str(month): _wait(schedule, month, draft) for month, draft in outstanding.items()}
        ready_at = {month: datetime.fromisoformat(waiting[str(month)]["until"]) for month in outstanding}
        issued = _issue(
            customer, {month: outstanding[month] for month in outstanding if ready_at[month] <= now()}
        )
    except Unsettled:
        return
    for statement in issued:
        del waiting[str(statement.month)], ready_at[statement.month]
    tomorrow = midnight(customer.today() + ONE_DAY, customer.zone)
    mine.update(drafts=waiting, due_at=min([tomorrow, *ready_at.values()]))


def _wait(schedule: Schedule, month: date, draft: Contents) -> dict[str, str]:
    digest = hashlib.sha256(msgspec.json.encode(revisions.substance(draft))).hexdigest()
    waiting = schedule.drafts.get(str(month), {"latest": (now() + LONGEST_WAIT).isoformat()})
    if waiting.get("digest") == digest:
        return waiting
    customer = schedule.customer
    is_history = (
        not _was_live(customer, month, draft) and not customer.statements.filter(month=month).exists()
    )
    until = min(
        now() + (HISTORY_STILL_FOR if is_history else STILL_FOR), datetime.fromisoformat(waiting["latest"])
    )
    return waiting | {"digest": digest, "until": until.isoformat()}


def _outstanding(customer: Customer) -> dict[date, Contents]:
    """The months that are due and have no statement, or one that no longer holds."""
    last_day = next_due(customer)[0] - ONE_DAY
    for pipeline in customer.pipelines.select_related("state"):
        state = pipeline.state
        evaluated = state.evaluated_at is not None and customer.date_of(state.evaluated_at) > last_day
        if (
            is_importing(pipeline)
            or (not evaluated and state.predictions)
            or state.timezone != customer.timezone
            or pipeline.dirty_days.filter(day__lte=last_day).exists()
        ):
            raise Unsettled
    months = drafts(customer, last_day)
    for issued in customer.statements.in_force().filter(month__lte=last_day):
        draft = months.setdefault(issued.month, Contents(customer.name, customer.timezone, []))
        if revisions.substance(draft) == revisions.substance(issued.contents):
            del months[issued.month]
    return months


def _was_live(customer: Customer, month: date, draft: Contents) -> bool:
    """Only the latest month is news, and only if Assay was already in use before it fell due."""
    if _end_of(month) + ONE_DAY != next_due(customer)[0]:
        return False
    due_on = _end_of(month) + timedelta(days=schedule_of(customer).grace_days + 1)
    slas = Sla.objects.filter(pk__in=[section.sla_id for section in draft.sections])
    return any(watched_since(sla) < due_on for sla in slas)


def _issue(customer: Customer, months: dict[date, Contents]) -> list[Statement]:
    """The slow work comes first, so that the transaction is short."""
    statements, tables, news = [], [], []
    for month, draft in sorted(months.items()):
        rows = {section.number: _complete(section) for section in draft.sections}
        previous = customer.statements.filter(month=month).first()
        if previous:
            old_rows = {table.section: Evidence.unpack(table.packed) for table in previous.evidence.all()}
            draft.changes = revisions.changes(previous.contents, draft, old_rows, rows)
        revision = previous.revision + 1 if previous else 1
        frozen = msgspec.json.encode(draft).decode()
        statement = Statement(customer=customer, month=month, revision=revision, frozen=frozen)
        statements.append(statement)
        tables += [
            FrozenEvidence(
                statement=statement, sla_id=s.sla_id, section=s.number, packed=rows[s.number].pack()
            )
            for s in draft.sections
        ]
        mailed = customer.statements.filter(month=month).exclude(message=None).first()
        if mailed and revisions.outcome(mailed.contents) != revisions.outcome(draft):
            news.append(statement)
        if not previous and _was_live(customer, month, draft):
            news.append(statement)
    if not statements:
        return []
    attachments = mail.attachments(news) if customer.contacts else []
    with transaction.atomic():
        Schedule.objects.select_for_update().get(customer=customer)
        if any(customer.statements.filter(month=s.month, revision=s.revision).exists() for s in statements):
            raise Unsettled
        if Sla.objects.filter(pk__in={table.sla_id for table in tables}, internal=True).exists():
            raise Unsettled
        Statement.objects.bulk_create(statements)
        FrozenEvidence.objects.bulk_create(tables)
        if attachments:
            mail.queue(news, attachments)
    return statements


def _complete(section: Section) -> Evidence:
    terms = Terms.objects.select_related("sla__pipeline__customer").get(pk=section.terms_id)
    ledger = Ledger(
        terms, terms.window_start(section.trend[0].date), section.closing.last, with_history=False
    )
    complete(section, ledger)
    scopes, stated = [], []
    named = list(zip(section.figures, ("weight", "worst_weight"), strict=False))
    if section.worst_unexcluded:
        named.append((("The day most at stake in exclusions", section.worst_unexcluded), "other_weight"))
    for (name, figure), column in named:
        scope = Scope(name, column, figure.first, figure.last)
        scopes += scope.both_ways() if figure.excluded else [scope]
        stated += [figure.display, figure.display_without_exclusions] if figure.excluded else [figure.display]
    evidence = gather(ledger, scopes)
    if [result.display for result in evidence.results] != stated:
        logger.warning(
            "The rows of SLA %s differ from its readings, as when a label has just come", section.sla_id
        )
        raise Unsettled
    return evidence
