"""Past uploads, undoing them, what is still pending, and what a pipeline remembers about its files."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, UPLOADERS, principal
from accounts.api.base import Pages
from monitoring.api.base import PIPELINE, ScopedView
from monitoring.api.upload_schema import CountsSerializer, RefusalSerializer, ValueField
from monitoring.api.uploads import RefusingView
from monitoring.ingest.forms import check_mapping
from monitoring.ingest.options import KINDS
from monitoring.ingest.pending import waiting
from monitoring.ingest.settings import change_settings, describe
from monitoring.ingest.undo import undo
from monitoring.models.predictions import Label
from monitoring.models.uploads import Blank, Upload


class UploadSerializer(serializers.ModelSerializer):
    counts = CountsSerializer(read_only=True)
    state = serializers.CharField(read_only=True, help_text="stored, unfinished or undone.")
    kind = serializers.CharField(read_only=True, help_text="predictions, labels or corrections.")

    class Meta:
        model = Upload
        fields = ["id", "kind", "name", "sender", "received_at", "state", "counts", "undone_at", "undone_by"]


class NewestFirst(Pages):
    ordering = "-id"


@extend_schema(tags=["uploads"])
class UploadList(ListModelMixin, ScopedView):
    readers = STAFF
    serializer_class = UploadSerializer
    pagination_class = NewestFirst
    queryset = Upload.objects.none()

    def get_queryset(self) -> QuerySet[Upload]:
        return self.pipeline.uploads.all()

    def get(self, request: Request, **slugs: str) -> Response:
        """Who sent what, newest first."""
        return self.list(request)


class UndoSerializer(serializers.Serializer):
    reason = serializers.CharField(
        default="", allow_blank=True, max_length=2000, help_text="Needed to undo audited predictions."
    )
    with_dependents = serializers.BooleanField(
        default=False, help_text="Also undo later uploads that repeated or replaced its rows."
    )


class UndoneSerializer(serializers.Serializer):
    undone = serializers.ListField(child=serializers.IntegerField(), help_text="Empty if undone before.")


class Undo(RefusingView):
    writers = STAFF

    @extend_schema(
        tags=["uploads"],
        request=UndoSerializer,
        responses={
            200: UndoneSerializer,
            409: OpenApiResponse(RefusalSerializer, "It cannot be undone as asked."),
        },
    )
    def post(self, request: Request, pk: int, **slugs: str) -> Response:
        """Restores the state before an upload."""
        upload = get_object_or_404(self.pipeline.uploads, pk=pk)
        asked = UndoSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        return Response(
            {"undone": [one.pk for one in undo(upload, principal(request), **asked.validated_data)]}
        )


class PendingLabelSerializer(serializers.ModelSerializer):
    id = serializers.CharField(source="document")
    value = ValueField(allow_null=True)

    class Meta:
        model = Label
        fields = ["id", "field", "value", "labelled_at", "upload"]


@extend_schema(tags=["uploads"])
class PendingLabels(ListModelMixin, ScopedView):
    readers = STAFF
    serializer_class = PendingLabelSerializer
    queryset = Label.objects.none()

    def get_queryset(self) -> QuerySet[Label]:
        return self.pipeline.labels.filter(document__in=waiting(self.pipeline).values("document"))

    def get(self, request: Request, **slugs: str) -> Response:
        """Labels whose prediction has not arrived."""
        return self.list(request)


class UploadSettingsSerializer(serializers.Serializer):
    timezone = serializers.CharField(read_only=True)
    fields = serializers.ListField(child=serializers.CharField(), read_only=True)  # type: ignore[assignment]
    features = serializers.ListField(child=serializers.CharField(), read_only=True)
    blank = serializers.ChoiceField(Blank.choices, allow_blank=True, help_text="What a blank label means.")
    positive_class = serializers.CharField(max_length=200, allow_blank=True)
    mappings = serializers.DictField(
        child=serializers.DictField(child=serializers.CharField(), validators=[check_mapping]),
        help_text="For each kind of upload, what its columns hold. Replaced as a whole.",
    )

    def validate_mappings(self, mappings: dict[str, Any]) -> dict[str, Any]:
        if mappings.keys() - set(KINDS):
            raise serializers.ValidationError(f"The keys are {', '.join(KINDS)}.")
        return mappings


@extend_schema(tags=["uploads"])
class Settings(RefusingView):
    readers = UPLOADERS
    writers = STAFF
    serializer_class = UploadSettingsSerializer

    def get(self, request: Request, **slugs: str) -> Response:
        """What the pipeline knows that helps to read its files."""
        return Response(describe(self.pipeline))

    def patch(self, request: Request, **slugs: str) -> Response:
        """Saves the meaning of a blank label, or changes the saved mappings."""
        asked = UploadSettingsSerializer(data=request.data, partial=True)
        asked.is_valid(raise_exception=True)
        change_settings(self.pipeline, principal(request), **asked.validated_data)
        return self.get(request)


urlpatterns = [
    path(PIPELINE + "uploads/", UploadList.as_view(), name="api-uploads"),
    path(PIPELINE + "uploads/<int:pk>/undo/", Undo.as_view(), name="api-upload-undo"),
    path(PIPELINE + "pending-labels/", PendingLabels.as_view(), name="api-pending-labels"),
    path(PIPELINE + "upload-settings/", Settings.as_view(), name="api-upload-settings"),
]
