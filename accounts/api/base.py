"""What every endpoint shares: authentication, roles, paging and the shape of errors."""

from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError as Invalid
from rest_framework import exceptions
from rest_framework.authentication import TokenAuthentication
from rest_framework.pagination import CursorPagination
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Token

if TYPE_CHECKING:
    from rest_framework.views import APIView


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, None]:
        token = Token.objects.filter(digest=Token.digest_of(key), revoked_at=None).first()
        if token is None:
            raise exceptions.AuthenticationFailed("This token is unknown or revoked.")
        return token, None


class HasRole(BasePermission):
    """Admits a view's `readers` to read and its `writers` to write, and nobody where it names none."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        from accounts.access import get_customer, principal  # DRF loads this class while importing its views.

        if not request.user.is_authenticated:
            return False
        if "customer" in view.kwargs and not principal(request).is_staff:
            get_customer(request, view.kwargs["customer"])
        reading = request.method in ("GET", "HEAD", "OPTIONS")
        return principal(request).role in getattr(view, "readers" if reading else "writers", ())


class Pages(CursorPagination):
    page_size = 100
    ordering = "id"


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    """Gives every refusal a `detail`, and a failed check its `errors` by field."""
    from rest_framework.serializers import as_serializer_error
    from rest_framework.views import exception_handler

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
