from datetime import timedelta

import numpy as np
import pytest
from django.template import Context, Template

from monitoring.alerting.alerts import raise_alert
from monitoring.contracts.pipelines import create_pipeline
from monitoring.diagnosis import run
from monitoring.diagnosis.elsewhere import similar_alerts
from monitoring.diagnosis.findings import Kind
from monitoring.diagnosis.run import diagnose_due, report
from monitoring.drift.changes import add_change
from monitoring.evaluation.run import evaluate_due
from monitoring.models.alerts import AlertKind, Priority
from monitoring.models.outlook import Diagnosis
from tests.factories import add_sla, audited, correct, days_ago, label, predict, prediction, settle

FAULT_AGE = 6


def feed(pipeline, document, *, days=21, a_day=50):
    """`document(random, faulty)` gives a prediction's attributes and its true values."""
    random, records, truths = np.random.default_rng(3), [], {}
    for age in range(days):
        for _ in range(a_day):
            attributes, truth = document(random, age <= FAULT_AGE)
            records.append(prediction(day=days_ago(age), **attributes))
            if truth:
                truths[records[-1].id] = truth
    predict(pipeline, records)
    if truths:
        label(pipeline, truths)
    settle(pipeline)
    return records


def invoice(random, *, wrong=(), confidence=0.9, attributes=None, **features):
    names = ("date", "total", "vendor")
    usual = {"source": str(random.choice(["mail", "portal", "scanner"])), "ocr": random.normal(0.9, 0.03)}
    fields = {name: {"value": "a", "confidence": confidence + random.uniform(-0.1, 0.1)} for name in names}
    truth = {name: "b" if random.random() < (0.6 if name in wrong else 0.02) else "a" for name in names}
    return {"fields": fields, "features": usual | features, **(attributes or {})}, truth


def diagnosed(pipeline, **alert):
    diagnose_due(seconds=3600)
    findings = report(pipeline.alerts.get(**alert)).findings
    return findings, {answer.topic: answer for answer in findings.answers}


def drift_alert(pipeline, signal):
    return raise_alert(
        pipeline,
        AlertKind.DRIFT,
        signal,
        priority=Priority.P2,
        summary="It moved.",
        signals=[signal],
        started_on=days_ago(FAULT_AGE),
    )


def test_growing_errors_on_stable_inputs_are_concept_drift(pipeline, api):
    random = np.random.default_rng(0)
    add_sla(pipeline, "delay", "4", metric="mae", window_days=3)
    for day in range(1, 11):
        distances = random.gamma(3, 1.3, 400)
        late = np.abs(random.normal(size=400))
        late *= (2.0 if day < 8 else 4.4) / late.mean()
        records = [
            prediction(day=days_ago(10 - day), fields={"minutes": 15 + 3 * km}, features={"km": km})
            for km in distances.tolist()
        ]
        predict(pipeline, records)
        label(
            pipeline,
            {
                r.id: {"minutes": r.fields["minutes"].value + d}
                for r, d in zip(records, late.tolist(), strict=True)
            },
        )
    settle(pipeline)
    url = f"/api/v1/alerts/{pipeline.alerts.get(kind=AlertKind.SLA_BREACHED).pk}/diagnosis/"
    assert api("reviewer").get(url).status_code == 202
    diagnose_due()
    reply = api("reviewer").get(url).json()
    assert (reply["drift"], reply["started_on"], reply["segments"]) == ("concept_drift", str(days_ago(2)), [])
    assert not [moved for moved in reply["moved"] if moved["layer"] == "input"]
    assert [a["topic"] for a in reply["answers"]] == [
        "feed",
        "accuracy",
        "start",
        "segments",
        "fields",
        "kind",
        "others",
    ]
    assert api("customer", pipeline.customer).get(url).status_code == 403
    assert api().get("/api/v1/alerts/99999999999999999999/diagnosis/").status_code == 404


def test_a_new_mix_of_classes_is_label_shift(pipeline):
    def ticket(random, faulty):
        hard = random.random() < (0.6 if faulty else 0.1)
        truth = "refund" if hard else "query"
        guess = truth if random.random() < (0.6 if hard else 0.98) else "other"
        return {"fields": {"topic": guess}, "features": {"words": random.normal(80 if hard else 50, 10)}}, {
            "topic": truth
        }

    add_sla(pipeline, target="0.92")
    feed(pipeline, ticket)
    findings, answers = diagnosed(pipeline, kind=AlertKind.SLA_BREACHED)
    assert (findings.kind, answers["accuracy"].found, answers["feed"].found) == ("label_shift", True, False)
    assert "refund" not in str(findings), "erasing a document does not reach a stored diagnosis"


