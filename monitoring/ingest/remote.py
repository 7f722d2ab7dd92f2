"""Sends an import to an Assay server."""

import gzip
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx
import msgspec

from monitoring.ingest.records import Refused, RowError
from monitoring.ingest.store import Part, Receipt

PAUSES = (1, 2, 4, 8, 15, 30)
LONGEST_PAUSE = 120
_WORTH_RETRYING = {408, 429, 500, 502, 503, 504}


class Unreachable(Exception):
    pass


@dataclass
class Server:
    """Every request can be repeated safely, so one that fails on the way is."""

    client: httpx.Client
    warn: Callable[[str], None]

    def describe(self) -> dict[str, Any]:
        return self._ask("GET", "upload-settings/")

    def send(
        self,
        kind: str,
        name: str,
        rows: list[int],
        bodies: list[bytes],
        given: dict[str, Any],
        part: Part | None,
    ) -> Receipt:
        query = {key: given[key] for key in ("on_error", "replace", "reason", "dry_run", "positive_class")}
        if part:
            query |= {"import_key": part.key, "part": part.number, "last_part": part.last}
        form = {"rows": json.dumps(rows), "mapping": json.dumps(given["mapping"])}
        body = gzip.compress(b"\n".join(bodies) or b"[]", compresslevel=1)
        files = {"file": (name.encode(errors="replace").decode() or "import", body)}
        return msgspec.convert(self._ask("POST", f"{kind}/", params=query, data=form, files=files), Receipt)

    def _ask(self, method: str, path: str, **options: Any) -> Any:
        for pause in (*PAUSES, None):
            try:
                reply = self.client.request(method, path, **options)
            except httpx.TransportError as error:
                problem, asked = f"{self.client.base_url.host} cannot be reached ({error})", ""
            else:
                if reply.status_code not in _WORTH_RETRYING:
                    return _answer(reply)
                problem, asked = (
                    f"The server answered {reply.status_code}",
                    reply.headers.get("Retry-After", ""),
                )
            if pause is not None:
                wait = min(int(asked), LONGEST_PAUSE) if asked.isdecimal() else pause
                self.warn(f"{problem}. Trying again in {wait} s.")
                time.sleep(wait)
        raise Unreachable(f"{problem}, after {len(PAUSES) + 1} attempts.")


def _answer(reply: httpx.Response) -> Any:
    if reply.is_redirect:
        raise Unreachable(f"The server redirects to {reply.headers.get('Location')}. Use that host in --url.")
    try:
        answer = reply.json()
        if reply.is_success:
            return answer
        detail = answer["detail"]
        errors = [RowError(e.get("row"), e["field"], e["message"]) for e in answer.get("errors", [])]
    except (ValueError, LookupError, TypeError) as error:
        raise Unreachable(
            f"{reply.url.host} answered {reply.status_code}, but not as Assay would."
        ) from error
    if reply.status_code == 404:
        detail = "The server has no such customer or pipeline, or the token is for another customer."
    raise Refused(detail, errors, reply.status_code)
