"""The alert that an estimate raises before any audit of the bad days is in."""

from datetime import date, timedelta

from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.models.alerts import AlertKind, Priority
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Terms
from monitoring.stats.drift.watch import CLEAR_DAYS


def review_estimate_alerts(pipeline: Pipeline, today: date, watched: list[Terms]) -> None:
    latest = {e.date: e for e in pipeline.estimates.filter(date__gt=today - timedelta(CLEAR_DAYS))}
    standing = set(
        pipeline.alerts.standing().filter(kind=AlertKind.ESTIMATE).values_list("subject", flat=True)
    )
    for slug in standing - {terms.sla.slug for terms in watched}:
        clear_alert(pipeline, AlertKind.ESTIMATE, slug, reason="The SLA is no longer one that is estimated.")

    for terms in watched:
        slug, target = terms.sla.slug, float(terms.target)
        found = {day: estimate.by_terms.get(str(terms.pk)) for day, estimate in latest.items()}
        now = found.get(today)
        # An estimate that merely repeats poor audits is no news, so it must also have fallen from them.
        if now and (now["high"] < min(target, now["before"]) or (slug in standing and now["value"] < target)):
            raise_alert(
                pipeline,
                AlertKind.ESTIMATE,
                slug,
                priority=Priority.P2,
                summary=(
                    f"Field accuracy over the last 7 days is estimated at {now['value']:.1%} "
                    f"({now['low']:.1%} to {now['high']:.1%}), below the target of {terms.target_display}. "
                    "This is an estimate from confidences and inputs, not an audit."
                ),
                size=target - now["value"],
                evidence={"estimate": now},
                sla=terms.sla,
            )
        elif slug in standing and sum(bool(e and e["value"] >= target) for e in found.values()) == CLEAR_DAYS:
            reason = f"The estimate has been at or above the target for {CLEAR_DAYS} days."
            clear_alert(pipeline, AlertKind.ESTIMATE, slug, reason=reason)
