from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.timezone import now

from accounts.models import Customer, User
from monitoring.models.pipelines import MAX_NAME, Pipeline
from monitoring.models.slas import Sla


class Priority(models.TextChoices):
    """The more urgent sorts first, and compares as less."""

    P1 = "P1", "P1"
    P2 = "P2", "P2"
    P3 = "P3", "P3"


class AlertKind(models.TextChoices):
    SLA_BREACHED = "sla_breached", "SLA breached"
    BREACH_FORECAST = "breach_forecast", "Breach forecast"
    SLA_AT_RISK = "sla_at_risk", "SLA at risk"
    BELOW_TARGET = "below_target", "Below target on few audits"
    PLAN = "plan", "Remediation plan missing or overdue"
    DRIFT = "drift", "Drift"
    DECILES = "deciles", "Decile change"
    DATA_QUALITY = "data_quality", "Data-quality rule broken"
    ESTIMATE = "estimate", "Estimated accuracy below target"
    PREDICTIONS_STOPPED = "predictions_stopped", "Predictions stopped"
    AUDITS_STOPPED = "audits_stopped", "Audits stopped"
    EVALUATION_FAILING = "evaluation_failing", "Evaluation failing"
    DELIVERY_FAILING = "delivery_failing", "Delivery failing"
    MAIL_FAILED = "mail_failed", "Mail to a customer failed"


class AlertState(models.TextChoices):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    SNOOZED = "snoozed"
    RESOLVED = "resolved"


class Decision(models.TextChoices):
    FIXED_FEED = "fixed_feed", "Fixed the feed"
    RETRAIN = "retrain", "Retrain"
    ROLL_BACK = "roll_back", "Roll back"
    ADD_FEATURE = "add_feature", "Add a feature"
    EXPECTED = "expected", "Expected"
    FALSE_ALARM = "false_alarm", "False alarm"


class AlertQuerySet(models.QuerySet["Alert"]):
    def unresolved(self) -> "AlertQuerySet":
        """What is still somebody's work."""
        return self.filter(resolved_at=None)

    def standing(self) -> "AlertQuerySet":
        """Those whose condition still holds, even if a reviewer has resolved them."""
        return self.filter(cleared_at=None)


