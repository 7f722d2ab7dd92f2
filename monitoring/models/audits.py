"""The audit sample and what it found. Outcomes hold no extracted values, so these can be erased."""

from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from accounts.models import User
from monitoring.models.pipelines import MAX_NAME, Pipeline
from monitoring.stats.matching import Result


class AuditQuerySet(models.QuerySet["Audit"]):
    def release(self) -> None:
        """Takes back a draw whose prediction is gone. Should it arrive again, it gets a new chance."""
        self.update(
            drawn=False, stratum=0, outstanding=False, claimed_by=None, claimed_until=None, stale=True
        )


class Audit(models.Model):
    """A document that has labels, or was drawn to get them."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="audits", db_index=False)
    document = models.CharField(max_length=MAX_NAME)
    created_at = models.DateTimeField(default=now)
    drawn = models.BooleanField(default=False, help_text="Assay picked it; labels can't change its chance.")
    stratum = models.PositiveSmallIntegerField(
        default=0, help_text="0 where the pipeline brought the sample."
    )
    probability = models.FloatField(default=1)
    claimed_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    claimed_until = models.DateTimeField(null=True, help_text="With no reviewer, it is set aside until then.")

    # Set by scoring. While the prediction has not arrived, there is no day.
    stale = models.BooleanField(default=True)
    day = models.DateField(null=True)
    timestamp = models.DateTimeField(null=True)
    document_class = models.CharField(max_length=MAX_NAME, blank=True)
    model_version = models.CharField(max_length=MAX_NAME, blank=True)
    labelled_at = models.DateTimeField(null=True, help_text="Its latest label; none while outstanding.")
    in_sample = models.BooleanField(default=True, help_text="False where a draw passed the document over.")
    outstanding = models.BooleanField(default=False, help_text="Drawn, and still on the work list.")
    unanswered = models.JSONField(
        default=list, help_text="If drawn, the fields asked for that have no label."
    )
    excluded = models.BooleanField(default=False, help_text="An agreed exclusion covers it.")
    unlabelled_fields = models.JSONField(default=list)
    unknown_fields = models.JSONField(
        null=True, help_text="Labelled, but neither declared nor ever predicted."
    )

    objects = AuditQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["pipeline", "day", "id"], condition=Q(outstanding=True), name="work_list"),
            models.Index(fields=["pipeline", "labelled_at"], name="audits_by_label_time"),
            models.Index(fields=["pipeline", "day"], name="audits_by_day"),
            models.Index(fields=["pipeline"], condition=Q(stale=True), name="stale_audits"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "document"], name="one_audit_per_document"),
            models.CheckConstraint(
                condition=Q(probability__gt=0, probability__lte=1), name="audit_has_a_chance"
            ),
        ]

    @property
    def weight(self) -> float:
        return 1 / self.probability


RESULTS = [(result.value, result.value.capitalize()) for result in Result]


class Outcome(models.Model):
    """One audited field: as the model gave it, and as delivered after HITL correction."""

    audit = models.ForeignKey(Audit, models.CASCADE, related_name="outcomes", db_index=False)
    field = models.CharField(max_length=MAX_NAME)
    confidence = models.FloatField(null=True)
    routed = models.BooleanField()
    result = models.CharField(max_length=8, choices=RESULTS)
    delivered_result = models.CharField(max_length=8, choices=RESULTS)
    # The truth less the value as exact decimal text, where an SLA measures numbers and both are one.
    error = models.TextField(blank=True)
    delivered_error = models.TextField(blank=True)
    # Kept only where the value is a class that an SLA names.
    true_class = models.CharField(max_length=MAX_NAME, blank=True)
    predicted_class = models.CharField(max_length=MAX_NAME, blank=True)
    delivered_class = models.CharField(max_length=MAX_NAME, blank=True)
    accepted_by = models.CharField(
        max_length=8, blank=True, help_text="A rule that would accept a wrong value."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["audit", "field"], name="one_outcome_per_field")]


class FirstError(models.Model):
    """An audited error as it was first found. It stays when its label or prediction is changed or undone."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="first_errors", db_index=False)
    document = models.CharField(max_length=MAX_NAME)
    timestamp = models.DateTimeField()
    document_class = models.CharField(max_length=MAX_NAME, blank=True)
    field = models.CharField(max_length=MAX_NAME)
    routed = models.BooleanField()
    result = models.CharField(max_length=8, choices=RESULTS)
    delivered_result = models.CharField(max_length=8, choices=RESULTS)
    error = models.TextField(blank=True)
    delivered_error = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["pipeline", "timestamp"], name="first_errors_by_time")]
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "document", "field"], name="one_first_error")
        ]
