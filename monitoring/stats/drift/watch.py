"""Following a signal from date to date: which periods are compared, and when a shift begins and ends."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from enum import StrEnum

from msgspec import Struct, structs

from monitoring.stats.drift.compare import Comparison, compare
from monitoring.stats.drift.deciles import Bucket, week_on_week
from monitoring.stats.drift.levels import Level, Thresholds, worst
from monitoring.stats.drift.series import REFERENCE, AnySeries, Span, Spreads, Volumes

WEEK, MONTH, BASELINE_DAYS = 7, 28, 90
FEWEST_BASELINE_DAYS = 14
# A week with fewer documents proves little, so the last 28 dates are compared as well.
SMALL_WEEK = 500
CLEAR_DAYS = 3
# 52 weeks, so that weekdays line up, and the days taken on either side of last year's period.
YEAR, YEAR_MARGIN = timedelta(364), timedelta(14)
# A pipeline with fewer signals than this gets fewer false alerts, not a laxer test.
FEWEST_SIGNALS = 40
# Windows overlap and a signal's tests overlap, so a year's 365 checks raise about this many checks' alerts.
INDEPENDENT_CHECKS = 225
# How the chance of a false alert is shared out.
WEEK_SHARE, MONTH_SHARE, DECILE_SHARE, VOLUME_SHARE = 0.95, 0.05, 0.1, 0.2


class BaselineKind(StrEnum):
    ROLLING = "rolling"
    PINNED = "pinned"
    TRAINING = "training"
    LAST_YEAR = "last_year"


@dataclass(frozen=True)
class Policy:
    thresholds: Thresholds = field(default_factory=Thresholds)
    kind: BaselineKind = BaselineKind.ROLLING
    pinned: Span | None = None
    normal_since: date | None = None  # a reviewer accepted the state from this date as the new normal
    signals: int = 0  # how many are checked together

    @property
    def chance(self) -> float:
        """How often one check of one signal may be wrong."""
        return self.thresholds.false_alerts_a_year / (INDEPENDENT_CHECKS * max(self.signals, FEWEST_SIGNALS))

    def baseline(self, series: AnySeries, current: Span) -> tuple[Span, bool]:
        """The period to compare with, and whether it has days enough.

        Where the training data or last year lacks the signal, the rolling baseline stands in.
        """
        span = current.before(BASELINE_DAYS)
        if self.normal_since:
            span = Span(max(span.first, self.normal_since), span.last)
        elif self.kind is BaselineKind.PINNED and self.pinned:
            return self.pinned, True
        elif self.kind is BaselineKind.TRAINING and series.days_with_data(REFERENCE):
            return REFERENCE, True
        elif self.kind is BaselineKind.LAST_YEAR:
            last_year = Span(current.first - YEAR - YEAR_MARGIN, current.last - YEAR + YEAR_MARGIN)
            if series.days_with_data(last_year) >= FEWEST_BASELINE_DAYS:
                return last_year, True
        return span, series.days_with_data(span) >= FEWEST_BASELINE_DAYS

    def keeping(self, baseline: Span) -> "Policy":
        if baseline == REFERENCE:
            return replace(self, kind=BaselineKind.TRAINING, normal_since=None)
        return replace(self, kind=BaselineKind.PINNED, pinned=baseline, normal_since=None)

    def needs(self, dates: Span) -> list[Span]:
        """The days whose summaries are read to check these dates."""
        spans = [Span(dates.first - timedelta(MONTH + BASELINE_DAYS), dates.last)]
        if self.kind is BaselineKind.PINNED and self.pinned:
            spans.append(self.pinned)
        elif self.kind is BaselineKind.TRAINING:
            spans.append(REFERENCE)
        elif self.kind is BaselineKind.LAST_YEAR:
            spans.append(
                Span(dates.first - timedelta(MONTH) - YEAR - YEAR_MARGIN, dates.last - YEAR + YEAR_MARGIN)
            )
        return spans


class Look(Struct, array_like=True, gc=False):
    current: Span
    baseline: Span
    result: Comparison

    @property
    def days(self) -> int:
        return (self.current.last - self.current.first).days + 1


class Episode(Struct, array_like=True, frozen=True, gc=False):
    """A run of dates on which something was wrong, up to its third clear day in a row."""

    opened: date
    level: Level  # the worst so far
    baseline: Span | None = None
    clear_days: int = 0
    closed: date | None = None
    began: date | None = None  # the likeliest first day of the shift, which takes some days to prove


class Reading(Struct, array_like=True, gc=False):
    """A signal on one date."""

    week: Look
    month: Look | None = None
    episode: Episode | None = None
    decile: Bucket | None = None  # the bucket that moved most beyond noise
    decile_episode: Episode | None = None

    @property
    def deciding(self) -> Look:
        """The look that gives the level: the week, unless 28 dates show worse."""
        month = self.month
        worse = (
            month
            and month.result.level.drifted
            and month.result.level.severity > self.week.result.level.severity
        )
        return month if month and worse else self.week

    @property
    def level(self) -> Level:
        return self.deciding.result.level

    @property
    def unproven(self) -> bool:
        return self.level is Level.STABLE and any(look.result.unproven for look in self._looks)

    @property
    def clear(self) -> bool | None:
        """Whether the shift is below moderate size; None where there is too little data to say."""
        sizes = {look.result.size for look in self._looks} - {Level.INSUFFICIENT}
        return sizes == {Level.STABLE} if sizes and self.week.result.documents else None

    @property
    def _looks(self) -> list[Look]:
        return [self.week, self.month] if self.month else [self.week]


def is_open(episode: Episode | None) -> bool:
    return episode is not None and episode.closed is None


def check(series: AnySeries, day: date, policy: Policy) -> Reading:
    """The signal on this date against the policy's baseline, knowing nothing of earlier alerts."""
    if isinstance(series, Volumes):
        # Only whole days can be counted, and the date itself may not be over.
        return Reading(_look(series, Span.ending(day - timedelta(1), WEEK), policy, VOLUME_SHARE))
    week = _look(series, Span.ending(day, WEEK), policy, WEEK_SHARE)
    if week.result.documents >= SMALL_WEEK:
        return Reading(week)
    return Reading(week, _look(series, Span.ending(day, MONTH), policy, MONTH_SHARE))


