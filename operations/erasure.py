import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import log
from monitoring.evaluation.scoring import score_some
from monitoring.models.pipelines import Change, Pipeline
from monitoring.models.predictions import Prediction
from monitoring.stats.tally import latency_counts


@transaction.atomic
def erase(pipeline: Pipeline, document: str, *, reason: str, actor: object) -> None:
    """Removes every value of one document. Its id, its time and what its audit found stay, so no figure moves."""
    while score_some(pipeline):  # The outcome that stays must be that of the latest labels.
        pass
    disputed = pipeline.disputes.filter(document=document).update(values_json="", reason="", ruling="")
    prediction = pipeline.predictions.current().filter(document=document).first()
    if prediction is None:
        if not (_forget_early_truths(pipeline, document) or disputed):
            raise ValidationError({"id": f"{pipeline} has no document “{document}”."})
    else:
        if not prediction.sealed:
            _seal_counts(prediction)
        for truths in (pipeline.labels, pipeline.corrections):
            truths.filter(document=document).update(value_json="")
        earlier = pipeline.predictions.filter(document=document, replaced_by__isnull=False)
        for revisions in (earlier, pipeline.predictions.filter(pk=prediction.pk)):
            revisions.update(body="", url="", sealed=True)
        pipeline.audits.filter(document=document).update(stale=True)  # Nobody can audit it any more.
        # The day's sketches are made again without it.
        pipeline.touch([prediction.day], Change.PREDICTIONS)
        pipeline.touch([prediction.day], Change.AUDITS)
    log(
        actor,
        "document.erased",
        f"{pipeline}: erased the values of “{document}”. Reason: {reason}",
        pipeline.customer,
    )


def _forget_early_truths(pipeline: Pipeline, document: str) -> int:
    """With no prediction there is no outcome to keep. Gives the number of rows."""
    rows = [
        truths.filter(document=document)
        for truths in (pipeline.labels, pipeline.corrections, pipeline.audits)
    ]
    return sum(found.delete()[0] for found in rows)


def _seal_counts(prediction: Prediction) -> None:
    """Keeps what the document adds to SLAs on latency, errors and automation."""
    pipeline = prediction.pipeline
    pipeline.summaries.create(
        day=prediction.day,
        document_class=prediction.document_class,
        model_version=prediction.model_version,
        sealed=True,
        documents=1,
        errors=prediction.error,
        automated=not (
            prediction.error or any(output.routed for output in prediction.content.fields.values())
        ),
        latencies=latency_counts(np.array([prediction.latency_ms], dtype=float)),
    )
