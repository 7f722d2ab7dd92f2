"""A feed's signals followed over a run of dates. The daily run, the backtest and the API all read here."""

import logging
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import filterfalse

from monitoring.drift.settings import Plan
from monitoring.drift.signals import Signal
from monitoring.drift.summaries import History
from monitoring.models.drift import Feed
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.compare import Comparison
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import WEEK, Episode, Look, Reading, is_open, step

logger = logging.getLogger(__name__)


def replay(
    pipeline: Pipeline,
    feed: Feed,
    dates: Span,
    plan: Plan,
    before: Mapping[str, Reading] | None = None,
    alerted: Mapping[str, Episode] | None = None,
) -> Iterator[tuple[str, dict[date, Reading]]]:
    """Each signal's readings, going on from those `before`.

    An episode that was `alerted` opens on its date and with its baseline, whatever the data says by now.
    """
    before, alerted = before or {}, alerted or {}
    known = {name: reading.episode for name, reading in before.items() if reading.episode} | dict(alerted)
    kept = {episode.baseline for episode in known.values() if episode.baseline}
    history = History(pipeline, feed, [*plan.policy.needs(dates), *kept])
    unfinished = {name for name, episode in known.items() if is_open(episode)}
    for name in filterfalse(plan.ignores, sorted({*history.watched(), *unfinished})):
        try:
            readings = dict(_follow(history, name, dates, plan, before.get(name), alerted.get(name)))
        except Exception:
            logger.exception("Signal %r of pipeline %s could not be read", name, pipeline.pk)
            readings = {day: _unreadable(day, known.get(name)) for day in dates.dates()}
        yield name, readings


def _follow(
    history: History, name: str, dates: Span, plan: Plan, before: Reading | None, alerted: Episode | None
) -> Iterator[tuple[date, Reading]]:
    series, deciles = history.series(name), Signal.named(name).has_deciles
    episode, decile_episode = (before.episode, before.decile_episode) if before else (None, None)
    for day in dates.dates():
        if plan.accepts(name, day):
            episode = None
        if alerted and (day == alerted.opened or (day == dates.first > alerted.opened and not episode)):
            episode = alerted
        reading = step(
            series, day, plan.on(name, day, history.signals_on(day)), episode, decile_episode, deciles
        )
        episode, decile_episode = reading.episode, reading.decile_episode
        yield day, reading


def _unreadable(day: date, episode: Episode | None) -> Reading:
    week = Span.ending(day, WEEK)
    return Reading(Look(week, week, Comparison()), episode=episode)


def compare_on(pipeline: Pipeline, day: date) -> dict[str, Reading]:
    """Every signal on any date against the configured baseline, as if no alert were open."""
    plan = Plan(pipeline)
    found = {
        name: readings[day]
        for feed in Feed
        for name, readings in replay(pipeline, feed, Span(day, day), plan)
    }
    return {name: found[name] for name in sorted(found, key=lambda name: Signal.named(name).order)}
