"""Field accuracy without labels: past audits teach what a confidence and a document's traits are worth.

Two logistic models share the work. One gives the chance that an extracted value is right. The other gives
the chance that an empty field should have had a value, since a field that is rightly empty is not scored.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from monitoring.stats.documents import Documents, categories, common, is_numeric, numbers

FEWEST_AUDITS = 50
MOST_TRAITS = 24
SURE = 0.999  # a confidence beyond this counts as this, since the logit of 1 is infinite
FARTHEST = 4  # standard deviations; audits say nothing about what lies far outside them
LOOSE, FIRM = 0.04, 1.0  # ridge penalties: for the overall level, and for every other term
Z = float(ndtri(0.975))

Column = Callable[[Documents], np.ndarray]


class Estimated(NamedTuple):
    value: float
    low: float
    high: float


class Calibration:
    """What audited documents say about others with the same fields."""

    def __init__(self, audits: Documents) -> None:
        self.audits = audits
        self.weights = audits.weights * audits.weights.sum() / (audits.weights @ audits.weights)
        self.traits = _telling_traits(audits)
        self.scales = [_scale(score[audits.filled]) for score in _confidence_scores(audits)]
        # The SLA figure counts a field as often as auditors label it, so the estimate does too.
        self.coverage = (audits.labelled & audits.filled).sum(axis=0) / audits.filled.sum(axis=0).clip(1)
        self.right = self._fit(audits.filled & audits.labelled, audits.correct)
        self.missed = self._fit(~audits.filled, audits.scored)

    def estimate(self, documents: Documents, scope: np.ndarray | bool = True) -> Estimated | None:
        """The share of scored fields that would prove right. `scope` masks the fields to count."""
        filled, empty = documents.filled & scope, ~documents.filled & scope
        counted = np.broadcast_to(self.coverage, filled.shape)[filled]
        right_terms, missed_terms = self._terms(documents, filled), self._terms(documents, empty)
        right, missed = expit(right_terms @ self.right.slopes), expit(missed_terms @ self.missed.slopes)
        if not counted.any() and not (empty & self.audits.scored.any(axis=0)).any():
            return None
        total = counted.sum() + missed.sum()
        value = float(np.clip(counted @ right / total, 1e-4, 1 - 1e-4))

        # Uncertainty of the fit: how far each audited document pulls the estimate.
        pulls = self.right.pulls @ (right_terms.T @ (counted * right * (1 - right)))
        pulls -= self.missed.pulls @ (missed_terms.T @ (missed * (1 - missed))) * value
        # Chance in the documents themselves, whose fields fail together as much as the audited ones did.
        chance = (counted @ (right * (1 - right))) * self.right.clustering + value**2 * missed @ (1 - missed)
        # And chance in which documents came, or were sampled.
        surplus = np.zeros(filled.shape)
        surplus[filled], surplus[empty] = counted * (right - value), -missed * value
        mix = (surplus.sum(axis=1) ** 2).sum()
        reach = Z * np.sqrt(pulls @ pulls + chance + mix + 1) / total / (value * (1 - value))
        return Estimated(value, float(expit(logit(value) - reach)), float(expit(logit(value) + reach)))

    def expected(self, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """For each field of each document: the chance that it is scored as correct, and that it is scored."""
        filled = documents.filled
        scored = np.where(filled, self.coverage, 0.0)
        correct = scored.copy()
        correct[filled] *= expit(self._terms(documents, filled) @ self.right.slopes)
        scored[~filled] = expit(self._terms(documents, ~filled) @ self.missed.slopes)
        return correct, scored

    def _terms(self, documents: Documents, slots: np.ndarray) -> np.ndarray:
        """A row for each chosen field of each document."""
        row, field = np.nonzero(slots)
        scores = [
            _standardised(score[slots], scale)
            for score, scale in zip(_confidence_scores(documents), self.scales, strict=True)
        ]
        own = np.eye(len(documents.fields))[field]
        flags = [np.isnan(documents.confidence[slots]), documents.routed[slots]]
        traits = [column(documents)[row] for column in self.traits]
        return np.column_stack([np.ones(len(row)), *scores, *flags, own, own * scores[0][:, None], *traits])

    def _fit(self, slots: np.ndarray, outcome: np.ndarray) -> "_Fit":
        terms, row, y = self._terms(self.audits, slots), np.nonzero(slots)[0], outcome[slots]
        weights = self.weights[row]
        penalties = np.r_[LOOSE, np.full(terms.shape[1] - 1, FIRM)]
        traits = slice(terms.shape[1] - len(self.traits), None)
        slopes = np.zeros(terms.shape[1])
        for _ in range(2):
            slopes, inverse = _ridge_logistic(terms, y, weights, penalties, slopes)
            chance = expit(terms @ slopes)
            scores = np.zeros((len(self.audits), len(slopes)))
            np.add.at(scores, row, terms * (weights * (y - chance))[:, None])
            pulls = scores @ inverse
            # A trait that tells nothing must not move the estimate when it drifts, so each is shrunk by
            # how little its slope stands out from its own noise, and the model is fitted again.
            signal = slopes[traits] ** 2 - 2 * (pulls[:, traits] ** 2).sum(axis=0)
            penalties[traits] = 1 / signal.clip(1e-6, 1 / FIRM)
        clustering = (scores[:, 0] @ scores[:, 0] + 1) / (weights**2 @ (chance * (1 - chance)) + 1)
        return _Fit(slopes, pulls, max(float(clustering), 1.0))


@dataclass
class _Fit:
    slopes: np.ndarray
    pulls: np.ndarray  # a row per audited document: how it moves the slopes
    clustering: float


def _ridge_logistic(
    terms: np.ndarray, y: np.ndarray, weights: np.ndarray, penalties: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method with short steps. Returns the slopes and the inverse of the curvature at them."""
    for _ in range(50):
        chance = expit(terms @ slopes)
        scaled = terms * np.sqrt(weights * chance * (1 - chance))[:, None]
        inverse = np.linalg.inv(scaled.T @ scaled + np.diag(penalties))
        step = inverse @ (terms.T @ (weights * (y - chance)) - penalties * slopes)
        longest = np.abs(step).max()
        slopes = slopes + step / max(longest, 1)
        if longest < 1e-3:
            break
    return slopes, inverse


