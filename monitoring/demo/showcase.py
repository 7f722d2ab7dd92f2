"""The demo's data: each story, with what was agreed beforehand and what staff have done about it since."""

from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal

from django.db import transaction

from monitoring.alerting.incidents import add_note, post_update, publish_plan
from monitoring.audits.disputes import raise_dispute
from monitoring.contracts.exclusions import add_exclusion
from monitoring.contracts.slas import amend_terms
from monitoring.demo import stories
from monitoring.demo.simulation import ACTOR, play, set_up
from monitoring.demo.stories import Story
from monitoring.drift.changes import add_change
from monitoring.models.incidents import Incident, IncidentState
from monitoring.models.pipelines import Pipeline


@transaction.atomic
def show(story: Story) -> Pipeline:
    """Loads a story, or brings it up to date and keeps whatever was done to it since."""
    if pipeline := Pipeline.objects.filter(customer__slug=story.customer, slug=story.slug).first():
        play(story, pipeline)
        return pipeline
    pipeline = set_up(story)
    if agree := BEFOREHAND.get(story.customer):
        agree(pipeline)
    play(story, pipeline)
    if story is stories.IN_INCIDENT:
        _dispute_an_audit(pipeline)
        _respond_to_scanner(Incident.objects.open().get(sla__pipeline=pipeline))
    return pipeline


def _day(pipeline: Pipeline, offset: int) -> date:
    return pipeline.customer.today() + timedelta(days=offset)


def _renew_contract(pipeline: Pipeline) -> None:
    amend_terms(pipeline.slas.get(slug="accuracy"), _day(pipeline, -55), target=Decimal("0.955"), actor=ACTOR)
    add_exclusion(
        pipeline,
        first_day=_day(pipeline, -20),
        last_day=_day(pipeline, -19),
        reason="Your mail room scanned its paper archive on these two days, which the contract does not cover.",
        actor=ACTOR,
    )


def _note_scanner(pipeline: Pipeline) -> None:
    add_change(
        pipeline, "configuration", "New branch scanners", _day(pipeline, -stories.NEW_SCANNER), actor=ACTOR
    )


def _dispute_an_audit(pipeline: Pipeline) -> None:
    audit = pipeline.audits.filter(outcomes__field="total", outcomes__result="correct").latest("timestamp")
    reason = "The audit took the subtotal. The amount due is at the foot of the second page."
    raise_dispute(pipeline, audit.document, "total", "1284.50", reason, actor=ACTOR)


def _respond_to_scanner(incident: Incident) -> None:
    add_note(
        incident, "Nearly all errors have source_system branch-scanner and low OCR confidence.", actor=ACTOR
    )
    cause = "We have found the cause. The new branch scanners send images at a resolution too low to read reliably."
    post_update(incident, cause, state=IncidentState.IDENTIFIED, actor=ACTOR, notify=False)
    steps = [
        ("Find the scanners that are affected", "Support", 0),
        ("Set those scanners to 300 dpi", "Support", 3),
        ("Process the affected invoices again", "Operations", 7),
        ("Retrain the model on low-resolution scans", "Machine learning", 21),
    ]
    publish_plan(
        incident,
        "We will fix the scanners first, then correct what they sent, then make the model cope with such scans.",
        [
            {"action": action, "owner": owner, "due_on": _day(incident.sla.pipeline, days), "done": not days}
            for action, owner, days in steps
        ],
        actor=ACTOR,
        notify=False,
    )


BEFOREHAND: dict[str, Callable[[Pipeline], None]] = {
    stories.HEALTHY.customer: _renew_contract,
    stories.IN_INCIDENT.customer: _note_scanner,
}
