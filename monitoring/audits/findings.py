"""The errors that audits found, and what confidence says about them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Floor

from monitoring.audits.documents import latest_labels
from monitoring.audits.overturned import ERRORS
from monitoring.evaluation.membership import awaits_labels
from monitoring.evaluation.tallies import sample
from monitoring.ingest.records import Output, Value
from monitoring.models.audits import Audit, Outcome
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Source
from monitoring.models.slas import Basis, Sla, Terms
from monitoring.stats.calibration import Cell
from monitoring.stats.matching import Result

EARLIEST = date(1900, 1, 1)
KINDS = [
    *((kind.value, kind.capitalize()) for kind in (*ERRORS, Result.CORRECT)),
    ("overturned", "Errors later overturned"),
    ("all", "Every audited field"),
]


@dataclass(frozen=True)
class Finding:
    """One audited field with its values, which are None once erased."""

    id: str
    date: date | None
    field: str
    result: str
    value: Value
    true_value: Value
    erased: bool
    excluded: bool
    confidence: float | None
    accepted_by: str


@dataclass
class FieldErrors:
    field: str
    kinds: dict[str, int]
    audited: int = 0
    weight: float = 0
    error_weight: float = 0

    @property
    def error_rate(self) -> float:
        return self.error_weight / self.weight


@dataclass(frozen=True)
class Findings:
    """The audits of some dates: all of a pipeline's or, given terms, those behind an SLA's figure."""

    pipeline: Pipeline
    first: date
    last: date
    terms: Terms | None = None

    @classmethod
    def behind(cls, sla: Sla, first: date | None = None, last: date | None = None) -> "Findings":
        """By default, the window that ends on the last date: today, or the SLA's last."""
        last = min(last or date.max, sla.pipeline.customer.today(), sla.ends_on or date.max)
        terms = sla.terms_on(last)
        return cls(sla.pipeline, first or terms.window_start(max(last, EARLIEST)), last, terms)

    @property
    def delivered(self) -> bool:
        return self.terms is not None and self.terms.basis == Basis.DELIVERED

    @property
    def result(self) -> str:
        return "delivered_result" if self.delivered else "result"

    @property
    def audits(self) -> QuerySet[Audit]:
        audits = sample(self.terms) if self.terms else self.pipeline.audits.filter(in_sample=True)
        if self.terms and not self.terms.measure.audited:
            return audits.none()
        return audits.filter(day__range=(self.first, self.last))

    @cached_property
    def finished(self) -> Q:
        """A half-done audit already counts for terms that name only its finished fields."""
        if not self.terms:
            return Q(outstanding=False)
        begun = self.audits.filter(outstanding=True, labelled_at__isnull=False).values_list(
            "pk", "unanswered", "unlabelled_fields"
        )
        return Q(outstanding=False) | Q(
            pk__in=[pk for pk, *left in begun if not awaits_labels(self.terms, *left)]
        )

    @property
    def outcomes(self) -> QuerySet[Any]:
        outcomes = Outcome.objects.filter(audit__in=self.audits.filter(self.finished))
        if self.terms and self.terms.fields:
            outcomes = outcomes.filter(field__in=self.terms.fields)
        if self.terms and self.terms.basis == Basis.AUTO_APPROVED:
            outcomes = outcomes.filter(routed=False)
        return outcomes.annotate(kind=F(self.result))

    def listed(self, name: str = "", kind: str = "", document: str = "") -> QuerySet[Any]:
        """Errors, unless the kind says otherwise or a document is named. Newest first."""
        wanted = {
            "field": name,
            "kind": "" if kind in ("all", "overturned") else kind,
            "audit__document": document,
        }
        outcomes = self.outcomes.filter(**{key: value for key, value in wanted.items() if value})
        if kind == "overturned":
            was_error = self.pipeline.first_errors.filter(
                document=OuterRef("audit__document"),
                field=OuterRef("field"),
                **{f"{self.result}__in": ERRORS},
            )
            outcomes = outcomes.filter(Exists(was_error)).exclude(kind__in=ERRORS)
        elif not kind and not document:
            outcomes = outcomes.filter(kind__in=ERRORS)
        return outcomes.select_related("audit").order_by("-audit__day", "-audit_id", "field")

    def with_values(self, outcomes: Sequence[Any]) -> list[Finding]:
        documents = {outcome.audit.document for outcome in outcomes}
        labels = latest_labels(self.pipeline, documents)
        predictions = self.pipeline.predictions.current().filter(document__in=documents).exclude(body="")
        outputs = {prediction.document: prediction.content.fields for prediction in predictions}
        fixes = self.pipeline.corrections.filter(
            document__in=documents if self.delivered else (), source=Source.HITL
        )
        delivered = {(fix.document, fix.field): fix.value for fix in fixes.order_by("labelled_at", "id")}
        findings = []
        for outcome in outcomes:
            audit, key = outcome.audit, (outcome.audit.document, outcome.field)
            predicted = outputs.get(audit.document, {}).get(outcome.field, Output()).value
            findings.append(
                Finding(
                    id=audit.document,
                    date=audit.day,
                    field=outcome.field,
                    result=outcome.kind,
                    value=delivered.get(key, predicted),
                    true_value=labels[key].value if key in labels else None,
                    erased=audit.document not in outputs,
                    excluded=audit.excluded,
                    confidence=outcome.confidence,
                    accepted_by=outcome.accepted_by,
                )
            )
        return findings

    def by_field(self) -> list[FieldErrors]:
        """Worst first. Correctly absent fields are left out, as in the figure."""
        fields: dict[str, FieldErrors] = {}
        for name, kind, count, weight in self._weighed(self.outcomes.exclude(kind=Result.ABSENT), "field"):
            errors = fields.setdefault(name, FieldErrors(name, dict.fromkeys(map(str, ERRORS), 0)))
            errors.audited += count
            errors.weight += weight
            if kind in ERRORS:
                errors.kinds[kind] += count
                errors.error_weight += weight
        return sorted(fields.values(), key=lambda errors: (-errors.error_rate, errors.field))

    def by_confidence(self, name: str = "") -> dict[int | None, Cell]:
        """By confidence in whole percent, rounded down."""
        outcomes = self.outcomes.filter(field=name) if name else self.outcomes
        # The nudge keeps 0.29, which is a hair less in binary, out of the step below.
        outcomes = outcomes.annotate(percent=Floor(F("confidence") * 100 + 1e-9))
        cells: dict[int | None, Cell] = defaultdict(Cell)
        for percent, kind, count, weight in self._weighed(outcomes, "percent"):
            cells[None if percent is None else int(percent)].add(Result(kind), count, weight)
        return dict(cells)

    def _weighed(self, outcomes: QuerySet[Any], key: str) -> list[tuple[Any, str, int, float]]:
        """Counts and weights by key and kind. Finished audits stand in for their stratum's outstanding ones."""
        weight = 1 / F("probability")
        strata = self.audits.values_list("stratum").annotate(
            all=Sum(weight), done=Sum(weight, filter=self.finished)
        )
        scale = {stratum: drawn / done for stratum, drawn, done in strata if done}
        if 0 in scale and len(strata) > 1:  # As in the figure, a brought sample stands for its days' volume.
            days = self.pipeline.summaries.filter(day__in=self.audits.filter(stratum=0).values("day"))
            brought = next(drawn for stratum, drawn, _ in strata if not stratum)
            scale[0] *= (days.aggregate(volume=Sum("documents"))["volume"] or brought) / brought
        groups = outcomes.values_list(key, "kind", "audit__stratum").annotate(
            count=Count("id"), weight=Sum(1 / F("audit__probability"))
        )
        return [
            (group, kind, count, total * scale.get(stratum, 1))
            for group, kind, stratum, count, total in groups
        ]
