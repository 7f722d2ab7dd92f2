from datetime import timedelta

import pytest
from django.utils.timezone import now

from monitoring.drift import quality, replay, results
from monitoring.drift.alerts import accept_as_normal
from monitoring.drift.changes import version_changes
from monitoring.drift.settings import update_settings
from monitoring.models.outbox import Message
from monitoring.models.pipelines import PipelineState
from tests.drift.feeds import API, blurred, feed, live, signals, usual
from tests.factories import TODAY, days_ago, label, settle


@pytest.fixture
def drifting(pipeline):
    feed(pipeline, 26, 7)
    feed(pipeline, 6, 0, blurred)
    settle(pipeline)
    return pipeline


def standing(pipeline):
    return list(pipeline.alerts.standing().filter(kind__in=["drift", "deciles", "data_quality"]))


def drifted(pipeline):
    stored = [results.decode(row.data) for row in pipeline.drift_readings.filter(latest=True)]
    return {name: found.level for feed in stored for name, found in feed.items() if found.level.drifted}


def test_major_drift_opens_one_alert_that_says_what_moved(drifting, api):
    (alert,) = standing(drifting)
    assert (alert.kind, alert.priority, alert.signals) == ("drift", "P2", ["features.ocr"])
    assert alert.summary == "ocr: the median fell from 0.85 to 0.55 since 11 June."
    found = signals(api("reviewer"))["features.ocr"]
    assert (found["level"], found["ks"], found["n_current"], found["n_baseline"]) == ("major", 1, 84, 240)
    assert signals(api(), f"?date={days_ago(7)}")["features.ocr"]["level"] == "insufficient"
    assert drifted(drifting) == {"features.ocr": "major"}


def test_drift_is_for_staff_and_for_real_dates(drifting, api, customer):
    assert api("customer", customer).get(f"{API}drift/").status_code == 403
    for day in ("0001-01-01", "9999-12-31", "soon"):
        assert api().get(f"{API}drift/?date={day}").status_code == 400
    assert signals(api(), "?date=1999-01-01") == {}


def test_an_open_alert_keeps_its_baseline_while_the_api_rolls_on(drifting, clock, api):
    clock.shift(timedelta(days=130))
    feed(drifting, 129, 0, blurred)
    settle(drifting)
    assert signals(api())["features.ocr"]["level"] == "stable"
    assert [alert.subject for alert in standing(drifting)] == ["features.ocr"]
    assert drifting.alerts.filter(kind="drift").count() == 1


def test_an_alert_clears_after_three_clear_days_but_not_in_silence(drifting, clock):
    clock.shift(timedelta(days=30))
    settle(drifting)
    assert standing(drifting)
    live(drifting, clock, 4)  # the third brings the week to 30 documents, and is the first clear day
    assert "features.ocr" in [alert.subject for alert in standing(drifting)]
    live(drifting, clock, 1)
    assert "features.ocr" not in [alert.subject for alert in standing(drifting)]


def test_history_raises_nothing_for_what_is_over(pipeline):
    feed(pipeline, 75, 50)
    feed(pipeline, 49, 43, blurred)
    feed(pipeline, 42, 0)
    settle(pipeline)
    assert not pipeline.alerts.exists()
    assert not Message.objects.exists()
    history = results.of_signal(pipeline, "features.ocr", (days_ago(89), TODAY))
    assert (history[days_ago(43)].level, history[TODAY].level) == ("major", "stable")


def test_no_reading_outlives_the_days_that_an_erasure_restates(pipeline, clock):
    feed(pipeline, 2, 0)
    settle(pipeline)
    clock.shift(timedelta(days=90))
    settle(pipeline)
    assert pipeline.drift_readings.earliest("date").date == days_ago(90)


def test_half_an_import_raises_nothing(pipeline):
    PipelineState.objects.update(importing_until=now() + timedelta(minutes=5))
    feed(pipeline, 30, 5)
    settle(pipeline)
    assert not pipeline.drift_readings.exists()
    feed(pipeline, 4, 0)
    PipelineState.objects.update(importing_until=now())
    settle(pipeline)
    assert pipeline.drift_readings.filter(feed="predictions").count() == 31
    assert not standing(pipeline)


