"""Clients that upload to a running install and read from it, and keep their own count."""

import random
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

import httpx

from tests.services import eventually

BATCH = 40


@dataclass
class Feed:
    """One customer's pipeline. It is `right` of every ten documents, against a target of 95%."""

    customer: str
    right: int
    documents: int = 0

    @property
    def path(self):
        return f"customers/{self.customer}/pipelines/invoices/"

    @property
    def contact(self):
        return f"ops@{self.customer}.example"

    def set_up(self, api):
        customer = {"slug": self.customer, "name": self.customer, "contacts": [self.contact]}
        api.post("customers/", json=customer).raise_for_status()
        api.post(self.path.removesuffix("invoices/"), json={"slug": "invoices", "name": "Invoices"})
        terms = {"slug": "accuracy", "target": "0.95", "min_documents": BATCH}
        api.post(self.path + "slas/", json=terms).raise_for_status()

    def next_uploads(self):
        """A batch of predictions and their labels, in either order."""
        numbers = range(self.documents, self.documents + BATCH)
        rng, now = random.Random(self.documents), datetime.now(UTC)
        predictions = [
            {
                "id": str(n),
                "timestamp": (now - timedelta(days=n // BATCH % 20)).isoformat(),
                "features": {"pages": n % 5},
                "fields": {"total": {"value": "10.00", "confidence": rng.random()}},
            }
            for n in numbers
        ]
        labels = [
            {"id": str(n), "field": "total", "value": "10.00" if n % 10 < self.right else "1"}
            for n in numbers
        ]
        uploads = [("predictions/", predictions), ("labels/", labels)]
        return rng.sample(uploads, 2) if self.documents else uploads

    def wait_until_evaluated(self, api, seconds=300):
        eventually(
            lambda: api.get(self.path).json()["up_to_date"], seconds, errors=[KeyError, httpx.TransportError]
        )

    def assert_all_is_there(self, api):
        self.wait_until_evaluated(api)
        assert api.get(self.path).json()["predictions"] == self.documents
        reading = api.get(self.path + "slas/accuracy/").json()["current"]
        assert (reading["correct"], reading["total"]) == (self.documents * self.right // 10, self.documents)


@dataclass
class Traffic:
    """Threads that repeat their work until the block ends. `statuses` counts every reply; 0 is none at all."""

    statuses: Counter = field(default_factory=Counter)
    stop: Event = field(default_factory=Event)
    threads: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def repeat(self, work, pause):
        def loop():
            try:
                while not self.stop.wait(pause):
                    work()
            except Exception as error:
                self.errors.append(error)

        self.threads.append(Thread(target=loop, daemon=True))
        self.threads[-1].start()

    def ask(self, client, method, path, body=None):
        try:
            reply = client.request(method, path, json=body)
        except httpx.TransportError:
            reply = httpx.Response(0)
        self.statuses[reply.status_code] += 1
        return reply

    def upload(self, api, feed):
        """Sends each request again until it is acknowledged, as the API's docs tell clients to."""
        for path, records in feed.next_uploads():
            deadline = time.monotonic() + 300
            while (reply := self.ask(api, "POST", feed.path + path, records)).status_code != 200:
                assert reply.status_code in (0, 503) and time.monotonic() < deadline, reply.text
                time.sleep(0.2)
        feed.documents += BATCH

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop.set()
        for thread in self.threads:
            thread.join()
        assert not self.errors
