from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, STAFF, VIEWERS, principal
from monitoring.api.base import CUSTOMER, PIPELINE, ScopedView, valid
from monitoring.api.incidents import NewestFirst
from reports import downloads, mail, statements
from reports.models import Schedule, Statement
from reports.serializers import ScheduleSerializer, StatementSerializer, WholeStatementSerializer
from reports.spreadsheets import FORMATS

SPREADSHEET: dict[str, Any] = {
    "parameters": [OpenApiParameter("kind", str, "path", enum=list(FORMATS))],
    "responses": {(200, media_type): OpenApiTypes.BINARY for _, media_type in FORMATS.values()},
}


class StatementView(ScopedView):
    readers, writers = VIEWERS, STAFF
    queryset = Statement.objects.none()

    def get_queryset(self) -> QuerySet[Statement]:
        return self.customer.statements.all()


class Statements(StatementView, ListAPIView[Any]):
    """Every revision of every month, the last issued first."""

    serializer_class = StatementSerializer
    pagination_class = NewestFirst


class OneStatement(StatementView, RetrieveAPIView[Any]):
    """A statement as it was issued."""

    serializer_class = WholeStatementSerializer


class IssuedSerializer(serializers.Serializer[Any]):
    issued = StatementSerializer(many=True)


class Issue(StatementView):
    @extend_schema(request=None, responses=IssuedSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        """Issues the statements and revisions that are due, without waiting for their data to stand still."""
        return Response(IssuedSerializer({"issued": statements.issue_now(self.customer)}).data)


class MailStateSerializer(serializers.Serializer[Any]):
    mail = serializers.CharField(source="message.state", help_text="queued, or unsent with no mail server")


class Send(StatementView):
    @extend_schema(request=None, responses=MailStateSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        """E-mails a statement that the contacts have not had."""
        statement = self.get_object()
        mail.send(statement)
        return Response(MailStateSerializer(statement).data)


class StatementSchedule(ScopedView, RetrieveAPIView[Any]):
    """How long statements wait for late labels."""

    readers, writers = VIEWERS, ADMINS
    serializer_class = ScheduleSerializer

    def get_object(self) -> Schedule:
        return statements.schedule_of(self.customer)

    def put(self, request: Request, **_: Any) -> Response:
        customer, given = self.customer, valid(ScheduleSerializer, request.data)
        statements.set_grace(customer, given["grace_days"], actor=principal(request))
        return Response(given)


class Download(ScopedView):
    readers = VIEWERS

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """The address names the file's type, whatever the client says that it accepts."""
        return super().perform_content_negotiation(request, force=True)


class Pdf(Download):
    @extend_schema(responses={(200, "application/pdf"): OpenApiTypes.BINARY})
    def get(self, request: Request, **address: Any) -> HttpResponse:
        """The statement as a PDF."""
        return downloads.statement_pdf(request, **address)


class FrozenEvidence(Download):
    @extend_schema(**SPREADSHEET)
    def get(self, request: Request, **address: Any) -> HttpResponse:
        """The rows behind one section of a statement, as they were when it was issued."""
        return downloads.frozen_evidence(request, **address)


class CurrentEvidence(Download):
    @extend_schema(**SPREADSHEET)
    def get(self, request: Request, **address: Any) -> HttpResponse:
        """The rows behind an SLA's current figure."""
        return downloads.current_evidence(request, **address)


STATEMENTS = CUSTOMER + "statements/"
STATEMENT = STATEMENTS + "<int:pk>/"

urlpatterns = [
    path(STATEMENTS, Statements.as_view(), name="api-statements"),
    path(STATEMENTS + "issue/", Issue.as_view(), name="api-statements-issue"),
    path(STATEMENTS + "schedule/", StatementSchedule.as_view(), name="api-statements-schedule"),
    path(STATEMENT, OneStatement.as_view(), name="api-statement"),
    path(STATEMENT + "send/", Send.as_view(), name="api-statement-send"),
    path(STATEMENT + "statement.pdf", Pdf.as_view(), name="api-statement-pdf"),
    path(
        STATEMENT + "evidence/<int:number>.<slug:kind>",
        FrozenEvidence.as_view(),
        name="api-statement-evidence",
    ),
    path(PIPELINE + "slas/<slug:sla>/evidence.<slug:kind>", CurrentEvidence.as_view(), name="api-evidence"),
]
