"""What users change about their own sign-in happens inside allauth, which tells of it only by signals."""

from typing import Any

from allauth.account.signals import password_changed, password_reset
from allauth.mfa.models import Authenticator
from allauth.mfa.signals import authenticator_added, authenticator_removed
from django.dispatch import Signal, receiver

from accounts.models import Invitation, User, log


@receiver([password_changed, password_reset])
def on_new_password(user: User, **_: Any) -> None:
    Invitation.objects.filter(user=user).delete()
    log(user, "user.password_set", f"{user} set a new password.", user=user.email)


@receiver([authenticator_added, authenticator_removed])
def on_second_factor(signal: Signal, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        state = "on" if signal is authenticator_added else "off"
        log(user, f"user.two_factor_{state}", f"{user} turned two-factor sign-in {state}.", user=user.email)
