"""Writes tables in each format, and reads files as an upload would."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from monitoring.ingest.options import Options
from monitoring.ingest.reading import read
from monitoring.ingest.records import Batch
from monitoring.ingest.source import Source
from tests.factories import NOON


def as_csv(rows, separator=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def as_xlsx(*sheets):
    file = io.BytesIO()
    settings = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, settings | {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def as_parquet(rows):
    file = io.BytesIO()
    table = (
        rows
        if isinstance(rows, pa.Table)
        else pa.table({name: cells for name, *cells in zip(*rows, strict=True)})
    )
    pq.write_table(table, file, compression="zstd")
    return file.getvalue()


def read_all(content, kind="predictions", name="", **options):
    content = content.encode() if isinstance(content, str) else content
    whole = Batch()
    for batch in read(Source(content, name), Options(kind, now=NOON, **options)):
        for part in ("records", "rows", "errors", "notes"):
            getattr(whole, part).extend(getattr(batch, part))
    return whole


def records(content, kind="predictions", **options):
    batch = read_all(content, kind, **options)
    assert batch.errors == []
    return batch.records
