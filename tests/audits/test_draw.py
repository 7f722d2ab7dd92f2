import io
from datetime import timedelta

import pytest
import xlsxwriter
from django.core.exceptions import ValidationError
from django.utils.timezone import now
from python_calamine import CalamineWorkbook

from accounts.models import LogEntry
from monitoring.audits.findings import Findings
from monitoring.audits.plans import set_plan
from monitoring.audits.worklist import backlog
from monitoring.models.pipelines import PipelineState
from tests.audits.streams import audit, drawn, stream, truth
from tests.factories import TODAY, add_sla, audited, current, days_ago, label, predict, prediction, settle

P = "/api/v1/customers/acme/pipelines/invoices/"


@pytest.fixture
def planned(pipeline):
    set_plan(pipeline, 50, actor="test")
    return pipeline


@pytest.fixture
def sla(pipeline):
    return add_sla(pipeline, target="0.9", min_documents=10)


def test_weights_undo_the_higher_chance_of_doubtful_documents(planned, sla):
    stream(planned, days_ago(3), 500)
    chances = drawn(planned)
    assert len(chances) == 45
    assert min(p for d, p in chances.items() if d.endswith("0")) > 3 * max(
        p for d, p in chances.items() if not d.endswith("0")
    )
    audit(planned, chances)
    reading = current(sla)
    assert reading.correct / reading.total < 0.8
    assert reading.value == pytest.approx(0.95, abs=0.003)


def test_outstanding_hard_cases_do_not_flatter_the_figure(planned, sla):
    stream(planned, days_ago(3), 500)
    hard = [document for document in drawn(planned) if document.endswith("0")]
    audit(planned, drawn(planned).keys() - hard)
    assert current(sla).status == "insufficient"
    audit(planned, hard[:2])
    reading = current(sla)
    assert reading.value == pytest.approx(0.95, abs=0.003)
    assert reading.outstanding == backlog(planned).documents == len(hard) - 2
    assert reading.worst_case == pytest.approx(0.9 + 0.05 * 2 / len(hard), abs=0.005)


def test_labels_for_other_documents_are_kept_but_do_not_count(planned, sla, api):
    easy = sorted(set(stream(planned, days_ago(3), 200)) - drawn(planned).keys())[:30]
    labels = [{"id": document, "field": "total", "value": "10.00"} for document in easy]
    reply = api().post(P + "labels/", labels).json()
    assert reply["created"] == reply["not_counted"] == 30
    assert "do not count" in " ".join(reply["notes"])
    assert current(sla).status == "no_data"


def test_labels_sent_before_the_draw_change_no_chance(planned, sla, api):
    documents = stream(planned, days_ago(3), 200)
    first = drawn(planned)
    assert api().post(f"{P}uploads/{planned.uploads.get().pk}/undo/", {"reason": "Test"}).status_code == 200
    assert drawn(planned) == {}
    label(planned, {document: truth(document) for document in documents}, inclusion_probability=0.5)
    stream(planned, days_ago(3), 200)
    assert drawn(planned) == first
    assert current(sla).documents == len(first)


def test_an_upload_undone_and_sent_again_at_once_gets_one_chance(planned, api):
    stream(planned, days_ago(3), 200)
    first = drawn(planned)
    assert api().post(f"{P}uploads/{planned.uploads.get().pk}/undo/", {"reason": "Test"}).status_code == 200
    stream(planned, days_ago(3), 200)
    assert drawn(planned) == first


def test_late_predictions_get_a_chance_within_the_budget(planned):
    stream(planned, days_ago(3), 500)
    first = drawn(planned)
    stream(planned, days_ago(3), 200, "late")
    both = drawn(planned)
    assert first.items() < both.items()
    assert len(both) <= 50


def test_a_streamed_day_is_drawn_evenly_and_within_the_budget(planned):
    stream(planned, days_ago(1), 400, "yesterday")
    settle(planned)
    counts = []
    for batch in range(4):
        stream(planned, TODAY, 100, f"batch{batch}")
        counts.append(sum(document.startswith(f"batch{batch}") for document in drawn(planned)))
    assert set(counts) <= {10, 11, 12}


def test_neither_replacing_nor_a_new_time_zone_gives_a_second_chance(planned):
    documents = stream(planned, days_ago(3), 200)
    first = drawn(planned)
    others = [prediction(document, days_ago(2)) for document in documents if document not in first]
    predict(planned, others[:100], replace=True)
    assert drawn(planned) == first
    planned.customer.timezone = "Pacific/Honolulu"
    planned.customer.save()
    assert drawn(planned) == first


