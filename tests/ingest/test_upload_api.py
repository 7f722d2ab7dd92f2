import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from threading import Barrier

import pytest
from django.db import connection

from accounts.models import LogEntry
from monitoring.models.uploads import Upload
from tests import factories
from tests.factories import NOON, add_sla, current
from tests.ingest.files import as_csv, as_lines, as_parquet, as_xlsx

P = "/api/v1/customers/acme/pipelines/invoices/"
COUNTS = ("created", "updated", "unchanged", "pending", "outdated", "skipped")


def prediction(id="a", total="118.00", **more):
    return {"id": id, "timestamp": "2026-06-16T09:15:00Z", "fields": {"total": {"value": total}}} | more


def label(id="a", value="118.00", **more):
    return {"id": id, "field": "total", "value": value} | more


def sender(client):
    def send(path, body, status=200):
        if isinstance(body, str | bytes):
            reply = client.post(P + path, body, content_type="text/csv")
        else:
            reply = client.post(P + path, body)
        assert reply.status_code == status, reply.content
        return reply.json()

    return send


@pytest.fixture
def send(api, pipeline):
    return sender(api("ingest", pipeline.customer))


@pytest.fixture
def score(pipeline):
    sla = add_sla(pipeline, min_documents=1)
    return lambda: (current(sla).correct, current(sla).total)


def counts(reply):
    return {name: reply[name] for name in COUNTS if reply[name]}


def test_an_accepted_upload_is_counted_and_a_retry_changes_nothing(send, pipeline):
    reply = send("predictions/", [prediction("a"), prediction("b")])
    assert counts(reply) == {"created": 2}
    assert Upload.objects.get(pk=reply["upload"]).sender == "token ingest test"
    assert counts(send("predictions/", [prediction("b"), prediction("c")])) == {"created": 1, "unchanged": 1}
    assert pipeline.predictions.count() == 3


TABLE = [["id", "timestamp", "fields.total.value"], ["a", "2026-06-16T09:15:00Z", "118.00"]]


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/x-ndjson", as_lines([prediction()])),
        ("application/json", gzip.compress(json.dumps([prediction()]).encode())),
        ("text/csv", as_csv(TABLE)),
        ("application/x-www-form-urlencoded", as_csv(TABLE)),
        ("multipart", as_xlsx(TABLE)),
        ("multipart", gzip.compress(as_parquet(TABLE))),
    ],
    ids=["lines", "gzip", "csv", "curl's default", "xlsx", "parquet"],
)
def test_every_kind_of_body_holds_the_same_prediction(api, send, media_type, body):
    send("predictions/", [prediction()])
    if media_type == "multipart":
        reply = api().post(P + "predictions/", {"file": io.BytesIO(body)}, format="multipart")
    else:
        reply = api().post(P + "predictions/", body, content_type=media_type)
    assert counts(reply.json()) == {"unchanged": 1}


def test_a_bad_record_stops_everything_unless_it_is_skipped(send, pipeline):
    body = [prediction("a"), *[prediction("b", timestamp="soon")] * 150]
    errors = send("predictions/", body, 400)["errors"]
    assert (len(errors), errors[0]["row"], errors[0]["field"]) == (100, 2, "timestamp")
    dry = send("predictions/?on_error=skip&dry_run=true", body)
    assert (dry["upload"], counts(dry)) == (None, {"created": 1, "skipped": 150})
    assert (pipeline.predictions.count(), pipeline.uploads.count()) == (0, 0)
    reply = send("predictions/?on_error=skip", body)
    assert (counts(reply), reply["errors"], pipeline.predictions.count()) == (counts(dry), errors, 1)


@pytest.mark.parametrize(
    "query", ["dryrun=true", "dry_run=ture", "format=abbyy", "mapping=[1]", 'mapping={"a":"b"}']
)
def test_a_mistyped_option_stores_nothing(send, pipeline, query):
    assert send(f"predictions/?{query}", [prediction()], 400)["detail"]
    assert not pipeline.predictions.exists()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("kind", "record"), [("predictions", prediction), ("labels", label)])
def test_concurrent_retries_store_once(api, pipeline, kind, record):
    senders, start = [sender(api()) for _ in range(4)], Barrier(4)

    def attempt(send):
        start.wait()
        try:
            return send(f"{kind}/", [record(str(n)) for n in range(300)])["unchanged"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(attempt, senders)) == [0, 300, 300, 300]
    assert getattr(pipeline, kind).count() == 300


def test_other_content_under_a_stored_id_needs_replace(send, pipeline):
    send("predictions/", [prediction()])
    assert "“a”" in send("predictions/", [prediction("b"), prediction(total="9")], 409)["detail"]
    assert pipeline.predictions.count() == 1
    assert counts(send("predictions/?replace=true", [prediction(total="9")])) == {"updated": 1}
    assert pipeline.predictions.current().get().content.fields["total"].value == "9"


