"""Errors that once stood in the sample and no longer do, whatever took them away.

A changed label, an undone upload, a replaced prediction, a late correction and a looser match rule can all be
honest, and can all flatter a figure. Watching outcomes rather than each of these leaves no way around.
"""

from collections.abc import Collection
from datetime import date, timedelta
from decimal import Decimal

from django.db.models import Exists, OuterRef, Q

from monitoring.evaluation.lease import Lease
from monitoring.evaluation.zones import midnight
from monitoring.models.audits import FirstError, Outcome
from monitoring.models.slas import Basis, Terms
from monitoring.stats.matching import Result

ERRORS = (Result.WRONG, Result.MISSED, Result.INVENTED)
FROM_AUDIT = ("document", "timestamp", "document_class")
FROM_OUTCOME = ("field", "routed", "result", "delivered_result", "error", "delivered_error")


def remember_errors(lease: Lease, days: Collection[date]) -> None:
    pipeline = lease.pipeline
    known = pipeline.first_errors.filter(document=OuterRef("audit__document"), field=OuterRef("field"))
    for day in days:
        rows = Outcome.objects.filter(
            Q(result__in=ERRORS) | Q(delivered_result__in=ERRORS),
            ~Exists(known),
            audit__in=pipeline.audits.filter(day=day, in_sample=True),
        ).values_list(*(f"audit__{name}" for name in FROM_AUDIT), *FROM_OUTCOME)
        errors = [
            FirstError(pipeline=pipeline, **dict(zip(FROM_AUDIT + FROM_OUTCOME, row, strict=True)))
            for row in rows
        ]
        if errors:
            with lease.transaction():
                FirstError.objects.bulk_create(errors, ignore_conflicts=True)


def overturned(terms: Terms, first: date, last: date) -> dict[tuple[str, str], str]:
    """By document and field, the first result of each error in scope that has gone or, as a number, shrunk."""
    pipeline, first = terms.sla.pipeline, max(first, terms.sla.starts_on)
    zone = pipeline.customer.zone
    result, error = (
        ("delivered_result", "delivered_error") if terms.basis == Basis.DELIVERED else ("result", "error")
    )
    scope = Q(**{f"{result}__in": ERRORS})
    if terms.fields:
        scope &= Q(field__in=terms.fields)
    if terms.basis == Basis.AUTO_APPROVED:
        scope &= Q(routed=False)
    of_class = Q(document_class=terms.document_class) if terms.document_class else Q()
    audits = pipeline.audits.filter(of_class, day__range=(first, last), in_sample=True)
    standing = {
        (document, field): size
        for document, field, size in Outcome.objects.filter(scope, audit__in=audits).values_list(
            "audit__document", "field", error
        )
    }
    period = Q(timestamp__gte=midnight(first, zone), timestamp__lt=midnight(last + timedelta(days=1), zone))
    found = pipeline.first_errors.filter(scope, of_class, period).values_list(
        "document", "field", result, error
    )
    return {
        (document, field): was
        for document, field, was, size in found
        if (document, field) not in standing
        or (terms.measure.numeric and _shrunk(size, standing[document, field]))
    }


def _shrunk(before: str, now: str) -> bool:
    """An error that is no number any more has dropped out of a numeric figure."""
    return bool(before) and (not now or abs(Decimal(now)) < abs(Decimal(before)))
