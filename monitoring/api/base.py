from functools import cached_property
from typing import Any

from rest_framework import serializers
from rest_framework.generics import GenericAPIView

from accounts.access import get_customer
from accounts.models import Customer
from monitoring.models.pipelines import Pipeline
from monitoring.scope import get_pipeline

CUSTOMER = "customers/<slug:customer>/"
PIPELINE = CUSTOMER + "pipelines/<slug:pipeline>/"


class ScopedView(GenericAPIView[Any]):
    """An endpoint below a customer or a pipeline."""

    @cached_property
    def customer(self) -> Customer:
        return get_customer(self.request, self.kwargs["customer"])

    @cached_property
    def pipeline(self) -> Pipeline:
        return get_pipeline(self.request, self.kwargs["customer"], self.kwargs["pipeline"])


class Strict(serializers.Serializer[Any]):
    """Refuses unknown keys: a mistyped term must not fall back to its default unseen."""

    def to_internal_value(self, data: Any) -> Any:
        unknown = data.keys() - self.fields.keys() if isinstance(data, dict) else ()
        if unknown:
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            raise serializers.ValidationError({name: [f"This is none of: {known}."] for name in unknown})
        return super().to_internal_value(data)


def valid(serializer: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    checked = serializer(data=data)
    checked.is_valid(raise_exception=True)
    return checked.validated_data
