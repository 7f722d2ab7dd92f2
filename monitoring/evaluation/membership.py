"""Whether a document is in the audit sample, and whether its audit is finished."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from monitoring.evaluation.rulebook import Rulebook
from monitoring.models.audits import Audit
from monitoring.models.pipelines import Pipeline
from monitoring.models.sampling import Budgets
from monitoring.models.slas import Terms


class Standing(NamedTuple):
    in_sample: bool
    outstanding: bool
    unanswered: list[str]


class Membership:
    def __init__(self, pipeline: Pipeline) -> None:
        self._budgets, self.rulebook = Budgets(pipeline), Rulebook(pipeline)
        scopes = [
            terms.fields for terms in Terms.objects.filter(sla__pipeline=pipeline) if terms.measure.audited
        ]
        self._named = {field for scope in scopes for field in scope}
        self._any_field = not scopes or not all(scopes)

    def expected(self, day: date, predicted: Collection[str]) -> set[str]:
        """A field that the prediction leaves out is asked for too, or a miss need never be found."""
        return {*predicted, *self.rulebook.declared(day), *self._named}

    def needed(self, fields: Collection[str]) -> set[str]:
        """Those of the fields that some SLA measures."""
        return set(fields) if self._any_field else self._named.intersection(fields)

    def standing(
        self, audit: Audit, day: date, predicted: Collection[str], labelled: Collection[str]
    ) -> Standing:
        """A drawn document waits for all its labels: counting the first would let reviewers choose fields."""
        in_sample = bool(audit.stratum) or not self._budgets.on(day)
        if not (in_sample and audit.drawn):
            return Standing(in_sample, False, [])
        unanswered = sorted(self.expected(day, predicted).difference(labelled))
        return Standing(True, not labelled or bool(self.needed(unanswered)), unanswered)


def awaits_labels(terms: Terms, unanswered: Collection[str], unlabelled: Collection[str]) -> bool:
    """Terms for all fields wait for the predicted and declared ones, not for those that only another SLA names."""
    return any(field in (terms.fields or unlabelled) for field in unanswered)
