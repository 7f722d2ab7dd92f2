"""Signing in with a password, and resetting a forgotten one."""

import logging
import time
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.views import PasswordResetView
from django.conf import settings
from django.core import mail
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

logger = logging.getLogger(__name__)


class Adapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "The e-mail address or the password is wrong.",
        "too_many_login_attempts": "There have been too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Having just signed in is as good as confirming."""
        proofs = get_authentication_records(self.request, self.request.user)
        if proofs and time.time() - proofs[-1]["at"] < app_settings.REAUTHENTICATION_TIMEOUT:
            return False
        return super().is_reauthentication_required(app=app, **kwargs)

    def get_reauthentication_methods(self, user: Any) -> list[dict[str, str]]:
        """Someone with neither a password nor a second factor confirms by signing in at the provider again."""
        provider = {
            "id": "sso",
            "description": settings.SSO_NAME,
            "url": reverse("openid_connect_login", args=["sso"]),
        }
        return super().get_reauthentication_methods(user) or [provider]

    def get_reset_password_from_key_url(self, key: str) -> str:
        """The link's host comes from the settings, since a request can claim any allowed host and port."""
        return settings.BASE_URL + urlsplit(super().get_reset_password_from_key_url(key)).path

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Sends aside from the request, whose duration and outcome would tell that the address has an account."""
        Thread(
            name="password reset", target=_send, args=[self.render_mail(template_prefix, email, context)]
        ).start()


class PasswordReset(PasswordResetView):
    """Says so when no mail can go out, in the same words for every address."""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not settings.EMAIL_URL:
            return render(request, "accounts/reset_without_mail.html")
        return super().dispatch(request, *args, **kwargs)

    def form_valid(self, form: Form) -> HttpResponse:
        try:
            with mail.get_connection():
                pass
        except OSError as error:
            logger.warning("The mail server cannot be reached: %s", error)
            form.add_error(None, "Mail cannot be sent just now. Try again later, or ask an admin for a link.")
            return self.form_invalid(form)
        return super().form_valid(form)


def _send(message: mail.EmailMessage) -> None:
    try:
        message.send()
    except OSError as error:
        logger.warning("A password reset could not be e-mailed: %s", error)
