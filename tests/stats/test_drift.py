from datetime import date, timedelta

import numpy as np
import pytest
from scipy import stats

from monitoring.stats import sketch
from monitoring.stats.drift import evidence
from monitoring.stats.drift.compare import Subject
from monitoring.stats.drift.deciles import week_on_week
from monitoring.stats.drift.levels import Thresholds
from monitoring.stats.drift.series import REFERENCE, Rates, Span, Spreads, Volumes
from monitoring.stats.drift.watch import BaselineKind, Policy, check, follow, is_open
from monitoring.stats.sketch import Rate

TODAY = date(2026, 11, 30)


def dated(days, last=TODAY):
    return dict(zip(Span.ending(last, len(days)).dates(), days, strict=True))


def spreads(days):
    return Spreads(dated([sketch.of_values(list(np.asarray(day, dtype=object))) for day in days]))


def in_order(values, days):
    return np.array_split(np.array(values, dtype=object), days)


def dealt(values, days):
    return [values[day::days] for day in range(days)]


LAYOUTS = {
    "in order over 14 days": lambda base, now: in_order(base, 14) + in_order(now, 7),
    "in order over 90 days": lambda base, now: in_order(base, 90) + in_order(now, 7),
    "dealt over 30 days": lambda base, now: dealt(base, 30) + dealt(now, 7),
    "14 identical days, then one": lambda base, now: [base] * 14 + [[]] * 6 + [now],
}


@pytest.fixture(params=LAYOUTS)
def week(request):
    def compare(baseline, current):
        days = LAYOUTS[request.param](np.array(baseline, dtype=object), np.array(current, dtype=object))
        return check(spreads(days), TODAY, Policy()).week.result

    return compare


def upto(last, first=1):
    return list(range(first, last + 1))


def test_psi_of_gamma_samples(week):
    rng = np.random.default_rng(10)
    baseline, same, other = rng.gamma(3, 1.3, 5_000), rng.gamma(3, 1.3, 2_000), rng.gamma(2, 1.3, 2_000)
    quiet, shifted = week(baseline, same), week(baseline, other)
    assert (quiet.level, quiet.psi) == ("stable", pytest.approx(0.009, abs=0.002))
    assert (shifted.level, shifted.psi) == ("major", pytest.approx(0.44, abs=0.01))


def test_ks_and_z_agree_with_scipy(week):
    rng = np.random.default_rng(12)
    baseline, current = rng.normal(15, 4, 3_000), rng.normal(16.5, 4, 3_000)
    result = week(baseline, current)
    assert result.ks == pytest.approx(stats.ks_2samp(baseline, current).statistic, abs=0.003)
    assert result.z == pytest.approx((current.mean() - baseline.mean()) / baseline.std(ddof=1), rel=1e-3)
    assert result.level == "moderate"


def test_ks_is_exact_on_small_days_and_its_p_value_near_scipys():
    rng = np.random.default_rng(3)
    days = [rng.normal(0.3 * (day >= 20), 1, 20).round(2) for day in range(27)]
    result = check(spreads(days), TODAY, Policy()).week.result
    exact = stats.ks_2samp(np.concatenate(days[:20]), np.concatenate(days[20:]))
    assert result.ks == pytest.approx(exact.statistic)
    assert result.ks_p_value == pytest.approx(exact.pvalue, rel=0.15)


def test_the_tests_of_shares_and_ranks_agree_with_scipy():
    table = stats.chi2_contingency([[9, 41], [30, 610]], correction=False, lambda_="log-likelihood")
    assert evidence.p_value(evidence.share_z(9, 50, 30, 640)) == pytest.approx(table.pvalue)
    current, baseline = np.array([10.0, 30, 60]), np.array([200.0, 300, 400])
    pooled = current + baseline
    samples = [np.repeat([0, 1, 2], side.astype(int)) for side in (current, baseline)]
    z = evidence.score_z(pooled.cumsum() - pooled / 2, current, baseline)
    assert evidence.p_value(z) == pytest.approx(stats.mannwhitneyu(*samples).pvalue, rel=0.02)


def test_a_tiny_shift_is_stable_however_certain():
    baseline = np.random.default_rng(4).normal(15, 4, 50_000)
    reading = check(spreads(dealt(baseline, 14) + dealt(baseline + 0.2, 7)), TODAY, Policy())
    assert (reading.level, reading.unproven) == ("stable", False)
    assert reading.week.result.ks_p_value < 1e-6


