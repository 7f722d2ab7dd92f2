"""Accuracy without labels: for any dates on request, and for each week in the background."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from django.db.models import Count, F, Max, Q, Sum

from monitoring.evaluation.lease import Changes, Lease
from monitoring.models.audits import Outcome
from monitoring.models.outlook import ESTIMATE_DAYS, Estimate
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Basis, Terms
from monitoring.outlook import samples
from monitoring.outlook.alerts import review_estimate_alerts
from monitoring.stats.documents import Documents, categories
from monitoring.stats.estimate import FEWEST_AUDITS, Calibration, Estimated
from monitoring.stats.matching import Result

CALIBRATION_DAYS = 90
WEEK = timedelta(ESTIMATE_DAYS)
WEEKS_BACK = 8  # a loaded history gets a track record at once, one estimate a week
GROWTH = 0.05  # a live feed is estimated afresh when its week, or its audits, have grown this much
RESTATED_DAYS = 3  # when this many earlier days change at once, history was loaded or rewritten


class NoEstimate(Exception):
    """Says why, in a sentence."""


def calibrate(pipeline: Pipeline, first: date) -> Calibration:
    """Learns from audits of predictions made before a date."""
    audits = samples.audited(pipeline, _calibration_spans(pipeline, first))
    if len(audits) < FEWEST_AUDITS:
        raise NoEstimate(
            f"An estimate needs {FEWEST_AUDITS} audited documents from before its first date; "
            f"there are {len(audits)}."
        )
    if not audits.correct.any():
        raise NoEstimate("No audited value was exactly right, so field accuracy has nothing to go by.")
    return Calibration(audits)


@dataclass
class Estimator:
    """The predictions of some dates, and what audits of earlier predictions say about them."""

    calibration: Calibration
    documents: Documents

    @classmethod
    def of(cls, pipeline: Pipeline, first: date, last: date) -> "Estimator":
        if pipeline.signal_summaries.filter(sealed=True, day__range=(first, last)).exists():
            raise NoEstimate(
                "Some of these dates are past the retention period, and their predictions are gone."
            )
        calibration = calibrate(pipeline, first)
        documents = samples.predicted(pipeline, [(first, last)], calibration.audits.fields)
        if not len(documents):
            raise NoEstimate("These dates have no predictions.")
        return cls(calibration, documents)

    def overall(self) -> Estimated:
        if found := self.calibration.estimate(self.documents):
            return found
        raise NoEstimate("These predictions have none of the fields that were audited.")

    def within(self, terms: Terms) -> dict[str, float] | None:
        """The estimate for an SLA's scope, beside the level that the earlier audits had there."""
        audits = self.calibration.audits
        found = self.calibration.estimate(self.documents, scope_of(terms, self.documents))
        weights = scope_of(terms, audits) * audits.weights[:, None]
        if found is None or not (scored := (weights * audits.scored).sum()):
            return None
        return {**found._asdict(), "before": float((weights * audits.correct).sum() / scored)}


def review_estimates(lease: Lease, changes: Changes) -> None:
    pipeline, today = lease.pipeline, lease.today
    in_force = audited_terms(pipeline, today)
    watched = [terms for terms in in_force if _is_models_accuracy(terms)]
    dates = [today - weeks * WEEK for weeks in range(WEEKS_BACK + 1)]
    earlier = [day for day in changes.audits | changes.predictions if day <= today - WEEK]
    if in_force and all(terms.measure.numeric for terms in in_force):
        due = []  # a regression model is hardly ever exactly right, and nobody asks it to be
    elif len(earlier) >= RESTATED_DAYS:
        due = [day for day in dates if day >= min(earlier)]
    else:
        due = [today] if _outdated(pipeline, today, changes, watched) else []
    for day in due:
        _store(lease, day, watched)
    _check_against_audits(lease, {*changes.audits, *due})
    with lease.transaction():
        review_estimate_alerts(pipeline, today, watched)


def audited_terms(pipeline: Pipeline, today: date) -> list[Terms]:
    slas = pipeline.slas.exclude(ends_on__lt=today).prefetch_related("versions")
    in_force = [sla.terms_on(today) for sla in slas if sla.starts_on <= today]
    return [terms for terms in in_force if terms.measure.audited]


