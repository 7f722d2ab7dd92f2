from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.generics import GenericAPIView, ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, principal
from monitoring.alerting import triage
from monitoring.alerting.proof import proof_of
from monitoring.alerting.queue import AlertFilter, all_alerts
from monitoring.alerting.statistics import LONGEST_PERIOD, statistics
from monitoring.models.alerts import Alert, AlertEvent, Decision
from monitoring.models.pipelines import MAX_NAME

Plain = serializers.Serializer[Any]


class AlertSerializer(serializers.ModelSerializer[Alert]):
    customer = serializers.CharField(source="pipeline.customer.slug", allow_null=True)
    pipeline = serializers.CharField(source="pipeline.slug", allow_null=True)
    sla = serializers.CharField(source="sla.slug", allow_null=True)
    owner = serializers.CharField(source="owner.email", allow_null=True)
    kind = serializers.CharField(help_text="The rule that opened it: one of the values of the `kind` filter.")
    state = serializers.CharField(help_text="open, acknowledged, snoozed or resolved")
    decision = serializers.CharField(help_text="Empty unless a reviewer resolved it.")
    signals = serializers.ListField(child=serializers.CharField())
    url = serializers.URLField(source="link")

    class Meta:
        model = Alert
        fields = [
            *(
                "id",
                "customer",
                "pipeline",
                "sla",
                "priority",
                "state",
                "kind",
                "subject",
                "signals",
                "summary",
            ),
            *("owner", "started_on", "opened_at", "acknowledged_at", "snoozed_until", "resolved_at"),
            *("cleared_at", "decision", "model_version", "url"),
        ]


class AlertEventSerializer(serializers.ModelSerializer[AlertEvent]):
    class Meta:
        model = AlertEvent
        fields = ["at", "actor", "action", "text"]


class AuditedFigureSerializer(Plain):
    value = serializers.FloatField(allow_null=True)
    display = serializers.CharField()
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    documents = serializers.IntegerField(source="pool.sums.documents")


class ProofSerializer(Plain):
    sla = serializers.CharField(source="terms.sla.slug")
    metric = serializers.CharField(source="terms.metric")
    before = AuditedFigureSerializer()
    after = AuditedFigureSerializer()
    verdict = serializers.CharField(help_text="better, worse, unproven, or waiting (for audits)")


class AlertDetailSerializer(AlertSerializer):
    checked = serializers.ListField(child=serializers.CharField())
    history = AlertEventSerializer(many=True)
    proof = serializers.SerializerMethodField(help_text="After a retrain or roll-back.")

    class Meta(AlertSerializer.Meta):
        fields = [*AlertSerializer.Meta.fields, "checked", "evidence", "history", "proof"]

    @extend_schema_field(ProofSerializer(allow_null=True))
    def get_proof(self, alert: Alert) -> Any:
        proof = proof_of(alert)
        return proof and ProofSerializer(proof).data


class AlertView(GenericAPIView[Alert]):
    readers = writers = STAFF
    serializer_class: Any = AlertDetailSerializer

    def get_queryset(self) -> QuerySet[Alert]:
        return all_alerts()


class Alerts(AlertView, ListAPIView[Alert]):
    """Alerts in any state, oldest first."""

    serializer_class = AlertSerializer
    filter_backends = [DjangoFilterBackend]
    filterset_class = AlertFilter


class OneAlert(AlertView, RetrieveAPIView[Alert]):
    """An alert with its evidence, its history and the proof of its fix."""


class AssignmentSerializer(Plain):
    owner = serializers.SlugRelatedField("email", queryset=triage.possible_owners(), allow_null=True)


class AlertCommentSerializer(Plain):
    text = serializers.CharField(max_length=triage.MAX_COMMENT)


class ChecklistSerializer(Plain):
    steps = serializers.MultipleChoiceField(
        choices=list(triage.CHECKLIST), help_text="All the steps that are done."
    )


class SnoozeSerializer(Plain):
    until = serializers.DateField(help_text="It opens again on this date, in UTC.")


class AlertResolutionSerializer(Plain):
    decision = serializers.ChoiceField(Decision.choices)
    model_version = serializers.CharField(
        max_length=MAX_NAME,
        required=False,
        allow_blank=True,
        help_text="Required for a retrain or roll-back.",
    )
    text = serializers.CharField(max_length=triage.MAX_COMMENT, required=False, allow_blank=True)


