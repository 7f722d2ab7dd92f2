from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.timezone import now

from monitoring.alerting import triage
from monitoring.alerting.alerts import clear_alert
from monitoring.alerting.statistics import statistics
from monitoring.charts.alerts import volume_chart
from monitoring.contracts.pipelines import create_pipeline
from monitoring.models.alerts import Alert, AlertKind, Silence
from monitoring.models.outbox import Message
from tests.browser import valid
from tests.factories import TODAY, add_sla, audited, days_ago, predict, prediction, settle

API = "/api/v1/alerts/"


@pytest.fixture
def theirs(outsider):
    return create_pipeline(outsider, "invoices", "Invoices", actor="test")


def test_the_list_filters(finding, theirs, api):
    first, second, third = finding("a", "P1"), finding("b"), finding("c", on=theirs)
    system = finding("mail", kind="delivery_failing", on=None)
    triage.acknowledge([second], "ana")
    client = api("reviewer")

    def found(query):
        return [Alert(pk=row["id"]) for row in client.get(f"{API}?{query}").json()["results"]]

    assert found("") == found("state=active") == found("owner=nobody") == [first, second, third, system]
    assert found("customer=acme&pipeline=invoices") == [first, second]
    assert found("priority=P2&state=open&kind=drift") == [third]
    assert client.get(f"{API}?priority=P9").status_code == 400
    row = client.get(API).json()["results"][0]
    assert [row[key] for key in ("priority", "state", "kind", "signals", "customer")] == [
        "P1",
        "open",
        "drift",
        ["a"],
        "acme",
    ]


def test_every_action_by_api_leaves_its_history(finding, api, admin):
    client, url = api("reviewer"), f"{API}{finding().pk}/"
    steps = [
        ("acknowledge", {}, {"state": "acknowledged"}),
        ("assign", {"owner": admin.email}, {"owner": admin.email}),
        ("comment", {"text": "Looking."}, {}),
        ("check", {"steps": ["segment", "data_quality"]}, {"checked": ["data_quality", "segment"]}),
        ("snooze", {"until": "2026-06-20"}, {"state": "snoozed", "snoozed_until": "2026-06-20"}),
        (
            "resolve",
            {"decision": "retrain", "model_version": "v2"},
            {"state": "resolved", "model_version": "v2"},
        ),
        ("reopen", {}, {"state": "open", "decision": "", "model_version": ""}),
    ]
    for action, body, expected in steps:
        assert client.post(f"{url}{action}/", body).json().items() >= expected.items()
    history = client.get(url).json()["history"]
    assert [event["actor"] for event in history] == ["", *["token reviewer test"] * len(steps)]


@pytest.mark.parametrize(
    ("action", "body", "field"),
    [
        ("resolve", {"decision": "retrain"}, "model_version"),
        ("resolve", {"decision": "shrug"}, "decision"),
        ("snooze", {"until": str(TODAY)}, "until"),
        ("snooze", {"until": "9999-12-31"}, "until"),
        ("assign", {"owner": "customer@acme.example"}, "owner"),
        ("assign", {"owner": ["x"]}, "owner"),
        ("check", {"steps": [{}]}, "steps"),
        ("comment", {"text": " "}, "text"),
        ("acknowledge", {"alerts": [2**62]}, "alerts"),
    ],
)
def test_bad_actions_name_the_field_and_change_nothing(
    finding, api, signed_in, customer, action, body, field
):
    signed_in("customer", customer)
    alert = finding()
    reply = api().post(f"{API}{action}/", {"alerts": [alert.pk], **body})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, field)
    assert alert.history.count() == 1


def test_a_bulk_action_changes_all_or_none(finding, api):
    ids = [finding("a").pk, finding("accuracy", kind="sla_at_risk").pk]
    assert api().post(f"{API}accept/", {"alerts": ids}).status_code == 400
    assert Alert.objects.unresolved().count() == 2
    body = {"alerts": ids, "decision": "false_alarm"}
    assert [row["id"] for row in api().post(f"{API}resolve/", body).json()["changed"]] == ids
    assert api().post(f"{API}resolve/", body).json() == {"changed": []}


