"""Adding, changing and removing users."""

from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Customer, Role, User, log


@transaction.atomic
def create_user(
    actor: object, email: str, role: str, customers: Collection[Customer] = (), name: str = ""
) -> User:
    """The new user has no password until they accept an invitation."""
    user = User(email=email.strip().lower(), role=role, name=name)
    user.set_unusable_password()
    user.full_clean(validate_constraints=False)
    _check_memberships(role, customers)
    user.save()
    log(actor, "user.created", f"Added {user} with the role {role}.", user=user.email, role=role)
    _set_memberships(actor, user, customers)
    return user


@transaction.atomic
def change_user(
    actor: object,
    user: User,
    role: str | None = None,
    customers: Collection[Customer] | None = None,
    name: str | None = None,
) -> User:
    if role not in (None, Role.ADMIN):
        _keep_an_admin_besides(user)
    user = User.objects.select_for_update().get(pk=user.pk)
    old_role = user.role
    user.role = role or old_role
    user.name = user.name if name is None else name
    if customers is None:
        customers = [] if user.is_staff else list(user.customers.all())
    user.clean_fields(exclude={"password"})
    _check_memberships(user.role, customers)
    user.save(update_fields=["role", "name"])
    if user.role != old_role:
        summary = f"Changed the role of {user} from {old_role} to {user.role}."
        log(actor, "user.role_changed", summary, user=user.email, before=old_role, after=user.role)
    _set_memberships(actor, user, customers)
    return user


@transaction.atomic
def remove_user(actor: object, user: User) -> None:
    """Every request looks its user up, so their sessions end with this."""
    _keep_an_admin_besides(user)
    _set_memberships(actor, user, [])
    log(actor, "user.removed", f"Removed {user}.", user=user.email, role=user.role)
    user.delete()


def _keep_an_admin_besides(user: User) -> None:
    # The lock stops two admins from removing each other at the same moment.
    admins = list(User.objects.select_for_update().filter(role=Role.ADMIN).order_by("pk"))
    if user not in admins:
        return
    others = [admin for admin in admins if admin != user]
    if not others:
        raise ValidationError(f"{user} is the last admin. Make someone else an admin first.")
    if _has_joined(user) and not any(map(_has_joined, others)):
        raise ValidationError(
            f"{user} is the last admin who can sign in: no other has accepted an invitation."
        )


def _has_joined(user: User) -> bool:
    return user.has_usable_password() or user.last_login is not None


def _check_memberships(role: str, customers: Collection[Customer]) -> None:
    if role == Role.CUSTOMER and not customers:
        raise ValidationError({"customers": "A user with the role customer needs at least one customer."})
    if role != Role.CUSTOMER and customers:
        raise ValidationError({"customers": "Admins and reviewers see every customer, so name none."})


def _set_memberships(actor: object, user: User, customers: Collection[Customer]) -> None:
    before, after = set(user.customers.all()), set(customers)
    user.customers.set(after)
    for customer in after - before:
        log(actor, "user.access_given", f"Gave {user} access to {customer}.", customer, user=user.email)
    for customer in before - after:
        log(
            actor,
            "user.access_ended",
            f"Ended the access of {user} to {customer}.",
            customer,
            user=user.email,
        )