@pytest.mark.parametrize(
    ("baseline", "current", "expected"),
    [
        ([0] * 950 + [1] * 50, [0] * 100 + [1] * 100, {"level": "major"}),
        ([5] * 1000, [9] * 100, {"level": "major", "z": None}),
        ([0.1] * 1000, [0.7] * 100, {"level": "major", "z": None}),
        ([5] * 1000, [5] * 30, {"level": "stable", "size": "stable"}),
        ([5] * 1000, [5] * 99 + [5.001], {"level": "stable", "size": "stable"}),
        (
            upto(100) * 10,
            upto(100) + [None] * 100,
            {"level": "major", "missing_baseline": 0, "missing_current": 0.5},
        ),
        ([*upto(1000), None], upto(2100, 2001), {"level": "major", "ks": 1}),
        (
            ["en"] * 500 + ["de"] * 500,
            ["en"] * 30 + ["de"] * 30 + ["fr"] * 40,
            {"level": "major", "new_categories": ("fr",)},
        ),
        (upto(1000), [100, 300, 500, 700, 900], {"level": "insufficient"}),
        ([None] * 1000, [None] * 100, {"level": "stable", "missing_current": 1}),
        (upto(1000), [None] * 100, {"level": "major", "ks": None}),
        (
            upto(100) * 10,
            [*upto(60), *[float("inf"), "n/a"] * 20],
            {"level": "major", "invalid_current": 0.4},
        ),
        (upto(100) * 10, [*upto(100), 1e15], {"level": "stable"}),
    ],
)
def test_known_answers(week, baseline, current, expected):
    result = week(baseline, current)
    assert {name: getattr(result, name) for name in expected} == expected
    assert np.isfinite(result.psi)


def test_many_or_unique_texts_are_stable(week):
    texts = [f"text {n}" for n in np.random.default_rng(5).integers(5_000, size=6_000)]
    for values in (texts, [f"id {n}" for n in range(6_000)]):
        result = week(values[:5_000], values[5_000:])
        assert result.level == "stable"
        assert len(result.new_categories) <= 10


def test_a_new_category_is_named_but_counts_only_where_new_ones_are_unusual():
    batches = check(spreads([[f"batch {day}"] * 50 for day in range(40)]), TODAY, Policy())
    assert (batches.level, batches.unproven) == ("stable", False)
    assert "batch 39" in batches.week.result.new_categories
    french = check(
        spreads([["en"] * 200] * 30 + [["en"] * 196 + ["fr"] * 4] * 7), TODAY, Policy()
    ).week.result
    assert french.level == "moderate"
    assert (french.movement.category, french.movement.before, french.movement.after) == ("fr", 0, 0.02)


def test_a_wider_spread_is_found_though_the_middle_stays():
    rng = np.random.default_rng(6)
    result = check(
        spreads([rng.normal(0, 1 + (day >= 40), 40) for day in range(47)]), TODAY, Policy()
    ).week.result
    assert result.level == "major"
    assert result.movement.subject in (Subject.LOW, Subject.HIGH)


def test_the_same_shift_is_drift_after_calm_days_and_unproven_after_restless_ones():
    def reading(wobble):
        rng = np.random.default_rng(7)
        means = [*rng.normal(0, wobble, 60), *[0.7] * 7]
        return check(spreads([rng.normal(mean, 1, 200) for mean in means]), TODAY, Policy())

    assert reading(0).level == "major"
    assert (reading(0.8).level, reading(0.8).unproven) == ("stable", True)


def test_a_weekly_pattern_hides_no_shift():
    rng = np.random.default_rng(8)
    means = [3 * (day % 7 < 2) + 0.8 * (day >= 63) for day in range(70)]
    assert check(spreads([rng.normal(mean, 1, 100) for mean in means]), TODAY, Policy()).level.drifted


def test_28_dates_prove_what_a_small_week_cannot():
    rng = np.random.default_rng(9)
    reading = check(spreads([rng.normal(0.55 * (day >= 90), 1, 5) for day in range(118)]), TODAY, Policy())
    assert not reading.week.result.level.drifted
    assert (reading.level.drifted, reading.deciding.days) == (True, 28)


def test_a_baseline_needs_14_days_with_data():
    assert check(spreads([upto(50)] * 20), TODAY, Policy()).level == "insufficient"
    assert check(spreads([upto(50)] * 21), TODAY, Policy()).level == "stable"


