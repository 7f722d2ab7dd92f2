"""Uploading predictions, labels and corrections."""

from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.urls import path
from drf_spectacular.utils import extend_schema_view
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import UPLOADERS, principal
from monitoring.api.base import PIPELINE, ScopedView
from monitoring.api.upload_schema import describe_upload
from monitoring.ingest.checks import nearest
from monitoring.ingest.forms import PartForm
from monitoring.ingest.options import KINDS, REQUEST_LIMITS
from monitoring.ingest.records import Batch, Refused
from monitoring.ingest.source import Source, check_size
from monitoring.ingest.store import Part, store
from monitoring.ingest.uploading import read_whole, request_options, store_request

# Room for the headers and fields around a multipart file.
ENVELOPE = 2**20


class AlwaysJson(DefaultContentNegotiation):
    """Here `?format=` names the format of the upload, not of the reply."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class RefusingView(ScopedView):
    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Refused):
            return Response({"detail": exc.detail, "errors": msgspec.to_builtins(exc.errors)}, exc.status)
        return super().handle_exception(exc)


class UploadView(RefusingView):
    writers = UPLOADERS
    parser_classes = [MultiPartParser]
    content_negotiation_class = AlwaysJson
    kind: str

    def post(self, request: Request, **slugs: str) -> Response:
        pipeline = self.pipeline
        source, fields = _body(request)
        given = _options(request.query_params.dict() | fields)
        batch = read_whole(source, request_options(pipeline, self.kind, given), given["on_error"] == "skip")
        if given["rows"]:
            _renumber(batch, given["rows"])
        part = Part(given["import_key"], given["part"], given["last_part"]) if given["import_key"] else None
        receipt = store(
            pipeline, self.kind, batch, store_request(principal(request), source.name, given, part)
        )
        return Response(msgspec.to_builtins(receipt))


def _body(request: Request) -> tuple[Source, dict[str, Any]]:
    length = request.META.get("CONTENT_LENGTH") or ""
    check_size(int(length) - ENVELOPE if length.isdecimal() else 0, REQUEST_LIMITS)
    if request.content_type.startswith("multipart/"):
        files = request.FILES.getlist("file")
        if len(files) != 1:
            raise Refused("A multipart upload has one part named 'file', and a Content-Length.")
        return Source(files[0].read(), files[0].name or ""), request.POST.dict()
    # Django takes a body in chunks, which has no length, for an empty one.
    stream = request.META["wsgi.input"] if not length and "wsgi.input_terminated" in request.META else request
    return Source(stream.read(REQUEST_LIMITS.size + 1), media_type=request.content_type), {}


def _options(values: dict[str, Any]) -> dict[str, Any]:
    form = PartForm(values)
    for name in values.keys() - form.fields.keys():
        raise ValidationError(f"There is no option {name[:50]!r}.{nearest(name, form.fields)}")
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    return form.cleaned_data


def _renumber(batch: Batch, rows: list[int]) -> None:
    """A part's lines take the row numbers of the file that they came from."""
    renumbered = dict(enumerate(rows, 1))
    batch.rows = [renumbered.get(row, row) for row in batch.rows]
    for error in batch.errors:
        error.row = renumbered.get(error.row or 0, error.row)


def _view(kind: str) -> Any:
    view: Any = type(f"{kind.title()}Upload", (UploadView,), {"kind": kind})
    return extend_schema_view(post=describe_upload(kind))(view).as_view()


urlpatterns = [path(f"{PIPELINE}{kind}/", _view(kind), name=f"api-{kind}") for kind in KINDS]
