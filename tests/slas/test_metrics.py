from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.evaluation.figures import reading_as_of
from monitoring.ingest.records import LabelRecord
from monitoring.stats.metrics import METRICS
from monitoring.stats.tally import Document, Score, add_up, latency_counts, percentile_95, pool, ratio, weight
from tests.factories import (
    NOON,
    add_sla,
    audited,
    correct,
    current,
    days_ago,
    label,
    predict,
    prediction,
    upload,
)


@pytest.fixture
def forms(pipeline):
    """Eight fields: 3 correct, 2 wrong (one routed and put right), 1 missed, 1 invented, 1 rightly absent."""
    routed = {"value": "x", "routed": True}
    predict(
        pipeline,
        [
            prediction("a", fields={"name": "n", "total": "1"}, document_class="invoice"),
            prediction("b", fields={"name": routed, "total": "1"}, document_class="invoice"),
            prediction("c", fields={"name": None, "total": "2"}, document_class="receipt"),
            prediction("d", fields={"name": "n", "total": None}, document_class="receipt"),
        ],
    )
    label(pipeline, {id: {"name": "n", "total": "1"} for id in "abc"} | {"d": {"name": None, "total": None}})
    correct(pipeline, {"b": {"name": "n"}})


@pytest.mark.parametrize(
    ("terms", "counts"),
    [
        ({}, (3, 7)),
        ({"score_absent": True}, (4, 8)),
        ({"basis": "delivered"}, (4, 7)),
        ({"basis": "auto_approved"}, (3, 6)),
        ({"fields": ["total"]}, (2, 3)),
        ({"document_class": "invoice"}, (3, 4)),
        ({"metric": "document_accuracy"}, (1, 4)),
        ({"metric": "document_accuracy", "basis": "delivered"}, (2, 4)),
        ({"metric": "precision"}, (3, 6)),
        ({"metric": "recall"}, (3, 6)),
        ({"metric": "recall", "fields": ["name"]}, (1, 3)),
        ({"metric": "f1"}, (6, 12)),
    ],
    ids=str,
)
def test_metrics_scopes_and_bases(pipeline, forms, terms, counts):
    reading = current(add_sla(pipeline, **terms))
    assert (reading.correct, reading.total) == counts


def test_document_accuracy_counts_only_wholly_labelled_documents(pipeline):
    sla = add_sla(pipeline, metric="document_accuracy")
    predict(pipeline, [prediction(id, fields={"name": "n", "total": "1"}) for id in "ab"])
    label(pipeline, {"a": {"name": "n"}, "b": {"name": "n", "total": "2"}})
    reading = current(sla)
    assert (reading.correct, reading.total, reading.unscored) == (0, 1, 1)


@pytest.mark.parametrize(("metric", "expected"), [("precision", 2 / 3), ("recall", 2 / 4), ("f1", 4 / 7)])
def test_a_named_class(pipeline, metric, expected):
    pairs = [("Spam", "spam")] * 2 + [("spam", "ham")] + [("ham", "spam")] * 2 + [("ham", "ham")] * 5
    predict(pipeline, [prediction(str(n), fields={"kind": said}) for n, (said, _) in enumerate(pairs)])
    label(pipeline, {str(n): {"kind": true} for n, (_, true) in enumerate(pairs)})
    current(add_sla(pipeline))
    assert current(add_sla(pipeline, "spam", metric=metric, positive_class="SPAM")).value == pytest.approx(
        expected
    )


def orders(pipeline, pairs):
    predict(pipeline, [prediction(str(n), fields={"minutes": said}) for n, (said, _) in enumerate(pairs)])
    label(pipeline, {str(n): {"minutes": true} for n, (_, true) in enumerate(pairs)})


def test_error_sizes_are_exact(pipeline):
    orders(pipeline, [(0.1, "0.4"), (0.7, "0.3"), (20, "20.2")])
    mae = current(add_sla(pipeline, "mae", "0.3", metric="mae", min_documents=1))
    rmse = current(add_sla(pipeline, "rmse", "0.3", metric="rmse", min_documents=1))
    late = current(add_sla(pipeline, "late", "0.3", metric="overrun_rate", overrun_limit=Decimal("0.2")))
    assert (mae.status, mae.display) == ("met", "0.300")
    assert (rmse.status, rmse.display) == ("breached", "0.311")
    assert rmse.value == pytest.approx(np.sqrt(np.mean(np.square([0.3, 0.4, 0.2]))))
    assert (late.correct, late.total, late.display) == (1, 3, "33.34%")


