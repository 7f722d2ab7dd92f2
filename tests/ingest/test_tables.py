import gzip
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.ingest.records import Output, Refused
from tests.ingest.files import as_csv, as_parquet, as_xlsx, read_all, records

HEADER = ["id", "timestamp", "features.size", "fields.name.value", "fields.name.confidence"]
ROWS = [
    ["007", "2026-06-16T09:15:00Z", "1234.5", "Müller, A", "0.97"],
    ["7", "2026-06-03T00:00:00Z", "2", "NA", ""],
]
TABLE = [HEADER, *ROWS]


def with_column(index, *cells):
    return [
        HEADER,
        *([*row[:index], cell, *row[index + 1 :]] for row, cell in zip(ROWS, cells, strict=False)),
    ]


def test_a_clean_table():
    first, second = records(as_csv(TABLE))
    assert (first.id, first.features, first.fields) == (
        "007",
        {"size": 1234.5},
        {"name": Output("Müller, A", 0.97)},
    )
    assert (second.id, second.timestamp) == ("7", datetime(2026, 6, 3, tzinfo=UTC))
    assert (second.features, second.fields) == ({"size": 2}, {"name": Output("NA")})


SAME = {
    "tabs in UTF-16": as_csv(TABLE, "\t", "utf-16"),
    "byte-order mark": as_csv(TABLE, encoding="utf-8-sig"),
    "gzip": gzip.compress(as_csv(TABLE)),
    "decimal commas": as_csv(with_column(2, "1.234,5", "2"), ";"),
    "thousands": as_csv(with_column(2, "1,234.5", "2")),
    "spaced thousands": as_csv(with_column(2, "1\u202f234,5", "2"), ";"),
    "percent": as_csv(with_column(4, "97 %", "")),
    "title rows": as_csv([["Export, June"], ["id", "17"], [], *TABLE]),
    "sep line": b"sep=;\n" + as_csv(TABLE, ";"),
    "empty rows": as_csv([HEADER, [], ROWS[0], [" "], ROWS[1], [""] * 5]),
    "joined files": as_csv([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "header case": as_csv([[f"{name.upper()} " for name in HEADER], *ROWS]),
    "header words": as_csv([[name.replace(".", " ").title() for name in HEADER], *ROWS]),
    "pandas index": as_csv([[number, *row] for number, row in zip(["", 0, 1], TABLE, strict=True)]),
    "day first": as_csv(with_column(1, "16.06.2026 09:15", "03.06.2026")),
    "month first": as_csv(with_column(1, "6/16/26 9:15 AM", "6/3/26")),
    "month names": as_csv(with_column(1, "16 Jun 2026 11:15 GMT+2", "June 3, 2026")),
    "epoch": as_csv(with_column(1, "1781601300", "1780444800000")),
    "xlsx": as_xlsx([["Read me"]], [[], ["", "Title"], *[["", *row] for row in TABLE]]),
    "typed xlsx": as_xlsx(
        [
            HEADER,
            ["007", datetime(2026, 6, 16, 9, 15), 1234.5, "Müller, A", 0.97],  # noqa: DTZ001
            [7, date(2026, 6, 3), 2, "NA", None],
        ]
    ),
    "nested parquet": as_parquet(
        pa.table(
            {
                "id": ["007", "7"],
                "timestamp": [datetime.fromisoformat(row[1]) for row in ROWS],
                "features": [{"size": 1234.5}, {"size": 2.0}],
                "fields": [{"name": {"value": "Müller, A"}}, {"name": {"value": "NA"}}],
                "fields.name.confidence": pa.array([0.97, float("nan")], pa.float32()),
            }
        )
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_reads_like_a_clean_one(form):
    assert records(SAME[form]) == records(as_csv(TABLE))


@pytest.mark.parametrize(
    ("content", "fix", "options"),
    [
        (as_csv(TABLE, encoding="cp1252"), "encoding=windows-1252", {"encoding": "windows-1252"}),
        (as_csv(with_column(1, "2026-06-16T09:15Z", "03/06/2026")), "date_order=dmy", {"date_order": "dmy"}),
        (as_xlsx(TABLE, TABLE[:2]), "sheet=NAME", {"sheet": "Sheet1"}),
        (as_csv([["Doc", *HEADER[1:]], *ROWS]), "no 'id' column", {"mapping": {"doc": "id"}}),
    ],
    ids=["encoding", "date order", "sheet", "mapping"],
)
def test_what_cannot_be_told_is_refused_with_its_fix(content, fix, options):
    with pytest.raises(Refused, match=fix):
        read_all(content)
    assert records(content, **options) == records(as_csv(TABLE))


@pytest.mark.parametrize(
    ("cell", "separator", "point", "comma"), [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)]
)
def test_a_number_with_two_readings(cell, separator, point, comma):
    def size(confidence, **options):
        table = [HEADER, ["a", "2026-06-16", cell, "x", confidence]]
        return records(as_csv(table, separator), **options)[0].features["size"]

    with pytest.raises(Refused, match="decimal=point"):
        size("1")
    assert size("0.5") == size("1", decimal="point") == point
    assert size("0,5") == size("1", decimal="comma") == comma


def test_one_date_far_down_settles_the_order_of_the_whole_column():
    rows = [[n, "03/04/2026", "", "x", ""] for n in range(6000)] + [["last", "04/30/2026", "", "x", ""]]
    assert records(as_csv([HEADER, *rows]))[0].timestamp.date() == date(2026, 3, 4)
    with pytest.raises(Refused, match="mix day-first and month-first"):
        read_all(as_csv([HEADER, *rows, ["other", "30/04/2026", "", "x", ""]]))


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("b,total,1,234", "4 cells"),
        ("b,total", "2 cells"),
        ("1.23457E+15,total,5", "rounded the id"),
        ("b,total,#REF!", "spreadsheet error"),
        ("Total,,12", "row of totals"),
        (",total,5", "id is blank"),
        ("b,total,", "blank=skip"),
        ("b,total,a\x00", "NUL"),
    ],
)
def test_a_bad_row_has_the_number_that_a_spreadsheet_shows(row, words):
    batch = read_all(f'Audit\nid,field,value\na,note,"two\nlines"\n\n{row}\n', "labels")
    (error,) = batch.errors
    assert (error.row, batch.rows) == (5, [3])
    assert words in error.message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('id,field,value\na,total,"5\nb,total,6\n', "not valid CSV"),
        ("id,total,Total\na,1,2", "both hold"),
        ("id,field,value,inclusion_prob\na,total,1,0.1", "inclusion_probability"),
        ("id,field\na,total", "no 'value' column"),
        ("", "empty"),
        (b"PK\x03\x04 no archive", "not a readable workbook"),
        (b"PAR1 no table", "not readable Parquet"),
        (gzip.compress(b"id,total\na,1\n", mtime=0)[:-6], "gzip"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(content, words):
    with pytest.raises(Refused, match=words):
        read_all(content, "labels", fields=["total"])


def test_an_unknown_column_is_left_out_aloud():
    batch = read_all(as_csv([[*row, "comment"] for row in TABLE]))
    assert batch.records == records(as_csv(TABLE))
    assert "'comment'" in batch.notes[0]


@pytest.mark.parametrize(("blank", "extra"), [("skip", []), ("absent", [("po_number", None)])])
def test_wide_labels(blank, extra):
    found = records(
        "ID,Total,PO Number,Reviewer\na,007,,kim", "labels", blank=blank, fields=["total", "po_number"]
    )
    assert [(label.field, label.value) for label in found] == [("total", "007"), *extra]
    assert found[0].reviewer == "kim"


def test_a_workbooks_numbers_stay_numbers_and_its_dates_are_noted():
    batch = read_all(as_xlsx([["id", "total", "due"], [7, 118.0, date(2026, 6, 3)]]), "labels")
    assert [(label.id, label.value) for label in batch.records] == [("7", 118), ("7", "2026-06-03")]
    assert "'date'" in batch.notes[0]


LOG = "order,at,age,pred,p,truth\n1,2026-06-16,31,{},0.9,x\n2,2026-06-16,45,{},0.3,y\n"
LOG_MAPPING = {"order": "id", "at": "timestamp", "age": "features.age", "pred": "fields.churn.value"}
LOG_MAPPING |= {"p": "fields.churn.probability", "truth": "fields.churn.truth"}


@pytest.mark.parametrize(
    ("classes", "positive"), [(("1", "0"), ""), (("True", "False"), ""), (("spam", "ham"), "spam")]
)
def test_the_positive_class_probability_becomes_the_predicted_ones_confidence(classes, positive):
    found = records(LOG.format(*classes), mapping=LOG_MAPPING, positive_class=positive)
    assert [record.fields["churn"].confidence for record in found] == [0.9, 0.7]


@pytest.mark.parametrize("positive", ["", "spma"])
def test_the_positive_class_is_never_guessed(positive):
    with pytest.raises(Refused, match="positive_class"):
        read_all(LOG.format("spam", "ham"), mapping=LOG_MAPPING, positive_class=positive)


@given(
    st.binary(max_size=60) | st.text('id,;"\n\r{}[]:1.e-\x00é ', max_size=60).map(str.encode),
    st.sampled_from([b"", as_csv(TABLE)]),
)
def test_no_bytes_crash_the_reader(noise, start):
    try:
        batch = read_all(start + noise)
    except Refused as refusal:
        assert refusal.detail
    else:
        assert all(error.message for error in batch.errors)


def test_a_typed_infinity_is_not_taken_for_a_missing_number():
    rows = [[id, "2026-06-01", size, "x", 1.0] for id, size in (("a", 1.5), ("b", float("inf")))]
    assert [(error.row, error.field) for error in read_all(as_parquet([HEADER, *rows])).errors] == [
        (2, "features.size")
    ]
