"""Data-quality rules of a pipeline, checked apart from drift."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import log
from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.drift import signals, words
from monitoring.drift.alerts import CLEARED
from monitoring.drift.summaries import History
from monitoring.models.alerts import AlertKind, Priority
from monitoring.models.drift import Feed, QualityRule
from monitoring.models.pipelines import MAX_FEATURES, Pipeline
from monitoring.stats.drift.rules import Fault, Rule
from monitoring.stats.drift.series import Series, Span
from monitoring.stats.drift.watch import CLEAR_DAYS, MONTH, WEEK, is_open
from monitoring.stats.sketch import POINTS, Sketch, text_of


@dataclass(frozen=True)
class Breach:
    feature: str
    sentence: str
    first_day: date
    last_day: date
    share: float
    over: date | None = None


def episodes(pipeline: Pipeline, dates: Span) -> tuple[list[Breach], set[str]]:
    """Every run of broken days, as it stood when last broken; and the features that have had clear days since."""
    rules = list(pipeline.quality_rules.all())
    if not rules:
        return [], set()
    names = [signals.of_feature(rule.feature) for rule in rules]
    history = History(pipeline, Feed.PREDICTIONS, [Span(dates.before(WEEK).first, dates.last)], names)
    absent = {day: Sketch(missing=volume.documents) for day, volume in history.daily(signals.VOLUME).items()}
    found: list[Breach] = []
    healthy = set()
    for rule, name in zip(rules, names, strict=True):
        series = Series(history.daily(name) or absent)
        runs = list(_breaches(rule, series, dates))
        found += runs
        if runs[-1].over if runs else series.days_with_data(dates) >= CLEAR_DAYS:
            healthy.add(rule.feature)
    return found, healthy


def breaches(pipeline: Pipeline, day: date) -> list[Breach]:
    """The rules that stand broken on a date."""
    return [breach for breach in episodes(pipeline, Span.ending(day, MONTH))[0] if not breach.over]


def update_quality_alerts(pipeline: Pipeline, today: date, found: list[Breach], healthy: set[str]) -> None:
    alerts = set(
        pipeline.alerts.standing().filter(kind=AlertKind.DATA_QUALITY).values_list("subject", flat=True)
    )
    if not alerts and not found:
        return
    ruled = set(pipeline.quality_rules.values_list("feature", flat=True))
    for breach in found:
        if not breach.over and breach.feature in ruled and (today - breach.last_day).days < WEEK:
            raise_alert(
                pipeline,
                AlertKind.DATA_QUALITY,
                breach.feature,
                priority=Priority.P2,
                summary=breach.sentence,
                signals=[signals.of_feature(breach.feature)],
                size=breach.share,
                started_on=breach.first_day,
            )
    for feature in alerts:
        if feature in healthy or feature not in ruled:
            reason = CLEARED if feature in ruled else "The rule was removed."
            clear_alert(pipeline, AlertKind.DATA_QUALITY, feature, reason=reason)


@transaction.atomic
def set_rule(pipeline: Pipeline, feature: str, actor: object, **limits: Any) -> QualityRule:
    """Adds the feature's rule, or replaces it."""
    state = pipeline.lock()
    rule = QualityRule(pipeline=pipeline, feature=feature, **limits)
    if feature not in state.features and feature.removeprefix("features.") in state.features:
        rule.feature = feature.removeprefix("features.")
    pipeline.quality_rules.filter(feature=rule.feature).delete()
    if _rule(rule) == Rule():
        raise ValidationError("A rule needs a type, a range, allowed values or a largest missing share.")
    if len(rule.allowed_values) > POINTS:
        raise ValidationError({"allowed_values": f"A rule can allow {POINTS} values at most."})
    if pipeline.quality_rules.count() >= MAX_FEATURES:
        raise ValidationError(f"A pipeline can have {MAX_FEATURES} rules at most.")
    rule.validate_constraints()
    rule.save()
    log(
        actor,
        "quality_rule.set",
        f"{pipeline}: set the data-quality rule of {rule.feature}",
        pipeline.customer,
        **limits,
    )
    pipeline.touch()
    return rule


@transaction.atomic
def remove_rule(rule: QualityRule, actor: object) -> None:
    pipeline = rule.pipeline
    pipeline.lock()
    rule.delete()
    log(
        actor,
        "quality_rule.removed",
        f"{pipeline}: removed the data-quality rule of {rule.feature}",
        pipeline.customer,
    )
    pipeline.touch()


def _rule(rule: QualityRule) -> Rule:
    return Rule(
        rule.minimum, rule.maximum, frozenset(map(text_of, rule.allowed_values)), rule.max_missing, rule.type
    )


def _breaches(rule: QualityRule, series: Series[Sketch], dates: Span) -> Iterator[Breach]:
    last: tuple[date, list[Fault]] | None = None
    for day, faults, episode in _rule(rule).follow(series, dates):
        last = (day, faults) if faults else last
        if last and episode and (episode.closed == day or (day == dates.last and is_open(episode))):
            broken_on, worst = last[0], max(last[1], key=lambda fault: fault.documents / fault.of)
            told = "; ".join(_told(rule, fault) for fault in last[1])
            sentence = f"{rule.feature}: {told} on {words.day_of(broken_on)}."
            yield Breach(
                rule.feature, sentence, episode.opened, broken_on, worst.documents / worst.of, episode.closed
            )


def _told(rule: QualityRule, fault: Fault) -> str:
    if fault.check == "missing":
        return f"{words.share(fault.documents / fault.of)} missing (the limit is {words.share(rule.max_missing or 0)})"
    if fault.check == "range":
        problem = f"out of range ({rule.range})"
    else:
        problem = (
            "not among those allowed"
            if fault.check == "values"
            else f"not of the type {rule.type or 'number'}"
        )
    # Beyond so many documents, a summary no longer holds each value.
    about = "about " if fault.of > POINTS and fault.check == "range" else ""
    return f"{about}{fault.documents:,} of {fault.of:,} values {problem}"
