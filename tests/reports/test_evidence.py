import io
import math
import re
import subprocess
import zipfile
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from monitoring.contracts.exclusions import add_exclusion
from monitoring.models.predictions import Label, Prediction
from monitoring.stats.metrics import METRICS
from tests.audits.streams import drawn
from tests.factories import add_sla, audited, current, days_ago, label, predict, prediction, settle
from tests.reports.months import issue, may, rows_of, varied_documents
from tests.services import need

C = "/api/v1/customers/acme/"
TERMS = {
    "field_accuracy": {},
    "with-absent": {"metric": "field_accuracy", "score_absent": True, "window": "calendar_month"},
    "delivered": {"metric": "field_accuracy", "basis": "delivered", "document_class": "invoice"},
    "unrouted": {"metric": "field_accuracy", "basis": "auto_approved", "fields": ["kind"]},
    "document_accuracy": {},
    "precision": {},
    "recall": {"fields": ["kind"], "positive_class": "late"},
    "f1": {},
    "mae": {"fields": ["minutes"], "target": "2"},
    "rmse": {"fields": ["minutes"], "target": "4"},
    "overrun_rate": {"fields": ["minutes"], "target": "0.1", "overrun_limit": Decimal(10)},
    "latency_p95": {"target": "1500"},
    "error_rate": {"target": "0.05"},
    "automation_rate": {"target": "0.5"},
    "complaint_rate": {"target": "0.05"},
}


def by_formula(metric, rows, weights):
    if metric == "latency_p95":
        times = np.repeat([float(row["latency_ms"]) for row in rows], [int(weight) for weight in weights])
        return np.percentile(times, 95, method="inverted_cdf")
    y, x = (np.dot(weights, [float(row[name]) for row in rows]) for name in ("numerator", "denominator"))
    return math.sqrt(y / x) if metric == "rmse" else y / x


def column(rows, name):
    return [float(row[name]) for row in rows]


def weights_from_chances(rows, first, last):
    """As the manual gives it, from nothing but the dates, chances, strata and backlog in the export."""
    counts = [str(first) <= row["date"] <= str(last) and row["excluded"] == "False" for row in rows]
    if "document" not in rows[0]:
        return counts
    drawn, done = Counter(), Counter()
    for row in {row["document"]: row for row, counted in zip(rows, counts, strict=True) if counted}.values():
        drawn[row["stratum"]] += 1 / float(row["inclusion_probability"])
        done[row["stratum"]] += (row["outcome"] != "outstanding") / float(row["inclusion_probability"])
    return [
        drawn[row["stratum"]] / done[row["stratum"]] / float(row["inclusion_probability"])
        if counted and row["outcome"] != "outstanding"
        else 0
        for row, counted in zip(rows, counts, strict=True)
    ]


def assert_prints_as(value, display):
    digits = display.removesuffix("%").removesuffix(" ms").replace(",", "")
    unit = 10 ** -len(digits.partition(".")[2])
    assert abs(value * (100 if display.endswith("%") else 1) - float(digits)) < unit * 1.000001


def sheets(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    }


@pytest.fixture
def varied(pipeline, customer):
    varied_documents(pipeline)
    add_exclusion(pipeline, actor="test", reason="Faxes", document_class="fax", first_day=may(9))
    return pipeline


def test_every_figure_of_a_statement_follows_from_its_export_alone(varied, customer, api):
    for slug, terms in TERMS.items():
        add_sla(varied, slug, **{"metric": slug, "min_documents": 10, "window_days": 20, **terms})
    client = api("customer", customer)
    address = f"{C}statements/{issue(customer)[-1].pk}/"
    sections = client.get(address).json()["sections"]
    assert {section["metric"] for section in sections} == set(METRICS)
    assert sections[0]["closing"]["outstanding"] and sections[0]["worst"]

    for section in sections:
        metric, rows = (
            section["metric"],
            rows_of(client.get(f"{address}evidence/{section['number']}.csv").content),
        )
        for name, figure in (("weight", section["closing"]), ("worst_weight", section["worst"])):
            if figure:
                assert by_formula(metric, rows, column(rows, name)) == pytest.approx(
                    figure["value"], rel=1e-12
                )
                assert_prints_as(by_formula(metric, rows, column(rows, name)), figure["display"])
            if figure and figure["excluded"]:
                everything = by_formula(metric, rows, column(rows, f"{name}_with_excluded"))
                assert_prints_as(everything, figure["display_without_exclusions"])
        assert bool(section["closing"]["excluded"]) == (section["sla"] != "delivered")
        if METRICS[metric].audited:
            scored = [row for row in rows if float(row["weight"]) and int(row["denominator"])]
            assert len({row["document"] for row in scored}) == section["closing"]["documents"]
            assert sum(column(scored, "denominator")) == section["closing"]["total"]
        for line in section["by_field"]:
            own = [row for row in rows if row["field"] == line["field"]]
            assert_prints_as(by_formula(metric, own, column(own, "weight")), line["display"])
        for point in section["trend"] if metric != "latency_p95" else ():
            last = date.fromisoformat(point["date"])
            first = may(1) if section["sla"] == "with-absent" else last - timedelta(days=19)
            if point["value"] is not None:
                value = by_formula(metric, rows, weights_from_chances(rows, first, last))
                assert value == pytest.approx(point["value"], rel=1e-12)


