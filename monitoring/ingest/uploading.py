"""An upload that fits one request: read whole, and stored in one transaction."""

from typing import Any

from accounts.access import Principal
from monitoring.ingest.options import REQUEST_LIMITS, Options
from monitoring.ingest.reading import read
from monitoring.ingest.records import MAX_LISTED_ERRORS, Batch, refusal
from monitoring.ingest.settings import describe, reading_options
from monitoring.ingest.source import Source
from monitoring.ingest.store import Part, Request
from monitoring.models.pipelines import Pipeline


def request_options(pipeline: Pipeline, kind: str, given: dict[str, Any]) -> Options:
    return reading_options(kind, describe(pipeline), given, REQUEST_LIMITS)


def read_whole(source: Source, options: Options, skip_errors: bool) -> Batch:
    whole: Batch = Batch()
    for batch in read(source, options):
        whole.extend(batch)
        if len(whole.errors) > MAX_LISTED_ERRORS and not skip_errors:
            raise refusal(whole.errors, complete=False)
    return whole


def store_request(
    sender: Principal | str, name: str, given: dict[str, Any], part: Part | None = None
) -> Request:
    """A sender given as text is at the server's own shell, and so as trusted as an admin."""
    return Request(
        sender=str(sender),
        name="".join(character for character in name if character.isprintable())[-255:],
        replace=given["replace"],
        may_replace_audited=isinstance(sender, str) or sender.is_admin,
        reason=given["reason"],
        skip_errors=given["on_error"] == "skip",
        dry_run=given["dry_run"],
        mapping=given["mapping"] or {},
        positive_class=given["positive_class"],
        part=part,
    )
