from dataclasses import dataclass, field
from typing import NamedTuple

from monitoring.ingest.records import MAX_LISTED_ERRORS, LabelRecord, RowError, add_notes, in_order, refusal

COUNTS = ("created", "updated", "unchanged", "pending", "outdated", "skipped")


class Part(NamedTuple):
    """One of the requests of an import, which share a key and are numbered from 1."""

    key: str
    number: int
    last: bool


@dataclass(frozen=True)
class Request:
    """Who sends an upload, and what they allow it to do."""

    sender: str
    name: str = ""
    replace: bool = False
    may_replace_audited: bool = False
    reason: str = ""
    skip_errors: bool = False
    dry_run: bool = False
    part: Part | None = None
    # What a customer has said or been told is not for staff to undo.
    final: bool = False
    # To be saved for the next upload.
    mapping: dict[str, str] = field(default_factory=dict)
    positive_class: str = ""


@dataclass
class Receipt:
    upload: int | None = None
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    pending: int = 0
    outdated: int = 0
    skipped: int = 0
    not_counted: int = 0
    errors: list[RowError] = field(default_factory=list)
    outdated_rows: list[RowError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # For the truth columns of a model's log, which become an upload of their own.
    labels: "Receipt | None" = None

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in COUNTS}

    def reject(self, errors: list[RowError], request: Request, status: int = 400) -> None:
        """Refuses the upload over these rows, or notes them as skipped where the sender asked for that."""
        if errors and not request.skip_errors:
            raise refusal(errors, status)
        self.skip(errors)

    def skip(self, errors: list[RowError]) -> None:
        self.errors = in_order([*self.errors, *errors])
        self.skipped += len({(error.row, error.field) for error in errors})

    def outdate(self, row: int, label: LabelRecord, why: str) -> None:
        self.outdated += 1
        if len(self.outdated_rows) < MAX_LISTED_ERRORS:
            self.outdated_rows.append(RowError(row, label.field, f"“{label.id}” {why}"))

    def add(self, other: "Receipt") -> None:
        self.upload = other.upload or self.upload
        for name in (*COUNTS, "not_counted"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.errors = in_order([*self.errors, *other.errors])
        self.outdated_rows = in_order([*self.outdated_rows, *other.outdated_rows])
        self.notes = add_notes(self.notes, other.notes)

    def attach(self, labels: "Receipt", dry_run: bool) -> None:
        if dry_run:  # They only seem to wait, because their predictions were not stored.
            labels.created, labels.pending = labels.created + labels.pending, 0
        self.labels = labels
