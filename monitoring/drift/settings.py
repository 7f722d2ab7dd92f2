"""A pipeline's drift settings, and the policy that they make for each signal and date."""

from dataclasses import asdict, fields, replace
from datetime import date, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import log
from monitoring.drift.signals import Signal
from monitoring.models.drift import AcceptedShift, Baseline, DriftSettings
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.levels import Thresholds
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import BaselineKind, Policy

EARLIEST = date(1970, 1, 1)
LONGEST_PINNED = timedelta(days=365)
DEFAULTS: dict[str, float] = asdict(Thresholds())
# By threshold: its name on a page, and the least and greatest value that make sense.
THRESHOLDS = {
    "psi_moderate": ("Moderate from a PSI of", 0.001, 10),
    "psi_major": ("Major above a PSI of", 0.001, 10),
    "ks_moderate": ("Moderate from a KS of", 0.001, 1),
    "ks_major": ("Major above a KS of", 0.001, 1),
    "z_moderate": ("Moderate above a z of", 0.01, 100),
    "rate_moderate_change": ("Moderate from a rate’s relative change of", 0.001, 10),
    "rate_moderate_points": ("… if it also moves by", 0.0001, 1),
    "rate_major_factor": ("Major from a rate’s factor of", 1.01, 100),
    "rate_major_points": ("… if it also moves by at least", 0.0001, 1),
    "new_category_moderate": ("Moderate from a new category’s share of", 0.0001, 1),
    "new_category_major": ("Major from a new category’s share of", 0.0001, 1),
    "decile_change": ("Mark a decile above a relative change of", 0.001, 10),
    "false_alerts_a_year": ("False alerts a year to allow for", 0.01, 500),
}


def settings_of(pipeline: Pipeline) -> DriftSettings:
    return DriftSettings.objects.filter(pipeline=pipeline).first() or DriftSettings(pipeline=pipeline)


class Plan:
    """The policy for each signal and date."""

    def __init__(self, pipeline: Pipeline, thresholds: dict[str, float] | None = None) -> None:
        self.settings = settings = settings_of(pipeline)
        first, last = settings.pinned_from, settings.pinned_to
        self.policy = Policy(
            checked_thresholds(settings.thresholds | (thresholds or {})),
            BaselineKind(settings.baseline),
            Span(first, last) if first and last else None,
        )
        self.accepted = list(pipeline.accepted_shifts.all())

    def on(self, name: str, day: date, signals: int) -> Policy:
        since = [shift.normal_since for shift in self._accepted(name) if shift.accepted_on <= day]
        return replace(self.policy, signals=signals, normal_since=since[-1] if since else None)

    def accepts(self, name: str, day: date) -> bool:
        return any(shift.accepted_on == day for shift in self._accepted(name))

    def ignores(self, name: str) -> bool:
        return name in self.settings.ignored or Signal.named(name).whole in self.settings.ignored

    def _accepted(self, name: str) -> list[AcceptedShift]:
        """What is decided for a field's confidence holds for each of its classes too."""
        return [shift for shift in self.accepted if shift.signal in (name, Signal.named(name).whole)]


def checked_thresholds(given: dict[str, float]) -> Thresholds:
    for name, value in given.items():
        if name not in THRESHOLDS:
            raise ValidationError(f"“{name}” is no threshold. They are: {', '.join(THRESHOLDS)}.")
        _, least, greatest = THRESHOLDS[name]
        if not least <= value <= greatest:
            raise ValidationError(f"{name} must be from {least} to {greatest}.")
    thresholds = Thresholds(**given)
    for moderate in (field.name for field in fields(thresholds) if "moderate" in field.name):
        major = moderate.replace("moderate", "major")
        if getattr(thresholds, moderate) > getattr(thresholds, major, float("inf")):
            raise ValidationError(f"{moderate} can’t be above {major}.")
    return thresholds


@transaction.atomic
def update_settings(pipeline: Pipeline, actor: object, **changes: Any) -> DriftSettings:
    """Thresholds that are not given stay as they are."""
    pipeline.lock()
    settings = settings_of(pipeline)
    before = settings.baseline, settings.pinned_from, settings.pinned_to
    thresholds = asdict(checked_thresholds(settings.thresholds | changes.get("thresholds", {})))
    for name, value in changes.items():
        setattr(settings, name, value)
    settings.thresholds = {name: value for name, value in thresholds.items() if value != DEFAULTS[name]}
    if settings.baseline != Baseline.PINNED:
        if "baseline" not in changes and (changes.get("pinned_from") or changes.get("pinned_to")):
            raise ValidationError({"baseline": "Dates apply only to the baseline “pinned”."})
        settings.pinned_from = settings.pinned_to = None
    settings.validate_constraints()
    _check_baseline(settings)
    if before != (settings.baseline, settings.pinned_from, settings.pinned_to):
        pipeline.accepted_shifts.all().delete()  # they were departures from the old baseline
    log(actor, "drift.settings", f"{pipeline}: changed the drift settings", pipeline.customer, **changes)
    restate(settings)
    return settings


@transaction.atomic
def ignore_signal(pipeline: Pipeline, name: str, actor: object) -> None:
    pipeline.lock()
    update_settings(pipeline, actor, ignored=sorted({*settings_of(pipeline).ignored, name}))


def restate(settings: DriftSettings) -> None:
    """Saves the settings and has every date read again under them. The caller holds the pipeline's lock."""
    settings.revision += 1
    settings.save()
    settings.pipeline.touch()


def _check_baseline(settings: DriftSettings) -> None:
    if settings.baseline == Baseline.TRAINING and not settings.training_rows:
        raise ValidationError({"baseline": "Upload the training data first."})
    first, last = settings.pinned_from, settings.pinned_to
    if first and last:
        if first < EARLIEST or last > settings.pipeline.customer.today():
            raise ValidationError({"pinned_to": "A pinned baseline lies between 1970 and today."})
        if last - first > LONGEST_PINNED:
            raise ValidationError({"pinned_to": "A pinned baseline covers a year at most."})
