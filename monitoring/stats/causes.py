"""What moved between two samples of documents, and which part of them accounts for it.

Whatever is studied is a ratio sum(y) / sum(x) with an entry per document, already weighted, and `after`
marks the documents of the later sample.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

FALSE_BLAME = 0.01  # the chance of naming anything, over all that is tried, when nothing stands out
EXTRA_DOUBT = 100
LEAST_EXPLAINED = 1 / 3
FEWEST_DOCUMENTS = 10


@dataclass(frozen=True)
class Ratio:
    y: np.ndarray
    x: np.ndarray
    after: np.ndarray
    days: np.ndarray

    def only(self, weights: np.ndarray) -> "Ratio":
        return replace(self, y=self.y * weights, x=self.x * weights)

    def without(self, part: "Ratio") -> "Ratio":
        return replace(self, y=self.y - part.y, x=self.x - part.x)

    def level(self, side: np.ndarray) -> float | None:
        total = self.x[side].sum()
        return float(self.y[side].sum() / total) if total > 0 else None

    def counts(self) -> np.ndarray:
        """Documents that take part, before and after."""
        return np.bincount(self.after[self.x > 0], minlength=2)

    def change(self) -> tuple[float, np.ndarray]:
        """The later level less the earlier, and each document's pull on that."""
        totals = np.bincount(self.after, self.x, 2)
        levels = np.bincount(self.after, self.y, 2) / totals
        side = self.after.astype(int)
        return float(levels[1] - levels[0]), (self.y - levels[side] * self.x) / totals[side]


class Shift(NamedTuple):
    before: float
    after: float
    z: float  # in standard errors
    size: float  # in standard deviations of a document

    @property
    def beyond_noise(self) -> bool:
        """If it is the only one that was asked about."""
        return abs(self.z) > evidence_bar(1)


class Part(NamedTuple):
    """A segment or a field, and the share of the whole change that goes away without it."""

    name: str
    value: str
    explained: float
    z: float
    before: float | None
    after: float | None
    share_before: float
    share_after: float


def evidence_bar(tries: int) -> float:
    return float(-ndtri(FALSE_BLAME / max(tries, 1)))


def shift(ratio: Ratio) -> Shift | None:
    """None where either side has too few documents to say."""
    counts = ratio.counts()
    if counts.min() < FEWEST_DOCUMENTS:
        return None
    change, pulls = ratio.change()
    before = ratio.level(~ratio.after) or 0.0
    spread = np.sqrt((np.bincount(ratio.after, pulls**2, 2) * counts).mean())
    # A small side that happens to be uniform looks exact by itself, so both sides' spread also counts.
    noise = max(np.sqrt(pulls @ pulls), spread * np.sqrt((1 / counts).sum()) / 2)
    noise = np.sqrt(noise**2 + _wobble_variance(ratio, pulls))
    floor = 1e-9 * (abs(before) + abs(change)) + 1e-300  # for two constants
    return Shift(
        before, before + change, float(change / max(noise, floor)), float(change / max(spread, floor))
    )


def blame_segments(ratio: Ratio, segments: Mapping[tuple[str, str], np.ndarray]) -> list[Part]:
    """The segments that carry the change, surest first. Each is a mask, named by trait and value.

    Leaving a segment out catches both ways in which it can be the cause: it changed, or it was always
    different and grew.
    """
    parts = [_part(ratio, ratio.only(mask), *name, segment=True) for name, mask in segments.items()]
    # A small segment can move far while the whole hardly does, but it then takes more to believe it.
    return _surest(parts, 1 if (whole := shift(ratio)) and whole.beyond_noise else EXTRA_DOUBT)


def blame_fields(fields: Mapping[str, Ratio]) -> list[Part]:
    """The fields that moved more than the others, if together they account for most of the change."""
    first, *rest = fields.values()
    ratio = replace(
        first, y=sum((part.y for part in rest), first.y), x=sum((part.x for part in rest), first.x)
    )
    blamed = _beyond_noise([_part(ratio, part, name, "", segment=False) for name, part in fields.items()])
    return sorted(blamed, key=lambda part: -part.explained) if sum(p.explained for p in blamed) > 0.5 else []


