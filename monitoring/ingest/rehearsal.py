"""What an upload would do, found by storing it and rolling it back."""

from dataclasses import dataclass, replace

from monitoring.evaluation.preview import Effect, preview
from monitoring.ingest.options import PREDICTIONS
from monitoring.ingest.records import Batch
from monitoring.ingest.store import Receipt, Request, store
from monitoring.ingest.store.truths import predicted_documents
from monitoring.models.pipelines import Pipeline

# Working out the figures holds up other uploads, so for more records it waits to be asked for.
QUICK_RECORDS = 10_000


@dataclass
class Rehearsal:
    rows: int
    receipt: Receipt
    unmatched: list[str]
    effects: list[Effect] | None


def rehearse(pipeline: Pipeline, kind: str, batch: Batch, request: Request, insist: bool) -> Rehearsal:
    effects: list[Effect] | None
    has_slas = pipeline.slas.exists()
    if has_slas and (insist or len(batch.records) + len((batch.truths or Batch()).records) <= QUICK_RECORDS):
        receipts: list[Receipt] = []
        effects = preview(pipeline, lambda: receipts.append(store(pipeline, kind, batch, request)))
    else:
        receipts = [store(pipeline, kind, batch, replace(request, dry_run=True))]
        effects = None if has_slas else []
    ids = [] if kind == PREDICTIONS else list(dict.fromkeys(record.id for record in batch.records))
    predicted = predicted_documents(pipeline, ids)
    rows = len({*batch.rows, *(error.row for error in batch.errors)})
    return Rehearsal(rows, receipts[0], [id_ for id_ in ids if id_ not in predicted], effects)
