"""CSV, workbooks, Parquet and flat JSON, each as blocks of rows under a header."""

import csv
import pickle
import subprocess
import sys
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from monitoring.ingest import json_text
from monitoring.ingest.cells import ABSENT
from monitoring.ingest.columns import MAX_COLUMNS, Columns, listed
from monitoring.ingest.options import Options
from monitoring.ingest.records import Invalid, Refused, RowError, shown
from monitoring.ingest.source import MAX_RECORD_LENGTH, Source, check_count, check_size, lines

CELLS_A_BLOCK = 100_000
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
    text = chain(first, chain.from_iterable(pieces))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    read: list[Row] = []
    done = 0
    try:
        read.extend(islice(reader, found[separator][1] + 1))
        header, done = _names(read[-1] if read else []), len(read)
        while True:
            read = []
            read.extend(islice(reader, max(1, CELLS_A_BLOCK // max(len(header), 20))))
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
    damaged = Refused("The file is not a readable workbook. It may be damaged, or locked with a password.")
    with source.unpacked(options.limits) as path:
        size = path.stat().st_size
        if source.head().startswith(b"PK"):
            try:
                with zipfile.ZipFile(path) as archive:
                    size = sum(member.file_size for member in archive.infolist())
            except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
                raise damaged from error
        check_size(size, options.limits)
        script = Path(__file__).with_name("workbook.py")
        command = [sys.executable, "-P", str(script), str(path), str(200 * 2**20 + 6 * size), options.sheet]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
            assert reader.stdout
            try:
                while True:
                    name, cells, source.progress = pickle.load(reader.stdout)
                    yield name, cells
            except (EOFError, pickle.UnpicklingError):
                reader.wait()
            finally:
                reader.kill()
    if reader.returncode == 3:
        raise damaged
    if reader.returncode:
        raise Refused(
            "The workbook is damaged, or over the memory limit for a file of its size. "
            "Clear any cells far outside the table, or save it as CSV.",
            status=413,
        )


def parquet_blocks(source: Source, options: Options) -> Iterator[Block]:
    # Imported here because it would add a fifth of a second to every start.
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.unpacked(options.limits) as path:
        try:
            about = pq.read_metadata(path)
            check_count(about.num_rows, options.limits)
            groups = [about.row_group(index) for index in range(about.num_row_groups)]
            check_size(sum(group.total_byte_size for group in groups), options.limits)
            leaves = [about.schema.column(index) for index in range(about.num_columns)]
            # Repeated text stays packed until it has been measured.
            texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
            file = pq.ParquetFile(path, read_dictionary=texts, pre_buffer=False, buffer_size=2**16)
            flat = [leaf.path for leaf in leaves if not leaf.max_repetition_level]
            lists = tuple({leaf.path.split(".list.")[0]: 0 for leaf in leaves if leaf.max_repetition_level})
            if lists:
                raise Refused(
                    f"The Parquet columns {listed(lists)} hold lists or maps. Give each value a column."
                )
            done = size = 0
            for part in file.iter_batches(max(1, CELLS_A_BLOCK // max(len(flat), 20)), use_threads=False):
                table = pa.Table.from_batches([part])
                while any(pa.types.is_struct(kind) for kind in table.schema.types):
                    table = table.flatten()
                arrays = [column.chunk(0) for column in table.columns]
                size += sum(map(_unpacked_size, arrays))
                check_size(size, options.limits)
                rows = list(range(done + 1, done + 1 + len(table)))
                done += len(table)
                source.progress = done / about.num_rows
                yield Block(_names(table.column_names), rows, list(zip(*map(_cells, arrays), strict=True)))
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise Refused(
                f"The file is not readable Parquet: {str(error).replace(str(path), '')[:200]}"
            ) from error


def _unpacked_size(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return array.nbytes


def _cells(array: Any) -> list[Any]:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_floating(array.type):
        # Through text, a 32-bit 0.97 stays 0.97. NaN is how pandas writes a missing number.
        array = array if array.type == pa.float64() else array.cast(pa.string()).cast(pa.float64())
        array = pc.if_else(pc.is_nan(array), None, array)
    elif not (pa.types.is_integer(array.type) or pa.types.is_boolean(array.type)):
        array = array.cast(pa.string())
    return array.to_pylist()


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
