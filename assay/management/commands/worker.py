from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from assay.celery import run_celery

QUEUES = "default,evaluation"


class Command(BaseCommand):
    help = "Runs a Celery worker on Redis."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--concurrency", default="2", help="processes (default: 2)")
        parser.add_argument("--queues", default=QUEUES, help=f"what it works on (default: {QUEUES})")

    def handle(self, *, concurrency: str, queues: str, **options: Any) -> None:
        solitary = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        run_celery("worker", "--concurrency", concurrency, "--queues", queues, *solitary)
