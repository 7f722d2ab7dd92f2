from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from accounts.management.base import ACTOR, find_customer
from operations.customers import export_customer
from operations.snapshot import whole_file


class Command(BaseCommand):
    help = "Writes everything held on one customer to a zip file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("customer", metavar="SLUG")
        parser.add_argument("file", type=Path, help="a new file")

    def handle(self, *, customer: str, file: Path, **options: Any) -> None:
        try:
            with whole_file(file) as archive:
                export_customer(find_customer(customer), archive, actor=ACTOR)
        except OSError as error:
            raise CommandError(f"Can't write {file}: {error.strerror}.") from None
