"""From predictions and true values to the summaries of their signals."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import compress

import numpy as np

from monitoring.drift import signals
from monitoring.ingest.records import Content, Output, Value
from monitoring.stats import sketch
from monitoring.stats.matching import is_absent
from monitoring.stats.sketch import Rate, Sketch, Summaries

# A field with more different texts than this, or longer ones, holds free text rather than a class.
MOST_CLASSES, LONGEST_CLASS = 100, 40
# Parts of a large day are kept finer than the result, so that merging them adds next to no error.
FINE_POINTS = 4 * sketch.POINTS
PARTS_KEPT = 12

_NOT_GIVEN = Output()
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", re.ASCII).fullmatch
_AMOUNT = re.compile(r"[^\d-]{0,4}(-?\d{1,3}(?:[.,' ]\d{3})+|-?\d+)[.,](\d\d)\D{0,4}", re.ASCII).fullmatch
# Serial numbers rise for ever, and that is not drift.
_IDENTIFIER = re.compile(
    r"(?:(?:^|[\W_])(?i:id|no|nr|num|number|ref|reference)|[a-z](?:Id|ID|No|Number))\.?$"
)


class Collector:
    """Adds up summaries part by part, in bounded memory."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Sketch]] = defaultdict(list)
        self._rates: dict[str, Rate] = {}

    def add(self, summaries: Summaries) -> None:
        for name, summary in summaries.items():
            if isinstance(summary, Rate):
                self._rates[name] = self._rates.get(name, Rate()) + summary
                continue
            parts = self._parts[name]
            parts.append(summary)
            if len(parts) == PARTS_KEPT:
                parts[:] = [sketch.merge(parts, FINE_POINTS)]

    def result(self) -> dict[str, Sketch | Rate]:
        return {**{name: sketch.merge(parts) for name, parts in self._parts.items()}, **self._rates}


def of_features(features: Sequence[dict[str, Value]], points: int) -> dict[str, Sketch]:
    return {
        signals.of_feature(name): sketch.of_values([row.get(name) for row in features], points)
        for name in set().union(*features)
    }


def of_contents(
    contents: Sequence[Content], classes: Sequence[str], named_classes: Collection[str], points: int
) -> dict[str, Sketch | Rate]:
    """The signals of features and fields; confidence also for each of the named classes."""
    summaries: dict[str, Sketch | Rate] = {**of_features([content.features for content in contents], points)}
    fields = [content.fields for content in contents]
    kinds = np.array(classes, dtype=object)
    in_class = {name: kinds == name for name in set(classes).intersection(named_classes)}
    for field in set().union(*fields):
        outputs = [row.get(field, _NOT_GIVEN) for row in fields]
        populated = [not is_absent(output.value) for output in outputs]
        values = [output.value for output in compress(outputs, populated)]
        given, routed = sum(field in row for row in fields), sum(output.routed for output in outputs)
        summaries[signals.of_field(field, "populated")] = Rate.of(len(values), len(contents))
        summaries[signals.of_field(field, "routed")] = Rate.of(routed, given)
        summaries |= of_field_values(field, "value", values, points)

        confidences = np.array([output.confidence for output in outputs], dtype=float)
        # Only a field that has a value can be said to lack its confidence.
        counted = np.array(populated) | ~np.isnan(confidences)
        summaries[signals.of_field(field, "confidence")] = sketch.of_numbers(confidences[counted], points)
        for name, mask in in_class.items():
            if len(own := confidences[counted & mask]):
                summaries[signals.of_class(field, name)] = sketch.of_numbers(own, points)
    return summaries


def of_field_values(
    field: str, aspect: str, values: Iterable[Value], points: int = sketch.POINTS
) -> dict[str, Sketch]:
    """Numbers, however they are written, and classes. Free text is only counted."""
    if _IDENTIFIER.search(field):
        return {}
    summary = sketch.of_values(
        [_number_in(value) if type(value) is str else value for value in values], points
    )
    classes = {text: count for text, count in summary.texts.items() if len(text) <= LONGEST_CLASS}
    classes = classes if len(classes) <= MOST_CLASSES else {}
    summary.texts, summary.other_texts = classes, summary.all_texts - sum(classes.values())
    return {signals.of_field(field, aspect): summary}


def _number_in(text: str) -> float | str:
    if _NUMERAL(text):
        return float(text)
    if amount := _AMOUNT(text):
        return float(re.sub(r"[.,' ]", "", amount[1]) + "." + amount[2])
    return text
