from functools import cached_property
from typing import Any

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
