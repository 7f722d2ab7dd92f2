"""Readings in plain words, the same in alerts, timelines, mail and statements."""

from datetime import date, datetime
from typing import Any

from accounts.models import Customer
from monitoring.models.slas import Reading, Terms, Window


def long_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def local_time(moment: datetime, customer: Customer) -> str:
    local = moment.astimezone(customer.zone)
    return f"{long_date(local)}, {local:%H:%M %Z}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_words(seconds: float) -> str:
    units = (("day", 86400, 2), ("hour", 3600, 2), ("minute", 60, 1))
    name, length = next(((n, s) for n, s, least in units if seconds >= least * s), ("second", 1))
    return count(int(seconds // length), name)


def period(terms: Terms, day: date) -> str:
    if terms.window == Window.CALENDAR_MONTH:
        return f"{day:%B %Y}"
    return long_date(day) if terms.window_days == 1 else f"the {terms.window_days} days to {long_date(day)}"


def promise(terms: Terms) -> str:
    return f"{'at least' if terms.measure.higher_is_better else 'at most'} {terms.target_display}"


def sample(terms: Terms, documents: int) -> str:
    return count(documents, "audited document" if terms.measure.audited else "document")


def interval(reading: Reading) -> str:
    return " to ".join(reading.terms.display(end) for end in reading.interval or ())


def is_close_call(reading: Reading) -> bool:
    """Could sampling alone explain the side of the target that the figure is on?"""
    return reading.interval is not None and reading.interval[0] <= reading.terms.target <= reading.interval[1]


def figure(reading: Reading) -> str:
    terms = reading.terms
    when = period(terms, reading.date) + (" so far" if reading.provisional else "")
    if reading.value is None:
        return f"There is no figure for {when}."
    return (
        f"{terms.measure.name} for {when} is {reading.display}, from {sample(terms, reading.documents)}. "
        f"The target is {promise(terms)}."
    )


def snapshot(reading: Reading) -> dict[str, Any]:
    """A copy that later labels and terms leave alone."""
    return {
        "date": reading.date.isoformat(),
        "status": reading.status,
        "value": reading.value,
        "display": reading.display,
        "interval": reading.interval,
        "correct": reading.correct,
        "total": reading.total,
        "documents": reading.documents,
        "metric_name": reading.terms.measure.name,
        "target": reading.terms.target_display,
        "period": period(reading.terms, reading.date),
    }