def test_a_new_language_is_input_drift_and_names_its_documents_and_fields(pipeline, signed_in):
    def contract(random, faulty):
        french = faulty and random.random() < 0.3
        return invoice(random, wrong=["date"] * french, language="<i>fr</i>" if french else "en")

    add_sla(pipeline, target="0.97")
    records = {record.id: record for record in feed(pipeline, contract)}
    findings, _ = diagnosed(pipeline, kind=AlertKind.SLA_BREACHED)
    assert findings.kind == "input_drift"
    assert abs(findings.started_on - days_ago(FAULT_AGE)).days <= 1
    assert [(s.name, s.value) for s in findings.segments] == [("features.language", "<i>fr</i>")]
    assert [field.name for field in findings.fields] == ["date"]
    assert {records[id].features["language"] for id in findings.examples} == {"<i>fr</i>"}

    alert = pipeline.alerts.get(kind=AlertKind.SLA_BREACHED)
    page = Template("{% load diagnosis %}{% alert_diagnosis alert %}").render(Context({"alert": alert}))
    assert "<i>" not in page and "&lt;i&gt;fr" in page and f"?id={findings.examples[0]}" in page


def test_a_new_model_version_is_output_drift_and_is_named(pipeline):
    def document(random, faulty):
        version = {"model_version": "v2" if faulty else "v1"}
        return invoice(random, wrong=["date", "total", "vendor"] * faulty, attributes=version)

    add_sla(pipeline)
    feed(pipeline, document, a_day=20)
    findings, _ = diagnosed(pipeline, kind=AlertKind.SLA_BREACHED)
    assert (findings.kind, findings.segments, findings.fields) == ("output_drift", [], [])
    assert "Model: v2" in findings.headline


@pytest.mark.parametrize(
    ("value", "words"), [(None, "with no ocr"), ("n/a", "is no number"), (0, "stuck at 0")]
)
def test_a_broken_feed_comes_first(pipeline, value, words):
    feed(
        pipeline,
        lambda random, faulty: (invoice(random, **{"ocr": value} if faulty else {})[0], None),
        a_day=20,
    )
    findings, answers = diagnosed(pipeline, subject="features.ocr")
    assert findings.headline.startswith("The feed looks broken") and words in findings.headline
    assert answers["accuracy"].found is None


def test_with_no_cause_none_is_named(pipeline):
    add_sla(pipeline, target="0.995")
    feed(pipeline, lambda random, faulty: invoice(random), a_day=30)
    drift_alert(pipeline, "features.ocr")
    for kind in (AlertKind.SLA_BREACHED, AlertKind.DRIFT):
        findings, answers = diagnosed(pipeline, kind=kind)
        assert (findings.headline, findings.kind) == ("No cause was found.", None)
        assert findings.segments == findings.fields == findings.moved == findings.examples == []
        assert answers["feed"].found is answers["accuracy"].found is answers["others"].found is False


def test_an_estimate_is_traced_to_a_source_with_no_label_of_the_bad_days(pipeline):
    def document(random, faulty):
        source = str(random.choice(["mail", "scanner"]))
        poor = random.random() < (0.9 if faulty and source == "scanner" else 0.05)
        attributes, truth = invoice(
            random, wrong=["total"] * poor, confidence=0.5 if poor else 0.9, source=source
        )
        return attributes, None if faulty else truth

    add_sla(pipeline)
    feed(pipeline, document)
    findings, _ = diagnosed(pipeline, kind=AlertKind.ESTIMATE)
    assert (findings.started_on, findings.segments[0].value) == (days_ago(FAULT_AGE), "scanner")


def test_lost_volume_is_traced_to_the_source_that_stopped(pipeline):
    predict(
        pipeline,
        [
            prediction(day=days_ago(age), features={"source": source})
            for age in range(21)
            for source in ["mail", "portal"] * 10 + ["scanner"] * 20 * (age > FAULT_AGE)
        ],
    )
    settle(pipeline)
    drift_alert(pipeline, "volume")
    findings, _ = diagnosed(pipeline, subject="volume")
    assert [(s.value, round(s.explained, 2)) for s in findings.segments] == [("scanner", 1)]


