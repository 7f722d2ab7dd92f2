"""Made-up predictions, and the same ones as a file of each format."""

import csv
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from monitoring.ingest.grids import flattened

Document = dict[str, Any]


def documents(count: int, prefix: str = "doc", features: int = 10, fields: int = 8) -> Iterator[Document]:
    """By default about 880 bytes each as JSON, spread over the last 30 days."""
    random = Random(0)
    start = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=30)
    for number in range(count):
        yield {
            "id": f"{prefix}-{number:07}",
            "timestamp": (start + timedelta(seconds=number * 30 * 86_400 // count)).isoformat(),
            "document_class": "invoice",
            "model_version": "v12",
            "latency_ms": random.randrange(200, 2000),
            "features": {"language": random.choice(["en", "de", "fr"])}
            | {f"feature_{n}": round(random.random(), 4) for n in range(1, features)},
            "fields": {
                f"field_{n}": {
                    "value": f"{random.random() * 1000:.2f}",
                    "confidence": round(random.random(), 3),
                    "routed": random.random() < 0.1,
                }
                for n in range(fields)
            },
        }


def as_lines(records: Iterable[Document]) -> bytes:
    return msgspec.json.Encoder().encode_lines(records)


def write(path: Path, records: Iterator[Document]) -> Path:
    """In the format that the name ends in."""
    rows = (dict(flattened(record)) for record in records)
    if path.suffix == ".jsonl":
        with path.open("wb") as lines:
            lines.writelines(as_lines([record]) for record in records)
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(list(rows)), path)
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(_under_header(rows)):
                sheet.write_row(number, 0, row)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(_under_header(rows))
    return path


def _under_header(rows: Iterable[Document]) -> Iterator[list[Any]]:
    for number, row in enumerate(rows):
        if not number:
            yield list(row)
        yield list(row.values())
