"""What drift detection reads and keeps. None of it is ever shown to a customer."""

from django.db import models
from django.db.models import F, Q

from monitoring.models.pipelines import MAX_NAME, Pipeline

MAX_SIGNAL = 500


class Feed(models.TextChoices):
    """Signals are stored in two sets, so that a new label leaves those of predictions alone."""

    PREDICTIONS = "predictions"
    OUTCOMES = "outcomes"


class SignalSummary(models.Model):
    """One day's sketches and rates, by signal. Training data is filed under the earliest date there is."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="signal_summaries", db_index=False)
    feed = models.CharField(max_length=12, choices=Feed)
    day = models.DateField()
    sealed = models.BooleanField(default=False, help_text="Its rows are gone, so it is never rebuilt.")
    signals = models.PositiveIntegerField(help_text="How many it holds.")
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["pipeline", "feed", "day"], name="signal_summaries_by_day")]


class DriftReading(models.Model):
    """How a feed's signals stood on one date."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="drift_readings", db_index=False)
    feed = models.CharField(max_length=12, choices=Feed)
    date = models.DateField()
    latest = models.BooleanField(default=False)
    settings_revision = models.IntegerField(null=True, help_text="What it was read under; none if outdated.")
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["pipeline"], condition=Q(latest=True), name="latest_drift_readings")]
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "feed", "date"], name="one_drift_reading_per_date")
        ]


class Baseline(models.TextChoices):
    ROLLING = "rolling", "The 90 days before"
    PINNED = "pinned", "A pinned range of dates"
    TRAINING = "training", "Training data"
    LAST_YEAR = "last_year", "The same period last year"


class DriftSettings(models.Model):
    pipeline = models.OneToOneField(Pipeline, models.CASCADE, primary_key=True, related_name="drift_settings")
    revision = models.IntegerField(default=0)
    baseline = models.CharField(max_length=12, choices=Baseline, default=Baseline.ROLLING)
    pinned_from = models.DateField(null=True, blank=True)
    pinned_to = models.DateField(null=True, blank=True)
    training_rows = models.PositiveIntegerField(default=0)
    thresholds = models.JSONField(default=dict, blank=True, help_text="Those that differ from the defaults.")
    ignored = models.JSONField(default=list, blank=True, help_text="Signals that are not watched.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="pinned_baseline_has_dates",
                condition=~Q(baseline=Baseline.PINNED)
                | Q(pinned_from__isnull=False, pinned_to__isnull=False, pinned_from__lte=F("pinned_to")),
                violation_error_message="A pinned baseline needs its first and last date, in that order.",
            )
        ]


class AcceptedShift(models.Model):
    """From the day it was accepted, the signal's baseline reaches back no further than `normal_since`."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="accepted_shifts")
    signal = models.CharField(max_length=MAX_SIGNAL)
    normal_since = models.DateField()
    accepted_on = models.DateField()
    author = models.CharField(max_length=254)

    class Meta:
        ordering = ["accepted_on", "id"]


class ValueType(models.TextChoices):
    NUMBER = "number"
    INTEGER = "integer", "Whole number"
    TEXT = "text"
    BOOLEAN = "boolean", "True or false"


class QualityRule(models.Model):
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="quality_rules", db_index=False)
    feature = models.CharField(max_length=MAX_NAME)
    type = models.CharField(max_length=8, choices=ValueType, blank=True)
    minimum = models.FloatField(null=True, blank=True)
    maximum = models.FloatField(null=True, blank=True)
    allowed_values = models.JSONField(default=list, blank=True)
    max_missing = models.FloatField(null=True, blank=True, help_text="A share, from 0 to 1.")

    class Meta:
        ordering = ["feature"]
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "feature"], name="one_quality_rule_per_feature"),
            models.CheckConstraint(
                name="quality_range_in_order",
                condition=Q(minimum__lte=F("maximum")),
                violation_error_message="The minimum is above the maximum.",
            ),
            models.CheckConstraint(
                name="missing_limit_is_a_share",
                condition=Q(max_missing__gte=0, max_missing__lte=1),
                violation_error_message="The largest missing share is a fraction: 0.05 for 5%%.",
            ),
        ]

    @property
    def range(self) -> str:
        if self.minimum is None:
            return "" if self.maximum is None else f"at most {self.maximum:.10g}"
        return (
            f"at least {self.minimum:.10g}"
            if self.maximum is None
            else f"{self.minimum:.10g} to {self.maximum:.10g}"
        )


class ChangeKind(models.TextChoices):
    MODEL = "model"
    PROMPT = "prompt"
    OCR_VENDOR = "ocr_vendor", "OCR vendor"
    CONFIGURATION = "configuration"


class PipelineChange(models.Model):
    """Something done to the service, to be marked on its charts."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="changes")
    day = models.DateField()
    kind = models.CharField(max_length=16, choices=ChangeKind)
    description = models.CharField(max_length=MAX_NAME)
    author = models.CharField(max_length=254, blank=True, help_text="Empty where found in the predictions.")

    class Meta:
        ordering = ["day", "id"]

    @property
    def label(self) -> str:
        return f"{self.get_kind_display()}: {self.description}"
