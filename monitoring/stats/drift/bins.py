"""Two periods of a signal sorted into the same bins, and the tests that can be made on them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from numpy.typing import NDArray

from monitoring.stats.drift.evidence import (
    Daily,
    Floats,
    Wobble,
    beyond_noise,
    normal_scores,
    score_z,
    share_beyond_noise,
    wobble_of,
)
from monitoring.stats.drift.series import REFERENCE, Counts, Running, Span, Spreads

DECILES = np.arange(1, 10) / 10
HEAVY_TIE = 0.1
# Ranks of values that are mostly one tie are too lopsided for a normal test; the tests of shares cover them.
MOSTLY_TIED = 0.6
SMOOTHING = 0.5
# How far back a pipeline's own days are read for their wobble, where the baseline cannot show it.
WOBBLE_DAYS = 90


def psi(current: Iterable[float], baseline: Iterable[float]) -> float:
    pairs = [
        (now + SMOOTHING, then + SMOOTHING)
        for now, then in zip(current, baseline, strict=True)
        if now or then
    ]
    count, base_count = (sum(side) for side in zip(*pairs, strict=True))
    return sum(
        (now / count - then / base_count) * log(now * base_count / (then * count)) for now, then in pairs
    )


def decile_ends(running: Running) -> NDArray[np.intp]:
    """Where ten quantile bins end among running counts, with a heavily tied value set apart."""
    total = running[-1]
    ends = running.searchsorted(DECILES * total - 1e-9).tolist()
    tied = [end - 1 for end in ends if end and running[end] - running[end - 1] >= HEAVY_TIE * total]
    return np.array(sorted({*ends, *tied, len(running) - 1}))


@dataclass
class Bins:
    """The bins of values, in order if they are numbers, then one for invalid and one for missing values."""

    series: Spreads
    current_span: Span
    baseline_span: Span
    current: Counts
    baseline: Counts
    bin_of_code: Callable[[], NDArray[np.intp]]
    wobble_span: Span | None = None

    INVALID, MISSING = -2, -1

    def shares(self, index: int) -> tuple[float, float]:
        """A bin's share of the baseline and of the current period."""
        now, then = self._lists
        return then[index] / sum(then), now[index] / sum(now)

    def share_moved(self, bins: slice, chance: float) -> bool:
        """Whether the share of documents in these bins changed beyond noise."""
        now, then = self._lists
        shares = (sum(now[bins]), sum(now)), (sum(then[bins]), sum(then))

        def measure() -> tuple[Wobble, Floats, Floats]:
            scores = np.zeros(len(now))
            scores[bins] = 1
            return self._measure(scores)

        return share_beyond_noise(*shares, chance, measure, self.baseline_span != REFERENCE)

    def bin_moved(self, index: int, chance: float) -> bool:
        return self.share_moved(slice(index, index + 1 or None), chance)

    def any_share_moved(self, chance: float) -> bool:
        """Larger bins get more of the chance, as it takes them to make a large shift."""
        weights = np.sqrt(self.current + self.baseline)
        used = np.flatnonzero(weights).tolist()
        if len(used) == 2:  # two shares move as one
            return self.bin_moved(used[0], chance)
        chances = (chance * weights / weights.sum()).tolist()
        return any(self.bin_moved(index, chances[index]) for index in used)

    def numbers_moved(self, chance: float) -> bool:
        """Most real shifts move the ranks, so they get most of the chance; the rest finds other shapes."""
        current, baseline = self.current[: self.INVALID], self.baseline[: self.INVALID]
        if not current.any() or not baseline.any():
            return self.any_share_moved(chance)
        pooled = (current + baseline) / (current.sum() + baseline.sum())
        if pooled.max() > MOSTLY_TIED:
            most_even_cut = int(abs(pooled.cumsum() - 0.5).argmin()) + 1
            moved = self.share_moved(slice(most_even_cut), chance * 0.85)
        else:
            scores = normal_scores(pooled)
            moved = self._score_moved(scores, chance * 0.8) or self._score_moved(abs(scores), chance * 0.05)
        cuts = range(2, len(current) - 1)
        return (
            moved
            or self.any_share_moved(chance * 0.1)
            or any(self.share_moved(slice(cut), chance * 0.05 / len(cuts)) for cut in cuts)
        )

    def _score_moved(self, scores: Floats, chance: float) -> bool:
        z = score_z(scores, self.current[: len(scores)], self.baseline[: len(scores)])
        return beyond_noise(z, chance, lambda: self._measure(scores), self.baseline_span != REFERENCE)

    def _measure(self, scores: Floats) -> tuple[Wobble, Floats, Floats]:
        """For a score given to each of the first bins: its wobble, and the documents scored on each day."""
        ordinals, *tables = self._daily
        usual, current, baseline = (table[:, : len(scores)] for table in tables)
        documents, totals = usual.sum(axis=1), usual.sum(axis=0)
        some = documents > 0
        shares = totals / max(totals.sum(), 1)
        daily = Daily(ordinals[some], (usual[some] @ scores) / documents[some], documents[some])
        wobble = wobble_of(daily, float(shares @ (scores - shares @ scores) ** 2))
        return wobble, current.sum(axis=1), baseline.sum(axis=1)

    @cached_property
    def _lists(self) -> tuple[list[float], list[float]]:
        return self.current.tolist(), self.baseline.tolist()

    @cached_property
    def _daily(self) -> tuple[NDArray[np.int64], Counts, Counts, Counts]:
        dated = (
            self.baseline_span if self.baseline_span != REFERENCE else self.current_span.before(WOBBLE_DAYS)
        )
        usual, bin_of_code = self.wobble_span or dated, self.bin_of_code()
        tables = {
            span: self.series.daily_counts(span, bin_of_code)
            for span in {usual, self.current_span, self.baseline_span}
        }
        ordinals = self.series.ordinals[self.series.within(usual)]
        return ordinals, tables[usual], tables[self.current_span], tables[self.baseline_span]


def number_bins(
    series: Spreads, spans: tuple[Span, Span], counts: tuple[Counts, Counts], ends: NDArray[np.intp]
) -> Bins:
    """Numbers binned up to each code in `ends`. Among numbers, a text is an invalid value."""
    starts = np.concatenate(([0], ends + 1, [series.size - 1]))
    current, baseline = (np.add.reduceat(side, starts) for side in counts)

    def bin_of_code() -> NDArray[np.intp]:
        return np.repeat(np.arange(len(starts)), np.diff(starts, append=series.size))

    return Bins(series, *spans, current, baseline, bin_of_code)


def category_bins(
    series: Spreads, spans: tuple[Span, Span], counts: tuple[Counts, Counts], own: NDArray[np.intp]
) -> Bins:
    """A bin for each code in `own`, and one for all the other values."""
    bin_of_code = np.full(series.size, len(own))
    bin_of_code[own] = np.arange(len(own))
    bin_of_code[[Spreads.INVALID, Spreads.MISSING]] = len(own) + 1, len(own) + 2
    current, baseline = (np.bincount(bin_of_code, side).astype(float) for side in counts)
    return Bins(series, *spans, current, baseline, lambda: bin_of_code)
