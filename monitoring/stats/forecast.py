"""When will an SLA figure cross its target, if audits keep coming at today's pace and today's level?

Much of the answer is already known: the days that are about to leave the window are in hand.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from monitoring.stats.intervals import Moments, mean_interval, share_interval
from monitoring.stats.trend import LONGEST_RUN, X, Y, latest_change

SETTLING_DAYS = 7  # labels for the last week are still arriving, so it understates the pace
PACE_DAYS = 28
SILENT_DAYS = 14  # with no audited prediction this recent, there is no level to carry forward


@dataclass(frozen=True)
class Forecast:
    level: float  # of the audits since `since`, assumed to hold
    since: date
    documents: int  # behind `level`
    until: date  # the last date looked at
    value_then: float
    breach_on: date | None = None
    recovery_on: date | None = None
    # The same date with the level at either end of its interval; `latest` is None if it may never come.
    earliest: date | None = None
    latest: date | None = None


def forecast(
    days: np.ndarray,
    today: date,
    *,
    target: float,
    higher_is_better: bool,
    share: bool,
    window_days: int,
    breached: bool,
    closes_on: date | None = None,
) -> Forecast | None:
    """Carry the window forward a day at a time.

    `days` holds the Moments of consecutive dates ending today, of which the last `window_days` are in the
    window. A calendar window, which has a `closes_on`, loses no days and is breached only when it closes.
    """
    horizon = (closes_on - today).days if closes_on else window_days
    if not days[-SILENT_DAYS:, X].any():
        return None
    start = latest_change(days, share=share) or max(len(days) - LONGEST_RUN, 0)
    recent = Moments(*days[start:].sum(axis=0).tolist())

    window = np.pad(days[-window_days:, [Y, X]], ((max(window_days - len(days), 0), 0), (0, 0)))
    ahead = np.arange(horizon + 1)
    from_each_day_on = np.vstack([window[::-1].cumsum(axis=0)[::-1], [0, 0]])
    kept_y, kept_x = from_each_day_on[0 * ahead if closes_on else ahead].T
    if not kept_x[0]:
        return None
    # Late labels fill the last few days while the newest days stay unfilled, so a day adds one day's audits.
    added_x = ahead * _pace(days[:, X])

    def path(level: float) -> np.ndarray:
        return (kept_y + level * added_x) / (kept_x + added_x)

    def crossing(level: float) -> date | None:
        wrong = (target - path(level)) * (1 if higher_is_better else -1) > 1e-12
        if closes_on:
            return closes_on if wrong[-1] else None
        changed = np.flatnonzero(wrong[1:] != breached) + 1
        return today + timedelta(int(changed[0])) if len(changed) else None

    likely = crossing(recent.value)
    ends = [crossing(level) for level in (share_interval if share else mean_interval)(recent)]
    dates = [day for day in (likely, *ends) if day]
    return Forecast(
        level=recent.value,
        since=today - timedelta(len(days) - 1 - start - int(np.flatnonzero(days[start:, X])[0])),
        documents=int(recent.documents),
        until=today + timedelta(horizon),
        value_then=float(path(recent.value)[-1]),
        breach_on=None if breached else likely,
        recovery_on=likely if breached else None,
        earliest=min(dates, default=None),
        latest=max(dates) if all(ends) else None,
    )


def _pace(audited: np.ndarray) -> float:
    """How much is audited for a usual day, once its labels are all in."""
    audited = np.trim_zeros(audited, "f")
    settled = audited[-SETTLING_DAYS - PACE_DAYS : -SETTLING_DAYS]
    return float((settled if len(settled) >= SETTLING_DAYS and settled.any() else audited).mean())
