from django.http import FileResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, STAFF
from monitoring.api.base import CUSTOMER, PIPELINE, ScopedView, Strict, valid
from monitoring.models.pipelines import MAX_NAME
from operations.customers import delete_customer
from operations.downloads import export_download
from operations.erasure import erase
from operations.models import LONGEST_RETENTION, SHORTEST_RETENTION
from operations.retention import retention_days, set_retention


class RetentionPeriod(Strict):
    days = serializers.IntegerField(
        min_value=SHORTEST_RETENTION,
        max_value=LONGEST_RETENTION,
        allow_null=True,
        help_text="Null keeps everything.",
    )


class RetentionView(ScopedView):
    """How long unaudited predictions keep their values."""

    readers, writers = STAFF, ADMINS
    serializer_class = RetentionPeriod

    def get(self, request: Request, customer: str) -> Response:
        return Response({"days": retention_days(self.customer)})

    def put(self, request: Request, customer: str) -> Response:
        set_retention(self.customer, valid(RetentionPeriod, request.data)["days"], actor=request.user)
        return self.get(request, customer)


class Erasure(Strict):
    id = serializers.CharField(max_length=MAX_NAME, trim_whitespace=False)
    reason = serializers.CharField(max_length=500, help_text="Goes in the change log.")


class Erasures(ScopedView):
    writers = ADMINS

    @extend_schema(
        summary="Erase one document's values, keeping its audit outcome",
        request=Erasure,
        responses={204: None},
    )
    def post(self, request: Request, **slugs: str) -> Response:
        erasure = valid(Erasure, request.data)
        erase(self.pipeline, erasure["id"], reason=erasure["reason"], actor=request.user)
        return Response(status=204)


class Export(ScopedView):
    readers = ADMINS

    @extend_schema(
        summary="Everything held on a customer", responses={(200, "application/zip"): OpenApiTypes.BINARY}
    )
    def get(self, request: Request, customer: str) -> FileResponse:
        return export_download(self.customer, request.user)


class Confirmation(Strict):
    confirm = serializers.CharField(help_text="The customer's slug, once more.")


class Deletion(ScopedView):
    writers = ADMINS

    @extend_schema(
        summary="Delete a customer and all of its data", request=Confirmation, responses={204: None}
    )
    def post(self, request: Request, customer: str) -> Response:
        found = self.customer
        if valid(Confirmation, request.data)["confirm"] != customer:
            raise serializers.ValidationError(
                {"confirm": f"To delete this customer for good, give “{customer}”."}
            )
        delete_customer(found, actor=request.user)
        return Response(status=204)


urlpatterns = [
    path(CUSTOMER + "retention/", RetentionView.as_view(), name="api-retention"),
    path(CUSTOMER + "export/", Export.as_view(), name="api-customer-export"),
    path(CUSTOMER + "delete/", Deletion.as_view(), name="api-customer-delete"),
    path(PIPELINE + "erasures/", Erasures.as_view(), name="api-erasures"),
]
