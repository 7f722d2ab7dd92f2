"""Data-quality rules: what a feature may look like, whatever its baseline was."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from monitoring.stats.drift.levels import MIN_DOCUMENTS, Level
from monitoring.stats.drift.series import Series, Span
from monitoring.stats.drift.watch import WEEK, Episode, advance
from monitoring.stats.sketch import Sketch, text_of


class Fault(NamedTuple):
    check: str  # range, values, type or missing
    documents: int
    of: int


@dataclass(frozen=True)
class Rule:
    minimum: float | None = None
    maximum: float | None = None
    allowed: frozenset[str] = frozenset()
    max_missing: float | None = None
    type: str = ""  # number, integer, text or boolean

    def faults(self, series: Series[Sketch], day: date) -> list[Fault] | None:
        """What is wrong on a day; None if it has too little data to call it clear."""
        week = series.summaries[series.within(Span.ending(day, WEEK))]
        if not series.days_with_data(Span(day, day)):
            return None
        sketch = week[-1]
        faults = [Fault(check, count, sketch.documents) for check, count in self._counts(sketch) if count]
        if self.max_missing is not None:
            # One document in three proves nothing about a share, so small days are pooled with those before.
            missing = documents = 0
            while week and documents < MIN_DOCUMENTS:
                sketch = week.pop()
                missing, documents = missing + sketch.missing, documents + sketch.documents
            if missing / documents > self.max_missing:
                if documents < MIN_DOCUMENTS and self.max_missing:
                    return faults or None
                faults.append(Fault("missing", missing, documents))
        return faults

    def follow(
        self, series: Series[Sketch], dates: Span
    ) -> Iterator[tuple[date, list[Fault], Episode | None]]:
        episode = None
        for day in dates.dates():
            faults = self.faults(series, day)
            level = Level.MAJOR if faults else Level.STABLE
            episode = advance(episode, day, level, None if faults is None else not faults)
            yield day, faults or [], episode

    def _counts(self, sketch: Sketch) -> Iterator[tuple[str, int]]:
        values, counts = sketch.values, sketch.counts
        below = counts[values < self.minimum].sum() if self.minimum is not None else 0
        above = counts[values > self.maximum].sum() if self.maximum is not None else 0
        yield "range", int(below + above)
        if self.allowed:
            named = [*sketch.texts.items(), *zip(map(text_of, values.tolist()), counts.tolist(), strict=True)]
            yield (
                "values",
                sum(count for name, count in named if name not in self.allowed) + sketch.other_texts,
            )
        booleans = sketch.texts.get("true", 0) + sketch.texts.get("false", 0)
        fitting = {
            "number": sketch.numbers,
            "integer": int(counts[values % 1 == 0].sum()),
            "text": sketch.all_texts,
            "boolean": booleans,
        }
        # Only numbers can lie in a range.
        if kind := self.type or ("number" if (self.minimum, self.maximum) != (None, None) else ""):
            yield "type", sketch.documents - sketch.missing - fitting[kind]
