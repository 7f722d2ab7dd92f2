"""What staff are told about an SLA, internal or not."""

from collections.abc import Sequence
from datetime import date

from django.utils.timezone import now

from monitoring.alerting import wording
from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.alerting.breaches import (
    first_day_of_breach,
    has_recovered,
    has_verdict,
    is_rolling_breach,
    missed_months,
    readings_after,
    was_restated,
)
from monitoring.alerting.notices import SHORT_HOLD
from monitoring.models.alerts import Alert, AlertKind, AlertQuerySet, Priority
from monitoring.models.slas import Reading, Sla, Status
from monitoring.outlook.forecasts import forecast
from monitoring.stats.episodes import warning_is_over

CLEAR_DAYS = 3
PAGE_WITHIN_DAYS = 7
FOREWARNINGS = (AlertKind.BREACH_FORECAST, AlertKind.SLA_AT_RISK, AlertKind.BELOW_TARGET)


def review_alerts(sla: Sla, recent: Sequence[Reading]) -> None:
    """`recent` are the readings of the last dates, ending today."""
    standing = {alert.kind for alert in sla.alerts.standing()}
    if AlertKind.SLA_BREACHED in standing:
        _clear_breaches_that_are_over(sla, recent[-1])
    _raise_breaches(sla, recent[-1])
    if _breach_alerts(sla).standing().exists():
        over = dict.fromkeys(FOREWARNINGS, "The SLA is now breached, which has an alert of its own.")
    else:
        holding = _raise_forewarnings(sla, recent[-1])
        over = {kind: reason for kind, reason in _forewarnings_over(recent).items() if kind not in holding}
    for kind, reason in over.items():
        if kind in standing:
            clear_alert(sla.pipeline, kind, sla.slug, reason=reason)


def clear_sla_alerts(sla: Sla, reason: str) -> None:
    for alert in sla.alerts.standing().filter(kind__in=[AlertKind.SLA_BREACHED, *FOREWARNINGS]):
        clear_alert(sla.pipeline, alert.kind, alert.subject, reason=reason)


def withdraw_breach_alerts(sla: Sla) -> None:
    for alert in _breach_alerts(sla).standing():
        _clear_as_restated(alert)


def _breach_alerts(sla: Sla) -> AlertQuerySet:
    return Alert.objects.filter(sla=sla, kind=AlertKind.SLA_BREACHED)


def _raise_breaches(sla: Sla, today: Reading) -> None:
    if months := missed_months(sla):
        alerted = {month for alert in _breach_alerts(sla) for month in alert.evidence.get("months", [])}
        for closing in months:
            if (month := closing.date.isoformat()) not in alerted:
                subject = f"{sla.slug} {closing.date:%Y-%m}"
                _raise(AlertKind.SLA_BREACHED, closing, "is breached", subject, closing.date, months=[month])
    if is_rolling_breach(today):
        is_new = not _breach_alerts(sla).standing().filter(subject=sla.slug).exists()
        first_day = first_day_of_breach(sla.readings.all()) if is_new else None
        _raise(AlertKind.SLA_BREACHED, today, "is breached", started_on=first_day)


def _clear_breaches_that_are_over(sla: Sla, today: Reading) -> None:
    if today.status == Status.BREACHED:
        return
    for alert in _breach_alerts(sla).standing():
        if has_recovered(readings_after(sla, sla.pipeline.customer.date_of(alert.opened_at))):
            clear_alert(sla.pipeline, alert.kind, alert.subject, reason=f"Recovered. {wording.figure(today)}")
        # Where there is an incident, the alert goes when that is withdrawn.
        elif (
            now() - alert.opened_at >= SHORT_HOLD
            and not sla.incidents.open().exists()
            and was_restated(sla, alert.opened_at, alert.evidence.get("months", []))
        ):
            _clear_as_restated(alert)


def _clear_as_restated(alert: Alert) -> None:
    alert.evidence["months"] = []  # Should a later label breach the month again, that is news.
    alert.save(update_fields=["evidence"])
    clear_alert(alert.pipeline, alert.kind, alert.subject, reason="Corrected data shows no breach.")


def _raise_forewarnings(sla: Sla, today: Reading) -> set[AlertKind]:
    findings = {}
    if today.status == Status.AT_RISK:
        findings[AlertKind.SLA_AT_RISK] = "is at risk"
    if today.clearly_below and today.status == Status.INSUFFICIENT:
        findings[AlertKind.BELOW_TARGET] = (
            "has too few audits for a verdict, but they clearly miss the target"
        )
    elif today.clearly_below:
        outlook = forecast(sla, today.date)
        if outlook and outlook.breach_on and (outlook.breach_on - today.date).days <= PAGE_WITHIN_DAYS:
            findings[AlertKind.BREACH_FORECAST] = (
                f"is forecast to be breached on {wording.long_date(outlook.breach_on)}, "
                "as recent results clearly miss the target"
            )
    for kind, finding in findings.items():
        _raise(kind, today, finding)
    return set(findings)


def _forewarnings_over(recent: Sequence[Reading]) -> dict[AlertKind, str]:
    over = {}
    last_days = recent[-CLEAR_DAYS:]
    if (
        not any(day.clearly_below or day.status == Status.NO_DATA for day in last_days)
        and not recent[-1].stale
    ):
        reason = f"Results have not clearly missed the target for {CLEAR_DAYS} days."
        over[AlertKind.BELOW_TARGET] = reason
        if all(map(has_verdict, last_days)):
            over[AlertKind.BREACH_FORECAST] = reason
    if has_verdict(recent[-1]):
        over[AlertKind.BELOW_TARGET] = "There are now enough audits for a verdict."
    if risk_is_over(recent):
        over[AlertKind.SLA_AT_RISK] = "The SLA has been met for a week."
    return over


def risk_is_over(recent: Sequence[Reading]) -> bool:
    return warning_is_over([day.status for day in recent]) and not recent[-1].stale


def _raise(
    kind: AlertKind,
    reading: Reading,
    finding: str,
    subject: str = "",
    started_on: date | None = None,
    **evidence: list[str],
) -> None:
    sla = reading.sla
    raise_alert(
        sla.pipeline,
        kind,
        subject or sla.slug,
        priority=Priority.P1 if kind in (AlertKind.SLA_BREACHED, AlertKind.BREACH_FORECAST) else Priority.P2,
        summary=f"{'Internal SLA' if sla.internal else 'SLA'} “{sla}” {finding}. {wording.figure(reading)}",
        evidence=evidence,
        sla=sla,
        started_on=started_on,
    )
