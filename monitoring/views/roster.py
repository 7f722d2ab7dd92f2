"""All customers, worst first. The database ranks them, and only one page of them is loaded in full."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Case, Count, F, Min, Q, QuerySet, When, prefetch_related_objects
from django.utils.timezone import now

from accounts.models import Customer
from monitoring.alerting import wording
from monitoring.models.alerts import Alert, Priority
from monitoring.models.pipelines import OVERDUE_AFTER, Pipeline
from monitoring.models.slas import LABELS_STALE_AFTER, Sla, Status
from monitoring.stats.metrics import METRICS
from monitoring.views.standing import STATES, Standing, worst_first

# An urgent alert lifts a customer whose SLAs are still met.
ALERT_RANKS = {Priority.P1: STATES.index("at_risk"), Priority.P2: STATES.index("stale")}
LAST = len(STATES)


class Ranked(NamedTuple):
    rank: int
    priority: str
    name: str
    id: int
    state: str


@dataclass
class PipelineRow:
    pipeline: Pipeline
    standings: list[Standing]
    alerts: list[tuple[str, int]]  # priority and count, the most urgent first

    @property
    def volume(self) -> str:
        return wording.count(self.pipeline.state.predictions, "prediction")


def ranked(customers: QuerySet[Customer]) -> list[Ranked]:
    priorities = dict(Alert.objects.unresolved().values_list("pipeline__customer").annotate(Min("priority")))
    states = _worst_states()
    rows = []
    for pk, name in customers.values_list("pk", "name"):
        worst, priority = states.get(pk, LAST), priorities.get(pk, "none")
        state = STATES[worst] if worst < LAST else ""
        rows.append(Ranked(min(worst, ALERT_RANKS.get(priority, LAST)), priority, name.casefold(), pk, state))
    return sorted(rows)


def _worst_states() -> dict[int, int]:
    """`Standing.rank` in SQL, near enough for an order: a label's age is counted in hours here, not in dates."""
    audited = [key for key, metric in METRICS.items() if metric.audited]
    stale = Q(pipeline__state__due_at__lt=now() - OVERDUE_AFTER) | Q(
        current__terms__metric__in=audited, pipeline__state__last_label_at__lte=now() - LABELS_STALE_AFTER
    )
    today = now().date()
    rank = Case(
        When(current=None, then=STATES.index("pending")),
        When(ends_on__lt=today, then=STATES.index("ended")),
        When(current__terms__effective_from__gt=F("current__date"), then=STATES.index("upcoming")),
        When(stale, current__status=Status.MET, then=STATES.index("stale")),
        *(When(current__status=status, then=STATES.index(status)) for status in Status.values),
    )
    return dict(Sla.objects.order_by().values_list("pipeline__customer").annotate(worst=Min(rank)))


def in_full(ids: Sequence[int]) -> list[tuple[Customer, list[PipelineRow]]]:
    customers = Customer.objects.in_bulk(ids)
    pipelines = Pipeline.objects.filter(customer__in=ids).select_related("state").order_by("name")
    slas, alerts = defaultdict(list), defaultdict(list)
    for sla in Sla.objects.filter(pipeline__customer__in=ids).select_related("current__terms"):
        slas[sla.pipeline_id].append(sla)
    prefetch_related_objects([sla for each in slas.values() for sla in each if not sla.current], "versions")
    counts = Alert.objects.unresolved().filter(pipeline__customer__in=ids).values_list("pipeline", "priority")
    for pipeline_id, priority, count in counts.annotate(Count("id")).order_by("priority"):
        alerts[pipeline_id].append((priority, count))

    rows: dict[int, list[PipelineRow]] = {pk: [] for pk in ids}
    for pipeline in pipelines:
        pipeline.customer = customers[pipeline.customer_id]
        for sla in slas[pipeline.pk]:
            sla.pipeline = pipeline
        standings = worst_first(slas[pipeline.pk], pipeline.customer.today())
        rows[pipeline.customer_id].append(PipelineRow(pipeline, standings, alerts[pipeline.pk]))
    return [
        (customers[pk], sorted(rows[pk], key=lambda row: row.standings[0].rank if row.standings else LAST))
        for pk in ids
    ]
