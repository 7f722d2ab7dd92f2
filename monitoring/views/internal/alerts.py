from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.timezone import now
from django.views.decorators.http import require_POST

from accounts.access import STAFF, allow, principal
from accounts.views.forms import posted, refusals_on
from monitoring.alerting import outbox, queue, triage
from monitoring.alerting.proof import proof_of
from monitoring.alerting.routing import silence_of
from monitoring.alerting.statistics import statistics
from monitoring.charts.alerts import arrivals_chart, volume_chart
from monitoring.charts.changes import marked
from monitoring.charts.trend import recent_points, trend_chart
from monitoring.models.alerts import Alert, AlertKind, AlertState, Decision, Silence
from monitoring.models.incidents import Incident
from monitoring.views.internal import alert_forms as forms

PAGE_SIZE = 50
CHART_DAYS = 90
PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "A year"}


def dialogs(request: HttpRequest) -> dict[str, Any]:
    return {
        "assign_form": forms.AssignForm(initial={"owner": request.user.pk}),
        "snooze_form": forms.SnoozeForm(),
        "resolve_form": forms.ResolveForm(auto_id="resolve_%s"),
        "comment_form": forms.CommentForm(),
        "decisions": [(decision, decision in triage.NEW_VERSION) for decision in Decision],
    }


@allow(STAFF)
def alert_queue(request: HttpRequest) -> HttpResponse:
    chosen = {name: value for name, value in request.GET.items() if value and name != "page"}
    state = chosen.setdefault("state", queue.ACTIVE)
    found = queue.AlertFilter(chosen, Alert.objects.all())
    alerts = found.qs if found.is_valid() else found.qs.none()
    is_past = state == AlertState.RESOLVED
    ordered = alerts.order_by("-resolved_at", "-id") if is_past else queue.most_urgent_first(alerts)
    # Ids come from an index alone, so only this page's rows are read.
    page = Paginator(ordered.values_list("pk", flat=True), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = queue.all_alerts().defer("evidence").in_bulk(list(page))
    shown = [rows[pk] for pk in page if pk in rows]
    silences = list(Silence.objects.filter(ends_at__gt=now()))
    context = {
        "page": page,
        "groups": queue.grouped(shown),
        "silenced": {alert.pk for alert in shown if not is_past and silence_of(alert, silences)},
        "state": state,
        "tabs": forms.TABS,
        "filter_form": forms.QueueFilterForm(chosen),
        "filter_errors": found.errors,
        "is_filtered": len(chosen) > 1,
        "nobody_told": outbox.unsent().filter(alert__state=AlertState.OPEN).exists(),
    }
    return render(request, "staff/alerts/queue.html", context | dialogs(request))


@allow(STAFF)
def alert_page(request: HttpRequest, pk: int) -> HttpResponse:
    alert = get_object_or_404(queue.all_alerts(), pk=pk)
    others = queue.most_urgent_first(queue.in_state(Alert.objects.exclude(pk=pk), queue.ACTIVE))
    related = list(others.filter(pipeline=alert.pipeline_id)[:5])
    context: dict[str, Any] = {
        "alert": alert,
        "related": related,
        "following": others.filter(state=AlertState.OPEN).first(),
        "proof": proof_of(alert),
        "silence": None if alert.resolved_at else silence_of(alert),
        "checklist": triage.CHECKLIST,
        "history": alert.history.order_by("-id")[:100],
        "deliveries": alert.messages.select_related("channel").order_by("-id")[:5],
    }
    if alert.pipeline and not alert.cleared_at:
        incidents = Incident.objects.open().filter(sla__pipeline=alert.pipeline)
        context["incident"] = incidents.filter(sla=alert.sla_id).first() or incidents.first()
    return render(request, "staff/alerts/alert.html", context | charts(alert) | dialogs(request))


def charts(alert: Alert) -> dict[str, Any]:
    if alert.pipeline is None:
        return {}
    # An old alert's chart stays on its own weeks.
    last = alert.pipeline.customer.date_of(min(now(), (alert.cleared_at or now()) + timedelta(days=30)))
    changes = alert.pipeline.changes.filter(day__range=(last - timedelta(days=CHART_DAYS), last))
    if alert.kind == AlertKind.PREDICTIONS_STOPPED:
        return {"arrivals": marked(arrivals_chart(alert.pipeline, last, CHART_DAYS), changes)}
    if alert.sla:
        marks = [(change.day, change.label) for change in changes]
        return {"trend": trend_chart(alert.sla, recent_points(alert.sla, last, CHART_DAYS), marks)}
    return {}


@allow(STAFF)
@require_POST
def act(request: HttpRequest) -> HttpResponse:
    if request.POST.get("do") not in forms.ACTIONS:
        raise Http404
    action, form_class, done = forms.ACTIONS[request.POST["do"]]
    selection, form = forms.SelectionForm(request.POST), form_class(request.POST)
    try:
        if not (selection.is_valid() and form.is_valid()):
            raise ValidationError({**selection.errors.as_data(), **form.errors.as_data()})
        count = len(action(selection.cleaned_data["alerts"], principal(request), **form.cleaned_data))
        messages.success(
            request, f"{done} {count} alert{pluralize(count)}." if count else "Nothing had to change."
        )
    except ValidationError as refusal:
        messages.error(request, f"Nothing was changed. {' '.join(refusal.messages)}")
    back = request.POST.get("next", "")
    return redirect(
        back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "alerts"
    )


@allow(STAFF)
def alert_statistics(request: HttpRequest) -> HttpResponse:
    days = request.GET.get("days", "")
    days = days if days in PERIODS else "30"
    figures = statistics(int(days))
    context = {"statistics": figures, "volume": volume_chart(figures), "periods": PERIODS, "days": days}
    return render(request, "staff/alerts/statistics.html", context)


@allow(STAFF)
def silences(request: HttpRequest) -> HttpResponse:
    form = forms.SilenceForm(posted(request), initial=request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            triage.add_silence(principal(request), **form.cleaned_data)
            messages.success(request, "The silence is in force.")
            return redirect("silences")
    found = Silence.objects.select_related("customer", "pipeline").order_by("-ends_at", "-id")
    context = {
        "form": form,
        "page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")),
        "now": now(),
    }
    return render(request, "staff/alerts/silences.html", context)


@allow(STAFF)
@require_POST
def end_silence(request: HttpRequest, pk: int) -> HttpResponse:
    triage.end_silence(get_object_or_404(Silence, pk=pk), principal(request))
    messages.success(request, "The silence has ended. Alerts that it kept back go out now.")
    return redirect("silences")


urlpatterns = [
    path("alerts/", alert_queue, name="alerts"),
    path("alerts/act/", act, name="alerts-act"),
    path("alerts/statistics/", alert_statistics, name="alert-statistics"),
    path("alerts/<int:pk>/", alert_page, name="alert"),
    path("alerts/silences/", silences, name="silences"),
    path("alerts/silences/<int:pk>/end/", end_silence, name="silence-end"),
]
