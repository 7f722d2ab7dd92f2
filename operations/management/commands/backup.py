from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from operations.backup import back_up


class Command(BaseCommand):
    help = "Writes everything, the secret key included, to one file. Assay can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as assay-2027-01-31.zip")

    def handle(self, *, file: Path, **options: Any) -> None:
        try:
            self.stdout.write(f"Wrote {back_up(file):,} rows to {file}.")
        except OSError as error:
            raise CommandError(f"Can't write {file}: {error.strerror}.") from None
