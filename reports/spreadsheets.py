"""Evidence as CSV, and as a workbook whose formulas give the figures."""

import csv
import io

from django.core.exceptions import ValidationError

from monitoring.stats.metrics import METRICS
from reports.evidence import Cell, Evidence, Result

MOST_SHEET_ROWS = 1_048_575
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
MEANINGS = {
    "document": "The prediction's id.",
    "date": "The prediction's date, in the customer's time zone.",
    "excluded": "Whether an agreed exclusion covers the row.",
    "stratum": "The group that the document was drawn from; 0 where the pipeline brings its own sample.",
    "inclusion_probability": "The document's chance of being picked for audit.",
    "outcome": "correct, wrong, missed, invented or absent (rightly empty); outstanding if drawn but not yet audited.",
    "overturned_from": "What an earlier audit found, where that error has since gone or shrunk.",
    "numerator": "What the row adds above the line: 1 for a hit, or the error (squared, for RMSE).",
    "denominator": "What the row adds below the line; 0 where the metric does not count it.",
    "latency_ms": "A processing time, rounded up to three digits. Its weight is the number of documents.",
    "weight": "0 outside the figure. For an audit, 1 / inclusion_probability, raised for outstanding audits "
    "of its stratum, and for a brought sample that shares its window with a drawn one.",
}


def as_csv(evidence: Evidence) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([evidence.columns, *([_inert(cell) for cell in row] for row in evidence.rows)])
    return text.getvalue().encode("utf-8-sig")  # Excel reads UTF-8 only after this mark.


def _inert(cell: Cell) -> Cell:
    """An apostrophe keeps a spreadsheet from running users' text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def as_xlsx(evidence: Evidence) -> bytes:
    import xlsxwriter  # Kept off the import path of pages.

    if len(evidence.rows) > MOST_SHEET_ROWS:
        raise ValidationError(f"A sheet holds {MOST_SHEET_ROWS:,} rows, and this has more. Take the CSV.")
    file = io.BytesIO()
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        heading = book.add_format({"bold": True, "bottom": 1})
        number = book.add_format(
            {"num_format": "0.0000%" if METRICS[evidence.metric].share else "#,##0.0000"}
        )

        figures = book.add_worksheet("Figures")
        figures.set_column(0, 0, 42)
        figures.set_column(1, 5, 16)
        figures.write_string(0, 0, evidence.title, book.add_format({"bold": True, "font_size": 14}))
        figures.write_row(2, 0, ["Figure", "From", "To", "As stated", "By formula", "Weight column"], heading)
        for row, result in enumerate(evidence.results, start=3):
            for column, words in enumerate(
                (result.name, result.first, result.last, result.display or "No data")
            ):
                figures.write_string(row, column, str(words))
            if result.value is not None:
                figures.write_array_formula(row, 4, row, 4, _formula(evidence, result), number, result.value)
            figures.write_string(row, 5, result.column)
        row = len(evidence.results) + 4
        figures.write_row(row, 0, ["Column", "Meaning", "", "", "", ""], heading)
        for offset, name in enumerate((name for name in evidence.columns if name in MEANINGS), start=1):
            figures.write_row(row + offset, 0, [name, MEANINGS[name]])

        sheet = book.add_worksheet("Evidence")
        sheet.set_column(0, len(evidence.columns) - 1, 18)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(evidence.rows), len(evidence.columns) - 1)
        sheet.write_row(0, 0, evidence.columns, heading)
        # By type, since `write` would still take "{=...}" for a formula.
        writers = {str: sheet.write_string, bool: sheet.write_boolean}
        for row, cells in enumerate(evidence.rows, start=1):
            for column, cell in enumerate(cells):
                if cell != "":
                    writers.get(type(cell), sheet.write_number)(row, column, cell)
    return file.getvalue()


def _formula(evidence: Evidence, result: Result) -> str:
    def cells(name: str) -> str:
        letter = chr(ord("A") + evidence.columns.index(name))
        return f"Evidence!{letter}2:{letter}{len(evidence.rows) + 1}"

    weights = cells(result.column)
    if evidence.metric == "latency_p95":
        times = cells("latency_ms")
        return f'=MIN(IF(100*SUMIF({times},"<="&{times},{weights})>=95*SUM({weights}),{times}))'
    share = f"SUMPRODUCT({weights},{cells('numerator')})/SUMPRODUCT({weights},{cells('denominator')})"
    return f"=SQRT({share})" if evidence.metric == "rmse" else f"={share}"


FORMATS = {
    "csv": (as_csv, "text/csv; charset=utf-8"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}
