import json
from datetime import UTC, datetime

import pytest

from monitoring.ingest.records import Output, Refused
from tests.ingest.files import read_all


def read_reply(reply, vendor, name="inv-7_2026-06-16.json", **options):
    return read_all(json.dumps(reply), name=name, format=vendor, **options)


def expense(*fields):
    summary = [
        {"Type": {"Text": name}, "ValueDetection": {"Text": text, "Confidence": confidence}}
        for name, text, confidence in fields
    ]
    return {"SummaryFields": summary, "LineItemGroups": [{"LineItems": [{}]}]}


def test_textract_pages_of_one_invoice_are_one_prediction():
    pages = [
        expense(("INVOICE_RECEIPT_ID", "17", 99), ("TOTAL", "$4.00", 50)),
        expense(("INVOICE_RECEIPT_ID", "17", 98), ("TOTAL", "$9.00", 97.5), ("OTHER", "x", 1))
        | {"Blocks": [{"BlockType": "WORD", "Confidence": 80}]},
    ]
    batch = read_reply({"DocumentMetadata": {"Pages": 2}, "ExpenseDocuments": pages}, "textract")
    (record,) = batch.records
    assert (record.id, record.timestamp) == ("inv-7_2026-06-16", datetime(2026, 6, 16, tzinfo=UTC))
    assert record.fields == {"invoice_receipt_id": Output("17", 0.99), "total": Output("$9.00", 0.975)}
    assert record.features == {"pages": 2, "ocr_confidence": 0.8}
    assert any("line items" in note for note in batch.notes)


@pytest.mark.parametrize("field", ["INVOICE_RECEIPT_ID", "TOTAL"])
def test_textract_invoices_with_different_numbers_or_totals_stay_apart(field):
    reply = {"ExpenseDocuments": [expense((field, text, 99)) for text in "12"]}
    assert [record.id for record in read_reply(reply, "textract", id="scan").records] == ["scan#1", "scan#2"]


def test_textract_queries():
    answered = {"Query": {"Alias": "PAY_DATE"}, "Relationships": [{"Type": "ANSWER", "Ids": ["r"]}]}
    blocks = [
        {"BlockType": "QUERY", "Id": "q"} | answered,
        {"BlockType": "QUERY", "Id": "p", "Query": {"Text": "Who pays?"}},
        {"BlockType": "QUERY_RESULT", "Id": "r", "Text": "1 May", "Confidence": 83},
    ]
    (record,) = read_reply({"Blocks": blocks}, "textract").records
    assert record.fields == {"pay_date": Output("1 May", 0.83), "who_pays": Output()}


AZURE_REST = {
    "status": "succeeded",
    "createdDateTime": "2026-06-16T00:00:00Z",
    "analyzeResult": {
        "modelId": "prebuilt-invoice",
        "pages": [{"pageNumber": 1, "words": [{"confidence": 0.9}, {"confidence": 0.7}]}],
        "tables": [{}],
        "documents": [
            {
                "docType": "invoice",
                "fields": {
                    "InvoiceTotal": {"type": "currency", "content": "$110.00", "confidence": 0.9},
                    "Paid": {
                        "type": "selectionMark",
                        "valueSelectionMark": "selected",
                        "content": ":selected:",
                    },
                    "Items": {"type": "array", "valueArray": []},
                },
            }
        ],
    },
}
AZURE_SDK = {
    "model_id": "prebuilt-invoice",
    "pages": [{"page_number": 1, "words": [{"confidence": 0.9}, {"confidence": 0.7}]}],
    "tables": [{}],
    "documents": [
        {
            "doc_type": "invoice",
            "fields": {
                "InvoiceTotal": {"value_type": "currency", "content": "$110.00", "confidence": 0.9},
                "Paid": {"value_type": "selectionMark", "value": "selected", "confidence": None},
                "Items": {"value_type": "list", "value": []},
            },
        }
    ],
}


@pytest.mark.parametrize("reply", [AZURE_REST, AZURE_SDK])
def test_azure(reply):
    batch = read_reply(reply, "azure")
    (record,) = batch.records
    assert record.fields == {"invoice_total": Output("$110.00", 0.9), "paid": Output("selected")}
    assert (record.document_class, record.features) == (
        "invoice",
        {"pages": 1, "ocr_confidence": 0.8, "tables": 1},
    )
    assert batch.notes == ["Repeated line items (Items) were left out."]


GOOGLE = {
    "text": "Sum 9,50",
    "pages": [{"detectedLanguages": [{"languageCode": "fr"}], "tokens": [{"layout": {"confidence": 0.5}}]}],
    "entities": [
        {
            "type": "total",
            "textAnchor": {"textSegments": [{"startIndex": "4", "endIndex": "8"}]},
            "confidence": 0.8,
        },
        {"type": "vat", "properties": [{"type": "vat/amount", "mentionText": "1,50", "confidence": 0.6}]},
        {"type": "line_item", "mentionText": "Ticket"},
    ],
}


def as_sdk_dump(reply):
    text = json.dumps(reply).replace('"type"', '"type_"')
    for word in ("Languages", "Code", "Anchor", "Segments", "Index", "Text"):
        text = text.replace(word, f"_{word.lower()}")
    return json.loads(text)


