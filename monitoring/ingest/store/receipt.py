from dataclasses import dataclass, field

from monitoring.ingest.records import Refused, RowError

MAX_LISTED = 100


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


@dataclass
class Receipt:
    upload: int | None = None
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    pending: int = 0
    outdated: int = 0
    skipped: int = 0
    errors: list[RowError] = field(default_factory=list)
    outdated_rows: list[RowError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        names = ("created", "updated", "unchanged", "pending", "outdated", "skipped")
        return {name: getattr(self, name) for name in names}

    def reject(self, errors: list[RowError], request: Request, status: int = 400) -> None:
        """Refuses the upload over these rows, or notes them as skipped where the sender asked for that."""
        if not errors:
            return
        rows = len({error.row for error in errors})
        self.errors = sorted([*self.errors, *errors], key=lambda error: error.row or 0)[:MAX_LISTED]
        if not request.skip_errors:
            first = self.errors[0]
            count = "1 row is" if rows == 1 else f"{rows:,} rows are"
            raise Refused(
                f"Nothing was stored: {count} refused. Row {first.row}: {first.message}", self.errors, status
            )
        self.skipped += rows
