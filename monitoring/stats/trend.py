"""Is an SLA figure getting worse beyond noise? Every recent day is tried as the start of a decline."""

from typing import NamedTuple

import numpy as np

from monitoring.stats.intervals import Moments, mean_trials, share_trials

HISTORY_DAYS = 90
LONGEST_RUN = 30  # audited days
RECENT_DAYS = 7  # audited days
FEWEST_BEFORE = 30  # documents to compare a run with
FEWEST_IN_RUN = 10  # documents; one or two ruined ones are no trend

# In standard errors. Both allow for trying many starting days, and for asking again every day.
DECLINING_Z = 2.65
BELOW_Z = 2.8
# Short runs must clear a higher bar, because chance gets many more tries at them in a year.
RUN_BAR = DECLINING_Z + 0.2 * np.log(LONGEST_RUN / np.arange(1, LONGEST_RUN + 1))

DOCUMENTS, Y, X, XX = (Moments._fields.index(name) for name in ("documents", "y", "x", "xx"))


class Trend(NamedTuple):
    declining: bool = False  # the latest days are worse than those before, beyond noise
    recently_below: bool = False  # the latest audited days run on the wrong side of the target
    clearly_below: bool = False  # and they do so beyond noise


class Splits(NamedTuple):
    """Every way to cut the audited days in two. Entry k has the latest k + 1 of them on the recent side."""

    age: np.ndarray  # of the first recent day, in rows before the last
    documents: np.ndarray  # on the recent side
    recent: np.ndarray
    earlier: np.ndarray  # one entry shorter, as is `rise`: the last cut leaves nothing earlier
    noise: np.ndarray  # standard error of `recent`, on the steadied scale
    rise: np.ndarray  # from `earlier` to `recent`, in standard errors


def trend(days: np.ndarray, *, target: float, higher_is_better: bool, share: bool) -> Trend:
    """Judge the Moments of consecutive dates, oldest first, with rows of zeros for dates without audits."""
    cuts = splits(days, share=share)
    if cuts is None:
        return Trend()
    worse = -1 if higher_is_better else 1
    week = min(RECENT_DAYS, len(cuts.age)) - 1
    evidence = worse * cuts.rise[:LONGEST_RUN]
    run = int(evidence.argmax()) if len(evidence) else 0
    declining = (evidence > RUN_BAR[: len(evidence)]).any()
    if declining and run > week:
        # A dip that is over is no decline: the last week must be nearer the bad level than the good.
        declining = worse * (cuts.recent[week] - (cuts.recent[run] + cuts.earlier[run]) / 2) > 0
    latest = min(run, week) if declining else week
    below = worse * (cuts.recent[latest] - target) > 1e-12
    clearly = False
    if below:
        spans = slice(2 * RECENT_DAYS)
        gap = worse * (steadied(cuts.recent[spans], share) - steadied(target, share))
        clearly = ((gap > BELOW_Z * cuts.noise[spans]) & (cuts.documents[spans] >= FEWEST_IN_RUN)).any()
    return Trend(bool(declining), bool(below), bool(clearly))


def latest_change(days: np.ndarray, *, share: bool) -> int | None:
    """The row from which the figure has held its present level, if it ever moved beyond noise."""
    start = None
    while (cuts := splits(days[start:], share=share)) and len(cuts.rise):
        run = int(np.abs(cuts.rise).argmax())
        if abs(cuts.rise[run]) <= RUN_BAR[min(run, LONGEST_RUN - 1)]:
            break
        start = len(days) - 1 - int(cuts.age[run])
    return start


def splits(days: np.ndarray, *, share: bool) -> Splits | None:
    """Compare the two sides of every cut; None when nothing was audited."""
    age = np.flatnonzero(days[::-1, X] > 0)
    if not len(age):
        return None
    daily = days[::-1][age].T
    sums = daily.cumsum(axis=1)
    total = Moments(*sums[:, -1].tolist())
    sampling = _document_variance(total, share)
    wobble = _wobble(steadied(daily[Y] / daily[X], share), sampling * daily[XX] / daily[X] ** 2)
    spread = (sampling * daily[XX] + wobble * daily[X] ** 2).cumsum()

    recent, recent_variance = sums[Y] / sums[X], spread / sums[X] ** 2
    earlier_x = total.x - sums[X, :-1]
    earlier = (total.y - sums[Y, :-1]) / earlier_x
    earlier_variance = (spread[-1] - spread[:-1]) / earlier_x**2
    rise = (steadied(recent[:-1], share) - steadied(earlier, share)) / np.sqrt(
        recent_variance[:-1] + earlier_variance
    )
    documents = sums[DOCUMENTS]
    rise *= (documents[:-1] >= FEWEST_IN_RUN) & (documents[:-1] <= total.documents - FEWEST_BEFORE)
    return Splits(age, documents, recent, earlier, np.sqrt(recent_variance), rise)


def steadied(value: np.ndarray | float, share: bool) -> np.ndarray:
    """A scale on which noise is about symmetric, and about as large at one level as at another."""
    return 2 * np.arcsin(np.sqrt(np.minimum(np.abs(value), 1))) if share else 3 * np.cbrt(value)


def _document_variance(total: Moments, share: bool) -> float:
    """The variance of one document's result, on the steadied scale."""
    documents = total.x**2 / total.xx
    if share:
        return documents / share_trials(total)
    return documents / mean_trials(total) * total.value ** (2 / 3) if total.y > 0 else 1.0


def _wobble(levels: np.ndarray, variances: np.ndarray) -> float:
    """How much the true level varies from day to day, beyond what sampling explains.

    It is read from the steps between neighbouring days, which a slide hardly touches. The largest step is
    left out, since it may be the very fault that is being looked for.
    """
    if len(levels) < RECENT_DAYS:
        return 0.0
    precision = 1 / (variances[1:] + variances[:-1])
    steps = (levels[1:] - levels[:-1]) ** 2 * precision
    return max(float(steps.sum() - steps.max() - (len(steps) - 1)) / (2 * float(precision.sum())), 0.0)
