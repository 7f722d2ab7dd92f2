"""Holds a large file's checked records on disk, and hands them back in parts."""

import hashlib
import sqlite3
from collections.abc import Iterator

import msgspec

from monitoring.ingest.records import Batch

PART_RECORDS = 10_000
PART_BYTES = 8 * 2**20

# In the order of the file, except that all records of one id follow its first.
_IN_ORDER = """
    SELECT id, row, body
    FROM (SELECT id, min(rowid) AS first FROM records GROUP BY id ORDER BY first LIMIT -1) AS documents
    CROSS JOIN records USING (id)
"""
_encode = msgspec.json.Encoder().encode


class Spool:
    """No id is split between parts, so checking each part alone finds all that contradicts within the file."""

    def __init__(self) -> None:
        # With no name, SQLite keeps a temporary file that goes with the process, however that ends.
        self.store = sqlite3.connect("")
        self.store.execute("PRAGMA journal_mode=OFF")
        self.store.execute("CREATE TABLE records (id TEXT, row INTEGER, body BLOB)")
        self.digest = hashlib.sha256()
        self.count = self.size = 0

    def add(self, batch: Batch) -> None:
        bodies = list(map(_encode, batch.records))
        self.digest.update(b"".join(bodies))
        self.count += len(bodies)
        self.size += sum(map(len, bodies))
        ids = [record.id for record in batch.records]
        self.store.executemany(
            "INSERT INTO records VALUES (?, ?, ?)", zip(ids, batch.rows, bodies, strict=True)
        )

    @property
    def fits_one_part(self) -> bool:
        return self.count <= PART_RECORDS and self.size <= PART_BYTES

    def parts(self) -> Iterator[tuple[list[int], list[bytes]]]:
        """Rows and JSON texts."""
        self.store.execute("CREATE INDEX IF NOT EXISTS by_id ON records (id)")
        rows: list[int] = []
        bodies: list[bytes] = []
        size, last = 0, None
        for id_, row, body in self.store.execute(_IN_ORDER):
            if (len(rows) >= PART_RECORDS or size >= PART_BYTES) and id_ != last:
                yield rows, bodies
                rows, bodies, size = [], [], 0
            rows.append(row)
            bodies.append(body)
            size, last = size + len(body), id_
        yield rows, bodies

    def close(self) -> None:
        self.store.close()
