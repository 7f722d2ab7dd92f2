from celery import Celery
from django.conf import settings
from django.core.management import CommandError

app = Celery("assay")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def run_celery(*arguments: str) -> None:
    if not settings.REDIS_URL:
        raise CommandError("Set REDIS_URL first. Without it, `assay serve` does the background work itself.")
    app.start(["--quiet", *arguments])