def test_customer_reports_are_traced_to_a_class(pipeline):
    def document(random, faulty):
        return {"document_class": str(random.choice(["invoice", "receipt"]))}, None

    records = feed(pipeline, document, a_day=20)
    wrong = [
        r.id for r in records if r.document_class == "receipt" and r.timestamp.date() >= days_ago(FAULT_AGE)
    ]
    correct(pipeline, {id: {"total": "11.00"} for id in wrong[::2]}, source="customer")
    settle(pipeline)
    drift_alert(pipeline, "customer.reports")
    assert diagnosed(pipeline, subject="customer.reports")[0].segments[0].value == "receipt"


@pytest.mark.parametrize("documents", [0, 1, 40])
def test_every_kind_of_alert_gets_one_however_little_there_is(pipeline, documents, caplog):
    metrics = ["field_accuracy", "mae", "latency_p95", "error_rate", "automation_rate", "complaint_rate"]
    slas = [
        add_sla(pipeline, metric, "900" if "latency" in metric else "0.5", metric=metric)
        for metric in metrics
    ]
    for age in [1, 10] * bool(documents):
        audited(pipeline, days_ago(age), documents, documents)
    settle(pipeline)
    for kind in AlertKind:
        raise_alert(pipeline, kind, "bare", priority=Priority.P3, summary="So.")
    for sla in slas:
        raise_alert(
            pipeline, AlertKind.SLA_AT_RISK, f"of {sla}", priority=Priority.P3, summary="So.", sla=sla
        )
    raise_alert(pipeline, AlertKind.ESTIMATE, "with terms", priority=Priority.P3, summary="So.", sla=slas[0])
    for signal in (
        "volume",
        "accuracy",
        "fields.total.accuracy",
        "fields.total.truth",
        "fields.gone.confidence[x]",
        "hitl.agreement",
    ):
        drift_alert(pipeline, signal)
    diagnose_due(seconds=3600)
    assert not caplog.records
    assert all(report(alert).findings.kind is None for alert in pipeline.alerts.all())


def test_other_customers_with_the_same_signal_are_listed(pipeline, outsider):
    theirs, sibling = (
        create_pipeline(c, "scans", "Scans", actor="test") for c in (outsider, pipeline.customer)
    )
    settle(pipeline)
    alert, same = drift_alert(pipeline, "features.ocr"), drift_alert(theirs, "features.ocr")
    drift_alert(theirs, "features.pages")
    drift_alert(sibling, "features.ocr")
    diagnose_due()
    assert report(alert).similar == [same]


@pytest.mark.parametrize(("their_kind", "listed"), [("input_drift", 1), (None, 1), ("output_drift", 0)])
def test_a_fall_in_accuracy_elsewhere_counts_unless_its_cause_differs(pipeline, outsider, their_kind, listed):
    theirs = drift_alert(create_pipeline(outsider, "scans", "Scans", actor="test"), "accuracy")
    Diagnosis.objects.create(alert=theirs, findings={"kind": their_kind})
    assert len(similar_alerts(drift_alert(pipeline, "accuracy"), Kind.INPUT_DRIFT)) == listed


def test_a_source_that_went_away_is_not_said_to_hold_the_fault(pipeline):
    def scan(random, faulty):
        source = str(random.choice(list("bcdefgh") + ["a"] * 7 * (not faulty)))
        return invoice(random, source=source, ocr=random.normal(0.95 if source == "a" else 0.8, 0.03))[
            0
        ], None

    feed(pipeline, scan)
    findings, _ = diagnosed(pipeline, subject="features.ocr")
    assert "as documents with source “a” fell away" in findings.headline and findings.examples


def test_it_is_worked_out_again_only_on_news_and_a_failure_waits(pipeline, clock, monkeypatch):
    settle(pipeline)
    # Of a kind that no evaluation clears, since the diagnosis of an alert that is over stays as it was.
    alert = raise_alert(
        pipeline,
        AlertKind.PREDICTIONS_STOPPED,
        "",
        priority=Priority.P2,
        summary="It stopped.",
        started_on=days_ago(FAULT_AGE),
    )

    def computed_a_minute_on():
        clock.shift(timedelta(minutes=1))
        evaluate_due()
        diagnose_due()
        return report(alert).computed_at

    first = computed_a_minute_on()
    assert computed_a_minute_on() == first
    add_change(pipeline, "prompt", "Shorter", days_ago(FAULT_AGE), actor="test")
    second = computed_a_minute_on()
    assert second > first and "Shorter" in report(alert).findings.answers[2].details[0]

    predict(pipeline, [prediction()])
    with monkeypatch.context() as patch:
        patch.setattr(run, "diagnose", None)
        assert computed_a_minute_on() == second
    assert computed_a_minute_on() == second
    clock.shift(run.RETRY)
    assert computed_a_minute_on() > second
