from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, VIEWERS, principal
from accounts.api.base import Pages
from monitoring.alerting import incidents
from monitoring.api.base import CUSTOMER, ScopedView, Strict, valid
from monitoring.models.incidents import (
    MAX_STEPS,
    MAX_TEXT,
    OPEN_CHOICES,
    Incident,
    IncidentNote,
    IncidentUpdate,
    PlanStep,
)


class PlanStepSerializer(Strict, serializers.ModelSerializer[PlanStep]):
    class Meta:
        model = PlanStep
        fields = ["action", "owner", "due_on", "done"]


class RemediationPlanSerializer(Strict):
    summary = serializers.CharField(source="plan_summary", max_length=MAX_TEXT, allow_blank=True, default="")
    steps = serializers.ListSerializer[PlanStep](child=PlanStepSerializer(), max_length=MAX_STEPS)
    published_at = serializers.DateTimeField(source="plan_published_at", read_only=True)
    notify = serializers.BooleanField(default=True, write_only=True, help_text="E-mail the contacts.")


class IncidentUpdateSerializer(serializers.ModelSerializer[IncidentUpdate]):
    class Meta:
        model = IncidentUpdate
        fields = ["at", "state", "text"]


class NewUpdateSerializer(Strict):
    text = serializers.CharField(max_length=MAX_TEXT)
    state = serializers.ChoiceField(OPEN_CHOICES, required=False, help_text="Default: unchanged.")
    notify = serializers.BooleanField(default=True, help_text="E-mail the contacts.")


class UpdatePreviewSerializer(serializers.Serializer[Any]):
    update = IncidentUpdateSerializer()  # type: ignore[assignment]
    subject = serializers.CharField()
    text = serializers.CharField()


class OpeningReadingSerializer(serializers.Serializer[Any]):
    date = serializers.DateField()
    status = serializers.CharField()
    value = serializers.FloatField()
    display = serializers.CharField()
    interval = serializers.ListField(child=serializers.FloatField())
    correct = serializers.IntegerField(allow_null=True)
    total = serializers.IntegerField()
    documents = serializers.IntegerField()
    target = serializers.CharField()


class IncidentSerializer(serializers.ModelSerializer[Incident]):
    title = serializers.CharField(source="__str__")
    pipeline = serializers.CharField(source="sla.pipeline.slug")
    sla = serializers.CharField(source="sla.slug")
    reading = OpeningReadingSerializer(help_text="The reading that the incident opened with.")
    plan = serializers.SerializerMethodField()
    updates = IncidentUpdateSerializer(many=True)

    class Meta:
        model = Incident
        fields = [
            *("id", "title", "state", "pipeline", "sla", "opened_at", "resolved_at", "reading"),
            *("plan_due_at", "plan", "updates"),
        ]

    @extend_schema_field(RemediationPlanSerializer(allow_null=True))
    def get_plan(self, incident: Incident) -> dict[str, Any] | None:
        return RemediationPlanSerializer(incident).data if incident.plan_published_at else None


class IncidentNoteSerializer(serializers.ModelSerializer[IncidentNote]):
    text = serializers.CharField(max_length=MAX_TEXT)

    class Meta:
        model = IncidentNote
        fields = ["at", "author", "text"]
        read_only_fields = ["at", "author"]


class ReasonSerializer(Strict):
    reason = serializers.CharField(max_length=MAX_TEXT)


class NewestFirst(Pages):
    ordering = "-id"


class IncidentView(ScopedView):
    writers = STAFF
    queryset = Incident.objects.none()
    serializer_class: Any = IncidentSerializer

    def get_queryset(self) -> QuerySet[Any]:
        return Incident.objects.shown_to(self.customer).prefetch_related("steps", "updates")

    @cached_property
    def incident(self) -> Incident:
        return get_object_or_404(Incident.objects.shown_to(self.customer), pk=self.kwargs["pk"])

    def reply(self, status: int = 200) -> Response:
        return Response(IncidentSerializer(self.incident).data, status)


class Incidents(IncidentView, ListAPIView[Any]):
    """A customer's incidents, newest first."""

    readers = VIEWERS
    pagination_class = NewestFirst
    filter_backends = [DjangoFilterBackend]
    filterset_fields = ["state"]


class OneIncident(IncidentView, RetrieveAPIView[Any]):
    """An incident as the customer sees it."""

    readers = VIEWERS


class Plan(IncidentView):
    @extend_schema(request=RemediationPlanSerializer)
    def put(self, request: Request, **_: Any) -> Response:
        """Publishes the remediation plan, or replaces it. The timeline says what changed."""
        incident, plan = self.incident, valid(RemediationPlanSerializer, request.data)
        incidents.publish_plan(
            incident, plan["plan_summary"], plan["steps"], actor=principal(request), notify=plan["notify"]
        )
        return self.reply()


class Updates(IncidentView):
    @extend_schema(request=NewUpdateSerializer, responses={201: IncidentSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Adds to the timeline that the customer reads."""
        incidents.post_update(
            self.incident, **valid(NewUpdateSerializer, request.data), actor=principal(request)
        )
        return self.reply(201)


class UpdatePreview(IncidentView):
    @extend_schema(request=NewUpdateSerializer, responses=UpdatePreviewSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        """The timeline entry and the e-mail that an update would make. Nothing is stored."""
        incident, given = self.incident, valid(NewUpdateSerializer, request.data)
        update = incidents.draft_update(incident, given["text"], given.get("state", ""))
        letter = incidents.preview_mail(update)
        preview = {"update": update, "subject": letter.subject, "text": letter.text}
        return Response(UpdatePreviewSerializer(preview).data)


class Notes(IncidentView, ListAPIView[Any]):
    """Internal notes, which no customer can read."""

    readers = STAFF
    serializer_class = IncidentNoteSerializer

    def get_queryset(self) -> QuerySet[IncidentNote]:
        return self.incident.notes.all()

    @extend_schema(responses={201: IncidentNoteSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        note = incidents.add_note(
            self.incident, **valid(IncidentNoteSerializer, request.data), actor=principal(request)
        )
        return Response(IncidentNoteSerializer(note).data, 201)


class Withdrawal(IncidentView):
    @extend_schema(request=ReasonSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        """Withdraws an incident that wrong data caused, once that is put right, and sends a correction."""
        incidents.withdraw(self.incident, **valid(ReasonSerializer, request.data), actor=principal(request))
        return self.reply()


INCIDENT = CUSTOMER + "incidents/<int:pk>/"

urlpatterns = [
    path(CUSTOMER + "incidents/", Incidents.as_view(), name="api-incidents"),
    path(INCIDENT, OneIncident.as_view(), name="api-incident"),
    path(INCIDENT + "plan/", Plan.as_view(), name="api-incident-plan"),
    path(INCIDENT + "updates/", Updates.as_view(), name="api-incident-updates"),
    path(INCIDENT + "updates/preview/", UpdatePreview.as_view(), name="api-incident-preview"),
    path(INCIDENT + "notes/", Notes.as_view(), name="api-incident-notes"),
    path(INCIDENT + "withdraw/", Withdrawal.as_view(), name="api-incident-withdraw"),
]
