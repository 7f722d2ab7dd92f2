from tests.factories import label, predict, prediction, settle


def stream(pipeline, day, count, prefix="doc", **attributes):
    """Every tenth document is doubtful, and its total is wrong by `truth`."""
    records = [
        prediction(
            f"{prefix}-{n}",
            day,
            {
                "total": {"value": "10.00", "confidence": 0.3 if n % 10 == 0 else 0.998},
                "name": {"value": "007", "confidence": 0.998},
            },
            **attributes,
        )
        for n in range(count)
    ]
    predict(pipeline, records)
    return [record.id for record in records]


def truth(document):
    return {"total": "99.00" if document.endswith("0") else "10.00", "name": "007"}


def audit(pipeline, documents):
    label(pipeline, {document: truth(document) for document in documents})
    settle(pipeline)


def drawn(pipeline):
    """Each drawn document's chance."""
    settle(pipeline)
    return dict(pipeline.audits.filter(drawn=True).values_list("document", "probability"))
