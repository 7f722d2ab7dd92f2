"""What customers are told: warnings, incidents, and the mail about them."""

from datetime import date

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.timezone import now

from accounts.models import Customer
from monitoring.models.outbox import Message, MessageState
from monitoring.models.slas import Sla

MAX_TEXT = 5000
MAX_STEPS = 30


class SlaWarning(models.Model):
    """One episode of an SLA being at risk, so that a figure hovering at the edge is announced once."""

    sla = models.ForeignKey(Sla, models.CASCADE, related_name="warnings")
    opened_at = models.DateTimeField(default=now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sla"], condition=Q(closed_at=None), name="one_open_warning")
        ]


class IncidentState(models.TextChoices):
    INVESTIGATING = "investigating"
    IDENTIFIED = "identified"
    MONITORING = "monitoring"
    RESOLVED = "resolved"
    WITHDRAWN = "withdrawn"


CLOSED = [IncidentState.RESOLVED, IncidentState.WITHDRAWN]
OPEN_CHOICES = [choice for choice in IncidentState.choices if choice[0] not in CLOSED]


class IncidentQuerySet(models.QuerySet["Incident"]):
    def shown_to(self, customer: Customer) -> "IncidentQuerySet":
        """The one way to a customer's incidents: an SLA may have been made internal since."""
        shown = self.filter(sla__pipeline__customer=customer, sla__internal=False)
        return shown.with_context()

    def with_context(self) -> "IncidentQuerySet":
        return self.select_related("sla__pipeline__customer", "sla__pipeline__state", "sla__current__terms")

    def open(self) -> "IncidentQuerySet":
        return self.filter(resolved_at=None)

    def upheld(self) -> "IncidentQuerySet":
        return self.exclude(state=IncidentState.WITHDRAWN)


class Incident(models.Model):
    """A breach as told to the customer."""

    sla = models.ForeignKey(Sla, models.CASCADE, related_name="incidents")
    state = models.CharField(max_length=13, choices=IncidentState, default=IncidentState.INVESTIGATING)
    opened_at = models.DateTimeField(default=now, help_text="For loaded history, the breach's first day.")
    noticed_at = models.DateTimeField(default=now)
    resolved_at = models.DateTimeField(null=True, help_text="When it was resolved or withdrawn.")
    reading = models.JSONField(default=dict, help_text="The reading it opened with; later labels leave it.")
    months = models.JSONField(default=list, help_text="The closing dates of the calendar months it covers.")
    below_target = models.BooleanField(default=True, help_text="At the latest evaluation.")
    relapsed = models.BooleanField(default=False, help_text="It came back to target, and fell again.")

    plan_summary = models.TextField(blank=True)
    plan_due_at = models.DateTimeField(help_text="When the customer can expect the plan.")
    plan_published_at = models.DateTimeField(null=True)

    objects = IncidentQuerySet.as_manager()

    class Meta:
        ordering = ["-opened_at", "-id"]
        constraints = [
            models.UniqueConstraint(fields=["sla"], condition=Q(resolved_at=None), name="one_open_incident"),
            models.CheckConstraint(
                condition=Q(state__in=CLOSED, resolved_at__isnull=False)
                | (~Q(state__in=CLOSED) & Q(resolved_at=None)),
                name="closed_incident_has_an_end",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.reading['metric_name']} for {self.sla.pipeline} missed the {self.reading['target']} target"

    def get_absolute_url(self) -> str:
        return reverse("incident", args=[self.customer.slug, self.pk])

    @property
    def customer(self) -> Customer:
        return self.sla.pipeline.customer

    @property
    def is_open(self) -> bool:
        return self.resolved_at is None

    @property
    def announcement_is_held(self) -> bool:
        return self.notices.filter(kind=NoticeKind.INCIDENT, state=NoticeState.HELD).exists()

    @property
    def next_step(self) -> "PlanStep | None":
        return min((step for step in self.steps.all() if not step.done), key=lambda s: s.due_on, default=None)

    @property
    def first_day(self) -> date:
        return self.customer.date_of(self.opened_at)

    @property
    def last_day(self) -> date | None:
        return self.customer.date_of(self.resolved_at) if self.resolved_at else None


class PlanStep(models.Model):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="steps")
    action = models.CharField(max_length=500)
    owner = models.CharField(max_length=200)
    due_on = models.DateField()
    done = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    @property
    def overdue(self) -> bool:
        return not self.done and self.incident.is_open and self.due_on < self.incident.customer.today()


class IncidentUpdate(models.Model):
    """An entry of the timeline that the customer reads."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="updates")
    at = models.DateTimeField(default=now)
    state = models.CharField(max_length=13, choices=IncidentState)
    text = models.TextField()
    author = models.CharField(max_length=254, blank=True, help_text="For staff; empty where Assay wrote it.")

    class Meta:
        ordering = ["at", "id"]


class IncidentNote(models.Model):
    """For staff alone. A table of its own, so that no forgotten filter can show it to a customer."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="notes")
    at = models.DateTimeField(default=now)
    author = models.CharField(max_length=254)
    text = models.TextField()

    class Meta:
        ordering = ["at", "id"]


class NoticeKind(models.TextChoices):
    WARNING = "warning"
    INCIDENT = "incident", "Incident notice"
    UPDATE = "update"
    RESOLUTION = "resolution"
    CORRECTION = "correction"


class NoticeState(models.TextChoices):
    HELD = "held"
    RELEASED = "released"
    CANCELLED = "cancelled"


class NoticeQuerySet(models.QuerySet["Notice"]):
    def waiting(self) -> "NoticeQuerySet":
        return self.filter(Q(state=NoticeState.HELD) | Q(message__state=MessageState.UNSENT))


class Notice(models.Model):
    """Mail to a customer's contacts. It is worded when it is released, so that it is true when it is sent."""

    sla = models.ForeignKey(Sla, models.CASCADE, related_name="notices")
    incident = models.ForeignKey(Incident, models.CASCADE, null=True, related_name="notices")
    update = models.ForeignKey(IncidentUpdate, models.CASCADE, null=True, related_name="notices")
    kind = models.CharField(max_length=10, choices=NoticeKind)
    state = models.CharField(max_length=9, choices=NoticeState, default=NoticeState.HELD)
    created_at = models.DateTimeField(default=now)
    hold = models.DurationField()
    due_at = models.DateTimeField(
        null=True, help_text="When the hold ends; none until an import has finished."
    )
    checked_at = models.DateTimeField(null=True, help_text="When it was last found due, and kept waiting.")
    decided_at = models.DateTimeField(null=True)
    decided_by = models.CharField(max_length=254, blank=True, help_text="Empty where Assay decided.")
    reason = models.TextField(blank=True, help_text="Why it was cancelled.")
    message = models.OneToOneField(Message, models.SET_NULL, null=True, related_name="notice")

    objects = NoticeQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["due_at"], condition=Q(state="held"), name="held_notices")]

    @property
    def status(self) -> str:
        """Its own state until the outbox has it, and then the message's."""
        return self.message.state if self.message else self.state

    @property
    def status_display(self) -> str:
        return self.message.get_state_display() if self.message else self.get_state_display()

    @property
    def is_waiting(self) -> bool:
        return self.status in (NoticeState.HELD, MessageState.UNSENT)
