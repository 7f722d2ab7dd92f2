from django.db import models
from django.utils.timezone import now

from monitoring.models.pipelines import Pipeline


class Kind(models.TextChoices):
    PREDICTIONS = "predictions"
    LABELS = "labels"
    CORRECTIONS = "corrections"


class Upload(models.Model):
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="uploads")
    kind = models.CharField(max_length=12, choices=Kind)
    sender = models.CharField(max_length=254)
    name = models.CharField(max_length=255, blank=True)
    received_at = models.DateTimeField(default=now)
    counts = models.JSONField(default=dict)
