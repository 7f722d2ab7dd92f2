from playwright.sync_api import expect

from tests.factories import audited, days_ago
from tests.incidents.timeline import established_sla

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
