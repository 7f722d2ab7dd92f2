"""The audit queue across customers, and ruling on disputes."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.access import STAFF, allow, principal
from monitoring.audits.disputes import rule
from monitoring.audits.documents import dossier
from monitoring.models.audits import Audit
from monitoring.models.disputes import MAX_REASON, Dispute, DisputeState
from monitoring.models.pipelines import Pipeline
from monitoring.views.audit_forms import PAGE_SIZE, TrueValueForm, refusals_on


class RulingForm(TrueValueForm):
    state = forms.ChoiceField(
        label="Ruling",
        widget=forms.RadioSelect,
        choices=[
            (DisputeState.UPHELD, "Uphold: change the label to the value below"),
            (DisputeState.REJECTED, "Reject: the label stands"),
        ],
    )
    ruling = forms.CharField(
        label="Reason",
        max_length=MAX_REASON,
        widget=forms.Textarea({"rows": 3}),
        help_text="The customer reads this, but not your name.",
    )
    field_order = ["state"]

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("state") == DisputeState.UPHELD:
            return super().clean()
        self.cleaned_data.pop("absent")
        return self.cleaned_data


def _pipelines(request: HttpRequest) -> QuerySet[Pipeline]:
    return Pipeline.objects.filter(customer__in=principal(request).reach())


def _disputes(request: HttpRequest) -> QuerySet[Dispute]:
    return Dispute.objects.filter(pipeline__in=_pipelines(request)).select_related("pipeline__customer")


@allow(STAFF)
def queue(request: HttpRequest) -> HttpResponse:
    pipelines = _pipelines(request).select_related("customer", "state").order_by("customer__name", "name")
    waiting = (
        Audit.objects.filter(outstanding=True)
        .values("pipeline")
        .annotate(documents=Count("id"), oldest=Min("day"))
    )
    backlogs = {row["pipeline"]: row for row in waiting}
    ruled = request.GET.get("disputes") == "ruled"
    disputes = _disputes(request)
    shown = (
        disputes.exclude(ruled_at=None).order_by("-ruled_at")
        if ruled
        else disputes.filter(ruled_at=None).order_by("id")
    )
    context = {
        "rows": [(p, backlogs.get(p.pk)) for p in sorted(pipelines, key=lambda p: p.pk not in backlogs)],
        "ruled": ruled,
        "page": Paginator(shown, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "staff/audits/queue.html", context)


@allow(STAFF)
def dispute(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(_disputes(request), pk=pk)
    claimed = found.values.get("claimed")
    form = RulingForm(request.POST or None, initial={"value": claimed, "absent": claimed is None})
    if form.is_valid():
        with refusals_on(form):
            rule(found, **form.cleaned_data, actor=request.user)
            messages.success(request, f"The dispute is {found.state}.")
            return redirect("dispute", pk)
    known = dossier(found.pipeline, found.document)
    context = {
        "dispute": found,
        "form": form,
        "document": known,
        "field": known and known.fields.get(found.field),
    }
    return render(request, "staff/audits/dispute.html", context)


urlpatterns = [
    path("audits/", queue, name="audit-queue"),
    path("audits/disputes/<int:pk>/", dispute, name="dispute"),
]
