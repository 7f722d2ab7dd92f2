from celery import Celery
from celery.signals import setup_logging
from django.conf import settings
from django.core.management import CommandError

app = Celery("assay")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@setup_logging.connect
def keep_djangos_logging(**_: object) -> None:
    """Celery sets up logging of its own unless this signal has a receiver."""


def run_celery(*arguments: str) -> None:
    if not settings.REDIS_URL:
        raise CommandError("Set REDIS_URL first. Without it, `assay serve` does the background work itself.")
    app.start(["--quiet", *arguments])
