"""Cases that other monitoring tools get wrong."""

from datetime import UTC, date, datetime, timedelta

import pytest

from monitoring.evaluation.figures import Ledger
from tests.factories import add_sla, audited, correct, current, days_ago, label, predict, prediction, settle


def test_a_near_miss_is_breached_and_never_prints_as_the_target(pipeline):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(1), 1899, 1999)
    reading = current(sla)
    assert (reading.status, reading.display, reading.correct, reading.total) == (
        "breached",
        "94.99%",
        1899,
        1999,
    )
    assert reading.margin_display == "−0.01 points"
    assert reading.low < reading.value < 0.95 < reading.high


def test_one_error_never_prints_as_perfect(pipeline):
    sla = add_sla(pipeline)
    names = [f"field{n}" for n in range(100)]
    predict(pipeline, [prediction(str(n), fields=dict.fromkeys(names, "a")) for n in range(250)])
    truths = {str(n): dict.fromkeys(names, "a") for n in range(250)}
    truths["0"]["field0"] = "b"
    label(pipeline, truths)
    reading = current(sla)
    assert (reading.correct, reading.total, reading.display) == (24_999, 25_000, "99.99%")


def test_exactly_on_the_target_is_met(pipeline):
    sla = add_sla(pipeline, target="0.999")
    audited(pipeline, days_ago(0), 999, 1000)
    assert current(sla).status == "met"


def test_counts_are_pooled_rather_than_daily_rates_averaged(pipeline):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(29), 900, 1000)
    for age in range(29):
        audited(pipeline, days_ago(age), 2, 2)
    reading = current(sla)
    assert (reading.correct, reading.total, reading.display) == (958, 1058, "90.54%")


def test_the_window_is_thirty_dates_with_today(pipeline, clock):
    sla = add_sla(pipeline, min_documents=1)
    audited(pipeline, days_ago(30), 0, 5)
    audited(pipeline, days_ago(29), 3, 4)
    assert current(sla).total == 4
    clock.shift(timedelta(days=1))
    assert current(sla).status == "no_data"


def test_predictions_without_labels_are_no_data(pipeline):
    sla = add_sla(pipeline)
    predict(pipeline, [prediction() for _ in range(200)])
    reading = current(sla)
    assert (reading.status, reading.value, reading.display, reading.interval) == ("no_data", None, "", None)


def test_too_few_documents_give_a_value_but_no_verdict(pipeline):
    sla = add_sla(pipeline)
    audited(pipeline, days_ago(0), 10, 99)
    assert (current(sla).status, current(sla).display) == ("insufficient", "10.10%")


def test_an_empty_day_spoils_nothing(pipeline):
    sla = add_sla(pipeline, min_documents=10)
    audited(pipeline, days_ago(2), 9, 10)
    audited(pipeline, days_ago(0), 7, 10)
    assert current(sla).display == "80.00%"
    assert [reading.display for reading in sla.readings.all()] == ["90.00%", "90.00%", "80.00%"]


def test_when_labels_stop_the_figure_rises_goes_stale_and_ends(pipeline, clock):
    sla = add_sla(pipeline)
    for age in range(30):
        audited(pipeline, days_ago(age), 84 if age >= 20 else 99, 100)
    assert (current(sla).display, current(sla).stale) == ("94.00%", False)
    clock.shift(timedelta(days=14))
    assert (current(sla).display, current(sla).stale) == ("99.00%", True)
    clock.shift(timedelta(days=17))
    assert current(sla).status == "no_data"


@pytest.mark.parametrize(("score_absent", "display"), [(False, "80.00%"), (True, "95.00%")])
def test_rightly_absent_fields_count_only_where_agreed(pipeline, score_absent, display):
    sla = add_sla(pipeline, min_documents=1, score_absent=score_absent)
    fields = {f"field{n}": "a" if n < 5 else None for n in range(20)}
    predict(pipeline, [prediction("form", fields=fields)])
    label(pipeline, {"form": fields | {"field0": "b"}})
    assert current(sla).display == display


def test_an_old_file_sent_again_does_not_undo_a_correction(pipeline, clock):
    sla = add_sla(pipeline, min_documents=1)
    predict(pipeline, [prediction("a"), prediction("b")])
    first = {"a": {"total": "10.00"}, "b": {"total": "11.00"}}
    assert label(pipeline, first).created == 2
    assert label(pipeline, first).unchanged == 2
    assert (current(sla).correct, current(sla).total) == (1, 2)
    clock.shift(60)
    assert label(pipeline, {"b": {"total": "10.00"}}).updated == 1
    clock.shift(60)
    again = label(pipeline, first)
    assert (again.unchanged, again.outdated) == (1, 1)
    assert (current(sla).correct, current(sla).total) == (2, 2)
    assert [row.value for row in pipeline.labels.filter(document="b").order_by("id")] == ["11.00", "10.00"]


