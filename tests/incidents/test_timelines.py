from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from threading import Barrier, Thread

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils.timezone import now

from monitoring.alerting.holds import end_due_holds
from monitoring.contracts.pipelines import create_pipeline
from monitoring.contracts.slas import amend_terms, update_sla
from monitoring.evaluation.run import evaluate
from monitoring.models.incidents import Incident, Notice
from monitoring.models.pipelines import PipelineState
from tests.factories import TODAY, add_sla, audited, current, days_ago, predict, prediction
from tests.incidents.timeline import ANNOUNCED, RESOLVED, WARNED, established_sla, words

LOCKED_SECONDS = 1


def test_a_clear_breach_pages_at_once_and_is_mailed_after_an_hour(timeline, pipeline):
    established_sla(pipeline)
    timeline.audit(30, 40)
    assert timeline.states == ["investigating"]
    assert len(timeline.pager.pages) == 1 and "75.00%" in timeline.pager.pages[0]

    timeline.wait(minutes=59)
    assert timeline.mail == []
    timeline.wait(minutes=2)
    timeline.wait(hours=5)
    (mail,) = timeline.mail
    assert mail["Subject"] == f"{ANNOUNCED}: Field accuracy for Invoices missed the 95% target"
    for part in ("plain", "html"):
        body = mail.get_body(part).get_content()
        assert "75.00%" in body and "will follow by 19 June 2026, 12:00 UTC" in body
        assert timeline.incidents[0].get_absolute_url() in body
    assert "includes the target" not in words(mail)


def test_a_near_miss_is_held_a_day_and_never_prints_as_the_target(timeline, pipeline):
    established_sla(pipeline)
    timeline.audit(1899, 1999)
    timeline.wait(hours=23)
    assert timeline.mail == []
    timeline.wait(hours=1, minutes=1)
    (mail,) = timeline.mail
    assert "is 94.99%" in words(mail) and "95.00%" not in words(mail)
    assert "still includes the target" in words(mail)


def test_a_new_sla_is_held_a_day_and_a_mistyped_target_tells_nobody(timeline, pipeline):
    sla = add_sla(pipeline, min_documents=10)
    timeline.audit(24, 40)
    timeline.wait(hours=3)
    amend_terms(sla, date.min, actor="test", target=Decimal("0.59"))
    timeline.wait(hours=22)
    assert (timeline.states, timeline.mail) == (["withdrawn"], [])


@pytest.mark.parametrize("by", ["new documents", "changed labels"])
def test_hourly_flapping_is_one_incident_and_one_true_mail(timeline, pipeline, by):
    established_sla(pipeline)
    ids = timeline.audit(949, 1000)
    for step, (right, total) in enumerate([(40, 40), (0, 2), (40, 40)]):
        timeline.wait(hours=1)
        if by == "new documents":
            timeline.audit(right, total)
        else:
            timeline.relabel(ids[-2:], right=step != 1)
        assert (current(pipeline.slas.get()).status == "breached") == (step == 1)
    timeline.wait(hours=22)

    assert (timeline.states, timeline.labels, len(timeline.pager.pages)) == (
        ["investigating"],
        [ANNOUNCED],
        1,
    )
    assert "come back to target since we found it at 94.90%" in words(timeline.mail[0])


def test_a_real_dip_that_passes_within_the_hold_is_still_announced(timeline, pipeline):
    established_sla(pipeline)
    timeline.audit(10, 14)
    timeline.audit(100, 100)
    timeline.wait(hours=2)
    assert (timeline.states, timeline.labels) == (["investigating"], [ANNOUNCED])


def test_a_wrong_upload_put_right_within_the_hold_pages_staff_and_mails_nobody(timeline, pipeline):
    established_sla(pipeline)
    ids = timeline.audit(20, 40)
    timeline.wait(minutes=20)
    timeline.relabel(ids, right=True)
    timeline.wait(hours=1)
    timeline.wait(days=2)
    assert (timeline.states, timeline.mail) == (["withdrawn"], [])
    assert len(timeline.pager.pages) == 1 and list(timeline.pager.incidents.values()) == ["resolved"]


def test_the_hold_waits_for_a_correction_that_is_not_evaluated_yet(timeline, pipeline):
    established_sla(pipeline)
    timeline.audit(20, 40)
    timeline.clock.shift(timedelta(hours=1, seconds=5))
    audited(pipeline, days_ago(1), 500, 500)
    end_due_holds()
    timeline.work()
    assert (timeline.states, timeline.mail) == (["withdrawn"], [])


def test_the_hold_starts_when_the_import_ends_and_later_imports_only_pause_it(timeline, pipeline):
    def importing(**time):
        PipelineState.objects.update(importing_until=now() + timedelta(**time))

    established_sla(pipeline)
    importing(hours=3)
    timeline.audit(20, 40)
    timeline.wait(hours=2)
    timeline.wait(hours=1, minutes=30)
    importing(hours=1)
    timeline.wait(minutes=45)
    assert timeline.mail == []
    timeline.wait(minutes=16)
    assert timeline.labels == [ANNOUNCED]


