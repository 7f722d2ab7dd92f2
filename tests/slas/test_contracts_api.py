import pytest

from accounts.models import LogEntry
from tests.factories import add_sla, audited, current, days_ago, label, predict, prediction, settle

C = "/api/v1/customers/acme/"
P = C + "pipelines/invoices/"


def test_a_pipeline_and_an_sla_need_little(api, customer):
    admin = api()
    body = {"slug": "invoices", "name": "Invoices", "fields": {"total": {"match": "money"}}}
    assert admin.post(C + "pipelines/", body).status_code == 201
    assert admin.post(C + "pipelines/", body).json()["errors"][0]["field"] == "slug"
    created = admin.post(P + "slas/", {"slug": "accuracy", "target": "0.95"})
    assert created.status_code == 201
    defaults = {"metric": "field_accuracy", "target": "0.95", "window_days": 30, "effective_from": None}
    assert created.json().items() >= defaults.items()

    pipeline = customer.pipelines.get()
    audited(pipeline, days_ago(0), 1899, 1999)
    assert admin.get(P).json().items() >= {"predictions": 1999, "up_to_date": False}.items()
    settle(pipeline)
    assert admin.get(P).json()["up_to_date"] is True
    assert admin.get(P).json()["fields"]["total"]["match"] == "money"
    reading = api("customer", customer).get(P + "slas/accuracy/").json()["current"]
    expected = {"status": "breached", "display": "94.99%", "correct": 1899, "total": 1999, "stale": False}
    assert reading.items() >= expected.items()
    assert reading["interval"] == pytest.approx([0.939, 0.959], abs=0.001)


@pytest.mark.parametrize(
    ("terms", "field", "hint"),
    [
        ({"target": "95"}, "target", "0.95"),
        ({"target": "-1", "metric": "mae"}, "target", "negative"),
        ({"target": "NaN"}, "target", "number"),
        ({"target": "1234", "metric": "latency_p95"}, "target", "3 significant"),
        ({"window_days": 0}, "window_days", "366"),
        ({"fields": ["Totl"]}, "fields", "“total”"),
        ({"metric": "overrun_rate"}, "overrun_limit", "late"),
        ({"metric": "error_rate", "basis": "delivered"}, "basis", "no meaning"),
        (
            {"credit_tiers": [{"threshold": "0.97", "percent": "5"}]},
            "credit_tiers",
            "while the target is met",
        ),
        ({"windowdays": 7}, "windowdays", "window_days"),
    ],
)
def test_senseless_terms_are_refused_with_a_hint(api, pipeline, terms, field, hint):
    predict(pipeline, [prediction()])
    reply = api().post(P + "slas/", {"slug": "a", "target": "0.95", **terms})
    assert reply.status_code == 400
    [error] = reply.json()["errors"]
    assert error["field"] == field
    assert hint in error["message"]
    assert not pipeline.slas.exists()


def test_history_has_every_date_and_comes_in_pages(api, pipeline):
    add_sla(pipeline, min_documents=1)
    audited(pipeline, days_ago(2), 1, 2)
    settle(pipeline)
    url = P + "slas/accuracy/history/"
    assert [row["display"] for row in api().get(url).json()["results"]] == ["50.00%"] * 3
    first = api().get(url, {"from": days_ago(802), "to": "9999-12-31"}).json()
    assert len(first["results"]) == 800
    assert {(row["status"], row["value"]) for row in first["results"]} == {("no_data", None)}
    rest = api().get(first["next"]).json()
    assert ([row["date"] for row in rest["results"]], rest["next"]) == (
        [str(days_ago(n)) for n in (2, 1, 0)],
        None,
    )
    assert api().get(url, {"from": "yesterday"}).status_code == 400


def test_a_customer_never_learns_of_an_internal_sla(api, pipeline, customer):
    add_sla(pipeline)
    add_sla(pipeline, "stretch", "0.99", internal=True)
    client = api("customer", customer)
    assert [sla["slug"] for sla in client.get(P + "slas/").json()["results"]] == ["accuracy"]
    assert {client.get(f"{P}slas/stretch/{tail}").status_code for tail in ("", "history/", "terms/")} == {404}