def step(
    series: AnySeries,
    day: date,
    policy: Policy,
    episode: Episode | None = None,
    decile_episode: Episode | None = None,
    deciles: bool = False,
) -> Reading:
    """The signal on this date, given its episodes as they stood the day before."""
    if episode and episode.closed and (day - episode.closed).days > MONTH + BASELINE_DAYS:
        episode = None
    if episode and episode.baseline and not series.days_with_data(episode.baseline):
        episode = None  # its baseline was undone or deleted
    kept = episode.baseline if episode else None
    reading = check(series, day, policy.keeping(kept) if kept and is_open(episode) else policy)
    if kept and not is_open(episode) and reading.level.drifted:
        # The fault is now part of the rolling baseline, and a return to how things were is not drift.
        against_kept = check(series, day, policy.keeping(kept))
        if against_kept.level is Level.STABLE:
            reading = against_kept
    # A day on which nothing arrived is not clear, though its week still has data.
    arrived = series.days_with_data(Span.ending(reading.week.current.last, 1))
    clear = reading.clear if arrived or not reading.clear else None
    reading.episode = advance(episode, day, reading.level, clear, reading.deciding.baseline)
    if reading.episode and reading.episode.began is None:
        reading.episode = structs.replace(reading.episode, began=_beginning(series, reading.deciding, policy))

    if deciles and isinstance(series, Spreads):
        buckets = week_on_week(
            series, Span.ending(day, WEEK), policy.thresholds, policy.chance * DECILE_SHARE
        )
        moved = [bucket for bucket in buckets if bucket.beyond_noise]
        reading.decile = max(moved, key=lambda bucket: abs(bucket.after - bucket.before), default=None)
        earlier = decile_episode if is_open(decile_episode) else None
        level = Level.MODERATE if moved else Level.STABLE
        reading.decile_episode = advance(earlier, day, level, not moved if buckets and arrived else None)
    return reading


def follow(
    series: AnySeries, dates: Iterable[date], policy: Policy, deciles: bool = False
) -> Iterator[Reading]:
    episodes: tuple[Episode | None, Episode | None] = (None, None)
    for day in dates:
        reading = step(series, day, policy, *episodes, deciles=deciles)
        episodes = reading.episode, reading.decile_episode
        yield reading


def advance(
    episode: Episode | None, day: date, level: Level, clear: bool | None, baseline: Span | None = None
) -> Episode | None:
    """The episode after one more date. With too little data it neither counts as clear nor ends the run."""
    if episode is None or episode.closed:
        return Episode(day, level, baseline) if level.drifted else episode
    if clear is None:
        return episode
    clear_days = episode.clear_days + 1 if clear else 0
    return structs.replace(
        episode,
        level=worst(episode.level, level),
        clear_days=clear_days,
        closed=day if clear_days >= CLEAR_DAYS else None,
    )


def _beginning(series: AnySeries, look: Look, policy: Policy) -> date:
    """The day from which on the signal stands out most. A small shift can take weeks to prove."""
    last, baseline = look.current.last, look.baseline

    def contrast(first: date) -> float:
        """About chi-square."""
        before = (
            Span(baseline.first, first - timedelta(1))
            if baseline.first < first <= baseline.last
            else baseline
        )
        result = compare(series, Span(first, last), before, policy.thresholds, 0.0)
        if (moved := result.movement) is None:
            return 0.0
        if isinstance(series, Volumes):
            return (moved.after - moved.before) ** 2 / max(moved.before, 1)
        return (result.psi or 0.0) / (1 / result.documents + 1 / result.base_documents)

    candidates = series.days[series.within(Span.ending(last, MONTH))]
    if isinstance(series, Volumes):  # a day on which nothing came can be the first
        candidates = Span.ending(last, MONTH).dates()
    return max(candidates, key=contrast, default=look.current.first)


def _look(series: AnySeries, current: Span, policy: Policy, share: float) -> Look:
    baseline, enough = policy.baseline(series, current)
    result = compare(series, current, baseline, policy.thresholds, policy.chance * share if enough else 0.0)
    if not enough:
        result.level = result.size = Level.INSUFFICIENT
    return Look(current, baseline, result)