def test_breached_recovered_for_a_week_and_breached_again(timeline, pipeline):
    established_sla(pipeline, window_days=1)
    timeline.audit(5, 12)
    timeline.days(2, 12, 12)
    assert timeline.states == ["investigating"]
    timeline.days(1, 12, 12)
    assert timeline.states == ["resolved"] and timeline.alerts("sla_breached") == []
    timeline.days(4, 12, 12)
    timeline.days(1, 5, 12)
    timeline.wait(hours=2)

    assert timeline.states == ["resolved", "investigating"]
    assert timeline.labels == [ANNOUNCED, RESOLVED, ANNOUNCED]
    assert len(timeline.pager.pages) == 2
    assert timeline.incidents[1].first_day == TODAY + timedelta(days=8)


def test_a_wrong_upload_just_after_a_recovery_only_delays_the_good_news(timeline, pipeline):
    established_sla(pipeline, window_days=1)
    timeline.audit(5, 12)
    timeline.days(3, 12, 12)
    timeline.wait(minutes=30)
    wrong = timeline.audit(0, 12)
    timeline.wait(minutes=40)
    assert timeline.labels == [ANNOUNCED]
    timeline.relabel(wrong, right=True)
    timeline.wait(minutes=30)
    timeline.work()
    assert timeline.states == ["resolved", "withdrawn"] and timeline.labels == [ANNOUNCED, RESOLVED]


def test_a_bad_day_restarts_the_recovery_and_a_day_without_audits_does_not(timeline, pipeline):
    established_sla(pipeline, window_days=1)
    timeline.audit(5, 12)
    timeline.days(2, 12, 12)
    timeline.days(1, 5, 12)
    timeline.days(2, 12, 12)
    timeline.wait(days=1)
    assert timeline.states == ["investigating"]
    timeline.days(1, 12, 12)
    assert timeline.states == ["resolved"]


def test_bad_days_leaving_the_window_are_no_recovery(timeline, pipeline):
    sla = established_sla(pipeline)
    for age in range(30):
        audited(pipeline, days_ago(age), 84 if age >= 20 else 99, 100)
    timeline.work()
    statuses = set()
    for days in (2, 1, 1, 1, 1, 4, 10, 11):
        timeline.wait(days=days)
        statuses.add(current(sla).status)
    assert {"met", "no_data"} <= statuses
    assert (timeline.states, timeline.labels) == (["investigating"], [ANNOUNCED])
    assert len(timeline.alerts("sla_breached")) == 1


def test_predictions_without_labels_open_nothing(timeline, pipeline):
    established_sla(pipeline)
    predict(pipeline, [prediction() for _ in range(20)])
    timeline.wait(days=1)
    assert (timeline.incidents, timeline.pager.pages, timeline.mail) == ([], [], [])


def test_the_incident_keeps_the_reading_it_opened_with(timeline, pipeline):
    established_sla(pipeline)
    ids = timeline.audit(30, 40)
    timeline.relabel(ids[:10], right=False)
    assert timeline.incidents[0].reading["display"] == "75.00%"


def decline(pipeline):
    for age in range(7, 42, 7):
        audited(pipeline, days_ago(age), 199, 200)
    return audited(pipeline, days_ago(0), 130, 150)


def test_at_risk_and_then_breached_are_both_announced(timeline, pipeline, slack):
    sla = established_sla(pipeline)
    decline(pipeline)
    timeline.work()
    assert current(sla).status == "at_risk" and len(slack.received) == 1
    timeline.wait(days=1, minutes=1)
    timeline.audit(20, 20)
    timeline.wait(days=1)
    assert timeline.labels == [WARNED] and timeline.incidents == []

    timeline.audit(20, 100)
    timeline.wait(hours=2)
    assert timeline.labels == [WARNED, ANNOUNCED]
    assert timeline.alerts("sla_at_risk") == [] and len(timeline.alerts("sla_breached")) == 1


def test_a_warning_that_a_breach_overtakes_is_not_sent(timeline, pipeline):
    established_sla(pipeline)
    decline(pipeline)
    timeline.work()
    timeline.audit(20, 100)
    timeline.wait(hours=25)
    timeline.wait(minutes=1)
    assert timeline.labels == [ANNOUNCED] and not Notice.objects.waiting().exists()


def test_a_warning_dropped_in_its_hold_does_not_use_up_the_episode(timeline, pipeline):
    established_sla(pipeline)
    wrong = decline(pipeline)[130:]
    timeline.work()
    timeline.relabel(wrong, right=True)
    timeline.wait(hours=25)
    assert timeline.mail == []
    timeline.relabel(wrong, right=False)
    timeline.wait(hours=25)
    assert timeline.labels == [WARNED]


def test_a_steep_fall_pages_before_the_breach(timeline, pipeline):
    sla = established_sla(pipeline)
    for age in range(40):
        audited(pipeline, days_ago(age), 30 if age > 3 else 22, 30)
    timeline.work()
    assert current(sla).status == "at_risk"
    (page,) = timeline.pager.pages
    assert "forecast to be breached" in page and timeline.incidents == []


