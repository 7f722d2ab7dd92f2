from datetime import timedelta

import pytest

from monitoring.contracts.pipelines import create_pipeline
from monitoring.evaluation import run
from monitoring.evaluation.lease import Lease, LeaseLost
from monitoring.models.pipelines import PipelineState
from monitoring.models.slas import Sla
from tests.factories import add_sla, audited, current, days_ago, label, predict, prediction, settle


def state(pipeline):
    return PipelineState.objects.get(pipeline=pipeline)


def test_an_idle_cycle_is_one_query_however_many_pipelines(customer, django_assert_num_queries):
    for n in range(5):
        settle(create_pipeline(customer, f"p{n}", "P", actor="test"))
    with django_assert_num_queries(1):
        run.evaluate_due()


def test_it_runs_again_when_the_customers_date_changes(customer, clock):
    customer.timezone = "Asia/Tokyo"
    customer.save()
    sla = add_sla(create_pipeline(customer, "p", "P", actor="test"))
    run.evaluate_due()
    clock.shift(timedelta(hours=2, minutes=59))
    run.evaluate_due()
    assert sla.readings.last().date == days_ago(0)
    clock.shift(timedelta(minutes=2))
    assert not state(sla.pipeline).up_to_date
    run.evaluate_due()
    assert sla.readings.last().date == days_ago(-1)


def test_data_that_arrives_during_an_evaluation_stays_dirty(pipeline, monkeypatch):
    sla = add_sla(pipeline, min_documents=1)
    audited(pipeline, days_ago(1), 1, 1)
    with monkeypatch.context() as patch:
        patch.setattr(run, "REVIEWS", [lambda lease, changes: audited(pipeline, days_ago(1), 0, 1)])
        run.evaluate(pipeline.pk)
    assert not state(pipeline).up_to_date
    assert current(sla).display == "50.00%"
    assert sum(summary.documents for summary in pipeline.summaries.all()) == 2


def test_a_dead_workers_lease_runs_out_and_it_can_write_no_more(pipeline, clock):
    add_sla(pipeline)
    stalled = Lease.claim(pipeline.pk)
    run.evaluate_due()
    assert not state(pipeline).up_to_date
    clock.shift(timedelta(minutes=2))
    run.evaluate_due()
    assert state(pipeline).up_to_date
    with pytest.raises(LeaseLost), stalled.transaction():
        pass


def test_a_failing_review_stops_neither_the_figures_nor_other_reviews(pipeline, monkeypatch, clock):
    sla, seen = add_sla(pipeline), []
    audited(pipeline, days_ago(1), 1, 1)
    monkeypatch.setattr(
        run, "REVIEWS", [lambda *_: 1 / 0, lambda lease, changes: seen.append(changes.audits)]
    )
    run.evaluate_due()
    assert (state(pipeline).failures, state(pipeline).up_to_date) == (1, False)
    assert Sla.objects.get(pk=sla.pk).current.total == 1
    del run.REVIEWS[0]
    clock.shift(5)
    run.evaluate_due()
    assert seen == [{days_ago(1)}] * 2
    assert (state(pipeline).failures, state(pipeline).up_to_date) == (0, True)


def test_a_backfill_takes_turns_and_loses_nothing(pipeline):
    predict(pipeline, [prediction(day=days_ago(age)) for age in range(6)])
    turns = 0
    while not state(pipeline).up_to_date:
        run.evaluate(pipeline.pk, seconds=0)
        turns += 1
    assert turns == 4
    assert pipeline.summaries.count() == 6


def test_a_reading_is_stale_once_evaluation_is_overdue(pipeline, clock):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(0), 100, 100)
    assert not current(sla).stale
    audited(pipeline, days_ago(0), 0, 100)
    clock.shift(timedelta(minutes=16))
    assert Sla.objects.get(pk=sla.pk).current.stale


def test_an_early_label_for_an_unknown_field_is_held_until_the_field_exists(pipeline):
    sla = add_sla(pipeline)
    label(pipeline, {"a": {"total": "10.00", "vat": "1.90"}})
    predict(pipeline, [prediction("a")])
    assert (current(sla).total, pipeline.audits.get().unknown_fields) == (1, ["vat"])
    predict(pipeline, [prediction("b", fields={"vat": "1"})])
    assert (current(sla).correct, current(sla).total) == (1, 2)
