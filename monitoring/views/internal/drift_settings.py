"""Steering drift: its settings, the changes marked on charts, and trying thresholds on the past."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.access import STAFF, allow
from accounts.views.forms import posted, refusals_on
from monitoring.drift import backtest, quality
from monitoring.drift.changes import add_change, remove_change
from monitoring.drift.settings import Plan, update_settings
from monitoring.drift.training import set_training_data
from monitoring.ingest.options import REQUEST_LIMITS
from monitoring.ingest.records import Refused
from monitoring.ingest.source import Source
from monitoring.scope import get_pipeline
from monitoring.views.internal import drift_forms
from monitoring.views.internal.signals import SIGNALS

ROW_ERRORS_SHOWN = 5


def _done(form: forms.Form, action: Callable[..., object]) -> bool:
    """Calls the action with a valid form's values, and puts any refusal on the form."""
    if not form.is_valid():
        return False
    try:
        with refusals_on(form):
            action(**form.cleaned_data)
    except Refused as refusal:
        rows = [f"Row {error.row}: {error.message}" for error in refusal.errors[:ROW_ERRORS_SHOWN]]
        form.add_error(None, ValidationError([refusal.detail, *rows]))
    return not form.errors


@allow(STAFF)
def drift_settings(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found, actor = get_pipeline(request, customer, pipeline), request.user
    plan = Plan(found)

    def save(**changes: Any) -> None:
        update_settings(found, actor, **changes)

    def train(file: Any, decimal: str) -> None:
        set_training_data(
            found, Source(file.read(REQUEST_LIMITS.size + 1), file.name), actor, decimal=decimal
        )

    rules = list(found.quality_rules.all())
    edited = next((vars(rule) for rule in rules if rule.feature == request.GET.get("feature")), {})
    sections: dict[str, tuple[type[forms.Form], dict[str, Any], Callable[..., object]]] = {
        "baseline": (drift_forms.BaselineForm, vars(plan.settings), save),
        "training": (drift_forms.TrainingForm, {}, train),
        "thresholds": (
            drift_forms.ThresholdForm,
            asdict(plan.policy.thresholds),
            lambda **given: save(thresholds=given),
        ),
        "ignored": (drift_forms.IgnoredForm, vars(plan.settings), save),
        "rule": (drift_forms.RuleForm, edited, lambda **rule: quality.set_rule(found, actor=actor, **rule)),
    }
    context = {
        "pipeline": found,
        "settings": plan.settings,
        "rules": rules,
        "edited": edited,
        "accepted": {shift.signal: shift for shift in plan.accepted}.values(),
    }
    for name, (form_class, initial, action) in sections.items():
        sent = request.POST.get("section") == name
        form = form_class(request.POST, request.FILES) if sent else form_class(initial=initial)
        if _done(form, action):
            messages.success(request, "Saved. The signals follow in a moment.")
            return redirect("drift-settings", customer, pipeline)
        context[f"{name}_form"] = form
    return render(request, "staff/drift/settings.html", context)


@allow(STAFF)
@require_POST
def delete_rule(request: HttpRequest, customer: str, pipeline: str, pk: int) -> HttpResponse:
    quality.remove_rule(
        get_object_or_404(get_pipeline(request, customer, pipeline).quality_rules, pk=pk), request.user
    )
    messages.success(request, "The rule is removed.")
    return redirect("drift-settings", customer, pipeline)


@allow(STAFF)
def changes(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    form = drift_forms.ChangeForm(posted(request), initial={"day": found.customer.today()})
    if _done(form, lambda **change: add_change(found, actor=request.user, **change)):
        messages.success(request, "The change is now marked on the charts.")
        return redirect("changes", customer, pipeline)
    page = Paginator(found.changes.reverse(), 50).get_page(request.GET.get("page"))
    return render(request, "staff/drift/changes.html", {"pipeline": found, "form": form, "page": page})


@allow(STAFF)
@require_POST
def delete_change(request: HttpRequest, customer: str, pipeline: str, pk: int) -> HttpResponse:
    remove_change(
        get_object_or_404(get_pipeline(request, customer, pipeline).changes.exclude(author=""), pk=pk)
    )
    messages.success(request, "The change is removed.")
    return redirect("changes", customer, pipeline)


@allow(STAFF)
def try_thresholds(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    own, usual = asdict(Plan(found).policy.thresholds), backtest.period(found, None, None)
    period = drift_forms.PeriodForm(request.GET or None, initial=usual._asdict())
    thresholds = drift_forms.ThresholdForm(
        {**own, **request.GET.dict()} if request.GET else None, initial=own
    )
    context: dict[str, Any] = {"pipeline": found, "period": period, "thresholds": thresholds}

    def run(**given: float) -> None:
        dates = backtest.period(found, **period.cleaned_data, most_days=backtest.MOST_DAYS_A_REQUEST)
        raised = backtest.backtest(found, dates, given)
        context.update(dates=dates, raised=raised, counts=Counter(alert.priority.value for alert in raised))
        if given != own:
            context.update(differs=True, own_count=len(backtest.backtest(found, dates)))

    if period.is_valid():
        _done(thresholds, run)
    return render(request, "staff/drift/backtest.html", context)


urlpatterns = [
    path(SIGNALS + "settings/", drift_settings, name="drift-settings"),
    path(SIGNALS + "settings/rules/<int:pk>/delete/", delete_rule, name="quality-rule-delete"),
    path(SIGNALS + "changes/", changes, name="changes"),
    path(SIGNALS + "changes/<int:pk>/delete/", delete_change, name="change-delete"),
    path(SIGNALS + "backtest/", try_thresholds, name="backtest"),
]
