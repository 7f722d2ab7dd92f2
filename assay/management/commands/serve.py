import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command

from assay.server import Server


class Command(BaseCommand):
    help = "Migrates and serves. With no REDIS_URL it also runs the background work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=2, help="web processes (default: 2)")

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        call_command(
            "collectstatic", interactive=False, verbosity=0, ignore_patterns=["rest_framework", "redoc"]
        )
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        if not os.environ.get("ASSAY_BASE_URL"):
            settings.BASE_URL = f"http://{address}"
        self.stdout.write(f"Assay is at {settings.BASE_URL}")
        self.stdout.flush()
        Server(address, workers).run()
