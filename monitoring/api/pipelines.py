from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.generics import ListAPIView, ListCreateAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, STAFF, UPLOADERS, VIEWERS
from monitoring.api.amendments import amend, amends
from monitoring.api.base import CUSTOMER, PIPELINE, ScopedView, Strict, valid
from monitoring.contracts.exclusions import add_exclusion, remove_exclusion
from monitoring.contracts.hints import format_mismatches
from monitoring.contracts.pipelines import create_pipeline, rename_pipeline, rules_on, set_match_rules
from monitoring.models.pipelines import MatchRule, Pipeline
from monitoring.models.slas import Exclusion


@extend_schema_field({"type": "object", "additionalProperties": {"type": "object"}})
class Rules(serializers.DictField):
    """Match rules by field, such as {"total": {"match": "money"}}."""

    def get_attribute(self, pipeline: Pipeline) -> dict[str, Any]:
        return rules_on(pipeline, pipeline.customer.today())


class PipelineSerializer(Strict, serializers.ModelSerializer[Pipeline]):
    fields = Rules(required=False)  # type: ignore[assignment]
    predictions = serializers.IntegerField(source="state.predictions", read_only=True)
    up_to_date = serializers.BooleanField(source="state.up_to_date", read_only=True)

    class Meta:
        model = Pipeline
        fields = ("slug", "name", "fields", "predictions", "up_to_date", "created_at")


class Pipelines(ScopedView, ListCreateAPIView[Pipeline]):
    readers, writers = VIEWERS, ADMINS
    serializer_class = PipelineSerializer

    def get_queryset(self) -> QuerySet[Pipeline]:
        return self.customer.pipelines.select_related("state").prefetch_related("match_rules")

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = create_pipeline(
            self.customer, actor=self.request.user, **serializer.validated_data
        )


class PipelineName(Strict):
    name = serializers.CharField(max_length=200)


class OnePipeline(ScopedView):
    readers, writers = VIEWERS | UPLOADERS, ADMINS
    serializer_class = PipelineSerializer

    def get(self, request: Request, **slugs: str) -> Response:
        return Response(PipelineSerializer(self.pipeline).data)

    @extend_schema(request=PipelineName)
    def patch(self, request: Request, **slugs: str) -> Response:
        rename_pipeline(self.pipeline, valid(PipelineName, request.data)["name"], actor=request.user)
        return self.get(request)


class MatchRuleSerializer(serializers.ModelSerializer[MatchRule]):
    effective_from = serializers.DateField(source="since", allow_null=True)

    class Meta:
        model = MatchRule
        fields = ("field", "effective_from", "rule")


class NewRules(Strict):
    fields = Rules(allow_empty=False)  # type: ignore[assignment]
    effective_from = serializers.DateField(
        required=False, help_text="By the prediction's date. Default: today."
    )


class MatchRules(ScopedView, ListAPIView[MatchRule]):
    readers, writers = VIEWERS, ADMINS
    serializer_class = MatchRuleSerializer

    def get_queryset(self) -> QuerySet[MatchRule]:
        return self.pipeline.match_rules.all()

    @amends("Set how fields are matched from a date on", request=NewRules)
    def post(self, request: Request, **slugs: str) -> Response:
        new = valid(NewRules, request.data)
        start = new.get("effective_from", self.customer.today())
        return amend(self, lambda: set_match_rules(self.pipeline, new["fields"], start, actor=request.user))


class FormatMismatchSerializer(serializers.Serializer[Any]):
    field = serializers.CharField()
    match = serializers.CharField()
    count = serializers.IntegerField()


class FormatMismatches(ScopedView):
    readers = STAFF

    @extend_schema(
        summary="Wrong values of the last 30 days that another match rule would accept",
        responses=inline_serializer(
            "FormatMismatches",
            {"results": FormatMismatchSerializer(many=True), "next": serializers.URLField(allow_null=True)},
        ),
    )
    def get(self, request: Request, **slugs: str) -> Response:
        found = FormatMismatchSerializer(format_mismatches(self.pipeline), many=True)
        return Response({"results": found.data, "next": None})


class ExclusionSerializer(Strict, serializers.ModelSerializer[Exclusion]):
    class Meta:
        model = Exclusion
        fields = (
            "id",
            "reason",
            "first_day",
            "last_day",
            "document_class",
            "feature",
            "feature_value",
            "created_at",
        )


class Exclusions(ScopedView, ListAPIView[Exclusion]):
    readers, writers = VIEWERS, ADMINS
    serializer_class = ExclusionSerializer

    def get_queryset(self) -> QuerySet[Exclusion]:
        return self.pipeline.exclusions.all()

    @amends("Leave an agreed period or segment out of the figures")
    def post(self, request: Request, **slugs: str) -> Response:
        new = valid(ExclusionSerializer, request.data)
        return amend(self, lambda: add_exclusion(self.pipeline, actor=request.user, **new))


class OneExclusion(ScopedView):
    writers = ADMINS

    @amends("Count an excluded period or segment again")
    def delete(self, request: Request, pk: int, **slugs: str) -> Response:
        exclusion = get_object_or_404(self.pipeline.exclusions, pk=pk)
        return amend(self, lambda: remove_exclusion(exclusion, actor=request.user))


urlpatterns = [
    path(CUSTOMER + "pipelines/", Pipelines.as_view(), name="api-pipelines"),
    path(PIPELINE, OnePipeline.as_view(), name="api-pipeline"),
    path(PIPELINE + "match-rules/", MatchRules.as_view(), name="api-match-rules"),
    path(PIPELINE + "format-mismatches/", FormatMismatches.as_view(), name="api-format-mismatches"),
    path(PIPELINE + "exclusions/", Exclusions.as_view(), name="api-exclusions"),
    path(PIPELINE + "exclusions/<int:pk>/", OneExclusion.as_view(), name="api-exclusion"),
]
