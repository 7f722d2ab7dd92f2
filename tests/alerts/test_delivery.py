from datetime import timedelta
from threading import Thread

import pytest
from django.core.exceptions import ValidationError
from django.db import connection

from monitoring.alerting import delivery, outbox, triage
from monitoring.alerting.alerts import clear_alert
from monitoring.alerting.resending import resend
from monitoring.alerting.routing import queue_digest
from monitoring.alerting.setup import remove_channel, save_channel
from monitoring.contracts.pipelines import create_pipeline
from monitoring.health import checks
from monitoring.models.alerts import Alert
from monitoring.models.outbox import Channel, Message


def wait(clock, deliver, **span):
    clock.shift(timedelta(**span))
    deliver()


def test_503_then_200_is_delivered_once_and_holds_up_no_mail(finding, webhook, smtp, deliver, clock):
    save_channel(
        Channel(name="Team", kind="email", priorities=["P2"], recipients=["team@vendor.example"]), "t"
    )
    webhook.answers = [503]
    finding()
    deliver()
    assert (len(webhook.received), len(smtp.received)) == (0, 1)
    for _ in range(3):
        wait(clock, deliver, seconds=5)
    assert (len(webhook.received), len(smtp.received)) == (1, 1)
    first, second = webhook.requests
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)


@pytest.mark.django_db(transaction=True)
def test_a_hanging_channel_holds_up_no_other(finding, webhook, pagerduty):
    webhook.answering.clear()
    finding(priority="P1")
    threads = {thread.name: thread for thread in delivery.deliver_due()}
    threads[f"channel {pagerduty.channel.pk}"].join()
    assert len(pagerduty.pages) == 1 and not webhook.received
    assert delivery.deliver_due() == []
    webhook.answering.set()
    threads[f"channel {webhook.channel.pk}"].join()
    assert len(webhook.received) == 1


@pytest.mark.django_db(transaction=True)
def test_two_workers_make_one_alert_one_message_and_one_digest(finding, webhook, smtp, admin):
    def work():
        finding(on=None)
        queue_digest("digest 2026-43", "Digest", "Quiet.", "")
        for thread in delivery.deliver_due():
            thread.join()
        connection.close()

    workers = [Thread(target=work) for _ in range(4)]
    for step in (Thread.start, Thread.join):
        for worker in workers:
            step(worker)
    assert (Alert.objects.count(), len(webhook.requests), len(smtp.received)) == (1, 1, 1)


def test_a_worker_that_dies_after_sending_causes_a_repeat_not_a_loss(finding, webhook, deliver, clock):
    finding("a"), finding("b")
    [(channel, lease)] = delivery.claim_lanes()
    delivery.try_sending(delivery.next_batch(channel))
    assert delivery.claim_lanes() == []
    finding("c")
    wait(clock, deliver, minutes=2)
    delivery.drain(channel, lease)
    first, repeat, later = webhook.requests
    assert first.body == repeat.body and first.headers["webhook-id"] == repeat.headers["webhook-id"]
    assert later.headers["webhook-id"] != first.headers["webhook-id"]


def test_a_resolve_never_overtakes_its_trigger(finding, pipeline, pagerduty, deliver, clock):
    pagerduty.answers = [500]
    finding("a", "P1")
    clear_alert(pipeline, "drift", "a")
    finding("b", "P1")
    deliver()
    assert pagerduty.actions == ["trigger"]
    wait(clock, deliver, seconds=5)
    assert pagerduty.actions == ["trigger", "trigger", "resolve"]
    assert sorted(pagerduty.incidents.values()) == ["resolved", "triggered"]


def test_retries_back_off_then_fall_back_and_at_last_give_up(finding, slack, smtp, admin, deliver, clock):
    slack.answers = [503] * 99
    finding()
    deliver()
    for _ in range(30):
        wait(clock, deliver, seconds=10)
    assert 5 <= len(slack.requests) <= 7
    assert sorted(mail["Subject"] for mail in smtp.to(admin.email)) == [
        "[P2] Acme / Invoices: features.pages moved.",
        "[P2] Assay: Delivery to slack is failing. It answered 503 Service Unavailable.",
    ]
    wait(clock, deliver, days=3)
    assert slack.channel.messages.get().state == "failed" and len(smtp.received) == 2

    slack.answers = []
    resend(slack.channel.messages.get(), "ana")
    wait(clock, deliver, seconds=1)
    assert len(slack.received) == 1
    assert Alert.objects.get(kind="delivery_failing").state == "resolved"


def test_a_priority_with_no_channel_mails_the_admins(finding, slack, smtp, admin, signed_in, deliver):
    signed_in("reviewer")
    alert = finding(priority="P1")
    deliver()
    [mail] = smtp.received
    assert mail.envelope == [admin.email] and alert.link in mail.get_body("plain").get_content()
    assert not slack.received


@pytest.mark.parametrize("end", ["off", "removed"])
def test_what_waits_for_a_channel_that_goes_away_reaches_the_admins(
    finding, slack, smtp, admin, deliver, end
):
    finding()
    Channel.objects.update(enabled=False) if end == "off" else remove_channel(slack.channel, "test")
    deliver()
    assert len(smtp.to(admin.email)) == 1 and not slack.requests


def test_p3_waits_for_the_digest(finding, slack, smtp, admin, deliver):
    Channel.objects.update(priorities=["P2", "P3"])
    finding(priority="P3")
    assert not Message.objects.exists()
    for _ in range(2):
        queue_digest("digest 1", "Weekly digest", "A line <!channel>\n" * 20_000, "")
    deliver()
    assert len(slack.received) == 1 and not smtp.received and b"<!channel>" not in slack.requests[0].body


