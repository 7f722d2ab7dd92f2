"""Describes uploads in OpenAPI. These serializers check nothing: `monitoring.ingest` does, far faster."""

from typing import Any

from django import forms
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, extend_schema_field
from rest_framework import serializers

from monitoring.ingest.forms import Flag, PartForm
from monitoring.ingest.options import CORRECTIONS, LABELS, PREDICTIONS, SOURCES
from monitoring.ingest.records import MAX_NAME_LENGTH, MAX_URL_LENGTH, MAX_VALUE_LENGTH

_SCALARS = [{"type": "string", "maxLength": MAX_VALUE_LENGTH}, {"type": "number"}, {"type": "boolean"}]


@extend_schema_field({"oneOf": _SCALARS})
class ValueField(serializers.Field):
    def to_representation(self, value: Any) -> Any:
        return value


def _name(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_NAME_LENGTH, **options)


class OutputSerializer(serializers.Serializer):
    value = ValueField(required=False, allow_null=True)
    confidence = serializers.FloatField(min_value=0, max_value=1, required=False, allow_null=True)
    routed = serializers.BooleanField(default=False, help_text="It went to a person for review.")


class PredictionSerializer(serializers.Serializer):
    id = _name()
    timestamp = serializers.DateTimeField(help_text="With no zone, in the customer's.")
    fields = serializers.DictField(child=OutputSerializer())  # type: ignore[assignment]
    features = serializers.DictField(child=ValueField(allow_null=True), required=False)
    document_class = _name(required=False)
    model_version = _name(required=False)
    latency_ms = serializers.FloatField(min_value=0, required=False, allow_null=True)
    error = serializers.BooleanField(default=False)
    url = serializers.URLField(max_length=MAX_URL_LENGTH, required=False)


class LabelSerializer(serializers.Serializer):
    id = _name()
    field = _name()
    value = ValueField(allow_null=True, help_text="null: the document has no such value.")
    labelled_at = serializers.DateTimeField(required=False, help_text="The latest counts. By default, now.")
    reviewer = _name(required=False)
    inclusion_probability = serializers.FloatField(
        max_value=1, required=False, help_text="The document's chance of being audited, above 0."
    )


class CorrectionSerializer(LabelSerializer):
    source = serializers.ChoiceField(SOURCES)  # type: ignore[assignment]


class RowErrorSerializer(serializers.Serializer):
    row = serializers.IntegerField(required=False, allow_null=True)
    field = serializers.CharField(allow_null=True)
    message = serializers.CharField()


class RefusalSerializer(serializers.Serializer):
    detail = serializers.CharField()
    errors = RowErrorSerializer(many=True, help_text="The first 100.")  # type: ignore[assignment]


class CountsSerializer(serializers.Serializer):
    created = serializers.IntegerField()
    updated = serializers.IntegerField()
    unchanged = serializers.IntegerField(help_text="Stored already, as after a retry.")
    pending = serializers.IntegerField(help_text="Kept until their prediction arrives.")
    outdated = serializers.IntegerField(help_text="A later value is stored, so these change nothing.")
    skipped = serializers.IntegerField(help_text="Left out under on_error=skip.")


class TruthsReceiptSerializer(CountsSerializer):
    upload = serializers.IntegerField(allow_null=True, help_text="Its id in the history; null for a dry run.")
    not_counted = serializers.IntegerField(help_text="Documents that an audit draw passed over.")
    errors = RowErrorSerializer(many=True, help_text="The first 100 skipped.")  # type: ignore[assignment]
    outdated_rows = RowErrorSerializer(many=True, help_text="The first 100.")
    notes = serializers.ListField(child=serializers.CharField())


class ReceiptSerializer(TruthsReceiptSerializer):
    labels = TruthsReceiptSerializer(allow_null=True, help_text="For the truth columns of a model's log.")


def _parameter(name: str, field: forms.Field) -> OpenApiParameter:
    kind = bool if isinstance(field, Flag) else int if isinstance(field, forms.IntegerField) else str
    choices = [value for value, _ in getattr(field, "choices", []) if value and kind is str]
    return OpenApiParameter(name, kind, description=str(field.help_text), enum=choices or None)


def describe_upload(kind: str) -> Any:
    record = {PREDICTIONS: PredictionSerializer, LABELS: LabelSerializer, CORRECTIONS: CorrectionSerializer}[
        kind
    ]
    file = {
        "type": "string",
        "format": "binary",
        "description": "CSV, TSV, xlsx, Parquet, JSON or JSON Lines.",
    }
    refusals = {400: "A record or an option is wrong.", 413: "Over 50 MB unpacked, or 100,000 records."}
    if kind == PREDICTIONS:
        refusals[409] = "An id is stored with other content."
    return extend_schema(
        operation_id=f"upload_{kind}",
        tags=["uploads"],
        summary=f"Upload {kind}",
        description="Stores all of the body or none of it. Sending it again is safe. Any body may be gzipped.",
        parameters=[_parameter(name, field) for name, field in PartForm.base_fields.items()],
        request={
            "application/json": record(many=True),
            "application/x-ndjson": OpenApiTypes.STR,
            "text/csv": OpenApiTypes.STR,
            "multipart/form-data": {"type": "object", "properties": {"file": file}, "required": ["file"]},
        },
        responses={200: ReceiptSerializer}
        | {status: OpenApiResponse(RefusalSerializer, text) for status, text in refusals.items()},
    )