def test_real_drift_is_charted_and_can_be_accepted(pipeline, signed_in):
    records = [
        prediction(day=days_ago(age), features={"pages": n % 5 + (20 if age < 8 else 0)})
        for age in range(30)
        for n in range(30)
    ]
    predict(pipeline, records)
    settle(pipeline)
    alert, client = Alert.objects.get(subject="features.pages"), signed_in("reviewer")
    assert "chart-plot" in client.get(alert.get_absolute_url()).text
    client.post("/staff/alerts/act/", {"do": "accept", "alerts": alert.pk})
    settle(pipeline)
    alert = Alert.objects.get(subject="features.pages")
    assert (alert.state, alert.decision, alert.owner) == ("resolved", "expected", client.user)


@pytest.mark.parametrize(
    ("right", "total", "verdict"),
    [(198, 200, "better"), (162, 200, "unproven"), (100, 200, "worse"), (5, 5, "waiting")],
)
def test_a_roll_back_is_judged_on_its_own_new_predictions(
    pipeline, finding, api, signed_in, clock, right, total, verdict
):
    add_sla(pipeline)
    audited(pipeline, days_ago(9), 100, 100, model_version="v1")
    audited(pipeline, days_ago(2), 160, 200, model_version="v2")
    alert = finding(started_on=days_ago(10))
    triage.resolve([alert], "ana", "roll_back", "v1")
    clock.shift(timedelta(days=2))
    audited(pipeline, days_ago(1), right, total, model_version="v1")
    settle(pipeline)
    proof = api().get(f"{API}{alert.pk}/").json()["proof"]
    assert (proof["before"]["display"], proof["before"]["documents"]) == ("80.00%", 200)
    assert (proof["after"]["value"], proof["after"]["documents"], proof["verdict"]) == (
        right / total,
        total,
        verdict,
    )
    assert proof["after"]["display"] in signed_in().get(alert.get_absolute_url()).text


def test_the_queue_is_ordered_by_priority_then_age_with_a_pipelines_alerts_together(
    finding, theirs, signed_in, clock
):
    for subject, priority, options in [
        ("a", "P3", {}),
        ("b", "P2", {}),
        ("c", "P2", {"on": theirs}),
        ("d", "P2", {}),
        ("e", "P1", {}),
        ("f", "P2", {}),
    ]:
        last = finding(subject, priority, **options)
        clock.shift(timedelta(minutes=1))
    triage.snooze([last], "ana", TODAY + timedelta(days=1))
    client = signed_in("reviewer")

    def groups(query):
        return [
            "".join(a.subject for a in group)
            for group in client.get(f"/staff/alerts/?{query}").context["groups"]
        ]

    assert groups("") == groups("customer=&priority=&page=9") == ["e", "bd", "c", "a"]
    assert groups("state=snoozed") == ["f"] and groups("customer=other") == ["c"]
    assert groups("priority=urgent") == []


def test_the_queue_costs_the_same_number_of_queries_at_any_length(finding, theirs, signed_in):
    client, counts = signed_in("reviewer"), []
    for size in (1, 1, 30):
        for number in range(size):
            triage.acknowledge([finding(f"{size} {number}", on=theirs)], client.user)
        with CaptureQueriesContext(connection) as queries:
            client.get("/staff/alerts/")
        counts.append(len(queries))
    assert counts[1] == counts[2]


@pytest.mark.parametrize("kind", AlertKind.values)
def test_every_kind_has_a_page_on_which_text_stays_text(finding, pipeline, signed_in, kind):
    alert = finding("features.<a href=x>", kind=kind, on=None if kind == "delivery_failing" else pipeline)
    client = signed_in("reviewer")
    for url in (alert.get_absolute_url(), "/staff/alerts/", "/staff/outbox/"):
        text = client.get(url).text
        assert "&lt;a href=x&gt;" in text and "<a href=x>" not in text


