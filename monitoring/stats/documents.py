"""A sample of documents as columns, for the estimate without labels and for diagnosis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MOSTLY = 0.9  # a column with this share of numbers is numeric, and the rest of it invalid
HUGE = 1e100  # beyond this, a square overflows


@dataclass
class Documents:
    """Matrices have a row per document and a column per field. Those of results are all false unaudited."""

    ids: list[str]
    days: np.ndarray  # as ordinals
    weights: np.ndarray
    traits: dict[str, list]  # by signal name: each feature, the class, the model version, latency, errors
    fields: list[str]
    values: np.ndarray
    confidence: np.ndarray  # NaN where none was given
    filled: np.ndarray
    routed: np.ndarray
    labelled: np.ndarray
    scored: np.ndarray  # labelled, and not rightly absent
    correct: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def trait(self, name: str) -> list:
        return self.traits.get(name, [None] * len(self))


def numbers(values: Sequence) -> np.ndarray:
    """NaN for whatever is not a usable number."""
    return np.array([v if type(v) in (int, float) and abs(v) < HUGE else np.nan for v in values], dtype=float)


def is_numeric(values: Sequence) -> bool:
    kinds = Counter(map(type, values))
    return kinds[int] + kinds[float] > MOSTLY * (len(values) - kinds[type(None)])


def categories(values: Sequence) -> np.ndarray:
    """As text, with a missing value as the empty string."""
    return np.array(["" if value is None else str(value) for value in values], dtype=object)


def common(labels: np.ndarray, *, at_least: int, most: int) -> list[str]:
    return [label for label, count in Counter(labels.tolist()).most_common(most) if count >= at_least]
