"""The raw record. Rows name their document by its id, so they can arrive, and be undone, in any order."""

import msgspec
from django.db import models
from django.db.models import Q

from monitoring.ingest.records import Content, Value
from monitoring.models.pipelines import MAX_NAME, Pipeline
from monitoring.models.uploads import Upload

decode_content = msgspec.json.Decoder(Content).decode


class PredictionQuerySet(models.QuerySet["Prediction"]):
    def current(self) -> "PredictionQuerySet":
        return self.filter(replaced_by=None)


class Prediction(models.Model):
    # No foreign-key constraints here: checking them for every row would halve the upload rate.
    pipeline = models.ForeignKey(
        Pipeline, models.CASCADE, related_name="predictions", db_index=False, db_constraint=False
    )
    upload = models.ForeignKey(Upload, models.DO_NOTHING, related_name="predictions", db_constraint=False)
    replaced_by = models.ForeignKey(
        Upload, models.DO_NOTHING, null=True, related_name="replaced", db_index=False, db_constraint=False
    )
    document = models.CharField(max_length=MAX_NAME)
    timestamp = models.DateTimeField()
    day = models.DateField(help_text="The date in the customer's zone.")
    document_class = models.CharField(max_length=MAX_NAME, blank=True)
    model_version = models.CharField(max_length=MAX_NAME, blank=True)
    latency_ms = models.FloatField(null=True)
    error = models.BooleanField(default=False)
    url = models.TextField(blank=True)
    digest = models.BigIntegerField(help_text="Recognises a retry, also once the values are gone.")
    sealed = models.BooleanField(db_default=False, help_text="Counted in a sealed summary, for good.")
    body = models.TextField(help_text="Features and fields as JSON; empty once erased or dropped.")

    objects = PredictionQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["pipeline", "day"], name="predictions_by_day"),
            models.Index(
                fields=["pipeline", "document", "replaced_by"],
                condition=Q(replaced_by__isnull=False),
                name="replaced_predictions",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["pipeline", "document"], condition=Q(replaced_by=None), name="one_current_prediction"
            )
        ]

    @property
    def content(self) -> Content:
        return decode_content(self.body) if self.body else Content({}, {})


class Truth(models.Model):
    """Somebody's word on one field's true value. Rows are only added; the latest counts."""

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="%(class)ss", db_index=False)
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="%(class)ss")
    document = models.CharField(max_length=MAX_NAME)
    field = models.CharField(max_length=MAX_NAME)
    # Text rather than a JSON column, which would not keep 7, 7.0 and "7" apart on every database.
    value_json = models.TextField(help_text="Empty once erased.")
    labelled_at = models.DateTimeField()
    reviewer = models.CharField(max_length=254, blank=True)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["pipeline", "document"], name="%(class)ss_by_document")]

    @property
    def value(self) -> Value:
        return msgspec.json.decode(self.value_json) if self.value_json else None


class Label(Truth):
    inclusion_probability = models.FloatField(null=True)


class Source(models.TextChoices):
    HITL = "hitl", "HITL review"
    CUSTOMER = "customer"


class Correction(Truth):
    source = models.CharField(max_length=8, choices=Source)

    # Set by scoring. A correction that is superseded, or still waits for its prediction, has no day.
    stale = models.BooleanField(db_default=True)
    day = models.DateField(null=True)
    document_class = models.CharField(max_length=MAX_NAME, db_default="")
    agreed = models.BooleanField(null=True, help_text="The model's value was the true one.")
    routed = models.BooleanField(null=True)

    class Meta(Truth.Meta):
        indexes = [
            *Truth.Meta.indexes,
            models.Index(fields=["pipeline", "day"], name="corrections_by_day"),
            models.Index(fields=["pipeline", "document"], condition=Q(stale=True), name="stale_corrections"),
        ]
