"""The sign-in pages. Only these of allauth's are routed: there is no sign-up, and no changing one's address."""

from allauth.account import views as account
from allauth.account.forms import ResetPasswordKeyForm
from allauth.account.internal.flows.password_reset import perform_password_reset_login
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, re_path
from django.views.decorators.cache import never_cache
from django.views.generic import RedirectView

from accounts.access import VIEWERS, allow, public
from accounts.invitations import accept, invited_user
from accounts.signin import sso
from accounts.signin.passwords import PasswordReset


@public
@never_cache
def invitation(request: HttpRequest) -> HttpResponse:
    key = request.GET.get("key", "")
    if user := invited_user(key):
        form = ResetPasswordKeyForm(request.POST if request.method == "POST" else None, user=user)
        if not form.is_valid():
            return render(request, "accounts/invitation.html", {"form": form, "invited": user})
        if accept(key, user, form.cleaned_data["password1"]):
            logout(request)
            return perform_password_reset_login(request, user)  # This still asks for a second factor.
    return render(request, "accounts/invitation.html", status=410)


signed_in = allow(VIEWERS)

urlpatterns = [
    path("", signed_in(mfa.IndexView.as_view(template_name="accounts/account.html")), name="account"),
    path("login/", public(account.login), name="account_login"),
    path("logout/", public(account.logout), name="account_logout"),
    path("inactive/", public(account.account_inactive), name="account_inactive"),
    path("invitation/", invitation, name="invitation"),
    path("reauthenticate/", signed_in(account.reauthenticate), name="account_reauthenticate"),
    path("password/change/", signed_in(account.password_change), name="account_change_password"),
    path(
        "password/set/", signed_in(RedirectView.as_view(pattern_name="account")), name="account_set_password"
    ),
    path("password/reset/", public(PasswordReset.as_view()), name="account_reset_password"),
    path("password/reset/done/", public(account.password_reset_done), name="account_reset_password_done"),
    path(
        "password/reset/key/done/",
        public(account.password_reset_from_key_done),
        name="account_reset_password_from_key_done",
    ),
    re_path(
        r"^password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        public(account.password_reset_from_key),
        name="account_reset_password_from_key",
    ),
    path("2fa/", signed_in(RedirectView.as_view(pattern_name="account")), name="mfa_index"),
    path("2fa/authenticate/", public(mfa.authenticate), name="mfa_authenticate"),
    path("2fa/reauthenticate/", signed_in(mfa.reauthenticate), name="mfa_reauthenticate"),
    path("2fa/on/", signed_in(totp.activate_totp), name="mfa_activate_totp"),
    path("2fa/off/", signed_in(totp.deactivate_totp), name="mfa_deactivate_totp"),
    path("2fa/codes/", signed_in(codes.view_recovery_codes), name="mfa_view_recovery_codes"),
    path("2fa/codes/new/", signed_in(codes.generate_recovery_codes), name="mfa_generate_recovery_codes"),
    path("2fa/codes/download/", signed_in(codes.download_recovery_codes), name="mfa_download_recovery_codes"),
    path("oidc/<slug:provider_id>/login/", sso.start, name="openid_connect_login"),
    path("oidc/<slug:provider_id>/login/callback/", sso.finish, name="openid_connect_callback"),
]
