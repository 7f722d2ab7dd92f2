"""Statements by e-mail. Those that are issued together go in one message."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse

from monitoring.alerting.customer_mail import footer
from monitoring.alerting.letters import Letter, Section
from monitoring.alerting.outbox import cancel, queue_mail, release
from monitoring.models.outbox import Message, MessageState
from reports.models import Statement

Attachment = tuple[str, bytes, str]


def attachments(statements: Sequence[Statement]) -> list[Attachment]:
    return [(f"{statement.file_stem}.pdf", statement.pdf(), "application/pdf") for statement in statements]


def queue(statements: Sequence[Statement], files: list[Attachment]) -> None:
    customer, letter = statements[0].customer, _letter(statements)
    message = queue_mail(
        customer.contacts, letter.subject, letter.text, letter.html, customer=customer, attachments=files
    )
    earlier = customer.statements.filter(month__in=[statement.month for statement in statements])
    replaced = list(Message.objects.filter(pk__in=earlier.values("message")))
    Statement.objects.filter(pk__in=[statement.pk for statement in statements]).update(message=message)
    for old in replaced:
        # One that also carries another month's statement in force must still go.
        if not customer.statements.in_force().filter(message=old).exists():
            cancel(old, "A newer mail of this statement has replaced it.")


def send(statement: Statement) -> None:
    """For staff: mails a statement that the contacts have not had."""
    contacts = statement.customer.contacts
    if not contacts:
        raise ValidationError("The customer has no contacts to write to.")
    if not Statement.objects.in_force().filter(pk=statement.pk).exists():
        raise ValidationError("A later revision has replaced this statement. Send that one.")
    files = attachments([statement])
    with transaction.atomic():
        message = Statement.objects.select_for_update().get(pk=statement.pk).message
        if message is None or message.state in (MessageState.FAILED, MessageState.CANCELLED):
            queue([statement], files)
        elif not release(message, recipients=contacts):
            raise ValidationError("This statement has already been e-mailed.")
    statement.refresh_from_db()


def _letter(statements: Sequence[Statement]) -> Letter:
    first, customer = statements[0], statements[0].customer
    several = len(statements) > 1
    revised = [statement for statement in statements if statement.revision > 1]
    return Letter(
        label="Revised statement" if revised == list(statements) else "Service level statement",
        headline=f"{customer}, {len(statements)} months" if several else f"{customer}, {first}",
        paragraphs=[
            "Your statements are attached." if several else "Your statement is attached.",
            *(f"{statement} replaces what was issued for that month before." for statement in revised),
        ],
        sections=[section for statement in statements for section in _sections(statement)],
        action="See the statement and its evidence",
        path=reverse("statements", args=[customer.slug]) if several else first.get_absolute_url(),
        footer=footer(customer),
    )


def _sections(statement: Statement) -> list[Section]:
    contents, verdicts = statement.contents, []
    for section in contents.sections:
        figure = f"{section.judged.display}{' on the worst day' if section.worst else ''}"
        parts = [section.verdict_display, figure, f"target {section.target_display}"]
        parts += [f"credit {section.credit_display}"] if section.credit_percent not in (None, "0") else []
        verdicts.append((section.title, ", ".join(filter(None, parts))))
    changed = [(change.title, " ".join(change.sentences)) for change in contents.changes]
    return [
        Section(str(statement), contents.summary, verdicts),
        *([Section("What changed", rows=changed)] if changed else []),
    ]
