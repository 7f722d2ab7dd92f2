"""How many more audits an SLA's figure needs."""

import math
from dataclasses import dataclass

from django.core.exceptions import ValidationError

from monitoring.evaluation.figures import Ledger
from monitoring.models.slas import Sla, Terms
from monitoring.stats import planner
from monitoring.stats.intervals import mean_interval, share_interval


@dataclass(frozen=True)
class Need:
    """Audited documents in one window."""

    documents: int
    more: int
    per_day: int


@dataclass(frozen=True)
class Advice:
    terms: Terms
    audited: int
    outstanding: int
    worst_case: float | None
    assumed: bool
    margin: float
    for_margin: Need | None
    for_verdict: Need | None


def advise(sla: Sla, margin: float | None = None) -> Advice | None:
    """By default, for a margin of one point, or a twentieth of the target. None where no audits are needed."""
    today = sla.pipeline.customer.today()
    terms = sla.terms_on(today)
    measure, first, target = terms.measure, terms.window_start(today), float(terms.target)
    if not measure.audited:
        return None
    if margin and not margin < (1 if measure.share else math.inf):
        raise ValidationError({"margin": "Give a number, and for a share a fraction: 0.01 is one point."})
    figure = Ledger(terms, first, today, with_history=False).figure(first, today)
    sums = figure.pool.sums
    margin = margin or (0.01 if measure.share else target / 20)
    interval = (
        share_interval
        if measure.share
        else planner.root_interval
        if terms.metric == "rmse"
        else mean_interval
    )

    def need(documents: int | None) -> Need | None:
        if documents is None:
            return None
        documents = max(documents, terms.min_documents)
        return Need(documents, max(documents - sums.documents, 0), math.ceil(documents / terms.window_days))

    assumed = sums.documents < 2
    if assumed:
        for_margin = planner.audits_for_margin(planner.assumed(target), margin) if measure.share else None
        for_verdict = None
    else:
        for_margin = planner.audits_for_margin(sums.moments, margin, interval)
        for_verdict = planner.audits_for_verdict(sums.moments, target, interval)
    counts = sums.documents, sums.outstanding
    return Advice(terms, *counts, figure.worst_case, assumed, margin, need(for_margin), need(for_verdict))
