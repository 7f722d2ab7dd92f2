import zlib
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from django.core.management import BaseCommand, CommandError

from operations.backup import restore


class Command(BaseCommand):
    help = "Loads a backup into an empty SQLite or PostgreSQL database. Stop Assay first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        try:
            self.stdout.write(f"Restored {restore(file):,} rows.")
        except OSError as error:
            raise CommandError(f"Can't read {file}: {error.strerror}.") from None
        except (BadZipFile, KeyError, zlib.error):
            raise CommandError(
                f"{file} is damaged, or is no backup of Assay. Nothing was restored."
            ) from None
