"""An import of any size: read and check all of it, then store it part by part."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import msgspec

from monitoring.ingest.options import LABELS, PREDICTIONS, Options
from monitoring.ingest.reading import read
from monitoring.ingest.records import (
    MAX_LISTED_ERRORS,
    MAX_NAMES,
    Batch,
    LabelRecord,
    PredictionRecord,
    Refused,
    RowError,
    refusal,
)
from monitoring.ingest.settings import describe, reading_options
from monitoring.ingest.source import Source
from monitoring.ingest.spool import Spool
from monitoring.ingest.store import Part, Receipt, store
from monitoring.ingest.uploading import store_request
from monitoring.ingest.vendors import SERVICES
from monitoring.models.pipelines import Pipeline

# Starts a stage with a name and a total, and gives a function that takes how much is done.
Progress = Callable[[str, int], AbstractContextManager[Callable[[float], None]]]


class Destination(Protocol):
    def describe(self) -> dict[str, Any]: ...

    def send(
        self,
        kind: str,
        name: str,
        rows: list[int],
        bodies: list[bytes],
        given: dict[str, Any],
        part: Part | None,
    ) -> Receipt: ...


@dataclass
class Database:
    pipeline: Pipeline
    sender: str

    def describe(self) -> dict[str, Any]:
        return describe(self.pipeline)

    def send(
        self,
        kind: str,
        name: str,
        rows: list[int],
        bodies: list[bytes],
        given: dict[str, Any],
        part: Part | None,
    ) -> Receipt:
        record_type: Any = PredictionRecord if kind == PREDICTIONS else LabelRecord
        records = msgspec.json.Decoder(record_type).decode_lines(b"\n".join(bodies))
        return store(self.pipeline, kind, Batch(records, rows), store_request(self.sender, name, given, part))


class Unfinished(Exception):
    """An import stopped after some of it was stored."""

    def __init__(self, upload: int, done: int, total: int) -> None:
        super().__init__(
            f"The import is unfinished: at least {done:,} of {total:,} records are stored, as upload {upload}. "
            "Run the same command again to finish it, or undo that upload."
        )


@dataclass
class Import:
    destination: Destination
    kind: str
    path: Path
    given: dict[str, Any]
    progress: Progress
    # What reading found, before anything was sent.
    found: Receipt = field(default_factory=Receipt)

    def run(self) -> Receipt:
        known = self.destination.describe()
        options = reading_options(self.kind, known, self.given, limits=None)
        with closing(Spool()) as records, closing(Spool()) as truths:
            self._read(options, records, truths)
            spools = {self.kind: records} | ({LABELS: truths} if truths.count else {})
            # One part is stored whole or not at all. With more, every part is tried first.
            if self.given["dry_run"] or truths.count or not records.fits_one_part:
                receipts = [self._check(kind, spool) for kind, spool in spools.items()]
            if not self.given["dry_run"]:
                receipts = [self._store(kind, spool) for kind, spool in spools.items()]
        receipts[0].add(self.found)
        if truths.count:
            receipts[0].attach(receipts[1], self.given["dry_run"])
        return receipts[0]

    def _read(self, options: Options, records: Spool, truths: Spool) -> None:
        errors: list[RowError] = []
        names = {"fields": set(options.fields), "features": set(options.features)}
        with self.progress("Reading", 100) as advance:
            for batch, share in self._batches(options):
                records.add(batch)
                truths.add(batch.truths or Batch())
                self.found.skip(batch.errors)
                self.found.add(Receipt(notes=batch.notes))
                errors += [] if self.given["on_error"] == "skip" else batch.errors
                if len(errors) > MAX_LISTED_ERRORS:
                    raise refusal(errors, complete=False)
                for noun, seen in names.items() if self.kind == PREDICTIONS else ():
                    seen.update(*(getattr(record, noun) for record in batch.records))
                    if len(seen) > MAX_NAMES:
                        raise Refused(f"The {noun} would be over the limit of {MAX_NAMES} a pipeline.")
                advance(100 * share)
        if errors:
            raise refusal(errors)

    def _batches(self, options: Options) -> Iterator[tuple[Batch, float]]:
        if not self.path.is_dir():
            source = Source(self.path, self.path.name)
            yield from ((batch, source.progress) for batch in read(source, options))
            return
        if not options.format or (options.id and options.format in SERVICES):
            raise Refused(
                "A folder is read as one reply a file, named by its id. Give format=NAME and no id."
            )
        files = sorted(p for p in self.path.rglob("*") if p.name.lower().endswith((".json", ".json.gz")))
        files = [file for file in files if file.is_file() and not file.name.startswith(".")]
        if not files:
            raise Refused("The folder holds no .json file.")
        # In a folder, a row is a file.
        for number, file in enumerate(files, 1):
            name = str(file.relative_to(self.path))
            try:
                batches = list(read(Source(file, name), options))
            except Refused as refused:
                batches = [Batch(errors=refused.errors or [RowError(None, None, refused.detail)])]
            for batch in batches:
                errors = [RowError(number, error.field, f"{name}: {error.message}") for error in batch.errors]
                yield replace(batch, rows=[number] * len(batch.rows), errors=errors), number / len(files)

    def _check(self, kind: str, spool: Spool) -> Receipt:
        total, done = Receipt(), 0
        with self.progress("Checking", spool.count) as advance:
            for rows, bodies in spool.parts():
                total.add(self._send(kind, rows, bodies, None, dry_run=True))
                done += len(rows)
                advance(done)
        return total

    def _store(self, kind: str, spool: Spool) -> Receipt:
        # The same records make the same key, which is how a second run finds the first one's upload.
        key = hashlib.sha256(kind.encode() + spool.digest.digest()).hexdigest()
        total, done = Receipt(), 0
        try:
            with self.progress("Storing", spool.count) as advance:
                for number, (rows, bodies) in enumerate(spool.parts(), 1):
                    last = done + len(rows) == spool.count
                    total.add(self._send(kind, rows, bodies, Part(key, number, last)))
                    done += len(rows)
                    advance(done)
        except (Exception, KeyboardInterrupt) as error:
            if total.upload is None:
                raise
            raise Unfinished(total.upload, done, spool.count) from error
        return total

    def _send(
        self, kind: str, rows: list[int], bodies: list[bytes], part: Part | None, **changes: Any
    ) -> Receipt:
        # The mapping belongs to the file's own kind, not to the labels in its truth columns.
        given = self.given | changes | ({} if kind == self.kind else {"mapping": None})
        return self.destination.send(kind, self.path.name, rows, bodies, given, part)