def test_predictions_from_before_an_sla_began_do_not_count(pipeline):
    sla = add_sla(pipeline, effective_from=days_ago(3))
    audited(pipeline, days_ago(4), 0, 5)
    audited(pipeline, days_ago(3), 5, 5)
    assert (current(sla).total, sla.readings.first().date) == (5, days_ago(3))


def test_new_terms_leave_earlier_readings_alone(api, pipeline):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(5), 93, 100)
    reply = api().post(P + "slas/accuracy/terms/", {"target": "0.9"}).json()
    [effect] = reply["effects"]
    assert (effect["before"]["status"], effect["after"]["status"], effect["restated_days"]) == (
        "breached",
        "met",
        0,
    )
    assert current(sla).status == "met"
    assert [reading.status for reading in sla.readings.all()] == ["breached"] * 5 + ["met"]
    assert [row["target"] for row in api().get(P + "slas/accuracy/terms/").json()["results"]] == [
        "0.95",
        "0.9",
    ]
    assert LogEntry.objects.filter(action="terms.set", actor="token admin test").count() == 1


def test_a_backdated_change_needs_consent(api, pipeline):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(5), 93, 100)
    url, change = P + "slas/accuracy/terms/", {"target": "0.9", "effective_from": days_ago(3)}
    refused = api().post(url, change)
    assert (refused.status_code, refused.json()["effects"][0]["changed_verdicts"]) == (409, 3)
    assert api().post(url + "?dry_run=true&restate=true", change).json()["saved"] is False
    assert (current(sla).status, sla.versions.count()) == ("breached", 1)
    assert api().post(url + "?restate=true", change).json()["saved"] is True
    settle(pipeline)
    assert [reading.status for reading in sla.readings.all()] == ["breached"] * 2 + ["met"] * 4


def test_a_match_rule_applies_to_predictions_from_its_date(api, pipeline):
    sla = add_sla(pipeline, min_documents=1)
    predict(pipeline, [prediction("old", days_ago(1)), prediction("new", days_ago(0))])
    label(pipeline, {"old": {"total": "$10"}, "new": {"total": "$10"}})
    assert current(sla).correct == 0
    hints = api().get(P + "format-mismatches/").json()["results"]
    assert hints == [{"field": "total", "match": "money", "count": 2}]
    assert api().post(P + "match-rules/", {"fields": {"total": {"match": "money"}}}).json()["saved"] is True
    assert current(sla).correct == 1
    assert (
        "text, exact"
        in api().post(P + "match-rules/", {"fields": {"total": {"match": "cash"}}}).json()["detail"]
    )


@pytest.mark.parametrize(
    "scope",
    [
        {"first_day": "2026-06-15", "last_day": "2026-06-15"},
        {"document_class": "fax"},
        {"feature": "language", "feature_value": "FR"},
    ],
)
def test_an_exclusion_shows_the_figure_both_ways_and_can_be_lifted(api, pipeline, customer, scope):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(3), 99, 100, features={"language": "en"})
    audited(pipeline, days_ago(2), 51, 100, features={"language": "fr"}, document_class="fax")
    body = {"reason": "Agreed on the call", **scope}
    assert api().post(P + "exclusions/", body).status_code == 409
    assert api().post(P + "exclusions/?restate=true", body).status_code == 200
    reading = current(sla)
    assert (reading.display, reading.display_without_exclusions, reading.excluded) == (
        "99.00%",
        "75.00%",
        100,
    )
    [seen] = api("customer", customer).get(P + "exclusions/").json()["results"]
    assert seen["reason"] == "Agreed on the call"
    assert api().delete(f"{P}exclusions/{seen['id']}/?restate=true").status_code == 200
    assert (current(sla).display, current(sla).excluded) == ("75.00%", 0)


def test_an_exclusion_of_everything_is_refused(api, pipeline):
    assert (
        api().post(P + "exclusions/", {"reason": "All of it", "first_day": "2026-01-01"}).status_code == 400
    )


def test_an_ended_sla_keeps_its_history_and_gets_no_new_readings(api, pipeline, clock):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(1), 1, 1)
    last = days_ago(0)
    assert api().patch(P + "slas/accuracy/", {"ends_on": last}).json()["saved"] is True
    clock.shift(3 * 86400)
    assert (current(sla).date, sla.readings.count()) == (last, 2)
