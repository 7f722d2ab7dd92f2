import re

import pytest

from accounts.models import LogEntry
from monitoring.alerting.outbox import queue_mail
from monitoring.models.outbox import Channel, Message
from tests.servers import ROUTING_KEY, PagerDuty, StandardWebhook

CHANNELS = "/api/v1/channels/"


@pytest.fixture(autouse=True)
def loopback_is_listed(settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]


def test_a_pager_set_up_by_api_works_and_its_key_is_never_shown(api, signed_in, customer):
    with PagerDuty() as server:
        body = {
            "name": "On call",
            "kind": "pagerduty",
            "priorities": ["P1"],
            "url": server.url,
            "secret": ROUTING_KEY,
        }
        assert api("reviewer").post(CHANNELS, body).status_code == 403
        created = api().post(CHANNELS, body)
        url = f"{CHANNELS}{created.json()['id']}/"
        assert api().patch(url, {"customer": "acme"}).json()["customer"] == "acme"
        assert api().post(f"{url}test/").json()["state"] == "sent"
        assert server.received[0]["routing_key"] == ROUTING_KEY
        elsewhere = api().patch(url, {"url": "http://127.0.0.1:1/"})
        assert (elsewhere.status_code, elsewhere.json()["errors"][0]["field"]) == (400, "secret")
    pages = [
        "/staff/channels/",
        f"/staff/channels/{created.json()['id']}/",
        f"/staff/outbox/{Message.objects.get().pk}/",
    ]
    shown = [created.text, api().get(url).text, api().get("/api/v1/outbox/").text]
    shown += [signed_in().get(page).text for page in pages]
    stored = [list(model.objects.values()) for model in (Channel, Message, LogEntry)]
    assert ROUTING_KEY not in str([shown, stored])
    assert api().delete(url).status_code == 204 and not Channel.objects.exists()


def test_a_webhook_set_up_by_page_gets_a_secret_that_is_shown_once(signed_in, clock):
    client = signed_in()
    with StandardWebhook() as server:
        form = {"name": "Hook", "priorities": ["P1"], "enabled": "on"}
        reply = client.post("/staff/channels/new/?kind=webhook", form | {"url": server.url})
        server.secret = re.search(r"whsec_[\w+/=]{44}", reply.text)[0]
        url = f"/staff/channels/{Channel.objects.get().pk}/"
        client.post(url, form | {"name": "Renamed"})
        assert "Renamed accepted the test" in client.post(f"{url}test/", follow=True).text
        server.answers = [500]
        assert "It answered 500" in client.post(f"{url}test/", follow=True).text
    edit = client.get(url).text
    assert server.secret not in edit and "secret-path" not in edit


def test_an_email_channel_takes_addresses_as_people_paste_them(signed_in, smtp, clock):
    form = {
        "name": "Team",
        "priorities": ["P2"],
        "addresses": "a@vendor.example, b@vendor.example;\r\nc@vendor.example\n",
    }
    signed_in().post("/staff/channels/new/?kind=email", form)
    signed_in().post(f"/staff/channels/{Channel.objects.get().pk}/test/")
    assert smtp.received[0].envelope == ["a@vendor.example", "b@vendor.example", "c@vendor.example"]


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"url": "https://127.0.0.2/hook"}, "url"),
        ({"url": "file:///hook"}, "url"),
        ({"url": "https://127.0.0.1:99999/"}, "url"),
        ({"url": "https://[/"}, "url"),
        ({"url": "https://xn--/"}, "url"),
        ({"secret": "too short"}, "secret"),
        ({"kind": "pagerduty", "secret": "short"}, "secret"),
        ({"kind": "alertmanager", "priorities": ["P3"]}, "priorities"),
        ({"customer": "acme", "priorities": ["P3"]}, "priorities"),
        ({"priorities": []}, "priorities"),
        ({"kind": "pigeon"}, "kind"),
        ({"kind": "email", "recipients": ["a@vendor.example\nBcc: b@other.example"]}, "recipients"),
    ],
)
def test_a_bad_channel_is_refused(api, customer, wrong, field):
    body = {"name": "Hook", "kind": "webhook", "priorities": ["P1"], "url": "http://127.0.0.1/hook"}
    reply = api().post(CHANNELS, body | wrong)
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, field)
    assert not Channel.objects.exists()


def test_staff_see_unsent_mail_and_send_or_cancel_it(request, api, signed_in, customer, deliver):
    files = [("june.pdf", b"%PDF", "application/pdf")]
    kept, dropped = (
        queue_mail(customer.contacts, name, "Text", customer=customer, attachments=files)
        for name in ("Kept", "Dropped")
    )
    client = signed_in("reviewer")
    assert "2 mails are unsent" in client.get("/staff/outbox/").text
    assert "No mail server" in client.post(f"/staff/outbox/{kept.pk}/resend/", follow=True).text
    smtp = request.getfixturevalue("smtp")
    client.post(f"/staff/outbox/{kept.pk}/resend/")
    client.post(f"/staff/outbox/{dropped.pk}/", {"reason": "Out of date"})
    deliver()
    assert api().post(f"/api/v1/outbox/{kept.pk}/resend/").json()["id"] != kept.pk
    assert api().post(f"/api/v1/outbox/{dropped.pk}/resend/").status_code == 400
    assert api().post(f"/api/v1/outbox/{kept.pk}/cancel/", {"reason": "Too late"}).status_code == 400
    deliver()
    assert [(mail["Subject"], len(list(mail.iter_attachments()))) for mail in smtp.received] == [
        ("Kept", 1)
    ] * 2
    assert len(api().get("/api/v1/outbox/?state=sent").json()["results"]) == 2
