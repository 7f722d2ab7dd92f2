"""How a rule reports on a condition: `raise_alert` while it holds, `clear_alert` once it is over.

An alert stands for its condition until the rule clears it. A reviewer's resolution takes it off the queue but
leaves it standing, so the next run opens nothing new, and the same alert comes back if things get worse.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django.db import transaction
from django.utils.timezone import now

from monitoring.alerting.routing import announce, follow_up
from monitoring.models.alerts import Alert, AlertKind, AlertState, Decision, Priority
from monitoring.models.outbox import Action
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Sla

# A figure that wavers around a threshold would otherwise notify at each crossing.
PRIORITY_FALLS_AFTER = timedelta(days=3)
# By then even a 30-day window holds nothing from before the fix.
FIX_SHOWS_WITHIN = timedelta(days=35)
NO_FIX_NEEDED = (Decision.EXPECTED, Decision.FALSE_ALARM)


def standing_alert(pipeline: Pipeline | None, kind: str, subject: str = "") -> Alert | None:
    return Alert.objects.standing().filter(pipeline=pipeline, kind=kind, subject=subject).first()


@transaction.atomic
def raise_alert(
    pipeline: Pipeline | None,
    kind: AlertKind,
    subject: str = "",
    *,
    priority: Priority,
    summary: str,
    signals: Sequence[str] = (),
    size: float | None = None,
    evidence: dict[str, Any] | None = None,
    sla: Sla | None = None,
    started_on: date | None = None,
) -> Alert:
    """Opens the condition's alert or brings it up to date. Evidence is merged, key by key."""
    finding = {"summary": summary, "signals": list(signals), "size": size}
    alert, opened = (
        Alert.objects.standing()
        .select_for_update()
        .get_or_create(
            pipeline=pipeline,
            kind=kind,
            subject=subject,
            defaults={
                **finding,
                "priority": priority,
                "sla": sla,
                "started_on": started_on or (pipeline.customer.today() if pipeline else now().date()),
            },
        )
    )
    news = None if opened else worsening(alert, priority, signals, size)
    for name, value in finding.items():
        setattr(alert, name, value)
    alert.evidence |= evidence or {}
    _follow_priority(alert, priority)
    if opened:
        alert.record("opened", summary)
    elif news:
        alert.record("reopened" if alert.resolved_at else "escalated", f"{news} {summary}")
        reset(alert)
    if opened or news:
        alert.owed = True
        announce(alert)
    alert.save()
    return alert


def worsening(alert: Alert, priority: Priority, signals: Sequence[str], size: float | None) -> str | None:
    """Why a known condition needs attention again, if it does."""
    if priority < alert.priority:
        return f"It rose from {alert.priority} to {priority}."
    if alert.resolved_at is None:
        return None
    if joined := [signal for signal in signals if signal not in alert.resolved_signals]:
        return f"It has spread to {', '.join(joined)}."
    if size and alert.resolved_size and size >= 2 * alert.resolved_size:
        return "It has doubled since it was resolved."
    if alert.decision not in NO_FIX_NEEDED and now() - alert.resolved_at >= FIX_SHOWS_WITHIN:
        return f"It still holds {FIX_SHOWS_WITHIN.days} days after the fix."
    return None


def _follow_priority(alert: Alert, priority: Priority) -> None:
    if priority > alert.priority:
        if now() - alert.priority_seen_at < PRIORITY_FALLS_AFTER:
            return
        alert.record("lowered", f"It fell from {alert.priority} to {priority}.")
    alert.priority, alert.priority_seen_at = priority, now()


def reset(alert: Alert) -> None:
    """Makes it open again, for the caller to save."""
    alert.state, alert.decision, alert.model_version = AlertState.OPEN, "", ""
    alert.resolved_at = alert.snoozed_until = None


def close(alert: Alert) -> None:
    """Makes it resolved, for the caller to save."""
    alert.state, alert.resolved_at = AlertState.RESOLVED, now()
    alert.resolved_size, alert.resolved_signals = alert.size, alert.signals
    alert.snoozed_until = alert.announce_at = None
    follow_up(alert, Action.RESOLVE)


@transaction.atomic
def clear_alert(
    pipeline: Pipeline | None,
    kind: str,
    subject: str = "",
    *,
    reason: str = "The condition is over.",
) -> Alert | None:
    """Ends the condition's alert, if it has one. Only channels that heard of it are told."""
    standing = Alert.objects.standing().select_for_update()
    alert = standing.filter(pipeline=pipeline, kind=kind, subject=subject).first()
    if alert is None:
        return None
    alert.record("cleared", reason)
    if alert.resolved_at is None:
        close(alert)
    alert.cleared_at = now()
    alert.save()
    return alert