def test_related_signals_leave_together_and_other_pipelines_apart(finding, outsider, slack, deliver):
    for name in "abc":
        finding(name)
    finding("d", on=create_pipeline(outsider, "invoices", "Invoices", actor="test"))
    deliver()
    assert [m["text"] for m in slack.received] == [
        "[P2] Acme / Invoices: 3 alerts",
        "[P2] Other / Invoices: d moved.",
    ]


def test_two_customers_pipelines_of_one_name_stay_apart(
    finding, pipeline, outsider, pagerduty, webhook, deliver
):
    Channel.objects.filter(kind="webhook").update(customer=outsider)
    theirs = finding("accuracy", "P1", on=create_pipeline(outsider, "invoices", "Invoices", actor="test"))
    finding("accuracy", "P1")
    clear_alert(pipeline, "drift", "accuracy")
    deliver()
    assert list(pagerduty.incidents.values()) == ["triggered", "resolved"]
    assert [[a["id"] for a in m["data"]["alerts"]] for m in webhook.received] == [[theirs.pk]]


def test_a_stale_trigger_can_not_be_resent(finding, pagerduty, deliver):
    alert = finding(priority="P1")
    deliver()
    resend(Message.objects.get(), "ana")
    triage.resolve([alert], "ana", "expected")
    deliver()
    assert pagerduty.actions == ["trigger", "trigger", "resolve"]
    with pytest.raises(ValidationError, match="moved on"):
        resend(Message.objects.earliest("id"), "ana")


def test_mail_carries_text_html_and_attachments_once_per_key(smtp, deliver):
    for _ in range(2):
        outbox.queue_mail(
            ["a@acme.example", "b@acme.example"],
            "Überblick\r\nBcc: x@other.example",
            "x" * 3000,
            "<p>Hello</p>",
            key="statement 1",
            attachments=[("june.pdf", b"%PDF\xff", "application/pdf")],
        )
    deliver()
    [mail] = smtp.received
    assert mail.envelope == ["a@acme.example", "b@acme.example"]
    assert mail["Subject"] == "Überblick Bcc: x@other.example"
    assert mail.get_body("html").get_content().strip() == "<p>Hello</p>"
    assert [part.get_content() for part in mail.iter_attachments()] == [b"%PDF\xff"]


def test_one_refused_recipient_is_retried_alone_or_reported(smtp, deliver, clock):
    smtp.refusals = {"slow@acme.example": ["450 Greylisted"], "gone@acme.example": ["550 No such user"] * 2}
    message = outbox.queue_mail(["a@acme.example", "slow@acme.example", "gone@acme.example"], "Hello", "Text")
    deliver()
    wait(clock, deliver, seconds=5)
    message.refresh_from_db()
    assert [mail.envelope for mail in smtp.received] == [["a@acme.example"], ["slow@acme.example"]]
    assert message.state == "failed" and "gone@acme.example (550)" in message.remark


def test_mail_queued_with_no_server_waits_for_staff(request, customer, deliver):
    message = outbox.queue_mail(customer.contacts, "Hello", "Text", customer=customer)
    with pytest.raises(ValidationError, match="No mail server"):
        resend(message, "ana")
    smtp = request.getfixturevalue("smtp")
    deliver()
    assert not smtp.received and list(outbox.unsent()) == [message]
    resend(message, "ana")
    deliver()
    assert len(smtp.received) == 1


def test_a_full_mailbox_raises_one_alert_however_much_other_mail_gets_through(smtp, admin, deliver, clock):
    smtp.refusals = {"full@acme.example": ["452 Mailbox full"] * 6}
    outbox.queue_mail(["full@acme.example"], "Hello", "Text")
    for _ in range(7):
        wait(clock, deliver, minutes=15)
    assert [mail["Subject"].split()[0] for mail in smtp.to(admin.email)] == ["[P2]", "[Resolved]"]
    assert len(smtp.to("full@acme.example")) == 1


def test_bounced_customer_mail_is_an_alert_until_it_is_resent_to_the_right_address(
    pipeline, customer, smtp, admin, deliver
):
    smtp.refusals = {"opps@acme.example": ["550 No such user"]}
    customer.contacts = ["cfo@acme.example", "opps@acme.example"]
    message = outbox.queue_mail(customer.contacts, "Breach", "Text", customer=customer)
    deliver()
    assert len(smtp.to(admin.email)) == 1
    assert "opps@acme.example (550)" in Alert.objects.unresolved().get(kind="mail_failed").summary
    assert not checks.trouble()

    customer.contacts = ["cfo@acme.example", "ops@acme.example"]
    customer.save()
    resend(Message.objects.get(pk=message.pk), "ana")
    deliver()
    assert [mail.envelope for mail in smtp.received if mail["Subject"] == "Breach"] == [
        ["cfo@acme.example"],
        ["ops@acme.example"],
    ]
    assert not Alert.objects.unresolved().exists()


def test_a_copy_goes_to_todays_contacts_and_a_double_click_makes_one(customer, smtp, deliver):
    message = outbox.queue_mail(["left@acme.example"], "Hello", "Text", customer=customer)
    deliver()
    message.refresh_from_db()
    assert resend(message, "ana") == resend(message, "ana")
    deliver()
    assert [mail.envelope for mail in smtp.received] == [["left@acme.example"], ["ops@acme.example"]]
