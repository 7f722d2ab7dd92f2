"""200 customers with 3 pipelines each, on PostgreSQL and Redis: the overview, idle cycles, and a second worker."""

import argparse
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from time import perf_counter, sleep

from django.conf import settings
from django.db import connection
from django.test import Client, override_settings
from django.test.utils import CaptureQueriesContext
from django.utils.module_loading import import_string

from benchmarks.kit import row, scratch_install, side_by_side, table
from tests.services import Install, eventually

FEW, PIPELINES = 5, 3


def add_customers(numbers: range) -> None:
    from monitoring.demo.simulation import load
    from monitoring.demo.stories import HEALTHY, IN_INCIDENT

    for number in numbers:
        story = HEALTHY if number % 5 else IN_INCIDENT
        small = replace(
            story, customer=f"c{number}", days=3, daily_documents=40, daily_audits=40, slas=IN_INCIDENT.slas
        )
        for pipeline in range(PIPELINES):
            load(replace(small, pipeline=f"Pipeline {pipeline}"))


def idle_cycle() -> None:
    for task in settings.POLL_SECONDS:
        import_string(task)()


def costs(browser: Client) -> list[tuple[float, float, int]]:
    """Of the overview and of an idle cycle: the seconds, the same over a bare page's, and the queries."""
    found = []
    for work in (lambda: browser.get("/staff/"), idle_cycle):
        work()
        seconds, bare = side_by_side(work, lambda: browser.get("/accounts/logout/"), rounds=21)
        with CaptureQueriesContext(connection) as queries:
            work()
        found.append((seconds, seconds / bare, len(queries)))
    return found


def seconds_to_rebuild(install: Install, workers: int) -> float:
    from django.utils.timezone import now

    from monitoring.evaluation.rebuild import rebuild
    from monitoring.models.pipelines import Pipeline, PipelineState

    processes = [
        install.spawn("worker", "--concurrency", "1", "--queues", "evaluation") for _ in range(workers)
    ]
    for pipeline in Pipeline.objects.all():
        rebuild(pipeline)
    due = PipelineState.objects.filter(due_at__lte=now())
    total = due.count()
    processes.append(install.spawn("beat"))
    eventually(lambda: due.count() < total)
    start = perf_counter()
    while due.exists():
        sleep(0.25)
    seconds = perf_counter() - start
    for process in processes:
        process.kill()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=200)
    customers = parser.parse_args().customers
    with ExitStack() as stack:
        install = stack.enter_context(Install(stack.enter_context(tempfile.TemporaryDirectory())))
        scratch_install(install.with_postgres().with_redis().postgres.url)
        from accounts.models import User

        plain = {"staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}}
        stack.enter_context(override_settings(STORAGES=settings.STORAGES | plain))
        browser = Client(SERVER_NAME="localhost")
        browser.force_login(User.objects.create(email="admin@example.com", role="admin"))
        measured = []
        for numbers in (range(FEW), range(FEW, customers)):
            add_customers(numbers)
            connection.cursor().execute("ANALYZE")
            measured.append(costs(browser))
        table("Work", f"{FEW} customers", f"{customers} customers", "Ratio", "Goal")
        goals = {"The staff overview": "3x", "An idle cycle of every task": "no work per pipeline"}
        for (name, goal), few, many in zip(goals.items(), *measured, strict=True):
            cells = (f"{seconds * 1000:.0f} ms, {queries} queries" for seconds, _, queries in (few, many))
            row(name, *cells, f"{many[1] / few[1]:.1f}x", goal)

        # In both orders, since the first rebuild also warms the database up.
        runs = [seconds_to_rebuild(install, workers) for workers in (1, 2, 2, 1)]
        one, two = min(runs[0], runs[3]), min(runs[1:3])
        table("Work", "One worker", "Two", "Ratio", "Goal")
        row(
            f"Rebuilding {customers * PIPELINES} pipelines",
            f"{one:.1f} s",
            f"{two:.1f} s",
            f"{one / two:.2f}x",
            "1.6x",
        )


if __name__ == "__main__":
    main()
