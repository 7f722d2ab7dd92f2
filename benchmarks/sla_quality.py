"""False warnings, warning lead, forecasts and intervals, on simulated audits.

Each day's status comes from `trend` and `verdict`, as a stored reading's does, with the default terms and
only the labels that have arrived by that day.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import numpy as np
from numpy.random import Generator
from scipy import stats

from benchmarks.kit import row, table
from monitoring.stats.episodes import warning_is_over
from monitoring.stats.forecast import forecast
from monitoring.stats.intervals import Moments, moments, share_interval
from monitoring.stats.metrics import METRICS
from monitoring.stats.trend import HISTORY_DAYS, trend
from monitoring.stats.verdict import verdict

METRIC, TARGET, WINDOW, MIN_DOCUMENTS = METRICS["field_accuracy"], Decimal("0.95"), 30, 100
MARGIN = METRIC.default_margin(TARGET)
TERMS = {"target": float(TARGET), "higher_is_better": True, "share": True}
FIELDS, CORRELATION, WOBBLE, LONGEST_LAG, RECOVERY_DAYS = 8, 0.25, 0.1, 5, 3
ANY_DATE = date(2026, 1, 1)

DROP = np.r_[np.full(HISTORY_DAYS, 0.975), np.full(45, 0.92)]
SLIDE = np.r_[np.full(HISTORY_DAYS, 0.975), np.linspace(0.975, 0.92, 90)]
STEADY = np.full(HISTORY_DAYS + 365, 0.965)


def hard_documents(rng: Generator, accuracy: np.ndarray) -> np.ndarray:
    """Correct fields of each document. Documents differ in difficulty, which correlates their errors."""
    strength = 1 / CORRELATION - 1
    return rng.binomial(FIELDS, rng.beta(strength * accuracy, strength * (1 - accuracy)))


def ruined_documents(rng: Generator, accuracy: np.ndarray) -> np.ndarray:
    """The same correlation at its most awkward: some documents are right or wrong as a whole."""
    whole = rng.random(accuracy.shape) < CORRELATION
    return np.where(whole, FIELDS * rng.binomial(1, accuracy), rng.binomial(FIELDS, accuracy))


def audit(rng: Generator, accuracy: np.ndarray, a_day: int) -> np.ndarray:
    """Correct fields, with a row a day and a column a document."""
    spread = np.sqrt(accuracy * (1 - accuracy) * (1 + (FIELDS - 1) * CORRELATION) / FIELDS)
    daily = rng.normal(accuracy, WOBBLE * spread).clip(0, 0.9995)
    return hard_documents(rng, np.repeat(daily[:, None], a_day, axis=1))


@dataclass
class Day:
    history: np.ndarray
    window: Moments
    status: str

    @classmethod
    def judged(cls, history: np.ndarray) -> "Day":
        window = Moments(*history[-WINDOW:].sum(axis=0).tolist())
        status = verdict(
            METRIC,
            Decimal(window.y) / Decimal(window.x),
            target=TARGET,
            margin=MARGIN,
            enough=window.documents >= MIN_DOCUMENTS,
            trend=trend(history, **TERMS),
        )
        return cls(history, window, status)


def replay(rng: Generator, accuracy: np.ndarray, a_day: int = 40) -> list[Day]:
    """Every day after the first 90, as it looked on that day."""
    correct = audit(rng, accuracy, a_day)
    lag = rng.integers(1, LONGEST_LAG + 1, correct.shape)
    settled = np.array([moments(row, FIELDS) for row in correct])
    days = []
    for today in range(HISTORY_DAYS, len(accuracy)):
        history = settled[today - HISTORY_DAYS + 1 : today + 1].copy()
        for age in range(LONGEST_LAG):
            history[-1 - age] = moments(correct[today - age], FIELDS * (lag[today - age] <= age))
        days.append(Day.judged(history))
    return days


def assay(days: Sequence[Day]) -> list[str]:
    return [day.status for day in days]


def textbook(days: Sequence[Day]) -> list[str]:
    """At risk when within two points of the target and lower than a week ago."""
    statuses = []
    for number, day in enumerate(days):
        value, before = day.window.value, days[max(number - 7, 0)].window.value
        risky = value <= TARGET + MARGIN and value < before
        statuses.append(("at_risk" if risky else "met") if day.status in ("met", "at_risk") else day.status)
    return statuses


def warnings(statuses: Sequence[str]) -> Iterator[range]:
    """The days of each warning."""
    start = None
    for number, status in enumerate(statuses):
        if start is None and status == "at_risk":
            start = number
        elif start is not None and warning_is_over(statuses[start : number + 1]):
            yield range(start, number)
            start = None
    if start is not None:
        yield range(start, len(statuses))


def lead(statuses: list[str]) -> int:
    """Days from the warning to the breach. One that had lapsed by then does not count."""
    breach = statuses.index("breached")
    return next((breach - days.start for days in warnings(statuses) if breach in days), 0)


def incidents(days: Sequence[Day]) -> Iterator[Day]:
    good_days = RECOVERY_DAYS
    for day in days:
        if day.status == "breached" and good_days >= RECOVERY_DAYS:
            yield day
        if day.status != "insufficient":
            good_days = 0 if day.status == "breached" else good_days + 1


def forecast_miss(days: Sequence[Day], ahead: int) -> float:
    """By how many days the forecast made so long before the breach missed it."""
    breach = assay(days).index("breached")
    found = forecast(
        days[max(breach - ahead, 0)].history, ANY_DATE, window_days=WINDOW, breached=False, **TERMS
    )
    return abs((found.breach_on - ANY_DATE).days - ahead) if found and found.breach_on else np.inf


def wilson(correct: np.ndarray) -> tuple[float, float]:
    return stats.binomtest(correct.sum(), FIELDS * len(correct)).proportion_ci(method="wilson")


def korn_graubard(correct: np.ndarray) -> tuple[float, float]:
    documents, share = len(correct), correct.mean() / FIELDS
    fields, variance = FIELDS * documents, (correct / FIELDS).var(ddof=1) / documents
    trials = min(share * (1 - share) / variance, fields) if variance else fields
    trials *= (stats.t.ppf(0.025, fields - 1) / stats.t.ppf(0.025, documents - 1)) ** 2
    hits = share * trials
    high = stats.beta.ppf(0.975, hits + 1, trials - hits) if share < 1 else 1.0
    return stats.beta.ppf(0.025, hits, trials - hits + 1), high


def ours(correct: np.ndarray) -> tuple[float, float]:
    return share_interval(moments(correct, FIELDS))


def coverage(method: Callable, samples: np.ndarray, truth: float) -> tuple[float, float]:
    """How often the interval holds the truth, and its mean width."""
    low, high = np.array([method(sample) for sample in samples]).T
    return ((low <= truth) & (truth <= high)).mean(), (high - low).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="years, or breaches, for each row")
    parser.add_argument("--seed", type=int, default=314)
    options = parser.parse_args()
    rng, runs, rules = np.random.default_rng(options.seed), range(options.runs), (assay, textbook)

    table(
        "Audits a day, at a steady 96.5%",
        "False warnings a year",
        "Textbook rule",
        "False incidents a year",
        "Of them beyond the interval",
    )
    for a_day in (40, 10, 4):
        counts = []
        for _ in runs:
            days = replay(rng, STEADY, a_day)
            clear = [share_interval(day.window)[1] < TARGET for day in incidents(days)]
            counts.append([*(len(list(warnings(rule(days)))) for rule in rules), len(clear), sum(clear)])
        row(a_day, *(f"{mean:.2f}" for mean in np.mean(counts, axis=0)))

    table(
        "From 97.5% to 92%",
        "Median lead, days",
        "Warned first",
        "Textbook lead",
        "Warned first",
        "Forecast a week ahead: within 3 days",
    )
    for name, accuracy in (("At once", DROP), ("Over 90 days", SLIDE)):
        results = []
        for _ in runs:
            days = replay(rng, accuracy)
            results.append([*(lead(rule(days)) for rule in rules), forecast_miss(days, 7)])
        *leads, misses = np.array(results).T
        cells = [cell for days in leads for cell in (f"{np.median(days):g}", f"{(days > 0).mean():.1%}")]
        row(name, *cells, f"{(misses <= 3).mean():.0%}")

    table(
        "100 documents",
        "Accuracy",
        "Holds the truth",
        "Width over Korn-Graubard's",
        "Korn-Graubard holds it",
        "Per-field Wilson holds it",
    )
    for name, simulate in (("Some are harder", hard_documents), ("Some fail whole", ruined_documents)):
        for truth in (0.95, 0.99):
            samples = simulate(rng, np.full((20 * options.runs, 100), truth))
            (held, width), (their_held, their_width), (naive_held, _) = (
                coverage(method, samples, truth) for method in (ours, korn_graubard, wilson)
            )
            row(
                name,
                f"{truth:.0%}",
                f"{held:.1%}",
                f"{width / their_width:.2f}",
                f"{their_held:.1%}",
                f"{naive_held:.1%}",
            )


if __name__ == "__main__":
    main()
