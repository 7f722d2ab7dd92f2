from datetime import date, timedelta
from decimal import Decimal

from django.db import models
from django.db.models import F, Q
from django.utils.timezone import now

from monitoring.models.pipelines import MAX_NAME, Pipeline, Versioned
from monitoring.stats.metrics import METRICS, Metric

LABELS_STALE_AFTER = timedelta(days=14)


class Sla(models.Model):
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="slas")
    slug = models.SlugField()
    name = models.CharField(max_length=200, blank=True)
    internal = models.BooleanField(default=False, help_text="Customers never see an internal SLA.")
    ends_on = models.DateField(null=True, blank=True, help_text="The last date it is in force.")
    created_at = models.DateTimeField(default=now, editable=False)
    current = models.ForeignKey("Reading", models.SET_NULL, null=True, editable=False, related_name="+")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["pipeline", "slug"], name="one_sla_per_slug")]

    def __str__(self) -> str:
        return self.name or self.slug

    @property
    def starts_on(self) -> date:
        return self.versions.all()[0].effective_from

    def terms_on(self, day: date) -> "Terms":
        """The version in force on a date or, before the first, the first."""
        first, *later = self.versions.all()
        return next((terms for terms in reversed(later) if terms.effective_from <= day), first)


class Basis(models.TextChoices):
    MODEL = "model", "The model's own output"
    AUTO_APPROVED = "auto_approved", "Only fields that were not routed to a person"
    DELIVERED = "delivered", "The value after human correction"


class Window(models.TextChoices):
    ROLLING = "rolling", "Rolling days"
    CALENDAR_MONTH = "calendar_month", "Calendar month"


class Terms(Versioned):
    """One version of what an SLA promises."""

    sla = models.ForeignKey(Sla, models.CASCADE, related_name="versions")
    metric = models.CharField(
        max_length=20,
        choices=[(key, metric.name) for key, metric in METRICS.items()],
        default="field_accuracy",
    )
    target = models.DecimalField(max_digits=15, decimal_places=6)
    window = models.CharField(max_length=14, choices=Window, default=Window.ROLLING)
    window_days = models.PositiveSmallIntegerField(default=30)
    min_documents = models.PositiveIntegerField(default=100)
    warning_margin = models.DecimalField(max_digits=15, decimal_places=6, null=True, blank=True)
    fields = models.JSONField(default=list, blank=True)
    document_class = models.CharField(max_length=MAX_NAME, blank=True)
    basis = models.CharField(max_length=14, choices=Basis, default=Basis.MODEL)
    score_absent = models.BooleanField(default=False)
    positive_class = models.CharField(max_length=MAX_NAME, blank=True)
    overrun_limit = models.DecimalField(max_digits=15, decimal_places=6, null=True, blank=True)
    credit_tiers = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["effective_from"]
        constraints = [models.UniqueConstraint(fields=["sla", "effective_from"], name="one_version_per_date")]

    @property
    def measure(self) -> Metric:
        return METRICS[self.metric]

    @property
    def margin(self) -> Decimal:
        """How near the target a declining figure is at risk."""
        return (
            self.measure.default_margin(self.target) if self.warning_margin is None else self.warning_margin
        )

    @property
    def target_display(self) -> str:
        return self.measure.plain(self.target)

    def display(self, value: Decimal | float) -> str:
        return self.measure.display(Decimal(str(value)), self.target)

    def window_start(self, day: date) -> date:
        if self.window == Window.CALENDAR_MONTH:
            return day.replace(day=1)
        return day - timedelta(days=self.window_days - 1)

    def next_start(self, day: date) -> date:
        """The first date, from this one on, on which other terms can take over."""
        if self.window == Window.ROLLING or day.day == 1:
            return day
        return (day.replace(day=1) + timedelta(days=31)).replace(day=1)

    @property
    def tiers(self) -> list[tuple[str, str]]:
        """Each credit tier's threshold as printed, and its percent."""
        return [
            (self.measure.plain(Decimal(tier["threshold"])), tier["percent"]) for tier in self.credit_tiers
        ]

    def credit(self, value: Decimal) -> Decimal:
        """The service credit, in percent, of the worst tier that the value falls beyond."""
        tiers = [
            tier for tier in self.credit_tiers if not self.measure.meets(value, Decimal(tier["threshold"]))
        ]
        return max((Decimal(tier["percent"]) for tier in tiers), default=Decimal(0))


