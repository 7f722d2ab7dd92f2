"""Keeps diagnoses up to date, apart from evaluation so that no reading waits for one."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from time import monotonic

import msgspec
from django.db.models import Count, F, Q, QuerySet
from django.utils.timezone import now

from monitoring.diagnosis import elsewhere
from monitoring.diagnosis.findings import Findings
from monitoring.diagnosis.questions import diagnose
from monitoring.models.alerts import Alert
from monitoring.models.outlook import Diagnosis

logger = logging.getLogger(__name__)

TURN_SECONDS = 5.0
RETRY = timedelta(minutes=5)  # after a failure, or a worker's death
# A young alert's labels are still arriving; an old one's diagnosis hardly changes.
SHORTEST_REST, LONGEST_REST = timedelta(seconds=5), timedelta(hours=1)


@dataclass(frozen=True)
class Report:
    findings: Findings
    computed_at: datetime
    similar: list[Alert]


def report(alert: Alert) -> Report | None:
    """The stored findings, with the question about other customers answered as of now."""
    stored = Diagnosis.objects.filter(alert=alert).first()
    if stored is None or stored.computed_at is None:
        return None
    findings = msgspec.convert(stored.findings, Findings)
    similar = elsewhere.similar_alerts(alert, findings.kind)
    findings.answers.append(elsewhere.answer(similar))
    return Report(findings, stored.computed_at, similar)


def diagnose_due(seconds: float = TURN_SECONDS) -> None:
    """Works for about this long: first on alerts with no diagnosis, the most urgent first."""
    deadline = monotonic() + seconds
    for pk in list(_due().values_list("pk", flat=True)):
        if monotonic() > deadline:
            return
        try:
            if (
                alert := _due()
                .select_related("pipeline__customer", "pipeline__state", "sla")
                .filter(pk=pk)
                .first()
            ):
                _refresh(alert)
        except Exception:
            logger.exception("Diagnosis of alert %s failed", pk)


def _due() -> QuerySet[Alert]:
    alerts = Alert.objects.filter(
        Q(cleared_at=None) | Q(opened_at__gt=now() - timedelta(1), diagnosis__computed_at=None),
        Q(diagnosis=None) | Q(diagnosis__rests_until__lte=now()),
        pipeline__state__evaluated_at__isnull=False,
    ).alias(changes=Count("pipeline__changes"))
    outdated = Q(diagnosis__evaluated_at__lt=F("pipeline__state__evaluated_at")) | ~Q(
        diagnosis__changes=F("changes")
    )
    return alerts.filter(Q(diagnosis__computed_at=None) | outdated).order_by(
        F("diagnosis__computed_at").asc(nulls_first=True), "priority", "id"
    )


def _refresh(alert: Alert) -> None:
    pipeline = alert.pipeline
    assert pipeline
    Diagnosis.objects.bulk_create([Diagnosis(alert=alert)], ignore_conflicts=True)
    stored, claimed_until = Diagnosis.objects.filter(alert=alert), now() + RETRY
    if not stored.filter(rests_until__lte=now()).update(rests_until=claimed_until):
        return
    seen = {"evaluated_at": pipeline.state.evaluated_at, "changes": pipeline.changes.count()}
    findings = msgspec.to_builtins(diagnose(alert, pipeline))
    rest = min(max((now() - alert.opened_at) / 4, SHORTEST_REST), LONGEST_REST)
    stored.filter(rests_until=claimed_until).update(
        findings=findings, computed_at=now(), rests_until=now() + rest, **seen
    )
