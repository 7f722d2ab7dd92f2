from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from monitoring.stats import sketch
from monitoring.stats.drift.frames import check_frame, summarise


def test_a_frame_gives_the_same_summaries_as_its_values():
    columns = {
        "n": [2.5, None, 1, 1],
        "t": ["a", "b", None, "a"],
        "c": ["a", None, "b", "a"],
        "b": [True, False] * 2,
        "mix": [1, "x", None, 2],
    }
    times = pd.to_datetime(["2026-03-02 00:10", "2026-03-01 23:50"] * 2).tz_localize("Europe/Berlin")
    by_day = summarise(pd.DataFrame(columns).astype({"c": "category"}).assign(at=times), "at")
    assert by_day == {
        date(2026, 3, 1): {name: sketch.of_values(items[1::2]) for name, items in columns.items()},
        date(2026, 3, 2): {name: sketch.of_values(items[::2]) for name, items in columns.items()},
    }


def test_only_the_shifted_column_has_drifted():
    rng, days = np.random.default_rng(1), np.arange(40).repeat(100)
    moved = rng.normal(days >= 33)
    frame = pd.DataFrame({"at": pd.to_datetime(days, unit="D"), "moved": moved, "still": rng.random(4000)})
    found = check_frame(frame.sample(frac=1, random_state=1), "at")
    assert {name: reading.level for name, reading in found.items()} == {"moved": "major", "still": "stable"}
    assert found["moved"].week.result.ks == pytest.approx(stats.ks_2samp(moved[:3300], moved[3300:])[0])


@pytest.mark.parametrize("times", [["2026-03-01"], pd.to_datetime(["2026-03-01", None]), pd.to_datetime([])])
def test_a_row_without_a_time_is_refused(times):
    with pytest.raises(ValueError, match="datetime in every row"):
        check_frame(pd.DataFrame({"at": times, "x": 1}), "at")
