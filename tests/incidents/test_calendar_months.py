from datetime import date

from monitoring.contracts.slas import update_sla
from tests.incidents.timeline import ANNOUNCED, WARNED, established_sla, words


def test_a_calendar_month_opens_its_incident_when_it_closes(timeline, pipeline):
    established_sla(pipeline, window="calendar_month")
    timeline.audit(20, 40)
    timeline.wait(hours=2)
    timeline.wait(days=13)
    assert timeline.incidents == [] and timeline.labels == [WARNED]
    assert "judged only when it closes" in words(timeline.mail[0])

    timeline.wait(days=1)
    timeline.wait(hours=2)
    assert timeline.labels == [WARNED, ANNOUNCED] and "for June 2026 is 50.00%" in words(timeline.mail[1])
    timeline.days(3, 12, 12)
    timeline.days(2, 12, 12)
    assert timeline.states == ["resolved"] and timeline.alerts("sla_breached") == []


def test_the_last_month_of_an_ending_sla_is_announced_too(timeline, pipeline):
    sla = established_sla(pipeline, window="calendar_month")
    update_sla(sla, ends_on=date(2026, 6, 30), actor="test")
    timeline.audit(20, 40)
    timeline.wait(hours=2)
    timeline.wait(days=14)
    timeline.wait(hours=2)
    assert (timeline.states, timeline.labels) == (["investigating"], [WARNED, ANNOUNCED])
    assert sum("is breached" in page for page in timeline.pager.pages) == 1
    timeline.wait(days=7)
    assert timeline.states == ["resolved"] and timeline.alerts("sla_breached") == []


def test_a_late_label_breaches_a_closed_month_once(timeline, pipeline):
    established_sla(pipeline, window="calendar_month")
    june = timeline.audit(40, 40)
    timeline.wait(days=14)
    timeline.days(4, 12, 12)
    timeline.relabel(june[:20], right=False)
    timeline.wait(hours=2)
    timeline.relabel(june[20:22], right=False)
    assert (timeline.states, timeline.labels) == (["investigating"], [ANNOUNCED])
    assert sum("is breached" in page for page in timeline.pager.pages) == 1


def test_a_second_missed_month_joins_the_open_incident(timeline, pipeline):
    established_sla(pipeline, window="calendar_month")
    timeline.audit(20, 40)
    timeline.wait(days=14)
    timeline.audit(10, 40)
    timeline.wait(hours=2)
    timeline.wait(days=31)
    timeline.wait(hours=2)
    assert [incident.months for incident in timeline.incidents] == [["2026-06-30", "2026-07-31"]]
    assert "for July 2026 is 25.00%" in words(timeline.mail[-1])
