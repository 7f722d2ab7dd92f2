"""The daily check and a DataFrame to verdicts, in CPU seconds: 16 numeric and 4 categorical columns, with
900,000 rows in the 90 days of the baseline and 70,000 in the current week. Three columns have shifted.
"""

import argparse
import tempfile
from datetime import date
from time import process_time

import numpy as np
import pandas as pd

from benchmarks.kit import row, scratch_install, side_by_side, table
from benchmarks.peers import environments

BASELINE_DAYS, CURRENT_DAYS, ROWS_A_DAY = 90, 7, 10_000
SHIFTED = {"normal_0", "skewed_0", "category_0"}
GOALS = {"daily": 20, "frame": 10}


def generate(today: date) -> pd.DataFrame:
    rng = np.random.default_rng(2027)
    days = np.arange(BASELINE_DAYS + CURRENT_DAYS).repeat(ROWS_A_DAY)
    current, rows = days >= BASELINE_DAYS, len(days)
    columns = {"day": np.datetime64(today) - (days.max() - days)}
    for n in range(4):
        shift = 0.8 * current * (n == 0)
        columns[f"normal_{n}"] = rng.normal(shift)
        columns[f"skewed_{n}"] = rng.lognormal(shift)
        columns[f"confidence_{n}"] = rng.beta(8, 1, rows).round(4)
        columns[f"count_{n}"] = rng.poisson(2 + n, rows)
        shares = 1 / np.arange(1, 4 + 5 * n)
        codes = np.where(
            rng.random(rows) < shift / 2, 2, rng.choice(len(shares), rows, p=shares / shares.sum())
        )
        columns[f"category_{n}"] = pd.Categorical.from_codes(codes, [f"kind {k}" for k in range(len(shares))])
    return pd.DataFrame(columns)


def save(frame: pd.DataFrame, path: str) -> None:
    """As plain arrays, which every version of NumPy reads."""
    texts = {name: frame[name].to_numpy("U7") for name in frame.select_dtypes("category")}
    np.savez(path, **{**frame, **texts, "day": frame["day"].factorize()[0]})


def assay(frame: pd.DataFrame) -> dict:
    """The daily check goes from the database to verdicts. The run around it stores them and updates alerts."""
    from accounts.models import Customer
    from monitoring.contracts.pipelines import create_pipeline
    from monitoring.drift import signals, summaries
    from monitoring.drift.review import read_dates, review_drift
    from monitoring.drift.settings import Plan
    from monitoring.evaluation.lease import Changes, Lease
    from monitoring.models.drift import Feed
    from monitoring.stats.drift.frames import check_frame, summarise
    from monitoring.stats.drift.series import Span
    from monitoring.stats.sketch import Rate

    customer = Customer.objects.create(slug="benchmark", name="Benchmark")
    pipeline = create_pipeline(customer, "table", "Table", actor="benchmark")
    volume = {signals.VOLUME: Rate.of(ROWS_A_DAY, ROWS_A_DAY)}
    by_day = {
        day: volume | {signals.of_feature(name): sketch for name, sketch in sketches.items()}
        for day, sketches in summarise(frame, "day").items()
    }
    summaries.replace(pipeline, Feed.PREDICTIONS, by_day)

    today = max(by_day)

    def daily_run() -> None:
        pipeline.drift_readings.filter(latest=True).delete()
        lease = Lease.claim(pipeline.pk)
        review_drift(lease, Changes(new_day=True))
        lease.release()

    def daily_check() -> set[str]:
        found = read_dates(pipeline, Feed.PREDICTIONS, Span(today, today), Plan(pipeline), lambda: None)[
            today
        ]
        return {signals.Signal.named(name).subject for name, each in found.items() if each.level.drifted}

    daily_run()  # reads the earlier dates, as the runs of those days would have
    daily, whole, run = side_by_side(
        daily_check, lambda: check_frame(frame, "day"), daily_run, rounds=9, clock=process_time
    )
    drifted = {name for name, reading in check_frame(frame, "day").items() if reading.level.drifted}
    assert drifted == daily_check()
    return {"daily": daily, "frame": whole, "run": run, "drifted": drifted}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    scratch_install()
    frame = generate(pd.Timestamp.now("UTC").date())
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        save(frame, file.name)
        peers = {name: environments.run(name, file.name) for name in environments.PEERS}
    ours = assay(frame)

    table(
        "CPU seconds", "The daily check", "DataFrame to verdicts", "Shifted columns found", "Others flagged"
    )
    for name, found in {"Assay": ours, **peers}.items():
        drifted = set(found["drifted"])
        seconds = (f"{found[work]:.3f}" for work in GOALS)
        row(name, *seconds, f"{len(drifted & SHIFTED)} of {len(SHIFTED)}", len(drifted - SHIFTED))
    ratios = {work: min(peer[work] for peer in peers.values()) / ours[work] for work in GOALS}
    row("Assay over the fastest peer", *(f"{ratios[w]:.1f}x (goal {GOALS[w]}x)" for w in GOALS), "", "")
    with_alerts = f"{ours['run']:.3f}, {ratios['daily'] * ours['daily'] / ours['run']:.1f}x"
    row("Assay, also storing verdicts and updating alerts, which no peer does", with_alerts, "", "", "")


if __name__ == "__main__":
    main()
