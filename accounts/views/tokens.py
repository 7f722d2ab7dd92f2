from datetime import timedelta

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils.timezone import now
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.access import ADMINS, allow, principal
from accounts.models import Customer, Role, Token
from accounts.tokens import create_token, revoke_token
from accounts.views.forms import posted, refusals_on

ROLES = {
    Role.INGEST: "Ingest: only uploads predictions, labels and corrections",
    Role.CUSTOMER: "Customer: reads what one customer’s dashboard shows",
    Role.REVIEWER: "Reviewer: reads everything, uploads, and triages alerts",
    Role.ADMIN: "Admin: also changes terms, users, tokens and channels",
}


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as “nightly export”.")
    role = forms.ChoiceField(choices=ROLES, initial=Role.INGEST, widget=forms.RadioSelect)
    customer = forms.ModelChoiceField(
        Customer.objects.order_by("name"),
        required=False,
        to_field_name="slug",
        empty_label="None",
        help_text="For ingest and customer tokens.",
    )
    all_customers = forms.BooleanField(
        label="Let this ingest token upload for every customer", required=False
    )
    days = forms.TypedChoiceField(
        label="Expires",
        coerce=int,
        choices={0: "Never", 7: "In 7 days", 30: "In 30 days", 90: "In 90 days", 365: "In a year"},
    )


@allow(ADMINS)
def tokens(request: HttpRequest) -> HttpResponse:
    found = Token.objects.select_related("customer").order_by(F("revoked_at").desc(nulls_first=True), "-id")
    return render(
        request, "accounts/tokens.html", {"page": Paginator(found, 50).get_page(request.GET.get("page"))}
    )


@allow(ADMINS)
@never_cache
def new(request: HttpRequest) -> HttpResponse:
    form = TokenForm(posted(request), initial={"customer": request.GET.get("customer")})
    if form.is_valid():
        with refusals_on(form):
            days = form.cleaned_data.pop("days")
            expires_at = now() + timedelta(days) if days else None
            token, secret = create_token(principal(request), **form.cleaned_data, expires_at=expires_at)
            context = {"token": token, "secret": secret, "base_url": settings.BASE_URL}
            return render(request, "accounts/token_created.html", context)
    return render(request, "accounts/token_new.html", {"form": form})


@allow(ADMINS)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    revoke_token(principal(request), token)
    messages.success(request, f"“{token.name}” is revoked.")
    return redirect("tokens")


urlpatterns = [
    path("tokens/", tokens, name="tokens"),
    path("tokens/new/", new, name="token-new"),
    path("tokens/<int:pk>/revoke/", revoke, name="token-revoke"),
]
