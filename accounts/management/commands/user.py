from typing import Any

from django.core.management import CommandError, CommandParser

from accounts.invitations import LIFETIME, invite
from accounts.management.base import ACTOR, AccessCommand, find_customer
from accounts.models import PEOPLE, User
from accounts.signin.two_factor import reset_two_factor
from accounts.users import create_user


class Command(AccessCommand):
    help = "Adds a user, or lets a locked-out user back in."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser(
            "create", help="Add a user and print a one-time link to set the password."
        )
        link = actions.add_parser("link", help="Print a new one-time link to set the password.")
        reset = actions.add_parser("reset-two-factor", help="Remove a lost second factor.")
        for action in (create, link, reset):
            action.add_argument("--email", required=True)
        create.add_argument("--role", required=True, choices=dict(PEOPLE))
        create.add_argument(
            "--customer", action="append", default=[], metavar="SLUG", help="Can be repeated."
        )
        create.add_argument("--name", default="")

    def create(self, email: str, role: str, customer: list[str], name: str, **_: Any) -> None:
        self.link(create_user(ACTOR, email, role, [find_customer(slug) for slug in customer], name).email)

    def link(self, email: str, **_: Any) -> None:
        url = invite(ACTOR, find_user(email), by_mail=False).url
        self.stderr.write(f"This link sets the password of {email}, once, within {LIFETIME.days} days:", str)
        self.stdout.write(url)

    def reset_two_factor(self, email: str, **_: Any) -> None:
        reset_two_factor(ACTOR, find_user(email))
        self.stdout.write(f"{email} now has no second factor.")


def find_user(email: str) -> User:
    try:
        return User.objects.get(email=email.lower())
    except User.DoesNotExist:
        raise CommandError(f"There is no user with the address {email}.") from None