def test_an_audited_prediction_is_replaced_only_by_an_admin_with_a_reason(api, send, score):
    send("predictions/", [prediction(total="9")])
    send("labels/", [label()])
    assert score() == (0, 1)
    send("predictions/?replace=true&reason=Oops", [prediction()], 409)
    sender(api())("predictions/?replace=true", [prediction()], 409)
    sender(api())("predictions/?replace=true&reason=Wrong export", [prediction()])
    assert score() == (1, 1)
    assert "Wrong export" in LogEntry.objects.get(action="prediction.replaced").summary


@pytest.mark.parametrize("evaluated_between", [True, False])
def test_an_early_label_waits_for_its_prediction(api, send, score, evaluated_between):
    assert counts(send("labels/", [label()])) == {"pending": 1}
    if evaluated_between:
        assert score() == (0, 0)
    (waiting,) = api("reviewer").get(P + "pending-labels/").json()["results"]
    assert (waiting["id"], waiting["value"]) == ("a", "118.00")
    send("predictions/", [prediction()])
    assert api("reviewer").get(P + "pending-labels/").json()["results"] == []
    assert score() == (1, 1)


def test_the_latest_label_counts_and_an_old_file_does_not_revive_its_value(send, score, clock, pipeline):
    send("predictions/", [prediction()])
    send("labels/", [label(value="9")])
    clock.shift(timedelta(hours=1))
    assert counts(send("labels/", [label()])) == {"updated": 1}
    again = send("labels/", [label(value="9")])
    assert (counts(again), again["outdated_rows"][0]["row"], score()) == ({"outdated": 1}, 1, (1, 1))
    later = (NOON + timedelta(hours=2)).isoformat()
    assert "future" in send("labels/", [label(value="9", labelled_at=later)], 400)["detail"]
    clock.shift(timedelta(hours=1))
    assert counts(send("labels/", [label(value="9", labelled_at=later)])) == {"updated": 1}
    assert (score(), pipeline.labels.count()) == ((0, 1), 3)


def test_a_label_overrules_one_from_a_clock_that_runs_ahead(send, score):
    send("predictions/", [prediction()])
    send("labels/", [label(value="9", labelled_at=(NOON + timedelta(seconds=30)).isoformat())])
    send("labels/", [label()])
    assert score() == (1, 1)


def test_an_unknown_field_is_refused_with_the_nearest(send, score):
    send("predictions/", [prediction()])
    assert "“total”" in send("labels/", [label(field="Totl")], 400)["detail"]
    wide = "id,total,notes\na,118.00,looks fine\n"
    assert send("labels/", wide, 400)["errors"][0]["field"] == "notes"
    assert counts(send("labels/?on_error=skip", wide)) == {"created": 1, "skipped": 1}
    send("labels/", [label("b", field="Totl")])
    send("predictions/", [prediction("b")])
    assert score() == (1, 1)


def test_two_unordered_values_name_both_rows(send, pipeline):
    body = [label(value="1"), label("b"), label(value="1"), label(value="2")]
    assert [error["row"] for error in send("labels/", body, 400)["errors"]] == [1, 4]
    send("labels/?on_error=skip", body)
    assert [kept.document for kept in pipeline.labels.all()] == ["b"]


@pytest.mark.parametrize(("blank", "figure"), [("skip", (1, 1)), ("absent", (1, 2))])
@pytest.mark.parametrize("saved", [True, False])
def test_a_blank_label_needs_its_meaning(api, send, score, blank, figure, saved):
    send("predictions/", [prediction("a"), prediction("b")])
    table = "id,total\na,118.00\nb,\n"
    assert "blank=skip" in send("labels/", table, 400)["detail"]
    if saved:
        assert api("reviewer").patch(P + "upload-settings/", {"blank": blank}).json()["blank"] == blank
    send("labels/" if saved else f"labels/?blank={blank}", table)
    assert score() == figure


def test_a_work_list_says_what_is_absent_itself(send, score):
    send("predictions/", [prediction(id) for id in "abc"])
    table = "id,field,predicted,value,absent,url,date\na,total,1,118.00,,,\nb,total,1,,x,,\nc,total,1,,,,\n"
    assert counts(send("labels/?blank=absent", table)) == {"created": 2}
    assert score() == (1, 2)
    assert "marked absent" in send("labels/", table + "c,total,1,5,yes,,\n", 400)["detail"]


