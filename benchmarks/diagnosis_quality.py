"""How often diagnosis ranks a shifted segment first, and how often it blames one that is innocent.

It runs the diagnosis's own measures and ranking on samples of the size that it draws: 3,000 documents from
the eight weeks before the shift, and the 1,000 of the week since. The first day of the shift is given.
"""

import argparse
from collections.abc import Callable
from datetime import date

import numpy as np
from numpy.random import Generator

from benchmarks.kit import row, scratch_install, table

START = date(2026, 6, 1)
BEFORE, AFTER, WOBBLE = 3000, 1000, 0.1
WEEKDAY_SHIFT = np.array([0.1, 0.0, -0.05, -0.05, -0.1, 0.15, 0.2])  # in standard deviations
CULPRIT = ("features.source", "0")

SHAPES: dict[str, Callable[[Generator, int], np.ndarray]] = {
    "Normal": lambda rng, size: rng.normal(size=size),
    "Skewed": lambda rng, size: rng.lognormal(0, 0.8, size),
    "Tied": lambda rng, size: rng.poisson(1.0, size).astype(float),
}


def traits(rng: Generator, size: int) -> dict[str, list]:
    """30 segments. One class holds all of the culprit and as much again, so it is a near miss."""
    source = rng.integers(10, size=size)
    columns = {
        "features.source": source,
        "document_class": source // 2,
        "features.language": rng.choice(4, size, p=[0.7, 0.15, 0.1, 0.05]),
        "features.region": rng.integers(8, size=size),
        "model_version": rng.integers(3, size=size),
    }
    return {name: [str(code) for code in codes] for name, codes in columns.items()}


def first_ranked(rng: Generator, shape: str, in_segment: float, everywhere: float) -> tuple[object, object]:
    """The segment that Assay names, and the one with the largest change of its mean."""
    from monitoring.diagnosis.measures import Sample, segments
    from monitoring.stats.causes import blame_segments
    from monitoring.stats.documents import Documents

    size = BEFORE + AFTER
    offsets = np.r_[rng.integers(-56, 0, BEFORE), rng.integers(0, 7, AFTER)]
    columns, after, values = traits(rng, size), offsets >= 0, SHAPES[shape](rng, size)
    shift = after * (everywhere + in_segment * (np.array(columns[CULPRIT[0]]) == CULPRIT[1]))
    if shape != "Tied":
        values += values.std() * (shift + rng.normal(0, WOBBLE, 63)[offsets] + WEEKDAY_SHIFT[offsets % 7])
    else:
        values += rng.poisson(
            (shift + rng.normal(0.3, WOBBLE, 63)[offsets] + WEEKDAY_SHIFT[offsets % 7]).clip(0)
        )
    no_fields = [np.empty((size, 0))] * 7
    documents = Documents([""] * size, START.toordinal() + offsets, np.ones(size), columns, [], *no_fields)

    measures = Sample(documents, START).of_values("features.x", values.tolist(), is_input=True)
    masks = segments(documents, apart_from="features.x")
    focus = max(measures, key=lambda measure: measure.evidence)
    blamed = blame_segments(focus.ratio, masks)
    largest = max(
        masks, key=lambda name: abs(values[masks[name] & after].mean() - values[masks[name] & ~after].mean())
    )
    return (blamed[0].name, blamed[0].value) if blamed else None, largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2718)
    options = parser.parse_args()
    scratch_install()
    rng = np.random.default_rng(options.seed)

    def outcomes(shape: str, in_segment: float, everywhere: float) -> list[tuple[object, ...]]:
        return list(
            zip(*(first_ranked(rng, shape, in_segment, everywhere) for _ in range(options.runs)), strict=True)
        )

    table(
        "Signal",
        "Shifted tenth ranked first",
        "By largest change",
        "Blames one when all shift",
        "When none does",
        "By largest change",
    )
    for shape in SHAPES:
        found = [np.mean([name == CULPRIT for name in names]) for names in outcomes(shape, 2, 0)]
        (all_shift, _), none_shifts = outcomes(shape, 0, 0.5), outcomes(shape, 0, 0)
        blamed = [np.mean([name is not None for name in names]) for names in (all_shift, *none_shifts)]
        row(shape, *(f"{share:.1%}" for share in (*found, *blamed)))


if __name__ == "__main__":
    main()
