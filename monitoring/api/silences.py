from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView, ListCreateAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, principal
from accounts.models import Customer
from monitoring.alerting import triage
from monitoring.api.incidents import NewestFirst
from monitoring.models.alerts import Silence


class SilenceSerializer(serializers.ModelSerializer[Silence]):
    customer = serializers.SlugRelatedField(
        "slug", queryset=Customer.objects.all(), required=False, allow_null=True
    )
    pipeline = serializers.SlugField(source="pipeline.slug", required=False, allow_null=True)
    kind = serializers.CharField(required=False, allow_blank=True, help_text="An alert's `kind`.")

    class Meta:
        model = Silence
        fields = ["id", "customer", "pipeline", "kind", "signal", "reason", "author", "created_at", "ends_at"]
        read_only_fields = ["author", "created_at"]

    def create(self, given: dict[str, Any]) -> Silence:
        if slug := given.pop("pipeline", {}).get("slug"):
            customer = given.get("customer")
            given["pipeline"] = customer and customer.pipelines.filter(slug=slug).first()
            if given["pipeline"] is None:
                raise serializers.ValidationError({"pipeline": "Name a customer that has this pipeline."})
        return triage.add_silence(principal(self.context["request"]), **given)


class SilenceView(GenericAPIView[Silence]):
    readers = writers = STAFF
    queryset = Silence.objects.select_related("customer", "pipeline")
    serializer_class = SilenceSerializer


class Silences(SilenceView, ListCreateAPIView[Silence]):
    """Silences, newest first. One keeps the alerts that match all it names from the channels."""

    pagination_class = NewestFirst


class OneSilence(SilenceView, RetrieveAPIView[Silence]):
    """A silence."""


class End(SilenceView):
    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Ends it now. What it kept back is sent, if still open."""
        silence = self.get_object()
        triage.end_silence(silence, principal(request))
        return Response(self.get_serializer(silence).data)


urlpatterns = [
    path("silences/", Silences.as_view(), name="api-silences"),
    path("silences/<int:pk>/", OneSilence.as_view(), name="api-silence"),
    path("silences/<int:pk>/end/", End.as_view(), name="api-silence-end"),
]
