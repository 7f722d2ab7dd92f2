"""What every reader produces and the store accepts."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct

Value = str | int | float | bool | None


class Output(Struct, omit_defaults=True, gc=False):
    value: Value = None
    confidence: float | None = None
    routed: bool = False


class Content(Struct, gc=False):
    """The part of a prediction that is stored as one JSON document."""

    features: dict[str, Value]
    fields: dict[str, Output]


class PredictionRecord(Struct, gc=False):
    id: str
    timestamp: datetime
    fields: dict[str, Output]
    features: dict[str, Value] = {}
    document_class: str = ""
    model_version: str = ""
    latency_ms: float | None = None
    error: bool = False
    url: str = ""


class LabelRecord(Struct, gc=False):
    """An audit label or, with a source, a correction."""

    id: str
    field: str
    value: Value
    labelled_at: datetime | None = None
    reviewer: str = ""
    inclusion_probability: float | None = None
    source: str = ""


class RowError(Struct):
    row: int | None
    field: str | None
    message: str


Record = TypeVar("Record", PredictionRecord, LabelRecord)


@dataclass
class Batch(Generic[Record]):
    """Well-formed records with zoned times, beside the rows they came from and the rows that failed."""

    records: list[Record] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    errors: list[RowError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Refused(Exception):
    """The upload as a whole was turned down, and nothing of it was stored."""

    def __init__(self, detail: str, errors: list[RowError] | None = None, status: int = 400) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = errors or []
        self.status = status
