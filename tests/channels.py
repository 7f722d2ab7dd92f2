"""Fixtures that put a local server behind each kind of channel, and one that empties the outbox."""

from datetime import timedelta

import pytest

from monitoring.alerting import delivery, triage
from monitoring.alerting.setup import save_channel
from monitoring.models.outbox import Channel
from tests import servers


@pytest.fixture
def deliver(db, clock):
    """Sends all that is due, moving the clock on by seconds where a service wants messages spaced."""

    def run():
        triage.tend()
        for _ in range(1000):
            for claim in delivery.claim_lanes():
                delivery.drain(*claim)
            if not delivery.sendable().exists():
                return
            clock.shift(timedelta(seconds=1))
        raise AssertionError("The outbox does not empty.")

    return run


@pytest.fixture
def smtp(settings):
    with servers.Smtp() as server:
        settings.EMAIL_URL = server.url
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


def behind(server, settings, kind, priorities, secret=""):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    with server:
        channel = Channel(name=kind, kind=kind, priorities=priorities)
        save_channel(channel, "test", url=server.url, secret=secret)
        server.channel = channel
        yield server


@pytest.fixture
def pagerduty(db, clock, settings):
    yield from behind(servers.PagerDuty(), settings, "pagerduty", ["P1"], servers.ROUTING_KEY)


@pytest.fixture
def slack(db, clock, settings):
    yield from behind(servers.Slack(), settings, "slack", ["P2"])


@pytest.fixture
def webhook(db, clock, settings):
    yield from behind(servers.StandardWebhook(), settings, "webhook", ["P1", "P2"], servers.SIGNING_SECRET)


@pytest.fixture
def alertmanager(db, clock, settings):
    yield from behind(servers.Alertmanager(), settings, "alertmanager", ["P1", "P2"])
