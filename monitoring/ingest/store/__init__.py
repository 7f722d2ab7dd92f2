"""Stores a checked batch, whole or not at all."""

from typing import Any

from django.db import transaction

from monitoring.ingest.records import Batch
from monitoring.ingest.store.predictions import store_predictions
from monitoring.ingest.store.receipt import Receipt, Request
from monitoring.ingest.store.truths import store_truths
from monitoring.models.pipelines import Pipeline
from monitoring.models.uploads import Kind, Upload

__all__ = ["Receipt", "Request", "store"]


@transaction.atomic
def store(pipeline: Pipeline, kind: str, batch: Batch[Any], request: Request) -> Receipt:
    # Uploads to one pipeline take turns, so a concurrent retry finds the first attempt's rows.
    pipeline.lock()
    upload = Upload.objects.create(pipeline=pipeline, kind=kind, sender=request.sender, name=request.name)
    receipt = Receipt(notes=list(batch.notes))
    (store_predictions if kind == Kind.PREDICTIONS else store_truths)(upload, batch, request, receipt)
    if request.dry_run:
        transaction.set_rollback(True)
        return receipt
    upload.counts = receipt.counts
    upload.save(update_fields=["counts"])
    receipt.upload = upload.pk
    return receipt
