"""What each notice says, from the state of things at the moment of sending."""

from django.urls import reverse

from accounts.models import Customer
from monitoring.alerting import wording
from monitoring.alerting.breaches import RECOVERY_DAYS, below_target, on_target
from monitoring.alerting.letters import AMBER, GREEN, GREY, RED, Letter, Section
from monitoring.models.incidents import Incident, Notice, NoticeKind
from monitoring.models.slas import Reading, Sla


def letter_for(notice: Notice) -> Letter:
    if notice.incident is None:
        return _warning(notice.sla)
    incident = notice.incident
    if notice.update is None:
        label, colour, paragraphs = "Service level incident", RED, _announcement(incident)
    else:
        label, colour = {
            NoticeKind.UPDATE: (f"Incident update ({notice.update.state})", AMBER),
            NoticeKind.RESOLUTION: ("Incident resolved", GREEN),
            NoticeKind.CORRECTION: ("Correction, incident withdrawn", GREY),
        }[NoticeKind(notice.kind)]
        paragraphs = [notice.update.text]
    plan = [_plan(incident)] if incident.is_open else []
    return Letter(
        label=label,
        headline=str(incident),
        paragraphs=paragraphs,
        sections=[*_standing(incident.sla.current), *plan],
        action="See the incident's timeline",
        path=incident.get_absolute_url(),
        footer=footer(incident.customer),
        colour=colour,
    )


def footer(customer: Customer) -> str:
    return f"You receive this message as a service level contact of {customer}."


def _warning(sla: Sla) -> Letter:
    reading, pipeline = sla.current, sla.pipeline
    assert reading is not None
    outlook = (
        "The month is still open and is judged only when it closes, but so far it misses the target."
        if below_target(reading)
        else "The target is being met, but recent results are worse than chance would explain."
    )
    return Letter(
        label="Early warning",
        headline=f"{reading.terms.measure.name} for {pipeline} is at risk of missing the "
        f"{reading.terms.target_display} target",
        paragraphs=[
            wording.figure(reading),
            outlook,
            *_close_call(reading),
            "Our team has been alerted. You need do nothing; we will write again if the target is missed.",
        ],
        sections=_standing(reading),
        action="See your dashboard",
        path=reverse("dashboard", args=[pipeline.customer.slug]),
        footer=footer(pipeline.customer),
        colour=AMBER,
    )


def _announcement(incident: Incident) -> list[str]:
    sla = incident.sla
    paragraphs = [
        f"This is formal notice that we have missed a service level agreed with {incident.customer}."
    ]
    if incident.months:
        missed = sla.readings.filter(date__in=incident.months).select_related("terms")
        paragraphs += [text for month in missed for text in (wording.figure(month), *_close_call(month))]
    elif sla.current is not None:
        paragraphs.append(
            f"The target was first missed on {wording.long_date(incident.first_day)}. {wording.figure(sla.current)}"
        )
        if on_target(sla.current):
            paragraphs.append(
                f"The figure has come back to target since we found it at {incident.reading['display']}."
            )
        paragraphs += _close_call(sla.current)
    paragraphs += [update.text for update in incident.updates.exclude(author="")]
    if incident.is_open:
        paragraphs.append(
            f"The incident stays open until new results have met the target on {RECOVERY_DAYS} days running."
        )
    return paragraphs


def _close_call(reading: Reading) -> list[str]:
    if not wording.is_close_call(reading):
        return []
    return [
        f"The 95% interval, {wording.interval(reading)}, still includes the target, so the true figure may lie "
        "on either side of it. We go by the measured figure."
    ]


def _standing(reading: Reading | None) -> list[Section]:
    if reading is None or reading.value is None:
        return []
    terms = reading.terms
    rows = [
        ("Service level", str(reading.sla)),
        (terms.measure.name, reading.display),
        ("Target", wording.promise(terms)),
        ("95% interval", wording.interval(reading)),
        ("Measured over", wording.period(terms, reading.date) + (" so far" if reading.provisional else "")),
        ("Based on", wording.sample(terms, reading.documents)),
    ]
    return [Section("Where things stand", rows=[row for row in rows if row[1]])]


def _plan(incident: Incident) -> Section:
    if incident.plan_published_at is None:
        due = wording.local_time(incident.plan_due_at, incident.customer)
        return Section(
            "Remediation plan", f"Our plan, with its steps, owners and dates, will follow by {due}."
        )
    rows = [
        (step.action, f"{step.owner}, {'done' if step.done else f'by {wording.long_date(step.due_on)}'}")
        for step in incident.steps.all()
    ]
    return Section("Remediation plan", incident.plan_summary, rows)
