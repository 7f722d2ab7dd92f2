import io
import json
import random
import tracemalloc
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import call_command

from accounts.models import User
from accounts.users import create_user
from monitoring.alerting.alerts import raise_alert
from monitoring.audits.disputes import raise_dispute
from monitoring.audits.worklist import backlog
from monitoring.contracts.pipelines import create_pipeline
from monitoring.evaluation.rebuild import rebuild
from monitoring.ingest.undo import undo
from monitoring.models.audits import Audit
from monitoring.models.slas import Reading
from operations.backup import back_up, restore
from operations.customers import delete_customer, export_customer, owned_models
from operations.erasure import erase
from operations.retention import drop_expired, set_retention
from reports import digest
from tests.factories import add_sla, audited, correct, current, days_ago, label, predict, prediction, settle

C = "/api/v1/customers/acme/"
P = C + "pipelines/invoices/"
OLD = range(100, 118)


def everywhere(text):
    """The tables in which this text occurs."""

    def holds(value):
        return text.encode() in bytes(value) if isinstance(value, bytes | memoryview) else text in str(value)

    return {
        model._meta.db_table
        for model in apps.get_models()
        for row in model._base_manager.values_list()
        if any(map(holds, row))
    }


def figures(pipeline):
    settle(pipeline)
    columns = ("sla", "date", "status", "value", "low", "high", "correct", "total", "documents")
    return list(Reading.objects.filter(sla__pipeline=pipeline).order_by("sla", "date").values_list(*columns))


def document(id, age, rng):
    fields = {"name": {"value": f"Person {id}.", "confidence": rng.random(), "routed": rng.random() < 0.2}}
    attributes = {"features": {"pages": rng.gauss(age, 3)}, "latency_ms": rng.uniform(100, 900)}
    return prediction(id, days_ago(age), fields, url=f"https://docs.example/{id}/view", **attributes)


@pytest.fixture
def history(pipeline):
    rng = random.Random(5)
    for metric, target in {"field_accuracy": "0.9", "latency_p95": "800", "automation_rate": "0.7"}.items():
        add_sla(pipeline, metric, target, metric=metric, min_documents=1)
    add_sla(pipeline, "complaints", "0.1", metric="complaint_rate")
    predict(pipeline, [document(f"{age}-{n}", age, rng) for age in [*OLD, 3] for n in range(12)])
    label(pipeline, {f"{age}-{n}": {"name": f"Person {age}-0."} for age in [*OLD, 3] for n in range(2)})
    correct(
        pipeline, {"101-7": {"name": "Reported Person"}, "3-1": {"name": "Someone Else"}}, source="customer"
    )
    settle(pipeline)


def test_nothing_is_dropped_by_default(pipeline, history, clock):
    clock.shift(timedelta(days=2))
    drop_expired()
    assert not pipeline.predictions.filter(body="").exists()


def test_retention_drops_old_unaudited_values_and_no_figure_moves(api, pipeline, history, clock):
    assert api().put(C + "retention/", {"days": 5}).status_code == 400
    assert api().put(C + "retention/", {"days": 90}).json() == {"days": 90}
    drop_expired()
    assert not pipeline.predictions.filter(body="").exists(), (
        "what has just arrived gets a day for its labels"
    )

    clock.shift(timedelta(days=2))
    drift_url = f"{P}drift/?date={days_ago(102)}"
    before, drift = figures(pipeline), api().get(drift_url).json()
    assert any(signal["psi"] for signal in drift["signals"])
    drop_expired()
    assert pipeline.predictions.filter(body="").count() == 10 * len(OLD)
    assert everywhere("Person 101-7.") == everywhere("101-7/view") == everywhere("Reported Person") == set()
    assert "monitoring_prediction" in everywhere("Person 101-1.") & everywhere("Person 3-7.")

    rebuild(pipeline)
    assert figures(pipeline) == before
    assert api().get(drift_url).json() == drift
    assert api().get(P).json()["predictions"] == 12 * (len(OLD) + 1)


def test_a_late_upload_adds_to_a_sealed_day_and_a_retry_does_not(api, pipeline, history, clock):
    sent = [document(f"late-{n}", 100, random.Random(n)) for n in range(2)]
    day = days_ago(100)
    predict(pipeline, sent[:1])
    api().put(C + "retention/", {"days": 90})
    clock.shift(timedelta(days=2))
    settle(pipeline)
    drop_expired()
    latency = pipeline.slas.get(slug="latency_p95").readings
    counted = latency.get(date=day).documents

    receipt = predict(pipeline, sent)
    assert (receipt.unchanged, receipt.created) == (1, 1)
    assert label(pipeline, {"late-0": {"name": "Too Late"}}).outdated == 1
    settle(pipeline)
    assert latency.get(date=day).documents == counted + 1
    assert everywhere("Too Late") == set()


