"""Says plainly when the disk is full or the database is away, so that a client knows to try again."""

import errno
import logging
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from accounts.middleware import is_api

logger = logging.getLogger(__name__)

DISK_FULL = (
    "The server's disk is full, so nothing of this request was stored. What was accepted before is safe."
)
DATABASE_AWAY = "The database can't be reached just now. Send the request again; a repeat does no harm."


def _is_disk_full(error: BaseException) -> bool:
    cause = error.__cause__
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
        or getattr(cause, "sqlstate", None) == "53100"
    )


class ExplainOutages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if _is_disk_full(error):
            status, detail = HTTPStatus.INSUFFICIENT_STORAGE, DISK_FULL
        elif isinstance(error, OperationalError | InterfaceError):
            status, detail = HTTPStatus.SERVICE_UNAVAILABLE, DATABASE_AWAY
        else:
            return None
        logger.error(detail, exc_info=error)
        headers = {"Retry-After": "5"}
        if is_api(request):
            return JsonResponse({"detail": detail}, status=status, headers=headers)
        return HttpResponse(
            render_to_string("operations/outage.html", {"detail": detail}), status=status, headers=headers
        )
