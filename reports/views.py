from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import STAFF, VIEWERS, allow, get_customer, principal
from monitoring.alerting.wording import count
from reports import downloads, mail, statements
from reports.charts import month_chart
from reports.contents import METHOD
from reports.models import Schedule


class GraceForm(forms.ModelForm):
    class Meta:
        model = Schedule
        fields = ["grace_days"]
        labels = {"grace_days": "Grace period, in days"}


@allow(VIEWERS)
def statement_list(request: HttpRequest, customer: str) -> HttpResponse:
    owner = get_customer(request, customer)
    page = Paginator(owner.statements.in_force(), 24).get_page(request.GET.get("page"))
    context = {"customer": owner, "page": page, "next": statements.next_due(owner)}
    return render(request, "customer/statements.html", context)


@allow(VIEWERS)
def statement_page(request: HttpRequest, customer: str, pk: int) -> HttpResponse:
    statement = downloads.get_statement(request, customer, pk)
    context = {
        "customer": statement.customer,
        "statement": statement,
        "sections": [(section, month_chart(section)) for section in statement.contents.sections],
        "revisions": list(statement.customer.statements.filter(month=statement.month).defer("frozen")),
        "method": METHOD,
    }
    return render(request, "customer/statement.html", context)


@allow(STAFF)
def manage(request: HttpRequest, customer: str) -> HttpResponse:
    owner, actor, action = get_customer(request, customer), principal(request), request.POST.get("do")
    form = GraceForm(request.POST if action == "grace" else None, instance=statements.schedule_of(owner))
    if form.is_bound and not actor.is_admin:
        raise PermissionDenied
    if action and not form.errors:
        try:
            if action == "grace":
                statements.set_grace(owner, form.cleaned_data["grace_days"], actor=actor)
                messages.success(request, "The grace period is saved.")
            elif action == "issue":
                messages.success(request, f"Issued {count(len(statements.issue_now(owner)), 'statement')}.")
            elif action.isdecimal():
                mail.send(downloads.get_statement(request, customer, int(action[:18])))
                messages.success(request, "The statement is in the outbox.")
        except ValidationError as refusal:
            messages.error(request, refusal.messages[0])
        return redirect("staff-statements", customer)
    issued = owner.statements.in_force().select_related("message")
    context = {
        "customer": owner,
        "page": Paginator(issued, 24).get_page(request.GET.get("page")),
        "next": statements.next_due(owner),
        "form": form,
    }
    return render(request, "staff/statements.html", context)


def download(serve: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @allow(VIEWERS)
    def view(request: HttpRequest, **address: Any) -> HttpResponse:
        try:
            return serve(request, **address)
        except ValidationError as refusal:
            messages.error(request, refusal.messages[0])
            return redirect("statements", address["customer"])

    return view


STATEMENTS = "customers/<slug:customer>/statements/"

urlpatterns = [
    path(STATEMENTS, statement_list, name="statements"),
    path(STATEMENTS + "<int:pk>/", statement_page, name="statement"),
    path(STATEMENTS + "<int:pk>/statement.pdf", download(downloads.statement_pdf), name="statement-pdf"),
    path(
        STATEMENTS + "<int:pk>/evidence/<int:number>.<slug:kind>",
        download(downloads.frozen_evidence),
        name="statement-evidence",
    ),
    path(
        "customers/<slug:customer>/pipelines/<slug:pipeline>/slas/<slug:sla>/evidence.<slug:kind>",
        download(downloads.current_evidence),
        name="evidence",
    ),
    path("staff/" + STATEMENTS, manage, name="staff-statements"),
]
