"""Joins labels and corrections to their predictions, and judges each field."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import Any

from monitoring import bulk
from monitoring.evaluation.membership import Membership
from monitoring.evaluation.rulebook import Rulebook
from monitoring.ingest.records import Content, Output
from monitoring.models.audits import Audit, Outcome
from monitoring.models.pipelines import Change, Pipeline
from monitoring.models.predictions import Correction, Label, Prediction, Source
from monitoring.stats.matching import Result, accepted_by

# Scoring holds the pipeline's lock, so it works in steps that keep an upload waiting only briefly.
STEP = 1000
NO_OUTPUT = Output()
AUDIT_COLUMNS = (
    "stale probability day timestamp document_class model_version labelled_at excluded "
    "unlabelled_fields unknown_fields in_sample outstanding unanswered"
)
OUTCOME_COLUMNS = (
    "audit_id field confidence routed result delivered_result error delivered_error "
    "true_class predicted_class delivered_class accepted_by"
)


def score_some(pipeline: Pipeline) -> bool:
    """Scores a step of what is stale, in the caller's transaction. False when nothing was."""
    state = pipeline.lock()
    audits = list(pipeline.audits.filter(stale=True)[:STEP])
    corrected = set(pipeline.corrections.filter(stale=True).values_list("document", flat=True)[: STEP * 3])
    if not audits and not corrected:
        return False
    rulebook = Rulebook(pipeline)
    pipeline.mark(_score_audits(pipeline, audits, rulebook), Change.AUDITS, state.revision)
    pipeline.mark(_score_corrections(pipeline, corrected, rulebook), Change.CORRECTIONS, state.revision)
    return True


def _predictions(pipeline: Pipeline, documents: Collection[str]) -> dict[str, Prediction]:
    return {found.document: found for found in pipeline.predictions.current().filter(document__in=documents)}


def _score_audits(pipeline: Pipeline, audits: list[Audit], rulebook: Rulebook) -> set[date]:
    documents = [audit.document for audit in audits]
    predictions = _predictions(pipeline, documents)
    labels: dict[str, dict[str, Label]] = defaultdict(dict)
    chances = {}
    for label in pipeline.labels.filter(document__in=documents).order_by("labelled_at", "id"):
        labels[label.document][label.field] = label
        if label.inclusion_probability:
            chances[label.document] = label.inclusion_probability
    reviewed: dict[str, dict[str, Correction]] = defaultdict(dict)
    for fix in pipeline.corrections.filter(document__in=documents, source=Source.HITL).order_by(
        "labelled_at", "id"
    ):
        reviewed[fix.document][fix.field] = fix

    days = {audit.day for audit in audits} | {prediction.day for prediction in predictions.values()}
    updates: list[tuple[Any, ...]] = []
    outcomes: list[tuple[object, ...]] = []
    erased, orphaned, emptied = [], [], []
    membership = Membership(pipeline)
    for audit in audits:
        prediction, truth = predictions.get(audit.document), labels[audit.document]
        chance = audit.probability if audit.stratum else chances.get(audit.document, 1)
        labelled_at = bulk.moment(max((label.labelled_at for label in truth.values()), default=None))
        if prediction and not prediction.body:
            # Its outcomes are all that is left, and stay as they are.
            erased.append((False, False, rulebook.excludes_erased(prediction, audit.excluded), audit.pk))
        elif prediction is None and audit.drawn:
            orphaned.append(audit.pk)
        elif not truth and not audit.drawn:
            emptied.append(audit.pk)
        elif prediction is None:
            unjoined = (None, None, "", "", labelled_at, False, "[]", None, True, False, "[]")
            updates.append((False, chance, *unjoined, audit.pk))
        else:
            content = prediction.content
            unknown = sorted(truth.keys() - rulebook.known_fields)
            unlabelled = sorted({*content.fields, *rulebook.declared(prediction.day)} - truth.keys())
            standing = membership.standing(audit, prediction.day, content.fields, truth)
            updates.append((
                False, chance, bulk.day(prediction.day), bulk.moment(prediction.timestamp),
                prediction.document_class, prediction.model_version, labelled_at,
                rulebook.excludes(prediction, content.features),
                json.dumps(unlabelled), json.dumps(unknown) if unknown else None,
                standing.in_sample, standing.outstanding, json.dumps(standing.unanswered), audit.pk,
            ))  # fmt: skip
            outcomes += _outcomes(audit, prediction.day, content, truth, reviewed[audit.document], rulebook)

    Outcome.objects.filter(audit_id__in=[update[-1] for update in updates]).delete()
    Audit.objects.filter(pk__in=emptied).delete()
    bulk.update(Audit, "stale outstanding excluded", erased)
    Audit.objects.filter(pk__in=orphaned).release()
    bulk.update(Audit, AUDIT_COLUMNS, updates)
    bulk.insert(Outcome, OUTCOME_COLUMNS, outcomes)
    return {day for day in days if day}


def _outcomes(
    audit: Audit,
    day: date,
    content: Content,
    truth: dict[str, Label],
    reviewed: dict[str, Correction],
    rulebook: Rulebook,
) -> Iterator[tuple[object, ...]]:
    for field in truth.keys() & rulebook.known_fields:
        rule, output, true = (
            rulebook.rule(field, day),
            content.fields.get(field, NO_OUTPUT),
            truth[field].value,
        )
        delivered = reviewed[field].value if field in reviewed else output.value
        result = rule.judge(output.value, true)
        yield (
            audit.pk, field, output.confidence, output.routed,
            result.value, (rule.judge(delivered, true) if field in reviewed else result).value,
            rulebook.error(field, rule, output.value, true), rulebook.error(field, rule, delivered, true),
            *map(rulebook.named_class, (true, output.value, delivered)),
            accepted_by(output.value, true) if result is Result.WRONG else "",
        )  # fmt: skip


def _score_corrections(pipeline: Pipeline, documents: set[str], rulebook: Rulebook) -> set[date]:
    predictions = _predictions(pipeline, documents)
    contents = {document: prediction.content for document, prediction in predictions.items()}
    days = {prediction.day for prediction in predictions.values()}
    seen = set()
    updates: list[tuple[object, ...]] = []
    for fix in pipeline.corrections.filter(document__in=documents).order_by("-labelled_at", "-id"):
        prediction, key = predictions.get(fix.document), (fix.document, fix.field, fix.source)
        if fix.day:
            days.add(fix.day)
        if prediction is None or key in seen:
            updates.append((False, None, "", None, None, fix.pk))
            continue
        seen.add(key)
        if prediction.body:
            output = contents[fix.document].fields.get(fix.field, NO_OUTPUT)
            result = rulebook.rule(fix.field, prediction.day).judge(output.value, fix.value)
            fix.agreed, fix.routed = result in (Result.CORRECT, Result.ABSENT), output.routed
        updates.append(
            (False, bulk.day(prediction.day), prediction.document_class, fix.agreed, fix.routed, fix.pk)
        )
    bulk.update(Correction, "stale day document_class agreed routed", updates)
    return days
