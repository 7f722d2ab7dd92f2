"""What every reader produces and the store accepts."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

MAX_VALUE_LENGTH = 4096
MAX_NAME_LENGTH = 200
MAX_URL_LENGTH = 2000
MAX_NAMES = 200
MAX_LISTED_ERRORS = 100
# Squares and sums of numbers up to this size stay finite.
MAX_NUMBER = 1e100

BLANK_LABEL = (
    "The label is blank, which could mean not audited or truly absent. Give blank=skip or blank=absent."
)

Value = (
    Annotated[str, Meta(max_length=MAX_VALUE_LENGTH)]
    | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    | Annotated[float, Meta(ge=-MAX_NUMBER, le=MAX_NUMBER)]
    | bool
    | None
)
Id = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]


class Output(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    value: Value = None
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    routed: bool = False


class Content(Struct, gc=False):
    """The part of a prediction that is stored as one JSON document."""

    features: dict[str, Value]
    fields: dict[str, Output]


class PredictionRecord(Struct, forbid_unknown_fields=True, gc=False):
    id: Id
    timestamp: datetime
    fields: dict[str, Output]
    features: dict[str, Value] = {}
    document_class: Name = ""
    model_version: Name = ""
    latency_ms: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    error: bool = False
    url: Annotated[str, Meta(max_length=MAX_URL_LENGTH)] = ""


class LabelRecord(Struct, forbid_unknown_fields=True, gc=False):
    """An audit label or, with a source, a correction."""

    id: Id
    field: str
    value: Value
    labelled_at: datetime | None = None
    reviewer: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""
    inclusion_probability: Annotated[float, Meta(ge=1e-6, le=1)] | None = None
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
    # The labels in the truth columns of a model's log.
    truths: "Batch[LabelRecord] | None" = None

    def extend(self, other: "Batch[Record]") -> None:
        self.records += other.records
        self.rows += other.rows
        self.errors += other.errors
        self.notes = add_notes(self.notes, other.notes)
        if other.truths:
            self.truths = self.truths or Batch()
            self.truths.extend(other.truths)


def add_notes(notes: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys([*notes, *more]))[:MAX_LISTED_ERRORS]


class Refused(Exception):
    """The upload as a whole was turned down, and nothing of it was stored."""

    def __init__(self, detail: str, errors: list[RowError] | None = None, status: int = 400) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = errors or []
        self.status = status


def in_order(errors: list[RowError]) -> list[RowError]:
    """The errors that a reply lists."""
    return sorted(errors, key=lambda error: error.row or 0)[:MAX_LISTED_ERRORS]


def refusal(errors: list[RowError], status: int = 400, *, complete: bool = True) -> Refused:
    rows, listed = len({error.row for error in errors}), in_order(errors)
    count = f"{'' if complete else 'at least '}{rows:,} {'row is' if rows == 1 else 'rows are'}"
    return Refused(
        f"Nothing was stored: {count} refused. Row {listed[0].row}: {listed[0].message}", listed, status
    )


class Invalid(Exception):
    """One record is at fault; the others can still be read."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field

    def at(self, row: int) -> RowError:
        return RowError(row, self.field, self.message)


def shown(value: object) -> str:
    """A user's value, short and printable, for a message."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return repr(value[:60] + "…") if isinstance(value, str) and len(value) > 60 else repr(value)[:80]