def test_a_page_action_reports_a_refusal_and_never_leaves_the_site(finding, signed_in):
    body = {"do": "resolve", "alerts": finding().pk, "decision": "retrain", "next": "//other.example/"}
    reply = signed_in().post("/staff/alerts/act/", body, follow=True)
    assert reply.redirect_chain == [("/staff/alerts/", 302)] and "Name the model version" in reply.text


def test_statistics_count_false_alarms_among_decided_alerts(finding, pipeline, api, signed_in, clock):
    finding("long ago")
    clock.shift(timedelta(days=30))
    alerts = [finding(name) for name in "abcd"] + [finding("sla", "P1", "sla_breached")]
    for alert, decision in zip(alerts, ["false_alarm", "expected", "fixed_feed"], strict=False):
        clock.shift(timedelta(minutes=10))
        triage.resolve([alert], "ana", decision)
    clear_alert(pipeline, "drift", "d")
    reply = api().get(f"{API}statistics/").json()
    drift, breach = reply["rules"]
    assert (reply["total"]["alerts"], reply["by_day"][str(now().date())]) == (5, {"P1": 1, "P2": 4})
    assert (drift["alerts"], drift["median_seconds_to_acknowledge"], drift["false_alarm_share"]) == (
        4,
        1200,
        1 / 3,
    )
    assert breach["false_alarm_share"] is None
    assert "20 minutes" in signed_in().get("/staff/alerts/statistics/").text
    valid(volume_chart(statistics(30)))


def test_silences_by_api_and_page(finding, pipeline, theirs, api, signed_in):
    body = {
        "customer": "acme",
        "pipeline": "invoices",
        "reason": "Release",
        "ends_at": "2026-06-18T00:00:00Z",
    }
    for wrong in (
        {"customer": None},
        {"reason": ""},
        {"kind": "nothing"},
        {"ends_at": "2026-06-01T00:00:00Z"},
    ):
        assert api().post("/api/v1/silences/", body | wrong).status_code == 400
    silence = api("reviewer").post("/api/v1/silences/", body).json()
    assert silence["author"] == "token reviewer test"
    finding(), finding(on=theirs)
    assert [message.customer.slug for message in Message.objects.all()] == ["other"]
    client = signed_in("reviewer")
    assert client.get("/staff/alerts/").text.count(">Silenced<") == 1
    api().post(f"/api/v1/silences/{silence['id']}/end/")
    client.post(
        "/staff/alerts/silences/", {"pipeline": theirs.pk, "reason": "Move", "ends_at": "2026-06-18T09:00"}
    )
    assert Silence.objects.get(ends_at__gt=now()).customer == theirs.customer
    assert "Move" in client.get("/staff/alerts/silences/").text


def test_a_reviewer_clears_twenty_alerts_by_keyboard(browse, finding, theirs):
    for number in range(20):
        finding(f"features.f{number}", **({"on": theirs} if number >= 8 else {}))
    page = browse("reviewer")
    page.goto("/staff/alerts/")

    def keys(text, then="Enter"):
        page.keyboard.type(text)
        with page.expect_navigation():
            page.keyboard.press(then)

    keys("j", then="a")
    keys("r2v13")
    keys("s", then="Control+Enter")
    keys("")
    keys("cThe scanner is back.", then="Control+Enter")
    keys("r1")
    keys("", then="u")
    keys("xjxr6")
    keys("gr5")
    keys("*r4")

    assert page.get_by_text("Nothing to triage").is_visible()
    alerts = list(Alert.objects.order_by("id"))
    expected = ["retrain", "", "fixed_feed", *["false_alarm"] * 2, *["expected"] * 3, *["add_feature"] * 12]
    assert [alert.decision for alert in alerts] == expected
    assert (alerts[0].model_version, alerts[1].state) == ("v13", "snoozed")
    assert alerts[2].history.get(action="commented").text == "The scanner is back."
