"""One JSON object a line, with no credential and no extracted value.

Both can hide in an address or in an exception's message, so a line names the route rather than the
address, and an exception by its type and its place in the code.
"""

import json
import logging
import sqlite3
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from time import perf_counter
from typing import Any

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse

requests = logging.getLogger("assay.requests")

# These speak of the machine, not of the data.
HARMLESS = (OperationalError, sqlite3.OperationalError, ConnectionError, TimeoutError, MemoryError)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
        }
        if isinstance(request := getattr(record, "request", None), HttpRequest):
            match = request.resolver_match
            line |= {"message": "Request", "method": request.method, "route": match and match.route}
            line |= {
                name: match.kwargs[name]
                for name in ("customer", "pipeline")
                if match and name in match.kwargs
            }
            line |= {name: getattr(record, name) for name in ("status_code", "ms") if hasattr(record, name)}
        elif record.name == "celery.app.trace":
            line |= {"message": "Task", "task": getattr(record, "data", {}).get("name")}
        else:
            line["message"] = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            line["error"] = _describe(record.exc_info[1])
        return json.dumps(line)


def _describe(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    described: dict[str, Any] = {
        "type": type(error).__qualname__,
        "trace": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }
    if isinstance(error, HARMLESS):
        described["message"] = str(error).partition("\n")[0]
    elif isinstance(error, OSError):
        described["message"] = error.strerror
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else filter(None, [error.__cause__])
    if nested := [_describe(cause) for cause in causes]:
        described["causes"] = nested
    return described


def log_requests(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = perf_counter()
        response = get_response(request)
        milliseconds = round((perf_counter() - started) * 1000)
        requests.info(
            "Request", extra={"request": request, "status_code": response.status_code, "ms": milliseconds}
        )
        return response

    return middleware
