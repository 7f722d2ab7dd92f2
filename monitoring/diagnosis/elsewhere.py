"""Whether other customers show the same. It is looked up when asked, as their alerts may come later."""

from datetime import timedelta

from django.db.models import Q

from monitoring.diagnosis.findings import Answer, Kind
from monitoring.drift.signals import ACCURACY
from monitoring.models.alerts import Alert, AlertKind
from monitoring.models.outlook import Diagnosis

SAME_TIME = timedelta(days=14)
MOST_LISTED = 10
OF_SIGNALS = (AlertKind.DRIFT, AlertKind.DECILES, AlertKind.DATA_QUALITY)


def similar_alerts(alert: Alert, kind: Kind | None) -> list[Alert]:
    """Other customers' alerts on the same signal or metric that began at about the same time."""
    if alert.sla or alert.subject == ACCURACY:
        metric = alert.sla.terms_on(alert.started_on).metric if alert.sla else "field_accuracy"
        same = Q(sla__versions__metric=metric) & ~Q(kind=AlertKind.PLAN)
        if metric == "field_accuracy":
            same |= Q(kind=AlertKind.DRIFT, subject=ACCURACY)
        if kind:  # Somebody's accuracy is always falling, so one with a cause of another kind is left out.
            other_causes = Diagnosis.objects.filter(findings__kind__in=set(Kind.values) - {kind.value})
            same &= ~Q(pk__in=other_causes.values("alert"))
    elif alert.kind in OF_SIGNALS:
        # A data-quality alert is named after the bare feature.
        name = alert.signals[0] if alert.signals else alert.subject
        same = Q(kind__in=OF_SIGNALS, subject=name)
        same |= Q(kind=AlertKind.DATA_QUALITY, subject=name.removeprefix("features."))
    else:
        same = Q(kind=alert.kind)
    alerts = Alert.objects.filter(
        same,
        started_on__range=(alert.started_on - SAME_TIME, alert.started_on + SAME_TIME),
        pipeline__isnull=False,
    ).exclude(pipeline__customer=alert.customer)
    return list(
        alerts.select_related("pipeline__customer").distinct().order_by("priority", "id")[:MOST_LISTED]
    )


def answer(similar: list[Alert]) -> Answer:
    within = f"within {SAME_TIME.days} days of this one"
    if similar:
        return Answer("others", True, f"Yes: these alerts began {within}. Look at what the services share.")
    return Answer("others", False, f"No other customer has such an alert that began {within}.")
