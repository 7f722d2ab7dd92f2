"""Turns a workbook or a Parquet file into pickled rows, as a process of its own under a memory cap.

A file of a few kilobytes can ask for gigabytes, with one cell in the far corner or one long text used
a million times, and the libraries that read it may abort the process when memory runs out.
"""

import contextlib
import pickle
import resource
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO

CELLS_A_BLOCK = 100_000

# The sheet's or the columns' names, some rows, and the share of the file that has been read.
Part = tuple[Any, list[Any], float]


class Unreadable(Exception):
    pass


def workbook(file: BinaryIO, wanted: str) -> Iterator[Part]:
    # Each library is imported only by the process that needs it.
    import python_calamine as calamine

    def plain(cell: object) -> object:
        if isinstance(cell, float):
            # Spreadsheets show 15 digits; the rest is binary noise, as in 0.1 + 0.2.
            return int(cell) if cell.is_integer() and abs(cell) < 1e15 else float(f"{cell:.15g}")
        return cell.value if isinstance(cell, calamine.CellError) else cell

    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        for about in book.sheets_metadata:
            chosen = about.name == wanted if wanted else about.visible == calamine.SheetVisibleEnum.Visible
            if not chosen or about.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.end is None:
                continue
            rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
            done = 0
            size = max(50, CELLS_A_BLOCK // sheet.width)
            while block := [[plain(cell) for cell in row] for row in islice(rows, size)]:
                done += len(block)
                yield about.name, block, done / (sheet.end[0] + 1)
    except calamine.CalamineError as error:
        raise Unreadable(
            f"The file is not a readable workbook ({str(error)[:200]}). "
            "It may be damaged, be locked with a password, or have a cell far outside the table."
        ) from error


def parquet(stream: BinaryIO) -> Iterator[Part]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def cells(column: Any) -> list[Any]:
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_floating(column.type):
            # Through text, a 32-bit 0.97 stays 0.97. NaN is how pandas writes a missing number.
            column = column if column.type == pa.float64() else column.cast(pa.string()).cast(pa.float64())
            return [number if number == number else None for number in column.to_pylist()]
        typed = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        return (column if typed else column.cast(pa.string())).to_pylist()

    try:
        file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=2**16)
        for leaf in file.schema:
            if leaf.max_repetition_level:
                name = leaf.path.split(".list.")[0][:60]
                raise Unreadable(
                    f"The Parquet column {name!r} holds lists or maps. Give each value a column."
                )
        done = 0
        for part in file.iter_batches(max(1, CELLS_A_BLOCK // max(len(file.schema), 20)), use_threads=False):
            table = pa.Table.from_batches([part])
            while any(pa.types.is_struct(kind) for kind in table.schema.types):
                table = table.flatten()
            done += len(table)
            yield table.column_names, list(map(cells, table.columns)), done / file.metadata.num_rows
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise Unreadable(f"The file is not readable Parquet: {str(error)[:200]}") from error


def main(memory: str, kind: str, sheet: str = "") -> None:
    with contextlib.suppress(ValueError):  # macOS takes no such cap.
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory), int(memory)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    file = sys.stdin.buffer
    file.seek(0)
    try:
        for part in workbook(file, sheet) if kind == "workbook" else parquet(file):
            pickle.dump(part, sys.stdout.buffer)
    except Unreadable as error:
        pickle.dump(str(error), sys.stdout.buffer)


if __name__ == "__main__":
    main(*sys.argv[1:])
