from datetime import date

from django.db import models

from monitoring.models.pipelines import Pipeline

MAX_BUDGET = 10_000


class SamplingPlan(models.Model):
    """Who chooses the audit sample, for predictions from a date on. With no plan, the pipeline brings it."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="sampling_plans", db_index=False)
    effective_from = models.DateField(default=date.min)
    daily_budget = models.PositiveIntegerField(
        null=True, help_text="None where the pipeline brings its sample."
    )

    class Meta:
        ordering = ["effective_from"]
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "effective_from"], name="one_plan_per_date"),
            models.CheckConstraint(
                condition=models.Q(daily_budget__range=(1, MAX_BUDGET)), name="budget_within_limits"
            ),
        ]

    @property
    def since(self) -> date | None:
        return None if self.effective_from == date.min else self.effective_from


class Budgets:
    """A pipeline's plans, to look up by date."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.plans = list(pipeline.sampling_plans.all())

    def on(self, day: date) -> int | None:
        return next((plan.daily_budget for plan in reversed(self.plans) if plan.effective_from <= day), None)


class Draw(models.Model):
    """How far the draw has come through one day's predictions. Each gets one chance, and only one."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="draws", db_index=False)
    day = models.DateField()
    # The day as moments, which stay true when the customer's time zone changes.
    start = models.DateTimeField()
    end = models.DateTimeField()
    last_prediction = models.BigIntegerField(default=0, help_text="Rows up to this id have had their chance.")
    due = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "day", "start"], name="one_draw_per_day")]
