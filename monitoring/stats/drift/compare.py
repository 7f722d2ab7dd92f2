"""One period of a signal against another. A level needs both size and evidence."""

from collections.abc import Callable
from enum import StrEnum
from math import sqrt

import numpy as np
from msgspec import Struct
from scipy.special import kolmogorov

from monitoring.stats.drift import evidence
from monitoring.stats.drift.bins import Bins, category_bins, decile_ends, number_bins, psi
from monitoring.stats.drift.evidence import Daily, Floats, Wobble
from monitoring.stats.drift.levels import MIN_DOCUMENTS, Level, Thresholds, worst
from monitoring.stats.drift.series import AnySeries, Counts, Rates, Running, Span, Spreads, Volumes
from monitoring.stats.sketch import pooled_moments

# A category is pooled with the other rare ones unless it has this share of a period, and this many documents.
RARE_SHARE, RARE_COUNT = 0.01, 5
# New categories are usual where this share of the baseline is of categories that came and went in a day.
USUAL_NOVELTY = 0.05
NAMED_CATEGORIES = 10


class Subject(StrEnum):
    MEDIAN = "median"
    LOW = "low"  # the 10th percentile
    HIGH = "high"  # the 90th
    MEAN = "mean"
    CATEGORY = "category"
    RARE = "rare"
    MISSING = "missing"
    INVALID = "invalid"
    RATE = "rate"
    VOLUME = "volume"


class Movement(Struct, array_like=True, frozen=True, gc=False):
    """What shows a shift best, and its figure in each period."""

    subject: Subject
    before: float
    after: float
    category: str = ""


class Comparison(Struct, array_like=True, gc=False):
    documents: int = 0
    base_documents: int = 0
    level: Level = Level.INSUFFICIENT
    size: Level = Level.INSUFFICIENT  # the level if no evidence were asked for
    psi: float | None = None
    ks: float | None = None
    ks_p_value: float | None = None
    z: float | None = None
    missing_current: float | None = None
    missing_baseline: float | None = None
    invalid_current: float | None = None
    invalid_baseline: float | None = None
    new_categories: tuple[str, ...] = ()
    movement: Movement | None = None

    @property
    def n_current(self) -> int:
        """Documents that have a value."""
        return round(self.documents * (1 - (self.missing_current or 0)))

    @property
    def n_baseline(self) -> int:
        return round(self.base_documents * (1 - (self.missing_baseline or 0)))

    @property
    def unproven(self) -> bool:
        return self.level is Level.STABLE and self.size.drifted

    def judge(self, *findings: "Finding") -> "Comparison":
        """Take the level of the largest finding that is proven, trying the proofs only as far as needed."""
        self.movement = findings[0][1]
        if min(self.documents, self.base_documents) < MIN_DOCUMENTS:
            return self
        self.level, self.size = Level.STABLE, worst(*(size for size, _, _ in findings))
        for size, movement, proven in sorted(findings, key=lambda finding: -finding[0].severity):
            if size.drifted and proven():
                self.level, self.movement = size, movement
                break
        return self


Finding = tuple[Level, Movement, Callable[[], bool]]


def compare(
    series: AnySeries, current: Span, baseline: Span, thresholds: Thresholds, chance: float
) -> Comparison:
    """`chance` is how often a signal that has not drifted may be given a level."""
    if isinstance(series, Spreads):
        return _compare_spreads(series, (current, baseline), thresholds, chance)
    if isinstance(series, Rates):
        return _compare_rates(series, current, baseline, thresholds, chance)
    return _compare_volumes(series, current, baseline, thresholds, chance)


def _compare_spreads(
    series: Spreads, spans: tuple[Span, Span], thresholds: Thresholds, chance: float
) -> Comparison:
    counts = now, then = series.counts(spans[0]), series.counts(spans[1])
    result = Comparison(int(now.sum()), int(then.sum()))
    if not result.documents or not result.base_documents:
        return result

    has_values = result.base_documents > then[Spreads.INVALID :].sum()
    typical, documents = (then, result.base_documents) if has_values else (now, result.documents)
    no_numbers = typical[len(series.numbers) :]
    if documents - no_numbers.sum() > no_numbers[: Spreads.INVALID].sum():
        bins, findings = _numbers(series, spans, counts, result, thresholds, chance * 0.9)
    else:
        bins, findings = _categories(series, spans, counts, result, thresholds, chance * 0.9)

    missing, invalid = (
        _share(bins, Bins.MISSING, Subject.MISSING),
        _share(bins, Bins.INVALID, Subject.INVALID),
    )
    result.missing_baseline, result.missing_current = missing.before, missing.after
    result.invalid_baseline, result.invalid_current = invalid.before, invalid.after
    return result.judge(
        *findings,
        (
            thresholds.of_rate(missing.before, missing.after),
            missing,
            lambda: bins.bin_moved(Bins.MISSING, chance / 20),
        ),
        (
            thresholds.of_rate(invalid.before, invalid.after),
            invalid,
            lambda: bins.bin_moved(Bins.INVALID, chance / 20),
        ),
    )


