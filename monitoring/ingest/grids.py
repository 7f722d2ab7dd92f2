"""CSV, workbooks, Parquet and flat JSON, each as blocks of rows under a header."""

import csv
import os
import pickle
import subprocess
import sys
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from typing import IO, Any

from monitoring.ingest import json_text, unpacker
from monitoring.ingest.cells import ABSENT
from monitoring.ingest.columns import MAX_COLUMNS, Columns, listed
from monitoring.ingest.options import Options
from monitoring.ingest.records import Invalid, Refused, RowError, shown
from monitoring.ingest.source import MAX_RECORD_LENGTH, Source, check_record_length, check_size, lines
from monitoring.ingest.unpacker import CELLS_A_BLOCK

PARQUET_MEMORY = 400 * 2**20
MAX_WORKBOOK_MEMORY = 4 * 2**30
ROWS_ABOVE_HEADER = 30
SEPARATORS = ",;\t|"
Row = Sequence[Any]

# Long cells are refused by row, later, with the limit that they break.
csv.field_size_limit(MAX_RECORD_LENGTH)


@dataclass
class Block:
    header: tuple[str, ...]
    rows: list[int]
    cells: list[Row]
    errors: list[RowError] = field(default_factory=list)
    # What `1.234` means when nothing in the file tells; unknown where semicolons hint at decimal commas.
    usual_mark: str = "."
    from_workbook: bool = False


def _names(row: Row) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip() for cell in row)


def _find_header(top: Sequence[Row], columns: Columns) -> tuple[tuple[int, int], int]:
    """A score and a place: the first row that names an id, or else the first as full as most rows are."""
    named = [[name for name in _names(row[: MAX_COLUMNS + 1]) if name] for row in top]
    targets = [[target for name in names if (target := columns.target(name[:300]))] for names in named]
    if with_id := [place for place, found in enumerate(targets) if "id" in found]:
        place = max(with_id, key=lambda place: len(set(targets[place])))
        return (1, len(named[place])), place
    widths = Counter(len(names) for names in named if names)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    return (0, usual), next((place for place, names in enumerate(named) if len(names) >= usual), 0)


