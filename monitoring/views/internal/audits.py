"""A pipeline's audits: the backlog, the plan, the planner, and auditing in the browser."""

from decimal import Decimal
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import ADMINS, STAFF, allow
from accounts.models import User
from monitoring.audits import desk, worklist
from monitoring.audits.planning import advise
from monitoring.audits.plans import set_plan
from monitoring.audits.worklist import Question, Task
from monitoring.ingest.records import MAX_VALUE_LENGTH, Value
from monitoring.models.sampling import MAX_BUDGET, Budgets
from monitoring.scope import get_pipeline
from monitoring.views.audit_forms import DATE_INPUT, refusals_on


class MarginForm(forms.Form):
    margin = forms.DecimalField(label="Margin, in points", min_value=Decimal("0.01"), max_value=50, initial=1)


class PlanForm(forms.Form):
    daily_budget = forms.IntegerField(
        label="Documents to audit a day",
        min_value=1,
        max_value=MAX_BUDGET,
        required=False,
        help_text="Leave empty if the pipeline brings its own sample.",
    )
    effective_from = forms.DateField(
        label="For predictions from",
        widget=DATE_INPUT,
        required=False,
        help_text="Leave empty for the earliest date that changes no past figure: "
        "all history if nothing is audited yet, otherwise today or tomorrow.",
    )


class AnswerForm(forms.Form):
    """One field's verdict. Forms are told apart by position, since a field's name can hold any character."""

    VERDICTS = [("confirm", "Right"), ("correct", "Wrong"), ("absent", "Absent")]

    name = forms.CharField(widget=forms.HiddenInput, strip=False)
    verdict = forms.ChoiceField(choices=VERDICTS, widget=forms.RadioSelect, required=False)
    value = forms.CharField(max_length=MAX_VALUE_LENGTH, required=False)

    def __init__(self, question: Question, data: Any, position: int) -> None:
        super().__init__(data, prefix=str(position), initial={"name": question.field})
        self.question = question
        self.fields["value"].widget.attrs |= {
            "aria-label": f"True value of {question.field}",
            "autocomplete": "off",
        }

    def clean(self) -> None:
        verdict, value = self.cleaned_data.get("verdict"), self.cleaned_data.get("value")
        if self.cleaned_data.get("name") != self.question.field:
            self.add_error("value", "This document's fields have changed. Reload the page.")
        elif value and verdict in ("confirm", "absent"):
            self.add_error("value", "Either mark this wrong, or leave the true value empty.")
        elif value == "" and verdict == "correct":
            self.add_error("value", "Give the true value.")
        elif value == "" and not verdict and self.question.required:
            self.add_error("value", "Confirm this field, correct it, or mark it absent.")

    @property
    def answer(self) -> dict[str, Value]:
        verdict, value = self.cleaned_data["verdict"], self.cleaned_data["value"]
        if not verdict and not value:
            return {}
        return {self.question.field: self.question.predicted if verdict == "confirm" else value or None}


@allow(STAFF)
def audits(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    form = MarginForm(request.GET if "margin" in request.GET else None)
    margin = float(form.cleaned_data["margin"] / 100) if form.is_valid() else None
    today, budgets = found.customer.today(), Budgets(found)
    advice = [
        advise(sla, margin if sla.terms_on(today).measure.share else None)
        for sla in found.slas.select_related("current__terms").prefetch_related("versions")
        if not sla.ends_on or sla.ends_on >= today
    ]
    context = {
        "pipeline": found,
        "backlog": worklist.backlog(found),
        "budget": budgets.on(today),
        "plans": budgets.plans,
        "form": form,
        "advice": list(filter(None, advice)),
    }
    return render(request, "staff/audits/audits.html", context)


@allow(ADMINS)
def plan(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    form = PlanForm(request.POST or None, initial={"daily_budget": Budgets(found).on(found.customer.today())})
    if form.is_valid():
        with refusals_on(form):
            set_plan(found, **form.cleaned_data, actor=request.user)
            messages.success(request, "The sampling plan is saved.")
            return redirect("audits", customer, pipeline)
    return render(request, "staff/audits/plan.html", {"pipeline": found, "form": form})


@allow(STAFF)
def work_list(request: HttpRequest, customer: str, pipeline: str) -> FileResponse:
    file, name = worklist.spreadsheet(get_pipeline(request, customer, pipeline))
    return FileResponse(file, as_attachment=True, filename=name)


@allow(STAFF)
def audit(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found, reviewer = get_pipeline(request, customer, pipeline), cast(User, request.user)
    task, document = desk.held_by(found, reviewer), request.POST.get("document", "")
    answering = task is not None and task.audit.document == document and "aside" not in request.POST
    answers = _answer_forms(task, request.POST if answering else None)
    if request.method == "POST" and (not answering or all(form.is_valid() for form in answers)):
        try:
            if "aside" in request.POST:
                desk.set_aside(found, reviewer, document, request.POST["aside"][:200])
            elif document:
                values = {name: value for form in answers if answering for name, value in form.answer.items()}
                desk.finish(found, reviewer, document, values)
            if not desk.take_next(found, reviewer):
                messages.success(request, "No document is waiting for you.")
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        return redirect("audit", customer, pipeline)
    context = {
        "pipeline": found,
        "task": task,
        "answers": answers,
        "backlog": worklist.backlog(found),
        "budget": Budgets(found).on(found.customer.today()),
    }
    return render(request, "staff/audits/audit.html", context)


def _answer_forms(task: Task | None, data: Any) -> list[AnswerForm]:
    return [AnswerForm(question, data, n) for n, question in enumerate(task.questions if task else ())]


AUDITS = "customers/<slug:customer>/pipelines/<slug:pipeline>/audits/"
urlpatterns = [
    path(AUDITS, audits, name="audits"),
    path(AUDITS + "next/", audit, name="audit"),
    path(AUDITS + "plan/", plan, name="sampling-plan"),
    path(AUDITS + "work-list.xlsx", work_list, name="work-list"),
]
