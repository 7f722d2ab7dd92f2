"""Finding a prediction, and browsing what audits found."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import STAFF, allow
from monitoring.audits.documents import (
    MOST_FOUND,
    SEARCHED_IN_FULL,
    change_label,
    dossier,
    known_fields,
    search,
)
from monitoring.audits.findings import Findings
from monitoring.charts.calibration import reliability_chart, threshold_chart
from monitoring.models.pipelines import MAX_NAME
from monitoring.models.predictions import Prediction
from monitoring.scope import get_pipeline
from monitoring.stats.calibration import bands, thresholds
from monitoring.views.audit_forms import (
    DATE_INPUT,
    PAGE_SIZE,
    ErrorFilter,
    PeriodFilter,
    TrueValueForm,
    choices,
    refusals_on,
)

MONTH = timedelta(days=29)
TABULATED = (0, 50, 70, 80, 85, 90, 95, 98, 99)


class SearchForm(forms.Form):
    q = forms.CharField(label="Id, value, class or version", max_length=MAX_NAME, required=False)
    date = forms.DateField(widget=DATE_INPUT, required=False)


class LabelForm(TrueValueForm):
    field = forms.ChoiceField()
    field_order = ["field"]


@allow(STAFF)
def documents(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found, form = get_pipeline(request, customer, pipeline), SearchForm(request.GET)
    ids = search(found, form.cleaned_data["q"], form.cleaned_data["date"]) if form.is_valid() else []
    page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    # The ids are this pipeline's already, and naming it again makes SQLite walk all of its rows.
    predictions = Prediction.objects.defer("body").in_bulk(list(page))
    audits = {
        a.document: a for a in found.audits.filter(document__in=[p.document for p in predictions.values()])
    }
    context = {
        "pipeline": found,
        "form": form,
        "page": page,
        "rows": [(predictions[pk], audits.get(predictions[pk].document)) for pk in page if pk in predictions],
        "cut_short": len(ids) == MOST_FOUND,
        "searched_in_full": SEARCHED_IN_FULL,
    }
    return render(request, "staff/audits/documents.html", context)


@allow(STAFF)
def document(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found, wanted = get_pipeline(request, customer, pipeline), request.GET.get("id", "")
    known = dossier(found, wanted)
    if known is None:
        return render(request, "staff/audits/no_document.html", {"pipeline": found, "id": wanted}, status=404)
    form = LabelForm(request.POST or None)
    form.fields["field"].choices = choices(sorted({label.field for label in known.labels}))  # type: ignore[attr-defined]
    if form.is_valid():
        with refusals_on(form):
            change_label(
                found, wanted, form.cleaned_data["field"], form.cleaned_data["value"], actor=request.user
            )
            messages.success(request, "The label is changed. The figures follow in a moment.")
            return redirect(request.get_full_path())
    return render(request, "staff/audits/document.html", {"pipeline": found, "document": known, "form": form})


@allow(STAFF)
def errors(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    today = found.customer.today()
    form = ErrorFilter(request, known_fields(found), today - MONTH, today)
    findings = Findings(found, *form.period)
    context = {"pipeline": found, "fields": findings.by_field(), **form.results(findings)}
    return render(request, "staff/audits/errors.html", context)


@allow(STAFF)
def calibration(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    today = found.customer.today()
    form = PeriodFilter(request, known_fields(found), today - MONTH, today)
    cells = Findings(found, *form.period).by_confidence(form.cleaned_data.get("field", ""))
    context: dict[str, object] = {"pipeline": found, "form": form}
    if rows := thresholds(cells):
        context |= {
            "thresholds": [rows[step] for step in TABULATED],
            "threshold_chart": threshold_chart(rows),
            "reliability_chart": reliability_chart(bands(cells)),
        }
    return render(request, "staff/audits/calibration.html", context)


PIPELINE = "customers/<slug:customer>/pipelines/<slug:pipeline>/"
urlpatterns = [
    path(PIPELINE + "documents/", documents, name="documents"),
    path(PIPELINE + "document/", document, name="document"),
    path(PIPELINE + "errors/", errors, name="errors"),
    path(PIPELINE + "errors/calibration/", calibration, name="calibration"),
]
