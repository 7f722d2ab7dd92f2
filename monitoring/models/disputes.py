import msgspec
from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from monitoring.ingest.records import Value
from monitoring.models.pipelines import MAX_NAME, Pipeline

MAX_REASON = 2000


class DisputeState(models.TextChoices):
    OPEN = "open"
    UPHELD = "upheld"
    REJECTED = "rejected"


class Dispute(models.Model):
    """A customer's objection to an audit label, and the ruling. Both sides see it, but for the names."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="disputes")
    document = models.CharField(max_length=MAX_NAME)
    field = models.CharField(max_length=MAX_NAME)
    reason = models.TextField(max_length=MAX_REASON)
    values_json = models.TextField(help_text="The audited, claimed and ruled values; empty once erased.")
    raised_by = models.CharField(max_length=254)
    raised_at = models.DateTimeField(default=now)
    state = models.CharField(max_length=8, choices=DisputeState, default=DisputeState.OPEN)
    ruling = models.TextField(max_length=MAX_REASON, blank=True)
    ruled_by = models.CharField(max_length=254, blank=True)
    ruled_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["pipeline", "document", "field"], condition=Q(state="open"), name="one_open_dispute"
            )
        ]

    @property
    def values(self) -> dict[str, Value]:
        return msgspec.json.decode(self.values_json or "{}")
