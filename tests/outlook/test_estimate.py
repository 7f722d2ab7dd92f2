from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse
from scipy.special import expit

from monitoring.models.alerts import AlertKind
from monitoring.outlook import estimates, samples
from operations.models import SHORTEST_RETENTION
from operations.retention import drop_expired, set_retention
from tests.factories import add_sla, audited, days_ago, label, predict, prediction, settle

URL = "/api/v1/customers/acme/pipelines/invoices/estimate/"
PAGE = "/staff/customers/acme/pipelines/invoices/estimate/"


def scan(pipeline, ages, quality, *, a_day=30, seed=0):
    """Stores documents whose confidence misses half of what a poor scan does. Gives their true values."""
    random = np.random.default_rng([seed, *ages])
    records, truths = [], {}
    for age in ages:
        for _ in range(a_day):
            sharpness = random.normal(quality, 1)
            seen = random.normal(2.5, 1.5, 3) + sharpness / 2
            right = random.random(3) < expit(seen + sharpness / 2)
            fields = {
                n: {"value": "a", "confidence": float(expit(s + 1))} for n, s in zip("xyz", seen, strict=True)
            }
            fields["note"] = {"value": None}
            record = prediction(
                day=days_ago(age), fields=fields, features={"sharpness": sharpness, "lang": "en"}
            )
            records.append(record)
            truths[record.id] = {"note": None, **{n: "ba"[int(r)] for n, r in zip("xyz", right, strict=True)}}
    predict(pipeline, records)
    return truths


def accuracy(truths):
    return np.mean([fields[name] == "a" for fields in truths.values() for name in "xyz"])


@pytest.fixture
def calibrated(pipeline):
    add_sla(pipeline, target="0.8")
    label(pipeline, scan(pipeline, range(7, 27), 0))
    return pipeline


def test_a_fall_is_estimated_and_alerted_with_no_label_from_the_bad_days(calibrated, api, signed_in):
    truths = scan(calibrated, range(7), -2, a_day=60)
    settle(calibrated)
    reply = api("reviewer").get(URL).json()
    assert reply["value"] == pytest.approx(accuracy(truths), abs=0.04)
    assert reply["interval"][0] < accuracy(truths) < reply["interval"][1] < 0.8
    alert = calibrated.alerts.get(kind=AlertKind.ESTIMATE)
    assert (alert.priority, alert.sla.current.status) == ("P2", "met")

    label(calibrated, truths)
    settle(calibrated)
    assert api("reviewer").get(URL).json() == reply
    latest = calibrated.estimates.last()
    assert (latest.value, latest.audited_documents) == (reply["value"], 420)
    assert latest.audited_value == pytest.approx(accuracy(truths))
    assert f"{reply['value']:.1%}" in signed_in("reviewer").get(PAGE).text


def test_the_alert_clears_after_three_good_days_and_not_on_silence(calibrated, clock):
    scan(calibrated, [6], -3, a_day=100)
    settle(calibrated)
    standing = calibrated.alerts.standing().filter(kind=AlertKind.ESTIMATE)
    for _ in range(4):
        clock.shift(timedelta(1))
        settle(calibrated)
    for day in range(3):
        assert standing.exists()
        clock.shift(timedelta(1))
        scan(calibrated, [0], 0.5, seed=day)
        settle(calibrated)
    assert not standing.exists()


def test_only_an_sla_whose_scope_fell_is_alerted(calibrated):
    add_sla(calibrated, "receipts", target="0.8", document_class="receipt")
    add_sla(calibrated, "lenient", target="0.3", fields=["x"])
    add_sla(calibrated, "strict", target="0.8", fields=["x"])
    scan(calibrated, range(7), -3)
    settle(calibrated)
    assert {alert.subject for alert in calibrated.alerts.filter(kind=AlertKind.ESTIMATE)} == {
        "accuracy",
        "strict",
    }


def test_poor_audits_alone_raise_no_estimate_alert(pipeline):
    add_sla(pipeline)
    audited(pipeline, days_ago(10), 150, 200)
    predict(pipeline, [prediction() for _ in range(200)])
    settle(pipeline)
    assert pipeline.estimates.last().value == pytest.approx(0.75, abs=0.01)
    assert not pipeline.alerts.filter(kind=AlertKind.ESTIMATE).exists()


def test_one_new_label_fits_nothing(calibrated, monkeypatch):
    truths = scan(calibrated, [1], 0) | scan(calibrated, [9], 0, a_day=1)
    settle(calibrated)
    monkeypatch.setattr(estimates, "Calibration", None)
    ids = list(truths)
    label(calibrated, {id: truths[id] for id in (ids[0], ids[-1])})
    settle(calibrated)
    assert calibrated.estimates.last().audited_documents == 1


def test_weights_undo_an_uneven_sample(pipeline, api):
    hard, easy = ([prediction(day=days_ago(10)) for _ in range(50)] for _ in range(2))
    predict(pipeline, [*hard, *easy, prediction()])
    label(pipeline, {record.id: {"total": "other"} for record in hard})
    label(pipeline, {record.id: {"total": "10.00"} for record in easy}, inclusion_probability=1 / 9)
    settle(pipeline)
    assert api().get(URL).json()["value"] == pytest.approx(0.9, abs=0.01)


def test_a_sample_is_bounded_and_ignores_cycles_in_the_feed(pipeline, monkeypatch):
    predict(pipeline, [prediction(features={"turn": n % 10}) for n in range(2000)])
    monkeypatch.setattr(samples, "MOST_DOCUMENTS", 200)
    turns = samples.predicted(pipeline, [(days_ago(0), days_ago(0))], []).trait("features.turn")
    assert np.abs(np.bincount(turns, minlength=10) - 20).max() <= 4


@pytest.mark.parametrize("query", ["", "?to=0001-01-01", "?from=0001-01-01&to=9999-12-31"])
def test_without_earlier_audits_the_reply_says_why(pipeline, api, query):
    reply = api().get(URL + query).json()
    assert reply["value"] is reply["interval"] is None
    assert "50 audited documents" in reply["reason"]


@pytest.mark.parametrize("query", ["?from=yesterday", "?from=2026-06-02&to=2026-06-01"])
def test_bad_dates_are_refused(pipeline, api, query):
    reply = api().get(URL + query)
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, "from")


def test_customers_never_see_it(pipeline, api, signed_in):
    assert api("customer", pipeline.customer).get(URL).status_code == 403
    assert signed_in("customer", pipeline.customer).get(PAGE).status_code == 403
    assert "No estimate yet" in signed_in().get(reverse("estimate", args=["acme", "invoices"])).text


def test_dates_whose_predictions_were_dropped_have_none(calibrated, api, clock):
    dates = f"?from={days_ago(10)}&to={days_ago(7)}"
    settle(calibrated)
    set_retention(calibrated.customer, SHORTEST_RETENTION, actor="test")
    clock.shift(timedelta(SHORTEST_RETENTION - 9))
    assert api().get(URL + dates).json()["value"] is not None
    drop_expired()
    reply = api().get(URL + dates).json()
    assert reply["value"] is None and "retention" in reply["reason"]
