"""Prometheus metrics. State is read from the database, and request times from every web process's file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Count, Min
from django.utils.timezone import now
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from monitoring.alerting.delivery import sendable
from monitoring.drift import results
from monitoring.drift.signals import Signal
from monitoring.models.alerts import Alert, AlertState, Priority, Pulse
from monitoring.models.drift import DriftReading
from monitoring.models.outbox import Message, MessageState
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Sla, Status

PIPELINE = ["customer", "pipeline"]
Gauges = Iterator[GaugeMetricFamily]


def exposition() -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    registry.register(State())
    return generate_latest(registry)


class State(Collector):
    def collect(self) -> Gauges:
        yield from _slas()
        yield from _drift()
        yield from _pipelines()
        yield from _queues()


def gauge(name: str, words: str, labels: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> GaugeMetricFamily:
    """Each row is label values and then a number. A figure that does not exist is left out, never zero."""
    family = GaugeMetricFamily(f"assay_{name}", words, labels=labels)
    for *values, number in rows:
        if number is not None:
            family.add_metric(values, float(number))
    return family


def _slas() -> Gauges:
    slas = Sla.objects.select_related("pipeline__customer", "pipeline__state", "current__terms")
    rows = []
    for sla in slas.exclude(ends_on__lt=now().date()):
        if reading := sla.current:
            reading.sla = sla
            rows.append(
                ((sla.pipeline.customer.slug, sla.pipeline.slug, sla.slug, reading.terms.metric), reading)
            )
    labels = [*PIPELINE, "sla", "metric"]
    yield gauge("sla_value", "The current figure.", labels, ((*key, r.value) for key, r in rows))
    yield gauge("sla_target", "The target in force.", labels, ((*key, r.terms.target) for key, r in rows))
    yield gauge(
        "sla_documents", "Documents behind the figure.", labels, ((*key, r.documents) for key, r in rows)
    )
    yield gauge("sla_stale", "1 if the figure is stale.", labels, ((*key, r.stale) for key, r in rows))
    statuses = ((*key, status, r.status == status) for key, r in rows for status in Status.values)
    yield gauge("sla_status", "1 for the current status.", [*labels, "status"], statuses)


def _drift() -> Gauges:
    latest = DriftReading.objects.filter(latest=True)
    rows = [
        ((customer, pipeline, Signal.named(name).layer, name), reading)
        for customer, pipeline, data in latest.values_list(
            "pipeline__customer__slug", "pipeline__slug", "data"
        )
        for name, reading in results.decode(data).items()
    ]
    labels = [*PIPELINE, "layer", "signal"]
    levels = {"stable": 0, "moderate": 1, "major": 2}
    words = "0 stable, 1 moderate, 2 major. Absent with too little data."
    yield gauge("drift_level", words, labels, ((*key, levels.get(r.level)) for key, r in rows))
    yield gauge("drift_psi", "The 7-day PSI.", labels, ((*key, r.week.result.psi) for key, r in rows))


def _pipelines() -> Gauges:
    states = [
        ((p.customer.slug, p.slug), p.state) for p in Pipeline.objects.select_related("customer", "state")
    ]
    yield gauge("predictions", "Predictions stored.", PIPELINE, ((*key, s.predictions) for key, s in states))
    lags = ((*key, max((now() - s.due_at).total_seconds(), 0)) for key, s in states)
    yield gauge("evaluation_lag_seconds", "How long an evaluation has been due.", PIPELINE, lags)
    yield gauge(
        "evaluation_failures", "Failures in a row.", PIPELINE, ((*key, s.failures) for key, s in states)
    )
    for noun in ("prediction", "label"):
        moments = ((key, getattr(s, f"last_{noun}_at")) for key, s in states)
        rows = ((*key, moment and moment.timestamp()) for key, moment in moments)
        yield gauge(f"last_{noun}_timestamp_seconds", f"When a new {noun} last arrived.", PIPELINE, rows)


def _queues() -> Gauges:
    alerts = {
        (p, s): n
        for p, s, n in Alert.objects.unresolved().values_list("priority", "state").annotate(Count("id"))
    }
    states = [state for state in AlertState.values if state != AlertState.RESOLVED]
    rows = ((p, s, alerts.get((p, s), 0)) for p in Priority.values for s in states)
    yield gauge("alerts", "Unresolved alerts.", ["priority", "state"], rows)

    owed = [MessageState.QUEUED.value, MessageState.UNSENT.value, MessageState.FAILED.value]
    messages = dict(Message.objects.filter(state__in=owed).values_list("state").annotate(Count("id")))
    yield gauge(
        "outbox_messages", "Messages that have not gone.", ["state"], ((s, messages.get(s, 0)) for s in owed)
    )
    oldest = sendable().aggregate(due=Min("due_at"))["due"] or now()
    lag = (now() - oldest).total_seconds()
    yield gauge("delivery_lag_seconds", "How long the oldest due message has waited.", [], [(lag,)])
    beats = ((pulse.beat_at.timestamp(),) for pulse in Pulse.objects.all())
    yield gauge("background_timestamp_seconds", "When background work last ran.", [], beats)