@pytest.mark.parametrize("reply", [GOOGLE, {"document": GOOGLE}, as_sdk_dump(GOOGLE)])
def test_google(reply):
    (record,) = read_reply(reply, "google").records
    assert record.fields == {"total": Output("9,50", 0.8), "vat_amount": Output("1,50", 0.6)}
    assert record.features == {"pages": 1, "ocr_confidence": 0.5, "tables": 0, "language": "fr"}


def test_a_google_classifier_predicts_its_likeliest_class():
    reply = {"entities": [{"type": "memo", "confidence": 0.3}, {"type": "bill", "confidence": 0.7}]}
    assert read_reply(reply, "google").records[0].fields == {"class": Output("bill", 0.7)}


def test_an_azure_classifier_predicts_its_class():
    reply = {"modelId": "sorter", "documents": [{"docType": "bill", "confidence": 0.7}]}
    assert read_reply(reply, "azure").records[0].fields == {"class": Output("bill", 0.7)}


def test_a_google_checkbox_is_true_or_false():
    box = {"type": "paid", "mentionText": "☐", "normalizedValue": {"booleanValue": False}, "confidence": 0.9}
    assert read_reply({"entities": [box]}, "google").records[0].fields == {"paid": Output(False, 0.9)}


SPLIT = GOOGLE["entities"][0] | {"type": "bill", "pageAnchor": {"pageRefs": [{}, {"page": "1"}]}}


@pytest.mark.parametrize(
    ("vendor", "reply", "words"),
    [
        ("google", GOOGLE | {"entities": [SPLIT]}, "splitter"),
        ("textract", {"JobStatus": "FAILED", "StatusMessage": "Bad scan"}, "failed (Bad scan)"),
        ("textract", {"JobStatus": "IN_PROGRESS"}, "not finished"),
        ("textract", {"ExpenseDocuments": [], "NextToken": "x"}, "only a part"),
        ("textract", {"ExpenseDocuments": [7]}, "shape"),
        ("azure", {"status": "running"}, "not finished"),
        ("azure", {"status": "failed", "error": {"message": "Too big"}}, "Too big"),
        ("azure", GOOGLE, "modelId"),
        ("google", {"error": {"message": "Quota"}}, "Quota"),
        ("google", GOOGLE | {"shardInfo": {"shardCount": "2"}}, "shards"),
        ("google", [], "shape"),
    ],
)
def test_an_unusable_reply_says_why(vendor, reply, words):
    batch = read_reply(reply, vendor)
    assert batch.records == []
    assert words in batch.errors[0].message


def test_a_reply_needs_a_time_from_somewhere():
    assert "timestamp=TIME" in read_reply(GOOGLE, "google", name="a.json").errors[0].message
    assert read_reply(GOOGLE, "google", name="a.json", timestamp="2026-06-01").records[0].timestamp.day == 1


def test_a_reply_sent_without_its_format_gets_the_hint():
    with pytest.raises(Refused, match="format=azure"):
        read_all(json.dumps(AZURE_REST))


def annotation(day, *results, **more):
    return {
        "result": results,
        "updated_at": f"2026-06-{day}T00:00:00Z",
        "completed_by": {"email": "a@b.example"},
    } | more


def total(text):
    return {"from_name": "total", "type": "textarea", "value": {"text": [text]}}


def test_label_studio():
    box = [
        {"id": "r", "from_name": "label", "type": "labels", "value": {"labels": ["po"]}},
        {"id": "r", "from_name": "words", "type": "textarea", "value": {"text": ["P-1"]}},
    ]
    first = [annotation(10, total("1")), annotation(11, total("2"), *box), annotation(12, was_cancelled=True)]
    second = [annotation(10, total("3"), ground_truth=True), annotation(11, total("4"))]
    tasks = json.dumps(
        [
            {
                "id": 1,
                "data": {"image": "/data/upload/3/0a1b2c3d-inv-1.png"},
                "annotations": first,
                "predictions": [5],
            },
            {"id": 2, "data": {"id": "inv-2"}, "annotations": second},
            {"id": 3, "data": {"id": "inv-3"}, "annotations": []},
        ]
    )
    (blank,) = read_all(tasks, "labels", format="label-studio").errors
    assert (blank.row, blank.field) == (2, "po")
    labels = read_all(tasks, "labels", format="label-studio", blank="skip").records
    assert [(label.id, label.field, label.value, label.labelled_at.day) for label in labels] == [
        ("inv-1", "po", "P-1", 11),
        ("inv-1", "total", "2", 11),
        ("inv-2", "total", "3", 10),
    ]
    assert labels[0].reviewer == "a@b.example"


def test_label_studio_never_takes_what_it_cannot_read_for_absent():
    box = {"id": "r", "from_name": "label", "type": "labels", "value": {"labels": ["total"]}}
    kind = {"from_name": "kind", "type": "taxonomy", "value": {"taxonomy": [["bill", "gas"]]}}
    annotations = [annotation(10, total("1")), annotation(10, box, kind)]
    annotations.append(annotation(10, total("9"), last_action="rejected"))
    tasks = [{"data": {"id": id}, "annotations": [one]} for id, one in zip("abc", annotations, strict=True)]
    batch = read_all(json.dumps(tasks), "labels", format="label-studio", blank="absent")
    assert [(label.id, label.field, label.value) for label in batch.records] == [
        ("a", "kind", None),
        ("a", "total", "1"),
        ("b", "kind", "bill / gas"),
    ]
    assert "Regions with no text (total) were left out." in batch.notes
