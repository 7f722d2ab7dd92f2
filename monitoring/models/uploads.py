from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from monitoring.models.pipelines import MAX_NAME, Pipeline


class Kind(models.TextChoices):
    PREDICTIONS = "predictions"
    LABELS = "labels"
    CORRECTIONS = "corrections"


class Upload(models.Model):
    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="uploads")
    kind = models.CharField(max_length=12, choices=Kind)
    sender = models.CharField(max_length=254)
    name = models.CharField(max_length=255, blank=True)
    received_at = models.DateTimeField(default=now, help_text="For an import, when its latest part arrived.")
    counts = models.JSONField(default=dict)

    # An import arrives in parts.
    import_key = models.CharField(max_length=64, blank=True)
    parts = models.PositiveIntegerField(default=0)
    finished = models.BooleanField(default=True)

    # What undoing needs to know.
    stored_at = models.DateTimeField(
        null=True, help_text="When it last added a prediction, or a label that counts."
    )
    final = models.BooleanField(
        default=False, help_text="A customer's report or a ruling: it can't be undone."
    )
    fields = models.JSONField(default=list)
    features = models.JSONField(default=list)
    settings_change = models.JSONField(null=True, help_text="The saved mapping before and after it.")
    relies_on = models.ManyToManyField("self", symmetrical=False, related_name="+")
    undone_at = models.DateTimeField(null=True)
    undone_by = models.CharField(max_length=254, blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["pipeline", "import_key"], condition=~Q(import_key=""), name="imports_by_key"
            ),
            models.Index(fields=["pipeline"], condition=Q(finished=False), name="unfinished_imports"),
        ]

    @property
    def state(self) -> str:
        return "undone" if self.undone_at else "stored" if self.finished else "unfinished"

    @property
    def result(self) -> str:
        counts = sorted(self.counts.items(), key=lambda item: -item[1])
        return ", ".join(f"{count:,} {name}" for name, count in counts if count) or "no records"

    def rely_on(self, uploads: set[int]) -> None:
        if earlier := uploads - {self.pk}:
            self.relies_on.add(*earlier)


class Blank(models.TextChoices):
    SKIP = "skip", "Not audited"
    ABSENT = "absent", "The document has no such value"


class UploadSettings(models.Model):
    """What a pipeline remembers from one upload for the next."""

    pipeline = models.OneToOneField(Pipeline, models.CASCADE, primary_key=True, related_name="+")
    blank = models.CharField(max_length=6, choices=Blank, blank=True, help_text="What a blank label means.")
    mappings = models.JSONField(default=dict, help_text="For each kind of upload, what its columns hold.")
    positive_class = models.CharField(
        max_length=MAX_NAME, blank=True, help_text="The class that a probability column is of."
    )

    def of_kind(self, kind: str) -> dict[str, Any]:
        positive = {"positive_class": self.positive_class} if kind == Kind.PREDICTIONS else {}
        return {"mapping": self.mappings.get(kind, {})} | positive

    def set_kind(self, kind: str, settings: dict[str, Any]) -> None:
        mappings = self.mappings | {kind: settings["mapping"]}
        self.mappings = {name: mapping for name, mapping in mappings.items() if mapping}
        self.positive_class = settings.get("positive_class", self.positive_class)
