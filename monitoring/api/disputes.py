"""Customers' reports and disputes. Replies name nobody, since both sides read them."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, VIEWERS
from monitoring.api.audits import ValueField
from monitoring.api.base import PIPELINE, ScopedView, Strict, valid
from monitoring.audits import disputes
from monitoring.models.disputes import MAX_REASON, Dispute, DisputeState
from monitoring.models.pipelines import MAX_NAME
from monitoring.models.predictions import Correction


class Claim(Strict):
    id = serializers.CharField(source="document", max_length=MAX_NAME, trim_whitespace=False)
    field = serializers.CharField(max_length=MAX_NAME, trim_whitespace=False)
    value = ValueField(help_text="The true value, or null if the document has none.")


class Report(Claim):
    reported_at = serializers.DateTimeField(source="labelled_at", read_only=True)


class NewDispute(Claim):
    reason = serializers.CharField(max_length=MAX_REASON)


class Ruling(Strict):
    state = serializers.ChoiceField([DisputeState.UPHELD, DisputeState.REJECTED])
    ruling = serializers.CharField(max_length=MAX_REASON, help_text="The reason, which the customer reads.")
    value = ValueField(required=False, help_text="The new label if upheld. Default: the customer's value.")


class DisputeSerializer(serializers.ModelSerializer[Dispute]):
    dispute = serializers.IntegerField(source="pk")
    id = serializers.CharField(source="document")
    audited_value = ValueField(source="values.audited")
    value = ValueField(source="values.claimed")
    ruled_value = ValueField(source="values.ruled")

    class Meta:
        model = Dispute
        fields = (
            "dispute", "id", "field", "audited_value", "value", "reason", "raised_at",
            "state", "ruling", "ruled_value", "ruled_at",
        )  # fmt: skip


class Reports(ScopedView, ListAPIView[Any]):
    """Wrong values that the customer reported. They feed outcome drift, and never the audit sample."""

    readers = writers = VIEWERS
    serializer_class = Report

    def get_queryset(self) -> QuerySet[Correction]:
        return disputes.reports(self.pipeline)

    @extend_schema(summary="Report a wrong value", responses={201: Report})
    def post(self, request: Request, **slugs: str) -> Response:
        report = disputes.report(self.pipeline, **valid(Claim, request.data), actor=request.user)
        return Response(Report(report).data, 201)


class DisputeView(ScopedView):
    serializer_class = DisputeSerializer

    def get_queryset(self) -> QuerySet[Dispute]:
        return self.pipeline.disputes.all()


class Disputes(DisputeView, ListAPIView[Any]):
    readers = writers = VIEWERS

    @extend_schema(summary="Dispute an audit label", request=NewDispute, responses={201: DisputeSerializer})
    def post(self, request: Request, **slugs: str) -> Response:
        dispute = disputes.raise_dispute(self.pipeline, **valid(NewDispute, request.data), actor=request.user)
        return Response(DisputeSerializer(dispute).data, 201)


class OneDispute(DisputeView, RetrieveAPIView[Any]):
    readers = VIEWERS


class Rule(DisputeView):
    writers = STAFF

    @extend_schema(summary="Uphold or reject a dispute", request=Ruling)
    def post(self, request: Request, pk: int, **slugs: str) -> Response:
        dispute = get_object_or_404(self.get_queryset(), pk=pk)
        disputes.rule(dispute, **valid(Ruling, request.data), actor=request.user)
        return Response(DisputeSerializer(dispute).data)


urlpatterns = [
    path(PIPELINE + "reports/", Reports.as_view(), name="api-reports"),
    path(PIPELINE + "disputes/", Disputes.as_view(), name="api-disputes"),
    path(PIPELINE + "disputes/<int:pk>/", OneDispute.as_view(), name="api-dispute"),
    path(PIPELINE + "disputes/<int:pk>/ruling/", Rule.as_view(), name="api-dispute-ruling"),
]
