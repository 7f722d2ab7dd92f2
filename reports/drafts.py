"""A customer's months as the stored readings have them now."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby

from accounts.models import Customer
from monitoring.alerting import wording
from monitoring.alerting.breaches import below_target, has_verdict, was_restated
from monitoring.contracts import plain_words
from monitoring.evaluation.figures import Ledger
from monitoring.models.incidents import Incident, IncidentState
from monitoring.models.slas import Reading, Sla, Terms, Window
from reports import contents
from reports.contents import BREACHED, INSUFFICIENT, MET, NO_DATA, Contents, Section
from reports.provenance import provenance

MOST_OUTSTANDING = 0.05  # of the sample, where a metric has no worst case


def drafts(customer: Customer, last_day: date) -> dict[date, Contents]:
    """By the month's first day, up to a month's end. Sections lack what `complete` adds."""
    months: dict[date, list[Section]] = defaultdict(list)
    slas = Sla.objects.filter(pipeline__customer=customer, internal=False).order_by("pipeline", "id")
    related = ("versions", "incidents", "pipeline__customer", "pipeline__exclusions", "pipeline__match_rules")
    for sla in slas.prefetch_related(*related):
        versions = {terms.pk: terms for terms in sla.versions.all()}
        readings = sla.readings.filter(date__range=(sla.starts_on, last_day))
        for month, days in groupby(readings, key=lambda reading: reading.date.replace(day=1)):
            runs = [(versions[pk], list(run)) for pk, run in groupby(days, key=lambda day: day.terms_id)]
            for terms, run in runs:
                section = _section(len(months[month]) + 1, terms, run)
                if len(runs) > 1:
                    section.sla_name += f", {run[0].date.day} to {run[-1].date.day} {month:%B}"
                months[month].append(section)
    return {month: Contents(customer.name, customer.timezone, months[month]) for month in sorted(months)}


def complete(section: Section, ledger: Ledger) -> None:
    """Adds the parts that need the day tallies, which a routine check has no reason to load."""
    terms, closing, judged = ledger.terms, section.closing, section.judged
    first = section.trend[0].date if section.rolling else closing.first
    section.provenance = provenance(terms, first, closing.last)
    if terms.metric != "document_accuracy":
        section.by_field = [
            contents.FieldLine(line.field, line.display, line.meets_target, line.correct, line.total)
            for line in ledger.by_field(closing.first, closing.last)
        ]
    if terms.credit_tiers:
        value = ledger.figure(judged.first, judged.last).value
        credit = terms.credit(value) if value is not None and section.verdict == BREACHED else Decimal(0)
        section.credit_percent = f"{credit.normalize():f}"


def _section(number: int, terms: Terms, readings: Sequence[Reading]) -> Section:
    sla, rolling = terms.sla, terms.window == Window.ROLLING
    first, last = terms.window_start(readings[0].date), readings[-1].date
    judged = readings if rolling else readings[-1:]
    verdict = _month_verdict(terms, judged)
    open_audits = verdict == MET and any(_could_still_miss(terms, reading) for reading in judged)
    sign = 1 if terms.measure.higher_is_better else -1
    worst = min(
        filter(has_verdict, reversed(judged)),
        key=lambda reading: (not below_target(reading), sign * (reading.value or 0)),
        default=readings[-1],
    )
    # An exclusion can lie outside both of these windows, and still have spared the month a breach.
    unexcluded = min(
        (r for r in (readings[-1], worst, *judged) if r.display_without_exclusions),
        key=lambda reading: (
            reading.documents + reading.excluded < terms.min_documents,
            sign * float(re.sub(r"[^\d.]", "", reading.display_without_exclusions)),
        ),
        default=worst,
    )
    return Section(
        number=number,
        sla_id=sla.pk,
        terms_id=terms.pk,
        pipeline=sla.pipeline.slug,
        sla=sla.slug,
        pipeline_name=sla.pipeline.name,
        sla_name=str(sla),
        metric=terms.metric,
        target=float(terms.target),
        target_display=wording.promise(terms),
        promise=plain_words.commitment(terms),
        terms=_terms(terms),
        match_rules=_match_rules(terms, first, last),
        rolling=rolling,
        verdict=INSUFFICIENT if open_audits else verdict,
        open_audits=open_audits,
        closing=_figure(terms, readings[-1]),
        worst=None if worst is readings[-1] else _figure(terms, worst),
        worst_unexcluded=None if unexcluded in (worst, readings[-1]) else _figure(terms, unexcluded),
        trend=[
            contents.Point(r.date, _verdict(r), r.value, r.display, r.low, r.high, r.documents)
            for r in readings
        ],
        exclusions=_exclusions(terms, first, last),
        incidents=[
            contents.IncidentLine(i.pk, i.first_day, i.last_day, _finding(i), i.plan_summary)
            for i in reversed(sla.incidents.all())
            if _concerns(i, readings[0].date, last) and (verdict == BREACHED or _still_stands(i))
        ],
    )


def _month_verdict(terms: Terms, readings: Sequence[Reading]) -> str:
    """A few good days and then silence are no month that was met: met windows must cover most of it."""
    verdicts = {_verdict(reading) for reading in readings}
    if BREACHED in verdicts:
        return BREACHED
    met = [(terms.window_start(r.date), r.date) for r in readings if _verdict(r) == MET]
    covered = sum(any(first <= reading.date <= last for first, last in met) for reading in readings)
    if 2 * covered > len(readings):
        return MET
    return NO_DATA if verdicts == {NO_DATA} else INSUFFICIENT


def _could_still_miss(terms: Terms, reading: Reading) -> bool:
    """After the grace period, an audit that is still missing may be missing because it would be bad news."""
    if _verdict(reading) != MET or not reading.outstanding:
        return False
    if reading.worst_case is None:
        return reading.outstanding > MOST_OUTSTANDING * (reading.documents + reading.outstanding)
    return not terms.measure.meets(Decimal(f"{reading.worst_case:.12f}"), terms.target)


def _verdict(reading: Reading) -> str:
    if not has_verdict(reading):
        return reading.status
    return BREACHED if below_target(reading) else MET


def _figure(terms: Terms, reading: Reading) -> contents.Figure:
    reading.terms = terms
    return contents.Figure(
        first=terms.window_start(reading.date),
        last=reading.date,
        value=reading.value,
        display=reading.display,
        interval=wording.interval(reading),
        correct=reading.correct,
        total=reading.total,
        documents=reading.documents,
        outstanding=reading.outstanding,
        excluded=reading.excluded,
        display_without_exclusions=reading.display_without_exclusions,
    )


def _terms(terms: Terms) -> dict[str, str]:
    rolling = terms.window == Window.ROLLING
    tiers = [f"{credit} {level.lower()}" for level, credit in plain_words.credit_tiers(terms)]
    named = {
        "Metric": terms.measure.name,
        "Target": wording.promise(terms),
        "Window": f"Rolling, {wording.count(terms.window_days, 'day')}" if rolling else "Calendar month",
        "Needed for a verdict": wording.sample(terms, terms.min_documents),
        "Fields": ", ".join(terms.fields),
        "Document class": terms.document_class,
        "Scored": terms.get_basis_display() if terms.measure.audited else "",
        "Rightly empty fields": "Count as correct" if terms.score_absent else "",
        "Class measured": terms.positive_class,
        "Overrun limit": "" if terms.overrun_limit is None else f"{terms.overrun_limit.normalize():,f}",
        "Credit tiers": "; ".join(tiers),
    }
    return {name: words for name, words in named.items() if words}


def _match_rules(terms: Terms, first: date, last: date) -> dict[str, str]:
    rules: dict[str, list[str]] = {}
    for row in terms.sla.pipeline.match_rules.all() if terms.measure.audited else ():
        if row.effective_from <= last and (not terms.fields or row.field in terms.fields):
            options = (
                f"{name.replace('_', ' ')} “{value}”"
                for name, value in row.rule.items()
                if name != "match" and value
            )
            words = ", ".join([row.rule["match"], *sorted(options)])
            if row.effective_from <= first:
                rules[row.field] = [words]
            else:
                rules.setdefault(row.field, ["text"]).append(
                    f"from {wording.long_date(row.effective_from)} {words}"
                )
    return {field: "; ".join(versions) for field, versions in sorted(rules.items())}


def _exclusions(terms: Terms, first: date, last: date) -> list[contents.ExclusionLine]:
    return [
        contents.ExclusionLine(exclusion.scope, exclusion.reason)
        for exclusion in terms.sla.pipeline.exclusions.all()
        if (exclusion.first_day or last) <= last
        and (exclusion.last_day or first) >= first
        and (terms.measure.audited or not exclusion.feature)
        and (not terms.document_class or exclusion.document_class in ("", terms.document_class))
    ]


def _finding(incident: Incident) -> str:
    return f"Found at {incident.reading['display']}, for {incident.reading['period']}."


def _concerns(incident: Incident, first: date, last: date) -> bool:
    if incident.state == IncidentState.WITHDRAWN:
        return False
    if incident.months:
        return last.isoformat() in incident.months
    return incident.first_day <= last and (incident.last_day or first) >= first


def _still_stands(incident: Incident) -> bool:
    """Corrected data may have done away with an incident that is not withdrawn yet."""
    return not was_restated(incident.sla, incident.noticed_at, incident.months, until=incident.last_day)
