"""The weekly digest of P3 alerts, for staff."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils.timezone import now

from monitoring.alerting.letters import Letter, Section
from monitoring.alerting.routing import queue_digest, silence_of
from monitoring.alerting.wording import count, long_date
from monitoring.models.alerts import Alert, Priority, Silence
from reports.models import Digest

WEEK = timedelta(days=7)
MOST_LISTED = 100


def send_due() -> None:
    """A digest belongs to a date, so an hour that a clock change repeats or skips makes no difference."""
    day = latest_day()
    if Digest.objects.filter(day=day).exists():
        return
    with transaction.atomic():
        if Digest.objects.get_or_create(day=day)[1] and (alerts := _alerts(_moment(day))):
            letter = _letter(day, alerts)
            queue_digest(f"digest {day}", letter.subject, letter.text, letter.html)


def latest_day() -> date:
    today = now().astimezone(ZoneInfo(settings.DIGEST_TIMEZONE)).date()
    day = today - timedelta(days=(today.isoweekday() - settings.DIGEST_WEEKDAY) % 7)
    return day if _moment(day) <= now() else day - WEEK


def _moment(day: date) -> datetime:
    return datetime.combine(day, time(settings.DIGEST_HOUR), ZoneInfo(settings.DIGEST_TIMEZONE)).astimezone(
        UTC
    )


def _alerts(until: datetime) -> list[Alert]:
    """Those that are still somebody's work, and those that came and went since the last digest."""
    alerts = Alert.objects.filter(Q(resolved_at=None) | Q(opened_at__gt=until - WEEK), priority=Priority.P3)
    ordered = alerts.filter(opened_at__lte=until).order_by(
        "pipeline__customer__name", "pipeline", "opened_at"
    )
    silences = list(Silence.objects.filter(ends_at__gt=now()))
    return [
        alert for alert in ordered.select_related("pipeline__customer") if not silence_of(alert, silences)
    ]


def _letter(day: date, alerts: list[Alert]) -> Letter:
    sections = [
        Section(
            f"{pipeline.customer} / {pipeline}" if pipeline else "Assay",
            rows=[(f"{a.get_state_display()}, since {long_date(a.started_on)}", a.summary) for a in group],
        )
        for pipeline, group in groupby(alerts[:MOST_LISTED], key=lambda alert: alert.pipeline)
    ]
    unresolved = sum(alert.resolved_at is None for alert in alerts)
    more = [f"The first {MOST_LISTED} are listed here."] if len(alerts) > MOST_LISTED else []
    return Letter(
        label="Weekly digest",
        headline=f"{count(len(alerts), 'low-priority alert')} in the week to {long_date(day)}",
        paragraphs=[f"Still unresolved: {unresolved}. None was urgent enough to be sent by itself.", *more],
        sections=sections,
        action="Open the queue",
        path=f"{reverse('alerts')}?priority={Priority.P3}",
        footer="Assay sends this weekly to the channels that take P3 alerts, or else to its admins.",
    )
