"""The files that pages and the API both serve."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from rest_framework.request import Request

from accounts.access import get_customer
from monitoring.scope import get_pipeline, visible_slas
from reports.evidence import Evidence, live_evidence
from reports.models import Statement
from reports.spreadsheets import FORMATS


def get_statement(request: HttpRequest | Request, customer: str, pk: int) -> Statement:
    return get_object_or_404(get_customer(request, customer).statements, pk=pk)


def statement_pdf(request: HttpRequest | Request, customer: str, pk: int) -> HttpResponse:
    statement = get_statement(request, customer, pk)
    return _file(statement.pdf(), "application/pdf", f"{statement.file_stem}.pdf")


def frozen_evidence(
    request: HttpRequest | Request, customer: str, pk: int, number: int, kind: str
) -> HttpResponse:
    statement = get_statement(request, customer, pk)
    section = next((section for section in statement.contents.sections if section.number == number), None)
    if section is None:
        raise Http404
    evidence = Evidence.unpack(statement.evidence.get(section=number).packed)
    return _spreadsheet(evidence, f"{statement.file_stem}-{number}-{section.pipeline}-{section.sla}", kind)


def current_evidence(
    request: HttpRequest | Request, customer: str, pipeline: str, sla: str, kind: str
) -> HttpResponse:
    found = get_object_or_404(visible_slas(request, get_pipeline(request, customer, pipeline)), slug=sla)
    day = found.current.date if found.current else found.pipeline.customer.today()
    evidence = live_evidence(found.terms_on(day), day)
    return _spreadsheet(evidence, f"evidence-{customer}-{pipeline}-{sla}-{day}", kind)


def _spreadsheet(evidence: Evidence, stem: str, kind: str) -> HttpResponse:
    if kind not in FORMATS:
        raise Http404
    write, media_type = FORMATS[kind]
    return _file(write(evidence), media_type, f"{stem}.{kind}")


def _file(content: bytes, media_type: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, content_type=media_type, headers=headers)
