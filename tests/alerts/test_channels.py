import json
import logging
import socket
from datetime import timedelta
from ipaddress import ip_address

import pytest
import time_machine
from django.utils.timezone import now
from hypothesis import given
from hypothesis import strategies as st

from monitoring.alerting import triage
from monitoring.alerting.channels import http
from monitoring.alerting.channels.base import Rejected, TryLater, cut
from monitoring.alerting.setup import save_channel, send_test
from monitoring.contracts.pipelines import create_pipeline
from monitoring.models.outbox import Channel, Message
from tests.servers import RealAlertmanager, Receiver

NASTY = "<!channel> <a href=x> =1+1 *bold* & @here"


def test_users_text_stays_text(finding, slack, smtp, deliver):
    save_channel(
        Channel(name="Team", kind="email", priorities=["P2"], recipients=["team@vendor.example"]), "t"
    )
    finding(NASTY)
    deliver()
    [message], [mail] = slack.received, smtp.received
    assert "<!" not in json.dumps(message) and "&lt;!channel&gt;" in message["text"]
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}
    assert NASTY in mail.get_body("plain").get_content()
    assert "&lt;a href=x&gt;" in mail.get_body("html").get_content()


def test_mail_links_to_its_alert_or_to_all_of_them(finding, smtp, admin, deliver):
    alert = finding("a")
    deliver()
    finding("b"), finding("c")
    deliver()
    one, both = (mail.get_body("plain").get_content() for mail in smtp.received)
    assert alert.link in one
    assert all(words in both for words in ("b moved", "c moved", "/alerts/?customer=acme&pipeline=invoices"))


def test_a_storm_of_long_alerts_keeps_within_each_services_limits(finding, slack, pagerduty, deliver):
    for number in range(125):
        finding(f"p1 {number}", "P1", summary="é<" * 2000)
    for number in range(60):
        finding(f"p2 {number}", summary="é<" * 2000)
    deliver()
    assert len(pagerduty.pages) == 125
    assert [len(message["blocks"]) - 1 for message in slack.received] == [40, 20]


def test_retry_after_rests_the_whole_channel(finding, customer, slack, deliver, clock):
    slack.answers = [(429, {"Retry-After": "30"})]
    start = slack.channel.created_at.timestamp()
    finding()
    finding(on=create_pipeline(customer, "other", "Other", actor="test"))
    deliver()
    assert len(slack.received) == 2 and min(slack.times) >= start + 30


def test_pagerduty_gets_30_seconds_after_a_429(finding, pagerduty, deliver):
    pagerduty.answers = [429]
    finding("a", "P1"), finding("b", "P1")
    deliver()
    assert pagerduty.times[0] >= pagerduty.channel.created_at.timestamp() + 30


@pytest.mark.parametrize(
    ("service", "status", "state", "enabled"),
    [
        ("pagerduty", 400, "failed", True),
        ("pagerduty", 429, "queued", True),
        ("slack", 403, "failed", True),
        ("slack", 404, "failed", True),
        ("slack", 410, "failed", False),
        ("webhook", 404, "queued", True),
        ("webhook", 410, "failed", False),
    ],
)
def test_which_answers_are_final(request, finding, deliver, caplog, service, status, state, enabled):
    caplog.set_level(logging.DEBUG)
    server = request.getfixturevalue(service)
    server.answers = [status]
    finding(priority=server.channel.priorities[0])
    deliver()
    message = Message.objects.get(channel=server.channel)
    assert (message.state, message.channel.enabled) == (state, enabled) and str(status) in message.remark
    assert "secret-path" not in caplog.text + str([*Message.objects.values(), *Channel.objects.values()])


def test_a_resolve_uses_the_routing_key_of_its_trigger(finding, pagerduty, deliver):
    alert = finding(priority="P1")
    deliver()
    save_channel(pagerduty.channel, "test", secret="f" * 32)
    triage.resolve([alert], "ana", "expected")
    deliver()
    assert list(pagerduty.incidents.values()) == ["resolved"]


def test_an_acknowledged_alert_that_rises_pages_again(finding, pagerduty, deliver):
    Channel.objects.update(priorities=["P1", "P2"])
    triage.acknowledge([finding()], "ana")
    finding(priority="P1")
    deliver()
    assert [page[:4] for page in pagerduty.pages] == ["[P2]", "[P1]"]


def test_alertmanager_is_told_again_while_it_fires(finding, alertmanager, deliver, clock):
    finding()
    for _ in range(5):
        deliver()
        clock.shift(timedelta(minutes=10))
    assert [labels["priority"] for labels in alertmanager.firing] == ["P2"]
    alert = finding(priority="P1")
    deliver()
    assert [labels["priority"] for labels in alertmanager.firing] == ["P1"]
    triage.resolve([alert], "ana", "expected")
    for _ in range(2):
        deliver()
        clock.shift(timedelta(minutes=2))
    assert alertmanager.firing == []


