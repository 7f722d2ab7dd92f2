"""Stores a checked batch, whole or not at all."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils.timezone import now

from monitoring.ingest.records import Batch, Refused
from monitoring.ingest.settings import remember
from monitoring.ingest.store.predictions import store_predictions
from monitoring.ingest.store.receipt import Part, Receipt, Request
from monitoring.ingest.store.truths import store_truths
from monitoring.models.pipelines import Pipeline
from monitoring.models.uploads import Kind, Upload

__all__ = ["Part", "Receipt", "Request", "store", "update_hold"]

# An abandoned import must not keep a breach from the customer for ever.
LONGEST_HOLD = timedelta(hours=24)


@transaction.atomic
def store(pipeline: Pipeline, kind: str, batch: Batch[Any], request: Request) -> Receipt:
    # Uploads to one pipeline take turns, so a concurrent retry finds the first attempt's rows.
    pipeline.lock()
    upload = _upload(pipeline, kind, request)
    receipt = Receipt(notes=list(batch.notes))
    if not (batch.records or batch.errors):
        receipt.notes.append("The upload holds no records.")
    (store_predictions if kind == Kind.PREDICTIONS else store_truths)(upload, batch, request, receipt)
    if request.mapping or request.positive_class:
        remember(upload, request.mapping, request.positive_class)
    if batch.truths and batch.truths.records:
        own = replace(request, mapping={}, part=None)
        receipt.attach(store(pipeline, Kind.LABELS, batch.truths, own), request.dry_run)
    if request.dry_run:
        transaction.set_rollback(True)
    else:
        _record(upload, receipt, request.part)
    return receipt


def update_hold(pipeline: Pipeline) -> None:
    """Customer mail and audit draws wait while an import is unfinished, since half a file can mislead."""
    unfinished = pipeline.uploads.filter(finished=False, undone_at=None)
    latest = unfinished.aggregate(at=Max("received_at"))["at"]
    pipeline.state.importing_until = max(now(), latest + LONGEST_HOLD) if latest else now()
    pipeline.state.save(update_fields=["importing_until"])
    pipeline.touch()


def _upload(pipeline: Pipeline, kind: str, request: Request) -> Upload:
    part = request.part
    if part:
        earlier = pipeline.uploads.exclude(import_key="").filter(import_key=part.key, kind=kind).last()
        if part.number > (earlier.parts if earlier and not earlier.undone_at else 0) + 1:
            raise Refused(
                "The import's earlier parts are missing, or were undone. Start it again.", status=409
            )
        if earlier and not earlier.undone_at and (part.number > 1 or not earlier.finished):
            earlier.pipeline, earlier.received_at = pipeline, now()
            return earlier
    return Upload.objects.create(
        pipeline=pipeline,
        kind=kind,
        sender=request.sender[:254],
        name=request.name[:255],
        import_key=part.key if part else "",
        finished=not part,
        final=request.final,
    )


def _record(upload: Upload, receipt: Receipt, part: Part | None) -> None:
    # A part that is sent again has been counted.
    if not part or part.number > upload.parts:
        upload.counts = {name: upload.counts.get(name, 0) + count for name, count in receipt.counts.items()}
        upload.parts += 1
    upload.finished = upload.finished or not part or part.last
    upload.save()
    receipt.upload = upload.pk
    if part and not (part.number == 1 and part.last):
        update_hold(upload.pipeline)
