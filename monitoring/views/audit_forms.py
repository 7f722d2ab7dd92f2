"""Forms that the staff's and the customers' audit pages share."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest

from monitoring.audits.findings import KINDS, Findings
from monitoring.ingest.records import MAX_VALUE_LENGTH
from monitoring.models.pipelines import MAX_NAME

PAGE_SIZE = 50
DATE_INPUT = forms.DateInput({"type": "date"}, "%Y-%m-%d")


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Shows a service's refusal on the form."""
    try:
        yield
    except ValidationError as error:
        for field, problems in getattr(error, "error_dict", {None: error}).items():
            form.add_error(field if field in form.fields else None, problems)


def choices(names: list[str], blank: str = "") -> list[tuple[str, str]]:
    return [*([("", blank)] if blank else []), *((name, name) for name in names)]


class TrueValueForm(forms.Form):
    value = forms.CharField(label="True value", max_length=MAX_VALUE_LENGTH, required=False)
    absent = forms.BooleanField(label="The document has no such value", required=False)

    def clean(self) -> dict[str, Any]:
        answers = self.cleaned_data
        if "value" in answers and bool(answers["value"]) == answers.pop("absent"):
            self.add_error("value", "Either give the true value, or tick that there is none.")
        elif not answers.get("value"):
            answers["value"] = None
        return answers


class PeriodFilter(forms.Form):
    """Left alone, it shows the dates it was given."""

    first = forms.DateField(label="From", widget=DATE_INPUT, required=False)
    last = forms.DateField(label="To", widget=DATE_INPUT, required=False)
    field = forms.ChoiceField(required=False)

    def __init__(self, request: HttpRequest, fields: list[str], first: date, last: date) -> None:
        self.default = first, last
        super().__init__(
            {"first": first, "last": last} | {key: value for key, value in request.GET.items() if value}
        )
        self.fields["field"].choices = choices(fields, "All fields")  # type: ignore[attr-defined]
        self.full_clean()

    def clean(self) -> None:
        first, last = self.period
        if first > last:
            self.add_error("first", "This is after the last date.")

    @property
    def period(self) -> tuple[date, date]:
        return self.cleaned_data.get("first", self.default[0]), self.cleaned_data.get("last", self.default[1])


class ErrorFilter(PeriodFilter):
    kind = forms.ChoiceField(label="Show", choices=[("", "All errors"), *KINDS], required=False)
    id = forms.CharField(label="Document id", max_length=MAX_NAME, required=False)

    def results(self, findings: Findings) -> dict[str, Any]:
        listed = findings.listed(*(self.cleaned_data.get(name, "") for name in ("field", "kind", "id")))
        page = Paginator(listed, PAGE_SIZE).get_page(self.data.get("page"))
        return {"form": self, "page": page, "findings": findings.with_values(list(page))}
