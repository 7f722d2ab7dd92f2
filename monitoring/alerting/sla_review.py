"""After each evaluation: what today's readings mean for staff and for the customer."""

from collections.abc import Sequence
from datetime import date, timedelta

from django.utils.timezone import now

from monitoring.alerting import incidents, notices
from monitoring.alerting.breaches import (
    first_day_of_breach,
    has_recovered,
    is_rolling_breach,
    missed_months,
    readings_after,
)
from monitoring.alerting.plan_alerts import review_plan
from monitoring.alerting.sla_alerts import clear_sla_alerts, review_alerts, risk_is_over
from monitoring.evaluation.lease import Changes, Lease
from monitoring.models.incidents import Incident, NoticeKind
from monitoring.models.slas import Reading, Sla, Status
from monitoring.stats.episodes import QUIET_DAYS


def review_slas(lease: Lease, changes: Changes) -> None:
    with lease.transaction():
        # However late this evaluation began, its readings are fresh: only old labels make them stale.
        lease.pipeline.lock().due_at = now()
        for sla in lease.pipeline.slas.exclude(current=None).prefetch_related("versions"):
            _review(sla, lease.today)


def _review(sla: Sla, today: date) -> None:
    recent = readings_after(sla, today - timedelta(days=QUIET_DAYS))
    # The last calendar month of an SLA is judged only once the SLA is over, so its miss is news for a week.
    in_force = bool(recent) and (recent[-1].date == today or recent[-1] in missed_months(sla))
    incident = sla.incidents.open().first()
    if in_force:
        review_alerts(sla, recent)
    else:
        clear_sla_alerts(sla, "The SLA has ended.")
    if in_force and not sla.internal:
        incident = _review_incident(sla, incident, recent[-1])
        _review_warning(sla, incident, recent)
    elif incident:
        incidents.retire(incident)


def _review_incident(sla: Sla, incident: Incident | None, today: Reading) -> Incident | None:
    breached = is_rolling_breach(today)
    if incident:
        _note_relapse(incident, breached)
        review_plan(incident)
        if has_recovered(readings_after(sla, incident.customer.date_of(incident.noticed_at))):
            incidents.resolve(incident, today)
            incident = None
    for closing in _untold_months(sla):
        if incident:
            incidents.add_month(incident, closing)
        else:
            incident = incidents.open_incident(closing, today.date, [closing.date.isoformat()])
    if breached and not incident:
        earlier = sla.incidents.upheld().first()
        since = earlier.last_day if earlier and earlier.last_day else date.min
        first_day = first_day_of_breach(readings_after(sla, since)) or today.date
        incident = incidents.open_incident(today, first_day, [])
    return incident


def _untold_months(sla: Sla) -> list[Reading]:
    months = missed_months(sla)
    told = {month for incident in sla.incidents.upheld() for month in incident.months} if months else set()
    return [closing for closing in months if closing.date.isoformat() not in told]


def _note_relapse(incident: Incident, breached: bool) -> None:
    # The figure of a half-finished import swings with every chunk, and that is no relapse.
    if breached != incident.below_target and not notices.is_importing(incident.sla.pipeline):
        incident.below_target, incident.relapsed = breached, incident.relapsed or breached
        incident.save(update_fields=["below_target", "relapsed"])


def _review_warning(sla: Sla, incident: Incident | None, recent: Sequence[Reading]) -> None:
    open_warning = sla.warnings.filter(closed_at=None)
    if risk_is_over(recent):
        open_warning.update(closed_at=now())
    elif recent[-1].status == Status.AT_RISK and not incident and not open_warning.exists():
        sla.warnings.create()
        # Just after a recovery, "at risk" is the tail of what the customer has already been told.
        if not sla.incidents.upheld().filter(resolved_at__gt=now() - timedelta(days=QUIET_DAYS)).exists():
            notices.hold(sla, NoticeKind.WARNING, notices.hold_for(recent[-1]))
