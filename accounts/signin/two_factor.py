"""The second factor: an authenticator app, with recovery codes."""

from collections.abc import Callable
from typing import Any

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin

from accounts import encryption
from accounts.models import Policy, User, log

SET_UP_PAGES = {"mfa_activate_totp", "account_reauthenticate"}


def with_two_factor() -> QuerySet[User]:
    apps = Authenticator.objects.filter(user=OuterRef("pk"), type=Authenticator.Type.TOTP)
    return User.objects.annotate(two_factor=Exists(apps))


@transaction.atomic
def require_two_factor(actor: object, whom: str) -> Policy:
    policy = Policy.current()
    if policy.two_factor != whom:
        before, policy.two_factor = policy.two_factor, whom
        policy.save()
        summary = f"Required two-factor sign-in of {policy.get_two_factor_display().lower()}."
        log(actor, "policy.changed", summary, before=before, after=whom)
    return policy


@transaction.atomic
def reset_two_factor(actor: object, user: User) -> None:
    deleted, _ = Authenticator.objects.filter(user=user).delete()
    if deleted:
        log(actor, "user.two_factor_reset", f"Removed the second factor of {user}.", user=user.email)


class Adapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return encryption.decrypt(encrypted_text)
        except encryption.WrongKey as error:
            raise ValidationError(f"{error} Ask an admin to reset your second factor.") from None

    def can_delete_authenticator(self, authenticator: Authenticator) -> bool:
        return not Policy.current().requires_two_factor(authenticator.user)


class RequireTwoFactor(MiddlewareMixin):
    """Leaves a user who must have a second factor, and has none, only the way to set one up."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        is_guarded_page = hasattr(view, "roles")
        if not is_guarded_page or not isinstance(request.user, User):
            return None
        if request.resolver_match and request.resolver_match.url_name in SET_UP_PAGES:
            return None
        if not Policy.current().requires_two_factor(request.user) or Adapter().is_mfa_enabled(request.user):
            return None
        messages.info(request, "Two-factor sign-in is required here. Set it up to go on.")
        return redirect("mfa_activate_totp")
