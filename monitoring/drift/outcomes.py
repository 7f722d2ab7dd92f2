"""Summaries of the outcome signals, by the day of the prediction."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

import msgspec
from django.db.models import Count, Q, Sum

from monitoring.drift import signals
from monitoring.drift.columns import of_field_values
from monitoring.ingest.records import Value
from monitoring.models.audits import Outcome
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Source
from monitoring.stats.matching import Result, is_absent
from monitoring.stats.sketch import Rate, Sketch

Rates = dict[date, dict[str, Rate]]
LABELS_AT_ONCE = 2_000


def summarise_outcomes(pipeline: Pipeline, days: Collection[date]) -> dict[date, dict[str, Sketch | Rate]]:
    rates: Rates = {day: defaultdict(Rate) for day in days}
    _add_accuracy(pipeline, rates)
    _add_corrections(pipeline, rates)
    summaries: dict[date, dict[str, Sketch | Rate]] = {day: {**rates[day]} for day in days}
    for (day, field), values in _true_values(pipeline, days).items():
        summaries[day] |= of_field_values(field, "truth", values)
    return summaries


def _add_accuracy(pipeline: Pipeline, rates: Rates) -> None:
    outcomes = Outcome.objects.filter(audit__pipeline=pipeline, audit__day__in=rates, audit__in_sample=True)
    documents: dict[tuple[date, float, int], list[bool]] = defaultdict(list)
    for day, probability, audit, field, result in (
        outcomes.exclude(result=Result.ABSENT)
        .order_by("audit__probability", "result")  # so that float sums don't depend on the order of arrival
        .values_list("audit__day", "audit__probability", "audit", "field", "result")
        .iterator()
    ):
        assert day
        right = result == Result.CORRECT
        rates[day][signals.of_field(field, "accuracy")].add(right / probability, 1 / probability)
        documents[day, probability, audit].append(right)
    for day, probability, right_fields, fields in sorted(
        (day, probability, sum(results), len(results)) for (day, probability, _), results in documents.items()
    ):
        rates[day][signals.ACCURACY].add(right_fields / probability, fields / probability)


def _add_corrections(pipeline: Pipeline, rates: Rates) -> None:
    corrections = pipeline.corrections.filter(day__in=rates, agreed__isnull=False)
    reviews = corrections.filter(source=Source.HITL).values("day", "document")
    for day, agreed, fields in (
        reviews.annotate(right=Count("id", filter=Q(agreed=True)), fields=Count("id"))
        .values_list("day", "right", "fields")
        .iterator()
    ):
        assert day
        rates[day][signals.AGREEMENT].add(agreed, fields)

    wrong = corrections.filter(agreed=False).values_list("day")
    faults = {
        signals.OVERRIDES: wrong.filter(source=Source.HITL, routed=False),
        signals.REPORTS: wrong.filter(source=Source.CUSTOMER),
    }
    volumes = list(pipeline.summaries.filter(day__in=rates).values_list("day").annotate(Sum("documents")))
    for name, rows in faults.items():
        counts = dict(rows.annotate(Count("document", distinct=True)))
        for day, documents in volumes:
            rates[day][name] = Rate.of(counts.get(day, 0), documents)


def _true_values(pipeline: Pipeline, days: Collection[date]) -> dict[tuple[date, str], list[Value]]:
    audits = list(pipeline.audits.filter(day__in=days, in_sample=True).values_list("document", "day"))
    values: dict[tuple[date, str], list[Value]] = defaultdict(list)
    for start in range(0, len(audits), LABELS_AT_ONCE):
        day_of = {document: day for document, day in audits[start : start + LABELS_AT_ONCE] if day}
        labels = pipeline.labels.filter(document__in=day_of).order_by("labelled_at", "id")
        latest = {
            (document, field): text
            for document, field, text in labels.values_list("document", "field", "value_json")
        }
        for (document, field), text in latest.items():
            if text and not is_absent(value := msgspec.json.decode(text)):
                values[day_of[document], field].append(value)
    return values
