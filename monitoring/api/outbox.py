from typing import Any

from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView, ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, principal
from monitoring.alerting import resending
from monitoring.alerting.queue import MessageFilter
from monitoring.api.incidents import NewestFirst, ReasonSerializer
from monitoring.models.outbox import Action, Message, MessageState


class OutboxMessageSerializer(serializers.ModelSerializer[Message]):
    customer = serializers.CharField(source="customer.slug", allow_null=True)
    state = serializers.CharField(help_text=", ".join(MessageState.values))
    action = serializers.CharField(help_text=", ".join(Action.values))
    recipients = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Message
        fields = [
            *("id", "state", "action", "subject", "customer", "alert", "channel", "recipients"),
            *("created_at", "due_at", "sent_at", "attempts", "remark"),
        ]


class OutboxMessageWithTextSerializer(OutboxMessageSerializer):
    class Meta(OutboxMessageSerializer.Meta):
        fields = [*OutboxMessageSerializer.Meta.fields, "text"]


class MessageView(GenericAPIView[Message]):
    readers = writers = STAFF
    queryset = Message.objects.select_related("customer").defer("html")
    serializer_class: Any = OutboxMessageWithTextSerializer


class Messages(MessageView, ListAPIView[Message]):
    """The delivery log, newest first."""

    serializer_class = OutboxMessageSerializer
    pagination_class = NewestFirst
    filter_backends = [DjangoFilterBackend]
    filterset_class = MessageFilter


class OneMessage(MessageView, RetrieveAPIView[Message]):
    """A message, with its words if it is a mail or a digest."""


class Resend(MessageView):
    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Queues an unsent, waiting or failed message now, or a copy of a sent one."""
        return Response(self.get_serializer(resending.resend(self.get_object(), principal(request))).data)


class Cancel(MessageView):
    @extend_schema(request=ReasonSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Stops a message that has not gone."""
        message, given = self.get_object(), ReasonSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        resending.cancel(message, principal(request), given.validated_data["reason"])
        return Response(self.get_serializer(message).data)


urlpatterns = [
    path("outbox/", Messages.as_view(), name="api-outbox"),
    path("outbox/<int:pk>/", OneMessage.as_view(), name="api-message"),
    path("outbox/<int:pk>/resend/", Resend.as_view(), name="api-message-resend"),
    path("outbox/<int:pk>/cancel/", Cancel.as_view(), name="api-message-cancel"),
]
