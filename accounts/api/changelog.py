from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import generics, serializers

from accounts.access import STAFF
from accounts.api.base import Pages
from accounts.changelog import LogFilter
from accounts.models import LogEntry


class LogEntrySerializer(serializers.ModelSerializer[LogEntry]):
    customer = serializers.CharField(source="customer.slug", allow_null=True)

    class Meta:
        model = LogEntry
        fields = ["id", "at", "actor", "customer", "action", "summary", "detail"]


class NewestFirst(Pages):
    ordering = "-id"


class ChangeLog(generics.ListAPIView[LogEntry]):
    """Who changed a term, a label, an exclusion or an access right, newest first."""

    readers = STAFF
    serializer_class = LogEntrySerializer
    queryset = LogEntry.objects.select_related("customer")
    pagination_class = NewestFirst
    filter_backends = [DjangoFilterBackend]
    filterset_class = LogFilter


urlpatterns = [path("change-log/", ChangeLog.as_view(), name="api-change-log")]
