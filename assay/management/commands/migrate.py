import fcntl
from typing import Any

from django.conf import settings
from django.core.management.commands import migrate
from django.db import connection

LOCK = int.from_bytes(b"assay")


class Command(migrate.Command):
    """Django's own, taking turns: servers and commands that start together all migrate first."""

    def handle(self, *arguments: Any, **options: Any) -> None:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [LOCK])
                super().handle(*arguments, **options)
                cursor.execute("SELECT pg_advisory_unlock(%s)", [LOCK])
        else:
            with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                super().handle(*arguments, **options)
