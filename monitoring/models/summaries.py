from django.db import models

from monitoring.models.pipelines import MAX_NAME, Pipeline


class Summary(models.Model):
    """The predictions of one day, document class and model version. Summaries merge."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="summaries", db_index=False)
    day = models.DateField()
    document_class = models.CharField(max_length=MAX_NAME, blank=True)
    model_version = models.CharField(max_length=MAX_NAME, blank=True)
    sealed = models.BooleanField(default=False, help_text="Its rows are gone, so it is never rebuilt.")
    documents = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()
    automated = models.PositiveIntegerField(help_text="Documents with no error and no routed field.")
    latencies = models.JSONField(default=list, help_text="Pairs of milliseconds, rounded up, and count.")

    class Meta:
        indexes = [models.Index(fields=["pipeline", "day"], name="summaries_by_day")]
