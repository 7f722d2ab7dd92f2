from typing import Any

from django.core.management import BaseCommand

from assay.celery import run_celery


class Command(BaseCommand):
    help = "Sends the periodic tasks to the workers on Redis. A second beat does no harm."

    def handle(self, **options: Any) -> None:
        run_celery("beat", "--scheduler", "assay.celery:Beat")
