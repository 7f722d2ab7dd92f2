"""A month of 100 thousand predictions beside one of a million, each with 30,000 audited fields.

Only the draw has to read every prediction. Everything else should take as long for both.
"""

import argparse
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from random import Random
from time import perf_counter

from benchmarks.kit import row, scratch_install, side_by_side, table

scratch_install()

from django.core.management import call_command  # noqa: E402
from django.db import transaction  # noqa: E402
from django.test import Client  # noqa: E402

from accounts.models import Customer, User  # noqa: E402
from monitoring.audits.draw import review_draws  # noqa: E402
from monitoring.audits.plans import set_plan  # noqa: E402
from monitoring.contracts.pipelines import create_pipeline  # noqa: E402
from monitoring.contracts.slas import create_sla  # noqa: E402
from monitoring.demo.simulation import settle, upload  # noqa: E402
from monitoring.evaluation.lease import Changes, Lease  # noqa: E402
from monitoring.ingest.records import LabelRecord, Output, PredictionRecord  # noqa: E402
from monitoring.models.pipelines import Pipeline  # noqa: E402
from monitoring.models.uploads import Kind  # noqa: E402
from monitoring.stats.sampling import RESERVE  # noqa: E402
from reports.statements import issue_now, set_grace  # noqa: E402

FIELDS = ("total", "date", "supplier", "number", "tax")
DAYS, DAILY_AUDITS, ERROR_RATE = 25, 240, 0.04
ACTOR = "benchmark"
MONTH = (datetime.now(UTC).date().replace(day=1) - timedelta(days=1)).replace(day=1)
PERIOD = f"first={MONTH}&last={MONTH + timedelta(days=DAYS)}"


def predictions(day: date, count: int) -> Iterator[PredictionRecord]:
    random, noon = Random(day.day), datetime.combine(day, time(12), UTC)
    kinds = [{name: Output("1", round(1 - random.random() ** 8, 3)) for name in FIELDS} for _ in range(500)]
    return (PredictionRecord(f"{day.day}-{number}", noon, random.choice(kinds)) for number in range(count))


def load(size: int) -> Pipeline:
    customer = Customer.objects.create(slug=f"c{size}", name=f"{size:,} predictions")
    set_grace(customer, 0, actor=ACTOR)
    pipeline = create_pipeline(customer, "p", "Invoices", actor=ACTOR)
    create_sla(pipeline, "accuracy", actor=ACTOR, target=Decimal("0.95"))
    for number in range(DAYS):
        upload(pipeline, Kind.PREDICTIONS, list(predictions(MONTH + timedelta(days=number), size // DAYS)))
    settle(pipeline)
    return pipeline


def draw(pipeline: Pipeline) -> float:
    """Draws the month's sample, and gives the seconds that took."""
    set_plan(pipeline, round(DAILY_AUDITS / (1 - RESERVE)), actor=ACTOR)
    lease, start = Lease.claim(pipeline.pk), perf_counter()
    assert lease
    while pipeline.draws.filter(due=True).exists():
        review_draws(lease, Changes(set(), set(), set(), new_day=False))
    lease.release()
    return perf_counter() - start


def audit(pipeline: Pipeline) -> int:
    random = Random(0)
    labels = [
        LabelRecord(document, name, "2" if random.random() < ERROR_RATE else "1")
        for document in pipeline.audits.values_list("document", flat=True)
        for name in FIELDS
    ]
    upload(pipeline, Kind.LABELS, labels)
    settle(pipeline)
    return len(labels)


@transaction.atomic
def issue_and_take_back(pipeline: Pipeline) -> None:
    (statement,) = issue_now(pipeline.customer)
    statement.pdf()
    transaction.set_rollback(True)


def compare(name: str, works: list[Callable[[], object]], goal: str = "about 1x") -> None:
    report(name, side_by_side(*works, rounds=3), goal)


def report(name: str, seconds: list[float], goal: str) -> None:
    row(name, *(f"{1000 * each:,.0f} ms" for each in seconds), f"{seconds[1] / seconds[0]:.2f}x", goal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=1_000_000, help="in the larger month")
    large = parser.parse_args().predictions
    pipelines = [load(large // 10), load(large)]
    drawing = [draw(pipeline) for pipeline in pipelines]
    print("\nAudited fields:", " and ".join(f"{audit(pipeline):,}" for pipeline in pipelines))

    table("Work", *(pipeline.customer.name for pipeline in pipelines), "Ratio", "Goal")
    compare(
        "Issue the statement, with evidence and PDF", [partial(issue_and_take_back, p) for p in pipelines]
    )
    report("Draw the month's sample, once", drawing, "at most 10x")

    call_command("collectstatic", interactive=False, verbosity=0)
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create(email="admin@vendor.example", role="admin"))

    def get(address: str) -> None:
        reply = client.get(address)
        assert reply.status_code == 200, (address, reply.status_code)

    places = [{"customer": p.customer.slug, "id": issue_now(p.customer)[0].pk} for p in pipelines]
    statement, staff = "/customers/{customer}/statements/{id}/", "/staff/customers/{customer}/pipelines/p/"
    for name, address in {
        "The statement's page": statement,
        "Its evidence as CSV": statement + "evidence/1.csv",
        "Its evidence as xlsx": statement + "evidence/1.xlsx",
        "Today's evidence as CSV": "/customers/{customer}/pipelines/p/slas/accuracy/evidence.csv",
        "Search for an id": staff + "documents/?q=7-3999",
        "Search for a value that no document has": staff + "documents/?q=nowhere",
        "Errors by field and kind": f"{staff}errors/?{PERIOD}",
        "The customer's errors": "/customers/{customer}/errors/?" + PERIOD,
        "Calibration": f"{staff}errors/calibration/?{PERIOD}",
        "Backlog and planner": staff + "audits/",
    }.items():
        compare(name, [partial(get, address.format(**place)) for place in places])


if __name__ == "__main__":
    main()
