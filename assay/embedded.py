"""Runs the beat schedule in threads, for an install with no broker."""

import logging
from threading import Event, Thread

from celery import Task
from django.conf import settings
from django.db import close_old_connections, connections

from assay.celery import app

logger = logging.getLogger(__name__)


def start(stop: Event) -> list[Thread]:
    """One thread a task, so that a long evaluation holds up no message."""
    app.loader.import_default_modules()
    threads = [
        Thread(target=_repeat, args=(app.tasks[name], seconds, stop), name=name, daemon=True)
        for name, seconds in settings.POLL_SECONDS.items()
    ]
    for thread in threads:
        thread.start()
    return threads


def _repeat(task: Task, seconds: float, stop: Event) -> None:
    while not stop.is_set():
        try:
            close_old_connections()
            task()
        except Exception:
            logger.exception("%s failed", task.name)
        stop.wait(seconds)
    connections.close_all()
