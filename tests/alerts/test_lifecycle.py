from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.utils.timezone import now

from monitoring.alerting import triage
from monitoring.alerting.alerts import clear_alert
from monitoring.models.alerts import Alert
from monitoring.models.outbox import Message
from tests.factories import TODAY


def triggers():
    return Message.objects.filter(action="trigger").count()


def test_one_condition_has_one_alert_that_keeps_its_evidence(finding):
    first = finding(evidence={"baseline": "May"})
    again = finding(summary="It moved further.", evidence={"psi": 0.4})
    assert again.pk == first.pk and again.summary == "It moved further."
    assert Alert.objects.get().evidence == {"baseline": "May", "psi": 0.4}
    assert triggers() == 1


@pytest.mark.parametrize("has_pipeline", [True, False])
def test_the_database_refuses_a_second_alert(finding, pipeline, has_pipeline):
    alert = finding(on=pipeline if has_pipeline else None)
    alert.pk = None
    with pytest.raises(IntegrityError):
        alert.save()


def test_the_outbox_row_commits_with_the_alert(finding):
    with pytest.raises(RuntimeError), transaction.atomic():
        finding()
        assert triggers() == 1
        raise RuntimeError
    assert not Alert.objects.exists() and not Message.objects.exists()


def test_a_condition_that_returns_is_a_new_alert(finding, pipeline):
    first = finding()
    clear_alert(pipeline, "drift", "features.pages")
    assert finding().pk != first.pk and triggers() == 2


def test_rising_priority_notifies_again_but_wavering_does_not(finding, clock):
    triage.acknowledge([finding()], "ana")
    for priority in ["P1", "P2", "P1", "P2"]:
        alert = finding(priority=priority)
        clock.shift(timedelta(hours=1))
    assert (alert.priority, alert.state, triggers()) == ("P1", "open", 2)
    clock.shift(timedelta(days=3))
    assert finding(priority="P2").priority == "P2"
    finding(priority="P1")
    assert triggers() == 3


def test_a_reviewers_resolution_survives_the_next_run(finding, clock):
    triage.resolve([finding(size=0.3)], "ana", "expected")
    clock.shift(timedelta(days=100))
    assert finding(size=0.5).state == "resolved"
    assert Alert.objects.count() == 1 and triggers() == 1


@pytest.mark.parametrize(
    ("worse", "days"),
    [({"priority": "P1"}, 0), ({"size": 0.6}, 0), ({"signals": ["features.pages", "errors"]}, 0), ({}, 35)],
)
def test_a_resolved_alert_returns_when_it_gets_worse_or_the_fix_fails(
    finding, clock, admin, smtp, worse, days
):
    triage.resolve([finding(size=0.3)], "ana", "fixed_feed")
    assert finding(size=0.45).state == "resolved"
    clock.shift(timedelta(days=days))
    alert = finding(**{"size": 0.45, **worse})
    assert (alert.state, alert.decision, triggers()) == ("open", "", 2)
    assert alert.history.last().action == "reopened"


def test_p1_repeats_until_acknowledged(finding, pagerduty, deliver, clock):
    alert = finding(priority="P1")
    for _ in range(3):
        deliver()
        clock.shift(timedelta(minutes=30))
    triage.acknowledge([alert], "ana")
    for _ in range(3):
        deliver()
        clock.shift(timedelta(minutes=30))
    assert pagerduty.actions == ["trigger"] * 3 + ["acknowledge"]
    assert list(pagerduty.incidents.values()) == ["acknowledged"]


def test_reminders_do_not_pile_up_without_a_mail_server(finding, deliver, clock):
    finding(priority="P1")
    for _ in range(3):
        clock.shift(timedelta(hours=1))
        deliver()
    assert Message.objects.get().state == "unsent"


def test_a_snoozed_page_pages_again_when_it_wakes(finding, pagerduty, deliver, clock):
    alert = finding(priority="P1")
    triage.snooze([alert], "ana", TODAY + timedelta(days=2))
    clock.shift(timedelta(days=1))
    deliver()
    assert len(pagerduty.pages) == 1
    clock.shift(timedelta(days=1))
    deliver()
    assert len(pagerduty.pages) == 2 and Alert.objects.get().state == "open"


def test_a_silence_holds_back_only_what_it_covers_and_only_until_it_ends(finding, webhook, deliver, clock):
    triage.add_silence(
        "ana", ends_at=now() + timedelta(hours=2), signal="features.pages", reason="New scanner"
    )
    finding(), finding("errors"), finding()
    deliver()
    clock.shift(timedelta(hours=2))
    deliver()
    assert [[a["subject"] for a in m["data"]["alerts"]] for m in webhook.received] == [
        ["errors"],
        ["features.pages"],
    ]


def test_ending_a_silence_early_sends_what_is_still_open(finding, pipeline, webhook, deliver):
    silence = triage.add_silence(
        "ana", ends_at=now() + timedelta(days=2), pipeline=pipeline, reason="Release"
    )
    finding("lasting"), finding("over")
    clear_alert(pipeline, "drift", "over")
    triage.end_silence(silence, "ana")
    deliver()
    assert [a["subject"] for m in webhook.received for a in m["data"]["alerts"]] == ["lasting"]
