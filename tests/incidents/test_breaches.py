from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from monitoring.alerting.breaches import first_day_of_breach
from monitoring.models.slas import Reading
from tests.factories import TODAY

DAYS = {
    "B": {"status": "breached", "margin_display": "−1.00 points", "day_documents": 5},
    "G": {"status": "met", "margin_display": "+0.00 points", "day_documents": 5},
    "q": {"status": "met", "margin_display": "+3.00 points", "day_documents": 0},
    "i": {"status": "insufficient", "margin_display": "+3.00 points", "day_documents": 5},
}


@given(st.text("BGGqi", max_size=30))
def test_a_breach_runs_from_the_first_bad_day_after_the_last_three_good_ones(story):
    readings = [Reading(date=TODAY + timedelta(number), **DAYS[day]) for number, day in enumerate(story)]
    telling = {number: day for number, day in enumerate(story) if day in "BG"}
    plain = "".join(telling.values())
    start = plain.find("B", max(plain.rfind("GGG"), 0))
    assert first_day_of_breach(readings) == (None if start < 0 else TODAY + timedelta(list(telling)[start]))
