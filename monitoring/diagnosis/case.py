"""Everything that one alert's diagnosis looks at, each part read once."""

from collections import defaultdict
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property, partial

import msgspec
import numpy as np
from django.db.models import Sum

from monitoring.diagnosis import periods
from monitoring.diagnosis.measures import Measure, Sample, comparable
from monitoring.drift import signals
from monitoring.drift.signals import Signal
from monitoring.evaluation.tallies import scored_audits
from monitoring.models.alerts import Alert, AlertKind
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Source
from monitoring.models.slas import Terms
from monitoring.outlook import samples
from monitoring.outlook.estimates import NoEstimate, audited_terms, calibrate, scope_of
from monitoring.outlook.forecasts import level_in_words
from monitoring.stats.causes import evidence_bar
from monitoring.stats.documents import categories
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import WEEK
from monitoring.stats.estimate import Calibration
from monitoring.stats.matching import Value

LEAST_SIZE = 0.2  # in standard deviations; a smaller move of some other signal is not worth telling
AUTOMATION = "automation"
SIGNAL_OF_METRIC = {
    "latency_p95": signals.LATENCY,
    "error_rate": signals.ERRORS,
    "complaint_rate": signals.REPORTS,
    "automation_rate": AUTOMATION,
}


class Case:
    def __init__(self, alert: Alert, pipeline: Pipeline) -> None:
        self.alert, self.pipeline = alert, pipeline
        customer = pipeline.customer
        self.last = customer.date_of(alert.cleared_at) if alert.cleared_at else customer.today()
        self.terms = alert.sla.terms_on(self.last) if alert.sla else None
        self.signal = Signal.named(alert.signals[0]) if alert.signals and not alert.sla else None

    @cached_property
    def periods(self) -> periods.Periods:
        if not self.terms:
            return periods.of_signal(self.alert, self.last)
        if self.calibration:
            return periods.of_estimate(self.alert, self.terms, self.calibration, self.last)
        return periods.of_sla(self.alert, self.terms, self.last)

    @cached_property
    def calibration(self) -> Calibration | None:
        if self.alert.kind == AlertKind.ESTIMATE:
            with suppress(NoEstimate):
                return calibrate(self.pipeline, self.alert.started_on - timedelta(WEEK - 1))
        return None

    @cached_property
    def predictions(self) -> Sample:
        fields = self.calibration.audits.fields if self.calibration else self.pipeline.state.predicted_fields
        return Sample(samples.predicted(self.pipeline, self.periods.spans, fields), self.periods.after.first)

    @cached_property
    def audits(self) -> Sample:
        return Sample(samples.audited(self.pipeline, self.periods.spans), self.periods.after.first)

    @cached_property
    def accuracy_terms(self) -> Terms | None:
        """What accuracy means here: the alert's own SLA, else the pipeline's first, else fields being right."""
        if self.terms and self.terms.measure.audited:
            return self.terms
        if self.signal and self.signal.aspect == signals.ACCURACY:
            return None
        return next(iter(audited_terms(self.pipeline, self.last)), None)

    @cached_property
    def accuracy(self) -> Measure:
        documents, terms = self.audits.documents, self.accuracy_terms
        if terms is None:
            counted = np.isin(documents.fields, self._accuracy_fields or documents.fields)
            subject = (
                f"the accuracy of {self._accuracy_fields[0]}" if self._accuracy_fields else "field accuracy"
            )
            return self.audits.by_field(
                signals.ACCURACY, subject, documents.correct & counted, documents.scored & counted
            )
        rows = {name: row for row, name in enumerate(documents.ids)}
        columns = {name: column for column, name in enumerate(documents.fields)}
        whole, by_field = np.zeros((2, len(rows))), np.zeros((2, len(rows), len(columns)))
        for audit in scored_audits(terms, self.periods.before.first, self.last, documents=documents.ids):
            if audit.member.score and not audit.excluded:
                whole[:, rows[audit.document]] = audit.member.score
                for name in audit.member.fields.keys() & columns.keys():
                    by_field[:, rows[audit.document], columns[name]] = audit.member.fields[name]
        name = terms.measure.name
        subject = name if name[1].isdigit() else name.lower()
        measure = self.audits.by_field(signals.ACCURACY, subject, *by_field)
        measure.ratio, measure.show = self.audits.ratio(*whole), partial(level_in_words, terms)
        return measure

    @property
    def _accuracy_fields(self) -> list[str]:
        signal = self.signal
        return [signal.subject] if signal and signal.aspect == signals.ACCURACY and signal.subject else []

    @property
    def accuracy_moved(self) -> int:
        """-1 for worse beyond noise, 1 for better, else 0."""
        shift = self.accuracy.shift
        if shift is None or not shift.beyond_noise:
            return 0
        higher_is_better = self.accuracy_terms.measure.higher_is_better if self.accuracy_terms else True
        return 1 if (shift.z > 0) == higher_is_better else -1

    @cached_property
    def truths(self) -> dict[str, list[Value]]:
        """By field, in the order of the audited sample."""
        documents = self.audits.documents
        labels = self.pipeline.labels.filter(document__in=documents.ids).order_by("labelled_at", "id")
        latest = {
            (id, field): text for id, field, text in labels.values_list("document", "field", "value_json")
        }
        return {
            field: comparable(
                [msgspec.json.decode(latest.get((id, field)) or "null") for id in documents.ids]
            )
            for field in documents.fields
        }

    @cached_property
    def measures(self) -> list[Measure]:
        found = [*self.predictions.of_traits(), *self.predictions.of_outputs()]
        for field, values in self.truths.items():
            found += self.audits.of_values(signals.of_field(field, "truth"), values, is_input=False)
        return found

    @cached_property
    def shifts(self) -> list[Measure]:
        """The measures that moved beyond noise, surest first."""
        bar = evidence_bar(2 * len(self.measures))
        moved = [
            m for m in self.measures if m.shift and abs(m.shift.z) > bar and abs(m.shift.size) >= LEAST_SIZE
        ]
        # The alert's own signal is no lucky find among many, so it needs less proof.
        if self.focus and self.focus is not self.accuracy and self.focus_moved and not self.calibration:
            moved.append(self.focus)
        return sorted(moved, key=lambda measure: -measure.evidence)

    @cached_property
    def moved(self) -> list[Measure]:
        """For each signal that moved, the measure that shows it best."""
        best: dict[str, Measure] = {}
        for measure in self.shifts:
            best.setdefault(measure.signal.name, measure)
        return list(best.values())

    @cached_property
    def focus(self) -> Measure | None:
        """What the alert is about, as something that documents can be blamed for."""
        if self.terms and self.calibration:
            documents = self.predictions.documents
            expected = (m * scope_of(self.terms, documents) for m in self.calibration.expected(documents))
            return self.predictions.by_field(signals.ACCURACY, "estimated field accuracy", *expected)
        if self.terms and not self.terms.measure.audited:
            return self._measure_of(SIGNAL_OF_METRIC[self.terms.metric], self.terms.document_class)
        if self.terms or (self.signal and self.signal.aspect == signals.ACCURACY):
            return self.accuracy
        if self.signal and self.signal.document_class:
            return self._measure_of(
                signals.of_field(self.signal.subject, "confidence"), self.signal.document_class
            )
        return self._measure_of(self.signal.name) if self.signal else None

    @property
    def focus_moved(self) -> bool:
        return bool(self.focus and self.focus.shift and self.focus.shift.beyond_noise)

    @cached_property
    def volumes(self) -> tuple[float, float] | None:
        """Documents a day in each period, over whole days since the pipeline began."""
        before, after = self.periods.spans
        after = Span(after.first, min(after.last, self.pipeline.customer.today() - timedelta(1)))
        summaries = self.pipeline.summaries.filter(day__range=(before.first, after.last))
        counts: dict[date, int] = dict(summaries.values_list("day").annotate(Sum("documents")))
        before = Span(min(counts, default=after.first), before.last)
        if not (before.dates() and after.dates()):
            return None
        earlier, later = (
            float(np.mean([counts.get(day, 0) for day in span.dates()])) for span in (before, after)
        )
        return earlier, later

    def _measure_of(self, name: str, document_class: str = "") -> Measure | None:
        documents = self.predictions.documents
        if name == AUTOMATION:
            automated = ~documents.routed.any(axis=1) & ~np.array(documents.trait(signals.ERRORS), dtype=bool)
            found = [self.predictions.rate(signals.of_field("", "routed"), "the automation rate", automated)]
        elif name in (signals.AGREEMENT, signals.OVERRIDES, signals.REPORTS):
            found = [self._of_corrections(name)]
        else:
            found = [measure for measure in self.measures if measure.signal.name == name]
        if document_class:
            mask = categories(documents.trait(signals.DOCUMENT_CLASS)) == document_class
            subject = f" in {document_class} documents"
            found = [
                Measure(m.signal, m.subject + subject, m.ratio.only(mask), documents, m.show) for m in found
            ]
        return max(found, key=lambda measure: measure.evidence, default=None)

    def _of_corrections(self, name: str) -> Measure:
        ids = self.predictions.documents.ids
        corrections = self.pipeline.corrections.filter(
            document__in=ids, agreed__isnull=False, day__isnull=False
        )
        corrections = corrections.filter(source=Source.CUSTOMER if name == signals.REPORTS else Source.HITL)
        if name == signals.OVERRIDES:
            corrections = corrections.filter(routed=False)
        verdicts = defaultdict(list)
        for document, verdict in corrections.values_list("document", "agreed"):
            verdicts[document].append(bool(verdict))
        agreed, reviewed = (
            np.array([count(verdicts[id]) for id in ids], dtype=float) for count in (sum, len)
        )
        title = Signal.named(name).title
        if name == signals.AGREEMENT:
            return self.predictions.rate(name, title, agreed, reviewed)
        return self.predictions.rate(name, title, agreed < reviewed)
