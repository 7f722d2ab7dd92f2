"""How many more audits an SLA's figure needs."""

import math
from dataclasses import dataclass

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
    sums = Ledger(terms, first, today, with_history=False).figure(first, today).pool.sums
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

    if sums.documents < 2:
        guess = need(planner.audits_for_margin(planner.assumed(target), margin)) if measure.share else None
        return Advice(terms, sums.documents, sums.outstanding, True, margin, guess, None)
    return Advice(
        terms,
        sums.documents,
        sums.outstanding,
        False,
        margin,
        need(planner.audits_for_margin(sums.moments, margin, interval)),
        need(planner.audits_for_verdict(sums.moments, target, interval)),
    )
