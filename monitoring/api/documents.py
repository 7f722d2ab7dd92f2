"""One document's record, the errors that audits found, and calibration."""

from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, VIEWERS
from monitoring.api.audits import ValueField
from monitoring.api.base import PIPELINE, ScopedView, valid
from monitoring.api.readings import Period
from monitoring.audits.documents import dossier
from monitoring.audits.findings import KINDS, Findings
from monitoring.models.audits import RESULTS
from monitoring.scope import visible_slas
from monitoring.stats.calibration import bands, thresholds

MONTH = timedelta(days=29)


class DocumentId(serializers.Serializer[Any]):
    id = serializers.CharField(trim_whitespace=False)


class StoredOutput(serializers.Serializer[Any]):
    value = ValueField()
    confidence = serializers.FloatField(allow_null=True)
    routed = serializers.BooleanField()


class Revision(serializers.Serializer[Any]):
    upload = serializers.IntegerField(source="upload_id")
    replaced_by = serializers.IntegerField(source="replaced_by_id", allow_null=True)
    timestamp = serializers.DateTimeField()
    document_class = serializers.CharField()
    model_version = serializers.CharField()
    latency_ms = serializers.FloatField(allow_null=True)
    error = serializers.BooleanField()
    url = serializers.CharField()
    features = serializers.DictField(source="content.features", child=ValueField())
    fields = serializers.DictField(source="content.fields", child=StoredOutput())  # type: ignore[assignment]


class StoredLabel(serializers.Serializer[Any]):
    upload = serializers.IntegerField(source="upload_id")
    field = serializers.CharField()
    value = ValueField()
    labelled_at = serializers.DateTimeField()
    reviewer = serializers.CharField()


class StoredCorrection(StoredLabel):
    source = serializers.CharField()  # type: ignore[assignment]


class Membership(serializers.Serializer[Any]):
    in_sample = serializers.BooleanField()
    drawn = serializers.BooleanField()
    outstanding = serializers.BooleanField()
    excluded = serializers.BooleanField()
    inclusion_probability = serializers.FloatField(source="probability")
    stratum = serializers.IntegerField()


class Document(DocumentId):
    predictions = Revision(source="revisions", many=True, help_text="Oldest first, as are the other lists.")
    labels = StoredLabel(many=True)
    corrections = StoredCorrection(many=True)
    audit = Membership(allow_null=True)


class OneDocument(ScopedView):
    readers = STAFF

    @extend_schema(
        summary="A document's predictions, labels and corrections",
        parameters=[DocumentId],
        responses=Document,
    )
    def get(self, request: Request, **slugs: str) -> Response:
        known = dossier(self.pipeline, valid(DocumentId, request.query_params)["id"])
        if known is None:
            raise Http404("No document has this id.")
        return Response(Document(known).data)


class FieldPeriod(Period):
    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"field": serializers.CharField(required=False, trim_whitespace=False)}


class ErrorQuery(FieldPeriod):
    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            "kind": serializers.ChoiceField(KINDS, required=False, help_text="Default: every kind of error."),
            "id": serializers.CharField(
                required=False, trim_whitespace=False, help_text="All of its audited fields."
            ),
        }


class AuditedField(serializers.Serializer[Any]):
    id = serializers.CharField()
    date = serializers.DateField()
    field = serializers.CharField()
    result = serializers.ChoiceField(RESULTS)
    value = ValueField()
    true_value = ValueField()
    erased = serializers.BooleanField(help_text="The values are gone; the result stands.")
    excluded = serializers.BooleanField(help_text="An agreed exclusion keeps it out of the figure.")


class FindingsView(ScopedView):
    readers = STAFF

    @cached_property
    def query(self) -> dict[str, Any]:
        return valid(ErrorQuery, self.request.query_params)

    @cached_property
    def findings(self) -> Findings:
        today = self.customer.today()
        return Findings(self.pipeline, self.query.get("from", today - MONTH), self.query.get("to", today))


@extend_schema(summary="Audited errors, by default of the last 30 days", parameters=[ErrorQuery])
class Errors(FindingsView, ListAPIView[Any]):
    serializer_class = AuditedField

    def get_queryset(self) -> QuerySet[Any]:
        return self.findings.listed(*(self.query.get(name, "") for name in ("field", "kind", "id")))

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return self.findings.with_values(super().paginate_queryset(queryset) or [])


@extend_schema(
    summary="The audited errors behind an SLA's figure, by default today's", parameters=[ErrorQuery]
)
class SlaErrors(Errors):
    readers = VIEWERS

    @cached_property
    def findings(self) -> Findings:
        slas = visible_slas(self.request, self.pipeline).prefetch_related("versions")
        sla = get_object_or_404(slas, slug=self.kwargs["sla"])
        return Findings.behind(sla, self.query.get("from"), self.query.get("to"))


class Threshold(serializers.Serializer[Any]):
    threshold = serializers.FloatField(help_text="Fields of lower confidence go to a person.")
    review_load = serializers.FloatField()
    auto_approved_accuracy = serializers.FloatField(allow_null=True)
    auto_approved_audited = serializers.IntegerField()
    delivered_accuracy = serializers.FloatField(help_text="If review puts every routed field right.")


class ConfidenceBand(serializers.Serializer[Any]):
    confidence = serializers.FloatField()
    accuracy = serializers.FloatField()
    audited = serializers.IntegerField()


class Calibration(serializers.Serializer[Any]):
    thresholds = Threshold(many=True)
    bands = ConfidenceBand(many=True)


class CalibrationView(FindingsView):
    @extend_schema(
        summary="Accuracy and review load by routing threshold",
        parameters=[FieldPeriod],
        responses=Calibration,
    )
    def get(self, request: Request, **slugs: str) -> Response:
        cells = self.findings.by_confidence(self.query.get("field", ""))
        return Response(Calibration({"thresholds": thresholds(cells), "bands": bands(cells)}).data)


urlpatterns = [
    path(PIPELINE + "document/", OneDocument.as_view(), name="api-document"),
    path(PIPELINE + "errors/", Errors.as_view(), name="api-errors"),
    path(PIPELINE + "slas/<slug:sla>/errors/", SlaErrors.as_view(), name="api-sla-errors"),
    path(PIPELINE + "calibration/", CalibrationView.as_view(), name="api-calibration"),
]
