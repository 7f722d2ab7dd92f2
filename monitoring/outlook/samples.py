"""Bounded samples of raw rows. The same rows always give the same sample."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import TypeVar

import numpy as np
from django.db.models import BigIntegerField, F, Model, QuerySet, Value
from django.db.models.lookups import LessThan

from monitoring.ingest.records import Content, Output
from monitoring.models.audits import Audit, Outcome
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Prediction, decode_content
from monitoring.stats.documents import Documents
from monitoring.stats.matching import Result, is_absent

MOST_DOCUMENTS, FEWEST_DOCUMENTS, MOST_VALUES = 3000, 150, 24_000

# Multiplying ids by the golden ratio spreads a sample evenly, yet out of step with any cycle in the feed.
HASH_RANGE, GOLDEN = 2**31, 1327217885

COLUMNS = ("document", "day", "document_class", "model_version", "latency_ms", "error", "body")
NOTHING = Output()

Row = TypeVar("Row", bound=Model)


def sample_size(pipeline: Pipeline) -> int:
    """Fewer documents where each has many fields."""
    fields = max(len(pipeline.state.predicted_fields), 1)
    return min(max(MOST_VALUES // fields, FEWEST_DOCUMENTS), MOST_DOCUMENTS)


def thinned(rows: QuerySet[Row], size: int) -> QuerySet[Row]:
    """About `size` of the rows. Choosing by id lets the database pass over the rest unread."""
    count = rows.count()
    if count <= size:
        return rows
    spread = F("id") % HASH_RANGE * Value(GOLDEN, BigIntegerField()) % HASH_RANGE
    return rows.filter(LessThan(spread, HASH_RANGE * size // count))


def audit_sample(pipeline: Pipeline) -> QuerySet[Audit]:
    return pipeline.audits.filter(in_sample=True, labelled_at__isnull=False, day__isnull=False)


def predicted(pipeline: Pipeline, spans: Iterable[tuple[date, date]], fields: Sequence[str]) -> Documents:
    """A sample of the predictions of each span of dates."""
    rows = []
    for span in spans:
        chosen = thinned(pipeline.predictions.filter(day__range=span), sample_size(pipeline))
        # Of a sealed day only the audited documents are left, and they are no fair sample.
        rows += _read(chosen.filter(sealed=False))
    return _documents(rows, fields)


def audited(pipeline: Pipeline, spans: Iterable[tuple[date, date]]) -> Documents:
    """A sample of the audits of each span of dates, with their weights, results and labelled fields."""
    chances: dict[str, float] = {}
    outcomes: list[tuple[str, str, str]] = []
    for span in spans:
        audits = thinned(audit_sample(pipeline).filter(day__range=span), sample_size(pipeline))
        chances.update(audits.values_list("document", "probability"))
        outcomes += Outcome.objects.filter(audit__in=audits).values_list("audit__document", "field", "result")
    documents = named(pipeline, list(chances), sorted({field for _, field, _ in outcomes}))
    documents.weights = 1 / np.array([chances[name] for name in documents.ids])
    rows = {name: row for row, name in enumerate(documents.ids)}
    columns = {name: column for column, name in enumerate(documents.fields)}
    for document, field, result in outcomes:
        if document in rows:
            slot = rows[document], columns[field]
            documents.labelled[slot] = True
            documents.scored[slot] = result != Result.ABSENT
            documents.correct[slot] = result == Result.CORRECT
    return documents


def named(pipeline: Pipeline, ids: list[str], fields: Sequence[str]) -> Documents:
    return _documents(_read(pipeline.predictions.filter(document__in=ids)), fields)


def _read(predictions: QuerySet[Prediction]) -> list[tuple]:
    """Documents whose values were erased or dropped have nothing to tell."""
    return sorted(predictions.filter(replaced_by=None).exclude(body="").values_list(*COLUMNS))


def _documents(rows: list[tuple], fields: Sequence[str]) -> Documents:
    ids, days, classes, versions, latencies, errors, bodies = (
        [row[column] for row in rows] for column in range(len(COLUMNS))
    )
    contents: list[Content] = [decode_content(body) for body in bodies]
    features = sorted({name for content in contents for name in content.features})
    outputs = [content.fields.get(field, NOTHING) for content in contents for field in fields]

    def matrix(entries: list, dtype: type) -> np.ndarray:
        return np.array(entries, dtype=dtype).reshape(len(rows), len(fields))

    return Documents(
        ids=ids,
        days=np.array([day.toordinal() for day in days], dtype=int),
        weights=np.ones(len(rows)),
        traits={
            "document_class": [name or None for name in classes],
            "model_version": [name or None for name in versions],
            "latency_ms": latencies,
            "errors": errors,
            **{f"features.{name}": [content.features.get(name) for content in contents] for name in features},
        },
        fields=list(fields),
        values=matrix([output.value for output in outputs], object),
        confidence=matrix([output.confidence for output in outputs], float),
        filled=matrix([not is_absent(output.value) for output in outputs], bool),
        routed=matrix([output.routed for output in outputs], bool),
        labelled=np.zeros((len(rows), len(fields)), dtype=bool),
        scored=np.zeros((len(rows), len(fields)), dtype=bool),
        correct=np.zeros((len(rows), len(fields)), dtype=bool),
    )
