from copy import copy
from datetime import date
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.forms import model_to_dict

from accounts.models import log
from monitoring.contracts.pipelines import declared_fields, rescore, since
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Basis, Sla, Terms
from monitoring.stats.tally import LATENCY_DIGITS

MAX_WINDOW_DAYS = 366
MAX_TIERS = 10
TERMS = [field.name for field in Terms._meta.concrete_fields if field.name not in ("id", "sla")]


@transaction.atomic
def create_sla(
    pipeline: Pipeline, slug: str, *, actor: object, name: str = "", internal: bool = False, **terms: Any
) -> Sla:
    pipeline.lock()
    sla, created = pipeline.slas.get_or_create(slug=slug, defaults={"name": name, "internal": internal})
    if not created:
        raise ValidationError({"slug": f"{pipeline} already has an SLA “{slug}”."})
    first = _save(Terms(sla=sla, **terms), actor)
    if not name:
        sla.name = first.measure.name
        sla.save(update_fields=["name"])
    return sla


@transaction.atomic
def amend_terms(sla: Sla, effective_from: date, *, actor: object, **changes: Any) -> Terms:
    """Adds a version that differs by these changes from the one in force then, or edits that date's."""
    sla.pipeline.lock()
    terms = copy(sla.terms_on(effective_from))
    if terms.effective_from < effective_from and effective_from != terms.next_start(effective_from):
        # Or a target lowered on the 31st would decide the whole month.
        months = f"{effective_from.replace(day=1)} or {terms.next_start(effective_from)}"
        message = f"A calendar month is judged as a whole, so its terms change on the 1st: {months}."
        raise ValidationError({"effective_from": message})
    if terms.effective_from != effective_from:
        terms.pk, terms._state.adding = None, True
    for name, value in {**changes, "effective_from": effective_from}.items():
        setattr(terms, name, value)
    return _save(terms, actor)


@transaction.atomic
def update_sla(sla: Sla, *, actor: object, **changes: Any) -> None:
    sla.pipeline.lock()
    if changes.get("ends_on") and changes["ends_on"] < max(sla.starts_on, date(2000, 1, 1)):
        raise ValidationError({"ends_on": "An SLA can't end before it starts."})
    if changes.get("internal") and not sla.internal and sla.frozen_evidence.exists():
        raise ValidationError(
            {"internal": "It is on an issued statement, so it can't be hidden. End it instead."}
        )
    changes = {name: value for name, value in changes.items() if getattr(sla, name) != value}
    for name, value in changes.items():
        setattr(sla, name, value)
    if changes:
        sla.save(update_fields=list(changes))
        summary = ", ".join(f"{name.replace('_', ' ')} set to {value}" for name, value in changes.items())
        log(actor, "sla.changed", f"{sla.pipeline}, {sla.slug}: {summary}", sla.pipeline.customer, **changes)
        sla.pipeline.touch()


def restate(pipeline: Pipeline, first_day: date = date.min) -> None:
    """Has every day from a date on tallied again."""
    audited = pipeline.audits.filter(day__gte=first_day).values_list("day", flat=True).distinct()
    summarised = pipeline.summaries.filter(day__gte=first_day).values_list("day", flat=True).distinct()
    pipeline.touch([*filter(None, audited), *summarised])


def _save(terms: Terms, actor: object) -> Terms:
    sla, pipeline = terms.sla, terms.sla.pipeline
    terms.clean_fields(exclude=["credit_tiers"])
    if errors := {name: message for name, message in _objections(terms) if message}:
        raise ValidationError(errors)
    terms.credit_tiers = _tiers(terms)
    asked = _asked_of_audits(pipeline)
    terms.save()
    if _asked_of_audits(pipeline) != asked:
        if terms.measure.numeric or terms.positive_class:
            rescore(pipeline)  # Outcomes hold errors and classes only where an SLA needs them.
        pipeline.audits.filter(drawn=True).update(stale=True)  # The work list asks for the fields in scope.
    restate(pipeline)
    promise = f"{terms.measure.name} target {terms.target_display} {since(terms.effective_from)}"
    summary = f"{pipeline}, {sla.slug}: {promise}"
    log(actor, "terms.set", summary, pipeline.customer, **model_to_dict(terms, TERMS))
    return terms


