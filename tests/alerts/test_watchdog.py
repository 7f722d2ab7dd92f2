import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from django.db import OperationalError
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from monitoring.alerting import feeds, watchdog
from monitoring.charts.alerts import arrivals_chart
from monitoring.evaluation import run
from monitoring.health import middleware
from monitoring.models.alerts import Alert
from monitoring.stats.rhythm import overdue_after
from tests.browser import valid
from tests.factories import TODAY, add_sla, audited, days_ago, predict, prediction, settle
from tests.servers import Receiver
from tests.services import ROOT, need

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
HOUR = timedelta(hours=1)
FEEDS = {
    "round the clock": lambda at: True,
    "office hours": lambda at: at.weekday() < 5 and 9 <= at.hour < 18,
    "nightly": lambda at: at.hour == 2,
    "weekday nights": lambda at: at.weekday() < 5 and at.hour == 2,
    "weekly": lambda at: at.weekday() == 0 and at.hour == 2,
}


def arrivals(feed, until):
    return [at for n in range(int((until - MONDAY) / HOUR) + 1) if FEEDS[feed](at := MONDAY + n * HOUR)]


def overdue(times, moment):
    due = overdue_after(times, feeds.PREDICTIONS_FLOOR)
    return due is not None and moment > due


@given(st.sampled_from(list(FEEDS)), st.integers(15 * 24, 40 * 24))
def test_a_feed_that_keeps_its_rhythm_is_never_overdue(feed, hours):
    moment = MONDAY + hours * HOUR
    assert not overdue(arrivals(feed, moment), moment + HOUR / 2)


@pytest.mark.parametrize(
    ("feed", "quiet", "alarmed"),
    [
        ("round the clock", 6, 7),
        ("office hours", 48, 49),
        ("nightly", 36, 37),
        ("weekday nights", 60, 61),
        ("weekly", 252, 253),
    ],
)
def test_how_many_hours_of_silence_it_takes(feed, quiet, alarmed):
    times = arrivals(feed, MONDAY + timedelta(weeks=5, hours=23))
    assert [overdue(times, times[-1] + hours * HOUR) for hours in (quiet, alarmed)] == [False, True]


def test_a_long_weekend_is_no_alarm_and_an_old_outage_no_excuse():
    tuesday_morning = MONDAY + timedelta(weeks=5, days=1, hours=9)
    assert not overdue(arrivals("office hours", MONDAY + timedelta(weeks=5)), tuesday_morning)
    times = arrivals("round the clock", tuesday_morning)
    assert overdue(times[:100] + times[200:], tuesday_morning + 7 * HOUR)


def standing():
    feeds.watch_feeds()
    return list(Alert.objects.standing().filter(kind__endswith="stopped").values_list("kind", flat=True))


def test_predictions_stop_and_resume(pipeline, clock, signed_in):
    for _ in range(16):
        clock.shift(timedelta(days=1))
        predict(pipeline, [prediction()])
    settle(pipeline)
    clock.shift(30 * HOUR)
    assert standing() == []
    clock.shift(7 * HOUR)
    assert standing() == standing() == ["predictions_stopped"]
    assert (
        "chart-plot" in signed_in().get(Alert.objects.get(kind="predictions_stopped").get_absolute_url()).text
    )
    assert sum(valid(arrivals_chart(pipeline, days_ago(0), 90)).data[0].y) == 16
    predict(pipeline, [prediction()])
    assert standing() == []


def test_a_quiet_pipeline_costs_nothing_until_it_is_due(pipeline, clock, django_assert_num_queries):
    predict(pipeline, [prediction()])
    clock.shift(timedelta(days=7, hours=22))
    assert standing() == []
    clock.shift(HOUR)
    with django_assert_num_queries(2):
        feeds.watch_feeds()
    clock.shift(2 * HOUR)
    assert standing() == ["predictions_stopped"]


def test_loaded_history_shows_its_weekends(pipeline, clock):
    clock.shift(timedelta(days=2))
    predict(pipeline, [prediction(day=days_ago(age)) for age in range(40) if days_ago(age).weekday() < 5])
    settle(pipeline)
    assert days_ago(0).weekday() == 4
    clock.shift(timedelta(days=4))
    assert standing() == []
    clock.shift(timedelta(days=2))
    assert standing() == ["predictions_stopped"]


