"""One signal's daily summaries, lined up so that any run of days is quick to count."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from datetime import date, timedelta
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitoring.stats.sketch import VALUE, Rate, Sketch, points_of, text_of

Counts = NDArray[np.float64]
Running = NDArray[np.int64]  # counts, added up from the first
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


def coded(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """What `np.unique(values, return_inverse=True)` gives, which would be a third of the daily check.

    Sorting is thrice as fast as finding the order, so each value carries its position in its last bits.
    """
    position_bits = (1 << len(values).bit_length()) - 1
    keys = values.view(np.int64) & ~position_bits
    keys |= (positions := np.arange(len(values)))
    keys.sort()
    order, negative = keys & position_bits, slice(keys.searchsorted(0))
    order[negative] = order[negative][::-1]  # as integers, negative numbers sort backwards
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():  # values that differ only in those bits
        repair = ordered.argsort(kind="stable")
        order, ordered = order.take(repair), ordered.take(repair)
    is_first = np.ones(len(values), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    codes = np.empty(len(values), dtype=np.intp)
    if is_first.all():
        codes[order] = positions
        return ordered, codes
    codes[order] = is_first.astype(np.intp).cumsum() - 1
    return ordered.compress(is_first), codes


class _Entries:
    """One entry for each value on each day, in order of day, so that a run of days is a slice."""

    def __init__(self, size: int, codes: ArrayLike, counts: ArrayLike, lengths: list[int]) -> None:
        self.size = size
        self._codes, self._counts = np.asarray(codes, np.intp), np.asarray(counts, float)
        self._starts = [0, *accumulate(lengths)]

    def totals(self, days: slice, *, weighted: bool, room: int = 0) -> Counts:
        """By code, followed by `room` zeros."""
        entries = self._entries(days)
        counts = self._counts[entries] if weighted else None
        return np.bincount(self._codes[entries], counts, self.size + room).astype(float, copy=False)

    def daily(self, days: slice, bin_of_code: NDArray[np.intp], bins: int) -> NDArray[Any]:
        entries, lengths = self._entries(days), np.diff(self._starts[days.start : days.stop + 1])
        cells = np.repeat(np.arange(len(lengths)) * bins, lengths) + bin_of_code[self._codes[entries]]
        return np.bincount(cells, self._counts[entries], len(lengths) * bins).reshape(-1, bins)

    def _entries(self, days: slice) -> slice:
        return slice(self._starts[days.start], self._starts[days.stop])


class Spreads(Series[Sketch]):
    """Every value met has a code: the numbers in order, then the texts, then three for the rest."""

    OTHER, INVALID, MISSING = -3, -2, -1

    def __init__(self, by_day: Mapping[date, Sketch]) -> None:
        super().__init__(
            {day: sketch for day, sketch in by_day.items() if sketch.numbers or sketch.documents}
        )
        sketches = self.summaries
        values, counts = points_of(sketches)
        self.numbers, codes = coded(values)
        lengths = [len(sketch.packed_values) // VALUE.itemsize for sketch in sketches]
        self._numbers = _Entries(len(self.numbers), codes, counts, lengths)

        self.texts = sorted(set[str]().union(*[sketch.texts for sketch in sketches]))
        code_of = {text: code for code, text in enumerate(self.texts)}
        rest = range(len(self.texts), len(self.texts) + 3)
        other_codes: list[int] = []
        other_counts: list[int] = []
        lengths = []
        for sketch in sketches:
            if sketch.texts or sketch.other_texts or sketch.invalid or sketch.missing:
                other_codes += (*map(code_of.__getitem__, sketch.texts), *rest)
                other_counts += (*sketch.texts.values(), sketch.other_texts, sketch.invalid, sketch.missing)
                lengths.append(len(sketch.texts) + 3)
            else:
                lengths.append(0)
        self._others = _Entries(rest.stop, other_codes, other_counts, lengths)
        self.size = self._numbers.size + self._others.size

    def counts(self, span: Span) -> Counts:
        """How many documents had each code."""
        return self._totals(span, weighted=True)

    def running(self, span: Span) -> Running:
        """How many documents had each number or a smaller one."""
        return self._numbers.totals(self.within(span), weighted=True).astype(np.int64).cumsum()

    def days_seen(self, span: Span) -> Counts:
        """On how many days each number and text occurred."""
        return self._totals(span, weighted=False)[: self.OTHER]

    def daily_counts(self, span: Span, bin_of_code: NDArray[np.intp]) -> Counts:
        """A row for each day with data and a column for each bin."""
        days, bins = self.within(span), int(bin_of_code.max()) + 1
        numbers = self._numbers.daily(days, bin_of_code, bins)
        return np.add(numbers, self._others.daily(days, bin_of_code[len(self.numbers) :], bins), dtype=float)

    def name(self, code: int) -> str:
        texts_from = len(self.numbers)
        return text_of(self.numbers[code]) if code < texts_from else self.texts[code - texts_from]

    def _totals(self, span: Span, *, weighted: bool) -> Counts:
        days = self.within(span)
        totals = self._numbers.totals(days, weighted=weighted, room=self._others.size)
        totals[self._numbers.size :] = self._others.totals(days, weighted=weighted)
        return totals


AnySeries = Spreads | Rates | Volumes
