import io
import json
from datetime import timedelta

import httpx
import pytest
from django.core.management import CommandError, call_command
from django.utils.timezone import now

from accounts.models import Token
from monitoring.ingest import importing, remote, spool
from tests.ingest.files import as_csv


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(spool, "PART_RECORDS", 10)
    monkeypatch.setattr(remote, "PAUSES", (0, 0))


def table(count=35, *more):
    return [["id", "timestamp", "fields.total.value"], *([n, "2026-06-16", "1"] for n in range(count)), *more]


@pytest.fixture
def run(pipeline, tmp_path):
    def run(rows, *options, kind="predictions"):
        path, out = tmp_path / "file.csv", io.StringIO()
        path.write_bytes(as_csv(rows))
        call_command("import", kind, path, "--customer=acme", "--pipeline=invoices", *options, stdout=out)
        return out.getvalue()

    return run


def importing_now(pipeline):
    pipeline.state.refresh_from_db()
    return pipeline.state.importing_until > now()


def test_a_file_in_parts_is_one_upload(run, pipeline):
    assert "Dry run, nothing stored. Predictions: 35 created" in run(table(), "--dry-run")
    assert not pipeline.uploads.exists()
    assert "35 created" in run(table())
    upload = pipeline.uploads.get()
    assert (upload.state, upload.counts["created"], upload.name) == ("stored", 35, "file.csv")
    assert not importing_now(pipeline)
    assert "0 created, 0 updated, 35 unchanged" in run(table())


@pytest.mark.parametrize(
    ("last_row", "words"),
    [
        (["x", "never", "1"], "Row 37, timestamp: 'never'"),
        ([0, "2026-06-16", "2"], "Rows 2 and 37"),
        (["old", "2026-06-16", "2"], "Use --replace to"),
    ],
)
def test_a_bad_row_at_the_end_leaves_nothing_stored(run, pipeline, last_row, words):
    run(table(0, ["old", "2026-06-16", "1"]))
    with pytest.raises(CommandError, match=words):
        run(table(35, last_row))
    assert pipeline.predictions.count() == 1
    assert "Skipped row 37" in run(table(35, last_row), "--on-error=skip")


def test_two_labels_far_apart_do_not_overrule_each_other(run):
    with pytest.raises(CommandError, match="Rows 2 and 32"):
        run([["id", "total"], *([n, "1"] for n in range(30)), [0, "2"]], kind="labels")


@pytest.fixture
def interrupt(run, monkeypatch):
    def run_until_third_part():
        def store(pipeline, kind, batch, request, real=importing.store):
            if request.part and request.part.number == 3:
                raise KeyboardInterrupt
            return real(pipeline, kind, batch, request)

        with (
            monkeypatch.context() as patch,
            pytest.raises(CommandError, match="unfinished: at least 20 of 35"),
        ):
            patch.setattr(importing, "store", store)
            run(table())

    return run_until_third_part


def test_running_again_finishes_an_interrupted_import(run, interrupt, pipeline):
    interrupt()
    assert (pipeline.uploads.get().state, importing_now(pipeline)) == ("unfinished", True)
    run(table(0, ["other", "2026-06-16", "1"]))
    assert importing_now(pipeline)
    assert "15 created" in run(table())
    upload = pipeline.uploads.first()
    assert (upload.state, upload.counts["created"], upload.counts["unchanged"]) == ("stored", 35, 0)
    assert not importing_now(pipeline)


def test_an_abandoned_import_holds_mail_for_a_day_or_until_it_is_undone(api, interrupt, pipeline):
    interrupt()
    assert importing_now(pipeline)
    assert pipeline.state.importing_until == now() + timedelta(days=1)
    base, upload = "/api/v1/customers/acme/pipelines/invoices/", pipeline.uploads.get()
    api().post(f"{base}uploads/{upload.pk}/undo/", {})
    assert (pipeline.predictions.count(), importing_now(pipeline)) == (0, False)
    assert api().post(f"{base}predictions/?import_key={upload.import_key}&part=3", []).status_code == 409


def test_a_folder_of_replies(pipeline, tmp_path):
    reply = {"entities": [{"type": "total", "mentionText": "9.50"}]}
    (tmp_path / "2026-06-16").mkdir()
    for name, content in {"a": reply, "b": {"error": {"message": "Quota"}}, "c": reply}.items():
        (tmp_path / "2026-06-16" / f"{name}.json").write_text(json.dumps(content))
    command = ["import", "predictions", tmp_path, "--customer=acme", "--pipeline=invoices", "--format=google"]
    with pytest.raises(CommandError, match=r"b\.json: The Document AI job failed"):
        call_command(*command)
    call_command(*command, "--on-error=skip", stdout=io.StringIO())
    assert sorted(pipeline.predictions.values_list("document", flat=True)) == ["a", "c"]


def test_a_missing_file_is_a_plain_error(pipeline):
    with pytest.raises(CommandError, match="No such file"):
        call_command("import", "labels", "nowhere.csv", "--customer=acme", "--pipeline=invoices")


@pytest.mark.django_db(transaction=True)
def test_to_a_server_whose_replies_get_lost(run, pipeline, live_server, monkeypatch):
    _, token = Token.issue(name="feed", role="ingest", customer=pipeline.customer)
    options, requests = [f"--url={live_server.url}", f"--token={token}"], []

    def lossy(transport, request, real=httpx.HTTPTransport.handle_request):
        reply = real(transport, request)
        requests.append(reply.read())
        if len(requests) % 3 == 0:
            raise httpx.ReadTimeout("lost")
        return reply

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lossy)
    rows = [["Doc", "timestamp", "fields.total.value"], *table()[1:]]
    run(rows, *options, "--map=Doc=id")
    upload = pipeline.uploads.get()
    assert (upload.state, upload.counts["created"], upload.sender) == ("stored", 35, "token feed")
    with pytest.raises(CommandError, match="Row 36, id: “34” is already stored"):
        run([*rows[:-1], [34, "2026-06-16", "2"]], *options)
    with pytest.raises(CommandError, match="token is unknown"):
        run(rows, options[0], "--token=wrong")