def _confidence_scores(documents: Documents) -> list[np.ndarray]:
    """The confidence on two scales, so that its curve can bend, and that of the document as a whole."""
    confidence = np.where(documents.filled, documents.confidence, np.nan)
    given = (~np.isnan(confidence)).sum(axis=1, keepdims=True)
    mean = np.nansum(confidence, axis=1, keepdims=True) / np.where(given, given, np.nan)
    return [
        logit(documents.confidence.clip(1 - SURE, SURE)),
        documents.confidence,
        np.broadcast_to(mean, confidence.shape),
    ]


def _scale(values: np.ndarray) -> tuple[float, float]:
    """A centre and a spread that one absurd value cannot move."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 0.0, np.inf
    values = values.clip(*np.quantile(values, (0.01, 0.99)))
    return float(values.mean()), float(values.std()) if np.ptp(values) else np.inf


def _standardised(values: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    return np.nan_to_num((values - scale[0]) / scale[1]).clip(-FARTHEST, FARTHEST)


def _trait_columns(name: str, values: list) -> list[Column]:
    if is_numeric(values):
        scale = _scale(numbers(values))
        return [
            lambda documents: _standardised(numbers(documents.trait(name)), scale),
            lambda documents: np.isnan(numbers(documents.trait(name))),
        ]

    def indicator(label: str) -> Column:
        return lambda documents: categories(documents.trait(name)) == label

    return [indicator(label) for label in common(categories(values), at_least=10, most=12)]


def _telling_traits(audits: Documents) -> list[Column]:
    """The columns that go most with a document's share of errors."""
    scored = audits.scored.sum(axis=1)
    surplus = audits.correct.sum(axis=1) - scored * audits.correct.sum() / max(scored.sum(), 1)
    columns = [
        column
        for name, values in audits.traits.items()
        if name != "latency_ms"  # it follows the load on the servers more than the document
        for column in _trait_columns(name, values)
    ]
    measured = [(column, column(audits).astype(float)) for column in columns]
    ranked = [(abs(surplus @ (x - x.mean())) / x.std(), column) for column, x in measured if np.ptp(x)]
    return [column for _, column in sorted(ranked, key=lambda pair: -pair[0])[:MOST_TRAITS]]
