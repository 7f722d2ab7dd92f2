"""Undoing, and the properties that hold for any upload."""

import gzip
import json
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from accounts.models import LogEntry, User
from monitoring.ingest.records import LabelRecord, Refused
from monitoring.ingest.settings import describe
from monitoring.ingest.undo import undo
from monitoring.models.audits import Outcome
from operations.erasure import erase
from operations.retention import drop_expired, set_retention
from tests.factories import NOON, TODAY, add_sla, label, predict, prediction, settle, upload
from tests.ingest.files import as_csv, as_lines, as_parquet, as_xlsx, records

P = "/api/v1/customers/acme/pipelines/invoices/"
ADMIN = User(email="admin@vendor.example", role="admin")
few = settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def rows(queryset, columns):
    return sorted(queryset.values_list(*columns.split()), key=repr)


def readings(pipeline):
    settle(pipeline)
    return [
        rows(sla.readings, "date status value low high correct total documents")
        for sla in pipeline.slas.all()
    ]


def everything(pipeline):
    found, state = readings(pipeline), pipeline.state
    return [
        found,
        (
            state.predictions,
            state.predicted_fields,
            state.features,
            state.last_prediction_at,
            state.last_label_at,
        ),
        rows(pipeline.predictions, "id document body replaced_by"),
        rows(pipeline.labels, "id document field value_json"),
        rows(pipeline.corrections, "id day agreed"),
        rows(pipeline.audits, "document day probability unknown_fields"),
        rows(Outcome.objects, "audit__document field result delivered_result"),
        rows(pipeline.summaries, "day documents"),
    ]


ids, values = st.sampled_from("abcd"), st.sampled_from(["1", "2", None])
field_names = st.sampled_from(["total", "date"])
predictions = st.lists(
    st.builds(
        prediction,
        ids,
        st.integers(0, 2).map(lambda days: TODAY - timedelta(days)),
        st.dictionaries(field_names, values, min_size=1),
        features=st.dictionaries(st.sampled_from(["pages", "size"]), st.integers(1, 2)),
    ),
    min_size=1,
    unique_by=lambda record: record.id,
)
times = st.integers(1, 3).map(lambda hours: NOON - timedelta(hours=hours))
chances = st.sampled_from([None, 0.5])
uploads = st.one_of(
    st.tuples(st.just("predictions"), predictions),
    st.tuples(
        st.just("labels"),
        st.lists(
            st.builds(
                LabelRecord, ids, field_names, values, st.none() | times, inclusion_probability=chances
            ),
            min_size=2,
        ),
    ),
    st.tuples(
        st.just("corrections"),
        st.lists(st.builds(LabelRecord, ids, field_names, values, source=st.just("hitl")), min_size=2),
    ),
)


def send(pipeline, kind, sent):
    return upload(
        pipeline, kind, sent, skip_errors=True, replace=True, may_replace_audited=True, reason="test"
    )


@few
@given(predictions, st.lists(uploads, min_size=1, max_size=3), uploads)
def test_an_upload_and_its_undo_change_nothing(pipeline, clock, first, earlier, last):
    with rolled_back():
        clock.move_to(NOON)
        add_sla(pipeline, min_documents=1, basis="delivered")
        for kind, sent in [("predictions", first), *earlier]:
            send(pipeline, kind, sent)
        before = everything(pipeline)
        clock.shift(timedelta(minutes=1))
        receipt = send(pipeline, *last)
        settle(pipeline)
        undo(pipeline.uploads.get(pk=receipt.upload), ADMIN, "test")
        assert everything(pipeline) == before


@few
@given(
    predictions,
    st.lists(
        st.builds(LabelRecord, ids, field_names, values, times),
        min_size=3,
        unique_by=lambda r: (r.id, r.field, r.labelled_at),
    ),
    st.randoms(use_true_random=False),
)
def test_order_and_batching_do_not_change_the_readings(pipeline, predicted, labels, random):
    def outcome(batches):
        with rolled_back():
            add_sla(pipeline, min_documents=1)
            predict(pipeline, [prediction("known", fields={"total": "1", "date": "1"})])
            for kind, batch in batches:
                upload(pipeline, kind, batch)
                if random.random() < 0.2:
                    settle(pipeline)
            return readings(pipeline)

    singly = [("predictions", [one]) for one in predicted] + [("labels", [one]) for one in labels]
    random.shuffle(singly)
    assert outcome(singly) == outcome([("predictions", predicted), ("labels", labels)])


texts = st.text('07aé,;"\n=.-%/ 借', min_size=1, max_size=6).filter(lambda text: text == text.strip())
numbers = st.integers(-(10**9), 10**9) | st.decimals(0, 10_000, places=3).map(float)
shares = st.none() | st.integers(0, 1000).map(lambda n: n / 1000)


