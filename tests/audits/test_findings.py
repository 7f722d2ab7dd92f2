import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from accounts.models import LogEntry
from monitoring.audits.documents import search
from monitoring.audits.plans import set_plan
from monitoring.models.predictions import Prediction
from tests.audits.streams import audit, drawn, stream
from tests.browser import valid
from tests.factories import add_sla, correct, current, days_ago, label, predict, prediction, settle

P = "/api/v1/customers/acme/pipelines/invoices/"
PAGES = ["audits", "audit", "documents", "errors", "calibration"]
NASTY = "<a href=x>/&?#"


def url(name):
    return reverse(name, args=["acme", "invoices"])


def test_search_by_id_value_and_date(pipeline):
    predict(
        pipeline, [prediction("x-inv-1", days_ago(1)), prediction("inv-10", days_ago(2), {"name": "Müller"})]
    )
    predict(pipeline, [prediction("inv-1", days_ago(3))])

    def found(*query):
        return [Prediction.objects.get(pk=pk).document for pk in search(pipeline, *query)]

    assert found("inv-1") == ["inv-1", "inv-10", "x-inv-1"]
    assert found("müll") == found("inv", days_ago(2)) == ["inv-10"]
    assert found("%") == []


def test_a_document_shows_its_whole_history_as_text(pipeline, signed_in, api, clock):
    predict(pipeline, [prediction(NASTY, days_ago(1), {"items": "first try"})])
    predict(pipeline, [prediction(NASTY, days_ago(1), {"items": "second try"})], replace=True)
    label(pipeline, {NASTY: {"items": "first label"}})
    correct(pipeline, {NASTY: {"items": "<script>"}})
    client, sla = signed_in("reviewer"), add_sla(pipeline)
    assert current(sla).correct == 0
    change = {"field": "items", "value": "second try"}
    page = client.get(client.post(url("document"), change, query_params={"id": NASTY}).url).text
    assert all(words in page for words in ("first try", "second try", "first label", "&lt;script&gt;"))
    assert "<a href=x>" not in page
    assert current(sla).correct == 1
    assert LogEntry.objects.get(action="label.changed").actor == client.user.email
    record = api("reviewer").get(P + "document/", {"id": NASTY}).json()
    assert [len(record[part]) for part in ("predictions", "labels", "corrections")] == [2, 2, 1]
    assert client.get(url("document"), {"id": "nobody"}).status_code == 404


def test_errors_by_field_and_kind(pipeline, signed_in, api):
    predict(pipeline, [prediction("d", days_ago(1), {"a": "1", "b": None, "c": "3", "d": None, "e": "5"})])
    label(pipeline, {"d": {"a": "2", "b": "2", "c": None, "d": None, "e": "5"}})
    settle(pipeline)
    errors = api().get(P + "errors/").json()["results"]
    assert {e["field"]: e["result"] for e in errors} == {"a": "wrong", "b": "missed", "c": "invented"}
    page = signed_in().get(url("errors"), {"kind": "missed"}).context
    assert [(finding.field, finding.true_value) for finding in page["findings"]] == [("b", "2")]
    assert [(row.field, row.error_rate) for row in page["fields"]] == [("a", 1), ("b", 1), ("c", 1), ("e", 0)]


def test_calibration_is_weighted_back_to_all_documents(pipeline, signed_in, api):
    set_plan(pipeline, 100, actor="test")
    sla = add_sla(pipeline)
    stream(pipeline, days_ago(3), 500)
    audit(pipeline, sorted(drawn(pipeline))[:60])
    rows = {row["threshold"]: row for row in api().get(P + "calibration/").json()["thresholds"]}
    assert (
        rows[0]["delivered_accuracy"] == rows[0.3]["delivered_accuracy"] == pytest.approx(current(sla).value)
    )
    assert (rows[0.3]["review_load"], rows[0.31]["review_load"]) == pytest.approx((0, 0.05), abs=0.002)
    assert rows[0.31]["auto_approved_accuracy"] == 1
    assert rows[1]["auto_approved_accuracy"] is None
    page = signed_in().get(url("calibration")).context
    assert valid(page["threshold_chart"]) and valid(page["reliability_chart"])


def test_pages_work_when_empty_and_take_no_more_queries_when_full(pipeline, signed_in):
    client, counts = signed_in("reviewer"), []
    add_sla(pipeline)
    for size in (0, 3, 40):
        audit(pipeline, stream(pipeline, days_ago(1), size, f"size{size}"))
        with CaptureQueriesContext(connection) as queries:
            assert {client.get(url(name)).status_code for name in PAGES} == {200}
        counts.append(len(queries))
    assert counts[1] == counts[2]


@pytest.mark.parametrize(
    "query",
    [
        "first=x&date=x&margin=nan",
        "first=9999-12-31&last=0001-01-01",
        "field=no&kind=no&page=-1",
        "last=0001-01-01",
    ],
)
def test_bad_filters_are_named_and_break_nothing(pipeline, signed_in, query):
    add_sla(pipeline)
    client = signed_in()
    for page in (url("errors"), reverse("customer-errors", args=["acme"])):
        assert "errorlist" in client.get(f"{page}?{query}").text
    assert {client.get(f"{url(name)}?{query}").status_code for name in PAGES} == {200}
