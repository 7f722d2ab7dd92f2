"""Training data as a baseline. Only its summaries are kept."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from django.db import transaction

from accounts.models import log
from monitoring.drift import columns, signals, summaries
from monitoring.drift.settings import update_settings
from monitoring.drift.signals import Signal
from monitoring.ingest.cells import Numbers, as_text, as_value
from monitoring.ingest.columns import Names, loosely
from monitoring.ingest.grids import Block
from monitoring.ingest.options import PREDICTIONS, REQUEST_LIMITS, Options
from monitoring.ingest.reading import blocks, read
from monitoring.ingest.records import Content, Invalid, Refused, RowError, shown
from monitoring.ingest.source import Source
from monitoring.models.drift import Baseline, Feed
from monitoring.models.pipelines import MAX_FEATURES, MAX_FIELDS, MAX_NAME, Pipeline
from monitoring.stats import sketch
from monitoring.stats.drift.levels import MIN_DOCUMENTS
from monitoring.stats.drift.series import REFERENCE
from monitoring.stats.matching import is_absent
from monitoring.stats.sketch import Rate, Sketch, Summaries

NOT_SIGNALS = {"", "id", "timestamp", "url", "model_version", "error"}
MOST_SIGNALS = MAX_FEATURES + 4 * MAX_FIELDS


def set_training_data(
    pipeline: Pipeline, source: Source, actor: object, **reading: str
) -> tuple[int, list[str]]:
    """Makes a file the baseline, and gives its rows and signals. Raises `Refused`, storing nothing."""
    state = pipeline.state
    options = Options(
        PREDICTIONS,
        pipeline.customer.zone,
        state.predicted_fields,
        state.features,
        limits=REQUEST_LIMITS,
        **reading,  # type: ignore[arg-type]
    )
    collector, rows, names = columns.Collector(), 0, set[str]()
    for count, part in (
        _records(source, options) if blocks(source, options) is None else _table(source, options)
    ):
        collector.add(part)
        rows += count
        names |= part.keys()
        if len(names) > MOST_SIGNALS:
            raise Refused(f"The training data is over the limit of {MOST_SIGNALS:,} signals.")
    if rows < MIN_DOCUMENTS:
        raise Refused(f"A baseline needs {MIN_DOCUMENTS} rows, and the file has {rows}.")

    by_feed: dict[Feed, dict[str, Sketch | Rate]] = defaultdict(dict)
    for name, summary in collector.result().items():
        signal = Signal.named(name)
        if isinstance(summary, Sketch) and signal.aspect == "feature":
            summary.missing += rows - summary.documents
        # What the file holds no value of keeps its rolling baseline.
        if isinstance(summary, Sketch) and summary.documents > summary.missing:
            by_feed[signal.feed][name] = summary
    found = sorted(name for feed in by_feed.values() for name in feed)
    known = {*state.features, *state.predicted_fields}
    if not found or (known and not any(Signal.named(name).subject in known for name in found)):
        raise Refused("No column of the file is a feature or a field of this pipeline.")

    with transaction.atomic():
        pipeline.lock()
        for feed in Feed:
            summaries.replace(pipeline, feed, {REFERENCE.first: by_feed[feed]})
        log(
            actor,
            "drift.training_data",
            f"{pipeline}: uploaded {rows:,} rows of training data",
            pipeline.customer,
        )
        update_settings(pipeline, actor, baseline=Baseline.TRAINING, training_rows=rows)
    return rows, found


def _records(source: Source, options: Options) -> Iterator[tuple[int, Summaries]]:
    for batch in read(source, options):
        _refuse(batch.errors)
        contents = [Content(record.features, record.fields) for record in batch.records]
        classes = [record.document_class for record in batch.records]
        found = columns.of_contents(contents, classes, (), columns.FINE_POINTS)
        yield len(contents), found | {signals.DOCUMENT_CLASS: sketch.of_values(classes)}


def _table(source: Source, options: Options) -> Iterator[tuple[int, Summaries]]:
    """Unlike predictions, a row needs no id or time, and a column needs no prefix."""
    mark = {"point": ".", "comma": ","}.get(options.decimal, "")
    numbers: dict[str, Numbers] = {}
    for block in blocks(source, options) or ():
        _refuse(block.errors)
        rows = _whole_rows(block)
        found: dict[str, Sketch] = {}
        for index, header in enumerate(block.header):
            if not (signal := _signal_of(header, options)):
                continue
            if signal.name in found:
                raise Refused(f"Two columns hold {shown(signal.name)}. Remove one.")
            if header not in numbers:
                numbers[header] = Numbers(
                    header, mark, block.usual_mark, partial(_cells, source, options, header)
                )
            of_field = signal.aspect in ("value", "truth")
            convert = (
                as_value
                if of_field
                else as_text
                if signal.name == signals.DOCUMENT_CLASS
                else numbers[header].feature
            )
            values = []
            for row, cells in rows:
                try:
                    value = convert(cells[index].strip() if isinstance(cells[index], str) else cells[index])
                    values.append(as_text(value) if isinstance(value, list | dict) else value)
                except Invalid as fault:
                    _refuse([RowError(row, header, fault.message)])
            if of_field:
                present = [value for value in values if not is_absent(value)]
                found |= columns.of_field_values(signal.subject, signal.aspect, present, columns.FINE_POINTS)
            else:
                present = (
                    [value for value in values if value is not None]
                    if signal.aspect == "confidence"
                    else values
                )
                found[signal.name] = sketch.of_values(present, columns.FINE_POINTS)
        yield len(rows), found


def _signal_of(header: str, options: Options) -> Signal | None:
    features, fields = Names(options.features), Names(options.fields)
    if len(header) > MAX_NAME + len("fields..confidence"):
        raise Refused(f"The column name {shown(header)} is over the limit of {MAX_NAME} characters.")
    if header.startswith("fields."):
        signal = Signal.named(header)
        return signal if signal.aspect in ("value", "confidence", "truth") else None
    if header in features or header.startswith("features."):
        return Signal.named(signals.of_feature(features.resolve(header.removeprefix("features."))))
    if header in fields:
        return Signal.named(signals.of_field(fields.resolve(header), "truth"))
    if loosely(header) in (signals.DOCUMENT_CLASS, signals.LATENCY):
        return Signal.named(loosely(header))
    return None if loosely(header) in NOT_SIGNALS else Signal.named(signals.of_feature(header))


def _whole_rows(block: Block) -> list[tuple[int, Sequence[Any]]]:
    width = len(block.header)
    rows = [
        (row, cells)
        for row, cells in zip(block.rows, block.cells, strict=True)
        if any(cell not in (None, "") for cell in cells)
    ]
    _refuse(
        [
            RowError(row, None, f"The row has {len(cells)} cells; the header has {width}.")
            for row, cells in rows
            if len(cells) != width
        ]
    )
    return rows


def _cells(source: Source, options: Options, header: str) -> Iterator[object]:
    for block in blocks(source, options) or ():
        if header in block.header:
            yield from (cells[block.header.index(header)] for _, cells in _whole_rows(block))


def _refuse(errors: list[RowError]) -> None:
    if errors:
        raise Refused("The training data has faulty rows. Nothing was stored.", errors[:100])
