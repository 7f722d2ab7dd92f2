"""Bias, coverage and saving of the drawn sample, on simulated pipelines that are 96% right.

Each run draws 30 days with the product's own draw, from a cold start, and pools them as an SLA does.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from benchmarks.kit import row, table
from monitoring.stats import sampling, tally
from monitoring.stats.intervals import share_interval

DAYS, PER_DAY, FIELDS, BUDGET, ACCURACY = 30, 1000, 8, 20, 0.96
RUNS_PER_POPULATION = 50
LOW_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Scenario:
    name: str
    insight: float  # The correlation between a field's true log-odds of error and what its confidence says.
    delay: int = 0  # Days by which documents with a field of low confidence are audited later.
    rounds: int = 1


SCENARIOS = [
    Scenario("Informative confidence", 0.95),
    Scenario("The same, doubtful documents audited 7 days late", 0.95, delay=7),
    Scenario("The same, doubtful documents audited 15 days late", 0.95, delay=15),
    Scenario("The same, each day arriving in 10 uploads", 0.95, rounds=10),
    Scenario("Weak confidence", 0.6),
    Scenario("Useless confidence", 0.0),
]


@dataclass(frozen=True)
class Population:
    """One entry per day and document."""

    correct: np.ndarray
    scored: np.ndarray
    strata: np.ndarray
    doubtful: np.ndarray

    @property
    def accuracy(self) -> float:
        return self.correct.sum() / self.scored.sum()

    def uniform_variance(self, audits: float) -> float:
        residuals = self.correct - self.accuracy * self.scored
        return residuals.var(ddof=1) / self.scored.mean() ** 2 * (1 / audits - 1 / self.correct.size)


def simulate(rng: np.random.Generator, insight: float) -> Population:
    def hardness() -> np.ndarray:  # Fields of one document fail together.
        return 2.5 * rng.normal(size=(DAYS, PER_DAY, 1)) + 1.5 * rng.normal(size=(DAYS, PER_DAY, FIELDS))

    hard = hardness()
    base = brentq(lambda base: expit(base + hard).mean() - (1 - ACCURACY), -20, 0)
    right = rng.random(hard.shape) > expit(base + hard)
    confidence = 1 - expit(base + insight * hard + np.sqrt(1 - insight**2) * hardness())
    strata = np.array([[sampling.stratum_of(fields) for fields in day] for day in confidence.tolist()])
    return Population(right.sum(2), np.full(strata.shape, FIELDS), strata, confidence.min(2) < LOW_CONFIDENCE)


def draw(population: Population, key: bytes, scenario: Scenario, budget: int = BUDGET) -> tally.Sums:
    """The window's sums on its last day."""
    days, per_day = population.strata.shape
    audits = []  # The day its label arrives, then stratum, correct, scored and weight.
    tallies = []
    for day in range(days):
        spread = sampling.spreads(*zip(*(audit for arrival, *audit in audits if arrival < day), strict=True))
        members, spent, strata = defaultdict(list), 0, population.strata[day].tolist()
        for batch in np.array_split(np.arange(per_day), scenario.rounds):
            urn, seen = sampling.Urn(key, budget), int(batch[0])
            for number in batch.tolist():
                urn.add(f"{day}-{number}", strata[number])
            allowed = sampling.allowance(budget, spent=spent, seen=seen, new=urn.size, expected=per_day)
            for pick in urn.draw(sampling.chances(urn.counts, spread, allowed), f"{day} {seen}"):
                at = day, int(pick.document.split("-")[1])
                score = tally.Score(int(population.correct[at]), int(population.scored[at]))
                arrival = day + scenario.delay * population.doubtful[at]
                audits.append((arrival, pick.stratum, *score, 1 / pick.chance))
                members[pick.stratum].append(
                    tally.Document(tally.weight(pick.chance), score, {}, arrival >= days)
                )
                spent += 1
        tallies.append({stratum: tally.add_up(documents) for stratum, documents in members.items()})
    return tally.pool(tallies).sums


def measure(scenario: Scenario, seed: int, runs: int) -> None:
    rng = np.random.default_rng(seed)
    rows = []
    for run in range(runs):
        if run % RUNS_PER_POPULATION == 0:
            population = simulate(rng, scenario.insight)
        sums, truth = draw(population, rng.bytes(32), scenario), population.accuracy
        low, high = share_interval(sums.moments)
        uniform = population.uniform_variance(sums.documents)
        rows.append((sums.moments.value - truth, low <= truth <= high, high - low, uniform, sums.documents))
    error, covered, width, uniform, audited = np.array(rows).T
    row(
        scenario.name,
        f"{audited.mean():.0f}",
        f"{100 * error.mean():+.3f} ± {100 * error.std() / runs**0.5:.3f}",
        f"{covered.mean():.1%}",
        f"{100 * width.mean():.2f}",
        f"{uniform.mean() / np.mean(error**2):.2f}x",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    table(
        "Pipeline",
        "Audits",
        "Bias, points (goal: within 0.1)",
        "Interval holds the truth (goal: 94%)",
        "Its width, points",
        "Saving (goal: 2x if informative)",
    )
    for scenario in SCENARIOS:
        measure(scenario, options.seed, options.runs)


if __name__ == "__main__":
    main()
