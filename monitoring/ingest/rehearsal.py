"""What an upload would do, found by storing it and rolling it back."""

from dataclasses import dataclass

from monitoring.evaluation.preview import Effect, preview
from monitoring.ingest.options import PREDICTIONS
from monitoring.ingest.records import Batch
from monitoring.ingest.store import Receipt, Request, store
from monitoring.ingest.store.truths import predicted_documents
from monitoring.models.pipelines import Pipeline


@dataclass
class Rehearsal:
    rows: int
    receipt: Receipt
    unmatched: list[str]
    effects: list[Effect]


def rehearse(pipeline: Pipeline, kind: str, batch: Batch, request: Request) -> Rehearsal:
    receipts: list[Receipt] = []
    effects = preview(pipeline, lambda: receipts.append(store(pipeline, kind, batch, request)))
    ids = [] if kind == PREDICTIONS else list(dict.fromkeys(record.id for record in batch.records))
    predicted = predicted_documents(pipeline, ids)
    rows = len({*batch.rows, *(error.row for error in batch.errors)})
    return Rehearsal(rows, receipts[0], [id_ for id_ in ids if id_ not in predicted], effects)
