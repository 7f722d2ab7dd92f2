"""How the API takes a change to a contract: it says the effect, and restates the past only when told to."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from monitoring.api.base import ScopedView, valid
from monitoring.api.readings import ReadingSerializer
from monitoring.evaluation.preview import Effect, preview


class Consent(serializers.Serializer[Any]):
    dry_run = serializers.BooleanField(default=False, help_text="Only say what the change would do.")
    restate = serializers.BooleanField(default=False, help_text="Allow it to change readings before today.")


class EffectSerializer(serializers.Serializer[Effect]):
    sla = serializers.SlugField(source="sla.slug")
    before = ReadingSerializer(allow_null=True)
    after = ReadingSerializer()
    restated_days = serializers.IntegerField()
    changed_verdicts = serializers.IntegerField()
    first_restated = serializers.DateField(allow_null=True)


class Amendment(serializers.Serializer[Any]):
    detail = serializers.CharField()
    saved = serializers.BooleanField()
    effects = EffectSerializer(many=True)


def amends(summary: str, **options: Any) -> Callable[[Any], Any]:
    responses = {200: Amendment, 409: Amendment}
    return extend_schema(summary=summary, parameters=[Consent], responses=responses, **options)


def amend(view: ScopedView, change: Callable[[], object]) -> Response:
    consent = valid(Consent, view.request.query_params)
    effects = preview(view.pipeline, change)
    restated = sum(effect.restated_days for effect in effects)
    saved, status = False, 200
    if consent["dry_run"]:
        detail = "Nothing was saved."
    elif restated and not consent["restate"]:
        detail, status = (
            f"This would change {restated:,} earlier readings. To go ahead, add restate=true.",
            409,
        )
    else:
        change()
        detail, saved = "Saved.", True
    return Response(Amendment({"detail": detail, "saved": saved, "effects": effects}).data, status)