def test_a_model_that_often_gives_no_number_is_not_called_met(pipeline):
    orders(pipeline, [(10, "11")] * 9 + [(None, "500")])
    reading = current(add_sla(pipeline, target="4", metric="mae", min_documents=1))
    assert (reading.status, reading.display, reading.unscored) == ("insufficient", "1.00", 1)


def test_metrics_that_need_no_audit(pipeline):
    routed = {"total": {"value": "1", "routed": True}}
    records = [
        prediction(str(n), days_ago(n % 3), routed if n < 30 else None, latency_ms=n + 1, error=n >= 198)
        for n in range(200)
    ]
    predict(pipeline, records)
    correct(pipeline, {"50": {"total": "2"}, "51": {"total": "2"}}, source="customer")
    correct(pipeline, {"0": {"total": "2"}})
    targets = {
        "latency_p95": "190",
        "error_rate": "0.005",
        "automation_rate": "0.8",
        "complaint_rate": "0.01",
    }
    readings = [
        current(add_sla(pipeline, metric, target, metric=metric)) for metric, target in targets.items()
    ]
    assert [(reading.display, reading.status) for reading in readings] == [
        ("190 ms", "met"),
        ("1.00%", "breached"),
        ("84.00%", "met"),
        ("1.00%", "met"),
    ]


def test_weights_undo_unequal_chances_and_keep_a_tie(pipeline):
    sla = add_sla(pipeline, target="0.75", min_documents=1)
    predict(pipeline, [prediction(id) for id in "abc"])
    truths = [("a", "10.00", 0.3), ("b", "10.00", 0.6), ("c", "wrong", 0.6)]
    upload(pipeline, "labels", [LabelRecord(id, "total", v, inclusion_probability=p) for id, v, p in truths])
    reading = current(sla)
    assert (reading.status, reading.display, reading.correct, reading.total) == ("met", "75.00%", 2, 3)


def test_a_decline_toward_the_target_is_at_risk_and_a_steady_figure_is_not(pipeline):
    sla, far = add_sla(pipeline), add_sla(pipeline, "far", "0.5")
    for age in range(7, 40):
        audited(pipeline, days_ago(age), 49, 50)
    assert current(sla).status == "met"
    for age in range(7):
        audited(pipeline, days_ago(age), 45, 50)
    assert (current(sla).status, current(far).status) == ("at_risk", "met")


def test_a_reading_as_of_a_moment_leaves_out_later_predictions(pipeline):
    sla = add_sla(pipeline, min_documents=1)
    audited(pipeline, NOON - timedelta(hours=3), 1, 2)
    audited(pipeline, NOON - timedelta(hours=1), 8, 8)
    terms = current(sla).terms
    assert reading_as_of(terms, NOON - timedelta(hours=2)).display == "50.00%"
    assert reading_as_of(terms, NOON).display == "90.00%"


documents = st.tuples(
    st.sampled_from([1, 0.3, 0.07, 0.125]), st.integers(0, 8), st.integers(1, 4), st.integers(0, 3)
)


@given(st.lists(documents, min_size=1, max_size=40))
def test_pooled_days_equal_a_count_in_fractions(rows):
    days = [
        {0: add_up(Document(weight(p), Score(y, y + extra), {}) for p, y, extra, on in rows if on == day)}
        for day in range(4)
    ]
    sums = pool(days).sums
    exact = sum(y / Fraction(str(p)) for p, y, _, _ in rows) / sum(
        (y + e) / Fraction(str(p)) for p, y, e, _ in rows
    )
    assert abs(Fraction(ratio(sums.y, sums.x)) - exact) < Fraction(1, 10**33)
    assert sums.documents == len(rows)


@given(st.lists(st.floats(0, 1e7), min_size=1, max_size=200), st.sampled_from([5, 840, 1250, 99_900]))
def test_the_latency_verdict_is_that_of_the_exact_percentile(times, target):
    exact = np.percentile(times, 95, method="inverted_cdf")
    value, low, high = percentile_95(latency_counts(np.array(times)))
    assert (value <= target) == (exact <= target)
    assert exact <= value <= exact * 1.01 + 2
    assert low <= value <= high


@given(
    st.integers(1, 10**6),
    st.integers(1, 10**6),
    st.integers(1, 999_999),
    st.sampled_from(["recall", "error_rate"]),
)
def test_the_printed_figure_gives_the_same_verdict_as_the_counts(hits, misses, millionths, name):
    metric, target = METRICS[name], Decimal(millionths) / 10**6
    value = ratio(Decimal(hits), Decimal(hits + misses))
    printed = Decimal(metric.display(value, target).rstrip("%")) / 100
    assert metric.meets(printed, target) == metric.meets(value, target)
    assert printed != (1 if metric.higher_is_better else 0)