def test_a_spreadsheet_program_gets_the_stated_figures_from_the_formulas(varied, customer, api, tmp_path):
    soffice, metrics = need("soffice"), ("field_accuracy", "rmse", "latency_p95")
    for metric in metrics:
        add_sla(varied, metric, metric=metric, min_documents=10, **TERMS[metric])
    statement = issue(customer)[-1]
    for section in statement.contents.sections:
        book = api().get(f"{C}statements/{statement.pk}/evidence/{section.number}.xlsx").content
        (tmp_path / f"{section.metric}.xlsx").write_bytes(without_stored_results(book))
    convert = [soffice, f"-env:UserInstallation={tmp_path.as_uri()}/profile", "--convert-to", "xlsx"]
    files = [f"{metric}.xlsx" for metric in metrics]
    subprocess.run([*convert, "--outdir", "out", *files], cwd=tmp_path, check=True, capture_output=True)
    for section in statement.contents.sections:
        figures = sheets((tmp_path / "out" / f"{section.metric}.xlsx").read_bytes())["Figures"]
        assert figures[3][4] == pytest.approx(section.closing.value, rel=1e-12)
        assert_prints_as(figures[4][4], section.closing.display_without_exclusions)


def without_stored_results(book):
    """A workbook keeps each formula's last result, which a program may show without working it out."""
    stripped, source = io.BytesIO(), zipfile.ZipFile(io.BytesIO(book))
    with zipfile.ZipFile(stripped, "w") as target:
        for name in source.namelist():
            xml, formulas = re.subn(rb"</f><v>[^<]*</v>", b"</f>", source.read(name))
            assert bool(formulas) == name.endswith("sheet1.xml")
            target.writestr(name, xml)
    return stripped.getvalue()


def test_a_month_that_changes_from_a_brought_to_a_drawn_sample_adds_up(pipeline, customer, api):
    add_sla(pipeline, window="calendar_month", min_documents=10)
    audited(pipeline, may(5), 10, 10)
    predict(pipeline, [prediction(day=may(5)) for _ in range(30)])
    pipeline.sampling_plans.create(effective_from=may(10), daily_budget=10)
    predict(pipeline, [prediction(day=may(20)) for _ in range(120)])
    # The 10 brought audits stand for 40 right documents, and those drawn for 120 wrong ones.
    label(pipeline, {id: {"total": "99.00"} for id in drawn(pipeline)})
    (statement,) = issue(customer)
    rows = rows_of(api().get(f"{C}statements/{statement.pk}/evidence/1.csv").content)
    assert by_formula("field_accuracy", rows, column(rows, "weight")) == pytest.approx(0.25)
    assert statement.contents.sections[0].closing.display == "25.00%"

    predict(pipeline, [prediction(day=may(5)) for _ in range(80)])
    assert issue(customer)[0].contents.sections[0].closing.display == "50.00%"


def test_the_live_export_gives_todays_figure_in_both_formats(pipeline, customer, signed_in):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(30), 0, 5)
    audited(pipeline, days_ago(29), 1899, 1999)
    reading = current(sla)
    address = "/customers/acme/pipelines/invoices/slas/accuracy/evidence."
    client = signed_in("customer", customer)
    rows, book = rows_of(client.get(address + "csv").content), sheets(client.get(address + "xlsx").content)
    assert Counter(row["outcome"] for row in rows) == {"correct": 1899, "wrong": 100}
    assert book["Figures"][3][3:5] == ["94.99%", pytest.approx(reading.value)]
    assert len(book["Evidence"]) == 2000
    assert client.get(address + "pdf").status_code == 404


def test_users_text_stays_text_in_a_spreadsheet(pipeline, api):
    names = ["=1+1", "{=1+1}", "@SUM(1)", "-2+3", "+1", "http://a.example/", "007", 'a,"b']
    add_sla(pipeline)
    predict(pipeline, [prediction(name, days_ago(1), {name: "x"}) for name in names])
    label(pipeline, {name: {name: "x"} for name in names})
    settle(pipeline)
    address = f"{C}pipelines/invoices/slas/accuracy/evidence."
    rows = rows_of(api().get(address + "csv").content)
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert {row["field"].removeprefix("'") for row in rows} == set(names)
    book = api().get(address + "xlsx").content
    assert {row[0] for row in sheets(book)["Evidence"][1:]} == set(names)
    xml = zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet2.xml")
    assert b"<f>" not in xml and b"<f " not in xml and b"hyperlink" not in xml


def test_an_empty_window_exports_no_figure(pipeline, api):
    add_sla(pipeline)
    address = f"{C}pipelines/invoices/slas/accuracy/evidence."
    assert rows_of(api().get(address + "csv").content) == []
    assert sheets(api().get(address + "xlsx").content)["Figures"][3][3] == "No data"


def test_frozen_evidence_holds_no_values_and_outlives_them(pipeline, customer, api):
    add_sla(pipeline, min_documents=1)
    predict(pipeline, [prediction("a", may(3), {"name": "Erika Muster"})])
    label(pipeline, {"a": {"name": "Erika Mustermann"}})
    (statement,) = issue(customer)
    address = f"{C}statements/{statement.pk}/evidence/1.csv"
    before = api().get(address).content
    assert b"wrong" in before and b"Erika" not in before and "Erika" not in statement.frozen
    Label.objects.all().delete()
    Prediction.objects.all().delete()
    pipeline.audits.all().delete()
    assert api().get(address).content == before
