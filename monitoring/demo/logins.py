import secrets
from typing import NamedTuple

from django.contrib.auth.hashers import make_password

from accounts.models import Customer, Role, User
from monitoring.demo.stories import STORIES


class Login(NamedTuple):
    role: Role
    email: str
    password: str


def issue_logins() -> list[Login]:
    """New passwords on every call, so that none is ever stored in clear. The customers share theirs."""
    logins = []
    for role in (Role.CUSTOMER, Role.REVIEWER, Role.ADMIN):
        password = secrets.token_hex(8)
        defaults = {"role": role, "password": make_password(password), "is_active": True}
        for domain in [story.customer for story in STORIES] if role == Role.CUSTOMER else ["vendor"]:
            user, _ = User.objects.update_or_create(email=f"{role}@{domain}.example", defaults=defaults)
            user.customers.set(Customer.objects.filter(slug=domain))
            logins.append(Login(role, user.email, password))
    return logins