def _asked_of_audits(pipeline: Pipeline) -> set[tuple[object, ...]]:
    versions = Terms.objects.filter(sla__pipeline=pipeline)
    return {(t.measure.numeric, t.positive_class, *t.fields) for t in versions if t.measure.audited}


def _objections(terms: Terms) -> list[tuple[str, str | None]]:
    measure, name = terms.measure, terms.measure.name
    objections = [("target", _bad_level(terms, terms.target)), ("fields", _bad_fields(terms))]

    def refuse(term: str, when: object, message: str) -> None:
        objections.append((term, message if when else None))

    refuse("window_days", not 1 <= terms.window_days <= MAX_WINDOW_DAYS, f"Give 1 to {MAX_WINDOW_DAYS} days.")
    refuse("min_documents", terms.min_documents < 1, "Give at least 1.")
    if terms.warning_margin is not None:
        too_wide = measure.share and terms.warning_margin >= 1
        refuse(
            "warning_margin", terms.warning_margin < 0 or too_wide, "Give a margin from 0: 0.02 is 2 points."
        )
    refuse(
        "overrun_limit",
        terms.metric == "overrun_rate" and terms.overrun_limit is None,
        "Say how late is late.",
    )
    for term, applies, given in (
        ("fields", measure.audited, terms.fields),
        ("basis", measure.audited, terms.basis != Basis.MODEL),
        ("score_absent", terms.metric.endswith("accuracy"), terms.score_absent),
        ("positive_class", terms.metric in ("precision", "recall", "f1"), terms.positive_class),
        ("overrun_limit", terms.metric == "overrun_rate", terms.overrun_limit is not None),
    ):
        refuse(term, given and not applies, f"This has no meaning for the metric “{name}”.")
    return objections


def _bad_level(terms: Terms, level: Decimal) -> str | None:
    if terms.measure.share and 1 < level <= 100:
        return f"A share is a fraction: for {level.normalize():f}%, give {(level / 100).normalize():f}."
    if level < 0 or (terms.measure.share and level > 1):
        return "Give a fraction from 0 to 1." if terms.measure.share else "This can't be negative."
    if terms.metric == "latency_p95" and (
        level % 1 or len(level.normalize().as_tuple().digits) > LATENCY_DIGITS
    ):
        return f"Give whole milliseconds with at most {LATENCY_DIGITS} significant digits, such as 1250."
    return None


def _bad_fields(terms: Terms) -> str | None:
    pipeline = terms.sla.pipeline
    if not isinstance(terms.fields, list) or not all(isinstance(field, str) for field in terms.fields):
        return "Give a list of field names."
    known = declared_fields(pipeline) | set(pipeline.state.predicted_fields)
    # Before the first prediction there is nothing to check a name against.
    for field in terms.fields if pipeline.state.predicted_fields else ():
        if field not in known:
            nearest = get_close_matches(field, known, n=1, cutoff=0)[0]
            return f"“{field}” is neither declared nor ever predicted. The nearest is “{nearest}”."
    return None


def _tiers(terms: Terms) -> list[dict[str, str]]:
    try:
        tiers = [
            (Decimal(str(tier["threshold"])), Decimal(str(tier["percent"]))) for tier in terms.credit_tiers
        ]
        objections = [_bad_tier(terms, *tier) for tier in tiers]
    except (InvalidOperation, KeyError, TypeError):
        objections = ['Give a list such as [{"threshold": "0.95", "percent": "10"}].']
    if len(objections) > MAX_TIERS:
        objections = [f"Give at most {MAX_TIERS} tiers."]
    if any(objections):
        raise ValidationError({"credit_tiers": [objection for objection in objections if objection]})
    tiers.sort(reverse=terms.measure.higher_is_better)
    return [
        {"threshold": f"{level.normalize():f}", "percent": f"{percent.normalize():f}"}
        for level, percent in tiers
    ]


def _bad_tier(terms: Terms, threshold: Decimal, percent: Decimal) -> str | None:
    if not 0 < percent <= 100:
        return "A credit is above 0 and at most 100 percent."
    if objection := _bad_level(terms, threshold):
        return objection
    if terms.measure.headroom(threshold, terms.target) > 0:
        return f"The tier at {terms.measure.plain(threshold)} would give credit while the target is met."
    return None
