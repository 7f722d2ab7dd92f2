"""A May with everything that can weigh on a figure, and the means to read a statement's evidence."""

import csv
import io
import random
from datetime import date, timedelta

from django.utils.timezone import now

from monitoring.models.pipelines import Pipeline
from reports.statements import issue_due, issue_now
from tests.factories import correct, label, predict, prediction, settle

MAY = date(2026, 5, 1)


def may(day):
    return MAY + timedelta(days=day - 1)


def settle_all():
    for pipeline in Pipeline.objects.all():
        if not pipeline.state.up_to_date:
            settle(pipeline)


def issue(customer):
    settle_all()
    return issue_now(customer)


def wait(clock, **time):
    clock.shift(timedelta(**time))
    settle_all()
    issue_due()


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def varied_documents(pipeline, documents=240, seed=5):
    """Three fields with every outcome, two classes, unequal chances, HITL fixes, reports and a bad week."""
    rng, records, by_chance, fixes = random.Random(seed), [], {1: {}, 0.3: {}, 0.07: {}}, {}
    for number in range(documents):
        day = may(rng.choice([-1, 3, 8, 9, 16, 22, 27, 31]))
        bad = may(8) <= day <= may(9)
        truth = {
            "minutes": rng.randint(10, 60),
            "kind": rng.choice(["late", "early"]),
            "po": rng.choice([None, "7"]),
        }
        guess = {"minutes": truth["minutes"] - rng.choice([0, 0, 0, 3, 12] if bad else [0] * 8 + [-2.5, 11])}
        for field, others in (("kind", ["late", "early", None]), ("po", [None, "7", "8"])):
            guess[field] = rng.choice(others) if rng.random() < (0.6 if bad else 0.15) else truth[field]
        fields = {name: {"value": value, "routed": rng.random() < 0.15} for name, value in guess.items()}
        id, latency = f"doc-{number}", rng.lognormvariate(7 if bad else 6, 0.5)
        kind = rng.choice(["invoice", "invoice", "fax"])
        records.append(
            prediction(id, day, fields, document_class=kind, latency_ms=latency, error=rng.random() < 0.1)
        )
        if fields["kind"]["routed"]:
            fixes[id] = {"kind": truth["kind"]}
        if number % 11 == 0:
            del truth["po"]
        by_chance[rng.choice(list(by_chance))][id] = truth
    predict(pipeline, records)
    for chance, truths in by_chance.items():
        label(pipeline, truths, inclusion_probability=chance)
    correct(pipeline, fixes)
    correct(pipeline, {record.id: {"po": "9"} for record in records[::9]}, source="customer")
    # A drawn sample with a backlog: the audits that are in must stand for the rest of their stratum.
    pipeline.audits.filter(probability=0.3).update(stratum=1)
    backlog = [
        prediction(f"waiting-{number}", may(9 + 7 * (number % 2)), latency_ms=5) for number in range(15)
    ]
    predict(pipeline, backlog)
    for record in backlog:
        pipeline.audits.create(document=record.id, drawn=True, stratum=1, probability=0.3, created_at=now())
    pipeline.touch()