def blame_volume(
    after: np.ndarray, daily: tuple[float, float], segments: Mapping[tuple[str, str], np.ndarray]
) -> list[Part]:
    """The segments that carry a change in the number of documents a day, which was `daily` on each side."""
    parts: list[Part | None] = []
    ones, change = np.ones(len(after)), daily[1] - daily[0]
    for name, mask in segments.items():
        if change and (share := shift(Ratio(mask * ones, ones, after, 0 * after))):
            before, now = share.before * daily[0], share.after * daily[1]
            z = share.z * float(np.sign(change))
            parts.append(
                Part(*name, min((now - before) / change, 1), z, before, now, share.before, share.after)
            )
    return _surest(parts)


def explained_by_mix(ratio: Ratio, groups: np.ndarray) -> float:
    """How much of the change would have come from the groups' new shares alone, each at its old level."""
    codes = np.unique(groups, return_inverse=True)[1]
    y, x, x_after = (
        np.bincount(codes, column * side)
        for column, side in ((ratio.y, ~ratio.after), (ratio.x, ~ratio.after), (ratio.x, ratio.after))
    )
    before = y.sum() / x.sum()
    expected = np.divide(y, x, out=np.full(len(x), before), where=x > 0) @ x_after / x_after.sum()
    change = ratio.change()[0]
    return float((expected - before) / change) if change else 0.0


def first_day_of_change(ratio: Ratio) -> int | None:
    """The day that best divides the documents into an old level and a new one."""
    dates, codes = np.unique(ratio.days[ratio.x > 0], return_inverse=True)
    y, x, count = (
        np.bincount(codes, column[ratio.x > 0]).cumsum()
        for column in (ratio.y, ratio.x, np.ones(len(ratio.x)))
    )
    if len(dates) < 2:
        return None
    earlier, later = count[:-1], count[-1] - count[:-1]
    gap = np.abs(y[:-1] / x[:-1] - (y[-1] - y[:-1]) / (x[-1] - x[:-1]))
    evidence = gap * np.sqrt(earlier * later) * (np.minimum(earlier, later) >= FEWEST_DOCUMENTS)
    return int(dates[evidence.argmax() + 1]) if evidence.any() else None


def _part(whole: Ratio, part: Ratio, name: str, value: str, *, segment: bool) -> Part | None:
    rest = whole.without(part)
    if rest.counts().min() < FEWEST_DOCUMENTS or part.counts().max() < FEWEST_DOCUMENTS:
        return None
    (change, pulls), (rest_change, rest_pulls) = whole.change(), rest.change()
    variance = ((pulls - rest_pulls) ** 2).sum()
    if segment:
        # A faulty segment's own scatter would hide it, so meet halfway the variance of a blameless one.
        variance = (variance + _blameless_variance(whole, rest, pulls)) / 2
    if not change or not variance:
        return None
    explained = 1 - rest_change / change
    sides = ~whole.after, whole.after
    before, after = (part.level(side) for side in sides)
    share_before, share_after = (float(part.x[side].sum() / whole.x[side].sum()) for side in sides)
    z = float(explained * abs(change) / np.sqrt(variance))
    return Part(name, value, min(explained, 1.0), z, before, after, share_before, share_after)


def _blameless_variance(whole: Ratio, rest: Ratio, pulls: np.ndarray) -> float:
    """Of the difference that leaving out a segment makes, if its documents were like any others."""
    variance = 0.0
    for side in (~whole.after, whole.after):
        shares, rest_shares = whole.x[side] / whole.x[side].sum(), rest.x[side] / rest.x[side].sum()
        variance += (pulls[side] ** 2).sum() / (shares @ shares) * ((shares - rest_shares) ** 2).sum()
    return variance


def _beyond_noise(parts: list[Part | None], doubt: int = 1) -> list[Part]:
    tried = [part for part in parts if part]
    return [part for part in tried if part.z > evidence_bar(doubt * len(tried))]


def _surest(parts: list[Part | None], doubt: int = 1) -> list[Part]:
    blamed = [part for part in _beyond_noise(parts, doubt) if part.explained >= LEAST_EXPLAINED]
    return sorted(blamed, key=lambda part: -part.z)


def _wobble_variance(ratio: Ratio, pulls: np.ndarray) -> float:
    """What ordinary day-to-day variation, as the earlier days show it, adds to the change's variance."""
    day = ratio.days - ratio.days.min()
    earlier, later = (np.bincount(day, ratio.x * side) for side in (~ratio.after, ratio.after))
    concentration = [float(x @ x) / x.sum() ** 2 for x in (earlier, later)]
    own = pulls * ~ratio.after
    excess = (np.bincount(day, own) ** 2).sum() - own @ own
    return max(float(excess), 0.0) / concentration[0] * sum(concentration)
