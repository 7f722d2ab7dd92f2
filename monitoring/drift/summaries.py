"""Stored summaries of signals, read back as series."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from functools import reduce
from operator import add, or_
from typing import Any

from django.db.models import Q

from monitoring.drift import signals
from monitoring.drift.columns import MOST_CLASSES, Collector
from monitoring.drift.signals import Signal
from monitoring.models.drift import Feed, SignalSummary
from monitoring.models.pipelines import Pipeline
from monitoring.stats import sketch
from monitoring.stats.drift.series import REFERENCE, AnySeries, Rates, Series, Span, Spreads, Volumes
from monitoring.stats.sketch import Rate, Sketch, Summaries


def replace(pipeline: Pipeline, feed: Feed, by_day: Mapping[date, Summaries]) -> None:
    pipeline.signal_summaries.filter(feed=feed, day__in=by_day, sealed=False).delete()
    SignalSummary.objects.bulk_create(
        SignalSummary(
            pipeline=pipeline, feed=feed, day=day, signals=len(summaries), data=sketch.pack(summaries)
        )
        for day, summaries in by_day.items()
        if summaries
    )


class History:
    """A feed's summaries over some spans of days, for all signals or only those named."""

    def __init__(
        self, pipeline: Pipeline, feed: Feed, spans: Iterable[Span], names: Collection[str] | None = None
    ) -> None:
        wanted = None if names is None else {*names, signals.VOLUME}
        rows = pipeline.signal_summaries.filter(
            reduce(or_, (Q(day__range=span) for span in spans)), feed=feed
        )
        self.days: dict[date, dict[str, Any]] = {}
        counts: dict[date, int] = {}
        for day, data, count in rows.order_by("day", "id").values_list("day", "data", "signals").iterator(50):
            summaries, counts[day] = sketch.unpack(data, wanted), max(count, counts.get(day, 0))
            if day in self.days:  # rows that came after the day was sealed
                collector = Collector()
                collector.add(self.days[day])
                collector.add(summaries)
                summaries = collector.result()
            self.days[day] = summaries
        self._by_name: dict[str, dict[date, Any]] = defaultdict(dict)
        for day, summaries in self.days.items():
            for name, summary in summaries.items():
                self._by_name[name][day] = summary
        self._signal_counts = Series(counts)

    def daily(self, name: str) -> dict[date, Any]:
        """A feature or field that a document does not mention is missing from it, or not populated."""
        found, aspect = self._by_name.get(name, {}), Signal.named(name).aspect
        if not found or aspect not in ("feature", "populated"):
            return found
        filled = dict(found)
        for day, volume in self._by_name[signals.VOLUME].items():
            if aspect == "populated":
                filled[day] = Rate.of(found[day].hits if day in found else 0, volume.documents)
            elif day not in found:
                filled[day] = Sketch(missing=volume.documents)
            elif found[day].numbers < volume.documents:
                found[day].missing += volume.documents - found[day].documents
        return filled

    def series(self, name: str) -> AnySeries:
        daily = self.daily(name)
        if name == signals.VOLUME:
            return Volumes({day: volume.documents for day, volume in daily.items()})
        if any(isinstance(summary, Rate) for summary in daily.values()):
            # Reports and overrides keep coming in for days, so the latest week always has fewer.
            return Rates(daily, only_rises=name in (signals.OVERRIDES, signals.REPORTS))
        return Spreads(daily)

    def signals_on(self, day: date) -> int:
        """How many signals the last day with data had."""
        position = self._signal_counts.within(Span(date.min, day)).stop
        return self._signal_counts.summaries[position - 1] if position else 0

    def watched(self) -> list[str]:
        """The signals that have something to say."""
        classes = self._by_name.get(signals.DOCUMENT_CLASS, {}).values()
        kinds = {name for each in classes for name in (*each.texts, *[""] * bool(each.missing))}
        return [
            name
            for name, daily in sorted(self._by_name.items())
            if _informative(
                Signal.named(name), [each for day, each in daily.items() if day != REFERENCE.first]
            )
            and (len(kinds) > 1 or not Signal.named(name).document_class)
        ]


def _informative(signal: Signal, days: list[Any]) -> bool:
    if signal.name in (signals.OVERRIDES, signals.REPORTS):
        return any(day.hits for day in days)
    if not days or signal.aspect == "feature" or isinstance(days[0], Rate):
        return bool(days)
    numbers, texts = sum(day.numbers for day in days), sum(day.all_texts for day in days)
    if signal.aspect not in ("value", "truth") or numbers > texts:
        return numbers + texts > 0
    # Classes are few, and each comes up again and again.
    classes, unnamed = len({text for day in days for text in day.texts}), sum(day.other_texts for day in days)
    return 0 < classes <= min(MOST_CLASSES, texts / 10) and unnamed <= texts / 2


def daily(pipeline: Pipeline, names: Collection[str], span: Span) -> dict[str, dict[date, Sketch | Rate]]:
    feeds = {Signal.named(name).feed for name in names}
    histories = {feed: History(pipeline, feed, [span], names) for feed in feeds}
    return {name: histories[Signal.named(name).feed].daily(name) for name in names}


def merged(pipeline: Pipeline, name: str, span: Span) -> Sketch | Rate | None:
    return total(daily(pipeline, [name], span)[name], span)


def total(by_day: Mapping[date, Any], span: Span) -> Sketch | Rate | None:
    days = [summary for day, summary in sorted(by_day.items()) if span.first <= day <= span.last]
    if not days:
        return None
    return reduce(add, days) if isinstance(days[0], Rate) else sketch.merge(days)
