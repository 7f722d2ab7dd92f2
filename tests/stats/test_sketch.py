import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitoring.stats import sketch
from monitoring.stats.drift.series import coded
from monitoring.stats.sketch import Rate

values = st.lists(st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3), max_size=40)
quick = settings(derandomize=True, max_examples=60, deadline=None)


def count_of(summary, value):
    return summary.counts[summary.values == value].sum()


@quick
@given(values, st.randoms(use_true_random=False))
def test_every_value_is_counted_whatever_the_order(items, random):
    summary = sketch.of_values(items, points=4)
    assert summary.documents == len(items)
    assert summary.counts.sum() == summary.numbers
    shuffled = sketch.of_values(random.sample(items, len(items)), points=4)
    assert sketch.pack({"x": shuffled}) == sketch.pack({"x": summary})


@quick
@given(values, values)
def test_small_summaries_merge_into_the_summary_of_the_whole(first, second):
    merged = sketch.merge([sketch.of_values(first), sketch.of_values(second)])
    whole = sketch.of_values(first + second)
    for part in ("packed_values", "packed_counts", "texts", "missing", "invalid"):
        assert getattr(merged, part) == getattr(whole, part)


def test_ties_and_extremes_survive_among_many_distinct_values():
    rng = np.random.default_rng(1)
    numbers = np.concatenate([rng.normal(size=50_000), np.zeros(9_000), np.full(300, 1.5)])
    summary = sketch.of_numbers(numbers)
    assert len(summary.values) < 510
    assert (count_of(summary, 0), count_of(summary, 1.5)) == (9_000, 300)
    assert (summary.values[0], summary.values[-1]) == (numbers.min(), numbers.max())
    probes = np.linspace(-3, 3, 500)
    kept = np.append(0, summary.counts.cumsum())[summary.values.searchsorted(probes, "right")]
    assert abs(kept - np.sort(numbers).searchsorted(probes, "right")).max() / len(numbers) < 0.0013


def test_merged_mean_and_spread_are_exact_far_from_zero():
    numbers = 1e9 + np.random.default_rng(2).normal(size=9_000)
    merged = sketch.merge(map(sketch.of_numbers, np.split(numbers, 9)))
    assert merged.mean == pytest.approx(numbers.mean(), abs=1e-5)
    assert merged.squares == pytest.approx(numbers.var() * 9_000, rel=1e-6)


def test_broken_numbers_are_counted_as_invalid():
    summary = sketch.of_values([1, 1e15, float("inf"), float("nan"), -1e300, 10**400, None, "", True, "x"])
    assert (summary.numbers, summary.invalid, summary.missing) == (2, 4, 2)
    assert summary.texts == {"true": 1, "x": 1}


def test_unique_and_long_texts_stay_small():
    assert len(sketch.pack({"x": sketch.of_values([f"id-{n}" for n in range(20_000)])})) < 100
    summary = sketch.of_values(["a" * 4_000, "a" * 4_000 + "b"])
    assert [len(text) for text in summary.texts] == [80, 80]


def test_summaries_are_read_back_whole_or_by_name():
    summaries = {"a": sketch.of_values([1, "x"]), "b": Rate.of(1, 4)}
    assert sketch.unpack(sketch.pack(summaries)) == summaries
    assert sketch.unpack(sketch.pack(summaries), {"b"}) == {"b": Rate.of(1, 4)}


NEIGHBOURS = st.sampled_from([0.0, 5e-324, -5e-324, 1.0, 1 + 2**-52, 1 + 2**-51, -1.0, -1 - 2**-52])


@given(st.lists(NEIGHBOURS | st.floats(-1e150, 1e150), max_size=300))
def test_values_are_coded_as_numpy_would(values):
    values = np.array(values, dtype=float) + 0.0
    for ours, theirs in zip(coded(values), np.unique(values, return_inverse=True), strict=True):
        assert ours.tolist() == theirs.tolist()
