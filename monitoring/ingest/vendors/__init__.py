"""Replies of extraction services as predictions, and exports of a labelling tool as labels."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from typing import Any

from monitoring.ingest import json_text
from monitoring.ingest.checks import Checker, encode
from monitoring.ingest.options import PREDICTIONS, Options
from monitoring.ingest.records import BLANK_LABEL, MAX_NAMES, Batch, Invalid, Refused, RowError
from monitoring.ingest.source import Source, check_count
from monitoring.ingest.times import Clock
from monitoring.ingest.vendors import azure, google, label_studio, textract
from monitoring.ingest.vendors.replies import Extraction

SERVICES: dict[str, Callable[[Any], list[Extraction]]] = {
    "textract": textract.extractions,
    "azure": azure.extractions,
    "google": google.extractions,
}
FORMATS = {
    "textract": "Amazon Textract",
    "azure": "Azure Document Intelligence",
    "google": "Google Document AI",
    "label-studio": "Label Studio",
}
MAX_REPLY_LENGTH = 100 * 2**20
MAX_REPLY_VALUES = 2_000_000
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)-(\d\d)-(\d\d)(?:[T_ ](\d\d)[-:.]?(\d\d)(?:[-:.]?(\d\d))?(Z)?)?(?!\d)"
)
_SIGNS = {
    "textract": ('"ExpenseDocuments"', '"DocumentMetadata"', '"JobStatus"', '"BlockType"'),
    "azure": ('"analyzeResult"', '"modelId"', '"api_version"'),
    "google": ('"mimeType"', '"mime_type"', '"mentionText"', '"mention_text"', '"entities"'),
    "label-studio": ('"from_name"',),
}


def recognise(start: str, options: Options) -> str:
    """The format that a text's start suggests, for a hint; nothing is read by it."""
    if options.mapping or re.search('"(timestamp|field)"', start, re.IGNORECASE):
        return ""
    names = SERVICES if options.kind == PREDICTIONS else ["label-studio"]
    return next((name for name in names if any(sign in start for sign in _SIGNS[name])), "")


def read(source: Source, options: Options) -> Iterator[Batch]:
    if (options.format in SERVICES) != (options.kind == PREDICTIONS):
        holds = "predictions" if options.format in SERVICES else "labels or corrections"
        raise Refused(f"The format {options.format} holds {holds}, not {options.kind}.")
    return _predictions(source, options) if options.kind == PREDICTIONS else _labels(source, options)


@contextmanager
def _in_shape(options: Options) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise Invalid(f"This does not have the shape that {FORMATS[options.format]} gives it.") from error


def _predictions(source: Source, options: Options) -> Iterator[Batch]:
    checker = Checker(options, Clock("timestamp", options))
    text = _whole(source, options)
    try:
        with _in_shape(options):
            found = SERVICES[options.format](json_text.parse(text))
            records = [_prediction(one, source, options) for one in found]
            for number, record in enumerate(records if len(records) > 1 else [], 1):
                record["id"] += f"#{number}"
            texts = [encode(record).decode() for record in records]
    except Invalid as fault:
        yield Batch(errors=[fault.at(1)])
        return
    batch = checker.batch(list(range(1, len(texts) + 1)), texts)
    batch.notes = sorted({note for one in found for note in one.notes})
    if len(found) > 1:
        batch.notes.append("A reply held several documents; their ids end in #1, #2 and so on.")
    yield batch


def _whole(source: Source, options: Options) -> str:
    """A reply is parsed in one piece, at up to 200 bytes for each of its values."""
    pieces, length, values = [], 0, 0
    for piece in source.text(options):
        pieces.append(piece)
        length += len(piece)
        values += sum(map(piece.count, "{[,"))
        if length > MAX_REPLY_LENGTH or values > MAX_REPLY_VALUES:
            raise Refused(
                f"The reply is over the limit of {MAX_REPLY_LENGTH // 2**20} MB or {MAX_REPLY_VALUES:,} values.",
                status=413,
            )
    return "".join(pieces)


def _prediction(found: Extraction, source: Source, options: Options) -> dict[str, Any]:
    name = re.sub(r"(\.json)?(\.gz)?$", "", PurePath(source.name).name, flags=re.IGNORECASE)
    timestamp = options.timestamp or found.timestamp
    if not timestamp and (named := _TIME_IN_NAME.search(source.name)):
        year, month, day, hour, minute, second, utc = named.groups()
        timestamp = f"{year}-{month}-{day}T{hour or '00'}:{minute or '00'}:{second or '00'}{utc or ''}"
    if not (options.id or name):
        raise Invalid("The reply does not name its document. Give id=ID, or send it as a named file.", "id")
    if not timestamp:
        message = (
            "The reply has no time. Give timestamp=TIME, or put a date like 2026-11-30 in the file's name."
        )
        raise Invalid(message, "timestamp")
    return {
        "id": options.id or name,
        "timestamp": timestamp,
        "document_class": found.document_class,
        "model_version": found.model_version,
        "features": found.features,
        "fields": found.fields,
    }


def _labels(source: Source, options: Options) -> Iterator[Batch]:
    def annotation(text: str, notes: set[str]) -> label_studio.Annotation | None:
        with _in_shape(options):
            return label_studio.annotation(json_text.parse(text), options.id, notes)

    # A control that was left empty leaves no trace in its task, so only the other tasks reveal it.
    asked: set[str] = set()
    for rows, texts in json_text.items(source.text(options)):
        check_count(max(rows, default=0), options.limits)
        for text in texts:
            with suppress(Invalid):
                asked.update(found.values if (found := annotation(text, set())) else ())
        if len(asked) > MAX_NAMES:
            raise Refused(f"{len(asked):,} fields are over the limit of {MAX_NAMES} a pipeline.")

    checker = Checker(options, Clock("labelled_at", options))
    for rows, texts in json_text.items(source.text(options)):
        for row, text in zip(rows, texts, strict=True):
            notes: set[str] = set()
            try:
                found = annotation(text, notes)
                with _in_shape(options):
                    batch = _task_labels(found, asked, row, checker) if found else Batch()
            except Invalid as fault:
                batch = Batch(errors=[fault.at(row)])
            batch.notes = sorted(notes)
            yield batch


def _task_labels(found: label_studio.Annotation, asked: set[str], row: int, checker: Checker) -> Batch:
    about = {"id": found.id, "labelled_at": found.labelled_at, "reviewer": found.reviewer}
    blank = asked - found.left_out - found.values.keys()
    values = found.values | dict.fromkeys(blank if checker.options.blank == "absent" else ())
    texts = [encode(about | {"field": name, "value": values[name]}).decode() for name in sorted(values)]
    batch = checker.batch([row] * len(texts), texts)
    if not checker.options.blank:
        batch.errors += [RowError(row, name, BLANK_LABEL) for name in sorted(blank)]
    return batch
