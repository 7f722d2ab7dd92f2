import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from monitoring.diagnosis.run import diagnose_due
from monitoring.models.outbox import Channel
from tests.factories import audited, days_ago
from tests.incidents.timeline import established_sla, words

expect.set_options(timeout=30_000)


def test_from_warning_to_recovery_as_reviewer_and_customer(browse, timeline, pipeline, customer):
    established_sla(pipeline, window_days=10)
    for age in (20, 15, 9):
        audited(pipeline, days_ago(age), 150, 150)
    timeline.audit(74, 80)
    dashboard = browse("customer", customer)
    dashboard.goto("/customers/acme/")
    expect(dashboard.get_by_role("main")).to_contain_text("At risk")
    expect(dashboard.get_by_label("Open incident")).to_have_count(0)

    reviewer = browse("reviewer")
    reviewer.on("dialog", lambda dialog: dialog.accept())
    reviewer.goto("/staff/incidents/")
    reviewer.get_by_role("link", name="Warning").click()
    reviewer.get_by_role("button", name="Send now").click()
    expect(reviewer.get_by_role("heading", level=1)).to_contain_text("Queued")
    timeline.work()

    timeline.audit(10, 30)
    assert "is breached" in timeline.pager.pages[-1]
    dashboard.reload()
    expect(dashboard.get_by_label("Open incident")).to_contain_text("Our remediation plan is due by 19 June")
    timeline.wait(hours=2)

    reviewer.goto("/staff/incidents/")
    reviewer.get_by_role("link", name="missed the 95% target").click()
    reviewer.get_by_role("link", name="Write the plan").click()
    for number, action in enumerate(["Replace the scanner", "Audit a fresh sample"], start=1):
        step = reviewer.get_by_role("group", name=f"Step {number}", exact=True)
        step.get_by_label("Step").fill(action)
        step.get_by_label("Owner").fill("Field team")
        step.get_by_label("Due").fill("2026-07-15")
    reviewer.get_by_role("button", name="Publish the plan").click()
    reviewer.get_by_label("New note").fill("The spare is in the basement.")
    reviewer.get_by_role("button", name="Add the note").click()
    reviewer.get_by_label("Update for the customer").fill("The new scanner is running.")
    reviewer.get_by_label("State").select_option("monitoring")
    reviewer.get_by_role("button", name="Preview").click()
    expect(reviewer.get_by_label("Preview")).to_contain_text("Subject: Incident update (monitoring)")
    assert timeline.states == ["investigating"]
    reviewer.get_by_role("button", name="Post the update").click()
    expect(reviewer.get_by_role("heading", level=1)).to_contain_text("Monitoring")

    dashboard.reload()
    dashboard.get_by_role("link", name="See the plan and timeline").click()
    expect(dashboard.get_by_role("row", name="Audit a fresh sample")).to_contain_text("15 Jul 2026")
    expect(dashboard.get_by_role("main")).to_contain_text("The new scanner is running.")
    expect(dashboard.get_by_role("main")).not_to_contain_text("basement")

    timeline.wait(days=9)
    timeline.days(3, 12, 12)
    timeline.wait(hours=2)
    reviewer.reload()
    expect(reviewer.get_by_role("heading", level=1)).to_contain_text("Resolved")
    dashboard.get_by_role("navigation", name="Main").get_by_role("link", name="Incidents").click()
    expect(dashboard.get_by_role("row", name="missed the 95% target")).to_contain_text("Resolved")
    expect(dashboard.get_by_label("Open incident")).to_have_count(0)
    assert timeline.labels == [
        "Early warning",
        "Service level incident",
        "Incident update (investigating)",
        "Incident update (monitoring)",
        "Incident resolved",
    ]


def test_from_the_slack_message_to_the_cause_a_decision_and_a_plan(browse, timeline, pipeline, slack):
    Channel.objects.filter(kind="slack").update(priorities=["P1", "P2"])
    established_sla(pipeline, window_days=10)
    for age in range(20, 0, -2):
        audited(pipeline, days_ago(age), 20 if age > 6 else 10, 20, model_version="v1" if age > 6 else "v2")
    timeline.work()
    diagnose_due(seconds=60)
    header, breach, *_ = slack.received[0]["blocks"]
    assert header["text"]["text"].startswith("[P1] Acme / Invoices")
    link = re.fullmatch(r"<(.+)\|Open P1 alert \d+>", breach["fields"][0]["text"])[1]

    reviewer = browse("reviewer")
    reviewer.goto(urlsplit(link).path)
    expect(reviewer.locator("#diagnosis")).to_contain_text("v2")
    reviewer.get_by_role("button", name="Resolve").click()
    reviewer.get_by_role("radio", name="Roll back").check()
    reviewer.get_by_role("textbox", name="Model version").fill("v1")
    reviewer.get_by_role("dialog").get_by_role("button", name="Resolve").click()

    step = reviewer.get_by_role("group", name="Step 1", exact=True)
    for field, value in {"Step": "Return to the last model", "Owner": "Models", "Due": "2026-06-18"}.items():
        step.get_by_label(field).fill(value)
    reviewer.get_by_role("button", name="Publish the plan").click()
    reviewer.get_by_role("link", name="See the cause").click()
    expect(reviewer.get_by_role("heading", name="Did v1 fix it?")).to_be_visible()
    timeline.wait(hours=2)
    assert "Return to the last model" in words(timeline.mail[0])
    assert list(timeline.pager.incidents.values()) == ["resolved"]