def test_ids_and_values_stay_as_typed(send, pipeline):
    typed = ["007", "7", "7.0", "NA", "None", "no", "9007199254740992", "9007199254740993"]
    send("predictions/", as_csv([TABLE[0], *([text, "2026-06-16", text] for text in typed)]))
    assert {p.document: p.content.fields["total"].value for p in pipeline.predictions.all()} == {
        t: t for t in typed
    }


def test_excels_number_is_compared_as_a_number(send, score):
    send("predictions/", [prediction("7")])
    send("labels/", as_xlsx([["id", "total"], [7, 118]]))
    assert score() == (1, 1)


def test_a_time_with_no_zone_is_the_customers(send, pipeline, customer):
    customer.timezone = "Asia/Tokyo"
    customer.save()
    send("predictions/", [prediction(timestamp="2026-06-16 00:30")])
    factories.settle(pipeline)
    stored = pipeline.predictions.get()
    assert (stored.timestamp.isoformat(), stored.day) == ("2026-06-15T15:30:00+00:00", date(2026, 6, 16))
    assert "future" in send("predictions/", [prediction("b", timestamp="2026-06-19")], 400)["detail"]


def test_an_unclear_date_order_needs_the_option(send, pipeline):
    table = "id,timestamp,fields.total.value\na,03/04/2026,1\n"
    assert "date_order=dmy" in send("predictions/", table, 400)["detail"]
    send("predictions/?date_order=dmy", table)
    assert pipeline.predictions.get().day == date(2026, 4, 3)


def test_the_limits_are_named(send):
    assert "50 MB" in send("labels/", gzip.compress(b"\n" * (51 * 2**20), 1), 413)["detail"]
    assert "100,000 records" in send("labels/", as_lines([label()]) * 100_001, 413)["detail"]
    assert "4,096" in send("labels/", [label(value="x" * 4097)], 400)["detail"]
    for noun, value in (("fields", {}), ("features", 1)):
        halves = [
            prediction(f"{noun}{half}") | {noun: {f"{half}{n}": value for n in range(101)}} for half in "xy"
        ]
        send("predictions/", halves[:1])
        assert f"200 {noun}" in send("predictions/", halves[1:], 400)["detail"]


def test_corrections_stay_out_of_the_sample(send, score, pipeline):
    send("predictions/", [prediction()])
    assert counts(send("corrections/", [label(value="9", source="hitl")])) == {"created": 1}
    assert (score(), pipeline.corrections.get().agreed) == ((0, 0), False)


def test_a_models_log_loads_with_its_truth_and_its_mapping_is_saved(send, score, pipeline):
    mapping = {"Order": "id", "at": "timestamp", "age": "features.age", "pred": "fields.late.value"}
    mapping |= {"p": "fields.late.probability", "y": "fields.late.truth"}
    log = "order,at,age,pred,p,y\n{},2026-06-16,31,0,0.2,{}\n"
    dry = send(f"predictions/?dry_run=true&mapping={json.dumps(mapping)}", log.format(1, 0))
    assert counts(dry) == counts(dry["labels"]) == {"created": 1}
    send("predictions/", log.format(1, 0), 400)
    send(f"predictions/?mapping={json.dumps(mapping)}", log.format(1, 0))
    assert counts(send("predictions/", log.format(2, 1))["labels"]) == {"created": 1}
    assert score() == (1, 2)
    assert pipeline.predictions.first().content.fields["late"].confidence == 0.8


def test_a_vendors_reply(send, pipeline):
    reply = {"entities": [{"type": "total", "mentionText": "9.50", "confidence": 0.8}]}
    send("predictions/?format=google&id=inv-1&timestamp=2026-06-16", reply)
    assert pipeline.predictions.get(document="inv-1").content.fields["total"].value == "9.50"


def test_who_may_upload(api, pipeline, outsider):
    sender(api("customer", pipeline.customer))("labels/", [label()], 403)
    sender(api("ingest", outsider))("labels/", [label()], 404)
    assert api("ingest", pipeline.customer).get(P + "uploads/").status_code == 403


def test_a_file_sent_again_does_not_bring_erased_values_back(send, pipeline):
    send("predictions/", [prediction()])
    pipeline.predictions.update(body="")
    reply = send("labels/", [label()])
    assert (counts(reply), pipeline.labels.count()) == ({"outdated": 1}, 0)
    assert "erased" in reply["outdated_rows"][0]["message"]
    assert counts(send("predictions/", [prediction()])) == {"unchanged": 1}


def test_a_retry_is_known_whatever_its_ids_hold(pipeline):
    ids = ['a"b', "a\\", '\\"', "{x,y}", "NULL", "%s", "it's", "a\nb", "借"]
    records = [factories.prediction(id) for id in ids]
    assert [factories.predict(pipeline, records).unchanged for _ in range(2)] == [0, len(ids)]
