"""Whether a shift is more than sampling and ordinary day-to-day variation produce."""

from collections.abc import Callable
from math import erfc, log, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr

Floats = NDArray[np.float64]

# Days are taken to differ by a tenth of a standard deviation until the baseline shows more, or less.
USUAL_WOBBLE = 0.1**2
# A day's jump counts for at most this many typical ones, so that one past fault does not hide the next.
LARGEST_JUMP = 12
MEDIAN_OF_SQUARED_NORMAL = 0.455
FEWEST_PAIRS = 5


class Daily(NamedTuple):
    """A score's mean on each day that has documents."""

    ordinals: NDArray[np.int64]
    means: Floats
    documents: Floats


class Wobble(NamedTuple):
    """The variance between days, as a share of that between documents, and its standard error."""

    variance: float
    error: float = 0.0


def share_z(hits: float, count: float, base_hits: float, base_count: float) -> float:
    """The root of the likelihood-ratio statistic for two shares, which stays sound for rare events."""
    pooled = (hits + base_hits) / (count + base_count)
    if not 0 < pooled < 1:
        return 0.0
    deviance = (
        _surprise(hits, count * pooled)
        + _surprise(count - hits, count * (1 - pooled))
        + _surprise(base_hits, base_count * pooled)
        + _surprise(base_count - base_hits, base_count * (1 - pooled))
    )
    return sqrt(max(2 * deviance, 0.0))


def count_z(count: float, base_count: float, expected_ratio: float) -> float:
    """The same for two counts, of which the first should be `expected_ratio` times the second."""
    base_expected = (count + base_count) / (1 + expected_ratio)
    deviance = _surprise(count, base_expected * expected_ratio) + _surprise(base_count, base_expected)
    return sqrt(max(2 * deviance, 0.0))


def normal_scores(shares: Floats) -> Floats:
    """Ranks of ordered bins, stretched to a bell curve. They show a shift sooner than plain ranks do."""
    edges = ndtri(np.append(0, shares.cumsum()).clip(0, 1))
    return -np.diff(np.exp(-(edges**2) / 2)) / (sqrt(2 * pi) * np.maximum(shares, 1e-12))


def score_z(scores: Floats, current: Floats, baseline: Floats) -> float:
    """How far apart the mean scores of two sets of bin counts are; with ranks as scores, Wilcoxon's test."""
    count, base_count = current.sum(), baseline.sum()
    pooled = (current + baseline) / (count + base_count)
    variance = pooled @ (scores - pooled @ scores) ** 2
    if variance < 1e-12:
        return 0.0
    gap = scores @ current / count - scores @ baseline / base_count
    return float(abs(gap) / sqrt(variance * (1 / count + 1 / base_count)))


def p_value(z: float, freedom: float | None = None) -> float:
    """Two-sided, from the normal distribution or else Student's."""
    return erfc(z / sqrt(2)) if freedom is None else float(2 * stdtr(freedom, -z))


def beyond_noise(
    z: float,
    chance: float,
    measure: Callable[[], tuple[Wobble, Floats, Floats]],
    independent_days: bool = True,
) -> bool:
    """Whether a sampling z is still rarer than `chance` once days are allowed to differ.

    `measure` gives the wobble and the documents on each current and baseline day. It is the costly part, and
    is called only if sampling alone does not explain the shift.
    """
    if p_value(z) >= chance:
        return False
    wobble, current, baseline = measure()
    sampling = 1 / current.sum() + 1 / baseline.sum()
    exposure = _concentration(current) + (_concentration(baseline) if independent_days else 0.0)
    variance = sampling + wobble.variance * exposure
    freedom = 2 * (variance / (wobble.error * exposure)) ** 2 if wobble.error else None
    return p_value(z * sqrt(sampling / variance), freedom) <= chance


def share_beyond_noise(
    current: tuple[float, float],
    baseline: tuple[float, float],
    chance: float,
    measure: Callable[[], tuple[Wobble, Floats, Floats]],
    independent_days: bool = True,
) -> bool:
    """The same for a share, given each period's hits and documents.

    A rare share in a small week could fall to nothing unnoticed, so the chance set aside for that is free.
    """
    z = share_z(*current, *baseline)
    if p_value(z) >= 2 * chance:
        return False
    hits, count = current
    rose = hits * baseline[1] > baseline[0] * count
    if p_value(share_z(0 if rose else count, count, *baseline)) >= chance:
        chance *= 2
    return beyond_noise(z, chance, measure, independent_days)


def wobble_of(daily: Daily, variance: float) -> Wobble:
    """How much a score, whose variance between documents is given, moves from day to day beyond sampling.

    It is measured on jumps between days, which a trend or a step hardly touches: from each day to the next,
    and to the same weekday a week later, which leaves out a weekly pattern. The calmer of the two counts.
    """
    if variance < 1e-12 or len(daily.means) <= FEWEST_PAIRS:
        return Wobble(USUAL_WOBBLE)
    neighbours = np.arange(len(daily.means) - 1)
    pairings = [(neighbours, neighbours + 1), same_weekdays(daily.ordinals)]
    found, error, usual_error = min(
        _jumps(daily, variance, *pairs) for pairs in pairings if len(pairs[0]) >= FEWEST_PAIRS
    )
    if found <= USUAL_WOBBLE:
        return Wobble(min(USUAL_WOBBLE, max(found + 2 * error, 0.0)))
    # With few documents a day the measure is noisy, so an excess is believed as far as it stands out.
    belief = max(1 - (2 * usual_error / (found - USUAL_WOBBLE)) ** 2, 0.0)
    return Wobble(USUAL_WOBBLE + belief * (found - USUAL_WOBBLE), belief * error)


def same_weekdays(ordinals: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The positions of days that are a week apart."""
    later = np.minimum(ordinals.searchsorted(ordinals + 7), len(ordinals) - 1)
    earlier = np.flatnonzero(ordinals[later] == ordinals + 7)
    return earlier, later[earlier]


def _jumps(
    daily: Daily, variance: float, earlier: NDArray[np.intp], later: NDArray[np.intp]
) -> tuple[float, float, float]:
    """The wobble that these pairs of days show, its standard error, and that of the usual wobble."""
    jumps = (daily.means[later] - daily.means[earlier]) ** 2 / (2 * variance)
    sampling = (1 / daily.documents[later] + 1 / daily.documents[earlier]) / 2
    rough = max(float(np.median(jumps / MEDIAN_OF_SQUARED_NORMAL - sampling)), 0.0)
    expected = sampling + rough
    weights = (expected + USUAL_WOBBLE) ** -2
    weights /= weights.sum()
    found = float(weights @ (np.minimum(jumps, LARGEST_JUMP * expected) - sampling))
    # A squared normal has variance 2, and neighbouring pairs share a day, which adds half as much again.
    error, usual_error = (
        sqrt(3 * np.square(weights * (sampling + wobble)).sum()) for wobble in (max(found, 0.0), USUAL_WOBBLE)
    )
    return found, error, usual_error


def _concentration(documents: Floats) -> float:
    """One over the number of equal days that these are worth."""
    return float(documents @ documents / documents.sum() ** 2)


def _surprise(observed: float, expected: float) -> float:
    return observed * log(observed / expected) if observed > 0 else 0.0