def _is_models_accuracy(terms: Terms) -> bool:
    return terms.metric == "field_accuracy" and terms.basis != Basis.DELIVERED and not terms.score_absent


def scope_of(terms: Terms, documents: Documents) -> np.ndarray:
    """Which fields of which documents count under the terms."""
    scope = ~documents.routed if terms.basis == Basis.AUTO_APPROVED else np.ones_like(documents.routed)
    if terms.fields:
        scope &= np.isin(documents.fields, terms.fields)
    if terms.document_class:
        scope &= (categories(documents.trait("document_class")) == terms.document_class)[:, None]
    return scope


def _calibration_spans(pipeline: Pipeline, first: date) -> list[tuple[date, date]]:
    """The last 90 days with audits, however long ago labels stopped; none if there never were any."""
    last = samples.audit_sample(pipeline).filter(day__lt=first).aggregate(day=Max("day"))["day"]
    return [(date.fromordinal(max(last.toordinal() - CALIBRATION_DAYS + 1, 1)), last)] if last else []


def _counts(pipeline: Pipeline, day: date) -> dict[str, int]:
    """How much there is to estimate, and to learn from."""
    first = day - WEEK + timedelta(1)
    audits = samples.audit_sample(pipeline)
    week = pipeline.summaries.filter(day__range=(first, day))
    return {
        "predictions": week.aggregate(count=Sum("documents", default=0))["count"],
        "calibration_audits": sum(
            audits.filter(day__range=span).count() for span in _calibration_spans(pipeline, first)
        ),
    }


def _outdated(pipeline: Pipeline, today: date, changes: Changes, watched: list[Terms]) -> bool:
    stored = pipeline.estimates.filter(date=today).first()
    if stored is None:
        return (
            changes.new_day or bool(changes.predictions) or min(changes.audits, default=today) <= today - WEEK
        )
    if any(str(terms.pk) not in stored.by_terms for terms in watched):
        return True
    if not changes.predictions and min(changes.audits, default=today) > today - WEEK:
        return False
    growth = {
        name: count / max(getattr(stored, name), 1) - 1 for name, count in _counts(pipeline, today).items()
    }
    replaced = growth["predictions"] <= 0 and max(changes.predictions, default=date.min) > today - WEEK
    return replaced or max(map(abs, growth.values())) >= GROWTH


def _store(lease: Lease, day: date, watched: list[Terms]) -> None:
    pipeline = lease.pipeline
    counts = _counts(pipeline, day)
    try:
        estimator = Estimator.of(pipeline, day - WEEK + timedelta(1), day) if counts["predictions"] else None
        overall = estimator and estimator.overall()
    except NoEstimate:
        estimator = overall = None
    by_terms = {str(terms.pk): estimator.within(terms) for terms in watched} if estimator else {}
    with lease.transaction():
        pipeline.estimates.filter(date=day).delete()
        if overall:
            pipeline.estimates.create(date=day, by_terms=by_terms, **overall._asdict(), **counts)


def _check_against_audits(lease: Lease, days: set[date]) -> None:
    """Writes beside each estimate that covers one of these days what the audits of its week have found."""
    if not days:
        return
    pipeline = lease.pipeline
    estimates = list(pipeline.estimates.filter(date__range=(min(days), max(days) + WEEK - timedelta(1))))
    if not estimates:
        return
    audits = samples.audit_sample(pipeline).filter(day__range=(estimates[0].first_day, estimates[-1].date))
    weight = 1 / F("audit__probability")
    daily = list(
        Outcome.objects.filter(audit__in=audits)
        .exclude(result=Result.ABSENT)
        .values(day=F("audit__day"))
        .annotate(
            correct=Sum(weight, filter=Q(result=Result.CORRECT), default=0.0),
            scored=Sum(weight),
            documents=Count("audit", distinct=True),
        )
    )
    for estimate in estimates:
        week = [row for row in daily if estimate.first_day <= row["day"] <= estimate.date]
        correct, scored, documents = (
            sum(row[key] for row in week) for key in ("correct", "scored", "documents")
        )
        estimate.audited_value, estimate.audited_documents = correct / scored if scored else None, documents
    with lease.transaction():
        Estimate.objects.bulk_update(estimates, ["audited_value", "audited_documents"])
