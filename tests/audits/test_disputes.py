import pytest
from django.urls import reverse

from accounts.models import LogEntry
from tests.factories import add_sla, correct, current, days_ago, label, predict, prediction, settle

P = "/api/v1/customers/acme/pipelines/invoices/"
CLAIM = {"id": "a", "field": "total", "value": "11.00"}
DISPUTE = CLAIM | {"reason": "The stamp hides a 1."}


@pytest.fixture
def sla(pipeline):
    fields = {"total": "10.00", "secret": "x"}
    predict(pipeline, [prediction(id, days_ago(1), fields, url="https://intranet.example/") for id in "abc"])
    truths = {"a": {"total": "10.00", "secret": "y"}, "b": {"total": "70.00"}}
    label(pipeline, truths, reviewer="auditor@vendor.example")
    add_sla(pipeline, "hidden", internal=True)
    sla = add_sla(pipeline, fields=["total"])
    settle(pipeline)
    return sla


@pytest.fixture
def client(api, customer):
    return api("customer", customer)


def test_a_report_is_a_correction_and_never_a_label(sla, pipeline, client, clock):
    for value in ("11.00", "11.00", None, "11.00"):
        assert client.post(P + "reports/", CLAIM | {"value": value}).status_code == 201
    assert client.post(P + "reports/", CLAIM | {"id": "c"}).status_code == 201
    assert [report["value"] for report in client.get(P + "reports/").json()["results"]] == [
        "11.00",
        None,
        "11.00",
        "11.00",
    ]
    assert set(pipeline.corrections.values_list("source", flat=True)) == {"customer"}
    assert (current(sla).correct, current(sla).total) == (1, 2)


@pytest.mark.parametrize(
    "change",
    [
        {"id": "z"},
        {"field": "totl"},
        {"value": [1]},
        {"value": "x" * 5000},
        {"source": "hitl"},
        {"value": 1e200},
    ],
)
def test_a_bad_report_stores_nothing(sla, pipeline, client, change):
    assert client.post(P + "reports/", CLAIM | change).status_code == 400
    assert not pipeline.corrections.exists()


def test_a_customer_sees_only_the_errors_behind_a_visible_figure(sla, client, signed_in, customer):
    (error,) = client.get(P + "slas/accuracy/errors/").json()["results"]
    assert (error["id"], error["value"], error["true_value"]) == ("b", "10.00", "70.00")
    assert client.get(P + "slas/hidden/errors/").status_code == 404
    for role in ("customer", "admin"):
        browser, address = signed_in(role, customer), reverse("customer-errors", args=["acme"])
        page = browser.get(address, {"kind": "all"})
        assert {finding.field for finding in page.context["findings"]} == {"total"}
        assert "auditor" not in page.text and "intranet" not in page.text and "sla=hidden" not in page.text
        assert browser.get(address, {"sla": "hidden"}).status_code == 404


def test_errors_follow_the_basis(sla, pipeline, client):
    add_sla(pipeline, "delivered", basis="delivered", fields=["total"])
    correct(pipeline, {"a": {"total": "12.00"}, "b": {"total": "70.00"}})
    settle(pipeline)
    (error,) = client.get(P + "slas/delivered/errors/").json()["results"]
    assert (error["id"], error["value"]) == ("a", "12.00")


@pytest.mark.parametrize(("state", "right"), [("upheld", 0), ("rejected", 1)])
def test_a_ruling_decides_the_label(sla, client, api, state, right):
    number = client.post(P + "disputes/", DISPUTE).json()["dispute"]
    assert client.post(P + "disputes/", DISPUTE).status_code == 400
    assert current(sla).correct == 1
    address, ruling = f"{P}disputes/{number}/", {"state": state, "ruling": "Checked again."}
    assert client.post(address + "ruling/", ruling).status_code == 403
    assert api("reviewer").post(address + "ruling/", ruling).status_code == 200
    assert api("reviewer").post(address + "ruling/", ruling).status_code == 400
    assert current(sla).correct == right
    trail = client.get(address).json()
    assert (trail["state"], trail["audited_value"], trail["ruling"]) == (state, "10.00", "Checked again.")
    assert "reviewer" not in str(trail)
    assert LogEntry.objects.get(action=f"dispute.{state}").actor == "token reviewer test"


@pytest.mark.parametrize("change", [{"id": "c"}, {"field": "secret"}, {"value": "10.00"}, {"reason": " "}])
def test_only_a_visible_audit_can_be_disputed(sla, client, change):
    assert client.post(P + "disputes/", DISPUTE | change).status_code == 400


def test_staff_can_undo_neither_a_report_nor_an_upheld_dispute(sla, pipeline, client, api):
    client.post(P + "reports/", CLAIM)
    number = client.post(P + "disputes/", DISPUTE).json()["dispute"]
    api().post(f"{P}disputes/{number}/ruling/", {"state": "upheld", "ruling": "So it does."})
    latest = pipeline.uploads.order_by("-id")[:2]
    assert [api().post(f"{P}uploads/{upload.pk}/undo/").status_code for upload in latest] == [409, 409]


def test_another_customer_reaches_nothing(sla, client, api, outsider):
    number, stranger = client.post(P + "disputes/", DISPUTE).json()["dispute"], api("customer", outsider)
    for address in ("reports/", "disputes/", f"disputes/{number}/", "slas/accuracy/errors/"):
        assert stranger.get(P + address).status_code == stranger.post(P + address, DISPUTE).status_code == 404


def test_reporting_and_disputing_by_page(sla, pipeline, signed_in, customer):
    theirs, ours = signed_in("customer", customer), signed_in("reviewer")
    reports = reverse("customer-reports", args=["acme"])
    assert "Either give" in theirs.post(reports, CLAIM | {"value": ""}).text
    assert "no document with the id" in theirs.post(reports, CLAIM | {"id": "z"}).text
    assert "11.00" in theirs.post(reports, CLAIM, follow=True).text
    theirs.post(reverse("customer-dispute-new", args=["acme", "invoices"]) + "?id=b&field=total", DISPUTE)
    assert "The stamp hides" in ours.get(reverse("audit-queue")).text
    ruling = {"state": "upheld", "value": "10.00", "ruling": "It reads 10.00."}
    ours.post(reverse("dispute", args=[pipeline.disputes.get().pk]), ruling)
    assert current(sla).correct == 2
    trail = theirs.get(reverse("customer-disputes", args=["acme"])).text
    assert "It reads 10.00." in trail and "vendor.example" not in trail
