import os
from typing import Any

from celery import Celery
from celery.beat import ScheduleEntry, Scheduler
from celery.signals import setup_logging
from django.conf import settings
from django.core.management import CommandError

LONGEST_QUEUE = 1000

# Celery looks for this when the app is made: without it, it finds no tasks and shares connections across forks.
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "assay.settings")
app = Celery("assay")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@setup_logging.connect
def keep_djangos_logging(**_: object) -> None:
    """Celery sets up logging of its own unless this signal has a receiver."""


class Beat(Scheduler):
    """Keeps no file, since what is due is in the database, and doesn't fill Redis while workers are down."""

    def apply_async(self, entry: ScheduleEntry, *arguments: Any, **options: Any) -> Any:
        queue = app.amqp.router.route({}, entry.task)["queue"].name
        if self.connection.default_channel.client.llen(queue) < LONGEST_QUEUE:
            return super().apply_async(entry, *arguments, **options)
        return None


def run_celery(*arguments: str) -> None:
    if not settings.REDIS_URL:
        raise CommandError("Set REDIS_URL first. Without it, `assay serve` does the background work itself.")
    app.start(["--quiet", *arguments])
