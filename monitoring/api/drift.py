from datetime import date
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF
from monitoring.api.base import PIPELINE, ScopedView, valid
from monitoring.drift import words
from monitoring.drift.replay import compare_on
from monitoring.drift.settings import EARLIEST
from monitoring.drift.signals import LAYERS, Signal
from monitoring.stats.drift.levels import Level
from monitoring.stats.drift.series import REFERENCE
from monitoring.stats.drift.watch import Reading

LEVELS = [level.value for level in Level]
FIGURES = (
    "psi", "ks", "ks_p_value", "z", "n_current", "n_baseline", "missing_current", "missing_baseline",
    "invalid_current", "invalid_baseline", "new_categories",
)  # fmt: skip


class SignalSerializer(serializers.Serializer[Any]):
    """The figures are those of the last 7 dates, also where the level comes from 28."""

    name = serializers.CharField()
    layer = serializers.ChoiceField(LAYERS)
    level = serializers.ChoiceField(LEVELS)
    unproven = serializers.BooleanField(help_text="Large, but chance could explain it.")
    level_window_days = serializers.IntegerField()
    summary = serializers.CharField()
    psi = serializers.FloatField(allow_null=True)
    ks = serializers.FloatField(allow_null=True)
    ks_p_value = serializers.FloatField(allow_null=True)
    z = serializers.FloatField(allow_null=True)
    n_current = serializers.IntegerField(help_text="Documents that have a value.")
    n_baseline = serializers.IntegerField()
    missing_current = serializers.FloatField(allow_null=True, help_text="A share.")
    missing_baseline = serializers.FloatField(allow_null=True)
    invalid_current = serializers.FloatField(allow_null=True, help_text="The share of texts among numbers.")
    invalid_baseline = serializers.FloatField(allow_null=True)
    new_categories = serializers.ListField(child=serializers.CharField(), help_text="The ten largest.")
    baseline_from = serializers.DateField(allow_null=True, help_text="Null for training data.")
    baseline_to = serializers.DateField(allow_null=True)


def described(name: str, reading: Reading) -> dict[str, Any]:
    signal, week = Signal.named(name), reading.week
    first, last = (None, None) if week.baseline == REFERENCE else week.baseline
    return {
        "name": name,
        "layer": signal.layer,
        "level": reading.level,
        "unproven": reading.unproven,
        "level_window_days": reading.deciding.days,
        "summary": words.sentence(signal, reading),
        **{figure: getattr(week.result, figure) for figure in FIGURES},
        "baseline_from": first,
        "baseline_to": last,
    }


class OnDate(serializers.Serializer[Any]):
    date = serializers.DateField(required=False, help_text="Default: today, in the customer’s zone.")


class DatedView(ScopedView):
    readers = STAFF

    @property
    def day(self) -> date:
        today = self.pipeline.customer.today()
        day: date = valid(OnDate, self.request.query_params).get("date", today)
        if not EARLIEST <= day <= today:
            raise serializers.ValidationError({"date": f"Give a date from 1970 to today, {today}."})
        return day


class Drift(DatedView):
    @extend_schema(
        summary="Every signal on a date, against the configured baseline",
        parameters=[OnDate],
        responses=inline_serializer(
            "Drift", {"date": serializers.DateField(), "signals": SignalSerializer(many=True)}
        ),
    )
    def get(self, request: Request, **slugs: str) -> Response:
        day = self.day
        return Response(
            {"date": day, "signals": [described(*item) for item in compare_on(self.pipeline, day).items()]}
        )


urlpatterns = [path(PIPELINE + "drift/", Drift.as_view(), name="api-drift")]
