"""Brings an SLA's stored tallies and readings in line with the days that changed."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import groupby

import msgspec
from django.db.models import Min

from monitoring.contracts.slas import MAX_WINDOW_DAYS
from monitoring.evaluation.figures import Ledger, dates
from monitoring.evaluation.lease import Changes, Lease
from monitoring.evaluation.tallies import tally_days
from monitoring.models.slas import DayTally, Reading, Sla, Terms
from monitoring.stats.trend import HISTORY_DAYS

LONGEST_HISTORY = timedelta(days=3660)
# The longest window, not the terms' own: a reading may date from before the window was shortened.
REACH = timedelta(days=max(MAX_WINDOW_DAYS, HISTORY_DAYS) - 1)
DAYS_AT_ONCE = 7
FIGURES = [field.name for field in Reading._meta.concrete_fields if field.name not in ("id", "sla", "date")]


def update_readings(lease: Lease, slas: list[Sla], changes: Changes) -> None:
    # Where brought and drawn days can share a window, a brought day weighs as much as its predictions.
    audited = changes.audits | (changes.predictions if lease.pipeline.sampling_plans.exists() else set())
    for sla in slas:
        restated: set[date] = set()
        for terms in sla.versions.all():
            days = audited if terms.measure.audited else audited | changes.predictions | changes.corrections
            _retally(lease, terms, days)
            for first, last in _runs(days):
                restated.update(dates(first, last + REACH))
        _reread(lease, sla, restated)


def _runs(days: set[date]) -> Iterator[tuple[date, date]]:
    """Neighbouring dates together, a few at a time, so that memory stays bounded."""
    for _, run in groupby(sorted(days), key=lambda day: day.toordinal() // DAYS_AT_ONCE):
        week = list(run)
        yield week[0], week[-1]


def _retally(lease: Lease, terms: Terms, days: set[date]) -> None:
    for first, last in _runs(days):
        tallies = [
            DayTally(terms=terms, day=day, sums=msgspec.json.encode(sums).decode())
            for day, sums in tally_days(terms, first, last).items()
        ]
        with lease.transaction():
            terms.tallies.filter(day__range=(first, last)).delete()
            DayTally.objects.bulk_create(tallies)


def _reread(lease: Lease, sla: Sla, restated: set[date]) -> None:
    last = min(lease.today, sla.ends_on or date.max)
    first_data = DayTally.objects.filter(terms__sla=sla).aggregate(day=Min("day"))["day"] or last
    first = min(max(first_data, last - LONGEST_HISTORY), last)
    stored = dict(sla.readings.values_list("date", "terms"))
    # The latest readings are always read again: a new date may have closed their calendar month.
    restated |= {last, max(stored, default=last)}
    readings: list[Reading] = []
    for terms, run in groupby(dates(first, last), key=sla.terms_on):
        if days := [day for day in run if day in restated or stored.get(day) != terms.pk]:
            ledger = Ledger(terms, days[0], days[-1])
            readings += (ledger.reading(day, lease.today) for day in days)
    with lease.transaction():
        Reading.objects.bulk_create(
            readings, update_conflicts=True, unique_fields=["sla", "date"], update_fields=FIGURES
        )
        Sla.objects.filter(pk=sla.pk).update(current=readings[-1])
        if any(not first <= day <= last for day in stored):
            sla.readings.exclude(date__range=(first, last)).delete()
