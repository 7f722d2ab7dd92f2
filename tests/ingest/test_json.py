import gzip
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.ingest import json_text
from monitoring.ingest.records import Output, Refused
from tests.ingest.files import as_lines, read_all, records

GOOD = {"id": "a", "timestamp": "2026-06-16T09:15:00Z", "fields": {"total": {"value": "118.00"}}}
THREE = [GOOD | {"id": name} for name in "abc"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(THREE).encode(),
        json.dumps(THREE, indent=2).encode("utf-16"),
        json.dumps(THREE).encode("utf-8-sig"),
        gzip.compress(as_lines(THREE)),
        as_lines(THREE).replace(b"\n", b"\r\n \r\n"),
        as_lines(THREE).replace(b"\n", b"\r"),
        "\n".join(json.dumps(record, indent=2) for record in THREE).encode(),
    ],
)
def test_every_way_to_write_json_gives_the_same_records(content):
    assert records(content) == records(as_lines(THREE))
    assert [record.id for record in records(content)] == ["a", "b", "c"]


@given(
    st.lists(st.dictionaries(st.text('{}[]," '), st.lists(st.just({"a": "},{"})), max_size=2)),
    st.integers(1, 60),
)
def test_an_array_is_cut_right_wherever_its_pieces_end(objects, size):
    text = json.dumps(objects)
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    assert [json.loads(item) for _, texts in json_text.items(pieces) for item in texts] == objects


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"id": " "}, "id", "blank"),
        ({"id": "x" * 201}, "id", "limit of 200"),
        ({"id": 7.5}, "id", "Expected text"),
        ({"timestamp": "yesterday"}, "timestamp", "not a date"),
        ({"timestamp": "2026-06-18T12:00:01Z"}, "timestamp", "future"),
        ({"timestamp": "0001-01-01T00:00:00Z"}, "timestamp", "placeholder"),
        ({"timestamp": "June 2026"}, "timestamp", "not a date"),
        ({"timestamp": "2026-06-16 09:15 CST"}, "timestamp", "several meanings"),
        ({"fields": {"total": {"confidence": 97}}}, "fields.total.confidence", "0 to 1"),
        ({"fields": {"total": {"confidance": 1}}}, "fields.total.confidance", "'confidence'"),
        ({"fields": {"total": {"value": [1]}}}, "fields.total.value", "not a list"),
        ({"fields": {"total": {"value": "x" * 4097}}}, "fields.total.value", "4,096"),
        ({"fields": {"total": {"value": "a\x00"}}}, "fields.total.value", "NUL"),
        ({"fields": {"total": {"value": "\ud800"}}}, "fields.total.value", "surrogate"),
        ({"fields": {f"f{n}": {} for n in range(201)}}, "fields", "limit of 200"),
        ({"fields": {"": {}}}, "fields", "1 to 200 characters"),
        ({"features": {"pages": float("nan")}}, "features.pages", "finite"),
        ({"features": {"pages": 10**400}}, "features.pages", "too large"),
        ({"latency_ms": -1}, "latency_ms", "0 or more"),
        ({"url": "javascript:alert(1)"}, "url", "http"),
        ({"feature": {}}, "feature", "'features'"),
    ],
)
@pytest.mark.parametrize("write", [json.dumps, as_lines])
def test_a_bad_record_is_named_and_the_others_are_read(write, change, field, words):
    batch = read_all(write([GOOD, GOOD | change, GOOD]))
    (error,) = batch.errors
    assert (error.row, error.field, batch.rows) == (2, field, [1, 3])
    assert words in error.message


def test_a_broken_line_spoils_only_itself():
    batch = read_all(b'{"id": "cut\n' + as_lines([GOOD]) + b"[" * 100_000)
    assert ([error.row for error in batch.errors], batch.rows) == ([1, 3], [2])


@pytest.mark.parametrize("text", [json.dumps(THREE)[:-1], json.dumps(THREE)[:-9], json.dumps(THREE) + "[]"])
def test_a_damaged_array_is_refused(text):
    with pytest.raises(Refused, match="not valid JSON"):
        read_all(text)


def test_harmless_liberties_are_taken_as_meant():
    loose = {"id": 7, "timestamp": "2026-06-16 09:15", "model_version": None, "fields": {"name": "e\u0301"}}
    (record,) = records(json.dumps(loose), zone=ZoneInfo("Europe/Berlin"))
    assert (record.id, record.timestamp) == ("7", datetime(2026, 6, 16, 7, 15, tzinfo=UTC))
    assert record.fields == {"name": Output("é")}


def test_a_decimal_feature_sent_as_text_is_a_number_but_a_code_is_not():
    sent = {"id": "a", "timestamp": "2026-06-01", "fields": {}, "features": {"ocr": "0.97", "shop": "007"}}
    assert records(json.dumps(sent))[0].features == {"ocr": 0.97, "shop": "007"}


def test_labels_and_corrections_cannot_be_taken_for_each_other():
    label = {"id": "a", "field": "total", "value": None}
    assert "is a correction" in read_all(as_lines([label | {"source": "hitl"}]), "labels").errors[0].message
    assert "hitl or customer" in read_all(as_lines([label]), "corrections").errors[0].message
    assert records(as_lines([label]), "corrections", source="hitl")[0].source == "hitl"


def test_a_label_without_a_value_is_not_taken_as_absent():
    assert read_all('{"id": "a", "field": "total"}', "labels").errors[0].field == "value"


def test_wide_labels_as_json():
    found = records(as_lines([{"id": "a", "total": 5, "po": None}, {"id": "b", "total": "07"}]), "labels")
    assert [(r.id, r.field, r.value) for r in found] == [
        ("a", "total", 5),
        ("a", "po", None),
        ("b", "total", "07"),
    ]
