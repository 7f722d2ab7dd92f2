"""Whether a retrain or a roll-back worked: the audited figure on the old versions and on the new."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet

from monitoring.evaluation.figures import Figure
from monitoring.evaluation.tallies import sample, scored_audits
from monitoring.models.alerts import Alert, Decision
from monitoring.models.audits import Audit
from monitoring.models.slas import Terms
from monitoring.stats.tally import Document, add_up, pool

SPAN = timedelta(days=30)
MOST_DOCUMENTS = 1000
LEAST_DOCUMENTS = 30


@dataclass(frozen=True)
class Proof:
    terms: Terms
    before: Figure
    after: Figure

    @property
    def sides(self) -> list[tuple[str, Figure]]:
        return [("Before", self.before), ("After", self.after)]

    @property
    def verdict(self) -> str:
        """Better or worse only where the two intervals do not overlap."""
        before, after = self.before.interval, self.after.interval
        enough = all(
            side.pool.sums.documents >= LEAST_DOCUMENTS and not side.partial
            for side in (self.before, self.after)
        )
        if not (enough and before and after):
            return "waiting"
        if after[0] <= before[1] and before[0] <= after[1]:
            return "unproven"
        return "better" if (after > before) == self.terms.measure.higher_is_better else "worse"

    @property
    def meets_target(self) -> bool:
        value = self.after.value
        return value is not None and self.terms.measure.meets(value, self.terms.target)


def proof_of(alert: Alert) -> Proof | None:
    """None unless the alert names a new version and its pipeline has an audited SLA."""
    if not (alert.model_version and alert.pipeline and alert.resolved_at):
        return None
    decided_on = alert.pipeline.customer.date_of(alert.resolved_at)
    slas = sorted(alert.pipeline.slas.prefetch_related("versions"), key=lambda sla: sla.pk != alert.sla_id)
    terms = next((t for sla in slas if (t := sla.terms_on(decided_on)).measure.audited), None)
    if terms is None:
        return None
    days = (max(alert.started_on, decided_on - SPAN), decided_on + SPAN)
    audits = sample(terms).filter(day__range=days, excluded=False)
    before = audits.filter(day__lte=decided_on).exclude(model_version=alert.model_version)
    after = audits.filter(model_version=alert.model_version)
    if alert.decision == Decision.ROLL_BACK:
        # What the old version did before it was replaced says nothing about today's documents.
        after = after.filter(timestamp__gte=alert.opened_at)
    return Proof(terms, _figure(terms, before), _figure(terms, after))


def _figure(terms: Terms, audits: QuerySet[Audit]) -> Figure:
    latest = dict(
        audits.order_by("-day", "-timestamp", "document").values_list("document", "day")[:MOST_DOCUMENTS]
    )
    strata: dict[int, list[Document]] = defaultdict(list)
    if days := [day for day in latest.values() if day]:
        for audit in scored_audits(terms, min(days), max(days), documents=latest.keys()):
            strata[audit.stratum].append(audit.member)
    return Figure(terms, pool([{stratum: add_up(members) for stratum, members in strata.items()}]))
