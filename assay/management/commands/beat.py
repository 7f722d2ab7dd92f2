from typing import Any

from django.core.management import BaseCommand

from assay.celery import run_celery


class Command(BaseCommand):
    help = "Sends the periodic tasks to the workers on Redis. A second beat does no harm."

    def handle(self, **options: Any) -> None:
        # What is due is in the database, so the schedule needs no file of its own.
        run_celery("beat", "--scheduler", "celery.beat:Scheduler")
