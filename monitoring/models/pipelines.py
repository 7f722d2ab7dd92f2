from collections.abc import Iterable
from datetime import date, timedelta

from django.db import models
from django.db.models import F
from django.db.models.functions import Least
from django.utils.timezone import now

from accounts.models import Customer

MAX_FIELDS = MAX_FEATURES = 200
MAX_NAME = 200
OVERDUE_AFTER = timedelta(minutes=15)


class Pipeline(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="pipelines")
    slug = models.SlugField()
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["customer", "slug"], name="one_pipeline_per_slug")]

    def __str__(self) -> str:
        return self.name

    def lock(self) -> "PipelineState":
        """Makes other writers of this pipeline's data wait until the transaction ends."""
        self.state = PipelineState.objects.select_for_update().get(pipeline=self)
        return self.state

    def touch(self, days: Iterable[date] = (), change: str = "audits") -> None:
        """Asks for an evaluation, in the transaction that changed data or settings."""
        state = PipelineState.objects.filter(pipeline=self)
        state.update(revision=F("revision") + 1, due_at=Least("due_at", models.Value(now())))
        self.mark(days, change, state.values_list("revision", flat=True).get())

    def mark(self, days: Iterable[date], change: str, revision: int) -> None:
        DirtyDay.objects.bulk_create(
            [DirtyDay(pipeline=self, day=day, change=change, revision=revision) for day in set(days)],
            update_conflicts=True,
            unique_fields=["pipeline", "day", "change"],
            update_fields=["revision"],
        )


class PipelineState(models.Model):
    """What uploads and evaluations keep track of. Change it only under `Pipeline.lock`."""

    pipeline = models.OneToOneField(Pipeline, models.CASCADE, primary_key=True, related_name="state")
    timezone = models.CharField(max_length=64, help_text="The zone that the stored days were cut in.")
    predictions = models.BigIntegerField(default=0)
    predicted_fields = models.JSONField(default=list)
    features = models.JSONField(default=list)
    last_prediction_at = models.DateTimeField(null=True, help_text="When a new prediction last arrived.")
    last_label_at = models.DateTimeField(null=True, help_text="When a new audit label last arrived.")
    importing_until = models.DateTimeField(null=True, help_text="Ahead of now while an import is unfinished.")

    revision = models.BigIntegerField(default=1)
    evaluated_revision = models.BigIntegerField(default=0)
    evaluated_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(default=now, db_index=True)
    lease = models.UUIDField(null=True)
    leased_until = models.DateTimeField(default=now)
    failures = models.PositiveIntegerField(default=0, help_text="Evaluations that failed in a row.")

    @property
    def up_to_date(self) -> bool:
        return (
            self.revision == self.evaluated_revision
            and self.due_at > now()
            and self.timezone == self.pipeline.customer.timezone
        )

    @property
    def overdue(self) -> bool:
        return self.due_at + OVERDUE_AFTER < now()


class Change(models.TextChoices):
    PREDICTIONS = "predictions"
    AUDITS = "audits"
    CORRECTIONS = "corrections"
    SUMMARY = "summary"


class DirtyDay(models.Model):
    """A date whose results no longer follow from its rows. The revision tells a newer change from an older."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="dirty_days", db_index=False)
    day = models.DateField()
    change = models.CharField(max_length=12, choices=Change)
    revision = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "day", "change"], name="one_mark_per_day")]


class Versioned(models.Model):
    effective_from = models.DateField(default=date.min)

    class Meta:
        abstract = True

    @property
    def since(self) -> date | None:
        """None where it holds for all history."""
        return None if self.effective_from == date.min else self.effective_from


class MatchRule(Versioned):
    """How one field's values are compared, for predictions from a date on."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="match_rules")
    field = models.CharField(max_length=MAX_NAME)
    rule = models.JSONField()

    class Meta:
        ordering = ["effective_from", "field"]
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "field", "effective_from"], name="one_rule_per_date")
        ]

    def __str__(self) -> str:
        options = [
            f"{name.replace('_', ' ')} “{value}”"
            for name, value in self.rule.items()
            if name != "match" and value
        ]
        start = f"from {self.since.day} {self.since:%b %Y}" if self.since else "from the beginning"
        return ", ".join([self.rule["match"].capitalize(), *options, start])