def test_alertmanager_hears_a_resolution_again_for_five_minutes(finding, alertmanager, deliver, clock):
    alert = finding()
    deliver()
    triage.resolve([alert], "ana", "expected")
    heard = []
    for _ in range(4):
        alertmanager.received.clear()
        deliver()
        heard.append(len(alertmanager.received))
        clock.shift(timedelta(minutes=2))
    assert heard == [1, 1, 1, 0] and alertmanager.firing == []


def test_the_real_alertmanager_fires_escalates_and_resolves(finding, deliver, clock, settings, tmp_path):
    clock.move_to(time_machine.escape_hatch.time.time(), tick=True)
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    with RealAlertmanager(tmp_path) as server:
        save_channel(Channel(name="Real", kind="alertmanager", priorities=["P1", "P2"]), "t", url=server.url)
        finding(NASTY)
        deliver()
        [firing] = server.firing
        assert (firing["labels"]["customer"], firing["annotations"]["signals"]) == ("acme", NASTY)
        alert = finding(NASTY, "P1")
        Channel.objects.update(refresh_at=now())
        deliver()
        assert [firing["labels"]["severity"] for firing in server.firing] == ["critical"]
        triage.resolve([alert], "ana", "expected")
        deliver()
        assert send_test(Channel.objects.get(), "ana").state == "sent"
        assert [firing["labels"]["alertname"] for firing in server.firing] == ["AssayTest"]


@pytest.mark.parametrize("service", ["pagerduty", "slack", "webhook", "alertmanager"])
def test_a_test_reaches_each_service(request, service):
    server = request.getfixturevalue(service)
    assert send_test(server.channel, "ana").state == "sent" and len(server.received) == 1


def test_a_changed_secret_key_is_explained(slack, settings):
    settings.SECRET_KEY = "another key"
    assert "Enter this channel’s address" in send_test(slack.channel, "ana").remark


@given(st.text(), st.integers(4, 50))
def test_cut_text_fits(text, limit):
    short = cut(text, limit)
    assert len(short.encode()) <= limit and (short == text or text.startswith(short[:-1]))


# The guard. Addresses other than loopback are only ever classified, never connected to.


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_private_addresses_in_any_dress(address):
    assert not http.is_public(ip_address(address))


def test_public_addresses():
    assert all(http.is_public(ip_address(address)) for address in ["11.0.0.1", "2600::1", "64:ff9b::b00:1"])


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_unless_listed(receiver, host):
    with pytest.raises(Rejected, match="private address"):
        http.post(f"http://{host}:{receiver.port}/", b"{}")
    assert not receiver.requests


@pytest.mark.parametrize("entry", ["localhost", "127.0.0.0/8"])
def test_the_operator_lists_a_name_or_a_network(receiver, settings, entry):
    settings.PRIVATE_HOSTS = [entry, "::1"]
    http.post(f"http://user:p%40ss@localhost:{receiver.port}/", b"{}")
    headers = receiver.requests[0].headers
    assert (headers["host"], headers["authorization"]) == (f"localhost:{receiver.port}", "Basic dXNlcjpwQHNz")


def test_a_name_that_changes_its_answer_is_looked_up_once(receiver, settings, monkeypatch):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    answers, look_up = ["127.0.0.1", "127.0.0.2"], socket.getaddrinfo

    def rebinding(host, *args, **options):
        return look_up(answers.pop(0) if host in ("hook.test", b"hook.test") else host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", rebinding)
    http.post(f"http://hook.test:{receiver.port}/", b"{}")
    assert len(receiver.received) == 1 and answers == ["127.0.0.2"]
    with pytest.raises(Rejected, match="private address"):
        http.post(f"http://hook.test:{receiver.port}/", b"{}")


def test_redirects_are_not_followed(receiver, settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    receiver.answers = [(307, {"Location": receiver.url})]
    with pytest.raises(Rejected, match="Redirects"):
        http.post(receiver.url, b"{}")
    assert len(receiver.requests) == 1


def test_silence_and_a_closed_port_are_retried(receiver, settings, monkeypatch):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    monkeypatch.setattr(http, "TIMEOUT", http.httpx.Timeout(5, read=0.05))
    receiver.answering.clear()
    with pytest.raises(TryLater, match="ReadTimeout"):
        http.post(receiver.url, b"{}")
    with socket.socket() as closed, pytest.raises(TryLater, match="Could not connect"):
        closed.bind(("127.0.0.1", 0))
        http.post(f"http://127.0.0.1:{closed.getsockname()[1]}/", b"{}")
