from collections.abc import Sequence
from dataclasses import asdict
from math import isfinite
from typing import Any

import msgspec
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view, inline_serializer
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF
from monitoring.api.base import PIPELINE, ScopedView, Strict, valid
from monitoring.drift import backtest, quality
from monitoring.drift.alerts import accept_signal
from monitoring.drift.changes import add_change, remove_change
from monitoring.drift.settings import DEFAULTS, THRESHOLDS, Plan, update_settings
from monitoring.drift.training import set_training_data
from monitoring.ingest.options import REQUEST_LIMITS
from monitoring.ingest.records import Refused
from monitoring.ingest.source import Source
from monitoring.models.drift import MAX_SIGNAL, Baseline, ChangeKind, PipelineChange, QualityRule, ValueType
from monitoring.models.pipelines import MAX_NAME
from monitoring.stats.sketch import text_of

Fields = dict[str, serializers.Field[Any, Any, Any, Any]]


class StaffView(ScopedView):
    readers = writers = STAFF


class Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if not isfinite(number := super().to_internal_value(data)):
            self.fail("invalid")
        return number


class Thresholds(Strict):
    def get_fields(self) -> Fields:
        return {
            name: Number(
                required=False,
                min_value=least,
                max_value=greatest,
                help_text=f"{label} {DEFAULTS[name]:g}, by default.",
            )
            for name, (label, least, greatest) in THRESHOLDS.items()
        }


class DriftSettingsSerializer(Strict):
    baseline = serializers.ChoiceField(Baseline.choices, required=False)
    pinned_from = serializers.DateField(required=False, allow_null=True)
    pinned_to = serializers.DateField(required=False, allow_null=True)
    training_rows = serializers.IntegerField(read_only=True)
    thresholds = Thresholds(required=False)
    ignored = serializers.ListField(
        child=serializers.CharField(max_length=MAX_SIGNAL),
        required=False,
        max_length=2_000,
        help_text="Signals not to watch.",
    )


class Settings(StaffView):
    serializer_class = DriftSettingsSerializer

    @extend_schema(summary="The baseline, the thresholds and the signals left out")
    def get(self, request: Request, **slugs: str) -> Response:
        plan = Plan(self.pipeline)
        shown = vars(plan.settings) | {"thresholds": asdict(plan.policy.thresholds)}
        return Response(DriftSettingsSerializer(shown).data)

    @extend_schema(summary="Change the drift settings that are given")
    def patch(self, request: Request, **slugs: str) -> Response:
        update_settings(self.pipeline, request.user, **valid(DriftSettingsSerializer, request.data))
        return self.get(request)


class TrainingOptions(serializers.Serializer[Any]):
    decimal = serializers.ChoiceField(["point", "comma"], required=False)
    sheet = serializers.CharField(required=False, max_length=MAX_NAME)


class TrainingData(StaffView):
    parser_classes = (MultiPartParser,)

    @extend_schema(
        summary="Make training data the baseline",
        parameters=[TrainingOptions],
        request={
            "multipart/form-data": inline_serializer("TrainingFile", {"file": serializers.FileField()}),
            "text/csv": OpenApiTypes.BINARY,
        },
        responses=inline_serializer(
            "TrainingData",
            {
                "rows": serializers.IntegerField(),
                "signals": serializers.ListField(child=serializers.CharField()),
            },
        ),
    )
    def post(self, request: Request, **slugs: str) -> Response:
        pipeline, options = self.pipeline, valid(TrainingOptions, request.query_params)
        file = request.FILES.get("file") if request.content_type.startswith("multipart/") else request.stream
        content = file.read(REQUEST_LIMITS.size + 1) if file else b""
        source = Source(content, getattr(file, "name", ""), request.content_type)
        try:
            rows, signals = set_training_data(pipeline, source, request.user, **options)
        except Refused as refusal:
            return Response(
                {"detail": refusal.detail, "errors": msgspec.to_builtins(refusal.errors)}, refusal.status
            )
        return Response({"rows": rows, "signals": signals})


class Acceptance(Strict):
    signal = serializers.CharField(max_length=MAX_SIGNAL, trim_whitespace=False)


class Accept(StaffView):
    @extend_schema(
        summary="Accept a signal’s drift as the new normal", request=Acceptance, responses={204: None}
    )
    def post(self, request: Request, **slugs: str) -> Response:
        accept_signal(self.pipeline, valid(Acceptance, request.data)["signal"], request.user)
        return Response(status=204)


class Trial(Strict):
    def get_fields(self) -> Fields:
        dates: Fields = {name: serializers.DateField(required=False) for name in ("from", "to")}
        return dates | {"thresholds": Thresholds(required=False)}


class RaisedSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    signal = serializers.CharField()
    priority = serializers.CharField()
    summary = serializers.CharField()
    opened = serializers.DateField()
    closed = serializers.DateField(allow_null=True)


class Backtest(StaffView):
    @extend_schema(
        summary="The alerts that thresholds would have raised; nothing is saved or sent",
        request=Trial,
        responses=inline_serializer("Backtest", {"alerts": RaisedSerializer(many=True)}),
    )
    def post(self, request: Request, **slugs: str) -> Response:
        pipeline, trial = self.pipeline, valid(Trial, request.data)
        dates = backtest.period(pipeline, trial.get("from"), trial.get("to"), backtest.MOST_DAYS_A_REQUEST)
        raised: Sequence[Any] = backtest.backtest(pipeline, dates, trial.get("thresholds"))
        return Response({"alerts": RaisedSerializer(raised, many=True).data})


class AllowedValue(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(text_of(data) if isinstance(data, bool | float) else data)


class QualityRuleSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    feature = serializers.CharField(max_length=MAX_NAME)
    type = serializers.ChoiceField(ValueType.choices, required=False, allow_blank=True)
    minimum = Number(required=False, allow_null=True)
    maximum = Number(required=False, allow_null=True)
    allowed_values = serializers.ListField(child=AllowedValue(max_length=MAX_SIGNAL), required=False)
    max_missing = Number(required=False, allow_null=True, help_text="A share: 0.05 for 5%.")


class ChangeSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    kind = serializers.ChoiceField(ChangeKind.choices)
    description = serializers.CharField(max_length=MAX_NAME)
    day = serializers.DateField(required=False, help_text="Default: today.")
    author = serializers.CharField(read_only=True, help_text="Empty where it was found in the predictions.")


class Listing(ListModelMixin, StaffView):
    def get_queryset(self) -> Any:
        return super().get_queryset().filter(pipeline=self.pipeline)

    def get(self, request: Request, **slugs: str) -> Response:
        return self.list(request)


@extend_schema_view(
    get=extend_schema(summary="The data-quality rules", responses=QualityRuleSerializer(many=True))
)
class QualityRules(Listing):
    queryset, serializer_class = QualityRule.objects.all(), QualityRuleSerializer

    @extend_schema(
        summary="Add or replace a feature’s data-quality rule", responses={201: QualityRuleSerializer}
    )
    def post(self, request: Request, **slugs: str) -> Response:
        rule = quality.set_rule(
            self.pipeline, actor=request.user, **valid(QualityRuleSerializer, request.data)
        )
        return Response(QualityRuleSerializer(rule).data, 201)


class OneQualityRule(StaffView):
    @extend_schema(summary="Remove a data-quality rule", responses={204: None})
    def delete(self, request: Request, pk: int, **slugs: str) -> Response:
        quality.remove_rule(get_object_or_404(self.pipeline.quality_rules, pk=pk), request.user)
        return Response(status=204)


@extend_schema_view(
    get=extend_schema(summary="The changes marked on charts", responses=ChangeSerializer(many=True))
)
class Changes(Listing):
    queryset, serializer_class = PipelineChange.objects.all(), ChangeSerializer

    @extend_schema(
        summary="Add a change of prompt, OCR vendor, configuration or model",
        responses={201: ChangeSerializer},
    )
    def post(self, request: Request, **slugs: str) -> Response:
        change = add_change(self.pipeline, actor=request.user, **valid(ChangeSerializer, request.data))
        return Response(ChangeSerializer(change).data, 201)


class OneChange(StaffView):
    @extend_schema(summary="Remove a change that staff added", responses={204: None})
    def delete(self, request: Request, pk: int, **slugs: str) -> Response:
        remove_change(get_object_or_404(self.pipeline.changes, pk=pk))
        return Response(status=204)


urlpatterns = [
    path(PIPELINE + "drift/settings/", Settings.as_view(), name="api-drift-settings"),
    path(PIPELINE + "drift/training-data/", TrainingData.as_view(), name="api-training-data"),
    path(PIPELINE + "drift/accept/", Accept.as_view(), name="api-drift-accept"),
    path(PIPELINE + "drift/backtest/", Backtest.as_view(), name="api-backtest"),
    path(PIPELINE + "quality-rules/", QualityRules.as_view(), name="api-quality-rules"),
    path(PIPELINE + "quality-rules/<int:pk>/", OneQualityRule.as_view(), name="api-quality-rule"),
    path(PIPELINE + "changes/", Changes.as_view(), name="api-changes"),
    path(PIPELINE + "changes/<int:pk>/", OneChange.as_view(), name="api-change"),
]
