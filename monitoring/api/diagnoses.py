from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import exceptions, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import STAFF, principal
from monitoring.diagnosis.findings import Kind
from monitoring.diagnosis.run import report
from monitoring.models.alerts import Alert


class AnswerSerializer(serializers.Serializer[Any]):
    topic = serializers.CharField(help_text="feed, accuracy, start, segments, fields, kind or others.")
    question = serializers.CharField()
    found = serializers.BooleanField(allow_null=True, help_text="Null where there is too little to go by.")
    text = serializers.CharField()
    details = serializers.ListField(child=serializers.CharField())


class CulpritSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="A field, or for a segment the signal that defines it.")
    value = serializers.CharField(help_text="The segment's value of that signal; empty for a missing one.")
    explained = serializers.FloatField(help_text="The share of the change that goes away without it.")
    text = serializers.CharField()


class MovedSerializer(serializers.Serializer[Any]):
    signal = serializers.CharField()
    layer = serializers.CharField()
    text = serializers.CharField()


class DiagnosisSerializer(serializers.Serializer[Any]):
    computed_at = serializers.DateTimeField()
    headline = serializers.CharField(source="findings.headline")
    drift = serializers.ChoiceField(Kind.choices, source="findings.kind", allow_null=True)
    started_on = serializers.DateField(source="findings.started_on", allow_null=True)
    before = serializers.ListField(
        source="findings.before", child=serializers.DateField(), help_text="First and last date."
    )
    after = serializers.ListField(
        source="findings.after", child=serializers.DateField(), help_text="First and last date."
    )
    answers = AnswerSerializer(source="findings.answers", many=True)
    segments = CulpritSerializer(source="findings.segments", many=True)
    culprit_fields = CulpritSerializer(source="findings.fields", many=True)
    moved = MovedSerializer(source="findings.moved", many=True)
    examples = serializers.ListField(
        source="findings.examples", child=serializers.CharField(), help_text="Document ids."
    )
    similar_alerts = serializers.SerializerMethodField(help_text="Ids of other customers' alerts like it.")

    def get_similar_alerts(self, found: Any) -> list[int]:
        return [alert.pk for alert in found.similar]


class PendingSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField()


class DiagnosisView(APIView):
    readers = STAFF

    @extend_schema(
        responses={200: DiagnosisSerializer, 202: OpenApiResponse(PendingSerializer, "Not ready yet.")}
    )
    def get(self, request: Request, pk: int) -> Response:
        """What moved, since when, and which documents and fields explain it. Only a pipeline's alerts have one."""
        alert = get_object_or_404(
            Alert.objects.filter(pipeline__customer__in=principal(request).reach()), pk=pk
        )
        if found := report(alert):
            return Response(DiagnosisSerializer(found).data)
        if alert.cleared_at:
            raise exceptions.NotFound("This alert was over before it could be diagnosed.")
        return Response({"detail": "The diagnosis is being worked out."}, status.HTTP_202_ACCEPTED)


urlpatterns = [path("alerts/<int:pk>/diagnosis/", DiagnosisView.as_view(), name="api-alert-diagnosis")]
