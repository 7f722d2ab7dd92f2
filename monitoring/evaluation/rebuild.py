from django.db import transaction

from monitoring.contracts.pipelines import rescore
from monitoring.contracts.slas import restate
from monitoring.models.pipelines import Change, Pipeline


@transaction.atomic
def rebuild(pipeline: Pipeline) -> None:
    """Has the next evaluation work everything out again from the raw rows."""
    pipeline.lock()
    for truths in (pipeline.audits, pipeline.corrections):
        truths.filter(day=None).update(stale=True)
    rescore(pipeline)
    restate(pipeline)
    predicted = pipeline.predictions.filter(sealed=False).values_list("day", flat=True).distinct()
    summarised = pipeline.summaries.filter(sealed=False).values_list("day", flat=True).distinct()
    pipeline.touch([*predicted, *summarised], Change.PREDICTIONS)
