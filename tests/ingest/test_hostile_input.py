"""Small files that unpack to far too much are refused before they take that much."""

import gzip
import io
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from monitoring.ingest.options import REQUEST_LIMITS, Options
from monitoring.ingest.records import Refused, refusal
from monitoring.ingest.source import Source
from monitoring.ingest.uploading import read_whole
from tests.ingest.files import as_xlsx

HEADER = ["id", "timestamp", "fields.total.value"]
CSV = ",".join(HEADER).encode() + b"\n"


def gigabyte_of(unit, start=b""):
    return gzip.compress(start) + gzip.compress(unit * (2**20 // len(unit))) * 1024


def far_corner():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write(5000, 16_000, "x")
    return file.getvalue()


def repeated_parquet_text():
    file, text = io.BytesIO(), pa.DictionaryArray.from_arrays([0] * 5000, ["x" * 500_000])
    pq.write_table(pa.table(dict.fromkeys(HEADER, text)), file, store_schema=False)
    return file.getvalue()


def repeated_anchor():
    entity = {"type": "total", "textAnchor": {"textSegments": [{"endIndex": 10**6}] * 1000}}
    return json.dumps({"text": "x" * 10**6, "entities": [entity]}).encode()


FILES = {
    "spaces": (lambda: gigabyte_of(b" "), "", "50 MB"),
    "one line": (lambda: gigabyte_of(b",", CSV), "", "4 MB a record"),
    "one row of many lines": (lambda: gigabyte_of(b'"' + b"x" * 99 + b'\n",', CSV), "", "4 MB a record"),
    "deep": (lambda: gigabyte_of(b"["), "", "nested too deeply"),
    "many records": (lambda: gigabyte_of(b"{},", b"["), "", "100,000 records"),
    "many tasks": (lambda: gigabyte_of(b"{},", b"["), "label-studio", "100,000 records"),
    "many values": (lambda: gigabyte_of(b"{},", b'{"Blocks": ['), "textract", "2,000,000 values"),
    "repeated anchor": (repeated_anchor, "google", "4,096 characters"),
    "far corner": (far_corner, "", "far outside"),
    "repeated cell": (lambda: as_xlsx([HEADER, *[["x" * 32_000] * 3] * 4000]), "", "over the limit"),
    "repeated Parquet text": (repeated_parquet_text, "", "over the limit"),
}


@pytest.mark.parametrize(("make", "vendor", "words"), FILES.values(), ids=FILES)
def test_it_is_refused_in_little_memory(make, vendor, words):
    source = Source(make())
    kind = "labels" if vendor == "label-studio" else "predictions"
    options = Options(kind, format=vendor, limits=REQUEST_LIMITS)
    tracemalloc.start()
    try:
        with pytest.raises(Refused, match=words):
            raise refusal(read_whole(source, options, skip_errors=False).errors)
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def test_empty_rows_have_a_limit_too(monkeypatch):
    monkeypatch.setattr("monitoring.ingest.reading.SHEET_ROWS", 10_000)
    with pytest.raises(Refused, match="with the empty ones"):
        read_whole(Source(gigabyte_of(b"\n", CSV)), Options("predictions", limits=REQUEST_LIMITS), False)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_tightly_packed_parquet_is_still_read(encoding):
    file, table = io.BytesIO(), pa.table({"id": ["007"], "total": ["1.50"]})
    pq.write_table(table, file, use_dictionary=False, column_encoding=encoding)
    (label,) = read_whole(Source(file.getvalue()), Options("labels", limits=REQUEST_LIMITS), False).records
    assert (label.id, label.value) == ("007", "1.50")