def csv_blocks(source: Source, options: Options) -> Iterator[Block]:
    pieces = lines(source.text(options))
    first = next(pieces, [])
    if any("\x00" in line for line in first[:1]):
        raise Refused(
            "The file is not a table or JSON: it starts with binary data. "
            "If it is UTF-16 text without a byte-order mark, give encoding=utf-16le."
        )
    columns, found = Columns(options), {}
    for separator in SEPARATORS:
        top = csv.reader(first[:ROWS_ABOVE_HEADER], delimiter=separator, skipinitialspace=True)
        found[separator] = _find_header([row[: MAX_COLUMNS + 1] for row in top], columns)
    separator = max(found, key=lambda separator: found[separator][0])
    # Characters that went to the reader since it last gave a block.
    taken = 0
    done = 0
    read: list[Row] = []

    def text() -> Iterator[str]:
        nonlocal taken
        for piece in chain([first], pieces):
            check_record_length(taken, done + len(read) + 1)
            taken += sum(map(len, piece))
            yield from piece

    reader = csv.reader(text(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        read.extend(islice(reader, found[separator][1] + 1))
        header, done = _names(read[-1] if read else []), len(read)
        while True:
            read, taken = [], 0
            for row in islice(reader, max(1, CELLS_A_BLOCK // max(len(header), 20))):
                read.append(row)
                if taken:
                    break
            rows = list(range(done + 1, done + 1 + len(read)))
            yield Block(header, rows, read, usual_mark="" if separator == ";" else ".")
            if not read:
                return
            done += len(read)
    except csv.Error as error:
        message = f'A quoted cell does not end where it should ({error}). Inside quotes, write " as "".'
        raise Refused(
            "The file is not valid CSV.", [RowError(done + len(read) + 1, None, message)]
        ) from error


def workbook_blocks(source: Source, options: Options) -> Iterator[Block]:
    columns = Columns(options)
    chosen, unrecognised = "", list[Block]()
    for name, parts in groupby(_sheet_parts(source, options), key=lambda part: part[0]):
        blocks = (cells for _, cells in parts)
        first = next(blocks)
        (has_id, _), place = _find_header(first[:ROWS_ABOVE_HEADER], columns)
        header, done = _names(first[place]), place + 1
        if has_id and chosen:
            raise Refused(
                f"The sheets {listed([chosen, name])} both hold a table. Choose one with sheet=NAME."
            )
        for cells in chain([first[place + 1 :]], blocks):
            block = Block(header, list(range(done + 1, done + 1 + len(cells))), cells, from_workbook=True)
            if not has_id:
                unrecognised = [max([*unrecognised, block], key=lambda block: len(block.header))]
                break
            chosen, done = name, done + len(cells)
            yield block
    if not chosen and not unrecognised:
        raise Refused(
            f"The workbook has no sheet {shown(options.sheet) + ' ' if options.sheet else ''}with data."
        )
    if not chosen:
        yield from unrecognised


def _sheet_parts(source: Source, options: Options) -> Iterator[tuple[str, list[Row]]]:
    with source.unpacked(options.limits) as file:
        size = file.tell()
        # The older formats are not zipped, and a damaged file is for the reader to report.
        with (
            suppress(zipfile.BadZipFile, NotImplementedError, ValueError, OSError),
            zipfile.ZipFile(file) as zipped,
        ):
            size = sum(member.file_size for member in zipped.infolist())
        check_size(size, options.limits)
        # A sheet is held whole.
        memory = min(200 * 2**20 + 6 * size, MAX_WORKBOOK_MEMORY)
        yield from _unpacked(source, file, memory, "workbook", options.sheet)


def parquet_blocks(source: Source, options: Options) -> Iterator[Block]:
    done = 0
    with source.unpacked(options.limits) as file:
        for names, columns in _unpacked(source, file, PARQUET_MEMORY, "parquet"):
            cells: list[Row] = list(zip(*columns, strict=True))
            yield Block(_names(names), list(range(done + 1, done + 1 + len(cells))), cells)
            done += len(cells)


def _unpacked(
    source: Source, file: IO[bytes], memory: int, *arguments: str
) -> Iterator[tuple[Any, list[Any]]]:
    command = [sys.executable, "-P", unpacker.__file__, str(memory), *arguments]
    # Otherwise both libraries reserve memory that they never use, which counts against the cap.
    frugal = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, stdin=file, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=frugal
    ) as reader:
        assert reader.stdout
        try:
            while not isinstance(part := pickle.load(reader.stdout), str):
                names, cells, source.progress = part
                yield names, cells
            raise Refused(part)
        except (EOFError, pickle.UnpicklingError):
            reader.wait()
        finally:
            reader.kill()
    if reader.returncode:
        raise Refused(
            f"The file is damaged, or unpacks to over the limit of {memory // 2**20:,} MB of memory. "
            "Clear any cells far outside the table, or save it as CSV.",
            status=413,
        )


def flat_json_blocks(items: Iterable[json_text.Items]) -> Iterator[Block]:
    """Objects whose keys are column names, as in a model's log or wide labels."""
    for rows, texts in items:
        blocks: dict[tuple[str, ...], Block] = {}
        errors = []
        for row, text in zip(rows, texts, strict=True):
            try:
                record = dict(flattened(json_text.parse(text)))
            except Invalid as fault:
                errors.append(fault.at(row))
                continue
            header = tuple(record)
            block = blocks.get(header) or blocks.setdefault(header, Block(_names(header), [], []))
            block.rows.append(row)
            block.cells.append(list(record.values()))
        if errors:
            yield Block((), [], [], errors)
        yield from blocks.values()


def flattened(record: Any, prefix: str = "", depth: int = 3) -> Iterator[tuple[str, Any]]:
    if not isinstance(record, dict):
        raise Invalid(f"A record is a JSON object, not {shown(record)}.")
    for key, value in record.items():
        if isinstance(value, dict) and depth > 1:
            yield from flattened(value, f"{prefix}{key}.", depth - 1)
        elif isinstance(value, dict | list):
            yield prefix + key, type(value)()
        elif any(
            0xD800 <= ord(c) <= 0xDFFF for text in (key, str(value)) if not text.isascii() for c in text
        ):
            raise Invalid("The text holds half of a surrogate pair, which cannot be stored.")
        else:
            yield prefix + key, ABSENT if value is None else value