def test_audits_stop_while_predictions_go_on(pipeline, clock):
    audited(pipeline, TODAY, 1, 1)
    clock.shift(timedelta(days=14))
    predict(pipeline, [prediction()])
    assert standing() == []
    add_sla(pipeline)
    assert standing() == ["audits_stopped"]
    audited(pipeline, TODAY, 1, 1)
    assert standing() == []


def test_failing_evaluation_alerts_and_clears(pipeline, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(run, "REVIEWS", [lambda lease, changes: 1 / 0])
        for _ in range(watchdog.FAILURES):
            assert not Alert.objects.exists()
            run.evaluate_due()
            watchdog.watch()
            clock.shift(timedelta(seconds=30))
    assert Alert.objects.unresolved().get().kind == "evaluation_failing"
    run.evaluate_due()
    watchdog.watch()
    assert not Alert.objects.unresolved().exists()


def test_overdue_evaluation_alerts_but_not_just_after_a_restart(pipeline, clock):
    clock.shift(HOUR)
    for _ in range(5):
        watchdog.watch()
        assert not Alert.objects.exists()
        clock.shift(timedelta(minutes=1))
    watchdog.watch()
    assert "overdue for 1 pipeline" in Alert.objects.get().summary
    settle(pipeline)
    watchdog.watch()
    assert Alert.objects.get().state == "resolved"


def test_the_banner_needs_no_worker_and_is_for_staff(pipeline, customer, finding, webhook, signed_in, clock):
    watchdog.watch()
    finding()
    assert "needs attention" not in signed_in().get("/staff/alerts/").text
    clock.shift(timedelta(minutes=16))
    text = signed_in().get("/staff/alerts/").text
    assert all(words in text for words in ("not run since 17 June, 12:00", "for 1 pipeline", "for 1 message"))
    assert "needs attention" not in signed_in("customer", customer).get("/customers/acme/").text


def test_the_heartbeat_is_spaced_and_stops_on_trouble(pipeline, clock, settings):
    with Receiver() as server:
        settings.HEARTBEAT_URL = server.url
        for _ in range(8):
            watchdog.watch()
            clock.shift(timedelta(seconds=15))
        clock.shift(timedelta(minutes=15))
        watchdog.watch()
        assert len(server.received) == 2


def test_probes_need_no_token_host_or_tls(db, settings, monkeypatch):
    settings.SECURE_SSL_REDIRECT = True
    client = Client(headers={"Host": "pod.internal"})
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]

    def down(connection):
        raise OperationalError

    monkeypatch.setattr(middleware, "MigrationExecutor", down)
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_metrics_are_for_staff_or_the_operators_token(api, customer, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    settings.METRICS_TOKEN = "scraper"
    assert client.get("/metrics", headers={"Authorization": "Bearer scraper"}).status_code == 200
    replies = [
        api(role, customer if role != "reviewer" else None).get("/metrics")
        for role in ("customer", "ingest", "reviewer")
    ]
    assert [reply.status_code for reply in replies] == [401, 401, 200]


@pytest.fixture
def exposition(pipeline, api):
    add_sla(pipeline), add_sla(pipeline, "empty", document_class="none")
    audited(pipeline, TODAY, 90, 100)
    predict(pipeline, [prediction(day=days_ago(n % 30), features={'a "b"\n': n % 7}) for n in range(600)])
    settle(pipeline)
    watchdog.watch()
    api().get("/api/v1/alerts/")
    return api().get("/metrics").text


def test_metrics_hold_the_figures(exposition):
    samples = [sample for family in text_string_to_metric_families(exposition) for sample in family.samples]

    def values(name, **labels):
        return [s.value for s in samples if s.name == f"assay_{name}" and s.labels.items() >= labels.items()]

    assert values("sla_value") == [0.9] and values("sla_status", status="breached") == [1, 0]
    assert values("alerts", priority="P1", state="open") == [1]
    assert values("drift_level", signal='features.a "b"\n') == [2]  # The audited documents all lack it.
    assert values("request_duration_seconds_count", route="api-alerts", status="2xx")[0] >= 1


def test_promtool_accepts_the_metrics_and_the_example_rules(exposition):
    promtool, rules = need("promtool"), ROOT / "deploy" / "prometheus-rules.yml"
    subprocess.run([promtool, "check", "metrics"], input=exposition, text=True, check=True)
    subprocess.run([promtool, "check", "rules", rules], check=True)
    assert all(f"\n{name}" in exposition for name in re.findall(r"assay_\w+", rules.read_text()))
