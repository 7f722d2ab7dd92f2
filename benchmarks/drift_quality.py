"""False drift alerts, shifts caught and the error of summaries, on simulated pipelines.

The alerts come from `watch.step`, which the daily run and the backtest also call, with default thresholds.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from benchmarks.kit import row, table
from monitoring.stats import sketch
from monitoring.stats.drift.bins import psi
from monitoring.stats.drift.levels import Level
from monitoring.stats.drift.series import AnySeries, Rates, Span, Spreads, Volumes
from monitoring.stats.drift.watch import Policy, Reading, advance, check, follow, is_open

LAST_DAY = date(2026, 12, 31)
WARM_UP = 118
# Years simulated, by documents a week: the most where false alerts come closest to the goal.
YEARS = {50: 30, 200: 30, 1_000: 5, 10_000: 5}
WEEKDAY_VOLUME = np.array([1.3, 1.25, 1.2, 1.2, 1.15, 0.5, 0.4]) / 7
WEEKDAY_SHIFT = np.array([0.1, 0.0, -0.05, -0.05, -0.1, 0.15, 0.2])  # in standard deviations


@dataclass
class Simulated:
    """Numbers or hits that are a function of a hidden normal variable, so that any shape can be shifted."""

    kind: str
    value: Callable[[np.ndarray], np.ndarray]
    deciles: bool = False
    missing: float = 0.0

    @cached_property
    def response(self) -> tuple[np.ndarray, np.ndarray]:
        """By how many standard deviations the mean moves, for each push of the hidden variable."""
        hidden, pushes = special.ndtri((np.arange(4_000) + 0.5) / 4_000), np.linspace(-3, 4, 141)
        values = self.value(hidden + np.append(0, pushes)[:, None])
        return abs(values[1:].mean(axis=1) - values[0].mean()) / values[0].std() * np.sign(pushes), pushes

    def series(
        self, rng: Generator, volumes: dict[date, int], shifts: np.ndarray, wobble: float
    ) -> AnySeries:
        counts = list(volumes.values())
        pushes = np.interp(rng.normal(shifts, wobble), *self.response)
        values = self.value(rng.normal(np.repeat(pushes, counts)))
        if self.missing:
            values = np.where(rng.random(len(values)) < self.missing, np.nan, values)
        days = dict(zip(volumes, np.split(values, np.cumsum(counts)[:-1]), strict=True))
        if self.kind == "rate":
            return Rates({day: sketch.Rate.of(int(hits.sum()), len(hits)) for day, hits in days.items()})
        return Spreads({day: sketch.of_numbers(numbers) for day, numbers in days.items()})


class Categories:
    """A shift moves the first category's share, at the cost of the others. Every share wobbles."""

    kind, deciles = "categorical", False

    def __init__(self, *weights: float) -> None:
        self.shares = np.divide(weights, sum(weights))

    def series(
        self, rng: Generator, volumes: dict[date, int], shifts: np.ndarray, wobble: float
    ) -> AnySeries:
        first, days = self.shares[0], {}
        for (day, count), shift in zip(volumes.items(), shifts, strict=True):
            moved = first + shift * np.sqrt(first * (1 - first))
            shares = np.append(moved, self.shares[1:] * (1 - moved) / (1 - first))
            counts = rng.multinomial(count, rng.dirichlet(shares * (wobble**-2 - 1)))
            days[day] = sketch.of_values(np.repeat(np.arange(len(shares)).astype(str), counts).tolist())
        return Spreads(days)


def ranked(*shares: float) -> Callable[[np.ndarray], np.ndarray]:
    """0, 1, 2 and so on, with these shares."""
    return special.ndtri(np.cumsum(shares[:-1]) / sum(shares)).searchsorted


def lognormal(spread: float, missing: float = 0.0) -> Simulated:
    return Simulated("skewed", lambda hidden: np.exp(spread * hidden), missing=missing)


def confidence(middle: float) -> Simulated:
    return Simulated("skewed", lambda hidden: special.expit(middle - hidden).round(4), deciles=True)


SIGNALS = [
    *(
        lognormal(spread, missing)
        for spread, missing in ((0.3, 0), (0.5, 0), (0.5, 0.1), (0.8, 0), (1, 0.03))
    ),
    *(confidence(middle) for middle in (1, 1.5, 2, 2, 2.5, 3, 3, 3.5)),
    Simulated("tied", ranked(60, 25, 8, 4, 2, 1)),
    Simulated("tied", ranked(85, 12, 3)),
    Simulated("tied", ranked(20, 30, 25, 15, 7, 3)),
    Simulated("tied", ranked(5, 70, 20, 5), missing=0.05),
    Simulated("tied", lambda hidden: np.maximum(hidden - 0.5, 0)),
    Simulated("tied", lambda hidden: np.exp(1 + 0.6 * hidden).round()),
    Simulated("tied", lambda hidden: np.maximum(hidden + 1, 0).round(1)),
    Categories(30, 70),
    Categories(20, 65, 15),
    Categories(10, 80, 6, 3, 1),
    Categories(25, 25, 25, 25),
    Categories(15, 40, 20, 10, 8, 4, 2, 0.7, 0.3),
    Categories(*1 / np.arange(1, 31)),
    *(Simulated("rate", ranked(100 - rate, rate)) for rate in (1, 2, 3, 5, 5, 8, 10, 10, 15, 20, 25, 30, 40)),
]  # and the volume makes 40