@few
@given(
    st.lists(
        st.tuples(texts, numbers, st.none() | texts, shares),
        min_size=1,
        max_size=4,
        unique_by=lambda row: row[0],
    )
)
def test_any_format_gives_the_same_stored_data(pipeline, documents):
    when = "2026-06-16T09:15:00Z"
    objects = [
        {
            "id": id,
            "timestamp": when,
            "features": {"size": size},
            "fields": {"total": {"value": value, "confidence": share}},
        }
        for id, size, value, share in documents
    ]
    table = [["timestamp", "id", "features.size", "fields.total.value", "fields.total.confidence"]]
    table += [[when, *document] for document in documents]
    files = [
        json.dumps(objects),
        as_csv(table),
        as_csv(table, "\t", "utf-16"),
        as_xlsx(table),
        gzip.compress(as_parquet(table)),
    ]
    with rolled_back():
        predict(pipeline, records(as_lines(objects)))
        for file in files:
            assert predict(pipeline, records(file)).unchanged == len(documents)


def undo_by_api(client, receipt, **body):
    return client.post(f"{P}uploads/{receipt.upload}/undo/", body)


@pytest.mark.parametrize("kind", ["repeated predictions", "replaced predictions", "repeated labels"])
def test_an_upload_that_a_later_one_relies_on_goes_only_with_it(api, pipeline, kind):
    before = everything(pipeline)
    if kind == "repeated labels":
        first, second = (label(pipeline, {"a": {"total": "1"}}) for _ in range(2))
    else:
        first = predict(pipeline, [prediction("a")])
        second = predict(pipeline, [prediction("a", error=kind.startswith("replaced"))], replace=True)
    refused = undo_by_api(api(), first)
    assert (refused.status_code, f"({second.upload})" in refused.json()["detail"]) == (409, True)
    assert undo_by_api(api(), first, with_dependents=True).json() == {"undone": [first.upload, second.upload]}
    assert everything(pipeline) == before
    assert undo_by_api(api(), first).json() == {"undone": []}


def test_a_later_label_outlives_the_undoing_of_the_one_it_changed(api, pipeline):
    first, _ = (label(pipeline, {"a": {"total": value}}) for value in "12")
    assert undo_by_api(api("reviewer"), first).status_code == 200
    assert pipeline.labels.get().value == "2"
    history = api("reviewer").get(P + "uploads/").json()["results"]
    assert [(one["state"], one["undone_by"]) for one in history] == [
        ("stored", ""),
        ("undone", "token reviewer test"),
    ]


def test_undoing_is_no_way_around_the_rule_for_audited_predictions(api, pipeline):
    receipt = predict(pipeline, [prediction("a")])
    label(pipeline, {"a": {"total": "9"}})
    assert undo_by_api(api("reviewer"), receipt, reason="Wrong").status_code == 409
    assert undo_by_api(api(), receipt).status_code == 409
    assert undo_by_api(api(), receipt, reason="Test data").status_code == 200
    assert "Test data" in LogEntry.objects.get(action="upload.undone").summary
    assert len(api().get(P + "pending-labels/").json()["results"]) == 1


def test_erased_documents_cannot_be_taken_back(pipeline):
    predict(pipeline, [prediction("a")])
    label(pipeline, {"a": {"total": "9"}})
    erase(pipeline, "a", reason="Asked for", actor="test")
    for one in pipeline.uploads.all():
        with pytest.raises(Refused, match="erased"):
            undo(one, ADMIN, "test")


def test_a_day_that_retention_has_sealed_cannot_be_taken_back(pipeline, clock):
    predict(pipeline, [prediction("a", TODAY - timedelta(days=500))])
    set_retention(pipeline.customer, 400, actor="test")
    clock.shift(timedelta(days=2))
    settle(pipeline)
    drop_expired()
    with pytest.raises(Refused, match="retention"):
        undo(pipeline.uploads.get(), ADMIN, "test")


def test_what_a_customer_said_cannot_be_taken_back(api, pipeline):
    report = [LabelRecord("a", "total", "9", source="customer")]
    receipts = [upload(pipeline, "corrections", report, final=final) for final in (False, True)]
    assert [undo_by_api(api(), one, with_dependents=True).status_code for one in receipts] == [409, 409]
    assert pipeline.corrections.count() == 1


def test_undo_forgets_the_mapping_that_the_upload_saved(api, pipeline):
    predict(pipeline, [prediction()], mapping={"Doc": "id"})
    undo_by_api(api(), predict(pipeline, [prediction()], mapping={"doc": "url"}, positive_class="spam"))
    assert (describe(pipeline)["mappings"], describe(pipeline)["positive_class"]) == (
        {"predictions": {"Doc": "id"}},
        "",
    )
