"""Plays a story into the real store and evaluation. `dataclasses.replace` gives a story any size."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain
from random import Random
from typing import Any

from django.utils.timezone import now

from accounts.models import Customer
from monitoring.audits.plans import set_plan
from monitoring.audits.worklist import outstanding
from monitoring.contracts.pipelines import create_pipeline
from monitoring.contracts.slas import create_sla
from monitoring.demo.services import Case
from monitoring.demo.stories import Story
from monitoring.evaluation.figures import dates
from monitoring.evaluation.run import evaluate
from monitoring.ingest.records import Batch, LabelRecord
from monitoring.ingest.store import Request, store
from monitoring.models.pipelines import Pipeline
from monitoring.models.uploads import Kind

ACTOR = "demo"
DAYS_AN_UPLOAD = 30
MOST_EVALUATIONS = 20
WEEKEND_VOLUME = 0.5
BACKLOG = timedelta(days=1)
AUDIT_DELAY = timedelta(hours=20)


def load(story: Story, seed: int = 0) -> Pipeline:
    """Creates the story's customer and pipeline, uploads its history up to yesterday, and evaluates it."""
    pipeline = set_up(story)
    play(story, pipeline, seed)
    return pipeline


def set_up(story: Story) -> Pipeline:
    customer, _ = Customer.objects.get_or_create(
        slug=story.customer,
        defaults={
            "name": f"{story.name} (demo)",
            "timezone": story.timezone,
            "contacts": [f"operations@{story.customer}.example"],
        },
    )
    pipeline = create_pipeline(customer, story.slug, story.pipeline, story.service.rules, actor=ACTOR)
    for slug, terms in story.slas.items():
        create_sla(pipeline, slug, actor=ACTOR, **terms)
    if story.drawn:
        set_plan(pipeline, story.daily_audits, actor=ACTOR)
    return pipeline


def play(story: Story, pipeline: Pipeline, seed: int = 0) -> None:
    """Uploads the days that are not played yet, up to yesterday."""
    customer = pipeline.customer
    today, loaded_on = customer.today(), customer.date_of(pipeline.created_at)
    first = today - timedelta(days=story.days)
    if played := pipeline.uploads.filter(sender=ACTOR).last():
        first = max(first, customer.date_of(played.received_at))
    days = list(dates(first, today - timedelta(days=1)))
    for start in range(0, len(days), DAYS_AN_UPLOAD):
        by_day = [
            list(day_of_cases(story, customer, day, (loaded_on - day).days, seed))
            for day in days[start : start + DAYS_AN_UPLOAD]
        ]
        cases = list(chain.from_iterable(by_day))
        upload(pipeline, Kind.PREDICTIONS, [case.prediction for case in cases])
        upload(pipeline, Kind.CORRECTIONS, [fix for case in cases for fix in corrections(case)])
        if story.drawn:
            settle(pipeline)
            due = set(
                outstanding(pipeline).filter(day__lt=today - BACKLOG).values_list("document", flat=True)
            )
            audited = [case for case in cases if case.prediction.id in due]
        else:
            # A day's documents are all alike, so its first few are a random sample.
            audited = [case for of_day in by_day for case in of_day[: story.daily_audits]]
        upload(pipeline, Kind.LABELS, [label for case in audited for label in labels(case)])
    settle(pipeline)


def day_of_cases(story: Story, customer: Customer, day: date, age: int, seed: int = 0) -> Iterator[Case]:
    """Seeded by age and not by date, so that a story ends the same way whenever it is told."""
    random = Random(f"{seed} {story.customer} {age}")
    volume = story.daily_documents * random.gauss(1, 0.06) * (WEEKEND_VOLUME if day.weekday() > 4 else 1)
    opening, conditions = datetime.combine(day, time(8), customer.zone), story.conditions(age)
    for number in range(max(round(volume), story.daily_audits)):
        moment = opening + timedelta(seconds=random.randrange(10 * 3600))
        yield story.service.case(random, f"{day:%y%m%d}-{number + 1:04}", moment, conditions)


def labels(case: Case) -> list[LabelRecord]:
    labelled_at = min(case.prediction.timestamp + AUDIT_DELAY, now())
    return [
        LabelRecord(case.prediction.id, *truth, labelled_at, reviewer="simulated")
        for truth in case.truth.items()
    ]


def corrections(case: Case) -> list[LabelRecord]:
    record = case.prediction
    routed = [name for name, output in record.fields.items() if output.routed]
    return [
        LabelRecord(record.id, name, case.truth[name], record.timestamp, source="hitl") for name in routed
    ]


def upload(pipeline: Pipeline, kind: Kind, records: list[Any]) -> None:
    if records:
        batch = Batch(records, list(range(1, len(records) + 1)))
        store(pipeline, kind, batch, Request(sender=ACTOR, name=f"simulated {kind}"))


def settle(pipeline: Pipeline) -> None:
    """One evaluation can ask for another, as a draw does."""
    for _ in range(MOST_EVALUATIONS):
        pipeline.refresh_from_db()
        if pipeline.state.up_to_date:
            return
        evaluate(pipeline.pk, seconds=float("inf"))
