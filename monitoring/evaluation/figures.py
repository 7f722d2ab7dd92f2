"""Figures and readings for any window, from the stored tallies of its days."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property

import msgspec
import numpy as np

from monitoring.evaluation.tallies import tally_days
from monitoring.models.slas import Reading, Terms, Window
from monitoring.stats.intervals import Moments, mean_interval, share_interval
from monitoring.stats.tally import Day, FieldSums, Pool, Sums, percentile_95, pool, ratio
from monitoring.stats.trend import HISTORY_DAYS, Trend, trend
from monitoring.stats.verdict import verdict

# Beyond these shares, what a figure leaves out could hide a breach, so it is not called met.
MOST_UNSEEN = Decimal("0.005")  # of documents, in strata that have no audit yet
MOST_UNSCORED = 0.05  # of audits, whose prediction is no number

decode_day = msgspec.json.Decoder(Day).decode
ONE_DAY = timedelta(days=1)


def dates(first: date, last: date) -> Iterator[date]:
    return map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))


@dataclass(frozen=True)
class Figure:
    terms: Terms
    pool: Pool

    @cached_property
    def value(self) -> Decimal | None:
        sums = self.pool.sums
        if sums.latencies:
            return Decimal(percentile_95(sums.latencies)[0])
        return _value(self.terms, sums) if sums.x else None

    @property
    def display(self) -> str:
        return "" if self.value is None else self.terms.display(self.value)

    @property
    def interval(self) -> tuple[float, float] | None:
        sums = self.pool.sums
        if self.value is None:
            return None
        if sums.latencies:
            return percentile_95(sums.latencies)[1:]
        low, high = (share_interval if self.terms.measure.share else mean_interval)(sums.moments)
        return (low**0.5, high**0.5) if self.terms.metric == "rmse" else (low, high)

    @property
    def partial(self) -> bool:
        sums = self.pool.sums
        unscored = self.terms.measure.numeric and sums.unscored > MOST_UNSCORED * sums.documents
        return unscored or self.pool.unseen > MOST_UNSEEN * sums.drawn

    @property
    def worst_case(self) -> float | None:
        """The share if every outstanding audit turned out wholly wrong."""
        sums, measure = self.pool.sums, self.terms.measure
        if not (sums.outstanding and sums.x and measure.share):
            return None
        everything = sums.x * sums.drawn / (sums.drawn - self.pool.unseen)
        if measure.higher_is_better:
            return float(self.pool.audited_y / everything)
        return float(self.pool.audited_y / everything + 1 - sums.audited / sums.drawn)


def _value(terms: Terms, sums: Sums | FieldSums) -> Decimal:
    return ratio(sums.y, sums.x, root=terms.metric == "rmse")


@dataclass(frozen=True)
class FieldFigure:
    field: str
    value: Decimal
    display: str
    meets_target: bool
    correct: int | None
    total: int


class Ledger:
    """The tallies that the readings of `first` to `last` draw on."""

    def __init__(self, terms: Terms, first: date, last: date, *, with_history: bool = True) -> None:
        self.terms = terms
        self.first = (
            min(terms.window_start(first), first - (HISTORY_DAYS - 1) * ONE_DAY) if with_history else first
        )
        self.last = last
        stored = terms.tallies.filter(day__range=(self.first, last)).values_list("day", "sums")
        self.days = {day: decode_day(sums) for day, sums in stored}

    def _between(self, first: date, last: date) -> list[Day]:
        return [self.days[day] for day in dates(first, last) if day in self.days]

    def figure(self, first: date, last: date, *, with_excluded: bool = False) -> Figure:
        days = self._between(first, last)
        strata = [day.counted for day in days] + [day.excluded for day in days if with_excluded]
        return Figure(self.terms, pool(strata))

    def by_field(self, first: date, last: date) -> list[FieldFigure]:
        """Worst first."""
        terms, measure = self.terms, self.terms.measure
        figures = []
        for field, sums in pool(
            (day.counted for day in self._between(first, last)), by_field=True
        ).sums.fields.items():
            value, correct = _value(terms, sums), int(sums.correct) if measure.share else None
            meets = measure.meets(value, terms.target)
            figures.append(FieldFigure(field, value, terms.display(value), meets, correct, sums.total))
        return sorted(
            figures, key=lambda figure: (measure.headroom(figure.value, terms.target), figure.field)
        )

    @cached_property
    def _moments(self) -> np.ndarray:
        rows = np.zeros(((self.last - self.first).days + 1, len(Moments._fields)))
        for day, sums in self.days.items():
            # A day whose hard cases are all still outstanding would look better than it is.
            if not (pooled := pool([sums.counted])).unseen:
                rows[(day - self.first).days] = pooled.sums.moments
        return rows

    def moments(self, first: date, last: date) -> np.ndarray:
        """One row of Moments per date."""
        return self._moments[(first - self.first).days : (last - self.first).days + 1]

    @property
    def ratio_target(self) -> float:
        """The target for y / x of the moments. For latency, that is the share of slow documents."""
        target = float(self.terms.target)
        return {"rmse": target**2, "latency_p95": 0.05}.get(self.terms.metric, target)

    def trend(self, day: date) -> Trend:
        measure = self.terms.measure
        return trend(
            self.moments(day - (HISTORY_DAYS - 1) * ONE_DAY, day),
            target=self.ratio_target,
            higher_is_better=measure.higher_is_better,
            share=measure.share or self.terms.metric == "latency_p95",
        )

    def reading(self, day: date, today: date | None = None) -> Reading:
        """The reading of a date, not saved."""
        terms, first = self.terms, self.terms.window_start(day)
        figure, course = self.figure(first, day), self.trend(day)
        value, sums = figure.value, figure.pool.sums
        closing = (day + ONE_DAY).day == 1 or day == terms.sla.ends_on
        closed = closing and day < (today or terms.sla.pipeline.customer.today())
        provisional = terms.window == Window.CALENDAR_MONTH and not closed
        status = verdict(
            terms.measure,
            value,
            target=terms.target,
            margin=terms.margin,
            enough=sums.documents >= terms.min_documents,
            trend=course,
            provisional=provisional,
            partial=figure.partial,
        )
        low, high = figure.interval or (None, None)
        excluded = sum(
            part.documents for tally in self._between(first, day) for part in tally.excluded.values()
        )
        return Reading(
            sla=terms.sla,
            terms=terms,
            date=day,
            status=status,
            provisional=provisional,
            value=None if value is None else float(value),
            display=figure.display,
            margin_display="" if value is None else terms.measure.display_headroom(value, terms.target),
            low=low,
            high=high,
            correct=int(sums.correct) if terms.measure.share else None,
            total=sums.total,
            weighted_correct=float(sums.y),
            weighted_total=float(sums.x),
            documents=sums.documents,
            day_documents=sum(
                part.documents for tally in self._between(day, day) for part in tally.counted.values()
            ),
            unscored=sums.unscored,
            outstanding=sums.outstanding,
            worst_case=figure.worst_case,
            excluded=excluded,
            display_without_exclusions=self.figure(first, day, with_excluded=True).display
            if excluded
            else "",
            declining=course.declining,
            clearly_below=course.clearly_below,
        )


def reading_as_of(terms: Terms, moment: datetime) -> Reading:
    """The reading over the predictions made up to a moment, with all the labels known now."""
    day = terms.sla.pipeline.customer.date_of(moment)
    ledger = Ledger(terms, day, day)
    ledger.days[day] = tally_days(terms, day, day, until=moment).get(day, Day())
    return ledger.reading(day)
