"""Links that let a user set a password: each expires, works once, and replaces the one before."""

import logging
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.timezone import now

from accounts.models import Invitation, User, digest_of, log

LIFETIME = timedelta(days=7)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Link:
    url: str
    expires_at: datetime
    emailed: bool


def invite(actor: object, user: User, by_mail: bool = True) -> Link:
    key, expires_at = secrets.token_urlsafe(32), now() + LIFETIME
    with transaction.atomic():
        Invitation.objects.update_or_create(
            user=user, defaults={"digest": digest_of(key), "expires_at": expires_at}
        )
        log(actor, "user.invited", f"Made a link for {user} to set a password.", user=user.email)
    # The key is in the query, because paths are logged.
    url = settings.BASE_URL + reverse("invitation", query={"key": key})
    return Link(url, expires_at, emailed=by_mail and _mail(user, url))


def invited_user(key: str) -> User | None:
    invitation = _open(key).select_related("user").first()
    return invitation.user if invitation else None


@transaction.atomic
def accept(key: str, user: User, password: str) -> bool:
    """False if the link was used or replaced in the meantime."""
    deleted, _ = _open(key).filter(user=user).delete()
    if deleted:
        user.set_password(password)
        user.save(update_fields=["password"])
        log(user, "user.password_set", f"{user} set a password from an invitation.", user=user.email)
    return bool(deleted)


def _open(key: str) -> QuerySet[Invitation]:
    return Invitation.objects.filter(digest=digest_of(key), expires_at__gt=now())


def _mail(user: User, url: str) -> bool:
    if not settings.EMAIL_URL:
        return False
    body = render_to_string("accounts/invitation.txt", {"url": url, "days": LIFETIME.days})
    try:
        send_mail("Your invitation to Assay", body, None, [user.email])
    except OSError as error:
        logger.warning("An invitation could not be e-mailed: %s", error)
        return False
    return True
