"""What a reader needs to know beyond the file itself."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo

PREDICTIONS, LABELS, CORRECTIONS = KINDS = ("predictions", "labels", "corrections")
SOURCES = ("hitl", "customer")


@dataclass(frozen=True)
class Limits:
    size: int
    records: int


REQUEST_LIMITS = Limits(size=50 * 2**20, records=100_000)


@dataclass(frozen=True)
class Options:
    kind: str
    # From the pipeline.
    zone: tzinfo = UTC
    fields: Collection[str] = ()
    features: Collection[str] = ()
    # From whoever sends the file. An empty text means "not given".
    mapping: dict[str, str] = field(default_factory=dict)
    blank: str = ""
    date_order: str = ""
    decimal: str = ""
    encoding: str = ""
    sheet: str = ""
    positive_class: str = ""
    source: str = ""
    format: str = ""
    id: str = ""
    timestamp: str = ""
    limits: Limits | None = None
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
