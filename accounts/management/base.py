from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command

from accounts.models import Customer

ACTOR = "command line"


class AccessCommand(BaseCommand):
    """Runs the method that its subcommand names, and turns a failed check into a plain error."""

    requires_system_checks: list[str] = []

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        call_command("migrate", verbosity=0)  # The first admin is often added before the server has ever run.
        try:
            getattr(self, action.replace("-", "_"))(**options)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None


def find_customer(slug: str) -> Customer:
    try:
        return Customer.objects.get(slug=slug)
    except Customer.DoesNotExist:
        raise CommandError(f"There is no customer with the slug “{slug}”.") from None
