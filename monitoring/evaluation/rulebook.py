from collections import defaultdict
from datetime import date
from decimal import Decimal

from monitoring.ingest.records import Value
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Prediction
from monitoring.models.slas import Terms
from monitoring.stats.matching import DEFAULT_RULE, Rule, fold, is_absent, parse_rule
from monitoring.stats.tally import EXACT

# Far beyond any target, and small enough that its powers stay finite.
LARGEST_ERROR = Decimal(10) ** 18


class Rulebook:
    """Everything agreed for a pipeline that bears on judging one document."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._rules: dict[str, list[tuple[date, Rule]]] = defaultdict(list)
        for version in pipeline.match_rules.order_by("-effective_from"):
            self._rules[version.field].append((version.effective_from, parse_rule(version.rule)))
        self.known_fields = {*self._rules, *pipeline.state.predicted_fields}
        self._exclusions = list(pipeline.exclusions.all())
        all_terms = list(Terms.objects.filter(sla__pipeline=pipeline))
        self._classes = {terms.positive_class for terms in all_terms} - {""}
        self._measured = {
            field
            for terms in all_terms
            if terms.measure.numeric
            for field in terms.fields or self.known_fields
        }

    def rule(self, field: str, day: date) -> Rule:
        return next((rule for start, rule in self._rules.get(field, ()) if start <= day), DEFAULT_RULE)

    def declared(self, day: date) -> set[str]:
        return {field for field, versions in self._rules.items() if versions[-1][0] <= day}

    def error(self, field: str, rule: Rule, predicted: Value, true: Value) -> str:
        if (
            field not in self._measured
            or (a := rule.number(true)) is None
            or (b := rule.number(predicted)) is None
        ):
            return ""
        return str(max(-LARGEST_ERROR, min(EXACT.subtract(a, b), LARGEST_ERROR)))

    def named_class(self, value: Value) -> str:
        if not self._classes or is_absent(value):
            return ""
        return next((fold(name) for name in sorted(self._classes) if DEFAULT_RULE.same(value, name)), "")

    def excludes(self, prediction: Prediction, features: dict[str, Value]) -> bool:
        return any(
            exclusion.covers(prediction.day, prediction.document_class)
            and (not exclusion.feature or _has(features.get(exclusion.feature), exclusion.feature_value))
            for exclusion in self._exclusions
        )

    def excludes_erased(self, prediction: Prediction, was_excluded: bool) -> bool:
        """Its features are gone, so an exclusion by feature can only keep it out."""
        return any(
            exclusion.covers(prediction.day, prediction.document_class)
            and (was_excluded or not exclusion.feature)
            for exclusion in self._exclusions
        )


def _has(value: Value, wanted: str) -> bool:
    return value is not None and DEFAULT_RULE.same(value, wanted)
