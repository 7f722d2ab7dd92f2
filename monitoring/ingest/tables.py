"""Turns blocks of rows into records, a column at a time."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec

from monitoring.ingest import cells
from monitoring.ingest.cells import ABSENT, Numbers, is_blank
from monitoring.ingest.checks import Checker, encode
from monitoring.ingest.columns import Columns, Layout, listed
from monitoring.ingest.grids import Block
from monitoring.ingest.options import LABELS, PREDICTIONS, Options
from monitoring.ingest.records import (
    BLANK_LABEL,
    Batch,
    Invalid,
    LabelRecord,
    Output,
    PredictionRecord,
    Refused,
    RowError,
    shown,
)
from monitoring.ingest.source import check_size
from monitoring.ingest.times import Clock

_TOTALS = frozenset(["total", "totals", "total:", "sum", "grand total", "subtotal"])
_THOUSANDS_OR_DECIMALS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.\d{3}(?!\d)")
_plain_numbers = msgspec.json.Decoder(list[int | float | None]).decode


class TableReader:
    def __init__(self, options: Options, blocks: Callable[[], Iterator[Block]]) -> None:
        self.options = options
        self.blocks = blocks
        self.layout = lru_cache(256)(Columns(options).layout)
        time_key = "timestamp" if options.kind == PREDICTIONS else "labelled_at"
        self.clock = Clock(time_key, options, lambda: self._times(time_key))
        self.checker = Checker(options, self.clock)
        self.truth_checker = Checker(replace(options, kind=LABELS), self.clock)
        self.numbers: dict[str, Numbers] = {}
        self.negative_classes: dict[str, str] = {}

    def batches(self) -> Iterator[Batch]:
        size = 0
        for block in self.blocks():
            if not block.header:
                yield Batch(errors=block.errors)
                continue
            part = _Part(self, block, self.layout(block.header))
            # The repeated texts of a workbook or Parquet file take their full room only here.
            size += part.size
            check_size(size, self.options.limits)
            if self.options.kind == PREDICTIONS:
                predictions = part.predictions()
                truths = list(part.labels()) if part.layout.part("truth") else None
                batch = part.checked(predictions, self.checker)
                if truths is not None:
                    good = set(batch.rows)
                    batch.truths = part.checked((t for t in truths if t[0] in good), self.truth_checker)
                    batch.errors, batch.truths.errors = batch.errors + batch.truths.errors, []
            else:
                batch = part.checked(part.labels(), self.checker)
            batch.errors = sorted(
                [*part.faults.values(), *part.blanks, *batch.errors], key=lambda e: e.row or 0
            )
            batch.notes = part.notes
            yield batch

    def numbers_of(self, name: str, usual_mark: str) -> Numbers:
        if name not in self.numbers:
            mark = {"point": ".", "comma": ","}.get(self.options.decimal, "")
            self.numbers[name] = Numbers(name, mark, usual_mark, lambda: self._numeric_cells(name))
        return self.numbers[name]

    def check_negative(self, field: str, predicted: str) -> None:
        other = self.negative_classes.setdefault(field, predicted)
        if other != predicted:
            raise Refused(
                f"Neither {shown(other)} nor {shown(predicted)} is the positive class of {shown(field)}. Check "
                "positive_class or, with more than two classes, map the predicted one's probability to confidence."
            )

    def _whole_rows(self) -> Iterator[tuple[Block, Layout, list[tuple[int, Sequence[Any]]]]]:
        for block in self.blocks():
            if block.header:
                rows = zip(block.rows, block.cells, strict=True)
                yield block, self.layout(block.header), [r for r in rows if len(r[1]) == len(block.header)]

    def _times(self, key: str) -> Iterator[tuple[int, object]]:
        for _, layout, rows in self._whole_rows():
            if key in layout.keys:
                yield from ((row, found[layout.keys[key]]) for row, found in rows)

    def _numeric_cells(self, name: str) -> Iterator[object]:
        """The cells that can tell the decimal mark, those of the column in question first."""
        for block, layout, rows in self._whole_rows():
            indexes = [
                layout.keys[key] for key in ("latency_ms", "inclusion_probability") if key in layout.keys
            ]
            for found in (layout.part("confidence"), layout.part("probability"), layout.features):
                indexes += found.values()
            for index in sorted(indexes, key=lambda index: block.header[index] != name):
                yield from (found[index] for _, found in rows)


class _Part:
    """One block on its way to records. A row keeps the first fault found in it."""

    def __init__(self, reader: TableReader, block: Block, layout: Layout) -> None:
        self.reader, self.options, self.block, self.layout = reader, reader.options, block, layout
        self.faults: dict[int, RowError] = {}
        self.blanks: list[RowError] = []
        self.notes = [f"Left out the unknown columns {listed(layout.unknown)}."] if layout.unknown else []
        self.rows, kept = self._data_rows()
        self.size = 0
        self.columns = [self._trimmed(column) for column in zip(*kept, strict=True)] or [[]] * len(
            block.header
        )

    def predictions(self) -> Iterator[tuple[int, PredictionRecord]]:
        layout = self.layout
        ids = self._ids()
        times = self._key("timestamp", self.reader.clock.read)
        outputs = [self._outputs(name, parts) for name, parts in layout.fields.items()]
        features = [self._numeric(index, any_text=True) for index in layout.features.values()]
        records = map(
            PredictionRecord,
            ids,
            times,
            _dicts(layout.fields, outputs),
            _dicts(layout.features, features),
            self._text("document_class"),
            self._text("model_version"),
            self._numeric(layout.keys.get("latency_ms")),
            self._flags(layout.keys.get("error")),
            self._text("url"),
        )
        return zip(self.rows, records, strict=True)

    def labels(self) -> Iterator[tuple[int, LabelRecord]]:
        layout, read_time = self.layout, self.reader.clock.read
        ids = self._ids()
        times = self._key("labelled_at", lambda cell: None if is_blank(cell) else read_time(cell))
        chances = self._numeric(layout.keys.get("inclusion_probability"))
        details = zip(times, self._text("reviewer"), chances, self._text("source"), strict=True)
        blank = "skip" if "absent" in layout.keys else self.options.blank
        if "absent" in layout.keys:
            self._mark_absent()
        if "field" in layout.keys:
            places = [(self._text("field"), layout.keys["value"])]
        else:
            wide = layout.part("truth") or layout.part("value")
            places = [([name] * len(ids), index) for name, index in wide.items()]
        labelled = [(names, self.columns[index], self._values(index)) for names, index in places]
        for place, (row, id_, detail) in enumerate(zip(self.rows, ids, details, strict=True)):
            for names, given, values in labelled if row not in self.faults else ():
                if values[place] is not None or given[place] is ABSENT or blank == "absent":
                    yield row, LabelRecord(id_, names[place], values[place], *detail)
                elif not blank:
                    self.blanks.append(RowError(row, names[place], BLANK_LABEL))

    def checked(self, built: Iterable[tuple[int, Any]], checker: Checker) -> Batch:
        good = [(row, record) for row, record in built if row not in self.faults]
        return checker.batch([row for row, _ in good], [encode(record).decode() for _, record in good])

    def _mark_absent(self) -> None:
        """A work list says "truly absent" in a column of its own, so a blank there is not audited yet."""
        values = self.columns[self.layout.keys["value"]]
        marks = self._key("absent", lambda cell: str(cell).lower() == "x" or cells.as_flag(cell))
        for place, row in enumerate(self.rows):
            if marks[place] and not is_blank(values[place]):
                self.faults[row] = RowError(
                    row, "absent", "The row has a value and is marked absent. Clear one."
                )
            elif marks[place]:
                values[place] = ABSENT
        if any(cell in (None, "") for cell in values):
            self.notes.append(
                "Rows with neither a value nor a mark under 'absent' are not audited yet, and were left out."
            )

    def _data_rows(self) -> tuple[list[int], list[Sequence[Any]]]:
        header, at = self.block.header, self.layout.keys["id"]
        width, id_name = len(header), header[at]
        # pandas writes its row numbers in a first column with no name.
        unnamed = [index for index, name in enumerate(header) if index and not name]
        named_width = max(index for index, name in enumerate(header) if name) + 1
        rows, kept = [], []
        for row, found in zip(self.block.rows, self.block.cells, strict=True):
            if not any(found) and found.count("") == len(found):
                continue
            if (
                len(found) != width
                or unnamed
                or found[at] in (None, "", id_name)
                or not str(found[at]).strip()
            ):
                texts = ["" if cell is None else str(cell).strip("\ufeff \t\xa0") for cell in found]
                if not any(texts) or tuple(texts) == header:
                    continue
                if not named_width <= len(found) <= width:
                    hint = " Put text that holds the separator in quotes." if len(found) > width else ""
                    message = (
                        f"The row starting {shown(texts[0])} has {len(found)} cells; the header has {width}."
                    )
                    self.faults[row] = RowError(row, None, message + hint)
                    continue
                if stray := next((texts[i] for i in unnamed if i < len(texts) and texts[i]), None):
                    self.faults[row] = RowError(row, None, f"{shown(stray)} is in a column that has no name.")
                    continue
                found = [*found, *[""] * (width - len(found))]
            rows.append(row)
            kept.append(found)
        return rows, kept

    def _trimmed(self, column: Sequence[Any]) -> list[Any]:
        try:
            self.size += sum(map(len, column))
            return list(map(str.strip, column))
        except TypeError:
            self.size += sum(len(cell) for cell in column if type(cell) is str)
            return [cell.strip() if type(cell) is str else cell for cell in column]

    def _each(self, index: int, convert: Callable[[Any], Any]) -> list[Any]:
        column, converted = self.columns[index], []
        if self._all(index, str):
            # Each distinct text once, unless there is a fault to find the rows of.
            with suppress(Invalid):
                known = {cell: convert(cell) for cell in dict.fromkeys(column)}
                return list(map(known.get, column))
        for row, cell in zip(self.rows, column, strict=True):
            try:
                converted.append(convert(cell))
            except Invalid as fault:
                self.faults.setdefault(row, RowError(row, self.block.header[index], fault.message))
                converted.append(None)
        return converted

    def _all(self, index: int, *kinds: type) -> bool:
        return set(map(type, self.columns[index])) <= set(kinds)

    def _key(self, key: str, convert: Callable[[Any], Any], default: Any = None) -> list[Any]:
        index = self.layout.keys.get(key)
        return [default] * len(self.rows) if index is None else self._each(index, convert)

    def _text(self, key: str) -> list[str]:
        return self._key(key, cells.as_text, "")

    def _ids(self) -> list[str]:
        ids = self._key("id", cells.as_id)
        for row, id_ in zip(self.rows, ids, strict=True):
            if id_ and id_.lower() in _TOTALS:
                self.faults[row] = RowError(row, "id", f"{shown(id_)} looks like a row of totals. Remove it.")
        return ids

    def _flags(self, index: int | None) -> list[bool]:
        if index is None:
            return [False] * len(self.rows)
        return self.columns[index] if self._all(index, bool) else self._each(index, cells.as_flag)

    def _values(self, index: int) -> list[Any]:
        column = self.columns[index]
        if self._all(index, str, type(None)) and cells.SPREADSHEET_ERRORS.isdisjoint(column):
            return [cell or None for cell in column]
        if any(isinstance(cell, date) for cell in column):
            self.notes.append(
                f"Dates in {shown(self.block.header[index])} were read like 2026-11-30, as a workbook does not "
                "keep how they were typed. Give the field the match rule 'date' if predictions spell them otherwise."
            )
        return self._each(index, cells.as_value)

    def _numeric(self, index: int | None, any_text: bool = False) -> list[Any]:
        if index is None:
            return [None] * len(self.rows)
        column = self.columns[index]
        if self._all(index, int, float, type(None)):
            with suppress(OverflowError):
                if all(map(math.isfinite, filter(None, column))):
                    return column
        numbers = self.reader.numbers_of(self.block.header[index], self.block.usual_mark)
        if self._all(index, str):
            # A column of plain numbers is a JSON array but for its brackets.
            text = ",".join([cell or "null" for cell in column])
            try:
                plain = _plain_numbers(f"[{text}]")
            except (msgspec.DecodeError, RecursionError):
                plain = []
            if len(plain) == len(column) and "null" not in column:
                doubtful = numbers.mark != "." and _THOUSANDS_OR_DECIMALS.search(text)
                if not doubtful or (numbers.file_mark() or numbers.usual_mark) == ".":
                    return plain
        return self._each(index, numbers.feature if any_text else numbers.number)

    def _outputs(self, name: str, parts: dict[str, int]) -> list[Output]:
        values = self._values(parts["value"])
        confidences = self._numeric(parts.get("confidence", parts.get("probability")))
        if "probability" in parts:
            confidences = [self._confidence(name, *pair) for pair in zip(values, confidences, strict=True)]
        return list(map(Output, values, confidences, self._flags(parts.get("routed"))))

    def _confidence(self, name: str, value: Any, probability: float | None) -> float | None:
        """The probability of the positive class, as the confidence of the class that was predicted."""
        if probability is None or value is None:
            return None
        if not 0 <= probability <= 1:
            return probability
        predicted, named = cells.as_text(value).casefold(), self.options.positive_class.casefold()
        flag = cells.YES_NO.get(predicted)
        if not named and flag is None:
            raise Refused(
                f"The field {shown(name)} has the class {shown(value)}. "
                "Say which class its probability is of, with positive_class=NAME."
            )
        positive = predicted == named or (flag is not None and flag == cells.YES_NO.get(named or "true"))
        if not positive:
            self.reader.check_negative(name, predicted if flag is None else str(flag))
        return probability if positive else round(1 - probability, 12)


def _dicts(names: Any, columns: list[list[Any]]) -> Iterator[dict[str, Any]]:
    if not columns:
        return repeat({})
    return map(dict, map(zip, repeat(tuple(names)), zip(*columns, strict=True)))
