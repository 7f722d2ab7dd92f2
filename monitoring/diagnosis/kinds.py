"""Telling input drift, output drift, label shift and concept drift apart."""

import numpy as np

from monitoring.diagnosis.case import Case
from monitoring.diagnosis.findings import Kind
from monitoring.diagnosis.measures import Measure
from monitoring.drift import signals
from monitoring.stats.causes import explained_by_mix
from monitoring.stats.documents import categories, is_numeric, numbers

MOSTLY_EXPLAINED = 0.6

MEANING = {
    Kind.INPUT_DRIFT: "The documents coming in have changed.",
    Kind.OUTPUT_DRIFT: (
        "The model’s outputs changed while the recorded inputs did not. "
        "Either the service was changed, or something about the documents that no feature records."
    ),
    Kind.LABEL_SHIFT: (
        "The mix of true values has changed, and the model does as well on each of them as it did before."
    ),
    Kind.CONCEPT_DRIFT: (
        "Accuracy fell while the recorded inputs stayed as they were, and the model shows no sign of doubt: "
        "the right answer for the same input has changed. Check that auditors work as before, then retrain."
    ),
}


def kind_of(case: Case, *, service_changed: bool) -> Kind | None:
    inputs = [measure for measure in case.moved if measure.signal.layer == "input"]
    outputs = [measure for measure in case.moved if measure.signal.layer == "output"]
    truths = [measure for measure in case.moved if measure.signal.aspect == "truth"]
    if any(_mix_explains_all(case, truth.signal.subject, inputs) for truth in truths):
        return Kind.LABEL_SHIFT
    if inputs:
        return Kind.INPUT_DRIFT
    if case.accuracy_moved < 0:
        doubt = any(m.signal.aspect not in ("value", signals.LATENCY) for m in outputs)
        return Kind.OUTPUT_DRIFT if doubt or service_changed else Kind.CONCEPT_DRIFT
    return Kind.OUTPUT_DRIFT if outputs else None


def _mix_explains_all(case: Case, field: str, inputs: list[Measure]) -> bool:
    """Label shift: for any one true value, inputs and accuracy are as they were."""
    values = case.truths[field]
    groups = categories(values)
    if is_numeric(values):
        # True amounts that move while the predicted ones stay are the model falling behind.
        followed = any(measure.signal.name == signals.of_field(field, "value") for measure in case.moved)
        if case.accuracy_moved < 0 and not followed:
            return False
        amounts = numbers(values)
        groups = np.searchsorted(np.nanquantile(amounts, np.linspace(0.1, 0.9, 9)), amounts)
    subjects = {measure.subject for measure in inputs}
    changes = [
        measure for measure in case.audits.of_traits() if measure.subject in subjects and measure.shift
    ]
    if len(changes) < len(subjects):
        return False
    if case.accuracy_moved < 0:
        changes.append(case.accuracy)
    return all(explained_by_mix(measure.ratio, groups) >= MOSTLY_EXPLAINED for measure in changes)
