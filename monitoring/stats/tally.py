"""Sums that add up from days to windows, exactly.

A figure is sum(w*y) / sum(w*x) over documents. Weighted sums are decimals with so many digits that only a
true tie lands on the target.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from monitoring.stats.intervals import Moments, moments

EXACT = Context(prec=100)
ZERO = Decimal(0)


class Score(NamedTuple):
    y: Decimal | int
    x: int


class Document(NamedTuple):
    """A member of the sample. It has no score while outstanding, or where the metric can't use it."""

    weight: Decimal
    score: Score | None
    fields: Mapping[str, Score]
    outstanding: bool = False
    unscored: bool = False


class FieldSums(Struct, array_like=True):
    correct: Decimal = ZERO
    total: int = 0
    y: Decimal = ZERO
    x: Decimal = ZERO


class Sums(Struct, omit_defaults=True):
    """One stratum on one day, or a pool of them."""

    documents: int = 0
    correct: Decimal = ZERO
    total: int = 0
    y: Decimal = ZERO
    x: Decimal = ZERO
    unscored: int = 0
    outstanding: int = 0
    drawn: Decimal = ZERO
    audited: Decimal = ZERO
    volume: Decimal = ZERO  # the predictions that a brought sample stands for, where others may be drawn
    moments: Moments = Moments()
    fields: dict[str, FieldSums] = field(default_factory=dict)
    latencies: list[tuple[int, int]] = field(default_factory=list)


Strata = dict[int, Sums]


class Day(Struct, omit_defaults=True):
    counted: Strata = field(default_factory=dict)
    excluded: Strata = field(default_factory=dict)


def weight(probability: float) -> Decimal:
    return Context(prec=50).divide(1, Decimal(str(probability)))


def add_up(documents: Iterable[Document]) -> Sums:
    sums, scored = Sums(), []
    with localcontext(EXACT):
        for document in documents:
            sums.drawn += document.weight
            if document.outstanding:
                sums.outstanding += 1
                continue
            sums.audited += document.weight
            sums.unscored += document.unscored
            if document.score and document.score.x:
                scored.append((float(document.score.y), document.score.x, float(document.weight)))
                _add(sums, document.score, document.weight)
            for name, score in document.fields.items():
                _add(sums.fields.setdefault(name, FieldSums()), score, document.weight)
    sums.documents = len(scored)
    # Sorted, so that float sums don't depend on the order of arrival.
    sums.moments = moments(*np.array(sorted(scored)).reshape(-1, 3).T)
    return sums


def _add(sums: Sums | FieldSums, score: Score, weight: Decimal) -> None:
    sums.correct += score.y
    sums.total += score.x
    sums.y += weight * score.y
    sums.x += weight * score.x


def census(hits: int, documents: int) -> Sums:
    """The sums for a yes-or-no question that was asked of every document."""
    y, x = Decimal(hits), Decimal(documents)
    spread = Moments(documents, documents, documents, hits, documents, hits, hits, documents)
    return Sums(documents, y, documents, y, x, drawn=x, audited=x, moments=spread)


class Pool(Struct):
    sums: Sums
    scale: dict[int, Decimal]  # by stratum: its drawn weight over its audited weight
    audited_y: Decimal  # before scaling: what is known, with nothing assumed of outstanding audits
    unseen: Decimal  # the drawn weight of strata with no audit at all


def pool(days: Iterable[Strata], *, by_field: bool = False) -> Pool:
    """Adds up days. Within a stratum, the audits that are in stand for those still outstanding."""
    members: dict[int, list[Sums]] = defaultdict(list)
    for strata in days:
        for stratum, sums in strata.items():
            members[stratum].append(sums)
    total, scale, audited_y, unseen = Sums(), {}, ZERO, ZERO
    spread = np.zeros(len(Moments._fields))
    with localcontext(EXACT):
        for stratum, parts in members.items():
            drawn, audited = sum((p.drawn for p in parts), ZERO), sum((p.audited for p in parts), ZERO)
            # Drawn weights add up to their days' volume, and would drown a brought sample of weight one.
            volume = sum((p.volume for p in parts), ZERO)
            lift = volume / drawn if volume and len(members) > 1 else 1
            factor = scale[stratum] = lift * drawn / audited if audited else ZERO
            drawn, audited = lift * drawn, lift * audited
            unseen += ZERO if audited else drawn
            total.drawn += drawn
            total.audited += audited
            for part in parts:
                total.documents += part.documents
                total.unscored += part.unscored
                total.outstanding += part.outstanding
                total.latencies += part.latencies
                audited_y += lift * part.y
                _merge(total, part, factor)
                for name, of_field in part.fields.items() if by_field else ():
                    _merge(total.fields.setdefault(name, FieldSums()), of_field, factor)
            spread += np.sum([part.moments for part in parts], axis=0) * float(factor) ** _WEIGHT_POWERS
    total.moments = Moments(*spread.tolist())
    return Pool(total, scale, audited_y, unseen)


_WEIGHT_POWERS = np.array(Moments(documents=0, w=1, ww=2, y=1, x=1, yy=2, xy=2, xx=2))


def _merge(total: Sums | FieldSums, part: Sums | FieldSums, factor: Decimal) -> None:
    total.correct += part.correct
    total.total += part.total
    total.y += factor * part.y
    total.x += factor * part.x


def ratio(y: Decimal, x: Decimal, *, root: bool = False) -> Decimal:
    value = EXACT.divide(y, x)
    # Weights such as 1/0.3 carry an error in the 50th digit, which must not decide a tie.
    return Context(prec=35).plus(EXACT.sqrt(value) if root else value)


LATENCY_DIGITS = 3


def latency_counts(milliseconds: np.ndarray) -> list[tuple[int, int]]:
    """Counts by latency, rounded up to three digits. A target of three digits is so judged exactly."""
    whole = np.ceil(np.minimum(milliseconds[~np.isnan(milliseconds)], 1e15)).astype(np.int64)
    step = 10 ** np.searchsorted(10 ** np.arange(LATENCY_DIGITS, 17), whole, side="right")
    values, counts = np.unique(-(-whole // step) * step, return_counts=True)
    return list(zip(values.tolist(), counts.tolist(), strict=True))


def percentile_95(counts: list[tuple[int, int]]) -> tuple[int, int, int]:
    """The least latency that 95% of documents stay within, and the ends of its 95% interval."""
    values, frequency = np.array(counts).T
    order = values.argsort()
    running = frequency[order].cumsum()
    n = int(running[-1])
    rank, reach = -(-95 * n // 100), np.ceil(1.96 * np.sqrt(n * 0.95 * 0.05))
    ranks = np.clip([rank, rank - reach, rank + reach], 1, n)
    value, low, high = values[order][np.searchsorted(running, ranks)].tolist()
    return value, low, high