def test_few_audits_clearly_below_target_alert_staff_only(timeline, pipeline):
    established_sla(pipeline, min_documents=100)
    timeline.audit(15, 40)
    assert [alert.priority for alert in timeline.alerts("below_target")] == ["P2"]
    timeline.wait(days=2)
    assert (timeline.incidents, timeline.mail, timeline.pager.pages) == ([], [], [])


def test_an_internal_sla_pages_staff_and_never_reaches_the_customer(timeline, pipeline, api, customer):
    established_sla(pipeline, internal=True, window_days=1)
    timeline.audit(5, 12)
    timeline.days(2, 12, 12)
    assert len(timeline.pager.pages) == len(timeline.alerts("sla_breached")) == 1
    timeline.days(1, 12, 12)
    assert timeline.alerts("sla_breached") == []
    assert timeline.mail == [] and not Incident.objects.exists()


@pytest.mark.parametrize("change", [{"internal": True}, {"ends_on": TODAY}])
def test_an_sla_that_ends_or_turns_internal_announces_no_recovery(timeline, pipeline, change):
    sla = established_sla(pipeline)
    timeline.audit(20, 40)
    timeline.wait(hours=2)
    update_sla(sla, actor="test", **change)
    timeline.wait(days=1)
    timeline.wait(hours=2)
    assert not timeline.incidents[0].is_open and timeline.labels == [ANNOUNCED]


def test_two_customers_with_the_same_pipeline_name_recover_apart(timeline, pipeline, outsider):
    theirs = create_pipeline(outsider, "invoices", "Invoices", actor="test")
    for each in (pipeline, theirs):
        established_sla(each, window_days=1)
        timeline.audit(5, 12, each)
    timeline.wait(hours=2)
    timeline.days(3, 12, 12)
    timeline.wait(hours=2)

    assert timeline.labels == [ANNOUNCED, RESOLVED]
    assert Incident.objects.open().get().customer == outsider
    (mail,) = timeline.smtp.to("ops@other.example")
    assert mail.envelope == ["ops@other.example"] and "Acme" not in words(mail)
    assert sorted(timeline.pager.incidents.values()) == ["resolved", "triggered"]


def test_loaded_history_announces_only_the_breach_that_still_runs(timeline, pipeline):
    add_sla(pipeline, min_documents=10, window_days=1)
    for age in range(12):
        audited(pipeline, days_ago(age), 5 if age in (10, 9, 4, 1, 0) else 12, 12)
    timeline.work()
    timeline.wait(hours=25)
    (incident,) = timeline.incidents
    assert incident.opened_at == datetime(2026, 6, 13, tzinfo=UTC)
    assert timeline.labels == [ANNOUNCED] and "first missed on 13 June 2026" in words(timeline.mail[0])


@pytest.mark.parametrize("window", ["rolling", "calendar_month"])
def test_loaded_history_that_is_over_sends_nothing(timeline, pipeline, window):
    add_sla(pipeline, min_documents=10, window=window, window_days=3)
    for age in (70, 25, 3, 2, 1, 0):
        audited(pipeline, days_ago(age), 12 if age < 20 else 5, 12)
    timeline.work()
    timeline.wait(hours=25)
    assert (timeline.incidents, timeline.pager.pages, timeline.mail) == ([], [], [])


def test_the_database_allows_one_open_incident(timeline, pipeline):
    sla = established_sla(pipeline)
    timeline.audit(20, 40)
    with pytest.raises(IntegrityError), transaction.atomic():
        Incident.objects.create(sla=sla, plan_due_at=now())


@pytest.mark.django_db(transaction=True)
def test_a_locked_database_makes_work_wait_and_is_never_a_breach(timeline, pipeline):
    sla = established_sla(pipeline)
    audited(pipeline, now(), 40, 40)
    worker = Thread(target=lambda: (evaluate(pipeline.pk), connection.close()))
    with transaction.atomic():
        pipeline.lock()
        worker.start()
        worker.join(LOCKED_SECONDS)
        assert worker.is_alive()
    worker.join()
    sla.refresh_from_db()
    assert sla.current.status == "met"
    timeline.wait(hours=2)
    assert timeline.incidents == timeline.mail == timeline.pager.pages == []


@pytest.mark.django_db(transaction=True)
def test_two_workers_make_one_incident_and_one_mail(timeline, pipeline):
    def twice_at_once(job):
        start = Barrier(2)

        def worker():
            start.wait()
            job()
            connection.close()

        threads = [Thread(target=worker) for _ in range(2)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    established_sla(pipeline)
    audited(pipeline, now(), 20, 40)
    twice_at_once(lambda: evaluate(pipeline.pk))
    timeline.work()
    timeline.clock.shift(timedelta(hours=2))
    twice_at_once(end_due_holds)
    timeline.deliver()
    assert (timeline.states, timeline.labels, len(timeline.pager.pages)) == (
        ["investigating"],
        [ANNOUNCED],
        1,
    )
