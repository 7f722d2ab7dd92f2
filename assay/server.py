"""gunicorn, with one more supervised process for the background work where there is no broker."""

import gc
import os
import sys
from threading import Event
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from assay import embedded

LOGGERS = {
    "gunicorn.error": {"level": "WARNING", "propagate": True},
    "gunicorn.http": {"level": "ERROR"},  # It warns at every HEAD, whose body Django leaves to it to drop.
}


class Server(BaseApplication):
    def __init__(self, address: str, workers: int) -> None:
        self.options: dict[str, Any] = {
            "bind": address,
            "workers": workers,
            "worker_class": "gthread",
            "threads": 8,
            "preload_app": True,
            "timeout": 120,
            "graceful_timeout": 10,
            "logconfig_dict": settings.LOGGING | {"loggers": LOGGERS},
        }
        if not settings.REDIS_URL:
            self.options |= {
                "workers": workers + 1,
                "pre_fork": _assign_role,
                "post_worker_init": _work_in_background,
            }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        application = get_wsgi_application()
        get_resolver().check()  # Imports every view once, before the workers fork.
        connections.close_all()
        gc.freeze()  # Or each worker's collector goes through all that was imported, in mid-request.
        return application


def _assign_role(arbiter: Any, worker: Any) -> None:
    worker.in_background = not any(other.in_background for other in arbiter.WORKERS.values())


def _work_in_background(worker: Any) -> None:
    if not worker.in_background:
        return
    stop = Event()
    threads = embedded.start(stop)
    while worker.alive and worker.ppid == os.getppid():
        worker.notify()
        stop.wait(0.2)
    stop.set()
    for thread in threads:
        thread.join(timeout=5)
    sys.exit(0)
