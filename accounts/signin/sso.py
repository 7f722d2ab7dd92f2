"""Single sign-on. The provider only proves who someone is; an invitation here is what lets them in."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from requests import RequestException

from accounts.access import public
from accounts.models import Invitation, User, log

logger = logging.getLogger(__name__)


class Adapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return False

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Ties an identity to a user the first time, by an address that the provider has verified."""
        sociallogin.state["process"] = (
            "login"  # The visitor could have asked to attach it to a session instead.
        )
        if sociallogin.is_existing:
            return
        verified = [address.email.lower() for address in sociallogin.email_addresses if address.verified]
        user = User.objects.filter(email__in=verified).first()
        # An address that the provider has passed on to someone else does not bring the account with it.
        if (
            user is None
            or SocialAccount.objects.filter(user=user, provider=sociallogin.account.provider).exists()
        ):
            raise ImmediateHttpResponse(render(request, "accounts/sso_refused.html", status=403))
        sociallogin.connect(request, user)
        Invitation.objects.filter(user=user).delete()
        log(
            user,
            "user.sso_linked",
            f"{user} signed in with {settings.SSO_NAME} for the first time.",
            user=user.email,
        )

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: Any = None,
        exception: Any = None,
        extra_context: Any = None,
    ) -> None:
        raise ImmediateHttpResponse(_failed(request, exception or error))


@public
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return views.login(request, provider_id)
    except RequestException as error:
        return _failed(request, error)


@public
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return views.callback(request, provider_id)
    except RequestException as error:
        return _failed(request, error)


def _failed(request: HttpRequest, cause: object) -> HttpResponse:
    logger.warning("Single sign-on failed: %s", cause)
    return render(request, "accounts/sso_failed.html", status=401)
