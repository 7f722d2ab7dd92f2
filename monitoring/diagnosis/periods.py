"""When an alert's change began, and so which two periods are compared."""

from dataclasses import dataclass
from datetime import date, timedelta

from monitoring.diagnosis.measures import Sample
from monitoring.evaluation.figures import Ledger
from monitoring.models.alerts import Alert, AlertKind
from monitoring.models.slas import Terms
from monitoring.outlook import samples
from monitoring.outlook.estimates import scope_of
from monitoring.outlook.forecasts import tallies_shares
from monitoring.stats.causes import first_day_of_change
from monitoring.stats.drift.series import REFERENCE, Span
from monitoring.stats.drift.watch import MONTH, WEEK
from monitoring.stats.estimate import Calibration
from monitoring.stats.trend import DECLINING_Z, splits

BEFORE_DAYS = 56


@dataclass(frozen=True)
class Periods:
    before: Span
    after: Span
    clear_start: bool  # otherwise the division is only a guess

    @classmethod
    def around(cls, start: date, last: date, *, clear_start: bool = True) -> "Periods":
        after = Span(min(start, last), last)
        return cls(after.before(BEFORE_DAYS), after, clear_start)

    @property
    def spans(self) -> list[Span]:
        return [self.before, self.after]


def of_signal(alert: Alert, last: date) -> Periods:
    """Drift has found its own first day, and is compared with the baseline that it opened with."""
    periods = Periods.around(alert.started_on, last)
    if alert.kind == AlertKind.DRIFT and alert.evidence.get("baseline"):
        baseline = Span(*map(date.fromisoformat, alert.evidence["baseline"]))
        if baseline != REFERENCE and baseline.first < periods.after.first:
            before = Span(baseline.first, min(baseline.last, periods.before.last))
            return Periods(before, periods.after, True)
    return periods


def of_sla(alert: Alert, terms: Terms, last: date) -> Periods:
    """The day that best divides the figure's history into better and worse.

    Only the weeks around the alert's own start are searched, so that a recovery does not blur the fall.
    """
    until = min(alert.started_on + timedelta(WEEK), last)
    ledger = Ledger(terms, min(alert.started_on, until), until)
    cuts = splits(ledger.moments(ledger.first, until), share=tallies_shares(terms))
    if cuts and len(cuts.rise):
        worsening = -cuts.rise if terms.measure.higher_is_better else cuts.rise
        if worsening.max() > DECLINING_Z:
            return Periods.around(until - timedelta(int(cuts.age[worsening.argmax()])), last)
    # With no clear start, the later half of the history is compared with the earlier.
    age = min(int(cuts.age[-1]) // 2, MONTH) if cuts else WEEK
    return Periods.around(until - timedelta(age), last, clear_start=False)


def of_estimate(alert: Alert, terms: Terms, calibration: Calibration, last: date) -> Periods:
    """The day from which documents are expected to be less accurate."""
    # Labels may have been loaded long after the fall, and the alert opens only then.
    span = Span.ending(min(alert.started_on, last), 3 * MONTH)
    documents = samples.predicted(terms.sla.pipeline, [span], calibration.audits.fields)
    correct, scored = ((m * scope_of(terms, documents)).sum(axis=1) for m in calibration.expected(documents))
    if day := first_day_of_change(Sample(documents, last).ratio(correct, scored)):
        return Periods.around(date.fromordinal(day), last)
    return Periods.around(span.last - timedelta(WEEK - 1), last, clear_start=False)
