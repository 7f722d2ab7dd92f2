from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, VIEWERS
from monitoring.api.amendments import amend, amends
from monitoring.api.base import PIPELINE, ScopedView, Strict, valid
from monitoring.api.readings import ReadingSerializer
from monitoring.contracts.slas import TERMS, amend_terms, create_sla, update_sla
from monitoring.models.pipelines import MAX_FIELDS, MAX_NAME
from monitoring.models.slas import Sla, Terms
from monitoring.scope import visible_slas


class Tier(Strict):
    threshold = serializers.DecimalField(15, 6, normalize_output=True)
    percent = serializers.DecimalField(5, 2, normalize_output=True)


class TermsSerializer(Strict, serializers.ModelSerializer[Any]):
    effective_from = serializers.DateField(source="since", required=False, allow_null=True)
    fields = serializers.ListField(  # type: ignore[assignment]
        child=serializers.CharField(max_length=MAX_NAME, trim_whitespace=False),
        max_length=MAX_FIELDS,
        required=False,
    )
    credit_tiers = Tier(many=True, required=False)

    class Meta:
        model = Terms
        fields = tuple(TERMS)
        extra_kwargs = {
            name: {"normalize_output": True} for name in ("target", "warning_margin", "overrun_limit")
        }


class TermsChange(TermsSerializer):
    """What is left out stays as it is. The change is in force from today unless it says otherwise."""

    target = serializers.DecimalField(15, 6, required=False)


class NewSla(TermsSerializer):
    slug = serializers.SlugField(max_length=50)
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)
    internal = serializers.BooleanField(required=False)

    class Meta(TermsSerializer.Meta):
        fields = ("slug", "name", "internal", *TERMS)


class SlaSerializer(TermsSerializer):
    """An SLA with the terms in force today."""

    slug = serializers.SlugField(source="sla.slug")
    name = serializers.CharField(source="sla.name")
    internal = serializers.BooleanField(source="sla.internal")
    ends_on = serializers.DateField(source="sla.ends_on", allow_null=True)
    current = ReadingSerializer(source="sla.current", allow_null=True)

    class Meta(TermsSerializer.Meta):
        fields = ("slug", "name", "internal", "ends_on", *TERMS, "current")

    def to_representation(self, sla: Any) -> dict[str, Any]:
        if sla.current:
            sla.current.sla = sla
        return super().to_representation(sla.terms_on(sla.pipeline.customer.today()))


class SlaChange(Strict, serializers.ModelSerializer[Sla]):
    class Meta:
        model = Sla
        fields = ("name", "internal", "ends_on")


class SlaView(ScopedView):
    readers, writers = VIEWERS, ADMINS
    serializer_class: type[serializers.BaseSerializer[Any]] = SlaSerializer

    def get_queryset(self) -> QuerySet[Any]:
        return self.slas

    @cached_property
    def slas(self) -> QuerySet[Sla]:
        return (
            visible_slas(self.request, self.pipeline)
            .select_related("current__terms")
            .prefetch_related("versions")
        )

    @cached_property
    def sla(self) -> Sla:
        return get_object_or_404(self.slas, slug=self.kwargs["sla"])


class Slas(SlaView, ListAPIView[Any]):
    @extend_schema(request=NewSla, responses={201: SlaSerializer})
    def post(self, request: Request, **slugs: str) -> Response:
        new = valid(NewSla, request.data)
        if since := new.pop("since", None):
            new["effective_from"] = since
        return Response(SlaSerializer(create_sla(self.pipeline, actor=request.user, **new)).data, 201)


class OneSla(SlaView):
    def get(self, request: Request, **slugs: str) -> Response:
        return Response(SlaSerializer(self.sla).data)

    @amends("Rename, hide or end an SLA", request=SlaChange)
    def patch(self, request: Request, **slugs: str) -> Response:
        changes, slas = valid(SlaChange, request.data), self.slas
        return amend(self, lambda: update_sla(slas.get(pk=self.sla.pk), actor=request.user, **changes))


class Versions(SlaView, ListAPIView[Any]):
    serializer_class = TermsSerializer

    def get_queryset(self) -> QuerySet[Terms]:
        return self.sla.versions.all()

    @amends("Change an SLA's terms from a date on", request=TermsChange)
    def post(self, request: Request, **slugs: str) -> Response:
        changes = valid(TermsChange, request.data)
        start = changes.pop("since", self.customer.today()) or self.sla.starts_on
        return amend(self, lambda: amend_terms(self.sla, start, actor=request.user, **changes))


urlpatterns = [
    path(PIPELINE + "slas/", Slas.as_view(), name="api-slas"),
    path(PIPELINE + "slas/<slug:sla>/", OneSla.as_view(), name="api-sla"),
    path(PIPELINE + "slas/<slug:sla>/terms/", Versions.as_view(), name="api-sla-terms"),
]
