"""Memory for a day of a million predictions, then drift's other work at two volumes, in CPU seconds.

A document has 8 features and 8 fields. A fault begins ten days before the end of the 120 that are loaded.
"""

import argparse
import resource
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from time import process_time

import numpy as np
from django.core.management import call_command
from django.db import connection
from django.test import Client, override_settings
from django.urls import reverse

from benchmarks.kit import row, scratch_install, side_by_side, table

scratch_install()

from accounts.models import Customer, User  # noqa: E402
from monitoring.contracts.pipelines import create_pipeline  # noqa: E402
from monitoring.diagnosis.questions import diagnose  # noqa: E402
from monitoring.drift import backtest, replay  # noqa: E402
from monitoring.ingest.records import PredictionRecord  # noqa: E402
from monitoring.models.pipelines import Change, Pipeline  # noqa: E402
from monitoring.models.predictions import Prediction  # noqa: E402
from monitoring.outlook.estimates import Estimator  # noqa: E402
from tests.factories import add_sla, days_ago, label, predict, prediction, settle  # noqa: E402

DAYS, FAULT_DAYS, AUDITS_A_DAY, DISTINCT = 120, 10, 20, 20_000
rng = np.random.default_rng(2027)
customer = Customer.objects.create(slug="benchmark", name="Benchmark")


def documents(age: int, count: int) -> Iterator[PredictionRecord]:
    day, blur = days_ago(age), 0.1 * (age < FAULT_DAYS)
    for numbers in rng.random((count, 20)).round(4).tolist():
        kind, size, *rest = numbers
        values = {
            **{name: f"{900 * rest.pop():.2f}" for name in ("total", "net", "tax")},
            **{name: f"Text {rest.pop()}" for name in ("vendor", "address", "invoice_number")},
            "date": f"2026-03-{int(1 + 28 * size):02}",
            "currency": "EUR" if size < 0.8 else "USD",
        }
        yield prediction(
            day=day,
            document_class="invoice" if kind < 0.7 else "receipt",
            latency_ms=500 + 900 * size,
            fields={
                name: {"value": value, "confidence": round(1 - blur - rest.pop() / 5, 4)}
                for name, value in values.items()
            },
            features={
                "ocr": 1 - blur - rest.pop() / 5,
                "skew": rest.pop(),
                "words": int(900 * rest.pop()),
                "pages": int(1 + 4 * size),
                "tables": int(3 * kind),
                "signed": kind < 0.2,
                "language": "en" if rest.pop() < 0.8 else "de",
                "source": f"source {int(5 * size)}",
            },
        )


def a_large_day(predictions: int) -> None:
    """The database copies 20,000 documents, so that making them adds nothing to this process's peak."""
    pipeline = create_pipeline(customer, "large", "Large", actor="benchmark")
    for _ in range(DISTINCT // 1_000):
        predict(pipeline, documents(0, 1_000))
    same = [f.column for f in Prediction._meta.fields if f.name not in ("id", "document", "digest")]
    names, rows = ", ".join(same), Prediction._meta.db_table
    with connection.cursor() as cursor:
        for copy in range(1, predictions // DISTINCT):
            cursor.execute(
                f"INSERT INTO {rows} (document, digest, {names}) SELECT document || %s, %s * id, {names} "
                f"FROM {rows} WHERE id <= {DISTINCT}",
                [f"-{copy}", int(rng.integers(2**39, 2**40))],
            )
    pipeline.touch([days_ago(0)], Change.PREDICTIONS)
    start = process_time()
    settle(pipeline)
    seconds, peak = process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    summarised = sum(pipeline.summaries.values_list("documents", flat=True))
    table("Evaluating one day", "CPU seconds", "Peak memory of the process", "Goal")
    row(f"{summarised:,} predictions", f"{seconds:.1f}", f"{megabytes:.0f} MB", "Under 500 MB for a million")


def history(a_day: int) -> Pipeline:
    pipeline = create_pipeline(customer, f"at-{a_day}", f"{a_day} a day", actor="benchmark")
    add_sla(pipeline)
    for age in range(DAYS):
        records = list(documents(age, a_day))
        predict(pipeline, records)
        truths = {
            record.id: {
                name: output.value if rng.random() < output.confidence + 0.08 else "other"
                for name, output in record.fields.items()
            }
            for record in records[:AUDITS_A_DAY]
        }
        label(pipeline, truths)
    settle(pipeline)
    return pipeline


def works(pipeline: Pipeline, client: Client) -> dict[str, Callable[[], object]]:
    today, alert = days_ago(0), pipeline.alerts.get(kind="drift", subject="features.ocr")

    def page(name: str, query: str = "") -> Callable[[], None]:
        def get() -> None:
            assert client.get(reverse(name, args=[customer.slug, pipeline.slug]) + query).status_code == 200

        return get

    return {
        "Checking any date": lambda: replay.compare_on(pipeline, today),
        "Backtest of 90 days": lambda: backtest.backtest(pipeline, backtest.period(pipeline, None, None)),
        "Diagnosis": lambda: diagnose(alert, pipeline),
        "Estimate of a week": lambda: Estimator.of(pipeline, today - timedelta(6), today).overall(),
        "Heat map page": page("signals"),
        "Signal page": page("signal", "?name=features.ocr"),
        "Deciles page": page("deciles"),
        "Estimate page": page("estimate"),
    }


@override_settings(ALLOWED_HOSTS=["testserver"])
def at_two_volumes(a_day: int) -> None:
    call_command("collectstatic", interactive=False, verbosity=0)
    client = Client()
    client.force_login(User.objects.create(email="reviewer@vendor.example", role="reviewer"))
    small, large = (works(history(count), client) for count in (a_day, 10 * a_day))
    table("CPU seconds", f"{a_day * DAYS:,} predictions", f"{10 * a_day * DAYS:,}", "Ratio", "Goal")
    for name in small:
        is_page = name.endswith("page")
        few, many = side_by_side(small[name], large[name], rounds=9 if is_page else 3, clock=process_time)
        row(name, f"{few:.3f}", f"{many:.3f}", f"{many / few:.2f}", "At most 1.2" if is_page else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large-day", type=int, default=1_000_000, help="predictions; 0 leaves it out")
    parser.add_argument("--a-day", type=int, default=100, help="at the smaller volume; 0 leaves it out")
    options = parser.parse_args()
    if options.large_day:
        a_large_day(options.large_day)
    if options.a_day:
        at_two_volumes(options.a_day)


if __name__ == "__main__":
    main()
