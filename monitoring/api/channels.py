from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView, ListCreateAPIView, RetrieveUpdateDestroyAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, STAFF, principal
from accounts.models import Customer
from monitoring.alerting import setup
from monitoring.api.outbox import OutboxMessageSerializer
from monitoring.models.alerts import Priority
from monitoring.models.outbox import Channel, ChannelKind


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    kind = serializers.CharField(help_text=", ".join(ChannelKind.values))
    priorities = serializers.ListField(child=serializers.ChoiceField(Priority.choices))
    customer = serializers.SlugRelatedField(
        "slug", queryset=Customer.objects.all(), required=False, allow_null=True
    )
    recipients = serializers.ListField(child=serializers.CharField(), required=False, help_text="For e-mail.")
    url = serializers.CharField(
        write_only=True, required=False, max_length=setup.MAX_URL, help_text="Optional for PagerDuty."
    )
    secret = serializers.CharField(
        write_only=True,
        required=False,
        help_text="PagerDuty's integration key, or a webhook's signing secret.",
    )
    signing_secret = serializers.CharField(
        read_only=True, allow_null=True, help_text="Given once, where a new webhook came without a secret."
    )

    class Meta:
        model = Channel
        fields = [
            *("id", "name", "kind", "priorities", "customer", "enabled"),
            *("recipients", "host", "url", "secret", "signing_secret"),
        ]
        read_only_fields = ["host"]

    def validate_kind(self, kind: str) -> str:
        if isinstance(self.instance, Channel) and kind != self.instance.kind:
            raise serializers.ValidationError("A channel's kind can't change. Add another channel.")
        if kind not in ChannelKind.values:
            raise serializers.ValidationError(f"Choose one of {', '.join(ChannelKind.values)}.")
        return kind

    def create(self, given: dict[str, Any]) -> Channel:
        return self.update(Channel(), given)

    def update(self, channel: Any, given: dict[str, Any]) -> Channel:
        url, secret = given.pop("url", ""), given.pop("secret", "")
        for name, value in given.items():
            setattr(channel, name, value)
        channel.signing_secret = setup.save_channel(channel, principal(self.context["request"]), url, secret)
        return channel


class ChannelView(GenericAPIView[Channel]):
    readers, writers = STAFF, ADMINS
    queryset = Channel.objects.select_related("customer")
    serializer_class: Any = ChannelSerializer


class Channels(ChannelView, ListCreateAPIView[Channel]):
    """Where alerts go. Addresses and secrets are stored encrypted and never returned."""


class OneChannel(ChannelView, RetrieveUpdateDestroyAPIView[Channel]):
    """A channel. An address or secret that is left out stays as it is."""

    def perform_destroy(self, channel: Channel) -> None:
        setup.remove_channel(channel, principal(self.request))


class SendTest(ChannelView):
    serializer_class = OutboxMessageSerializer

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Sends a test now. Its `state` is `sent`, or `failed` with the cause in `remark`."""
        return Response(self.get_serializer(setup.send_test(self.get_object(), principal(request))).data)


urlpatterns = [
    path("channels/", Channels.as_view(), name="api-channels"),
    path("channels/<int:pk>/", OneChannel.as_view(), name="api-channel"),
    path("channels/<int:pk>/test/", SendTest.as_view(), name="api-channel-test"),
]
