from datetime import timedelta
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.timezone import now

from accounts.management.base import ACTOR, AccessCommand, find_customer
from accounts.models import Role
from accounts.tokens import create_token

MAX_DAYS = 3650


class Command(AccessCommand):
    help = "Creates an API token."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="Print a new token, and nothing else, on standard output.")
        create.add_argument("--name", required=True)
        create.add_argument("--role", required=True, choices=Role.values)
        create.add_argument("--customer", metavar="SLUG")
        create.add_argument("--all-customers", "--global", action="store_true", help="For an ingest token.")
        create.add_argument("--days", type=int, help="Days until it expires. By default it never does.")

    def create(
        self, name: str, role: str, customer: str | None, all_customers: bool, days: int | None, **_: Any
    ) -> None:
        if role == Role.INGEST and not customer and not all_customers:
            raise CommandError("An ingest token needs --customer SLUG, or --all-customers.")
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days must be from 1 to {MAX_DAYS}.")
        scope = find_customer(customer) if customer else None
        expires_at = now() + timedelta(days) if days else None
        self.stdout.write(create_token(ACTOR, name, role, scope, all_customers, expires_at)[1])
