"""Nothing is lost or doubled when parts die in mid-work. `--faults` and `--soak` set how long these run."""

import json
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from zipfile import ZipFile

import pytest
import redis

from tests.operations.traffic import Feed, Traffic
from tests.servers import SIGNING_SECRET, Smtp, StandardWebhook
from tests.services import Install, eventually

pytestmark = pytest.mark.install

UPLOADERS = 3


def restart(process):
    process.kill()
    process.start()


def kill_a_child(process, rng):
    """Its parent has to notice, and start another."""
    pid = process.popen.pid
    with suppress(ProcessLookupError, IndexError):
        os.kill(int(rng.choice(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())), signal.SIGKILL)


def faults_of(install, webhook, smtp, feeds, rng):
    def kill_the_server():
        restart(install.web)
        install.wait_for_web()

    def refuse_mail():
        smtp.refusals.update({feed.contact: ["451 Try again later"] for feed in feeds})

    faults = {
        "server killed": kill_the_server,
        "one of its processes killed": partial(kill_a_child, install.web, rng),
        "webhook failing": lambda: webhook.answers.append(rng.choice([500, 503])),
        "mail server failing": refuse_mail,
    }
    if "REDIS_URL" not in install.env:
        return faults
    workers = [install.spawn("worker", "--concurrency", "2") for _ in range(2)]
    beats = [install.spawn("beat") for _ in range(2)]
    return faults | {
        "worker killed": lambda: restart(rng.choice(workers)),
        "worker's process killed": lambda: kill_a_child(rng.choice(workers), rng),
        "one of two beats killed": lambda: restart(rng.choice(beats)),
        "Redis killed": partial(restart, install.redis),
        "Redis flushed": lambda: redis.Redis.from_url(install.redis.url).flushall(),
        "PostgreSQL crashed": partial(restart, install.postgres),
    }


def release_held_mail(traffic, api, feed):
    reply = traffic.ask(api, "GET", f"customers/{feed.customer}/notices/")
    for notice in reply.json()["results"] if reply.is_success else []:
        if notice["state"] == "held":
            traffic.ask(api, "POST", f"customers/{feed.customer}/notices/{notice['id']}/send/")


def stored_rows(install):
    install.run("backup", install.folder / "backup.zip")
    with ZipFile(install.folder / "backup.zip") as backup:
        return json.loads(backup.read("manifest.json"))["rows"]


def assert_a_rebuild_changes_nothing(install, api, feeds):
    def figures():
        paths = [feed.path + part for feed in feeds for part in ("slas/accuracy/history/", "drift/")]
        return [api.get(path).raise_for_status().json() for path in paths]

    before = figures()
    install.run("rebuild")
    for feed in feeds:
        feed.wait_until_evaluated(api)
    assert figures() == before


@pytest.mark.parametrize("set_up", ["embedded", "celery"])
def test_faults_lose_nothing_and_double_nothing(set_up, tmp_path, pytestconfig):
    rng = random.Random(7)
    with Smtp() as smtp, StandardWebhook() as webhook, Install(tmp_path, EMAIL_URL=smtp.url) as install:
        install.env["ASSAY_PRIVATE_HOSTS"] = "127.0.0.1"
        if set_up == "celery":
            install.with_postgres().with_redis()
        api = install.serve().client()
        install.run(
            "user", "create", "--email", "admin@vendor.example", "--role", "admin"
        )  # For the fall-back.
        channel = {"name": "Hook", "kind": "webhook", "url": webhook.url, "secret": SIGNING_SECRET}
        api.post("channels/", json=channel | {"priorities": ["P1", "P2"]}).raise_for_status()
        live = []
        faults = faults_of(install, webhook, smtp, live, rng)
        rounds = chain.from_iterable(rng.sample(list(faults), len(faults)) for _ in count())
        plan = list(islice(rounds, pytestconfig.getoption("faults") or len(faults)))
        # Each fault brings on a new customer, so that breaches and their messages fall among the faults.
        feeds = [Feed(f"c{n}", right=8 if n % 3 else 10) for n in range(UPLOADERS + len(plan))]
        for feed in feeds:
            feed.set_up(api)
        live += feeds[:UPLOADERS]
        waiting = feeds[UPLOADERS:]

        with Traffic() as traffic:
            for slot in range(UPLOADERS):
                traffic.repeat(lambda slot=slot: traffic.upload(api, live[slot]), pause=0.2)
            traffic.repeat(lambda: release_held_mail(traffic, api, rng.choice(feeds)), pause=0.1)
            for number, name in enumerate(plan):
                eventually(lambda: all(feed.documents for feed in live) or traffic.errors, 300)
                live[number % UPLOADERS] = waiting.pop()
                time.sleep(rng.uniform(0.2, 2))
                faults[name]()
            eventually(lambda: all(feed.documents for feed in live) or traffic.errors, 300)

        for feed in feeds:
            feed.assert_all_is_there(api)
            release_held_mail(traffic, api, feed)
        rows, documents = stored_rows(install), sum(feed.documents for feed in feeds)
        assert (rows["monitoring_prediction"], rows["monitoring_label"]) == (documents, documents)
        assert_a_rebuild_changes_nothing(install, api, feeds)

        breached = {feed.customer for feed in feeds if feed.right < 10}
        for feed in feeds:
            incidents = api.get(f"customers/{feed.customer}/incidents/").json()["results"]
            assert len(incidents) == (feed.customer in breached)
        eventually(lambda: not api.get("outbox/", params={"state": "queued"}).json()["results"], 900)
        for state in ("failed", "unsent"):
            assert not api.get("outbox/", params={"state": state}).json()["results"]
        paged = [alert for body in webhook.received for alert in body["data"].get("alerts", [])]
        assert {alert["customer"] for alert in paged if alert["priority"] == "P1"} == breached
        # A message may arrive twice after a crash, but then under one id.
        letters = {feed.customer: {mail["Message-ID"] for mail in smtp.to(feed.contact)} for feed in feeds}
        assert {name: len(ids) for name, ids in letters.items() if ids} == dict.fromkeys(breached, 1)
        assert 500 not in traffic.statuses
        print(f"{Counter(plan)}; {documents} documents; {len(breached)} breaches; replies {traffic.statuses}")


def test_sqlite_serves_eight_uploaders_and_twenty_readers(tmp_path, pytestconfig):
    with Install(tmp_path) as install:
        api, browser = install.serve().client(), install.browser("reviewer")
        feeds = [Feed(f"c{n}", right=9) for n in range(8)]
        for feed in feeds:
            feed.set_up(api)
        pages = ["/staff/", "/staff/alerts/", *(f"/customers/{feed.customer}/" for feed in feeds)]
        endpoints = [feed.path + part for feed in feeds for part in ("slas/accuracy/history/", "drift/")]
        with Traffic() as traffic:
            for feed in feeds:
                traffic.repeat(partial(traffic.upload, api, feed), pause=0)
            for client, paths in [(browser, pages), (api, endpoints)] * 10:
                traffic.repeat(lambda c=client, p=paths: traffic.ask(c, "GET", random.choice(p)), pause=0)
            time.sleep(pytestconfig.getoption("soak"))
        assert traffic.statuses.keys() == {200}
        for feed in feeds:
            feed.assert_all_is_there(api)
        assert install.web.log.read_text().splitlines()[1:] == []
        print(f"{traffic.statuses[200]} requests; {sum(feed.documents for feed in feeds)} documents")