class Alert(models.Model):
    """An internal finding. Pipeline, kind and subject together name its condition."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, null=True, related_name="alerts")
    kind = models.CharField(max_length=24, choices=AlertKind)
    subject = models.CharField(max_length=500, blank=True, help_text="The SLA, signal or rule it is about.")
    sla = models.ForeignKey(Sla, models.CASCADE, null=True, related_name="alerts")

    priority = models.CharField(max_length=2, choices=Priority)
    priority_seen_at = models.DateTimeField(default=now, help_text="When it last deserved this priority.")
    summary = models.TextField()
    signals = models.JSONField(default=list)
    size = models.FloatField(null=True, help_text="How bad it is, on its rule's own scale.")
    evidence = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    started_on = models.DateField(help_text="When the condition began, in the customer's zone.")
    opened_at = models.DateTimeField(default=now)
    cleared_at = models.DateTimeField(null=True, help_text="When the condition ended.")
    owed = models.BooleanField(default=False, help_text="Its latest news was kept from the channels.")
    announce_at = models.DateTimeField(null=True, help_text="The next reminder, or the end of its silence.")

    state = models.CharField(max_length=12, choices=AlertState, default=AlertState.OPEN)
    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="alerts", db_index=False)
    checked = models.JSONField(default=list, help_text="The steps of the checklist that are done.")
    acknowledged_at = models.DateTimeField(null=True, help_text="When somebody first responded.")
    snoozed_until = models.DateField(null=True)
    resolved_at = models.DateTimeField(null=True)
    resolved_size = models.FloatField(null=True)
    resolved_signals = models.JSONField(default=list)
    decision = models.CharField(max_length=12, choices=Decision, blank=True)
    model_version = models.CharField(max_length=MAX_NAME, blank=True, help_text="The version that fixes it.")

    objects = AlertQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                # The last four let it count a filtered queue without reading rows.
                fields=["priority", "opened_at", "id", "state", "owner", "kind", "resolved_at"],
                condition=Q(resolved_at=None),
                name="alert_queue",
            ),
            models.Index(
                fields=["pipeline", "priority", "opened_at", "id", "state", "resolved_at"],
                condition=Q(resolved_at=None),
                name="alert_queue_by_pipeline",
            ),
            models.Index(
                fields=["state", "resolved_at"], condition=Q(state="resolved"), name="resolved_alerts"
            ),
            models.Index(fields=["opened_at"], name="alerts_by_age"),
            models.Index(
                fields=["announce_at"], condition=Q(announce_at__isnull=False), name="alerts_to_announce"
            ),
            models.Index(
                fields=["snoozed_until"], condition=Q(snoozed_until__isnull=False), name="snoozed_alerts"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["pipeline", "kind", "subject"],
                condition=Q(cleared_at=None),
                name="one_alert_per_condition",
            ),
            models.UniqueConstraint(
                fields=["kind", "subject"],
                condition=Q(cleared_at=None, pipeline=None),
                name="one_alert_per_system_condition",
            ),
            models.CheckConstraint(
                condition=Q(state=AlertState.RESOLVED, resolved_at__isnull=False)
                | (~Q(state=AlertState.RESOLVED) & Q(resolved_at=None, cleared_at=None)),
                name="resolved_alert_has_its_time",
            ),
        ]

    def __str__(self) -> str:
        return self.summary

    def get_absolute_url(self) -> str:
        return reverse("alert", args=[self.pk])

    @property
    def link(self) -> str:
        return f"{settings.BASE_URL}/staff/alerts/{self.pk}/"

    @property
    def customer(self) -> Customer | None:
        return self.pipeline.customer if self.pipeline else None

    @property
    def is_about_data(self) -> bool:
        """Otherwise it is about Assay's own work or a promise, and has no cause to look for in the figures."""
        chores = (
            AlertKind.PLAN,
            AlertKind.EVALUATION_FAILING,
            AlertKind.DELIVERY_FAILING,
            AlertKind.MAIL_FAILED,
        )
        return self.kind not in chores

    def record(self, action: str, text: str = "", actor: object = "") -> "AlertEvent":
        return self.history.create(action=action, text=text, actor=str(actor))


class AlertEvent(models.Model):
    """One line of an alert's history."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="history")
    at = models.DateTimeField(default=now)
    actor = models.CharField(max_length=254, blank=True, help_text="Empty where Assay itself acted.")
    action = models.CharField(max_length=20)
    text = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]


class Silence(models.Model):
    """Keeps matching alerts from the channels until it ends. They still open, and show in the queue."""

    customer = models.ForeignKey(Customer, models.CASCADE, null=True, blank=True, related_name="silences")
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, null=True, blank=True, related_name="silences")
    kind = models.CharField(max_length=24, choices=AlertKind, blank=True)
    signal = models.CharField(max_length=500, blank=True)
    author = models.CharField(max_length=254)
    reason = models.TextField(max_length=2000)
    created_at = models.DateTimeField(default=now)
    ends_at = models.DateTimeField(db_index=True)

    def covers(self, alert: Alert) -> bool:
        """A silenced signal hides an alert only if the alert is about nothing else."""
        return (
            self.customer_id in (None, alert.pipeline and alert.pipeline.customer_id)
            and self.pipeline_id in (None, alert.pipeline_id)
            and self.kind in ("", alert.kind)
            and (not self.signal or alert.signals == [self.signal])
        )


class FeedCheck(models.Model):
    """When a quiet pipeline needs looking at again, so that one where nothing changes costs nothing."""

    pipeline = models.OneToOneField(Pipeline, models.CASCADE, primary_key=True, related_name="feed_check")
    revision = models.BigIntegerField()
    evaluated_revision = models.BigIntegerField()
    due_at = models.DateTimeField()


class Pulse(models.Model):
    """One row, by which a page can tell that background work has stopped."""

    beat_at = models.DateTimeField(default=now)
    running_since = models.DateTimeField(default=now)
    pinged_at = models.DateTimeField(null=True)