def _numbers(
    series: Spreads,
    spans: tuple[Span, Span],
    counts: tuple[Counts, Counts],
    result: Comparison,
    thresholds: Thresholds,
    chance: float,
) -> tuple[Bins, list[Finding]]:
    # Whole numbers add up five times as fast.
    now, then = (side[: len(series.numbers)].astype(np.int64).cumsum() for side in counts)
    bins = number_bins(series, spans, counts, decile_ends(then if then[-1] else now))
    result.psi = psi(bins.current.tolist(), bins.baseline.tolist())
    count, base_count = float(now[-1]), float(then[-1])
    gaps = _share(bins, Bins.MISSING, Subject.MISSING), _share(bins, Bins.INVALID, Subject.INVALID)
    movement = max(gaps, key=_distance)
    if count and base_count:
        apart = now * base_count
        apart -= then * count
        result.ks = float(max(apart.max(), -apart.min()) / (count * base_count))
        root = sqrt(count * base_count / (count + base_count))
        result.ks_p_value = float(kolmogorov((root + 0.12 + 0.11 / root) * result.ks))
        (mean, _), (base_mean, squares) = (
            pooled_moments(series.summaries[series.within(span)]) for span in spans
        )
        if squares:
            result.z = (mean - base_mean) / sqrt(squares / (base_count - 1))
        if _distance(movement) <= result.ks:
            movement = _number_movement(series, now, then) or Movement(Subject.MEAN, base_mean, mean)

    enough = min(count, base_count) >= MIN_DOCUMENTS
    size = (
        thresholds.of_spread(result.psi, result.ks, result.z) if enough else thresholds.of_spread(result.psi)
    )
    return bins, [(size, movement, lambda: bins.numbers_moved(chance))]


def _number_movement(series: Spreads, now: Running, then: Running) -> Movement | None:
    """The median, unless one end moved far more."""
    before, after = (
        series.numbers[side.searchsorted((0.1 * side[-1], 0.5 * side[-1], 0.9 * side[-1]))].tolist()
        for side in (then, now)
    )
    low, median, high = map(Movement, (Subject.LOW, Subject.MEDIAN, Subject.HIGH), before, after)
    end, width = max(low, high, key=_distance), high.before - low.before
    if width and _distance(end) > max(4 * _distance(median), width / 5):
        return end
    return median if _distance(median) else None


def _categories(
    series: Spreads,
    spans: tuple[Span, Span],
    counts: tuple[Counts, Counts],
    result: Comparison,
    thresholds: Thresholds,
    chance: float,
) -> tuple[Bins, list[Finding]]:
    now, then = (side[: Spreads.OTHER] for side in counts)
    new = np.flatnonzero((now > 0) & (then == 0))
    new = new[np.argsort(-now[new], kind="stable")[:NAMED_CATEGORIES]]
    result.new_categories = tuple(series.name(code) for code in new.tolist())

    lasting = then > 1
    if series.days_with_data(spans[1]) >= 7:
        lasting = series.days_seen(spans[1]) > 1
    novelty = (then[~lasting].sum() + counts[1][Spreads.OTHER]) / result.base_documents
    share = np.maximum(now / result.documents, then / result.base_documents)
    common = (share >= RARE_SHARE) & (now + then >= RARE_COUNT)
    if novelty >= USUAL_NOVELTY:
        common &= lasting
    else:
        common[new[:1]] = True
    own = np.flatnonzero(common)
    bins = category_bins(series, spans, counts, own)
    result.psi = psi(bins.current.tolist(), bins.baseline.tolist())

    movements = [
        _share(bins, index, Subject.CATEGORY, series.name(code)) for index, code in enumerate(own.tolist())
    ]
    movements += [_share(bins, index, subject) for index, subject in _REST]
    # Of two shares that move as one, the one that rose says more.
    movement = max(movements, key=lambda moved: _distance(moved) * (1.5 if moved.after > moved.before else 1))
    findings: list[Finding] = [
        (thresholds.of_spread(result.psi), movement, lambda: bins.any_share_moved(chance * 0.9))
    ]
    if len(new) and novelty < USUAL_NOVELTY:
        index = int(own.searchsorted(new[0]))
        size = thresholds.of_new_category(movements[index].after)
        findings.insert(
            0 if size.drifted else 1, (size, movements[index], lambda: bins.bin_moved(index, chance / 10))
        )
    return bins, findings


