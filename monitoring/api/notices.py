from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import STAFF, principal
from monitoring.alerting import holds, notices
from monitoring.api.base import CUSTOMER, ScopedView, valid
from monitoring.api.incidents import NewestFirst, ReasonSerializer
from monitoring.models.incidents import Notice


class NoticeSerializer(serializers.ModelSerializer[Notice]):
    pipeline = serializers.CharField(source="sla.pipeline.slug")
    sla = serializers.CharField(source="sla.slug")
    state = serializers.CharField(
        source="status", help_text="held, unsent, queued, sent, failed or cancelled"
    )

    class Meta:
        model = Notice
        fields = [
            *("id", "kind", "state", "pipeline", "sla", "incident"),
            *("created_at", "due_at", "decided_at", "decided_by", "reason"),
        ]


class NoticeWithMailSerializer(NoticeSerializer):
    subject = serializers.SerializerMethodField()
    text = serializers.SerializerMethodField(help_text="As it was sent, or as it would be sent now.")

    class Meta(NoticeSerializer.Meta):
        fields = [*NoticeSerializer.Meta.fields, "subject", "text"]

    def get_subject(self, notice: Notice) -> str:
        return holds.mail_of(notice)[0]

    def get_text(self, notice: Notice) -> str:
        return holds.mail_of(notice)[1]


class NoticeView(ScopedView):
    readers = writers = STAFF
    queryset = Notice.objects.none()
    serializer_class: Any = NoticeWithMailSerializer

    def get_queryset(self) -> QuerySet[Notice]:
        mail = Notice.objects.filter(sla__pipeline__customer=self.customer)
        return mail.select_related("sla__pipeline", "message")


class Notices(NoticeView, ListAPIView[Any]):
    """Warning and incident mail to the customer's contacts, held or not, newest first."""

    serializer_class = NoticeSerializer
    pagination_class = NewestFirst


class OneNotice(NoticeView, RetrieveAPIView[Any]):
    """A mail with its words."""


class Send(NoticeView):
    @extend_schema(request=None)
    def post(self, request: Request, **_: Any) -> Response:
        """Sends held or unsent mail now, if it is still true."""
        notice = self.get_object()
        holds.send_now(notice, actor=principal(request))
        return Response(self.get_serializer(notice).data)


class Cancel(NoticeView):
    @extend_schema(request=ReasonSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        """Cancels held or unsent mail. The banner stays."""
        notice = self.get_object()
        notices.cancel(notice, **valid(ReasonSerializer, request.data), actor=principal(request))
        return Response(self.get_serializer(notice).data)


urlpatterns = [
    path(CUSTOMER + "notices/", Notices.as_view(), name="api-notices"),
    path(CUSTOMER + "notices/<int:pk>/", OneNotice.as_view(), name="api-notice"),
    path(CUSTOMER + "notices/<int:pk>/send/", Send.as_view(), name="api-notice-send"),
    path(CUSTOMER + "notices/<int:pk>/cancel/", Cancel.as_view(), name="api-notice-cancel"),
]
