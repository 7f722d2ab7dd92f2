"""Setting up a pipeline and changing its contract."""

from collections.abc import Callable
from datetime import date
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.access import ADMINS, STAFF, allow, get_customer
from monitoring.audits.documents import known_fields
from monitoring.contracts.exclusions import add_exclusion, remove_exclusion
from monitoring.contracts.hints import format_mismatches
from monitoring.contracts.pipelines import create_pipeline, rename_pipeline, rules_on, set_match_rules
from monitoring.contracts.slas import amend_terms, create_sla, update_sla
from monitoring.evaluation.preview import preview
from monitoring.models.pipelines import Pipeline
from monitoring.scope import get_pipeline
from monitoring.views.audit_forms import refusals_on
from monitoring.views.internal.terms_forms import (
    ExclusionForm,
    MatchRuleForm,
    NewSlaForm,
    PipelineForm,
    RenameForm,
    SlaForm,
    TermsForm,
)


@allow(ADMINS)
def new_pipeline(request: HttpRequest, customer: str) -> HttpResponse:
    owner, form = get_customer(request, customer), PipelineForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            pipeline = create_pipeline(owner, actor=request.user, **form.cleaned_data)
            messages.success(request, f"{pipeline} is ready for uploads. Next, say what you promise.")
            return redirect("sla-new", customer, pipeline.slug)
    return render(request, "staff/terms/new_pipeline.html", {"customer": owner, "form": form})


@allow(STAFF)
def terms(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    today = found.customer.today()
    versions = list(found.match_rules.all())
    in_force = rules_on(found, today)
    context = {
        "pipeline": found,
        "slas": [(sla, sla.terms_on(today)) for sla in found.slas.prefetch_related("versions")],
        "rules": [
            (name, in_force.get(name), [version for version in versions if version.field == name])
            for name in known_fields(found)
        ],
        "mismatches": format_mismatches(found),
        "exclusions": found.exclusions.all(),
    }
    return render(request, "staff/terms/terms.html", context)


def _amend(
    request: HttpRequest, pipeline: Pipeline, title: str, form: forms.BaseForm, change: Callable[[], object]
) -> HttpResponse:
    """Shows a change's effect first, and saves it only when the very values that were shown come back."""
    context: dict[str, Any] = {"pipeline": pipeline, "title": title, "form": form}
    if form.is_valid():
        shown = repr(sorted(form.cleaned_data.items()))
        with refusals_on(form):
            if request.POST.get("previewed") == shown:
                change()
                messages.success(request, "Saved. The figures follow in a moment.")
                return redirect("terms", pipeline.customer.slug, pipeline.slug)
            context |= {"effects": preview(pipeline, change), "previewed": shown}
    return render(request, "staff/terms/amend.html", context)


@allow(ADMINS)
def rename(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    form = RenameForm(request.POST or None, initial={"name": found.name})
    if form.is_valid():
        rename_pipeline(found, form.cleaned_data["name"], actor=request.user)
        return redirect("terms", customer, pipeline)
    return render(request, "staff/terms/rename.html", {"pipeline": found, "form": form})


@allow(ADMINS)
def new_sla(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    form = NewSlaForm(request.POST or None, known_fields(found))
    return _amend(
        request, found, "New SLA", form, lambda: create_sla(found, actor=request.user, **form.cleaned_data)
    )


@allow(ADMINS)
def edit_sla(request: HttpRequest, customer: str, pipeline: str, sla: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    form = SlaForm(request.POST or None, instance=get_object_or_404(found.slas, slug=sla))

    def change() -> None:
        update_sla(found.slas.get(slug=sla), actor=request.user, **form.cleaned_data)

    return _amend(request, found, "Rename, hide or end the SLA", form, change)


@allow(ADMINS)
def change_terms(request: HttpRequest, customer: str, pipeline: str, sla: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    promise = get_object_or_404(found.slas, slug=sla)
    form = TermsForm(request.POST or None, known_fields(found), promise.terms_on(found.customer.today()))
    title = f"Change the terms of {promise}"
    return _amend(
        request, found, title, form, lambda: amend_terms(promise, actor=request.user, **form.cleaned_data)
    )


@allow(ADMINS)
def match_rule(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    today = found.customer.today()
    in_force = rules_on(found, today).get(request.GET.get("field", ""), {})
    form = MatchRuleForm(
        request.POST or None, initial={"effective_from": today, **in_force, **request.GET.dict()}
    )

    def change() -> None:
        start = form.cleaned_data["effective_from"] or date.min
        set_match_rules(found, {form.cleaned_data["field"]: form.rule}, start, actor=request.user)

    return _amend(request, found, "Set a match rule", form, change)


@allow(ADMINS)
def new_exclusion(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found, form = get_pipeline(request, customer, pipeline), ExclusionForm(request.POST or None)
    title = "Add an agreed exclusion"
    return _amend(
        request, found, title, form, lambda: add_exclusion(found, actor=request.user, **form.cleaned_data)
    )


@allow(ADMINS)
def end_exclusion(request: HttpRequest, customer: str, pipeline: str, pk: int) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    exclusion = get_object_or_404(found.exclusions, pk=pk)
    title = f"Count again: {exclusion.scope}"
    return _amend(
        request,
        found,
        title,
        forms.Form(request.POST),
        lambda: remove_exclusion(exclusion, actor=request.user),
    )


TERMS = "customers/<slug:customer>/pipelines/<slug:pipeline>/terms/"
urlpatterns = [
    path("customers/<slug:customer>/new-pipeline/", new_pipeline, name="pipeline-new"),
    path(TERMS, terms, name="terms"),
    path(TERMS + "rename/", rename, name="pipeline-rename"),
    path(TERMS + "new-sla/", new_sla, name="sla-new"),
    path(TERMS + "slas/<slug:sla>/", edit_sla, name="sla-edit"),
    path(TERMS + "slas/<slug:sla>/change/", change_terms, name="sla-terms"),
    path(TERMS + "match-rule/", match_rule, name="match-rule"),
    path(TERMS + "exclusions/new/", new_exclusion, name="exclusion-new"),
    path(TERMS + "exclusions/<int:pk>/remove/", end_exclusion, name="exclusion-remove"),
]