def expire(pipeline, clock):
    set_retention(pipeline.customer, 90, actor="test")
    clock.shift(timedelta(days=2))
    settle(pipeline)
    drop_expired()


def test_retention_drops_a_features_free_text_and_keeps_its_categories(api, pipeline, clock):
    def features(age, n):
        return {"sender": f"sender-{age}-{n}@mail.example", "language": "fr" if age < 104 and n else "en"}

    predict(
        pipeline,
        [
            prediction(day=days_ago(age), features=features(age, n))
            for age in range(100, 125)
            for n in range(8)
        ],
    )
    settle(pipeline)
    url = f"{P}drift/?date={days_ago(100)}"

    def levels():
        return {
            signal["name"]: (signal["level"], signal["psi"]) for signal in api().get(url).json()["signals"]
        }

    before = levels()
    assert before["features.language"][0] == "major"
    assert "monitoring_driftreading" in everywhere("@mail.example")
    expire(pipeline, clock)
    settle(pipeline)
    clock.shift(timedelta(days=1))  # The oldest drift reading is not restated, and goes a day later.
    settle(pipeline)
    assert everywhere("@mail.example") == set()
    assert levels() == before


def test_retention_reaches_a_replaced_revision_that_is_alone_on_its_day(pipeline, clock):
    predict(pipeline, [prediction("a", days_ago(200), {"name": "First Person"})])
    predict(pipeline, [prediction("a", days_ago(100), {"name": "Second Person"})], replace=True)
    expire(pipeline, clock)
    assert everywhere("Person") == set()


def test_retention_works_in_turns(pipeline, clock):
    predict(pipeline, [prediction(day=days_ago(age)) for age in (100, 101)])
    settle(pipeline)
    set_retention(pipeline.customer, 90, actor="test")
    clock.shift(timedelta(days=2))
    for dropped in (1, 2):
        drop_expired(seconds=0)
        assert pipeline.predictions.filter(body="").count() == dropped


def test_erasing_a_document_leaves_no_value_and_moves_no_figure(api, pipeline, history):
    before = figures(pipeline)
    assert api().post(P + "erasures/", {"id": "3-1", "reason": "Asked for"}).status_code == 204
    assert figures(pipeline) == before
    assert everywhere("Person 3-1.") == everywhere("Someone Else") == everywhere("/3-1/view") == set()
    assert label(pipeline, {"3-1": {"name": "Person 3-0."}}).outdated == 1
    rebuild(pipeline)
    assert figures(pipeline) == before
    assert api().post(P + "erasures/", {"id": "nothing", "reason": "Asked for"}).status_code == 400


def test_an_exclusion_agreed_later_covers_an_erased_document_too(api, pipeline):
    sla = add_sla(pipeline)
    [erased] = audited(pipeline, days_ago(1), 1, 1, document_class="fax")
    api().post(P + "erasures/", {"id": erased, "reason": "Asked for"})
    api().post(P + "exclusions/?restate=true", {"reason": "Agreed", "document_class": "fax"})
    assert (current(sla).total, current(sla).excluded) == (0, 1)


def test_erasure_reaches_the_dispute_of_a_prediction_that_was_undone(pipeline):
    add_sla(pipeline)
    [disputed] = audited(pipeline, days_ago(1), 1, 1)
    settle(pipeline)
    raise_dispute(pipeline, disputed, "total", "Claimed Person", "It names a Person", actor="test")
    undo(pipeline.uploads.get(kind="predictions"), User(email="a@vendor.example", role="admin"), "Wrong file")
    erase(pipeline, disputed, reason="Asked for", actor="test")
    assert everywhere("Person") == set()


def test_an_erased_document_leaves_the_work_list(pipeline):
    pipeline.sampling_plans.create(daily_budget=5)
    predict(pipeline, [prediction("a", days_ago(2))])
    settle(pipeline)
    assert backlog(pipeline).documents == 1
    erase(pipeline, "a", reason="Asked for", actor="test")
    settle(pipeline)
    assert backlog(pipeline).documents == 0


