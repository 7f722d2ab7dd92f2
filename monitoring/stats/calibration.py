"""What accuracy and review load each routing threshold would have given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from monitoring.stats.matching import Result

BAND_EDGES = (0, 20, 40, 50, 60, 70, 80, 85, 90, 95, 98, 101)


@dataclass
class Cell:
    """Audited fields of like confidence. Correctly absent ones take review, but are not scored."""

    audited: int = 0
    weight: float = 0
    scored: float = 0
    wrong: float = 0

    def add(self, result: Result, count: int, weight: float) -> None:
        self.weight += weight
        if result is not Result.ABSENT:
            self.audited += count
            self.scored += weight
            self.wrong += 0 if result is Result.CORRECT else weight

    @property
    def accuracy(self) -> float | None:
        return 1 - self.wrong / self.scored if self.audited else None


def _merged(cells: Iterable[Cell]) -> Cell:
    return Cell(*map(sum, zip(*((c.audited, c.weight, c.scored, c.wrong) for c in cells), strict=True)))


@dataclass(frozen=True)
class Threshold:
    threshold: float
    review_load: float
    auto_approved_accuracy: float | None
    auto_approved_audited: int
    delivered_accuracy: float


@dataclass(frozen=True)
class Band:
    confidence: float
    accuracy: float
    audited: int


def thresholds(cells: Mapping[int | None, Cell]) -> list[Threshold]:
    """Fields below the threshold go to a person, who is taken to put them right. One with no confidence never does."""
    everything = _merged(cells.values())
    if not everything.audited or set(cells) == {None}:
        return []
    rows = []
    for step in range(101):
        kept = _merged(cell for percent, cell in cells.items() if percent is None or percent >= step)
        load, delivered = 1 - kept.weight / everything.weight, 1 - kept.wrong / everything.scored
        rows.append(Threshold(step / 100, load, kept.accuracy, kept.audited, delivered))
    return rows


def bands(cells: Mapping[int | None, Cell]) -> list[Band]:
    """How often fields were right, against the confidence they came with."""
    rows = []
    for low, high in pairwise(BAND_EDGES):
        members = {percent: cells[percent] for percent in range(low, high) if percent in cells}
        band = _merged(members.values())
        if band.accuracy is not None:
            stated = sum(percent * cell.scored for percent, cell in members.items()) / band.scored / 100
            rows.append(Band(stated, band.accuracy, band.audited))
    return rows
