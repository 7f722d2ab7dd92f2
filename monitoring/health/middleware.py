"""The outermost layer: it answers probes, and times every other request."""

from collections.abc import Callable
from time import perf_counter

from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, HttpResponse, JsonResponse
from prometheus_client import Histogram

Handler = Callable[[HttpRequest], HttpResponse]

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
REQUESTS = Histogram(
    "assay_request_duration_seconds",
    "Time to answer a request.",
    ["route", "method", "status"],
    buckets=[0.025, 0.1, 0.25, 1, 5, 30],
    registry=None,
)


def answer_probes(get_response: Handler) -> Handler:
    """A probe comes over plain HTTP to a bare address, so it is answered before the host check and the redirect."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path not in ("/healthz", "/readyz"):
            return get_response(request)
        problem = unready() if request.path == "/readyz" else None
        status = 503 if problem else 200
        return JsonResponse({"status": problem or "ok"}, status=status, headers={"Cache-Control": "no-store"})

    return middleware


def unready() -> str | None:
    """Workers play no part: pages and uploads work without them, and must stay up to say so."""
    try:
        executor = MigrationExecutor(connection)
        pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except DatabaseError:
        return "the database does not answer"
    return "migrations are pending" if pending else None


def time_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        start = perf_counter()
        response = get_response(request)
        # Labels come from fixed sets, so that no caller can make them grow.
        route = request.resolver_match.view_name if request.resolver_match else "other"
        method = request.method if request.method in METHODS else "other"
        REQUESTS.labels(route, method, f"{response.status_code // 100}xx").observe(perf_counter() - start)
        return response

    return middleware
