from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import log
from monitoring.contracts.pipelines import rescore
from monitoring.contracts.slas import restate
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Exclusion


@transaction.atomic
def add_exclusion(pipeline: Pipeline, *, actor: object, **attributes: Any) -> Exclusion:
    pipeline.lock()
    exclusion = Exclusion(pipeline=pipeline, **attributes)
    exclusion.clean_fields()
    if not (exclusion.first_day and exclusion.last_day) and not (
        exclusion.document_class or exclusion.feature
    ):
        raise ValidationError("Name a period with both of its ends, or a segment.")
    if exclusion.first_day and exclusion.last_day and exclusion.first_day > exclusion.last_day:
        raise ValidationError({"last_day": "The period ends before it starts."})
    if bool(exclusion.feature) != bool(exclusion.feature_value):
        raise ValidationError({"feature_value": "Give a feature together with its value."})
    exclusion.save()
    _apply(exclusion, actor, "added")
    return exclusion


@transaction.atomic
def remove_exclusion(exclusion: Exclusion, *, actor: object) -> None:
    exclusion.pipeline.lock()
    Exclusion.objects.filter(pk=exclusion.pk).delete()
    _apply(exclusion, actor, "removed")


def _apply(exclusion: Exclusion, actor: object, verb: str) -> None:
    pipeline = exclusion.pipeline
    summary = f"{pipeline}: {verb} an exclusion. {exclusion.scope}. Reason: {exclusion.reason}"
    log(actor, f"exclusion.{verb}", summary, pipeline.customer)
    rescore(pipeline, exclusion.first_day or date.min)
    restate(pipeline, exclusion.first_day or date.min)
