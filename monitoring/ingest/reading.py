"""The one way from a file to batches of records, for the API, the command and the page."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from monitoring.ingest import grids, json_text, vendors
from monitoring.ingest.checks import Checker
from monitoring.ingest.columns import Columns
from monitoring.ingest.grids import Block
from monitoring.ingest.options import PREDICTIONS, Options
from monitoring.ingest.records import Batch, Invalid, Refused
from monitoring.ingest.source import Source, check_count, check_size
from monitoring.ingest.tables import TableReader
from monitoring.ingest.times import Clock

# Excel may write out every row of a sheet that was ever formatted.
SHEET_ROWS = 2**20
_BINARY_TABLES = {
    b"PK\x03\x04": grids.workbook_blocks,
    b"\xd0\xcf\x11\xe0": grids.workbook_blocks,
    b"PAR1": grids.parquet_blocks,
}


def read(source: Source, options: Options) -> Iterator[Batch]:
    """Faults of single rows are in the batches. A fault of the whole file raises `Refused`, at any point."""
    check_size(source.size, options.limits)
    if options.format:
        batches = vendors.read(source, options)
    elif blocks(source, options) is None:
        batches = _records(source, options)
    else:
        batches = TableReader(options, lambda: _counted(source, options)).batches()
    count = 0
    for batch in batches:
        count += len(batch.records) + len(batch.errors)
        check_count(count, options.limits)
        yield batch


def blocks(source: Source, options: Options) -> Iterator[Block] | None:
    """The file as a table, or None where it holds JSON records. Its content decides, not its name."""
    if reader := _BINARY_TABLES.get(source.head()[:4]):
        return reader(source, options)
    start = next((piece for piece in source.text(options) if piece.strip()), "")
    if not start:
        raise Refused("The file is empty.")
    named_json = "json" in source.media_type or ".json" in source.name.lower()
    if not (json_text.looks_like_json(start) or named_json):
        return grids.csv_blocks(source, options)
    if name := vendors.recognise(start[:3000], options):
        raise Refused(f"The file looks like output of {vendors.FORMATS[name]}. Give format={name}.")
    if _is_flat(start, options):
        return grids.flat_json_blocks(json_text.items(source.text(options)))
    return None


def _counted(source: Source, options: Options) -> Iterator[Block]:
    """Empty rows make no records, but take time all the same."""
    rows = 0
    for block in blocks(source, options) or ():
        rows += len(block.rows)
        if options.limits and rows > SHEET_ROWS:
            raise Refused(
                f"The table is over the limit of {SHEET_ROWS:,} rows, with the empty ones.", status=413
            )
        yield block


def _is_flat(start: str, options: Options) -> bool:
    """Whether the first objects are rows of a table, whose keys are its columns."""
    records = []
    with suppress(Refused):
        for text in islice(next(json_text.items(iter([start[:20_000]])), ([], []))[1], 10):
            with suppress(Invalid):
                records.append(json_text.parse(text))
    objects = [record for record in records if isinstance(record, dict)]
    for_predictions = options.kind == PREDICTIONS
    own_keys = {"fields"} if for_predictions else {"field", "value"}
    if not objects or any(own_keys <= record.keys() for record in objects):
        return False
    targets = {Columns(options).target(key) for key in objects[0]}
    if for_predictions:
        return None in targets or any(target and target.startswith("fields.") for target in targets)
    return {"field", "value"} <= targets or not {"field", "value"} & targets


def _records(source: Source, options: Options) -> Iterator[Batch]:
    key = "timestamp" if options.kind == PREDICTIONS else "labelled_at"

    def times() -> Iterator[tuple[int, object]]:
        for rows, texts in json_text.items(source.text(options)):
            for row, text in zip(rows, texts, strict=True):
                with suppress(Invalid, AttributeError):
                    yield row, json_text.parse(text).get(key)

    checker, count = Checker(options, Clock(key, options, times)), 0
    for rows, texts in json_text.items(source.text(options)):
        count += len(rows)
        check_count(count, options.limits)
        yield checker.batch(rows, texts)
