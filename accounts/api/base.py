"""What every endpoint shares: authentication, roles, paging and the shape of errors."""

import json
import logging
from typing import IO, TYPE_CHECKING, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.core.exceptions import ValidationError as Invalid
from django.db import DataError
from django.http import Http404
from rest_framework import exceptions
from rest_framework.authentication import TokenAuthentication
from rest_framework.metadata import BaseMetadata
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.parsers import JSONParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.limits import count_request
from accounts.models import Token, digest_of
from accounts.tokens import note_use

if TYPE_CHECKING:
    from rest_framework.views import APIView

OUT_OF_RANGE = "A number, date or text in this request is out of range."

logger = logging.getLogger(__name__)


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, None]:
        token = Token.objects.filter(digest=digest_of(key)).first()
        if token is None:
            raise exceptions.AuthenticationFailed("This token is unknown.")
        if token.state != "active":
            raise exceptions.AuthenticationFailed(f"This token is {token.state}.")
        count_request(f"token:{token.pk}")
        note_use(token)
        return token, None


class HasRole(BasePermission):
    """Admits a view's `readers` to read and its `writers` to write, and nobody where it names none."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        from accounts.access import get_customer, principal  # DRF loads this class while importing its views.

        if not request.user.is_authenticated:
            return False
        if "customer" in view.kwargs and not principal(request).is_staff:
            get_customer(request, view.kwargs["customer"])
        if request.method not in view.allowed_methods:
            return principal(request).is_staff  # They go on to learn that the method is the trouble.
        reading = request.method in ("GET", "HEAD", "OPTIONS")
        return principal(request).role in getattr(view, "readers" if reading else "writers", ())


class Pages(CursorPagination):
    page_size = 100
    ordering: str | tuple[str, ...] = "id"

    def paginate_queryset(self, queryset: Any, request: Request, view: "APIView | None" = None) -> Any:
        try:
            cursor = self.decode_cursor(request)
            if cursor and "\0" in str(cursor.position):
                raise ValueError
            return super().paginate_queryset(queryset, request, view)
        except (exceptions.NotFound, Invalid, ValueError):
            if self.cursor_query_param not in request.query_params:
                raise
            raise Invalid({"cursor": "This is not a cursor. Follow the `next` address as it is."}) from None


class TooLarge(exceptions.APIException):
    status_code = 413


class StorableJson(JSONParser):
    """Refuses JSON that is valid, but that no database can hold."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            data = super().parse(stream, media_type, parser_context)
            written = json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
        except RecursionError:
            raise exceptions.ParseError("The JSON is nested too deeply.") from None
        except ValueError:
            raise exceptions.ParseError(
                "The JSON holds an infinite number or half a surrogate pair."
            ) from None
        if rb"\u0000" in written.replace(rb"\\", b""):
            raise exceptions.ParseError("Text cannot hold a NUL character.")
        return data


class AlwaysAnswer(DefaultContentNegotiation):
    """Answers in the endpoint's own format when the Accept header names none that it has."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except exceptions.NotAcceptable:
            return renderers[0], renderers[0].media_type


class NoMetadata(BaseMetadata):
    """OPTIONS gives only the Allow header. The schema describes the rest."""

    def determine_metadata(self, request: Request, view: "APIView") -> dict[str, Any]:
        return {}


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    """Gives every refusal a `detail`, and a failed check its `errors` by field."""
    from rest_framework.serializers import as_serializer_error
    from rest_framework.views import exception_handler

    if isinstance(error, OverflowError | DataError):
        logger.warning("%s refused after a %s", context["request"].path, type(error).__name__)
        error = Invalid(OUT_OF_RANGE)
    if isinstance(error, RequestDataTooBig):
        error = TooLarge(
            f"This request's body can be at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes."
        )
    if isinstance(error, Http404):
        # The same words whether the thing is missing or another customer's.
        error = exceptions.NotFound()
    if not isinstance(error, Invalid | exceptions.ValidationError):
        return exception_handler(error, context)
    errors = [
        {"field": None if field in ("non_field_errors", "__all__") else field, "message": message}
        for field, messages in as_serializer_error(error).items()
        for message in _flatten(messages)
    ]
    detail = " ".join(f"{e['field']}: {e['message']}" if e["field"] else str(e["message"]) for e in errors)
    return Response({"detail": detail, "errors": errors}, status=400)


def _flatten(messages: Any) -> list[str]:
    if isinstance(messages, dict):
        return [f"{key}: {message}" for key, inner in messages.items() for message in _flatten(inner)]
    if isinstance(messages, list):
        return [message for inner in messages for message in _flatten(inner)]
    return [str(messages)]
