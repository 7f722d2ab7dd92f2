"""Issuing and revoking API tokens."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db import OperationalError, transaction
from django.utils.timezone import now

from accounts.models import Customer, Role, Token, log

LAST_USE_PRECISION = timedelta(minutes=5)


@transaction.atomic
def create_token(
    actor: object,
    name: str,
    role: str,
    customer: Customer | None = None,
    all_customers: bool = False,
    expires_at: datetime | None = None,
) -> tuple[Token, str]:
    """The token and its secret, which cannot be had again."""
    draft = Token(name=name, role=role)
    draft.clean_fields(exclude={"digest", "created_by", "last_used_at", "revoked_at"})
    if problem := _scope_problem(draft, customer, all_customers):
        raise ValidationError({"customer": problem})
    if expires_at and expires_at <= now():
        raise ValidationError({"expires_at": "This is in the past."})
    token, secret = Token.issue(
        name=name, role=role, customer=customer, expires_at=expires_at, created_by=str(actor)
    )
    summary = f"Created the {role} token “{name}” for {customer or 'all customers'}."
    log(actor, "token.created", summary, customer, token=token.pk, role=role, expires_at=expires_at)
    return token, secret


@transaction.atomic
def revoke_token(actor: object, token: Token) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=now()):
        log(actor, "token.revoked", f"Revoked the token “{token.name}”.", token.customer, token=token.pk)


def note_use(token: Token) -> None:
    if token.last_used_at is None or now() - token.last_used_at >= LAST_USE_PRECISION:
        with suppress(OperationalError):  # A full disk must not stop a request that only reads.
            Token.objects.filter(pk=token.pk).update(last_used_at=now())


def _scope_problem(token: Token, customer: Customer | None, all_customers: bool) -> str | None:
    if token.is_staff:
        return "Admin and reviewer tokens reach every customer, so name none." if customer else None
    if token.role == Role.CUSTOMER and (all_customers or not customer):
        return "A customer token is for one customer. Name it."
    if all_customers == bool(customer):
        return "An ingest token needs either one customer, or to be made expressly for all customers."
    return None