def test_the_draw_waits_for_an_import_to_finish(planned):
    PipelineState.objects.update(importing_until=now() + timedelta(hours=1))
    stream(planned, days_ago(3), 100)
    assert drawn(planned) == {}
    PipelineState.objects.update(importing_until=now())
    planned.touch()
    assert len(drawn(planned)) == 45


def test_a_half_labelled_document_stays_outstanding(planned, sla):
    stream(planned, days_ago(3), 20)
    names = add_sla(planned, "names", fields=["name"])
    label(planned, {document: {"name": "007"} for document in drawn(planned)})
    assert (current(sla).documents, current(sla).outstanding, current(names).documents) == (0, 20, 20)


def test_the_work_list_asks_only_for_what_an_sla_measures(planned, api):
    stream(planned, days_ago(3), 1)
    add_sla(planned, fields=["name"])
    settle(planned)
    (task,) = api("reviewer").get(P + "work-list/").json()["results"]
    assert {question["field"]: question["required"] for question in task["to_label"]} == {
        "name": True,
        "total": False,
    }
    label(planned, {"doc-0": {"name": "007"}})
    settle(planned)
    assert api("reviewer").get(P + "work-list/").json()["results"] == []


def test_a_new_plan_leaves_earlier_dates_and_their_share_of_the_window(pipeline, sla, api):
    audited(pipeline, days_ago(2), 10, 20)
    stream(pipeline, days_ago(2), 480, "unaudited")
    refusal = api().post(P + "sampling/", {"daily_budget": 50, "effective_from": str(days_ago(2))})
    assert refusal.status_code == 400 and str(TODAY) in refusal.json()["detail"]
    assert api("reviewer").post(P + "sampling/", {"daily_budget": 50}).status_code == 403
    assert api().post(P + "sampling/", {"daily_budget": 50}).json()["plans"][0]["effective_from"] == str(
        TODAY
    )
    assert LogEntry.objects.filter(action="sampling.set").count() == 1
    predict(pipeline, [prediction() for _ in range(500)])
    label(pipeline, {document: {"total": "10.00"} for document in drawn(pipeline)})
    assert current(sla).value == pytest.approx(0.75)
    assert sla.readings.get(date=days_ago(1)).value == 0.5
    assert Findings(pipeline, days_ago(2), TODAY).by_field()[0].error_rate == pytest.approx(0.25)


def test_a_drawn_sample_cannot_be_swapped_for_a_chosen_one(planned):
    stream(planned, TODAY, 100)
    settle(planned)
    with pytest.raises(ValidationError):
        set_plan(planned, None, TODAY, actor="test")
    assert set_plan(planned, None, actor="test").effective_from == TODAY + timedelta(days=1)


def test_the_spreadsheet_filled_in_and_uploaded(planned, sla, api):
    fields = {"=total": "007", "po": None}
    predict(planned, [prediction(id, days_ago(3), fields) for id in ("007", "=1+1", "half", "untouched")])
    settle(planned)
    download = io.BytesIO(b"".join(api("reviewer").get(P + "work-list.xlsx").streaming_content))
    header, *rows = (
        CalamineWorkbook.from_filelike(download).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    filled = io.BytesIO()
    with xlsxwriter.Workbook(filled, {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, header)
        for number, row in enumerate(rows, 1):
            if row[0] != "untouched" and row[1] == "=total":
                row[3] = "7" if row[0] == "=1+1" else row[2]
            elif row[0] in ("007", "=1+1"):
                row[4] = "x"
            sheet.write_row(number, 0, row)
    filled.name = "work-list.xlsx"
    filled.seek(0)
    assert api("reviewer").post(P + "labels/", {"file": filled}, format="multipart").json()["created"] == 5
    reading = current(sla)
    assert (reading.correct, reading.total, reading.outstanding) == (1, 2, 2)


def test_the_planner(pipeline, sla, api, customer):
    assert api().get(P + "slas/accuracy/planner/").json()["assumed"]
    audited(pipeline, days_ago(1), 93, 100)
    settle(pipeline)
    advice = api().get(P + "slas/accuracy/planner/?margin=0.02").json()
    assert advice["for_margin"]["documents"] == advice["for_margin"]["more"] + 100
    assert advice["for_margin"]["documents"] == pytest.approx(1.96**2 * 0.93 * 0.07 / 0.02**2, rel=0.1)
    for margin in ("2", "0", "nan", "inf", "x"):
        assert api().get(f"{P}slas/accuracy/planner/?margin={margin}").status_code == 400
    assert api("customer", customer).get(P + "slas/accuracy/planner/").status_code == 403
