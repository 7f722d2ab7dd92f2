"""A customer sees the audited errors behind a figure, disputes an audit, and reports wrong values."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import VIEWERS, allow, get_customer
from monitoring.audits import disputes
from monitoring.audits.documents import known_fields
from monitoring.audits.findings import Findings
from monitoring.models.disputes import MAX_REASON, Dispute
from monitoring.models.pipelines import MAX_NAME
from monitoring.models.slas import Sla
from monitoring.scope import get_pipeline
from monitoring.views.audit_forms import PAGE_SIZE, ErrorFilter, TrueValueForm, choices, refusals_on


class ReportForm(TrueValueForm):
    id = forms.CharField(label="Document id", max_length=MAX_NAME)
    field = forms.ChoiceField()
    field_order = ["id", "field"]


class DisputeForm(TrueValueForm):
    reason = forms.CharField(
        label="Why is the audit wrong?", max_length=MAX_REASON, widget=forms.Textarea({"rows": 4})
    )


@allow(VIEWERS)
def errors(request: HttpRequest, customer: str) -> HttpResponse:
    owner = get_customer(request, customer)
    slas = disputes.audited_slas(Sla.objects.filter(pipeline__customer=owner))
    context: dict[str, object] = {"customer": owner, "slas": slas}
    wanted = [
        sla
        for sla in slas
        if request.GET.get("pipeline", sla.pipeline.slug) == sla.pipeline.slug
        and request.GET.get("sla", sla.slug) == sla.slug
    ]
    if wanted:
        sla = wanted[0]
        window = Findings.behind(sla)
        form = ErrorFilter(request, known_fields(sla.pipeline), window.first, window.last)
        context |= {"sla": sla, **form.results(Findings.behind(sla, *form.period))}
    elif "sla" in request.GET:
        raise Http404
    return render(request, "customer/audits/errors.html", context)


@allow(VIEWERS)
def new_dispute(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    finding = disputes.disputable(found, request.GET.get("id", ""), request.GET.get("field", ""))
    if finding is None:
        raise Http404
    form = DisputeForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            disputes.raise_dispute(found, finding.id, finding.field, **form.cleaned_data, actor=request.user)
            messages.success(request, "Your dispute is with a reviewer. The ruling will appear here.")
            return redirect("customer-disputes", customer)
    context = {"customer": found.customer, "pipeline": found, "finding": finding, "form": form}
    return render(request, "customer/audits/new_dispute.html", context)


@allow(VIEWERS)
def dispute_list(request: HttpRequest, customer: str) -> HttpResponse:
    owner = get_customer(request, customer)
    raised = Dispute.objects.filter(pipeline__customer=owner).select_related("pipeline").order_by("-id")
    page = Paginator(raised, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "customer/audits/disputes.html", {"customer": owner, "page": page})


@allow(VIEWERS)
def reports(request: HttpRequest, customer: str) -> HttpResponse:
    owner = get_customer(request, customer)
    pipelines = list(owner.pipelines.order_by("name"))
    context: dict[str, object] = {"customer": owner, "pipelines": pipelines}
    if pipelines:
        pipeline = get_pipeline(request, customer, request.GET.get("pipeline", pipelines[0].slug))
        form = ReportForm(request.POST or None, initial=request.GET.dict())
        form.fields["field"].choices = choices(known_fields(pipeline), "Choose a field")  # type: ignore[attr-defined]
        if form.is_valid():
            with refusals_on(form):
                answers = form.cleaned_data
                disputes.report(
                    pipeline, answers["id"], answers["field"], answers["value"], actor=request.user
                )
                messages.success(request, "Thank you. Your report is recorded.")
                return redirect(f"{request.path}?pipeline={pipeline.slug}")
        page = Paginator(disputes.reports(pipeline).order_by("-id"), PAGE_SIZE).get_page(
            request.GET.get("page")
        )
        context |= {"pipeline": pipeline, "form": form, "page": page}
    return render(request, "customer/audits/reports.html", context)


CUSTOMER = "customers/<slug:customer>/"
urlpatterns = [
    path(CUSTOMER + "errors/", errors, name="customer-errors"),
    path(CUSTOMER + "errors/disputes/", dispute_list, name="customer-disputes"),
    path(CUSTOMER + "errors/disputes/<slug:pipeline>/new/", new_dispute, name="customer-dispute-new"),
    path(CUSTOMER + "reports/", reports, name="customer-reports"),
]
