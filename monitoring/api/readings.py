from datetime import date, timedelta
from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from accounts.access import VIEWERS
from monitoring.api.base import PIPELINE, ScopedView, valid
from monitoring.evaluation.figures import dates
from monitoring.models.slas import Reading, Status
from monitoring.scope import visible_slas

MAX_DATES = 800
EARLIEST = date(1900, 1, 1)


class ReadingSerializer(serializers.ModelSerializer[Reading]):
    display = serializers.SerializerMethodField()
    display_without_exclusions = serializers.SerializerMethodField()
    target = serializers.DecimalField(15, 6, source="terms.target", normalize_output=True, read_only=True)
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True, read_only=True)
    stale = serializers.BooleanField(read_only=True)

    class Meta:
        model = Reading
        fields = read_only_fields = (
            "date", "status", "value", "display", "interval", "correct", "total", "documents", "stale", "target",
            "provisional", "weighted_correct", "weighted_total", "unscored", "outstanding", "excluded",
            "display_without_exclusions",
        )  # fmt: skip

    def get_display(self, reading: Reading) -> str | None:
        return reading.display or None

    def get_display_without_exclusions(self, reading: Reading) -> str | None:
        return reading.display_without_exclusions or None


class Period(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        # One of the names is a Python keyword, so they can't be class attributes.
        return {name: serializers.DateField(required=False) for name in ("from", "to")}

    def validate(self, period: dict[str, date]) -> dict[str, date]:
        if period.get("from", date.min) > period.get("to", date.max):
            raise serializers.ValidationError({"from": "This is after “to”."})
        return period


class History(ScopedView):
    readers = VIEWERS

    @extend_schema(
        summary="One reading per date, oldest first",
        parameters=[Period],
        responses=inline_serializer(
            "History",
            {"results": ReadingSerializer(many=True), "next": serializers.URLField(allow_null=True)},
        ),
    )
    def get(self, request: Request, sla: str, **slugs: str) -> Response:
        found = get_object_or_404(visible_slas(request, self.pipeline).prefetch_related("versions"), slug=sla)
        period = valid(Period, request.query_params)
        oldest, newest = found.readings.first(), found.readings.last()
        if oldest is None or newest is None:
            return Response({"results": [], "next": None})
        first = max(period.get("from", oldest.date), EARLIEST)
        wanted = min(period.get("to", date.max), newest.date)
        last = min(wanted, min(first, newest.date) + timedelta(days=MAX_DATES - 1))

        stored = {
            row.date: row
            for row in found.readings.filter(date__range=(first, last)).prefetch_related("terms")
        }
        readings = [
            stored.get(day) or Reading(sla=found, terms=found.terms_on(day), date=day, status=Status.NO_DATA)
            for day in dates(first, last)
        ]
        following = None
        if last < wanted:
            following = replace_query_param(
                request.build_absolute_uri(), "from", str(last + timedelta(days=1))
            )
        return Response({"results": ReadingSerializer(readings, many=True).data, "next": following})


urlpatterns = [path(PIPELINE + "slas/<slug:sla>/history/", History.as_view(), name="api-sla-history")]
