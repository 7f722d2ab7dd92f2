"""What staff do about an incident, and what the customer sees of it."""

from datetime import timedelta

import pytest

from accounts.models import Customer, LogEntry
from monitoring.alerting import failed_mail
from monitoring.alerting.holds import end_due_holds
from monitoring.contracts.pipelines import rename_pipeline
from monitoring.contracts.slas import update_sla
from monitoring.models.incidents import Notice
from tests.factories import TODAY
from tests.incidents.timeline import established_sla, words

C = "/api/v1/customers/acme/"
STEP = {"action": "Replace the scanner", "owner": "Field team", "due_on": str(TODAY + timedelta(days=2))}


@pytest.fixture
def breach(timeline, pipeline):
    established_sla(pipeline)
    timeline.ids = timeline.audit(6, 12)
    timeline.address = f"{C}incidents/{timeline.incidents[0].pk}/"
    timeline.notice = f"{C}notices/{Notice.objects.get().pk}/"
    return timeline


def test_the_customer_reads_the_plan_and_timeline_but_no_note_or_author(breach, api, customer, signed_in):
    staff, reader = api("reviewer"), api("customer", customer)
    assert reader.get(C + "incidents/").json()["results"][0]["plan"] is None
    breach.wait(hours=2)
    assert (
        staff.put(breach.address + "plan/", {"summary": "A bad scanner.", "steps": [STEP]}).status_code == 200
    )
    staff.post(breach.address + "updates/", {"text": "Found it.", "state": "identified"})
    staff.post(breach.address + "updates/", {"text": "Part ordered.", "notify": False})
    assert staff.post(breach.address + "notes/", {"text": "Blame the intern"}).status_code == 201
    breach.work()

    (incident,) = reader.get(C + "incidents/?state=identified").json()["results"]
    assert (incident["pipeline"], incident["sla"], incident["resolved_at"]) == ("invoices", "accuracy", None)
    assert incident["plan"]["steps"] == [{**STEP, "done": False}]
    assert [update["text"] for update in incident["updates"][2:]] == ["Found it.", "Part ordered."]
    assert breach.labels[1:] == ["Incident update (investigating)", "Incident update (identified)"]
    assert "Replace the scanner: Field team, by 19 June 2026" in words(breach.mail[1])

    pages = signed_in("customer", customer)
    seen = [str(incident), *map(words, breach.mail)]
    seen += [
        pages.get(path).text
        for path in ("/customers/acme/incidents/", breach.incidents[0].get_absolute_url())
    ]
    assert not any("intern" in text or "reviewer test" in text for text in seen)
    assert reader.get(breach.address + "notes/").status_code == reader.get(C + "notices/").status_code == 403
    assert reader.post(breach.address + "updates/", {"text": "x"}).status_code == 403
    assert staff.get(breach.address + "notes/").json()["results"][0]["text"] == "Blame the intern"


def test_neither_an_outsider_nor_an_sla_made_internal_shows_the_incident(
    breach, api, signed_in, customer, outsider
):
    theirs = breach.address.replace("acme", "other")
    for address in (breach.address, theirs):
        assert api("customer", outsider).get(address).status_code == 404
    assert "missed the" not in signed_in("customer", outsider).get("/customers/other/incidents/").text
    assert "missed the" in signed_in("customer", customer).get("/customers/acme/statements/").text

    update_sla(breach.incidents[0].sla, actor="test", internal=True)
    assert api("customer", customer).get(C + "incidents/").json()["results"] == []
    assert "missed the" not in signed_in("customer", customer).get("/customers/acme/incidents/").text
    breach.wait(hours=2)
    assert breach.mail == []


def test_news_during_the_hold_travels_with_the_notice(breach, api):
    api().put(breach.address + "plan/", {"steps": [STEP]})
    api().post(breach.address + "updates/", {"text": "Found it."})
    breach.work()
    assert breach.mail == []
    breach.wait(hours=2)
    (mail,) = breach.mail
    assert "Found it." in words(mail) and STEP["action"] in words(mail) and "will follow" not in words(mail)


def test_a_preview_is_what_gets_sent_and_stores_nothing(breach, api):
    breach.wait(hours=2)
    update = {"text": "Fix deployed.", "state": "monitoring"}
    preview = api().post(breach.address + "updates/preview/", update).json()
    breach.work()
    assert (breach.states, len(breach.mail)) == (["investigating"], 1)
    api().post(breach.address + "updates/", update)
    breach.work()
    assert preview["subject"] == breach.mail[1]["Subject"]
    assert preview["text"].split() == words(breach.mail[1]).split()


def test_staff_send_held_mail_sooner_and_only_once(breach, api):
    assert "formal notice" in api().get(breach.notice).json()["text"]
    assert [api("reviewer").post(breach.notice + "send/").status_code for _ in range(2)] == [200, 400]
    breach.work()
    assert len(breach.mail) == 1
    breach.wait(hours=2)
    assert len(breach.mail) == 1 and api().get(C + "notices/").json()["results"][0]["state"] == "sent"
    assert api().post(breach.notice + "cancel/", {"reason": "Too late"}).status_code == 400


def test_cancelled_mail_needs_a_reason_and_brings_no_resolution_mail(breach, api):
    assert api().post(breach.notice + "cancel/", {"reason": " "}).status_code == 400
    assert api().post(breach.notice + "cancel/", {"reason": "Told by phone"}).json()["state"] == "cancelled"
    breach.days(3, 130, 130)
    breach.wait(hours=2)
    assert (breach.states, breach.mail) == (["resolved"], [])
    assert "Told by phone" in LogEntry.objects.get(action="mail.cancel").summary


