"""What staff are told beyond the audited figure. Customers never see either."""

import datetime

from django.db import models
from django.utils.timezone import now

from monitoring.models.alerts import Alert
from monitoring.models.pipelines import Pipeline

ESTIMATE_DAYS = 7


class Estimate(models.Model):
    """Field accuracy of the week that ends on a date, estimated with no label from that week."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="estimates", db_index=False)
    date = models.DateField()
    value = models.FloatField()
    low = models.FloatField()
    high = models.FloatField()
    predictions = models.BigIntegerField(help_text="The week's, when it was estimated.")
    calibration_audits = models.BigIntegerField(help_text="The earlier audits there were to learn from.")
    by_terms = models.JSONField(default=dict, help_text="The estimate within each SLA's scope, by terms id.")
    audited_value = models.FloatField(null=True, help_text="What the week's own audits have found so far.")
    audited_documents = models.BigIntegerField(default=0)

    class Meta:
        ordering = ["date"]
        constraints = [models.UniqueConstraint(fields=["pipeline", "date"], name="one_estimate_per_date")]

    @property
    def first_day(self) -> datetime.date:
        return self.date - datetime.timedelta(ESTIMATE_DAYS - 1)


class Diagnosis(models.Model):
    alert = models.OneToOneField(Alert, models.CASCADE, primary_key=True, related_name="diagnosis")
    findings = models.JSONField(null=True, help_text="A `diagnosis.findings.Findings`, once there is one.")
    computed_at = models.DateTimeField(null=True)
    rests_until = models.DateTimeField(default=now, help_text="It is not worked out again before then.")
    # What it has seen. It is out of date once either differs.
    evaluated_at = models.DateTimeField(null=True)
    changes = models.PositiveIntegerField(default=0)

    class Meta:
        verbose_name_plural = "diagnoses"