def test_the_new_normal_ends_the_alert_and_is_watched_in_turn(drifting, clock, api):
    accept_as_normal(standing(drifting)[0], "reviewer")
    settle(drifting)
    assert not standing(drifting)
    clock.shift(timedelta(days=15))
    feed(drifting, 14, 0, blurred)
    settle(drifting)
    assert (signals(api())["features.ocr"]["level"], standing(drifting)) == ("stable", [])
    live(drifting, clock, 4)
    assert [alert.subject for alert in standing(drifting)] == ["features.ocr"]


def test_thresholds_and_ignored_signals_take_effect_at_once(drifting, api):
    update_settings(drifting, "admin", thresholds={"psi_major": 10, "ks_major": 1})
    settle(drifting)
    assert drifted(drifting) == {"features.ocr": "moderate"}
    update_settings(drifting, "admin", ignored=["features.ocr"])
    settle(drifting)
    assert not standing(drifting)
    assert "features.ocr" not in signals(api())


def test_one_bad_signal_stops_no_other(drifting, api, monkeypatch):
    series = replay.History.series
    monkeypatch.setattr(
        replay.History, "series", lambda self, name: series(self, name) if "ocr" in name else 1 / 0
    )
    found = signals(api())
    assert (found["features.ocr"]["level"], found["volume"]["level"]) == ("major", "insufficient")


def test_a_label_leaves_the_readings_of_predictions_alone(pipeline):
    records = feed(pipeline, 5, 0)
    settle(pipeline)
    before = set(pipeline.drift_readings.values_list("id", "feed", "date"))
    label(pipeline, {records[0].id: {"total": "1"}})
    settle(pipeline)
    after = pipeline.drift_readings.exclude(id__in=[row[0] for row in before])
    assert set(after.values_list("feed", "date")) <= {("outcomes", TODAY)}
    assert "accuracy" in results.decode(pipeline.drift_readings.get(feed="outcomes", latest=True).data)


def test_a_decile_that_moves_beyond_noise_is_a_p3(pipeline):
    def confident(low):
        return lambda n: {"fields": {"total": {"value": "1", "confidence": low if n < 5 else 0.95}}}

    update_settings(
        pipeline, "admin", thresholds={"psi_moderate": 10, "psi_major": 10, "ks_moderate": 1, "ks_major": 1}
    )
    feed(pipeline, 25, 7, confident(0.81))
    feed(pipeline, 6, 0, confident(0.79))
    settle(pipeline)
    assert [(alert.kind, alert.priority) for alert in standing(pipeline)] == [("deciles", "P3")]


@pytest.mark.parametrize(
    ("rule", "value", "told"),
    [
        ({"minimum": 0, "maximum": 1}, 97, "12 of 12 values out of range (0 to 1)"),
        ({"minimum": 0}, "high", "12 of 12 values not of the type number"),
        ({"allowed_values": [1, "x"]}, 2, "12 of 12 values not among those allowed"),
        ({"type": "integer"}, 1.5, "12 of 12 values not of the type integer"),
        ({"max_missing": 0.1}, None, "33% missing (the limit is 10%)"),
    ],
)
def test_a_broken_rule_is_a_p2_until_three_clear_days(pipeline, clock, rule, value, told):
    def good(n):
        return {"features": {"x": 1}}

    quality.set_rule(pipeline, "x", "admin", **rule)
    feed(pipeline, 3, 0, good)
    settle(pipeline)
    assert not standing(pipeline)
    live(pipeline, clock, 1, lambda n: {"features": {} if value is None else {"x": value}})
    assert [(alert.priority, alert.summary) for alert in standing(pipeline)] == [
        ("P2", f"x: {told} on 18 June.")
    ]
    live(pipeline, clock, 4 if value is None else 2, good)
    assert standing(pipeline)
    live(pipeline, clock, 1, good)
    assert not standing(pipeline)


def test_model_versions_are_found(pipeline):
    feed(pipeline, 5, 3, lambda n: usual(n) | {"model_version": "v1"})
    feed(pipeline, 2, 0, lambda n: usual(n) | {"model_version": "v2"})
    settle(pipeline)
    assert [(change.day, change.label) for change in pipeline.changes.all()] == [(days_ago(2), "Model: v2")]


def test_a_split_is_one_change_and_a_roll_back_another():
    days = [
        {"a": 9},
        {"a": 5, "b": 4},
        {"a": 4, "b": 5},
        {"a": 5, "b": 4},
        {"b": 9},
        {"a": 9},
        {"a": 99, "c": 1},
    ]
    assert list(version_changes(dict(enumerate(days)))) == [(1, "b"), (5, "a")]