class SelectionSerializer(Plain):
    alerts = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        min_length=1,
        max_length=triage.MOST_AT_ONCE,
    )

    def validate_alerts(self, ids: list[int]) -> list[Alert]:
        found = all_alerts().in_bulk(ids)
        if unknown := [pk for pk in ids if pk not in found]:
            raise serializers.ValidationError(f"There is no alert {unknown[0]}.")
        return list(found.values())


class ChangedAlertsSerializer(Plain):
    changed = AlertSerializer(many=True, help_text="Those that were not in that state already.")


class Act(AlertView):
    act: Any = None
    body: Any = None

    def given(self) -> dict[str, Any]:
        if self.body is None:
            return {}
        serializer = self.body(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def post(self, request: Request, pk: int) -> Response:
        self.act([self.get_object()], principal(request), **self.given())
        return Response(self.get_serializer(self.get_object()).data)


class ActOnMany(Act):
    serializer_class = ChangedAlertsSerializer

    def post(self, request: Request) -> Response:  # type: ignore[override]
        changed = [alert.pk for alert in self.act(actor=principal(request), **self.given())]
        return Response(
            self.get_serializer({"changed": all_alerts().filter(pk__in=changed).order_by("id")}).data
        )


def action_routes(act: Callable[..., Any], body: type[Plain] | None, words: str) -> list[Any]:
    """An action on one alert, and the same on a list of them."""
    name = act.__name__
    selection = type(f"Many{body.__name__}", (SelectionSerializer, body), {}) if body else SelectionSerializer
    routes = []
    for base, request, prefix, route, more in (
        (Act, body, "alerts/<int:pk>/", f"alert-{name}", ""),
        (ActOnMany, selection, "alerts/", f"alerts-{name}", " All the listed alerts change, or none."),
    ):
        schema = extend_schema(
            request=request, operation_id=route.replace("-", "_"), description=words + more
        )
        view: Any = extend_schema_view(post=schema)(type(base.__name__, (base,), {}))
        routes.append(path(f"{prefix}{name}/", view.as_view(act=act, body=request), name=f"api-{route}"))
    return routes


class AlertPeriodSerializer(Plain):
    days = serializers.IntegerField(min_value=1, max_value=LONGEST_PERIOD, default=30)


class RuleRecordSerializer(Plain):
    kind = serializers.CharField()
    alerts = serializers.IntegerField()
    acknowledged = serializers.IntegerField()
    median_seconds_to_acknowledge = serializers.FloatField(allow_null=True)
    decided = serializers.IntegerField()
    false_alarms = serializers.IntegerField()
    false_alarm_share = serializers.FloatField(allow_null=True, help_text="Of those decided.")


class AlertStatisticsSerializer(Plain):
    days = serializers.IntegerField()
    total = RuleRecordSerializer()
    rules = RuleRecordSerializer(many=True)
    by_day = serializers.DictField(child=serializers.DictField(child=serializers.IntegerField()))


class Statistics(AlertView):
    serializer_class = AlertStatisticsSerializer

    @extend_schema(parameters=[AlertPeriodSerializer])
    def get(self, request: Request) -> Response:
        """Volume, time to acknowledge and false alarms, for each rule."""
        period = AlertPeriodSerializer(data=request.query_params)
        period.is_valid(raise_exception=True)
        return Response(self.get_serializer(statistics(**period.validated_data)).data)


urlpatterns = [
    path("alerts/", Alerts.as_view(), name="api-alerts"),
    path("alerts/statistics/", Statistics.as_view(), name="api-alert-statistics"),
    path("alerts/<int:pk>/", OneAlert.as_view(), name="api-alert"),
    *action_routes(triage.acknowledge, None, "Says that somebody is on it, which stops a P1 repeating."),
    *action_routes(triage.assign, AssignmentSerializer, "Gives it an owner, or none."),
    *action_routes(triage.comment, AlertCommentSerializer, "Adds a comment to its history."),
    *action_routes(triage.check, ChecklistSerializer, "Records which steps of the checklist are done."),
    *action_routes(triage.snooze, SnoozeSerializer, "Takes it off the queue until a date."),
    *action_routes(triage.resolve, AlertResolutionSerializer, "Resolves it with a decision."),
    *action_routes(triage.accept, None, "Resolves drift, and accepts the present state as the new normal."),
    *action_routes(triage.reopen, None, "Puts it back in the queue, if its condition still holds."),
]
