"""Which documents to audit, and how many. docs/audits.md explains the method."""

import hashlib
import heapq
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Strata are bands of doubt, which is one less the mean confidence. The bands are fixed, so that a stratum
# means the same on every day and audited documents can stand in for outstanding ones across a window.
BANDS = (0.005, 0.01, 0.02, 0.035, 0.06, 0.1, 0.16, 0.25, 0.4)
NO_CONFIDENCE = len(BANDS) + 2
STRATA = NO_CONFIDENCE + 1  # Stratum 0 is a sample that the pipeline brought.
_TYPICAL_DOUBT = np.array([0.05, 0.003, *np.sqrt(np.multiply(BANDS, (*BANDS[1:], 0.6))), 0.05])

PRIOR_AUDITS = 30  # How many audits of a stratum weigh as much as what its confidence suggests.
EVEN_PART = 0.2  # Spread evenly, which bounds the weights where confidence misleads.
RESERVE = 0.1  # Of a day's budget, kept for predictions that arrive late.
LEAST_SHARE = 0.2  # Of an even share of the budget, which late predictions get even when it is spent.


def stratum_of(confidences: Iterable[float | None], failed: bool = False) -> int:
    given = [confidence for confidence in confidences if confidence is not None]
    if failed:
        return len(BANDS) + 1
    return 1 + bisect_right(BANDS, 1 - sum(given) / len(given)) if given else NO_CONFIDENCE


def ticket(key: bytes, text: str) -> float:
    """A number in [0, 1) that looks random to anyone without the key, and never changes."""
    digest = hashlib.blake2b(text.encode(), key=key, digest_size=8).digest()
    return (int.from_bytes(digest) >> 11) / 2**53


def spreads(
    strata: ArrayLike = (), correct: ArrayLike = (), scored: ArrayLike = (), weights: ArrayLike = ()
) -> NDArray[np.float64]:
    """How far a document of each stratum strays from the overall figure, learnt from past audits.

    Chances in proportion to this give the least variance. With few audits it follows from the doubt alone.
    """
    stratum, y, x, w = np.asarray(strata, int), np.asarray(correct), np.asarray(scored), np.asarray(weights)
    squares = (y - x * (w @ y) / (w @ x)) ** 2 if x.any() else np.zeros(len(x))
    if not squares.any():
        return np.sqrt(_TYPICAL_DOUBT)
    prior = _TYPICAL_DOUBT * squares.sum() / _TYPICAL_DOUBT[stratum].sum()
    seen, audits = np.bincount(stratum, squares, STRATA), np.bincount(stratum, minlength=STRATA)
    return np.sqrt((seen + PRIOR_AUDITS * prior) / (audits + PRIOR_AUDITS))


def allowance(budget: int, *, spent: int, seen: int, new: int, expected: float = 0) -> float:
    """The audits to spend on a day's new predictions, leaving enough for those still expected.

    Only the least share can take a day past its budget. Without it, a day that far outgrows what was
    expected would leave a few documents to stand for thousands.
    """
    volume = max(expected, seen + new)
    paced = (budget - spent) * new / (volume / (1 - RESERVE) - seen)
    return min(new, max(paced, LEAST_SHARE * budget * new / volume))


def chances(counts: ArrayLike, spread: ArrayLike, audits: float) -> NDArray[np.float64]:
    """Each stratum's chance, such that the chances of all its documents add up to `audits`."""
    sizes, pull = np.asarray(counts, float), np.asarray(spread, float)
    pull = (1 - EVEN_PART) * pull + EVEN_PART * (sizes @ pull) / sizes.sum()
    chance = np.ones(len(sizes))
    certain = sizes == 0
    while not certain.all():
        rest = ~certain
        chance[rest] = pull[rest] * (audits - sizes[certain].sum()) / (sizes[rest] @ pull[rest])
        if chance.max() <= 1:
            break
        certain |= chance >= 1
        chance[certain] = 1
    return chance


class Pick(NamedTuple):
    document: str
    stratum: int
    chance: float


class Urn:
    """One round of the draw. Of any number of documents, it keeps only those that could still be picked."""

    def __init__(self, key: bytes, budget: int) -> None:
        self.key, self.budget = key, budget
        self.counts = [0] * STRATA
        self._lowest: list[list[tuple[float, str]]] = [[] for _ in range(STRATA)]

    @property
    def size(self) -> int:
        return sum(self.counts)

    def add(self, document: str, stratum: int) -> None:
        self.counts[stratum] += 1
        heap = self._lowest[stratum]
        keep = heapq.heappush if len(heap) < self.budget else heapq.heappushpop
        keep(heap, (-ticket(self.key, f"document {document}"), document))

    def draw(self, chance: Sequence[float] | NDArray[np.float64], name: str) -> list[Pick]:
        """The lowest tickets of each stratum. Its share is rounded up or down by lot, so chances stay exact."""
        ends = np.floor(np.cumsum(np.multiply(self.counts, chance)) + ticket(self.key, f"round {name}"))
        return [
            Pick(document, stratum, float(chance[stratum]))
            for stratum, places in enumerate(np.diff(ends, prepend=0))
            for _, document in heapq.nlargest(int(places), self._lowest[stratum])
        ]
