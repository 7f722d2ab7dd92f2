"""Drops the values of old unaudited predictions. Their day's summaries are sealed and become the record."""

from collections import Counter
from datetime import date, timedelta
from time import monotonic

from django.db import transaction
from django.utils.timezone import now

from accounts.models import Customer, log
from monitoring.drift.signals import Signal
from monitoring.drift.summaries import History
from monitoring.models.drift import Feed
from monitoring.models.pipelines import Pipeline
from monitoring.stats import sketch
from monitoring.stats.drift.compare import RARE_COUNT
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import MONTH
from operations.models import SHORTEST_RETENTION, Retention

# Loaded history gets this long for its labels to follow, or for the upload to be undone.
GRACE = timedelta(days=1)
# Years of history can take hours. Runs that overlapped would end up holding every evaluation worker.
TURN_SECONDS = 60


@transaction.atomic
def set_retention(customer: Customer, days: int | None, *, actor: object) -> None:
    Retention.objects.filter(customer=customer).delete()
    if days is not None:
        retention = Retention(customer=customer, days=days)
        retention.full_clean()
        retention.save()
    kept = f"for {days} days" if days else "for good"
    log(actor, "retention.set", f"Unaudited predictions keep their values {kept}", customer)


def retention_days(customer: Customer) -> int | None:
    return Retention.objects.filter(customer=customer).values_list("days", flat=True).first()


def drop_expired(seconds: float = TURN_SECONDS) -> None:
    """Seals days for about this long. The next run goes on with the rest."""
    deadline = monotonic() + seconds
    for retention in Retention.objects.select_related("customer"):
        oldest_kept = retention.customer.today() - timedelta(days=retention.days)
        for pipeline in retention.customer.pipelines.all():
            for day in _unsealed_days(pipeline, oldest_kept):
                if _seal(pipeline, day) and monotonic() > deadline:
                    return


def _unsealed_days(pipeline: Pipeline, before: date) -> list[date]:
    # A replaced revision is in no summary, and can be all that its day holds.
    holders = (pipeline.summaries, pipeline.predictions.filter(replaced_by__isnull=False))
    expired = (rows.filter(sealed=False, day__lt=before).values_list("day", flat=True) for rows in holders)
    return sorted({day for days in expired for day in days.distinct()})


@transaction.atomic
def _seal(pipeline: Pipeline, day: date) -> bool:
    """False where the day has to wait."""
    state = pipeline.lock()
    predictions = pipeline.predictions.filter(day=day)
    importing = state.importing_until and state.importing_until > now()
    settled = not (
        pipeline.dirty_days.filter(day=day).exists()
        or pipeline.corrections.filter(stale=True).exists()
        or predictions.filter(sealed=False, upload__received_at__gt=now() - GRACE).exists()
    )
    if importing or not settled or state.timezone != pipeline.customer.timezone:
        return False
    unaudited = predictions.exclude(document__in=pipeline.audits.values("document"))
    pipeline.corrections.filter(document__in=unaudited.current().values("document")).update(value_json="")
    unaudited.update(sealed=True, body="", url="")
    predictions.filter(sealed=False).update(sealed=True)
    pipeline.summaries.filter(day=day).update(sealed=True)
    _seal_sketches(pipeline, day)
    return True


def _seal_sketches(pipeline: Pipeline, day: date) -> None:
    """A small day's sketches can spell out names and addresses. Those that no chart shows go too."""
    reach = timedelta(days=SHORTEST_RETENTION)
    watched = set(History(pipeline, Feed.PREDICTIONS, [Span(day, day + reach)]).watched())
    for row in pipeline.signal_summaries.filter(feed=Feed.PREDICTIONS, day=day, sealed=False):
        summaries = sketch.unpack(bytes(row.data))
        worded = {
            name: each for name, each in summaries.items() if isinstance(each, sketch.Sketch) and each.texts
        }
        around = History(pipeline, Feed.PREDICTIONS, [Span(day - reach, day + reach)], worded)
        for name, summary in worded.items():
            aspect = Signal.named(name).aspect
            if aspect == "value" and name not in watched:
                _keep_texts(summary, set())
            elif aspect in ("value", "feature") and _keep_texts(summary, _categories(around, name)):
                quoting = pipeline.drift_readings.filter(
                    feed=Feed.PREDICTIONS, date__range=(day, day + timedelta(days=MONTH))
                )
                if quoting.update(settings_revision=None):
                    pipeline.touch()
        row.data, row.sealed = sketch.pack(summaries), True
        row.save()


def _categories(history: History, name: str) -> set[str]:
    """The texts that come up often enough to be told apart from the other rare ones."""
    counts: Counter[str] = Counter()
    for summary in history.daily(name).values():
        counts.update(summary.texts)
    return {text for text, count in counts.items() if count >= RARE_COUNT}


def _keep_texts(summary: sketch.Sketch, kept: set[str]) -> bool:
    """Counts all other texts without their names. True if there were any."""
    dropped = summary.texts.keys() - kept
    summary.other_texts += sum(summary.texts.pop(text) for text in dropped)
    return bool(dropped)
