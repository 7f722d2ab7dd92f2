import getpass
import json
import os
import re
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import quote

import httpx
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError
from tqdm import tqdm

from monitoring.ingest.forms import Flag, OptionsForm
from monitoring.ingest.importing import Database, Destination, Import, Unfinished
from monitoring.ingest.options import KINDS
from monitoring.ingest.records import Refused, RowError
from monitoring.ingest.remote import Server, Unreachable
from monitoring.ingest.store import Receipt
from monitoring.models.pipelines import Pipeline

SHOWN_ERRORS = 20
_QUERY_OPTION = re.compile(rf"\b({'|'.join(OptionsForm.base_fields)})=(true\b)?")


class Command(BaseCommand):
    help = (
        "Imports a file of any size, or a folder of a service's replies. After an interruption, run it again."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=KINDS)
        parser.add_argument("file", type=Path, help="A file, a folder, or - for standard input.")
        parser.add_argument("--customer", required=True, metavar="SLUG")
        parser.add_argument("--pipeline", required=True, metavar="SLUG")
        parser.add_argument("--url", help="An Assay server to send it to, instead of the local database.")
        parser.add_argument(
            "--token", help="The server's API token. ASSAY_TOKEN keeps it out of process lists."
        )
        parser.add_argument(
            "--map",
            action="append",
            default=[],
            metavar="COLUMN=TARGET",
            help="Adds one column to the mapping.",
        )
        for name, field in OptionsForm.base_fields.items():
            choices = [value for value, _ in getattr(field, "choices", []) if value]
            how: Any = {"action": "store_true"} if isinstance(field, Flag) else {"choices": choices or None}
            parser.add_argument(_flag(name), help=str(field.help_text), **how)

    def handle(self, *args: Any, **options: Any) -> None:
        self.quiet = not options["verbosity"]
        try:
            with ExitStack() as stack:
                given = _given(options)
                destination = self._destination(options, stack)
                path = _readable_twice(options["file"], stack)
                receipt = Import(destination, options["kind"], path, given, self._progress).run()
        except (Refused, Unfinished, Unreachable, OSError, DatabaseError, KeyboardInterrupt) as error:
            raise CommandError(_explained(error)) from error
        self._report(options["kind"], receipt)

    def _destination(self, options: dict[str, Any], stack: ExitStack) -> Destination:
        customer, slug = options["customer"], options["pipeline"]
        if not options["url"]:
            call_command("migrate", verbosity=0)
            pipelines = Pipeline.objects.select_related("customer", "state")
            if pipeline := pipelines.filter(customer__slug=customer, slug=slug).first():
                return Database(pipeline, f"command line ({getpass.getuser()})")
            raise CommandError(f"The customer {customer!r} has no pipeline {slug!r} in this database.")
        token = (options["token"] or os.environ.get("ASSAY_TOKEN", "")).strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise CommandError("With --url, give an API token in ASSAY_TOKEN or --token.")
        base = f"{options['url'].rstrip('/').removesuffix('/api/v1')}/api/v1"
        address = f"{base}/customers/{quote(customer, '')}/pipelines/{quote(slug, '')}/"
        try:
            client = httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=300)
        except httpx.InvalidURL as error:
            raise CommandError(f"--url is not an address: {error}") from error
        stack.enter_context(client)
        if client.base_url.scheme not in ("http", "https"):
            raise CommandError("--url starts with http:// or https://.")
        return Server(client, lambda message: tqdm.write(message, sys.stderr))

    @contextmanager
    def _progress(self, stage: str, total: int) -> Iterator[Callable[[float], None]]:
        look = "{desc:8} {percentage:3.0f}% {bar} {remaining} left"
        with tqdm(desc=stage, total=total, bar_format=look, leave=False, disable=self.quiet or None) as bar:

            def advance(done: float) -> None:
                bar.update(min(int(done), total) - bar.n)

            yield advance

    def _report(self, kind: str, receipt: Receipt) -> None:
        title = "Dry run, nothing stored" if receipt.upload is None else f"Upload {receipt.upload}"
        counts = ", ".join(f"{count:,} {name}" for name, count in receipt.counts.items())
        self.stdout.write(f"{title}. {kind.capitalize()}: {counts}.")
        for line in [
            *receipt.notes,
            *_listed("Skipped row", receipt.errors),
            *_listed("Outdated row", receipt.outdated_rows),
        ]:
            self.stdout.write(_for_terminal(line))
        if receipt.labels:
            self._report("labels", receipt.labels)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    values = {name: options[name] for name in OptionsForm.base_fields}
    if values["mapping"] and not values["mapping"].lstrip().startswith("{"):
        values["mapping"] = Path(values["mapping"]).read_bytes().decode("utf-8-sig", errors="replace")
    form = OptionsForm(values)
    if not form.is_valid():
        raise CommandError(" ".join(f"{_flag(name)}: {errors[0]}" for name, errors in form.errors.items()))
    if not all("=" in pair for pair in options["map"]):
        raise CommandError("--map takes COLUMN=TARGET, like 'Invoice no=id'.")
    pairs = dict(pair.rsplit("=", 1) for pair in options["map"])
    return form.cleaned_data | {"mapping": (form.cleaned_data["mapping"] or {}) | pairs}


def _readable_twice(path: Path, stack: ExitStack) -> Path:
    if str(path) != "-" and (path.is_file() or path.is_dir()):
        return path
    copy = stack.enter_context(NamedTemporaryFile(prefix="piped-"))  # noqa: SIM115
    shutil.copyfileobj(sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb")), copy)
    copy.flush()
    return Path(copy.name)


def _explained(error: BaseException) -> str:
    if isinstance(error, Unfinished):
        return f"{_explained(error.__cause__ or error).replace('Nothing was stored: ', '')}\n{error}"
    if isinstance(error, Refused):
        return "\n".join(
            map(_for_terminal, [error.detail.partition(" Row ")[0], *_listed("Row", error.errors)])
        )
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else str(error)
    if isinstance(error, DatabaseError):
        return f"The database answered: {error}"
    return str(error) or "Interrupted."


def _listed(label: str, errors: list[RowError]) -> list[str]:
    lines = [f"{label} {e.row or '?'}{f', {e.field}' if e.field else ''}: {e.message}" for e in errors]
    return lines[:SHOWN_ERRORS] + (["and more."] if len(lines) > SHOWN_ERRORS else [])


def _for_terminal(message: str) -> str:
    """Options as this command spells them, and no control character from the file."""
    message = _QUERY_OPTION.sub(lambda found: _flag(found[1]) + ("" if found[2] else " "), message)
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in message)
