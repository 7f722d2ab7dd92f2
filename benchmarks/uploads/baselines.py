"""Two other ways to store predictions, in the same table. Neither pays for HTTP or looks for retries."""

import io
from typing import Any

import msgspec
from django.db import transaction
from rest_framework import serializers
from rest_framework.parsers import JSONParser

from monitoring import bulk
from monitoring.ingest.records import Content, PredictionRecord
from monitoring.ingest.store.predictions import COLUMNS
from monitoring.models.predictions import Prediction
from monitoring.models.uploads import Upload


class OutputSerializer(serializers.Serializer):
    value = serializers.CharField(allow_null=True, max_length=4096)
    confidence = serializers.FloatField(required=False, min_value=0, max_value=1)
    routed = serializers.BooleanField(default=False)


class PredictionSerializer(serializers.Serializer):
    id = serializers.CharField(max_length=200)
    timestamp = serializers.DateTimeField()
    document_class = serializers.CharField(default="", max_length=200)
    model_version = serializers.CharField(default="", max_length=200)
    latency_ms = serializers.FloatField(required=False, min_value=0)
    features = serializers.DictField(default=dict)
    fields = serializers.DictField(child=OutputSerializer())  # type: ignore[assignment]


@transaction.atomic
def with_serializers(upload: Upload, array: bytes) -> None:
    checked = PredictionSerializer(data=JSONParser().parse(io.BytesIO(array)), many=True)
    checked.is_valid(raise_exception=True)

    def prediction(id: str, features: Any, fields: Any, **header: Any) -> Prediction:
        body = msgspec.json.encode({"features": features, "fields": fields}).decode()
        day = header["timestamp"].date()
        return Prediction(
            pipeline=upload.pipeline, upload=upload, document=id, day=day, digest=0, body=body, **header
        )

    Prediction.objects.bulk_create((prediction(**record) for record in checked.validated_data), 1000)


@transaction.atomic
def bare(upload: Upload, lines: bytes) -> None:
    encode, ids = msgspec.json.Encoder().encode, (upload.pipeline_id, upload.pk)
    rows = (
        (
            *ids,
            record.id,
            bulk.day(record.timestamp.date()),
            0,
            encode(Content(record.features, record.fields)).decode(),
            bulk.moment(record.timestamp),
            record.document_class,
            record.model_version,
            record.latency_ms,
            record.error,
            record.url,
        )
        for record in msgspec.json.Decoder(PredictionRecord).decode_lines(lines)
    )
    bulk.insert(Prediction, COLUMNS, rows)
