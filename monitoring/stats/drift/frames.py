"""The same summaries and check for a pandas table, with no server or database."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from monitoring.stats import sketch
from monitoring.stats.drift.levels import Thresholds
from monitoring.stats.drift.series import Spreads
from monitoring.stats.drift.watch import Policy, Reading, check
from monitoring.stats.sketch import Sketch


def check_frame(frame: pd.DataFrame, time: str, thresholds: Thresholds | None = None) -> dict[str, Reading]:
    """Every other column on the last date in the column `time`, against the rolling baseline."""
    by_day = summarise(frame, time)
    last = max(by_day)
    policy = Policy(thresholds or Thresholds(), signals=len(by_day[last]))
    return {
        name: check(Spreads({day: sketches[name] for day, sketches in by_day.items()}), last, policy)
        for name in by_day[last]
    }


def summarise(frame: pd.DataFrame, time: str) -> dict[date, dict[str, Sketch]]:
    """Every other column on each date. Times with a zone are dated in that zone."""
    if frame.empty or frame[time].dtype.kind != "M" or frame[time].hasnans:
        raise ValueError(f"The column {time!r} must hold a datetime in every row: see pandas.to_datetime.")
    days = frame[time].dt.tz_localize(None).to_numpy().astype("datetime64[D]")
    ordinals = days.view(np.int64)
    order = slice(None) if (ordinals[1:] >= ordinals[:-1]).all() else ordinals.argsort()
    starts = np.flatnonzero(np.diff(ordinals[order])) + 1
    by_day: dict[date, dict[str, Sketch]] = {day: {} for day in days[order][np.append(0, starts)].tolist()}
    for name, column in frame.items():
        if name != time:
            for sketches, summary in zip(by_day.values(), _daily(column, order, starts), strict=True):
                sketches[str(name)] = summary
    return by_day


def _daily(column: pd.Series, order: slice | np.ndarray, starts: np.ndarray) -> Iterable[Sketch]:
    if column.dtype.kind in "iuf":
        return map(sketch.of_numbers, np.split(column.to_numpy(float, na_value=np.nan)[order], starts))
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        values = column.where(column.notna(), None).to_numpy()[order]
        return (sketch.of_values(part.tolist()) for part in np.split(values, starts))
    codes, kinds = (
        (column.cat.codes.to_numpy(), column.cat.categories)
        if column.dtype == "category"
        else column.factorize()
    )
    texts = [kind if isinstance(kind, bool | int | float) else str(kind) for kind in kinds.tolist()]
    return (sketch.of_codes(part, texts) for part in np.split(codes[order], starts))