@pytest.mark.parametrize(
    ("before", "after", "level"),
    [
        (100, 120, "stable"),
        (100, 130, "moderate"),
        (100, 200, "major"),
        (980, 960, "moderate"),
        (5, 20, "stable"),
    ],
)
def test_rates_are_judged_on_their_rarer_side(before, after, level):
    days = [Rate.of(before * 10, 10_000)] * 30 + [Rate.of(after * 10, 10_000)] * 7
    assert check(Rates(dated(days)), TODAY, Policy()).level == level


def test_reports_that_have_yet_to_come_in_are_no_drift():
    days = dated([Rate.of(100, 1_000)] * 30 + [Rate.of(10, 1_000)] * 7)
    assert check(Rates(days), TODAY, Policy()).level == "major"
    assert check(Rates(days, only_rises=True), TODAY, Policy()).level == "stable"


def test_volume_counts_whole_days_and_allows_for_weekdays():
    def level(last_week):
        days = dated([200, 210, 190, 205, 195, 0, 0] * 8 + last_week + [3])
        return check(Volumes({day: count for day, count in days.items() if count}), TODAY, Policy()).level

    assert level([200, 200, 200, 200, 200, 0, 0]) == "stable"
    assert level([130, 130, 130, 130, 130, 0, 0]) == "moderate"
    assert level([2, 2, 2, 2, 2, 0, 0]) == "major"


def test_deciles_mark_large_changes_and_say_which_exceed_noise():
    usual, worse = [0.95] * 80 + [0.8] * 19 + [0.05], [0.95] * 60 + [0.8] * 40
    buckets = week_on_week(spreads([usual] * 30 + [worse] * 7), Span.ending(TODAY, 7), Thresholds(), 1e-4)
    assert [bucket.number for bucket in buckets if bucket.marked] == [0, 8]
    assert [bucket[:3] for bucket in buckets if bucket.beyond_noise] == [(8, 0.19, 0.4)]


def test_each_kind_of_baseline():
    low, high = sketch.of_values(upto(50)), sketch.of_values(upto(100, 51))
    series = Spreads({**dated([low] * 100 + [high] * 300), REFERENCE.first: low})
    assert check(series, TODAY, Policy()).level == "stable"
    pinned = Span.ending(TODAY - timedelta(350), 3)
    for kind in (BaselineKind.PINNED, BaselineKind.TRAINING, BaselineKind.LAST_YEAR):
        assert check(series, TODAY, Policy(kind=kind, pinned=pinned)).level == "major"


def replay(days):
    series = spreads(days)
    return series, list(follow(series, Span.ending(TODAY, len(days)).dates(), Policy()))


def test_a_lasting_fault_keeps_its_baseline_and_never_reads_as_recovered():
    series, readings = replay([upto(100)] * 30 + [upto(200, 101)] * 120)
    assert check(series, TODAY, Policy()).level == "stable"
    assert readings[-1].level == "major"
    assert readings[-1].episode.opened == TODAY - timedelta(119)


def test_a_fault_ends_after_three_clear_days_and_the_recovery_is_no_new_one():
    _, readings = replay([upto(100)] * 30 + [upto(200, 101)] * 40 + [upto(100)] * 40)
    first_clear = next(day for day in range(70, 110) if readings[day].clear)
    assert [is_open(reading.episode) for reading in readings[first_clear : first_clear + 3]] == [
        True,
        True,
        False,
    ]
    assert not any(reading.level.drifted for reading in readings[first_clear:])


def test_silence_is_not_recovery():
    _, readings = replay([upto(100)] * 30 + [upto(200, 101)] * 10 + [[]] * 60)
    assert readings[-1].level == "insufficient"
    assert is_open(readings[-1].episode)


def test_a_shift_that_took_weeks_to_prove_is_dated_from_its_first_day():
    rates = Rates(dated([Rate.of(1, 100)] * 100 + [Rate.of(5, 100)] * 12))
    episode = next(follow(rates, [TODAY], Policy())).episode
    assert episode.began == TODAY - timedelta(11)


@pytest.mark.parametrize("left", [[10] * 5, [0] * 4 + [10]])
def test_lost_volume_is_dated_from_its_first_day(left):
    volumes = Volumes({day: count for day, count in dated([100] * 100 + left + [1]).items() if count})
    assert next(follow(volumes, [TODAY], Policy())).episode.began == TODAY - timedelta(5)
