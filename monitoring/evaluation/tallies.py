"""Each day's sums under one version of the terms, from outcomes or from summaries."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Count, QuerySet, Sum

from monitoring.evaluation.membership import awaits_labels
from monitoring.evaluation.scores import Finding, document_score, field_score, finding_columns, in_scope
from monitoring.models.audits import Audit, Outcome
from monitoring.models.predictions import Source
from monitoring.models.slas import Terms
from monitoring.stats.tally import Day, Document, Sums, add_up, census, weight


@dataclass
class ScoredAudit:
    id: int
    document: str
    day: date
    document_class: str
    stratum: int
    probability: float
    excluded: bool
    findings: list[Finding]
    member: Document


def sample(terms: Terms) -> QuerySet[Audit]:
    audits = Audit.objects.filter(
        pipeline=terms.sla.pipeline_id, in_sample=True, day__gte=terms.sla.starts_on
    )
    return audits.filter(document_class=terms.document_class) if terms.document_class else audits


def scored_audits(
    terms: Terms,
    first: date,
    last: date,
    until: datetime | None = None,
    documents: Collection[str] | None = None,
) -> Iterator[ScoredAudit]:
    """The sample of these dates, each document with its findings in scope and their scores."""
    audits = sample(terms).filter(day__range=(first, last))
    if until:
        audits = audits.filter(timestamp__lte=until)
    if documents is not None:
        audits = audits.filter(document__in=documents)
    findings: dict[int, list[Finding]] = defaultdict(list)
    for audit_id, *columns in Outcome.objects.filter(audit__in=audits).values_list(
        "audit", *finding_columns(terms)
    ):
        findings[audit_id].append(Finding(*columns))
    columns = [
        "id",
        "document",
        "day",
        "document_class",
        "stratum",
        "probability",
        "excluded",
        "unlabelled_fields",
        "unanswered",
    ]
    for audit in audits.order_by("day", "document").values_list(*columns, named=True):
        found = (
            []
            if awaits_labels(terms, audit.unanswered, audit.unlabelled_fields)
            else findings.pop(audit.id, [])
        )
        labelled = {finding.field for finding in found}
        complete = labelled.issuperset(terms.fields) if terms.fields else not audit.unlabelled_fields
        relevant = sorted(finding for finding in found if in_scope(terms, finding))
        scores = {finding.field: score for finding in relevant if (score := field_score(terms, finding))}
        score = document_score(terms, list(scores.values()), complete)
        unscored = bool(relevant) and (score is None or len(scores) < len(relevant))
        fields = {name: score for name, score in scores.items() if score.x}
        member = Document(weight(audit.probability), score, fields, outstanding=not found, unscored=unscored)
        yield ScoredAudit(*audit[:-2], relevant, member)  # type: ignore[call-arg]


def tally_days(terms: Terms, first: date, last: date, until: datetime | None = None) -> dict[date, Day]:
    if not terms.measure.audited:
        return _census_days(terms, max(first, terms.sla.starts_on), last)
    groups: dict[tuple[date, bool, int], list[Document]] = defaultdict(list)
    for audit in scored_audits(terms, first, last, until):
        groups[audit.day, audit.excluded, audit.stratum].append(audit.member)
    days: dict[date, Day] = defaultdict(Day)
    for (day, excluded, stratum), members in groups.items():
        (days[day].excluded if excluded else days[day].counted)[stratum] = add_up(members)
    if terms.sla.pipeline.sampling_plans.exists():
        _note_volumes(terms, days)
    return days


def _note_volumes(terms: Terms, days: dict[date, Day]) -> None:
    """Shares each day's predictions between the counted and the excluded part of a brought sample."""
    summaries = terms.sla.pipeline.summaries.filter(day__in=list(days))
    if terms.document_class:
        summaries = summaries.filter(document_class=terms.document_class)
    for day, volume in summaries.values_list("day").annotate(Sum("documents")):
        brought = [strata[0] for strata in (days[day].counted, days[day].excluded) if 0 in strata]
        for sums in brought:
            sums.volume = volume * sums.drawn / sum(part.drawn for part in brought)


def _census_days(terms: Terms, first: date, last: date) -> dict[date, Day]:
    """Metrics that need no audit, counted over all predictions."""
    pipeline = terms.sla.pipeline
    scope = {"day__range": (first, last)} | (
        {"document_class": terms.document_class} if terms.document_class else {}
    )
    # Summaries don't know features, so only exclusions by period and class apply here.
    exclusions = list(pipeline.exclusions.filter(feature=""))

    def group(day: date, document_class: str) -> tuple[date, bool]:
        return day, any(exclusion.covers(day, document_class) for exclusion in exclusions)

    documents: Counter[tuple[date, bool]] = Counter()
    hits: Counter[tuple[date, bool]] = Counter()
    latencies: dict[tuple[date, bool], Counter[int]] = defaultdict(Counter)
    columns = ("day", "document_class", "documents", "errors", "automated", "latencies")
    for day, document_class, count, errors, automated, times in pipeline.summaries.filter(
        **scope
    ).values_list(*columns):
        key = group(day, document_class)
        if terms.metric == "latency_p95":
            latencies[key].update(dict(times))
            count = sum(frequency for _, frequency in times)
            hits[key] += sum(frequency for value, frequency in times if value > terms.target)
        elif terms.metric != "complaint_rate":
            hits[key] += errors if terms.metric == "error_rate" else automated
        documents[key] += count
    if terms.metric == "complaint_rate":
        reports = pipeline.corrections.filter(source=Source.CUSTOMER, **scope).values_list(
            "day", "document_class"
        )
        for day, document_class, count in reports.annotate(count=Count("document", distinct=True)):
            hits[group(day, document_class)] += count

    days: dict[date, Day] = defaultdict(Day)
    for (day, excluded), count in (+documents).items():
        sums: Sums = census(min(hits[day, excluded], count), count)
        sums.latencies = sorted(latencies[day, excluded].items())
        (days[day].excluded if excluded else days[day].counted)[0] = sums
    return days
