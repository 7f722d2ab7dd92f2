"""Who may open what. A view that says nothing is closed to everyone."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.deprecation import MiddlewareMixin
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.models import Customer, Role, Token, User

ADMINS = frozenset({Role.ADMIN})
STAFF = ADMINS | {Role.REVIEWER}
VIEWERS = STAFF | {Role.CUSTOMER}
UPLOADERS = STAFF | {Role.INGEST}

Principal = User | Token
View = TypeVar("View", bound=Callable[..., Any])


def allow(roles: Collection[Role]) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.roles = roles  # type: ignore[attr-defined]
        return view

    return mark


def public(view: View) -> View:
    view.public = True  # type: ignore[attr-defined]
    return view


def principal(request: HttpRequest | Request) -> Principal:
    """Who is asking, in a view that is not public."""
    return cast(Principal, request.user)


def get_customer(request: HttpRequest | Request, slug: str) -> Customer:
    """The one way from a request to a customer's rows. Another's customer is a 404."""
    return get_object_or_404(principal(request).reach(), slug=slug)


class DenyByDefault(MiddlewareMixin):
    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> HttpResponse | None:
        is_api = issubclass(getattr(view, "cls", object), APIView)  # HasRole guards these.
        if is_api or getattr(view, "public", False):
            return None
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        if "customer" in kwargs and not principal(request).is_staff:
            get_customer(request, kwargs["customer"])
        if principal(request).role not in getattr(view, "roles", ()):
            raise PermissionDenied
        return None
