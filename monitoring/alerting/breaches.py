"""When a breach began and when it is over, from an SLA's readings alone."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from django.utils.timezone import now

from monitoring.evaluation.figures import reading_as_of
from monitoring.models.slas import Reading, Sla, Status, Window

RECOVERY_DAYS = 3


def has_verdict(reading: Reading) -> bool:
    return reading.status not in (Status.NO_DATA, Status.INSUFFICIENT)


def below_target(reading: Reading) -> bool:
    """Also for a calendar month that is still open. The margin's sign is exact; the float value is not."""
    return has_verdict(reading) and not reading.margin_display.startswith("+")


def on_target(reading: Reading) -> bool:
    return has_verdict(reading) and not below_target(reading)


def is_rolling_breach(reading: Reading) -> bool:
    """A calendar month's breach is told by its month, through `missed_months`."""
    return reading.status == Status.BREACHED and reading.terms.window != Window.CALENDAR_MONTH


def recovery_days(readings: Iterable[Reading], run: int = 0) -> int:
    """How many dates back at target the readings end with.

    Only a date with audits of its own counts, or bad days leaving the window would pass for a recovery.
    """
    for reading in readings:
        if below_target(reading):
            run = 0
        elif on_target(reading) and reading.day_documents:
            run += 1
    return run


def has_recovered(readings: Sequence[Reading]) -> bool:
    """`readings` are those of the dates after the breach was found, ending today."""
    return recovery_days(readings) >= RECOVERY_DAYS and on_target(readings[-1]) and not readings[-1].stale


def first_day_of_breach(readings: Iterable[Reading]) -> date | None:
    """The start of the breach that the readings end in, had each been reviewed on its own date."""
    first, run = None, 0
    for reading in readings:
        run = recovery_days([reading], run)
        if reading.status == Status.BREACHED:
            first = first or reading.date
        elif run >= RECOVERY_DAYS:
            first = None
    return first


def readings_after(sla: Sla, day: date) -> list[Reading]:
    return list(sla.readings.filter(date__gt=day).select_related("terms"))


def was_restated(sla: Sla, noticed_at: datetime, months: list[str], until: date | None = None) -> bool:
    """Has corrected or completed data done away with a breach? Better results since then have not."""
    breached = sla.readings.filter(status=Status.BREACHED)
    if months:
        return not breached.filter(date__in=months).exists()
    day = sla.pipeline.customer.date_of(noticed_at)
    if breached.filter(date__range=(day, until or date.max)).exists():
        return False
    return reading_as_of(sla.terms_on(day), noticed_at).status != Status.BREACHED


def watched_since(sla: Sla) -> date:
    """What ended before this date is history that was loaded, not news."""
    first_upload = sla.pipeline.uploads.order_by("id").values_list("received_at", flat=True).first()
    return sla.pipeline.customer.date_of(max(sla.created_at, first_upload or now()))


def missed_months(sla: Sla) -> list[Reading]:
    """Calendar months that closed breached, but for loaded history that was over when it came."""
    closings = sla.readings.filter(terms__window=Window.CALENDAR_MONTH, provisional=False)
    missed = list(closings.filter(status=Status.BREACHED).select_related("terms"))
    if not missed:
        return []
    since = watched_since(sla)
    last_loaded = since.replace(day=1) - timedelta(days=1)
    return [
        month
        for month in missed
        if month.date >= since
        or (month.date == last_loaded and not has_recovered(readings_after(sla, month.date)))
    ]
