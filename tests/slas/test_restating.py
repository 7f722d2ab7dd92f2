"""Terms that change or end leave no reading of the old ones, and none of half the data."""

from datetime import date, timedelta

from monitoring.contracts.slas import amend_terms, update_sla
from monitoring.evaluation import run
from monitoring.models.slas import Sla
from tests.factories import TODAY, add_sla, audited, current, days_ago, settle


def test_terms_set_during_an_evaluation_are_not_judged_on_its_days_alone(pipeline, monkeypatch):
    amended = add_sla(pipeline, min_documents=1)
    audited(pipeline, days_ago(5), 50, 50)
    settle(pipeline)
    audited(pipeline, TODAY, 0, 1)
    summarise_day = run.summarise_day

    def change_terms_meanwhile(lease, day):
        add_sla(pipeline, "new", min_documents=1)
        amend_terms(amended, TODAY, actor="test", window_days=20)
        summarise_day(lease, day)

    with monkeypatch.context() as patch:
        patch.setattr(run, "summarise_day", change_terms_meanwhile)
        run.evaluate(pipeline.pk)
    assert not pipeline.slas.filter(incidents__isnull=False).exists()
    assert [current(sla).display for sla in Sla.objects.all()] == ["98.03%"] * 2


def test_a_shortened_window_restates_every_date_that_the_long_one_reached(pipeline):
    sla = add_sla(pipeline, min_documents=1, window_days=365)
    audited(pipeline, days_ago(200), 1, 1)
    settle(pipeline)
    amend_terms(sla, date.min, actor="test", window_days=30)
    settle(pipeline)
    assert sla.readings.filter(status="met").count() == 30


def test_a_calendar_month_closes_when_its_sla_ends(pipeline, clock):
    sla = add_sla(pipeline, min_documents=1, window="calendar_month")
    audited(pipeline, days_ago(1), 1, 2)
    update_sla(sla, actor="test", ends_on=TODAY)
    assert (current(sla).status, current(sla).provisional) == ("at_risk", True)
    clock.shift(timedelta(days=1))
    assert (current(sla).status, current(sla).provisional) == ("breached", False)
    update_sla(sla, actor="test", ends_on=None)
    settle(pipeline)
    assert not sla.readings.filter(provisional=False).exists()