def test_an_export_holds_one_customer_and_loads_again(api, pipeline, history, outsider):
    theirs = create_pipeline(outsider, "invoices", "Invoices", actor="test")
    predict(theirs, [prediction("not-yours")])
    archive = ZipFile(io.BytesIO(api().get(C + "export/").getvalue()))
    everything = b"".join(map(archive.read, archive.namelist()))
    assert (
        b"not-yours" not in everything
        and b"other.example" not in everything
        and b'"digest"' not in everything
    )
    assert json.loads(archive.read("_tables/accounts_customer.jsonl"))["slug"] == "acme"

    copy = create_pipeline(pipeline.customer, "copy", "Copy", actor="test")
    sla = add_sla(copy, target="0.9", min_documents=1)
    for kind in ("predictions", "labels", "corrections"):
        body = archive.read(f"invoices/{kind}.jsonl")
        reply = api().post(f"{C}pipelines/copy/{kind}/", body, content_type="application/x-ndjson")
        assert reply.json()["created"] == body.count(b"\n")
    assert [row[1:] for row in figures(copy)] == [
        row[1:] for row in figures(pipeline) if row[0] == pipeline.slas.first().pk
    ]
    assert current(sla).display == "50.00%"


def test_deleting_a_customer_leaves_nothing_of_theirs(
    api, signed_in, pipeline, history, customer, outsider, clock
):
    theirs = add_sla(create_pipeline(outsider, "orders", "Orders", actor="test"))
    audited(theirs.pipeline, days_ago(0), 1, 1)
    create_user("test", "user@acme.example", "customer", [customer])
    create_user("test", "admin@vendor.example", "admin")
    raise_alert(pipeline, "drift", "features.pages", priority="P3", summary="Pages moved.")
    clock.shift(timedelta(days=7))
    digest.send_due()
    assert "monitoring_message" in everywhere("Pages moved.")
    shared = signed_in("customer", outsider).user
    shared.customers.add(customer)
    assert api().post(C + "delete/", {"confirm": "yes"}).status_code == 400
    assert api().post(C + "delete/", {"confirm": "acme"}).status_code == 204
    assert everywhere("Person") == everywhere("acme.example") == everywhere("Invoices") == set()
    assert list(User.objects.filter(role="customer")) == [shared]
    assert current(theirs).total == 1


def test_deleting_a_customer_takes_no_more_memory_for_more_audits(customer, outsider, monkeypatch):
    monkeypatch.setattr("operations.customers.DELETED_AT_ONCE", 200)
    peaks = []
    for whose, audits in ((customer, 400), (outsider, 4000)):
        pipeline = create_pipeline(whose, "orders", "Orders", actor="test")
        Audit.objects.bulk_create(Audit(pipeline=pipeline, document=str(n)) for n in range(audits))
        tracemalloc.start()
        delete_customer(whose, actor="test")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.django_db(transaction=True)
def test_a_restore_brings_back_every_row_and_gives_out_no_id_again(pipeline, history, tmp_path, settings):
    def rows():
        return {model: list(model._base_manager.order_by("pk").values_list()) for model in apps.get_models()}

    settings.SECRET_KEY_FILE = None
    pipeline.sampling_plans.create(daily_budget=5, effective_from=days_ago(2))
    sent = [prediction("a", days_ago(2))]
    predict(pipeline, sent)
    settle(pipeline)
    undo(pipeline.uploads.last(), User(email="a@vendor.example", role="admin"), "Wrong file")
    settle(pipeline)
    before = rows()
    back_up(tmp_path / "backup.zip")
    call_command("flush", interactive=False)
    restore(tmp_path / "backup.zip")
    assert rows() == before
    predict(pipeline, sent)
    settle(pipeline)
    assert backlog(pipeline).documents == 1


def test_a_backup_and_an_export_hold_few_large_rows_at_once(pipeline, tmp_path):
    days, size = 300, 100_000
    for age in range(days):
        pipeline.signal_summaries.create(feed="predictions", day=days_ago(age), signals=1, data=bytes(size))
    tracemalloc.start()
    back_up(tmp_path / "backup.zip")
    export_customer(pipeline.customer, io.BytesIO(), actor="test")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < days * size


def test_every_table_belongs_to_a_customer_or_is_known_not_to():
    ours = {
        model
        for model in apps.get_models()
        if model._meta.app_label in ("monitoring", "reports", "operations")
    }
    assert {model.__name__ for model in ours - owned_models().keys()} == {"Digest", "Lane", "Pulse"}


def test_the_page_does_all_three(signed_in, pipeline, customer):
    admin, url = signed_in("admin"), "/staff/customers/acme/data/"
    predict(pipeline, [prediction("a")])
    admin.post(url, {"action": "retention", "days": 120})
    assert admin.get(url).context["retention"].initial == {"days": 120}
    admin.post(url, {"action": "erasure", "pipeline": "invoices", "id": "a", "reason": "Asked for"})
    assert pipeline.predictions.get().body == ""
    assert "The slug is" in admin.post(url, {"action": "deletion", "confirm": "Acme Ltd"}).text
    admin.post(url, {"action": "deletion", "confirm": "acme"})
    assert admin.get(url).status_code == 404
