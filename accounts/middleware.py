"""Guards that apply to every request."""

from collections.abc import Callable
from http import HTTPStatus
from itertools import chain

from django.core.exceptions import BadRequest
from django.db import DataError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from accounts.api.base import OUT_OF_RANGE

Handler = Callable[[HttpRequest], HttpResponse]


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def api_errors_in_json(get_response: Handler) -> Handler:
    """Covers what fails outside an endpoint: unknown addresses, malformed requests and crashes."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if not is_api(request):
            return response
        if response.status_code == HTTPStatus.MOVED_PERMANENTLY and request.method not in ("GET", "HEAD"):
            # Clients follow this redirect with a GET, which would succeed and store nothing.
            return JsonResponse({"detail": f"Not found. Did you mean {response['Location']}?"}, status=404)
        if response.status_code >= 400 and response.get("Content-Type", "").startswith("text/html"):
            detail = f"{response.reason_phrase.capitalize()}."
            response.content = JsonResponse({"detail": detail}).content
            response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return middleware


class RefuseUnstorableInput(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        """PostgreSQL cannot even look up text with a NUL character in it."""
        is_form = request.content_type == "application/x-www-form-urlencoded" and not is_api(request)
        pairs = chain(request.GET.lists(), request.POST.lists() if is_form else ())
        if "\0" in request.path or any("\0" in text for key, values in pairs for text in (key, *values)):
            return _refuse(request, "Text cannot hold a NUL character.")
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _refuse(request, OUT_OF_RANGE) if isinstance(error, OverflowError | DataError) else None


def _refuse(request: HttpRequest, reason: str) -> HttpResponse:
    if is_api(request):
        return JsonResponse({"detail": reason, "errors": []}, status=400)
    raise BadRequest(reason)
