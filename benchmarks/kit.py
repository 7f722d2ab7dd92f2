"""What the benchmarks share: a throwaway install in this process, timing, and Markdown tables."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from statistics import median
from time import perf_counter

import django
from django.core.management import call_command


def scratch_install(database_url: str = "") -> None:
    """Sets Django up on an empty install, on SQLite unless given the URL of a database to fill."""
    for name in list(os.environ):
        if name.startswith("ASSAY_") or name in ("REDIS_URL", "EMAIL_URL"):
            del os.environ[name]
    folder = tempfile.mkdtemp(prefix="assay-benchmark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(
        ASSAY_DATA_DIR=folder, DATABASE_URL=database_url, DJANGO_SETTINGS_MODULE="assay.settings"
    )
    django.setup()
    call_command("migrate", verbosity=0)


def side_by_side(
    *works: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = perf_counter
) -> list[float]:
    """The median seconds of each. They take turns, so that a busy moment slows them all alike."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, times in zip(works, seconds, strict=True):
            start = clock()
            work()
            times.append(clock() - start)
    return [median(times) for times in seconds]


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
