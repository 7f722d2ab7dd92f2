"""The sampling plan, the work list and the planner."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, STAFF
from monitoring.api.base import PIPELINE, ScopedView, Strict, valid
from monitoring.audits import worklist
from monitoring.audits.planning import advise
from monitoring.audits.plans import set_plan
from monitoring.ingest.records import MAX_NUMBER, MAX_VALUE_LENGTH, Value
from monitoring.models.audits import Audit
from monitoring.models.sampling import MAX_BUDGET, Budgets

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]})
class ValueField(serializers.Field[Any, Any, Any, Any]):
    """A field's value. Null means that the document has none."""

    def __init__(self, **options: Any) -> None:
        options["allow_null"] = True
        super().__init__(**options)

    def to_representation(self, value: Value) -> Value:
        return value

    def to_internal_value(self, data: Any) -> Value:
        if isinstance(data, str):
            text = serializers.CharField(max_length=MAX_VALUE_LENGTH, allow_blank=True, trim_whitespace=False)
            return text.run_validation(data)
        if not isinstance(data, int | float) or not abs(data) < MAX_NUMBER:
            raise serializers.ValidationError("Give text, a number, true, false or null.")
        return data


class Plan(Strict):
    daily_budget = serializers.IntegerField(
        min_value=1,
        max_value=MAX_BUDGET,
        allow_null=True,
        help_text="Null: the pipeline brings its own sample.",
    )
    effective_from = serializers.DateField(
        source="since",
        required=False,
        allow_null=True,
        help_text="Default: the earliest that changes no past figure.",
    )


class Backlog(serializers.Serializer[Any]):
    documents = serializers.IntegerField(help_text="Drawn, and not audited yet.")
    oldest = serializers.DateField(allow_null=True)
    last_label_at = serializers.DateTimeField(allow_null=True, help_text="The newest label that counts.")


class Sampling(serializers.Serializer[Any]):
    daily_budget = serializers.IntegerField(allow_null=True, help_text="Today's.")
    plans = Plan(many=True)
    backlog = Backlog()


class SamplingView(ScopedView):
    readers, writers = STAFF, ADMINS

    @extend_schema(summary="How the audit sample is chosen, and the backlog", responses=Sampling)
    def get(self, request: Request, **slugs: str) -> Response:
        budgets = Budgets(self.pipeline)
        today, backlog = budgets.on(self.customer.today()), worklist.backlog(self.pipeline)
        return Response(Sampling({"daily_budget": today, "plans": budgets.plans, "backlog": backlog}).data)

    @extend_schema(
        summary="Change how the sample is chosen, from a date on", request=Plan, responses=Sampling
    )
    def post(self, request: Request, **slugs: str) -> Response:
        plan = valid(Plan, request.data)
        set_plan(self.pipeline, plan["daily_budget"], plan.get("since"), actor=request.user)
        return self.get(request)


class Question(serializers.Serializer[Any]):
    field = serializers.CharField()
    predicted = ValueField()
    required = serializers.BooleanField()  # type: ignore[assignment]


class Task(serializers.Serializer[Any]):
    id = serializers.CharField(source="audit.document")
    timestamp = serializers.DateTimeField(source="prediction.timestamp")
    date = serializers.DateField(source="prediction.day")
    document_class = serializers.CharField(source="prediction.document_class")
    url = serializers.CharField(source="prediction.url")
    inclusion_probability = serializers.FloatField(source="audit.probability")
    stratum = serializers.IntegerField(source="audit.stratum")
    to_label = Question(source="questions", many=True)


@extend_schema(summary="The drawn documents that are still to be audited")
class WorkList(ScopedView, ListAPIView[Any]):
    readers = STAFF
    serializer_class = Task

    def get_queryset(self) -> QuerySet[Audit]:
        return worklist.outstanding(self.pipeline)

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return worklist.tasks(self.pipeline, super().paginate_queryset(queryset) or [])


class WorkSheet(ScopedView):
    readers = STAFF

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # The file needs no renderer.

    @extend_schema(
        operation_id="work_list_spreadsheet",
        summary="The work list, to fill in and upload as labels",
        responses={(200, XLSX): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, **slugs: str) -> FileResponse:
        file, name = worklist.spreadsheet(self.pipeline)
        return FileResponse(file, as_attachment=True, filename=name)


class Margin(serializers.Serializer[Any]):
    margin = serializers.FloatField(
        required=False, min_value=1e-6, help_text="Half the interval's width. For a share, 0.01 is one point."
    )


class Need(serializers.Serializer[Any]):
    documents = serializers.IntegerField(help_text="Audited documents needed in one window.")
    more = serializers.IntegerField()
    per_day = serializers.IntegerField()


class Advice(serializers.Serializer[Any]):
    audited = serializers.IntegerField()
    outstanding = serializers.IntegerField()
    worst_case = serializers.FloatField(
        allow_null=True, help_text="With outstanding audits counted as wrong."
    )
    assumed = serializers.BooleanField(
        help_text="Too few audits: documents are taken to fail whole, at the target."
    )
    margin = serializers.FloatField()
    for_margin = Need(allow_null=True, help_text="Null where it can't be told, or takes over a million.")
    for_verdict = Need(allow_null=True)


class Planner(ScopedView):
    readers = STAFF

    @extend_schema(
        summary="How many more audits a margin, or a clear verdict, needs",
        parameters=[Margin],
        responses=Advice,
    )
    def get(self, request: Request, sla: str, **slugs: str) -> Response:
        found = get_object_or_404(self.pipeline.slas.prefetch_related("versions"), slug=sla)
        advice = advise(found, valid(Margin, request.query_params).get("margin"))
        if advice is None:
            raise ValidationError("This SLA counts all predictions, and needs no audits.")
        return Response(Advice(advice).data)


urlpatterns = [
    path(PIPELINE + "sampling/", SamplingView.as_view(), name="api-sampling"),
    path(PIPELINE + "work-list/", WorkList.as_view(), name="api-work-list"),
    path(PIPELINE + "work-list.xlsx", WorkSheet.as_view(), name="api-work-sheet"),
    path(PIPELINE + "slas/<slug:sla>/planner/", Planner.as_view(), name="api-planner"),
]
