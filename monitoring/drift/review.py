"""Drift's part of an evaluation. It reads summaries, and only for the dates that a change can touch."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from time import monotonic

from django.db.models import Max, Min, Q
from django.utils.timezone import now

from monitoring.drift import alerts, quality, results, summaries
from monitoring.drift.changes import find_version_changes
from monitoring.drift.outcomes import summarise_outcomes
from monitoring.drift.replay import replay
from monitoring.drift.settings import Plan, settings_of
from monitoring.evaluation.lease import Changes, Lease
from monitoring.models.drift import DriftReading, Feed
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.series import REFERENCE, Span
from monitoring.stats.drift.watch import MONTH, Reading

# A reading can quote a value, and an erasure would not reach an older one, so those are dropped but for the
# last, which carries the open episodes. The API works out any date afresh.
RESTATED_DAYS = 90
DAYS_AT_ONCE = 31
RENEW_SECONDS = 10

Readings = dict[date, dict[str, Reading]]


def review_drift(lease: Lease, changes: Changes) -> None:
    pipeline, today = lease.pipeline, lease.today
    outcome_days = sorted(changes.predictions | changes.audits | changes.corrections)
    for start in range(0, len(outcome_days), DAYS_AT_ONCE):
        by_day = summarise_outcomes(pipeline, outcome_days[start : start + DAYS_AT_ONCE])
        with lease.transaction():
            summaries.replace(pipeline, Feed.OUTCOMES, by_day)
    if outcome_days:
        with lease.transaction():
            for feed, days in ((Feed.PREDICTIONS, changes.predictions), (Feed.OUTCOMES, outcome_days)):
                if days:
                    pipeline.drift_readings.filter(feed=feed, date__gte=min(days)).update(
                        settings_revision=None
                    )
            if changes.predictions:
                find_version_changes(pipeline)
    if pipeline.state.importing_until and pipeline.state.importing_until > now():
        return  # Half a file looks like drift. The evaluation that follows the import catches up.

    plan = Plan(pipeline)
    due = {feed: _due(lease, feed, plan) for feed in Feed}
    read = {
        feed: read_dates(pipeline, feed, dates, plan, lease.renew) for feed, dates in due.items() if dates
    }
    breaches, healthy = quality.episodes(pipeline, Span.ending(today, MONTH))
    # One transaction, so that related alerts leave as one message.
    with lease.transaction():
        if settings_of(pipeline).revision != plan.settings.revision:
            return  # The change of settings has asked for another evaluation.
        for feed, readings in read.items():
            _store(lease, feed, readings, plan)
            alerts.update_alerts(pipeline, feed, readings[today])
        quality.update_quality_alerts(pipeline, today, breaches, healthy)


def _due(lease: Lease, feed: Feed, plan: Plan) -> Span | None:
    """The dates whose readings are missing or outdated."""
    pipeline, today = lease.pipeline, lease.today
    stored = pipeline.drift_readings.filter(feed=feed).aggregate(
        first=Min("date"),
        last=Max("date"),
        outdated=Min(
            "date",
            filter=~Q(settings_revision=plan.settings.revision)
            & Q(date__gt=today - timedelta(RESTATED_DAYS)),
        ),
    )
    if stored["last"] == today and not stored["outdated"]:
        return None
    starts = [today, stored["outdated"], stored["last"] and stored["last"] + timedelta(1)]
    if stored["outdated"] == stored["first"]:  # there are none, or earlier days may have been loaded
        summarised = pipeline.signal_summaries.filter(feed=feed, day__gt=REFERENCE.last)
        first_day = summarised.order_by("day").values_list("day", flat=True).first()
        if not first_day and not stored["last"]:
            return None
        starts.append(first_day)
    return Span(max(min(filter(None, starts)), today - timedelta(RESTATED_DAYS - 1)), today)


def read_dates(
    pipeline: Pipeline, feed: Feed, dates: Span, plan: Plan, renew: Callable[[], None]
) -> Readings:
    """Every signal on these dates, going on from the stored reading before them."""
    earlier = pipeline.drift_readings.filter(feed=feed, date__lt=dates.first).order_by("date").last()
    before = results.decode(earlier.data) if earlier else {}
    readings: Readings = defaultdict(dict, {day: {} for day in dates.dates()})
    renewed = monotonic()
    for name, by_date in replay(pipeline, feed, dates, plan, before, alerts.alerted_episodes(pipeline, feed)):
        for day, reading in by_date.items():
            readings[day][name] = reading
        if monotonic() - renewed > RENEW_SECONDS:
            renew()
            renewed = monotonic()
    return readings


def _store(lease: Lease, feed: Feed, readings: Readings, plan: Plan) -> None:
    stored = lease.pipeline.drift_readings.filter(feed=feed)
    stored.filter(Q(date__gte=min(readings)) | Q(date__lt=lease.today - timedelta(RESTATED_DAYS))).delete()
    stored.filter(latest=True).update(latest=False)
    DriftReading.objects.bulk_create(
        DriftReading(
            pipeline=lease.pipeline,
            feed=feed,
            date=day,
            latest=day == lease.today,
            settings_revision=plan.settings.revision,
            data=results.encode(by_name),
        )
        for day, by_name in readings.items()
    )
