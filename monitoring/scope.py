"""From the slugs in an address to the rows that the caller may reach."""

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from accounts.access import principal
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Sla


def get_pipeline(request: HttpRequest | Request, customer: str, pipeline: str) -> Pipeline:
    pipelines = Pipeline.objects.filter(customer__in=principal(request).reach())
    return get_object_or_404(
        pipelines.select_related("customer", "state"), customer__slug=customer, slug=pipeline
    )


def visible_slas(request: HttpRequest | Request, pipeline: Pipeline) -> QuerySet[Sla]:
    return pipeline.slas.all() if principal(request).is_staff else pipeline.slas.filter(internal=False)
