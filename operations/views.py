from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import ADMINS, allow, get_customer
from accounts.models import Customer
from monitoring.models.pipelines import MAX_NAME
from operations.customers import delete_customer
from operations.downloads import export_download
from operations.erasure import erase
from operations.models import LONGEST_RETENTION, SHORTEST_RETENTION
from operations.retention import retention_days, set_retention


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep them",
        required=False,
        min_value=SHORTEST_RETENTION,
        max_value=LONGEST_RETENTION,
        help_text=f"At least {SHORTEST_RETENTION}. Leave empty to keep everything.",
    )

    def act(self, customer: Customer, actor: object) -> str:
        set_retention(customer, self.cleaned_data["days"], actor=actor)
        return "The retention period is saved."


class ErasureForm(forms.Form):
    pipeline = forms.ModelChoiceField(None, to_field_name="slug", empty_label=None)  # type: ignore[var-annotated]
    id = forms.CharField(label="Document id", max_length=MAX_NAME)
    reason = forms.CharField(max_length=500, help_text="Goes in the change log.")

    def act(self, customer: Customer, actor: object) -> str:
        values = self.cleaned_data
        erase(values["pipeline"], values["id"], reason=values["reason"], actor=actor)
        return f"The values of “{values['id']}” are erased."


class DeletionForm(forms.Form):
    confirm = forms.CharField(label="Type the customer’s slug to confirm")

    def act(self, customer: Customer, actor: object) -> str:
        if self.cleaned_data["confirm"] != customer.slug:
            raise ValidationError({"confirm": f"The slug is “{customer.slug}”."})
        delete_customer(customer, actor=actor)
        return f"{customer} is deleted."


@allow(ADMINS)
def data(request: HttpRequest, customer: str) -> HttpResponse:
    found, action = get_customer(request, customer), request.POST.get("action", "")
    sent = {action: request.POST}
    page: dict[str, RetentionForm | ErasureForm | DeletionForm] = {
        "retention": RetentionForm(sent.get("retention"), initial={"days": retention_days(found)}),
        "erasure": ErasureForm(sent.get("erasure"), initial=request.GET.dict()),
        "deletion": DeletionForm(sent.get("deletion")),
    }
    page["erasure"].fields["pipeline"].queryset = found.pipelines.all()  # type: ignore[attr-defined]
    if action in page and page[action].is_valid():
        try:
            messages.success(request, page[action].act(found, request.user))
            return redirect("overview") if action == "deletion" else redirect("customer-data", customer)
        except ValidationError as error:
            page[action].add_error(None, error)
    return render(request, "operations/data.html", {"customer": found, **page})


@allow(ADMINS)
def export(request: HttpRequest, customer: str) -> FileResponse:
    return export_download(get_customer(request, customer), request.user)


urlpatterns = [
    path("customers/<slug:customer>/data/", data, name="customer-data"),
    path("customers/<slug:customer>/data/export/", export, name="customer-export"),
]
