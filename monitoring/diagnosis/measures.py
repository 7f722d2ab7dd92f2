"""The ways in which a signal can move, each as a ratio over a sample of documents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np

from monitoring.drift import signals, words
from monitoring.drift.signals import Signal
from monitoring.stats.causes import FEWEST_DOCUMENTS, Ratio, Shift, shift
from monitoring.stats.documents import Documents, categories, common, is_numeric, numbers
from monitoring.stats.matching import Value, fold, is_absent, plain_number

MOST_CATEGORIES = 30
FEW_NUMBERS = 12  # a number with so few values, such as a page count, also divides documents into segments


@dataclass
class Measure:
    signal: Signal
    subject: str  # of a sentence: "the average confidence of total"
    ratio: Ratio
    documents: Documents
    show: Callable[[float], str] = words.share
    aspect: str = "level"  # or spread, category, missing, invalid
    fields: dict[str, Ratio] = field(default_factory=dict)

    @cached_property
    def shift(self) -> Shift | None:
        return shift(self.ratio)

    @property
    def evidence(self) -> float:
        """A change of level also widens the spread about the old one, and is the plainer thing to say."""
        return abs(self.shift.z) * (0.7 if self.aspect == "spread" else 1) if self.shift else 0.0

    @property
    def sentence(self) -> str:
        assert self.shift
        verb = "rose" if self.shift.after > self.shift.before else "fell"
        return f"{capital(self.subject)} {verb} from {self.show(self.shift.before)} to {self.show(self.shift.after)}."


@dataclass
class Sample:
    """Documents from both sides of a date."""

    documents: Documents
    first_after: date

    @cached_property
    def after(self) -> np.ndarray:
        return self.documents.days >= self.first_after.toordinal()

    def ratio(self, y: np.ndarray, x: np.ndarray | float = 1.0) -> Ratio:
        weights = self.documents.weights
        return Ratio(y * weights, x * weights, self.after, self.documents.days)

    def rate(
        self, name: str, subject: str, y: np.ndarray, x: np.ndarray | float = 1.0, aspect: str = "level"
    ) -> Measure:
        return Measure(Signal.named(name), subject, self.ratio(y, x), self.documents, aspect=aspect)

    def by_field(self, name: str, subject: str, y: np.ndarray, x: np.ndarray) -> Measure:
        """From matrices with a column per field."""
        measure = self.rate(name, subject, y.sum(axis=1), x.sum(axis=1))
        measure.fields = {name: self.ratio(y[:, n], x[:, n]) for n, name in enumerate(self.documents.fields)}
        return measure

    def of_values(self, name: str, values: Sequence[Value], *, is_input: bool) -> Iterator[Measure]:
        """Of an input, a missing or invalid value is itself something to measure."""
        title = _inline(Signal.named(name))
        given = np.array([not is_absent(value) for value in values], dtype=bool)
        if is_input and not given.all():
            yield self.rate(name, f"the share of documents with no {title}", ~given, aspect="missing")
        # The earlier documents say what the values should be, since a broken feed may outnumber them.
        usual = [value for value, later in zip(values, self.after, strict=True) if not later]
        if is_numeric(usual) or is_numeric(values):
            amounts = numbers(values)
            if is_input and (invalid := given & np.isnan(amounts)).any():
                yield self.rate(
                    name, f"the share of documents whose {title} is no number", invalid, aspect="invalid"
                )
            yield from self.of_amounts(name, amounts)
            return
        labels = categories(values)
        for label in common(labels[given], at_least=FEWEST_DOCUMENTS, most=MOST_CATEGORIES):
            # Erasure does not reach a stored diagnosis, so it quotes no value of a field.
            which = f"{title} “{label}”" if is_input else f"one particular {title}"
            subject = f"the share of documents with {which}"
            yield self.rate(name, subject, labels == label, given, aspect="category")

    def of_amounts(self, name: str, amounts: np.ndarray) -> Iterator[Measure]:
        given = ~np.isnan(amounts)
        if not (given & ~self.after).any():
            return
        # One absurd value must not pass for a shift.
        amounts = amounts.clip(*np.quantile(amounts[given], (0.005, 0.995)))
        distance = np.abs(amounts - np.median(amounts[given & ~self.after]))
        signal = Signal.named(name)
        for aspect, subject, y in (("level", "the average", amounts), ("spread", "the spread of", distance)):
            ratio = self.ratio(np.nan_to_num(y), given)
            yield Measure(signal, f"{subject} {_inline(signal)}", ratio, self.documents, words.number, aspect)

    def of_traits(self) -> Iterator[Measure]:
        for name, values in self.documents.traits.items():
            if name == signals.ERRORS:
                yield self.rate(name, "the share of documents that failed", np.array(values, dtype=bool))
            elif name != "model_version":
                yield from self.of_values(name, values, is_input=name != signals.LATENCY)

    def of_outputs(self) -> Iterator[Measure]:
        documents = self.documents
        for column, name in enumerate(documents.fields):
            filled, routed = documents.filled[:, column], documents.routed[:, column]
            yield from self.of_amounts(signals.of_field(name, "confidence"), documents.confidence[:, column])
            yield self.rate(signals.of_field(name, "populated"), f"the population rate of {name}", filled)
            yield self.rate(signals.of_field(name, "routed"), f"the routing rate of {name}", routed)
            values = comparable(documents.values[:, column].tolist())
            yield from self.of_values(signals.of_field(name, "value"), values, is_input=False)


def comparable(values: list[Value]) -> list[Value]:
    """A field's values as numbers or as classes. Free text gives nothing: it is neither, and is private."""
    given = [value for value in values if not is_absent(value)]
    if len(set(given)) > FEW_NUMBERS and sum(
        plain_number(value) is not None for value in given[:50]
    ) > 0.9 * len(given[:50]):
        return [_amount(value) for value in values]
    if len(set(given)) > MOST_CATEGORIES:
        return [None] * len(values)
    folded = {value: fold(value) for value in set(given)}
    return [folded.get(value) for value in values]


def segments(documents: Documents, *, apart_from: str) -> dict[tuple[str, str], np.ndarray]:
    """Masks for each common value of each trait that has categories. The empty value is "missing"."""
    masks = {}
    for name, values in documents.traits.items():
        if name in (apart_from, signals.LATENCY) or (is_numeric(values) and len(set(values)) > FEW_NUMBERS):
            continue
        labels = categories(values)
        for label in common(labels, at_least=FEWEST_DOCUMENTS, most=MOST_CATEGORIES):
            masks[name, label] = labels == label
    return masks


def segment_in_words(name: str, value: str) -> str:
    if name == signals.ERRORS:
        return "documents that failed" if value == "True" else "documents that did not fail"
    title = "model version" if name == "model_version" else _inline(Signal.named(name))
    return f"documents with {title} “{value}”" if value else f"documents with no {title}"


def capital(phrase: str) -> str:
    return phrase[0].upper() + phrase[1:]


def _amount(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    number = plain_number(value)
    return None if number is None else float(number)


def _inline(signal: Signal) -> str:
    """A title inside a sentence. A feature's name is the user's, and keeps its case."""
    return signal.title if signal.aspect == "feature" else signal.title[0].lower() + signal.title[1:]
