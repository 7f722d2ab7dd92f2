"""Labels that are kept but count for nothing yet."""

from django.db.models import Exists, OuterRef, QuerySet

from monitoring.models.audits import Audit
from monitoring.models.pipelines import Pipeline


def waiting(pipeline: Pipeline) -> QuerySet[Audit]:
    """Labelled documents whose prediction has not arrived."""
    predicted = pipeline.predictions.current().filter(document=OuterRef("document"))
    labelled = pipeline.labels.filter(document=OuterRef("document"))
    return pipeline.audits.filter(~Exists(predicted), Exists(labelled), day=None)


def misnamed(pipeline: Pipeline) -> QuerySet[Audit]:
    """Documents with a label that came early, for a field that then turned out to be unknown."""
    return pipeline.audits.filter(unknown_fields__isnull=False)
