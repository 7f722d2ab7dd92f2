import io

import pytest
from playwright.sync_api import expect

from monitoring.ingest.options import Options
from monitoring.ingest.settings import describe
from monitoring.ingest.source import Source
from monitoring.ingest.suggest import suggest
from tests.factories import add_sla, current, label, predict, prediction, settle
from tests.ingest.files import as_xlsx, read_all

UPLOADS = "/staff/customers/acme/pipelines/invoices/uploads/"


@pytest.mark.parametrize(
    ("kind", "fields", "suggested"),
    [
        (
            "predictions",
            [],
            {"Order ID": "id", "created_at": "timestamp", "Age": "features.age"}
            | {"y_pred": "fields.prediction.value", "proba": "fields.prediction.probability"}
            | {"y_true": "fields.prediction.truth"},
        ),
        (
            "predictions",
            ["po_number"],
            {"PO Number": "fields.po_number.value", "File": "id", "Date": "timestamp"}
            | {"Total": "fields.total.value", "Total conf": "fields.total.confidence"},
        ),
        (
            "predictions",
            [],
            {"No": "id", "Date": "fields.date.value", "Date conf": "fields.date.confidence"}
            | {"Scanned on": "timestamp"},
        ),
        ("labels", ["total"], {"Receipt": "id", "Total": "fields.total.value"}),
        ("labels", ["total"], {"Invoice no": "id", "TOTAL": "fields.total.value", "Notes": "ignore"}),
        ("labels", [], {"Doc": "id", "Field name": "field", "Correct value": "value", "Batch": "ignore"}),
    ],
)
def test_suggested_mappings(kind, fields, suggested):
    columns = suggest(Source(",".join(suggested).encode()), Options(kind, fields=fields))
    assert {column.header: column.target for column in columns} == suggested


def post(client, content, **form):
    file = io.BytesIO(content)
    file.name = "audit.csv"
    return client.post(UPLOADS + "new/", {"kind": "labels", "file": file} | form)


def test_the_preview_shows_the_figure_and_stores_nothing(signed_in, pipeline):
    sla = add_sla(pipeline, min_documents=1)
    predict(pipeline, [prediction("a"), prediction("b")])
    page = post(signed_in("reviewer"), b"Doc,Total\na,10.00\nb,9\n<b>,1\n").text
    assert "50.00%" in page
    assert "Breached" in page
    assert "<code>&lt;b&gt;</code>" in page
    assert (current(sla).status, pipeline.labels.count(), describe(pipeline)["mappings"]) == (
        "no_data",
        0,
        {},
    )


def test_the_figures_of_a_large_file_wait_to_be_asked_for(signed_in, pipeline, monkeypatch):
    monkeypatch.setattr("monitoring.ingest.rehearsal.QUICK_RECORDS", 1)
    add_sla(pipeline, min_documents=1)
    predict(pipeline, [prediction("a"), prediction("b")])
    client, file = signed_in(), b"id,total\na,10.00\nb,9\n"
    quick, full = (post(client, file, step=step) for step in ("preview", "figures"))
    assert quick.context["rehearsal"].receipt.counts == full.context["rehearsal"].receipt.counts
    assert ("Work them out" in quick.text, "50.00%" in full.text, pipeline.labels.count()) == (True, True, 0)


def test_the_page_asks_what_it_cannot_tell(signed_in, pipeline):
    reply = post(signed_in("reviewer"), b"id,total\na,\n")
    assert [field.name for field in reply.context["asked"]] == ["blank", "remember_blank"]
    assert 'value="import"' not in reply.text
    assert "truly absent.</td>" in reply.text


def test_a_log_is_mapped_by_its_values_and_its_truth_joins_its_one_field(signed_in, pipeline):
    log = b"instant,dteday,cnt,predicted\n1,15-06-2026,16,14.5\n2,15-06-2026,40,41\n"
    chosen = {"column-2": "cnt", "role-2": "fields.truth", "name-2": "cnt"}
    assert post(signed_in(), log, kind="predictions", step="import", **chosen).status_code == 302
    assert [(one.document, one.field, one.value) for one in pipeline.labels.order_by("id")] == [
        ("1", "prediction", "16"),
        ("2", "prediction", "40"),
    ]


@pytest.mark.parametrize("name", ["predictions", "labels-wide", "labels-long", "corrections"])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_templates_are_read_as_they_are_given(signed_in, pipeline, name, ending):
    predict(pipeline, [prediction(fields={"=1+1": "1", "source": "2", "total": "3"}, features={"pages": 1})])
    content = signed_in().get(f"{UPLOADS}template/?name={name}&as={ending}").content
    batch = read_all(content, name.split("-")[0], fields=describe(pipeline)["fields"])
    assert (batch.errors, batch.notes) == ([], [])
    assert ending == "xlsx" or b",=" not in content


def test_the_history_shows_labels_that_do_not_count(signed_in, pipeline):
    label(pipeline, {"early": {"total": "1"}, "a": {"Totl": "1"}})
    predict(pipeline, [prediction("a")])
    settle(pipeline)
    page = signed_in("reviewer").get(UPLOADS).text
    assert "<code>early</code>" in page
    assert "<code>a</code>: Totl" in page


@pytest.mark.django_db(transaction=True)
def test_from_a_spreadsheet_to_the_figure_and_back(browse, pipeline):
    sla = add_sla(pipeline, min_documents=1)
    predict(pipeline, [prediction(id) for id in "abc"])
    sheet = as_xlsx(
        [["June audit"], ["Invoice no", "Sum", "Notes"], ["a", 10, "fine"], ["b", 9, ""], ["c", None, "?"]]
    )
    page = browse("reviewer")
    page.goto(UPLOADS + "new/")
    page.set_input_files("[name=file]", {"name": "june.xlsx", "mimeType": "application/zip", "buffer": sheet})
    page.get_by_label("Name for Sum").fill("total")
    page.keyboard.press("Tab")
    expect(page.locator("#result:not([aria-busy])")).to_contain_text("The label is blank")
    page.locator("[name=blank]").select_option("skip")
    expect(page.locator("#result")).to_contain_text("50.00%")
    page.get_by_role("button", name="Import 2 rows").click()
    expect(page.locator("main")).to_contain_text("Imported june.xlsx: 2 created")
    assert (current(sla).correct, current(sla).total) == (1, 2)
    page.get_by_role("link", name="Undo upload").first.click()
    page.get_by_role("button", name="Undo this upload").click()
    expect(page.locator("main")).to_contain_text("Undone")
    assert current(sla).status == "no_data"
