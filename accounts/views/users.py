from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_POST

from accounts.access import ADMINS, allow, principal
from accounts.invitations import invite
from accounts.models import Customer, Policy, Role, User
from accounts.signin.two_factor import require_two_factor, reset_two_factor, with_two_factor
from accounts.users import change_user, create_user, remove_user
from accounts.views.forms import posted, refusals_on

ROLES = {
    Role.CUSTOMER: "Customer: reads the dashboards of the customers chosen below",
    Role.REVIEWER: "Reviewer: sees every customer, audits, and triages alerts",
    Role.ADMIN: "Admin: also changes terms, users, tokens and channels",
}


class InviteeForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)
    name = forms.CharField(max_length=200, required=False)


class UserForm(InviteeForm):
    role = forms.ChoiceField(choices=ROLES, initial=Role.CUSTOMER, widget=forms.RadioSelect)
    customers = forms.ModelMultipleChoiceField(
        Customer.objects.order_by("name"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="For the customer role only.",
    )


class PolicyForm(forms.Form):
    two_factor = forms.ChoiceField(label="Required of", choices=Policy.TwoFactor.choices)


def listed_users() -> QuerySet[User]:
    return with_two_factor().select_related("invitation").prefetch_related("customers").order_by("email")


def show_invitation(request: HttpRequest, user: User, customer: Customer | None = None) -> HttpResponse:
    """Answers the POST itself, so that the link is kept nowhere, not even in the session."""
    context = {"invited": user, "link": invite(principal(request), user), "customer": customer}
    response = render(request, "accounts/invited.html", context)
    add_never_cache_headers(response)
    return response


@allow(ADMINS)
def users(request: HttpRequest) -> HttpResponse:
    policy = PolicyForm(posted(request), initial=vars(Policy.current()))
    if policy.is_valid():
        require_two_factor(principal(request), policy.cleaned_data["two_factor"])
        messages.success(request, "Saved.")
        return redirect("users")
    search = request.GET.get("q", "").strip()[:254]
    found = listed_users().filter(Q(email__icontains=search) | Q(name__icontains=search))
    page = Paginator(found, 50).get_page(request.GET.get("page"))
    return render(request, "accounts/users.html", {"page": page, "search": search, "policy": policy})


@allow(ADMINS)
def new(request: HttpRequest) -> HttpResponse:
    form = UserForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            return show_invitation(request, create_user(principal(request), **form.cleaned_data))
    return render(request, "accounts/user_new.html", {"form": form})


@allow(ADMINS)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(listed_users(), pk=pk)
    form = UserForm(posted(request), initial={**vars(user), "customers": user.customers.all()})
    del form.fields["email"]
    if form.is_valid():
        with refusals_on(form):
            change_user(principal(request), user, **form.cleaned_data)
            messages.success(request, f"Saved {user}.")
            return redirect("/" if user == request.user else "users")
    return render(request, "accounts/user.html", {"form": form, "person": user})


@allow(ADMINS)
@require_POST
def new_link(request: HttpRequest, pk: int) -> HttpResponse:
    return show_invitation(request, get_object_or_404(User, pk=pk))


@allow(ADMINS)
@require_POST
def reset(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    reset_two_factor(principal(request), user)
    messages.success(request, f"{user} now has no second factor.")
    return redirect("user-edit", pk)


@allow(ADMINS)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    try:
        remove_user(principal(request), user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
        return redirect("user-edit", pk)
    messages.success(request, f"{user} is removed and signed out.")
    return redirect("users")


urlpatterns = [
    path("users/", users, name="users"),
    path("users/new/", new, name="user-new"),
    path("users/<int:pk>/", edit, name="user-edit"),
    path("users/<int:pk>/link/", new_link, name="user-link"),
    path("users/<int:pk>/reset-two-factor/", reset, name="user-reset-two-factor"),
    path("users/<int:pk>/remove/", remove, name="user-remove"),
]
