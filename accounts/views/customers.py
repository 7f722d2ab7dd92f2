import re
from email.utils import getaddresses

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import STAFF, allow, get_customer, principal
from accounts.customers import change_customer, create_customer, time_zones
from accounts.models import Role
from accounts.users import create_user
from accounts.views.forms import posted, refusals_on
from accounts.views.users import InviteeForm, listed_users, show_invitation


class CustomerForm(forms.Form):
    name = forms.CharField(max_length=200)
    slug = forms.SlugField(
        max_length=50, help_text="Its name in addresses and in the API, such as acme. It can’t be changed."
    )
    timezone = forms.ChoiceField(
        label="Time zone",
        choices=lambda: [(zone, zone) for zone in time_zones()],
        initial="UTC",
        help_text="Decides where each day begins. Only admins change it, and all days are then rebuilt.",
    )
    contacts = forms.CharField(
        label="Who is notified",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="One e-mail address a line. They get warnings, incident mail and statements, and need no account.",
    )

    def clean_contacts(self) -> list[str]:
        """Also reads a list as mail programs copy it: `"Lee, Ann" <ann@example.com>; bo@example.com`."""
        lines = [line.strip(" ,") for line in re.split(r"[\n\r;]", self.cleaned_data["contacts"])]
        return [address or line for line in lines if line for _, address in getaddresses([line])]


@allow(STAFF)
def new(request: HttpRequest) -> HttpResponse:
    form = CustomerForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            customer = create_customer(principal(request), **form.cleaned_data)
            messages.success(request, f"{customer} is added.")
            return redirect("customer-edit", customer.slug)
    return render(request, "accounts/customer_new.html", {"form": form})


@allow(STAFF)
def edit(request: HttpRequest, customer: str) -> HttpResponse:
    found = get_customer(request, customer)
    form = CustomerForm(posted(request), initial={**vars(found), "contacts": "\n".join(found.contacts)})
    form.fields["slug"].disabled = True
    form.fields["timezone"].disabled = not principal(request).is_admin
    if form.is_valid():
        with refusals_on(form):
            change_customer(principal(request), found, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("customer-edit", customer)
    context = {"form": form, "customer": found, "users": listed_users().filter(customers=found)}
    return render(request, "accounts/customer.html", context)


@allow(STAFF)
def invite(request: HttpRequest, customer: str) -> HttpResponse:
    found = get_customer(request, customer)
    form = InviteeForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            user = create_user(principal(request), role=Role.CUSTOMER, customers=[found], **form.cleaned_data)
            return show_invitation(request, user, found)
    return render(request, "accounts/customer_invite.html", {"form": form, "customer": found})


urlpatterns = [
    path("new-customer/", new, name="customer-new"),
    path("customers/<slug:customer>/settings/", edit, name="customer-edit"),
    path("customers/<slug:customer>/invite/", invite, name="customer-invite"),
]