def test_mail_due_with_no_server_goes_only_when_staff_release_it(breach, api, settings, signed_in):
    server, settings.EMAIL_URL = settings.EMAIL_URL, ""
    breach.wait(hours=2)
    assert "Unsent: no mail server" in signed_in("reviewer").get("/staff/incidents/").text
    settings.EMAIL_URL = server
    breach.wait(days=5)
    breach.audit(0, 8)
    assert breach.mail == []
    api().post(breach.notice + "send/")
    breach.work()
    (mail,) = breach.mail
    assert "is 30.00%" in words(mail) and "will follow by 23 June" in words(mail)


def test_mail_waits_for_a_customer_without_contacts(breach, django_assert_num_queries):
    Customer.objects.update(contacts=[])
    breach.wait(hours=2)
    with django_assert_num_queries(1):
        end_due_holds()
    Customer.objects.update(contacts=["ops@acme.example"])
    breach.wait(minutes=1)
    assert len(breach.mail) == 1


def test_a_missing_plan_and_an_overdue_step_raise_an_alert(breach, api):
    breach.wait(hours=2)
    breach.wait(hours=21)
    assert breach.alerts("plan") == []
    breach.wait(hours=2)
    assert "has no remediation plan" in breach.alerts("plan")[0].summary
    api().put(breach.address + "plan/", {"steps": [STEP]})
    breach.wait(days=1)
    assert breach.alerts("plan") == []
    breach.wait(days=1)
    assert "1 overdue step" in breach.alerts("plan")[0].summary

    reply = api().put(breach.address + "plan/", {"steps": [{**STEP, "due_on": "2026-06-25"}]}).json()
    assert breach.alerts("plan") == []
    assert "has moved from 19 June 2026 to 25 June 2026" in reply["updates"][-1]["text"]


def test_a_withdrawal_needs_corrected_data_and_sends_a_correction(breach, api, customer, signed_in):
    breach.wait(hours=2)
    withdrawal = breach.address + "withdraw/", {"reason": "The labels of another batch were uploaded."}
    assert "still show this breach" in api().post(*withdrawal).json()["detail"]
    breach.relabel(breach.ids, right=True)
    assert api().post(*withdrawal).json()["state"] == "withdrawn"
    assert api().post(*withdrawal).status_code == 400
    breach.wait(days=1)
    assert breach.labels[1:] == ["Correction, incident withdrawn"] and "another batch" in words(
        breach.mail[1]
    )
    assert breach.states == ["withdrawn"] and breach.alerts("sla_breached") == []
    assert "Open incident" not in signed_in("customer", customer).get("/customers/acme/incidents/").text


@pytest.mark.parametrize("refusal", ["452 Mailbox full", "550 No such user"])
def test_a_notice_that_reached_only_some_contacts_is_corrected_and_never_resent(breach, api, refusal):
    Customer.objects.update(contacts=["ops@acme.example", "cfo@acme.example"])
    breach.smtp.refusals = {"cfo@acme.example": [refusal]}
    breach.wait(hours=2)
    breach.relabel(breach.ids, right=True)
    api().post(breach.address + "withdraw/", {"reason": "Wrong file."})
    breach.wait(hours=1)
    assert breach.labels == ["Service level incident", "Correction, incident withdrawn"]
    assert len(breach.smtp.to("cfo@acme.example")) == 1
    assert api().post(f"/api/v1/outbox/{Notice.objects.first().message_id}/resend/").status_code == 400
    failed_mail.clear_settled()
    assert breach.alerts("mail_failed") == []


def test_an_update_posted_twice_is_mailed_once_and_its_copy_yields_to_later_news(breach, api):
    breach.wait(hours=2)
    for _ in range(2):
        api().post(breach.address + "updates/", {"text": "Found it.", "state": "identified"})
    breach.work()
    assert len(breach.mail) == breach.incidents[0].updates.count() == 2
    copy = api().post(f"/api/v1/outbox/{Notice.objects.last().message_id}/resend/").json()
    api().post(breach.address + "updates/", {"text": "Fixed it."})
    breach.work()
    assert "later news" in api().post(f"/api/v1/outbox/{copy['id']}/resend/").json()["detail"]


def test_a_real_breach_cannot_be_withdrawn_or_resolved_by_hand(breach, api):
    breach.audit(130, 130)
    assert api().post(breach.address + "withdraw/", {"reason": "All fine now"}).status_code == 400
    assert api().post(breach.address + "updates/", {"text": "Over", "state": "resolved"}).status_code == 400


def test_a_bad_plan_is_refused_with_its_cause(breach, api):
    for steps, cause in (
        ([], "at least one step"),
        ([STEP, STEP], "same words"),
        ([{**STEP, "due_on": "soon"}], "due_on"),
        ([{**STEP, "Done": True}], "Done"),
        ([{**STEP, "action": str(number)} for number in range(31)], "30"),
        ("do it", "list"),
    ):
        reply = api().put(breach.address + "plan/", {"steps": steps})
        assert reply.status_code == 400 and cause in reply.json()["detail"]


def test_users_text_stays_text_in_mail_and_pages(breach, api, pipeline, customer, signed_in):
    rename_pipeline(pipeline, "<a href=x>\r\nBcc: spy@other.example", actor="test")
    api().put(
        breach.address + "plan/", {"summary": "<a href=x>", "steps": [{**STEP, "action": "<a href=x>"}]}
    )
    breach.wait(hours=2)
    (mail,) = breach.mail
    assert mail.envelope == ["ops@acme.example"] and mail["Bcc"] is None and "<a href=x>" in words(mail)
    page = signed_in("customer", customer).get(breach.incidents[0].get_absolute_url()).text
    for html in (mail.get_body("html").get_content(), page):
        assert "<a href=x>" not in html and "&lt;a href=x&gt;" in html
