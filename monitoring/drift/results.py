"""Stored readings, as pages and other rules read them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from urllib.parse import urlencode

import msgspec
from django.db.models import QuerySet
from django.urls import reverse

from monitoring.drift import words
from monitoring.drift.signals import Signal
from monitoring.models.drift import DriftReading
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.levels import Level, worst
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import Reading

encode = msgspec.msgpack.encode
decode = msgspec.msgpack.Decoder(dict[str, Reading]).decode
_decode_names = msgspec.msgpack.Decoder(dict[str, msgspec.Raw]).decode
_decode_one = msgspec.msgpack.Decoder(Reading).decode


@dataclass(frozen=True)
class Result:
    signal: Signal
    date: date
    reading: Reading
    signal_page: str

    @property
    def level(self) -> Level:
        return self.reading.level

    @property
    def unproven(self) -> bool:
        return self.reading.unproven

    @property
    def sentence(self) -> str:
        return words.sentence(self.signal, self.reading)

    @property
    def url(self) -> str:
        return f"{self.signal_page}?{urlencode({'name': self.signal.name})}"


def latest(pipeline: Pipeline) -> list[Result]:
    """Worst first."""
    return _results(pipeline, pipeline.drift_readings.filter(latest=True))


def on(pipeline: Pipeline, day: date) -> list[Result]:
    return _results(pipeline, pipeline.drift_readings.filter(date=day))


def over(pipeline: Pipeline, dates: Span) -> dict[str, dict[date, Reading]]:
    found: dict[str, dict[date, Reading]] = {}
    for day, data in pipeline.drift_readings.filter(date__range=dates).values_list("date", "data"):
        for name, reading in decode(data).items():
            found.setdefault(name, {})[day] = reading
    return found


def of_signal(pipeline: Pipeline, name: str, dates: Span) -> dict[date, Reading]:
    """Oldest first."""
    rows = pipeline.drift_readings.filter(feed=Signal.named(name).feed, date__range=dates).order_by("date")
    return {
        day: _decode_one(raw)
        for day, data in rows.values_list("date", "data")
        if (raw := _decode_names(data).get(name))
    }


def overall_level(levels: Iterable[Level]) -> Level:
    """The worst of those that could be judged."""
    judged = [level for level in levels if level is not Level.INSUFFICIENT]
    return worst(*judged) if judged else Level.INSUFFICIENT


def ranked(readings: Mapping[str, Reading]) -> list[str]:
    def badness(name: str) -> tuple[object, ...]:
        reading, signal = readings[name], Signal.named(name)
        if reading.level.drifted:
            return (
                -reading.level.severity,
                name != signal.whole,
                -(reading.deciding.result.psi or 0),
                signal.order,
            )
        return 0, reading.level is Level.INSUFFICIENT, 0, signal.order

    return sorted(readings, key=badness)


def signal_page(pipeline: Pipeline) -> str:
    return reverse("signal", args=[pipeline.customer.slug, pipeline.slug])


def _results(pipeline: Pipeline, rows: QuerySet[DriftReading]) -> list[Result]:
    dates, readings, page = {}, {}, signal_page(pipeline)
    for day, data in rows.values_list("date", "data"):
        for name, reading in decode(data).items():
            dates[name], readings[name] = day, reading
    return [Result(Signal.named(name), dates[name], readings[name], page) for name in ranked(readings)]
