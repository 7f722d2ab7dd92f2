"""One signal's daily summaries, lined up so that any run of days is quick to count."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from datetime import date, timedelta
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from monitoring.stats.sketch import Rate, Sketch, points_of, text_of

Counts = NDArray[np.float64]
Day = TypeVar("Day", Sketch, Rate, int)


class Span(NamedTuple):
    """Dates from the first to the last, inclusive."""

    first: date
    last: date

    @classmethod
    def ending(cls, last: date, days: int) -> "Span":
        return cls(last - timedelta(days - 1), last)

    def before(self, days: int) -> "Span":
        return Span.ending(self.first - timedelta(1), days)

    def dates(self) -> list[date]:
        return [self.first + timedelta(offset) for offset in range((self.last - self.first).days + 1)]


# Training data has no dates, so it is filed under one that no prediction has.
REFERENCE = Span(date.min, date.min)


class Series(Generic[Day]):
    def __init__(self, by_day: Mapping[date, Day]) -> None:
        self.days = sorted(by_day)
        self.summaries: list[Day] = [by_day[day] for day in self.days]

    def within(self, span: Span) -> slice:
        return slice(bisect_left(self.days, span.first), bisect_right(self.days, span.last))

    def days_with_data(self, span: Span) -> int:
        days = self.within(span)
        return max(days.stop - days.start, 0)

    @cached_property
    def ordinals(self) -> NDArray[np.int64]:
        return np.array([day.toordinal() for day in self.days], dtype=np.int64)


class Volumes(Series[int]):
    """Documents a day."""


class Rates(Series[Rate]):
    def __init__(self, by_day: Mapping[date, Rate], only_rises: bool = False) -> None:
        super().__init__({day: rate for day, rate in by_day.items() if rate.weight})
        self.only_rises = only_rises
        rows = [(rate.documents, rate.hits, rate.weight, rate.squared_weight) for rate in self.summaries]
        self.table = np.array(rows, dtype=float).reshape(-1, 4)

    def total(self, span: Span) -> Rate:
        documents, hits, weight, squared_weight = self.table[self.within(span)].sum(axis=0).tolist()
        return Rate(int(documents), hits, weight, squared_weight)


class Spreads(Series[Sketch]):
    """Every value met has a code: the numbers in order, then the texts, then three for the rest."""

    OTHER, INVALID, MISSING = -3, -2, -1

    def __init__(self, by_day: Mapping[date, Sketch]) -> None:
        super().__init__({day: sketch for day, sketch in by_day.items() if sketch.documents})
        sketches = self.summaries
        values, number_counts = points_of(sketches)
        self.numbers, number_codes = np.unique(values, return_inverse=True)
        self.texts = sorted({text for sketch in sketches for text in sketch.texts})
        self.size = len(self.numbers) + len(self.texts) + 3

        code_of = {text: code for code, text in enumerate(self.texts, len(self.numbers))}
        rest = range(self.size - 3, self.size)
        codes: list[int] = []
        counts: list[int] = []
        lengths = []
        for sketch in sketches:
            codes += (*map(code_of.__getitem__, sketch.texts), *rest)
            counts += (*sketch.texts.values(), sketch.other_texts, sketch.invalid, sketch.missing)
            lengths += [len(sketch.packed_values) // values.itemsize, len(sketch.texts) + 3]

        # One entry for each value on each day, in order of day, so that a span is a slice.
        is_number = np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)
        self._codes = np.empty(len(is_number), dtype=np.intp)
        self._counts = np.empty(len(is_number))
        self._codes[is_number], self._codes[~is_number] = number_codes, codes
        self._counts[is_number], self._counts[~is_number] = number_counts, counts
        self._starts = np.cumsum([0, *lengths])[::2]

    def counts(self, span: Span) -> Counts:
        """How many documents had each code."""
        entries = self._entries(span)
        return np.bincount(self._codes[entries], self._counts[entries], self.size)

    def days_seen(self, span: Span) -> NDArray[np.intp]:
        """On how many days each code occurred."""
        return np.bincount(self._codes[self._entries(span)], minlength=self.size)

    def daily_counts(self, span: Span, bin_of_code: NDArray[np.intp]) -> Counts:
        """A row for each day with data and a column for each bin."""
        days, entries, bins = self.within(span), self._entries(span), int(bin_of_code.max()) + 1
        lengths = np.diff(self._starts[days.start : days.stop + 1])
        cells = np.repeat(np.arange(len(lengths)) * bins, lengths) + bin_of_code[self._codes[entries]]
        return np.bincount(cells, self._counts[entries], len(lengths) * bins).reshape(-1, bins)

    def name(self, code: int) -> str:
        texts_from = len(self.numbers)
        return text_of(self.numbers[code]) if code < texts_from else self.texts[code - texts_from]

    def _entries(self, span: Span) -> slice:
        days = self.within(span)
        return slice(self._starts[days.start], self._starts[days.stop])


AnySeries = Spreads | Rates | Volumes