_REST = ((Bins.INVALID - 1, Subject.RARE), (Bins.INVALID, Subject.INVALID), (Bins.MISSING, Subject.MISSING))


def _share(bins: Bins, index: int, subject: Subject, category: str = "") -> Movement:
    return Movement(subject, *bins.shares(index), category)


def _distance(movement: Movement) -> float:
    return abs(movement.after - movement.before)


def _compare_rates(
    series: Rates, current: Span, baseline: Span, thresholds: Thresholds, chance: float
) -> Comparison:
    now, then = series.total(current), series.total(baseline)
    result = Comparison(now.documents, then.documents)
    if not now.documents or not then.documents:
        return result
    before, after = min(then.hits / then.weight, 1.0), min(now.hits / now.weight, 1.0)
    # Kish's effective size. A document's fields are taken to fail together, which errs on the quiet side.
    count, base_count = now.weight**2 / now.squared_weight, then.weight**2 / then.squared_weight
    hits, base_hits = after * count, before * base_count
    result.psi = psi((hits, count - hits), (base_hits, base_count - base_hits))
    if 0 < before < 1:
        result.z = (after - before) / sqrt(before * (1 - before))

    def measure() -> tuple[Wobble, Floats, Floats]:
        days = series.within(baseline)
        _, daily_hits, weights, squared_weights = series.table[days].T
        daily = Daily(series.ordinals[days], daily_hits / weights, weights**2 / squared_weights)
        current_weights = series.table[series.within(current), 2]
        wobble = evidence.wobble_of(daily, before * (1 - before))
        return wobble, current_weights * (count / now.weight), weights * (base_count / then.weight)

    def proven() -> bool:
        return evidence.share_beyond_noise((hits, count), (base_hits, base_count), chance, measure)

    size = worst(thresholds.of_rate(before, after), thresholds.of_spread(result.psi))
    if series.only_rises and after < before:
        size = Level.STABLE
    return result.judge((size, Movement(Subject.RATE, before, after), proven))


def _compare_volumes(
    series: Volumes, current: Span, baseline: Span, thresholds: Thresholds, chance: float
) -> Comparison:
    """Against what the same weekdays brought in the baseline, where a day without documents counts as 0."""
    days = series.within(baseline)
    result = Comparison(sum(series.summaries[series.within(current)]), sum(series.summaries[days]))
    if not result.documents or not result.base_documents:
        return result  # silence has an alert of its own
    ordinals = np.arange(series.ordinals[days.start], baseline.last.toordinal() + 1)
    daily = np.zeros(len(ordinals))
    daily[series.ordinals[days] - ordinals[0]] = series.summaries[days]
    if len(daily) < 14:
        return result
    by_weekday = np.bincount(ordinals % 7, daily) / np.bincount(ordinals % 7)
    expected = float(sum(by_weekday[day.toordinal() % 7] for day in current.dates()))

    def proven() -> bool:
        jumps, sums = daily[7:] - daily[:-7], daily[7:] + daily[:-7]
        dispersion = max(float(jumps @ jumps / sums.sum()), 1.0)
        z = evidence.count_z(result.documents, result.base_documents, expected / result.base_documents)
        return evidence.p_value(z / sqrt(dispersion), max(np.count_nonzero(sums) * 2 / 3, 1)) <= chance

    result.movement = Movement(Subject.VOLUME, expected, result.documents)
    # Few documents are the very finding here, so it is enough that many were expected.
    if max(expected, result.documents) >= MIN_DOCUMENTS <= result.base_documents:
        result.size = thresholds.of_volume(expected, result.documents)
        result.level = result.size if result.size.drifted and proven() else Level.STABLE
    return result
