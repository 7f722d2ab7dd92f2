"""An uploaded file as bytes or text: unpacked, measured against the size limit, and readable again."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import webencodings

from monitoring.ingest.options import Limits, Options
from monitoring.ingest.records import Refused, RowError, shown

CHUNK_SIZE = 2**20
GZIP_MAGIC = b"\x1f\x8b"


def check_size(size: int, limits: Limits | None) -> None:
    if limits and size > limits.size:
        raise Refused(
            f"The upload is over the limit of {limits.size // 2**20} MB (unpacked) a request. "
            "Split it, or use `assay import`, which takes a file of any size.",
            status=413,
        )


def check_count(records: int, limits: Limits | None) -> None:
    if limits and records > limits.records:
        raise Refused(
            f"The upload is over the limit of {limits.records:,} records a request. "
            "Split it, or use `assay import`, which takes a file of any size.",
            status=413,
        )


@dataclass
class Source:
    content: bytes | Path
    name: str = ""
    media_type: str = ""
    # The share of the file that the latest reading has passed.
    progress: float = 0.0

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def chunks(self, limits: Limits | None, size: int = CHUNK_SIZE) -> Iterator[bytes]:
        total, unpacked = self.size, 0
        with self._open() as raw:
            packed = raw.read(2) == GZIP_MAGIC
            raw.seek(0)
            stream = gzip.GzipFile(fileobj=raw) if packed else raw
            try:
                while chunk := stream.read(size):
                    unpacked += len(chunk)
                    check_size(unpacked, limits)
                    self.progress = raw.tell() / total
                    yield chunk
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise Refused(f"The gzip data is damaged or cut short: {error}.") from error

    def head(self) -> bytes:
        return next(self.chunks(None, size=8), b"")

    def text(self, options: Options) -> Iterator[str]:
        """The file in pieces of text. A byte-order mark overrules the encoding, as in a browser."""
        line = 1
        try:
            pieces, _ = webencodings.iter_decode(
                self.chunks(options.limits), options.encoding or "utf-8", errors="strict"
            )
            for piece in pieces:
                yield piece
                line += piece.count("\n")
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            near = error.object[max(0, error.start - 15) : error.end + 15]
            raise Refused(
                f"The file is not {error.encoding.upper()} text. Save it as “CSV UTF-8”, or name its "
                "encoding: encoding=windows-1252 for a plain CSV from Excel in the Americas or western Europe.",
                [RowError(line, None, f"Cannot decode {shown(near)[1:]}.")],
            ) from error

    @contextmanager
    def unpacked(self, limits: Limits | None) -> Iterator[IO[bytes]]:
        """A plain file, for the formats that are read out of order. With no name, it goes with the process."""
        with TemporaryFile() as copy:
            copy.writelines(self.chunks(limits))
            copy.flush()
            yield copy

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")


# Over twice what 200 fields and 200 features of the longest values need.
MAX_RECORD_LENGTH = 4 * 2**20


def check_record_length(length: int, row: int) -> None:
    if length > MAX_RECORD_LENGTH:
        raise Refused(f"Row {row} is over the limit of {MAX_RECORD_LENGTH // 2**20} MB a record.", status=413)


def lines(pieces: Iterator[str]) -> Iterator[list[str]]:
    """Whole lines with their ends, which may be those of Unix, Windows or old Macs."""
    rest, count = "", 0
    for piece in pieces:
        found = io.StringIO(rest + piece, newline="").readlines()
        # The last line may go on in the next piece, if only with the second half of its end.
        rest = found.pop() if found and not found[-1].endswith("\n") else ""
        count += len(found)
        check_record_length(len(rest), count + 1)
        if found:
            yield found
    if rest:
        yield [rest]
