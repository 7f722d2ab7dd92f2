"""What a sceptical reader would ask about the data behind a figure."""

from datetime import date

from django.db.models import Count, Sum

from monitoring.alerting.wording import count, long_date
from monitoring.audits.overturned import overturned
from monitoring.contracts.plain_words import who_samples
from monitoring.evaluation.tallies import sample
from monitoring.models.disputes import DisputeState
from monitoring.models.slas import Terms


def provenance(terms: Terms, first: date, last: date) -> dict[str, str]:
    """Facts about the documents of these dates, by topic."""
    pipeline, first = terms.sla.pipeline, max(first, terms.sla.starts_on)
    summaries = pipeline.summaries.filter(day__range=(first, last))
    if terms.document_class:
        summaries = summaries.filter(document_class=terms.document_class)
    volumes = dict(summaries.values_list("day").annotate(Sum("documents")))
    facts = {
        "Documents processed": f"{sum(volumes.values()):,} from {long_date(first)} to {long_date(last)}."
    }
    if not terms.measure.audited:
        return facts
    audits = sample(terms).filter(day__range=(first, last))
    audited_days = set(audits.filter(labelled_at__isnull=False).values_list("day", flat=True).distinct())
    disputes = pipeline.disputes.filter(document__in=audits.values("document"))
    if terms.fields:
        disputes = disputes.filter(field__in=terms.fields)
    states = dict(disputes.values_list("state").annotate(Count("id")))
    rulings = ", ".join(f"{states[state]:,} {state}" for state in DisputeState.values if state in states)
    gone = len(overturned(terms, first, last))
    return facts | {
        "The sample": f"{who_samples(pipeline, first, last)} It has audits for {len(audited_days):,} of the "
        f"{count(len(audited_days | volumes.keys()), 'day')} with documents.",
        "Errors overturned": f"{count(gone, 'error')} found by an audit later went away or shrank, as when a label, a "
        "prediction or a match rule is changed. The evidence marks those that are still in the sample."
        if gone
        else "None.",
        "Your disputes": f"{rulings or 'None'}.",
    }
