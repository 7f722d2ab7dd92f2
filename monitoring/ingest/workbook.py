"""Prints a workbook's rows as pickles. It runs as a process of its own, under a memory cap.

A workbook of a few kilobytes can ask for gigabytes, with one cell in the far corner or one long text
used a million times, and the library that reads it aborts the process when memory runs out.
"""

import contextlib
import pickle
import resource
import sys
from collections.abc import Iterator, Sequence
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

DAMAGED = 3
CELLS_A_BLOCK = 100_000


def _plain(cell: object) -> object:
    if isinstance(cell, float):
        # Spreadsheets show 15 digits; the rest is binary noise, as in 0.1 + 0.2.
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else float(f"{cell:.15g}")
    return cell.value if isinstance(cell, CellError) else cell


def main(path: str, memory: int, wanted: str) -> None:
    with contextlib.suppress(ValueError):  # macOS takes no such cap.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open(path, "rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for about in book.sheets_metadata:
        chosen = about.name == wanted if wanted else about.visible == SheetVisibleEnum.Visible
        if not chosen or about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.end is None:
            continue
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        done = 0
        size = max(50, CELLS_A_BLOCK // sheet.width)
        while block := [[_plain(cell) for cell in row] for row in islice(rows, size)]:
            done += len(block)
            pickle.dump((about.name, block, done / (sheet.end[0] + 1)), sys.stdout.buffer)


if __name__ == "__main__":
    try:
        main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    except CalamineError:
        sys.exit(DAMAGED)
