from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from monitoring.stats import planner, sampling
from monitoring.stats.intervals import moments, share_interval
from monitoring.stats.sampling import STRATA, Urn, allowance, chances, spreads, stratum_of


def drawn(key, documents, audits):
    urn = Urn(key, budget=int(audits) + 1)
    for document, stratum in documents:
        urn.add(document, stratum)
    return urn.draw(chances(urn.counts, spreads(), audits), "day")


DOCUMENTS = [(f"doc-{n}", (1, 1, 1, 4, 9)[n % 5]) for n in range(20)]


def test_each_document_is_drawn_as_often_as_its_chance_says():
    picks = Counter(pick for key in range(2000) for pick in drawn(b"%d" % key, DOCUMENTS, 4.5))
    assert {pick.document for pick in picks} == {document for document, _ in DOCUMENTS}
    assert min(stats.binomtest(times, 2000, pick.chance).pvalue for pick, times in picks.items()) > 0.001


def test_the_draw_depends_on_the_key_and_not_on_the_order():
    assert drawn(b"a", DOCUMENTS, 6) == drawn(b"a", DOCUMENTS[::-1], 6) != drawn(b"b", DOCUMENTS, 6)


@given(st.lists(st.integers(0, 10**6), min_size=STRATA, max_size=STRATA).filter(any), st.floats(1e-6, 1))
def test_chances_are_positive_and_spend_the_allowance(counts, share):
    chance = chances(counts, spreads(), share * sum(counts))
    assert np.all((chance >= sampling.EVEN_PART * share * 0.999) & (chance <= 1))
    assert chance @ counts == pytest.approx(share * sum(counts))


@given(st.lists(st.integers(1, 500), min_size=1, max_size=30), st.integers(1, 200))
def test_a_day_of_the_expected_size_stays_within_its_budget(batches, budget):
    spent = seen = 0
    for new in batches:
        audits = allowance(budget, spent=spent, seen=seen, new=new, expected=sum(batches))
        assert audits > 0
        spent, seen = spent + audits, seen + new
    assert spent <= budget


def test_late_predictions_keep_a_fair_chance_once_the_budget_is_spent():
    assert allowance(100, spent=100, seen=1000, new=1000) == 10


def test_doubt_decides_the_stratum():
    assert (
        stratum_of([1.0, None]) < stratum_of([0.99, 0.9]) < stratum_of([0.2]) == stratum_of([], failed=True)
    )
    assert stratum_of([None]) == stratum_of([]) == sampling.NO_CONFIDENCE


def test_past_audits_overrule_a_misleading_confidence():
    assert spreads()[1] < spreads()[9]
    correct = [0] * 60 + [4] * 540
    learnt = spreads([1] * 300 + [9] * 300, correct, [4] * 600, [1] * 600)
    assert learnt[1] > learnt[9] > 0


def test_the_planner_agrees_with_the_textbook_for_single_fields():
    needed = planner.audits_for_margin(planner.assumed(0.95), 0.01)
    assert needed == pytest.approx(1.96**2 * 0.95 * 0.05 / 0.01**2, rel=0.08)


def test_the_planned_audits_give_a_clear_verdict_four_times_in_five():
    needed = planner.audits_for_verdict(moments([1] * 97 + [0] * 3, 1), 0.95)
    samples = np.random.default_rng(1).random((400, needed)) < 0.97
    assert 0.75 < np.mean([share_interval(moments(sample, 1))[0] > 0.95 for sample in samples]) < 0.92


def test_no_sample_separates_a_figure_from_itself():
    assert planner.audits_for_verdict(moments([1] * 95 + [0] * 5, 1), 0.95) is None
