"""What an audited document adds to a figure under given terms."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from monitoring.models.slas import Basis, Terms
from monitoring.stats.matching import Result, fold
from monitoring.stats.tally import EXACT, Score

NOTHING = Score(0, 0)


class Finding(NamedTuple):
    """An outcome on the basis that the terms name."""

    field: str
    routed: bool
    result: str
    error: str
    predicted_class: str
    true_class: str


def finding_columns(terms: Terms) -> list[str]:
    if terms.basis == Basis.DELIVERED:
        return ["field", "routed", "delivered_result", "delivered_error", "delivered_class", "true_class"]
    return list(Finding._fields)


def in_scope(terms: Terms, finding: Finding) -> bool:
    routed_away = terms.basis == Basis.AUTO_APPROVED and finding.routed
    return not routed_away and (not terms.fields or finding.field in terms.fields)


def field_score(terms: Terms, finding: Finding) -> Score | None:
    """None where a numeric metric meets a value that is missing or no number."""
    if terms.measure.numeric:
        return _numeric_score(terms, finding)
    right = finding.result == Result.CORRECT
    if terms.metric in ("field_accuracy", "document_accuracy"):
        if finding.result != Result.ABSENT:
            return Score(int(right), 1)
        return Score(1, 1) if terms.score_absent else NOTHING
    if terms.positive_class:
        positive = fold(terms.positive_class)
        claimed, present = finding.predicted_class == positive, finding.true_class == positive
        right = claimed and present
    else:
        claimed = finding.result not in (Result.MISSED, Result.ABSENT)
        present = finding.result not in (Result.INVENTED, Result.ABSENT)
    if terms.metric == "f1":
        return Score(2 * right, claimed + present)
    return Score(int(right), int(claimed if terms.metric == "precision" else present))


def _numeric_score(terms: Terms, finding: Finding) -> Score | None:
    if finding.result in (Result.ABSENT, Result.INVENTED):
        return NOTHING
    if not finding.error:
        return None
    error = Decimal(finding.error)
    if terms.metric == "overrun_rate":
        return Score(int(error > (terms.overrun_limit or 0)), 1)
    return Score(error.copy_abs() if terms.metric == "mae" else EXACT.multiply(error, error), 1)


def document_score(terms: Terms, scores: Sequence[Score], complete: bool) -> Score | None:
    """None for document accuracy while a field in scope has no label."""
    y, x = sum(score.y for score in scores), sum(score.x for score in scores)
    if terms.metric != "document_accuracy":
        return Score(y, x)
    return Score(int(y == x), 1) if complete and x else NOTHING if complete else None
