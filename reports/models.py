from datetime import date
from functools import cached_property

import msgspec
from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.timezone import now

from accounts.models import Customer
from monitoring.models.outbox import Message
from monitoring.models.slas import Sla
from reports.contents import Contents

MAX_GRACE_DAYS = 90


class Schedule(models.Model):
    """When a customer's statements fall due, and when they next need a look."""

    customer = models.OneToOneField(Customer, models.CASCADE, primary_key=True, related_name="schedule")
    grace_days = models.PositiveSmallIntegerField(
        default=7,
        validators=[MaxValueValidator(MAX_GRACE_DAYS)],
        help_text="Days that late labels are awaited after a month ends, before its statement is issued.",
    )
    due_at = models.DateTimeField(default=now)
    checked_at = models.DateTimeField(default=now)
    checked_revisions = models.BigIntegerField(default=0, help_text="The sum of the pipelines' revisions.")
    drafts = models.JSONField(default=dict, help_text="By month: what would be issued, and since when.")


class StatementQuerySet(models.QuerySet["Statement"]):
    def in_force(self) -> "StatementQuerySet":
        later = Statement.objects.filter(
            customer=OuterRef("customer"), month=OuterRef("month"), revision__gt=OuterRef("revision")
        )
        return self.filter(~Exists(later))


class Statement(models.Model):
    """One revision of a month's statement. It is never changed once issued."""

    customer = models.ForeignKey(Customer, models.CASCADE, related_name="statements")
    month = models.DateField(help_text="Its first day.")
    revision = models.PositiveIntegerField(default=1)
    issued_at = models.DateTimeField(default=now)
    frozen = models.TextField(help_text="A `contents.Contents` as JSON.")
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="+")

    objects = StatementQuerySet.as_manager()

    class Meta:
        ordering = ["-month", "-revision"]
        constraints = [
            models.UniqueConstraint(
                fields=["customer", "month", "revision"], name="one_statement_per_revision"
            )
        ]

    def __str__(self) -> str:
        return f"{self.month:%B %Y}" + (f", revision {self.revision}" if self.revision > 1 else "")

    def get_absolute_url(self) -> str:
        return reverse("statement", args=[self.customer.slug, self.pk])

    @cached_property
    def contents(self) -> Contents:
        return msgspec.json.decode(self.frozen, type=Contents)

    @property
    def issued_on(self) -> date:
        return self.customer.date_of(self.issued_at)

    @property
    def file_stem(self) -> str:
        return f"statement-{self.customer.slug}-{self.month:%Y-%m}-r{self.revision}"

    def pdf(self) -> bytes:
        from reports.pdf.statement import render  # fpdf2 takes half a second to import.

        return render(self.contents, self.month, self.revision, self.issued_on)


class FrozenEvidence(models.Model):
    """The rows behind one section of a statement: outcomes and weights, never extracted values."""

    statement = models.ForeignKey(Statement, models.CASCADE, related_name="evidence", db_index=False)
    sla = models.ForeignKey(Sla, models.CASCADE, related_name="frozen_evidence")
    section = models.PositiveSmallIntegerField()
    packed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["statement", "section"], name="one_table_per_section")]


class Digest(models.Model):
    """A week whose digest has been dealt with."""

    day = models.DateField(unique=True)
