"""Empty tables with a pipeline's own columns, to fill in and upload."""

import csv
import io
from collections.abc import Sequence

import xlsxwriter

from monitoring.ingest.columns import LABEL_KEYS, PREDICTION_KEYS, loosely

TEMPLATES = {
    "predictions": "Predictions",
    "labels-wide": "Labels, a row a document",
    "labels-long": "Labels, a row a field",
    "corrections": "Corrections",
}


def header_of(template: str, fields: Sequence[str], features: Sequence[str]) -> list[str]:
    fields = fields or ["total"]
    # A bare name could be taken for a formula, or for another kind of column.
    wide = [n if n[0].isalnum() and loosely(n) not in LABEL_KEYS else f"fields.{n}.value" for n in fields]
    outputs = [f"fields.{name}.{part}" for name in fields for part in ("value", "confidence", "routed")]
    return {
        "predictions": [*PREDICTION_KEYS, *(f"features.{name}" for name in features), *outputs],
        "labels-wide": ["id", *wide],
        "labels-long": ["id", "field", "value", "labelled_at", "reviewer"],
        "corrections": ["id", "field", "value", "source", "labelled_at", "reviewer"],
    }[template]


def as_csv(header: list[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(header)
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(header: list[str]) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        # As text, 007 and 03/04 stay as they are typed.
        sheet.set_column(0, len(header) - 1, 24, book.add_format({"num_format": "@"}))
        sheet.write_row(0, 0, header, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 1)
    return file.getvalue()
