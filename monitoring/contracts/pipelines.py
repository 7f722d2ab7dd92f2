from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Customer, log
from monitoring.models.pipelines import MAX_FIELDS, MAX_NAME, Pipeline, PipelineState
from monitoring.stats.matching import parse_rule


@transaction.atomic
def create_pipeline(
    customer: Customer, slug: str, name: str, fields: Mapping[str, Any] | None = None, *, actor: object
) -> Pipeline:
    pipeline, created = Pipeline.objects.get_or_create(customer=customer, slug=slug, defaults={"name": name})
    if not created:
        raise ValidationError({"slug": f"{customer} already has a pipeline “{slug}”."})
    PipelineState.objects.create(pipeline=pipeline, timezone=customer.timezone)
    log(actor, "pipeline.created", f"Created the pipeline {name}", customer)
    if fields:
        set_match_rules(pipeline, fields, date.min, actor=actor)
    return pipeline


@transaction.atomic
def set_match_rules(
    pipeline: Pipeline, fields: Mapping[str, Any], effective_from: date, *, actor: object
) -> None:
    state = pipeline.lock()
    if len({*fields, *state.predicted_fields, *declared_fields(pipeline)}) > MAX_FIELDS:
        raise ValidationError({"fields": f"A pipeline can have at most {MAX_FIELDS} fields."})
    for field, spec in fields.items():
        rule = _checked_rule(field, spec)
        pipeline.match_rules.update_or_create(
            field=field, effective_from=effective_from, defaults={"rule": rule}
        )
        summary = f"{pipeline}: {field} is matched as {rule['match']} {since(effective_from)}"
        log(actor, "match_rule.set", summary, pipeline.customer, rule=rule)
    rescore(pipeline, effective_from)


@transaction.atomic
def rename_pipeline(pipeline: Pipeline, name: str, *, actor: object) -> None:
    log(actor, "pipeline.renamed", f"Renamed the pipeline {pipeline} to {name}", pipeline.customer)
    pipeline.name = name
    pipeline.save(update_fields=["name"])


def rules_on(pipeline: Pipeline, day: date) -> dict[str, Any]:
    return {
        version.field: version.rule for version in pipeline.match_rules.all() if version.effective_from <= day
    }


def declared_fields(pipeline: Pipeline) -> set[str]:
    return set(pipeline.match_rules.values_list("field", flat=True))


def rescore(pipeline: Pipeline, first_day: date = date.min) -> None:
    """Has every audit and correction from a date on judged again."""
    pipeline.audits.filter(day__gte=first_day).update(stale=True)
    pipeline.audits.filter(unknown_fields__isnull=False).update(stale=True)
    pipeline.corrections.filter(day__gte=first_day).update(stale=True)
    pipeline.touch()


def since(day: date) -> str:
    return "for all history" if day == date.min else f"from {day.isoformat()}"


def _checked_rule(field: str, spec: Any) -> dict[str, Any]:
    if not 0 < len(field) <= MAX_NAME or not field.isprintable():
        raise ValidationError({"fields": f"A field's name has 1 to {MAX_NAME} printable characters."})
    if not isinstance(spec, dict):
        raise ValidationError({"fields": f'{field}: give an object such as {{"match": "money"}}.'})
    try:
        return msgspec.to_builtins(parse_rule({"match": "text"} | spec))
    except msgspec.ValidationError as error:
        hint = "The rules are text, exact, number, money, date (with order: dmy or mdy) and fuzzy."
        raise ValidationError({"fields": f"{field}: {error}. {hint}"}) from None
