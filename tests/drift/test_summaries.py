import random

import numpy as np
import pytest

from monitoring.contracts.pipelines import create_pipeline
from monitoring.drift import summaries
from monitoring.drift.columns import of_field_values
from monitoring.drift.signals import Signal
from monitoring.evaluation import summaries as summarising
from monitoring.stats.drift.series import Span
from tests.drift.feeds import feed, signals
from tests.factories import TODAY, correct, label, predict, prediction, settle


def today(pipeline, name):
    return summaries.merged(pipeline, name, Span(TODAY, TODAY))


def test_counts_are_exact_for_each_class(pipeline):
    routed = {"total": {"value": "1", "routed": True}}
    predict(
        pipeline,
        [
            prediction(document_class="a", latency_ms=1234.5),
            prediction(document_class="a", fields=routed),
            prediction(document_class="b", error=True),
        ],
    )
    settle(pipeline)
    columns = "document_class", "documents", "errors", "automated", "latencies"
    assert sorted(pipeline.summaries.values_list(*columns)) == [
        ("a", 2, 0, 1, [[1240, 1]]),
        ("b", 1, 1, 0, []),
    ]


def test_a_day_in_chunks_is_the_same_in_any_order(customer, monkeypatch):
    monkeypatch.setattr(summarising, "ROWS_AT_ONCE", 150)
    values = np.random.default_rng(1).gamma(2, size=2_400)
    records = [
        prediction(features={"x": value, "rare": 1} if value > 6 else {"x": value})
        for value in values.tolist()
    ]
    stored = []
    for slug in ("one", "two"):
        pipeline = create_pipeline(customer, slug, slug, actor="test")
        random.Random(slug).shuffle(records)
        predict(pipeline, records)
        settle(pipeline)
        stored.append(bytes(pipeline.signal_summaries.get(feed="predictions").data))
    assert stored[0] == stored[1]
    assert today(pipeline, "features.x").mean == pytest.approx(values.mean())
    assert (values <= today(pipeline, "features.x").quantiles(0.9)).mean() == pytest.approx(0.9, abs=0.002)
    assert today(pipeline, "features.rare").missing == (values <= 6).sum()


def test_many_classes_and_versions_stay_small(pipeline):
    fields = {"total": {"value": "1", "confidence": 0.9}}
    predict(
        pipeline,
        [prediction(document_class=f"c{n % 30}", model_version=f"v{n}", fields=fields) for n in range(600)],
    )
    settle(pipeline)
    assert pipeline.summaries.count() <= 40
    assert len(summaries.History(pipeline, "predictions", [Span(TODAY, TODAY)]).days[TODAY]) < 25


def test_numbers_count_however_they_are_written_and_serial_numbers_do_not():
    summary = of_field_values(
        "total", "value", [12, "12", "12.00", "RM12.00", "1.234,50 €", "-5", "007", "12.02.18"]
    )
    assert summary["fields.total.value"].values.tolist() == [-5, 12, 1234.5]
    assert summary["fields.total.value"].texts == {"007": 1, "12.02.18": 1}
    assert [
        name for name in ("po_number", "invoiceNo", "id", "paid") if of_field_values(name, "value", [1])
    ] == ["paid"]


@pytest.mark.parametrize("subject", ["a", "a.value", "x.confidence[y]", "features.z"])
def test_any_name_is_read_back(subject):
    assert Signal.named(f"features.{subject}").subject == subject
    assert Signal.named(f"fields.{subject}.routed").subject == subject


def test_every_layer_is_found_without_set_up(pipeline, api):
    def make(n):
        return {
            "document_class": "ab"[n % 2],
            "latency_ms": n,
            "features": {"pages": n, "empty": None},
            "fields": {"total": {"value": f"{n}.50", "confidence": 0.9}, "vendor": f"Firm {random.random()}"},
        }

    records = feed(pipeline, 3, 0, make)
    label(pipeline, {record.id: {"total": "1.50"} for record in records})
    correct(pipeline, {records[0].id: {"total": "9"}})
    correct(pipeline, {records[1].id: {"total": "9"}}, source="customer")
    settle(pipeline)
    layers = {}
    for name, signal in signals(api()).items():
        layers.setdefault(signal["layer"], set()).add(name.replace("fields.", ""))
    assert layers == {
        "input": {"features.pages", "features.empty", "document_class", "volume"},
        "output": {
            *("total.confidence", "total.confidence[a]", "total.confidence[b]", "total.value"),
            *("total.populated", "total.routed", "vendor.populated", "vendor.routed", "latency_ms", "errors"),
        },
        "outcome": {
            "accuracy",
            "total.accuracy",
            "total.truth",
            "hitl.agreement",
            "hitl.overrides",
            "customer.reports",
        },
    }


def test_outcomes_are_weighted_and_follow_a_changed_label(pipeline, clock):
    right, wrong = (prediction(fields={"total": "1", "po": None}) for _ in range(2))
    predict(pipeline, [right, wrong])
    label(pipeline, {right.id: {"total": "1", "po": None}}, inclusion_probability=0.25)
    label(pipeline, {wrong.id: {"total": "2"}})
    correct(pipeline, {right.id: {"total": "1"}, wrong.id: {"total": "2"}})
    settle(pipeline)
    rates = {name: today(pipeline, name) for name in ("accuracy", "hitl.agreement", "hitl.overrides")}
    assert [rate.hits / rate.weight for rate in rates.values()] == [0.8, 0.5, 0.5]
    clock.shift(60)
    label(pipeline, {wrong.id: {"total": "1"}})
    settle(pipeline)
    assert today(pipeline, "accuracy").hits == 5
    assert today(pipeline, "fields.total.truth").values.tolist() == [1]