class Exclusion(models.Model):
    """A period, a segment, or a segment for a period, that both sides agreed to leave out."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="exclusions")
    reason = models.TextField(max_length=2000)
    first_day = models.DateField(null=True, blank=True)
    last_day = models.DateField(null=True, blank=True)
    document_class = models.CharField(max_length=MAX_NAME, blank=True)
    feature = models.CharField(max_length=MAX_NAME, blank=True)
    feature_value = models.CharField(max_length=MAX_NAME, blank=True)
    created_at = models.DateTimeField(default=now, editable=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(first_day__lte=F("last_day")), name="exclusion_ends_after_start"
            )
        ]

    def covers(self, day: date, document_class: str) -> bool:
        """Whether the period and the class fit. The feature, if any, is the caller's to check."""
        in_period = (self.first_day or day) <= day <= (self.last_day or day)
        return in_period and self.document_class in ("", document_class)

    @property
    def scope(self) -> str:
        words = [f"{self.document_class} documents" if self.document_class else "All documents"]
        if self.feature:
            words.append(f"with {self.feature} “{self.feature_value}”")
        if self.first_day:
            words.append(f"from {self.first_day.day} {self.first_day:%B %Y}")
        if self.last_day:
            words.append(f"until {self.last_day.day} {self.last_day:%B %Y}")
        return " ".join(words)


class DayTally(models.Model):
    """What one day adds to a figure under one version of the terms: a `stats.tally.Day`."""

    terms = models.ForeignKey(Terms, models.CASCADE, related_name="tallies", db_index=False)
    day = models.DateField()
    sums = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["terms", "day"], name="one_tally_per_day")]


class Status(models.TextChoices):
    """Worst first."""

    BREACHED = "breached"
    AT_RISK = "at_risk", "At risk"
    NO_DATA = "no_data", "No data"
    INSUFFICIENT = "insufficient", "Too few audits"
    MET = "met"


class Reading(models.Model):
    """An SLA's figure for the window that ends on a date."""

    sla = models.ForeignKey(Sla, models.CASCADE, related_name="readings", db_index=False)
    terms = models.ForeignKey(Terms, models.CASCADE, related_name="readings")
    date = models.DateField()
    status = models.CharField(max_length=12, choices=Status)
    provisional = models.BooleanField(default=False, help_text="A calendar window that has not closed.")
    value = models.FloatField(null=True)
    display = models.CharField(max_length=60, blank=True)
    margin_display = models.CharField(
        max_length=60, blank=True, help_text="Distance from the target, signed."
    )
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)

    correct = models.BigIntegerField(null=True, help_text="The raw numerator, for shares.")
    total = models.BigIntegerField(default=0)
    weighted_correct = models.FloatField(default=0)
    weighted_total = models.FloatField(default=0)
    documents = models.BigIntegerField(default=0)
    day_documents = models.BigIntegerField(default=0, help_text="Those of this very date.")
    unscored = models.BigIntegerField(
        default=0, help_text="Audited documents that the metric could not score."
    )
    outstanding = models.BigIntegerField(default=0, help_text="Drawn, and not audited yet.")
    worst_case = models.FloatField(
        null=True, help_text="Staff only: with outstanding audits counted as wrong."
    )
    excluded = models.BigIntegerField(default=0)
    display_without_exclusions = models.CharField(max_length=60, blank=True)

    declining = models.BooleanField(default=False)
    clearly_below = models.BooleanField(
        default=False, help_text="Recent audits miss the target beyond noise."
    )

    class Meta:
        ordering = ["date"]
        constraints = [models.UniqueConstraint(fields=["sla", "date"], name="one_reading_per_date")]

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def stale(self) -> bool:
        """Read from the clock, so that it turns true without any background work."""
        pipeline = self.sla.pipeline
        state, customer = pipeline.state, pipeline.customer
        if state.overdue and self.pk == self.sla.current_id:
            return True
        if not self.terms.measure.audited or state.last_label_at is None:
            return False
        return self.date - customer.date_of(state.last_label_at) >= LABELS_STALE_AFTER
