"""How soon a breach pages, and whether the queue and the idle background work grow with the install."""

# ruff: noqa: E402 (Django is set up before its models are imported.)
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time, time
from typing import Any

import httpx

from benchmarks.kit import row, scratch_install, side_by_side, table
from tests.servers import ROUTING_KEY, PagerDuty
from tests.services import Install, eventually

scratch_install()

from django.conf import settings
from django.db import connection, connections
from django.test import Client
from django.test.utils import CaptureQueriesContext, override_settings

from accounts.models import Customer, Token, User
from monitoring import tasks
from monitoring.contracts.pipelines import create_pipeline
from monitoring.models.alerts import Alert
from monitoring.models.pipelines import Pipeline, PipelineState
from reports.tasks import send_digest

BREACHES, PREDICTIONS, AUDITS = 3, 6000, 600
PAGE_WITHIN = 10
AS_QUICK = 1.2
READS = [
    "/staff/alerts/",
    "/staff/alerts/?state=active&owner=nobody",
    "/staff/alerts/?state=resolved",
    "/staff/alerts/?customer=c0",
    "/staff/alerts/?kind=plan",
    "/staff/alerts/1/",
    "/api/v1/alerts/",
    "/api/v1/alerts/?state=open",
    "/api/v1/alerts/?customer=c0&priority=P2",
]
IDLE = [tasks.deliver_due, tasks.watch, tasks.watch_feeds, tasks.tend_incidents, send_digest]


def load_exactly_on_target(api: httpx.Client, slug: str) -> str:
    address = f"customers/acme/pipelines/{slug}/"
    predictions = [
        {
            "id": str(n),
            "timestamp": (datetime.now(UTC) - timedelta(days=n // 20 % 29)).isoformat(),
            "features": {f"feature_{k}": n * k % 17 for k in range(10)},
            "fields": {"total": {"value": "10.00", "confidence": n % 100 / 100}},
        }
        for n in range(PREDICTIONS)
    ]
    labels = [{"id": str(n), "field": "total", "value": "10.00" if n % 20 else "1"} for n in range(AUDITS)]
    api.post("customers/acme/pipelines/", json={"slug": slug, "name": slug}).raise_for_status()
    api.post(address + "slas/", json={"slug": "accuracy", "target": "0.95"}).raise_for_status()
    api.post(address + "predictions/", json=predictions).raise_for_status()
    api.post(address + "labels/", json=labels).raise_for_status()
    eventually(lambda: api.get(address).json()["up_to_date"], 300)
    return address


def seconds_to_page(api: httpx.Client, pager: PagerDuty, slug: str) -> float:
    address = load_exactly_on_target(api, slug)

    def paged_at() -> list[float]:
        events = zip(pager.times, pager.received, strict=False)
        return [at for at, event in events if f"{slug}: SLA" in event.get("payload", {}).get("summary", "")]

    assert not paged_at()
    start = time()
    api.post(
        address + "labels/", json=[{"id": str(AUDITS), "field": "total", "value": "1"}]
    ).raise_for_status()
    return eventually(paged_at)[0] - start


def paging(name: str, *, celery: bool) -> None:
    with ExitStack() as stack:
        pager, folder = stack.enter_context(PagerDuty()), stack.enter_context(TemporaryDirectory())
        install = stack.enter_context(Install(folder, ASSAY_PRIVATE_HOSTS="127.0.0.1"))
        if celery:
            install.with_postgres().with_redis()
        install.serve()
        if celery:
            install.spawn("worker")
            install.spawn("beat")
        api = install.client()
        channel = {"kind": "pagerduty", "priorities": ["P1"], "url": pager.url, "secret": ROUTING_KEY}
        api.post("channels/", json={"name": "Pager", **channel}).raise_for_status()
        api.post("customers/", json={"slug": "acme", "name": "Acme"}).raise_for_status()
        seconds = [seconds_to_page(api, pager, f"p{n}") for n in range(BREACHES)]
    row(name, f"{median(seconds):.1f} s", f"{max(seconds):.1f} s", f"{PAGE_WITHIN} s")


def filled(empty: Any, pipelines: int, alerts: int) -> Any:
    """A connection to a copy of the empty database. Its pipelines were last fed, and evaluated, yesterday."""
    database = connections["default"] = empty.copy()
    database.settings_dict["NAME"] = settings.DATA_DIR / f"{pipelines}-{alerts}.sqlite3"
    empty.connection.backup(sqlite3.connect(database.settings_dict["NAME"]))
    for n in range(pipelines):
        customer, _ = Customer.objects.get_or_create(slug=f"c{n // 3}", name=f"Customer {n // 3}")
        create_pipeline(customer, f"p{n}", f"Pipeline {n}", actor="benchmark")
    now, day = datetime.now(UTC), timedelta(days=1)
    PipelineState.objects.update(predictions=1000, last_prediction_at=now - day, due_at=now + day)
    owners = list(Pipeline.objects.all())
    Alert.objects.bulk_create(
        Alert(
            pipeline=owners[n % pipelines],
            kind="drift",
            subject=f"features.f{n}",
            priority="P2",
            summary=f"f{n}: the median fell from 0.96 to 0.76.",
            started_on=now.date(),
            opened_at=now - n * timedelta(minutes=1),
            **({"state": "resolved", "resolved_at": now - n * timedelta(seconds=1)} if n < alerts else {}),
        )
        for n in range(2 * alerts)
    )
    return database


def on(database: Any, work: Callable[[], object]) -> None:
    connections["default"] = database
    work()


def compare(name: str, works: dict[Any, Callable[[], object]], goal: str) -> None:
    queries = []
    for database, work in works.items():
        on(database, work)
        with CaptureQueriesContext(database) as captured:
            work()
        queries.append(len(captured))
    small, large = side_by_side(
        *(partial(on, *item) for item in works.items()), rounds=25, clock=process_time
    )
    times = (f"{seconds * 1000:.1f} ms" for seconds in (small, large))
    row(name, *times, f"{large / small:.2f}x", " and ".join(map(str, queries)), goal)


def reader(database: Any) -> Callable[[str], None]:
    connections["default"] = database
    _, secret = Token.issue(name="benchmark", role="reviewer")
    client = Client(headers={"Authorization": f"Bearer {secret}", "Host": "localhost"})
    client.force_login(User.objects.create(email="reviewer@vendor.example", role="reviewer"))

    def read(address: str) -> None:
        assert client.get(address).status_code == 200

    return read


def main() -> None:
    table(f"From one label to the pager, {BREACHES} breaches", "Median", "Slowest", "Goal")
    paging("Embedded: SQLite", celery=False)
    paging("Celery: PostgreSQL and Redis", celery=True)

    connection.ensure_connection()
    empty = connections["default"]
    readers = {database: reader(database) for database in (filled(empty, 3, n) for n in (100, 10_000))}
    table("CPU time, with as many resolved alerts", "100 open", "10,000", "Ratio", "Queries", "Goal")
    static = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
    with override_settings(STORAGES={**settings.STORAGES, "staticfiles": static}):
        for address in READS:
            works = {database: partial(read, address) for database, read in readers.items()}
            compare(f"`{address}`", works, f"{AS_QUICK}x")

    databases = [filled(empty, pipelines, 0) for pipelines in (6, 600)]
    table("CPU time of an idle task", "6 pipelines", "600", "Ratio", "Queries", "Goal")
    for task in IDLE:
        compare(f"`{task.__name__}`", dict.fromkeys(databases, task), "The same queries")


if __name__ == "__main__":
    main()
