"""Signals by day, with equal days joined into runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from monitoring.drift import results
from monitoring.drift.results import Result
from monitoring.drift.signals import Signal
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.levels import Level
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import Reading

STATES = {
    "stable": "Stable",
    "unproven": "Large, but unproven",
    "moderate": "Moderate",
    "major": "Major",
    "insufficient": "Too little data",
}


@dataclass(frozen=True)
class Row:
    latest: Result
    runs: list[tuple[str, int, str]]  # state, days, and both in words
    drifted: bool


def rows(pipeline: Pipeline, dates: Span) -> list[Row]:
    """In the order of the layers."""
    days, page = dates.dates(), results.signal_page(pipeline)
    names = {day: f"{day.day} {day:%b}" for day in days}
    found = []
    for name, readings in results.over(pipeline, dates).items():
        runs = list(_runs(readings, names))
        latest = Result(Signal.named(name), max(readings), readings[max(readings)], page)
        found.append(Row(latest, runs, any(state in (Level.MODERATE, Level.MAJOR) for state, _, _ in runs)))
    return sorted(found, key=lambda row: row.latest.signal.order)


def _runs(readings: Mapping[date, Reading], names: Mapping[date, str]) -> Iterator[tuple[str, int, str]]:
    def state(day: date) -> str:
        reading = readings.get(day)
        return "insufficient" if reading is None else "unproven" if reading.unproven else reading.level.value

    for name, run in groupby(names, state):
        days = list(run)
        period = names[days[0]] if len(days) == 1 else f"{names[days[0]]} to {names[days[-1]]}"
        yield name, len(days), f"{STATES[name]}, {period}"