def test_late_labels_restate_the_past_and_early_ones_wait(pipeline):
    sla = add_sla(pipeline, min_documents=1)
    audited(pipeline, days_ago(20), 1, 1)
    predict(pipeline, [prediction("late", days_ago(18))])
    assert label(pipeline, {"early": {"total": "10.00"}}).pending == 1
    assert current(sla).total == 1

    label(pipeline, {"late": {"total": "other"}})
    predict(pipeline, [prediction("early", days_ago(5))])
    settle(pipeline)
    totals = {reading.date: (reading.correct, reading.total) for reading in sla.readings.all()}
    assert [totals[days_ago(age)] for age in (19, 18, 6, 5, 0)] == [(1, 1), (1, 2), (1, 2), (2, 3), (2, 3)]


def test_wrong_predictions_without_confidence_still_count(pipeline):
    sla = add_sla(pipeline, min_documents=1)
    sure = {"total": {"value": "1", "confidence": 0.9}}
    predict(pipeline, [prediction("sure", fields=sure), prediction("silent", fields={"total": "2"})])
    label(pipeline, {"sure": {"total": "1"}, "silent": {"total": "1"}})
    assert current(sla).display == "50.00%"


def test_json_numbers_and_booleans_equal_their_text(pipeline):
    sla = add_sla(pipeline, min_documents=1)
    predict(pipeline, [prediction("a", fields={"x": 1, "y": 2.0, "z": True})])
    label(pipeline, {"a": {"x": "1", "y": "2", "z": "true"}})
    assert (current(sla).correct, current(sla).total) == (3, 3)


def test_ids_that_look_alike_are_different_documents(pipeline):
    sla = add_sla(pipeline, min_documents=1)
    ids = ["007", "7", "7.0", "9007199254740992", "9007199254740993"]
    predict(pipeline, [prediction(id, fields={"total": id}) for id in ids])
    label(pipeline, {id: {"total": id} for id in ids})
    assert (current(sla).documents, current(sla).correct) == (5, 5)


def test_a_month_is_cut_in_the_customers_zone(pipeline, customer):
    sla = add_sla(pipeline, min_documents=1, window="calendar_month")
    for moment in ((2, 28, 23, 30), (3, 31, 21, 59, 59), (3, 31, 22)):
        audited(pipeline, datetime(2026, *moment, tzinfo=UTC), 1, 1)
    settle(pipeline)
    assert sla.readings.get(date=date(2026, 2, 28)).documents == 1

    customer.timezone = "Europe/Berlin"
    customer.save()
    settle(pipeline)
    months = sla.readings.filter(date__in=[date(2026, 2, 28), date(2026, 3, 31), date(2026, 4, 30)])
    assert [(reading.date.month, reading.documents) for reading in months] == [(3, 2), (4, 1)]
    assert pipeline.audits.get(timestamp__month=2).day == date(2026, 3, 1)


def test_a_calendar_month_breaches_only_once_it_has_closed(pipeline, clock):
    sla = add_sla(pipeline, window="calendar_month")
    audited(pipeline, days_ago(3), 80, 100)
    clock.move_to(datetime(2026, 6, 30, 23, tzinfo=UTC))
    assert (current(sla).status, current(sla).provisional) == ("at_risk", True)
    clock.shift(timedelta(hours=2))
    assert current(sla).status == "no_data"
    closed = sla.readings.get(date=date(2026, 6, 30))
    assert (closed.status, closed.provisional) == ("breached", False)


def test_a_doubled_error_breaches_a_three_day_mae_on_the_third_day(pipeline):
    sla = add_sla(pipeline, target="4", metric="mae", window_days=3)
    for day in range(1, 11):
        error = "2.0" if day < 8 else "4.4"
        orders = [prediction(day=days_ago(10 - day), fields={"minutes": 0}) for _ in range(400)]
        predict(pipeline, orders)
        label(pipeline, {order.id: {"minutes": "-"[: n % 2] + error} for n, order in enumerate(orders)})
    settle(pipeline)
    readings = list(sla.readings.all())
    assert [reading.display for reading in readings[6:]] == ["2.00", "2.80", "3.60", "4.40"]
    assert [reading.status == "breached" for reading in readings] == [False] * 9 + [True]


def test_corrections_never_enter_the_sample(pipeline):
    sla = add_sla(pipeline, min_documents=1)
    right, wrong = audited(pipeline, days_ago(0), 1, 2)
    predict(pipeline, [prediction("reviewed"), prediction("reported")])
    correct(pipeline, {"reviewed": {"total": "1"}, wrong: {"total": "99.00"}})
    correct(pipeline, {"reported": {"total": "1"}, right: {"total": "1"}}, source="customer")
    reading = current(sla)
    assert (reading.correct, reading.total) == (1, 2)
    [total] = Ledger(reading.terms, reading.date, reading.date).by_field(reading.date, reading.date)
    assert (total.field, total.correct, total.total) == ("total", 1, 2)
