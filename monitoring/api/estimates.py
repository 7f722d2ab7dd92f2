from datetime import date
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF
from monitoring.api.base import PIPELINE, ScopedView
from monitoring.models.outlook import ESTIMATE_DAYS
from monitoring.outlook.estimates import Estimator, NoEstimate


class EstimateQuery(serializers.Serializer[Any]):
    to = serializers.DateField(required=False, help_text="The last date. Default: today.")

    def get_fields(self) -> dict[str, Any]:
        first = serializers.DateField(required=False, help_text="The first date. Default: six days before.")
        return {"from": first, **super().get_fields()}


class EstimateSerializer(serializers.Serializer[Any]):
    value = serializers.FloatField(allow_null=True, help_text="Estimated field accuracy, as a fraction.")
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="95%.")
    documents = serializers.IntegerField(help_text="Predictions read: a sample, where there are thousands.")
    calibration_documents = serializers.IntegerField(help_text="Earlier audited documents learnt from.")
    reason = serializers.CharField(allow_null=True, help_text="Why there is no value.")


class EstimateView(ScopedView):
    readers = STAFF

    @extend_schema(parameters=[EstimateQuery], responses=EstimateSerializer)
    def get(self, request: Request, **slugs: str) -> Response:
        """Field accuracy of these dates' predictions, estimated only from labels of earlier predictions."""
        pipeline, query = self.pipeline, EstimateQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        last = query.validated_data.get("to") or pipeline.customer.today()
        week_start = date.fromordinal(max(last.toordinal() - ESTIMATE_DAYS + 1, 1))
        first = query.validated_data.get("from") or week_start
        if first > last:
            raise serializers.ValidationError({"from": f"This is after the last date, {last}."})
        try:
            estimator = Estimator.of(pipeline, first, last)
            value, *interval = estimator.overall()
        except NoEstimate as reason:
            nothing = {"value": None, "interval": None, "documents": 0, "calibration_documents": 0}
            return Response({**nothing, "reason": str(reason)})
        read = {
            "documents": len(estimator.documents),
            "calibration_documents": len(estimator.calibration.audits),
        }
        return Response({"value": value, "interval": interval, **read, "reason": None})


urlpatterns = [path(PIPELINE + "estimate/", EstimateView.as_view(), name="api-estimate")]
