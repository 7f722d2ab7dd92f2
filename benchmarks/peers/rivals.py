"""One peer's leanest call. This file runs by itself, in that peer's environment, and prints CPU seconds.

Imports, reading the table and a first call on a few rows are left out of the time.
"""

import json
import sys
import tempfile
from time import process_time

import numpy as np
import pandas as pd


def timed(work, *arguments):
    start = process_time()
    result = work(*arguments)
    return process_time() - start, result


def kinds(frame):
    return list(frame.select_dtypes("number")), list(frame.select_dtypes("category"))


def from_rows(check):
    """These keep no summaries, so their daily check reads the baseline's rows again."""

    def run(baseline, current):
        seconds, drifted = timed(check, baseline.drop(columns="day"), current.drop(columns="day"))
        return {"daily": seconds, "frame": seconds, "drifted": drifted}

    return run


@from_rows
def evidently(baseline, current):
    """One test a column, and no preset or rendering: KS for numbers, PSI for categories."""
    from evidently import DataDefinition, Dataset, Report
    from evidently.metrics import ValueDrift

    numeric, categorical = kinds(baseline)
    definition = DataDefinition(numerical_columns=numeric, categorical_columns=categorical)
    metrics = [ValueDrift(column=name, method="ks" if name in numeric else "psi") for name in baseline]
    snapshot = Report(metrics).run(*(Dataset.from_pandas(side, definition) for side in (current, baseline)))
    values = dict(zip(baseline, (metric["value"] for metric in snapshot.dict()["metrics"]), strict=True))
    return [name for name, value in values.items() if (value < 1e-6 if name in numeric else value > 0.1)]


@from_rows
def nannyml(baseline, current):
    """One method a column, and each side as one chunk, so that no threshold is fitted."""
    from nannyml import UnivariateDriftCalculator
    from nannyml.thresholds import ConstantThreshold

    numeric, _ = kinds(baseline)
    calculator = UnivariateDriftCalculator(
        column_names=list(baseline),
        continuous_methods=["kolmogorov_smirnov"],
        categorical_methods=["jensen_shannon"],
        thresholds=dict.fromkeys(("kolmogorov_smirnov", "jensen_shannon"), ConstantThreshold(upper=0.1)),
        chunk_number=1,
    )
    last = calculator.fit(baseline).calculate(current).to_df().iloc[-1]
    return [
        name
        for name in baseline
        if last[name, "kolmogorov_smirnov" if name in numeric else "jensen_shannon", "alert"]
    ]


def whylogs(baseline, current):
    """Profiles hold only what its drift scores read. The daily check merges one stored profile a day."""
    import whylogs as why
    from whylogs.core import DatasetProfileView, DatasetSchema
    from whylogs.core.metrics import StandardMetric
    from whylogs.core.resolvers import Resolver
    from whylogs.viz.drift.column_drift_algorithms import calculate_drift_scores

    numeric, _ = kinds(baseline)

    class Lean(Resolver):
        def resolve(self, name, why_type, column_schema):
            metric = StandardMetric.distribution if name in numeric else StandardMetric.frequent_items
            wanted = (
                [metric] if name in numeric else [metric, StandardMetric.cardinality, StandardMetric.counts]
            )
            return {each.name: each.zero(column_schema.cfg) for each in wanted}

    def profile(rows):
        return why.log(rows.drop(columns="day"), schema=DatasetSchema(resolvers=Lean())).view()

    def drifted(baseline_view, current_view):
        scores = calculate_drift_scores(current_view, baseline_view, with_thresholds=True)
        assert all(scores[name] for name in baseline if name != "day"), "A column got no score."
        return [name for name, score in scores.items() if score["drift_category"] == "DRIFT"]

    def merged(paths):
        view = DatasetProfileView.read(paths[0])
        for path in paths[1:]:
            view = view.merge(DatasetProfileView.read(path))
        return view

    def store(side, folder):
        paths = []
        for day, rows in side.groupby("day"):
            paths.append(f"{folder}/{day}.bin")
            profile(rows).write(paths[-1])
        return paths

    frame, _ = timed(lambda: drifted(profile(baseline), profile(current)))
    with tempfile.TemporaryDirectory() as folder:
        sides = store(baseline, folder), store(current, folder)
        daily, found = sorted(timed(lambda: drifted(*map(merged, sides))) for _ in range(3))[1]
    return {"daily": daily, "frame": frame, "drifted": found}


if __name__ == "__main__":
    name, path = sys.argv[1:]
    peer = {"evidently": evidently, "nannyml": nannyml, "whylogs": whylogs}[name]
    table = pd.DataFrame(dict(np.load(path)))
    table = table.astype(dict.fromkeys(table.select_dtypes(object), "category"))
    current = table["day"] > table["day"].max() - 7
    sides = table[~current], table[current].reset_index(drop=True)
    peer(*(side.head(2_000) for side in sides))
    print(json.dumps(peer(*sides)))
