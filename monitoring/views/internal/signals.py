"""Looking at drift: all signals by day, one signal, and confidence deciles."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import STAFF, allow
from monitoring.charts import signals as charts
from monitoring.charts.base import Chart
from monitoring.charts.changes import marked
from monitoring.drift import heat_map, results, summaries
from monitoring.drift.alerts import accept_signal
from monitoring.drift.confidence import deciles_of
from monitoring.drift.results import Result
from monitoring.drift.review import RESTATED_DAYS
from monitoring.drift.settings import Plan, ignore_signal, settings_of
from monitoring.drift.signals import Signal
from monitoring.models.alerts import AlertKind
from monitoring.models.pipelines import Pipeline
from monitoring.scope import get_pipeline
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import is_open
from monitoring.stats.sketch import Sketch

SIGNALS = "customers/<slug:customer>/pipelines/<slug:pipeline>/signals/"
PERIODS = (30, RESTATED_DAYS)
HEADINGS = 3


@allow(STAFF)
def all_signals(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    days = PERIODS[request.GET.get("days") != str(PERIODS[0])]
    dates = Span.ending(found.customer.today(), days)
    rows = heat_map.rows(found, dates)
    changes = list(found.changes.filter(day__range=dates))
    only_drifted = request.GET.get("show") == "drifted"
    context = {
        "pipeline": found,
        "days": days,
        "periods": PERIODS,
        "only_drifted": only_drifted,
        "total": len(rows),
        "drifted": sum(row.drifted for row in rows),
        "rows": [row for row in rows if row.drifted or not only_drifted],
        "headings": dates.dates()[:: days // HEADINGS],
        "heading_days": days // HEADINGS,
        "changes": changes,
        "change_days": [[change for change in changes if change.day == day] for day in dates.dates()],
        "states": heat_map.STATES,
    }
    return render(request, "staff/drift/heat_map.html", context)


@allow(STAFF)
def one_signal(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    name = request.GET.get("name", "")
    if not name:
        return redirect("signals", customer, pipeline)
    dates = Span.ending(found.customer.today(), RESTATED_DAYS)
    readings = results.of_signal(found, name, dates)
    if not readings:
        if name in settings_of(found).ignored:
            messages.info(request, f"{name} is not watched. You can change that here.")
            return redirect("drift-settings", customer, pipeline)
        raise Http404
    if request.method == "POST":
        return _act(request, found, name)

    signal, day = Signal.named(name), max(readings)
    reading = readings[day]
    look, limits = reading.deciding, Plan(found).policy.thresholds
    by_day = summaries.History(found, signal.feed, [dates, look.current, look.baseline], [name]).daily(name)
    baseline, current = summaries.total(by_day, look.baseline), summaries.total(by_day, look.current)
    changes = list(found.changes.filter(day__range=dates))

    def with_changes(chart: Chart | None) -> Chart | None:
        return chart and marked(chart, changes)

    context: dict[str, Any] = {
        "pipeline": found,
        "signal": signal,
        "result": Result(signal, day, reading, request.path),
        "look": look,
        "looks": [each for each in (reading.week, reading.month) if each],
        "kept": is_open(reading.episode),
        "alerts": found.alerts.standing().filter(kind__in=(AlertKind.DRIFT, AlertKind.DECILES), subject=name),
        "daily": with_changes(charts.daily_chart(signal, by_day, dates, look.result.movement)),
        "psi": with_changes(charts.trend_chart(readings, "psi", limits.psi_moderate, limits.psi_major)),
        "ks": with_changes(charts.trend_chart(readings, "ks", limits.ks_moderate, limits.ks_major)),
    }
    if (
        isinstance(baseline, Sketch)
        and isinstance(current, Sketch)
        and baseline.documents
        and current.documents
    ):
        context["distribution"] = charts.distribution_chart(signal, baseline, current, look.days)
    return render(request, "staff/drift/signal.html", context)


def _act(request: HttpRequest, pipeline: Pipeline, name: str) -> HttpResponse:
    try:
        if "ignore" in request.POST:
            ignore_signal(pipeline, name, request.user)
            messages.success(request, f"{name} is no longer watched. The drift settings can bring it back.")
            return redirect("signals", pipeline.customer.slug, pipeline.slug)
        accept_signal(pipeline, name, request.user)
        messages.success(request, "Accepted. From now on, the signal is compared with its new state.")
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect(request.get_full_path())


@allow(STAFF)
def deciles(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    choices = sorted(
        (result.signal for result in results.latest(found) if result.signal.aspect == "confidence"),
        key=lambda signal: signal.order,
    )
    context: dict[str, Any] = {"pipeline": found, "choices": choices}
    if choices:
        signal = next((choice for choice in choices if choice.name == request.GET.get("name")), choices[0])
        figures = deciles_of(found, signal.name, found.customer.today())
        trend = charts.decile_chart(figures)
        context |= {
            "signal": signal,
            "buckets": [bucket for bucket in reversed(figures.buckets) if bucket.before or bucket.after],
            "bars": charts.bucket_chart(figures),
            "trend": trend and marked(trend, found.changes.filter(day__gte=trend.data[-1]["x"][0])),
            "change": Plan(found).policy.thresholds.decile_change,
        }
    return render(request, "staff/drift/deciles.html", context)


urlpatterns = [
    path(SIGNALS, all_signals, name="signals"),
    path(SIGNALS + "signal/", one_signal, name="signal"),
    path(SIGNALS + "deciles/", deciles, name="deciles"),
]