def simulate(
    rng: Generator, weekly: int, days: int, wobble: float, shift: float = 0.0
) -> Iterable[tuple[Simulated | Categories | None, AnySeries]]:
    """Each signal's series, shifted for the last 7 days."""
    dates = Span.ending(LAST_DAY, days).dates()
    weekdays = (np.arange(days) + rng.integers(7)) % 7
    counts = rng.poisson(weekly * WEEKDAY_VOLUME[weekdays] * rng.lognormal(0, 0.1, days))
    volumes = dict(zip(dates, counts.tolist(), strict=True))
    for signal in SIGNALS:
        shifts = WEEKDAY_SHIFT[weekdays] + shift * (np.arange(days) >= days - 7)
        yield signal, signal.series(rng, volumes, shifts, wobble)
    yield None, Volumes({day: count for day, count in volumes.items() if count})


def textbook_level(reading: Reading) -> Level:
    """PSI, KS and z of the week against the usual thresholds, with no evidence asked for."""
    week = reading.week.result
    return Policy().thresholds.of_spread(week.psi or 0.0, week.ks, week.z)


def false_alerts(rng: Generator, weekly: int, years: int, wobble: float) -> tuple[Counter[str], int]:
    dates = Span.ending(LAST_DAY, 365).dates()
    alerts: Counter[str] = Counter()
    textbook_alerts = 0
    for _ in range(years):
        for signal, series in simulate(rng, weekly, WARM_UP + 365, wobble):
            textbook = None
            readings = follow(series, dates, Policy(), deciles=bool(signal and signal.deciles))
            for day, reading in zip(dates, readings, strict=True):
                if reading.episode and reading.episode.opened == day:
                    alerts[signal.kind if signal else "volume"] += 1
                elif reading.decile_episode and not is_open(reading.episode):
                    alerts["deciles"] += reading.decile_episode.opened == day
                level = textbook_level(reading)
                textbook = advance(textbook, day, level, clear=not level.drifted)
                textbook_alerts += bool(textbook and textbook.opened == day)
    return +alerts, textbook_alerts


def caught(rng: Generator, weekly: int, shift: float, trials: int) -> tuple[dict[str, list[bool]], float]:
    week = Span.ending(LAST_DAY, 7).dates()
    found: dict[str, list[bool]] = {}
    textbook = []
    for _ in range(trials):
        for signal, series in simulate(rng, weekly, WARM_UP + 7, 0.1, shift):
            if signal:
                readings = list(follow(series, week, Policy()))
                found.setdefault(signal.kind, []).append(readings[-1].episode is not None)
                textbook.append(any(textbook_level(reading).drifted for reading in readings))
    return found, float(np.mean(textbook))


def summary_errors(rng: Generator) -> tuple[float, float]:
    """The largest errors of KS and PSI over the numeric signals, at three volumes, with and without a shift."""
    dates = Span.ending(LAST_DAY, 97).dates()
    ks_error = psi_error = 0.0
    for signal in (signal for signal in SIGNALS if signal.kind in ("skewed", "tied")):
        for daily, push in ((100, 0.5), (1_000, 0.0), (1_000, 0.8), (10_000, 0.5)):
            days = signal.value(rng.normal(push * (np.arange(97) >= 90)[:, None], size=(97, daily)))
            series = Spreads(dict(zip(dates, map(sketch.of_numbers, days), strict=True)))
            result = check(series, LAST_DAY, Policy()).week.result
            baseline, current = days[:90].ravel(), days[90:].ravel()
            ks_error = max(ks_error, abs(result.ks - stats.ks_2samp(baseline, current, method="asymp")[0]))
            psi_error = max(psi_error, abs(result.psi - exact_psi(current, baseline)))
    return ks_error, psi_error


def exact_psi(current: np.ndarray, baseline: np.ndarray) -> float:
    edges = np.unique(np.quantile(baseline, np.arange(1, 10) / 10, method="inverted_cdf"))
    tied = [np.nextafter(float(edge), -np.inf) for edge in edges if (baseline == edge).mean() >= 0.1]
    edges = np.sort([*edges, *tied])
    return psi(
        *(np.bincount(edges.searchsorted(side), minlength=len(edges) + 1) for side in (current, baseline))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1618)
    parser.add_argument(
        "--weekly", type=int, nargs="*", default=YEARS, choices=YEARS, help="for false alerts"
    )
    parser.add_argument("--trials", type=int, default=100, help="shifts of each signal")
    parser.add_argument("--wobble", type=float, default=0.1, help="for false alerts, in standard deviations")
    options = parser.parse_args()

    def rng(*row: int) -> Generator:
        """Each row has its own, so it comes out the same whichever others are run."""
        return np.random.default_rng([options.seed, *row])

    table("What", "Goal", "Assay", "Of which", "Textbook rule")
    for weekly in options.weekly:
        years = YEARS[weekly]
        alerts, textbook = false_alerts(rng(1, weekly), weekly, years, options.wobble)
        kinds = ", ".join(f"{kind} {count / years:.1f}" for kind, count in alerts.most_common())
        figures = f"{alerts.total() / years:.1f}", kinds, f"{textbook / years:.0f}"
        row(f"False alerts a year, {weekly:,} documents a week, over {years} years", "3 or fewer", *figures)
    for weekly, shift in ((200, 0.5), (50, 1.0)) if options.trials else ():
        found, share = caught(rng(2, weekly), weekly, shift, options.trials)
        kinds = ", ".join(f"{kind} {np.mean(hits):.0%}" for kind, hits in found.items())
        figures = f"{np.concatenate(list(found.values())).mean():.1%}", kinds, f"{share:.0%}"
        row(f"A shift of {shift:g} SD caught in 7 days, {weekly} a week", "90%", *figures)
    ks_error, psi_error = summary_errors(rng(3))
    row("Largest error of KS from summaries", 0.005, f"{ks_error:.4f}", "", "")
    row("Largest error of PSI from summaries", 0.01, f"{psi_error:.4f}", "", "")


if __name__ == "__main__":
    main()
