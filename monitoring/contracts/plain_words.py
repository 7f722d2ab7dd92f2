"""Terms as a customer would have them explained."""

from datetime import date
from decimal import Decimal

from django.utils.text import get_text_list

from monitoring.models.pipelines import Pipeline
from monitoring.models.sampling import Budgets
from monitoring.models.slas import Basis, Terms, Window

PROMISES = {
    "field_accuracy": "At least {target} of {fields} are correct",
    "document_accuracy": "At least {target} of documents are correct in {every_field}",
    "precision": "At least {target} of {claimed} are right",
    "recall": "At least {target} of {present} are found correctly",
    "f1": "The F1 score of {claimed} is at least {target}",
    "mae": "{Predictions} are off by at most {target} on average",
    "rmse": "{Predictions} have a root mean squared error of at most {target}",
    "overrun_rate": "At most {target} of {predictions} fall short of the true value by more than {limit}",
    "latency_p95": "95% of documents are processed within {target}",
    "error_rate": "At most {target} of documents fail to process",
    "automation_rate": "At least {target} of documents need no human review",
    "complaint_rate": "At most {target} of documents have an error reported by you",
}
OUTCOMES = (
    "A field is an error if its value is wrong, if it was missed, or if a value was given where the "
    "document has none."
)
COUNTING = {
    "field_accuracy": OUTCOMES,
    "document_accuracy": (
        f"One error makes the whole document wrong. {OUTCOMES} A document counts once all of its fields "
        "are audited."
    ),
    "precision": "Precision asks how often an answer that was given is right. What was missed does not lower it.",
    "recall": "Recall asks how much of what was there has been found. Answers given in excess do not lower it.",
    "f1": "The F1 score combines how often an answer is right with how much is found. It is high only if both are.",
    "mae": (
        "The error is the distance between the predicted and the true number, in their own unit. Too "
        "high and too low count alike."
    ),
    "rmse": "Errors are squared before they are averaged, so one large miss counts for more than several small ones.",
    "overrun_rate": (
        "A prediction overruns when the true value exceeds it by more than the limit. Exactly on the "
        "limit is no overrun."
    ),
    "latency_p95": "The figure is the time within which 95 of every 100 documents were processed.",
    "error_rate": "A document counts as failed when the service reported an error for it.",
    "automation_rate": "A document counts as automated when none of its fields was sent to a person.",
    "complaint_rate": "A document counts once, however many of its fields you reported.",
}
BASIS_IN_PROMISE: dict[str, str] = {
    Basis.MODEL: "",
    Basis.AUTO_APPROVED: " where no person reviews the result",
    Basis.DELIVERED: " as delivered, after human review",
}
BASIS_IN_METHOD: dict[str, str] = {
    Basis.MODEL: "The model’s own output is scored, before any person corrects it.",
    Basis.AUTO_APPROVED: (
        "Only fields that were approved automatically are scored. Those sent to a person are left out."
    ),
    Basis.DELIVERED: "The value delivered to you is scored, after any correction by a person.",
}


def commitment(terms: Terms) -> str:
    """The whole promise in one sentence."""
    names = get_text_list([f"“{name}”" for name in terms.fields], "and")
    of_names = f" of {names}" if names else ""
    named_class = terms.positive_class and f"“{terms.positive_class}”"
    promise = PROMISES[terms.metric].format(
        target=terms.target_display,
        limit=f"{(terms.overrun_limit or Decimal(0)).normalize():,f}",
        fields=f"the values{of_names}" if names else "fields",
        every_field=names or "every field",
        claimed=f"the {named_class} answers{of_names}" if named_class else f"the extracted values{of_names}",
        present=f"the true {named_class} cases{of_names}" if named_class else f"the true values{of_names}",
        predictions=f"predictions{of_names}",
        Predictions=f"Predictions{of_names}",
    )
    scope = f", for “{terms.document_class}” documents" if terms.document_class else ""
    return f"{promise}{BASIS_IN_PROMISE[terms.basis]}{scope}, {window(terms)}."


def window(terms: Terms) -> str:
    if terms.window == Window.CALENDAR_MONTH:
        return "in each calendar month"
    return "on each day" if terms.window_days == 1 else f"over the last {terms.window_days} days"


def who_samples(pipeline: Pipeline, first: date, last: date) -> str:
    budgets = Budgets(pipeline)
    changes = (plan.effective_from for plan in budgets.plans if first < plan.effective_from <= last)
    drawn = {bool(budgets.on(day)) for day in (first, *changes)}
    if len(drawn) > 1:
        return "Assay drew the sample at random on some of these days, and we chose it on the others."
    return (
        "Assay draws the sample at random; we cannot choose it." if True in drawn else "We choose the sample."
    )


def method(terms: Terms) -> list[tuple[str, str]]:
    """How the figure is measured, as topics and their explanations."""
    counting = COUNTING[terms.metric]
    if terms.metric.endswith("accuracy"):
        counting += (
            f" A field that is rightly empty {'counts as correct' if terms.score_absent else 'is left out'}."
        )
    if terms.measure.audited:
        pipeline = terms.sla.pipeline
        today = pipeline.customer.today()
        chooser = who_samples(pipeline, terms.window_start(today), today)
        source = (
            "A sample of your documents is checked against the truth. Only these audits count, each weighted by its "
            f"chance of being picked. {chooser} {BASIS_IN_METHOD[terms.basis]}"
        )
    else:
        source = "Every document counts, so this figure needs no audit."
    if terms.window == Window.CALENDAR_MONTH:
        period = (
            "The figure pools all documents of a calendar month, and is provisional until the month closes."
        )
    else:
        period = f"The figure pools all documents processed {window(terms)}, today included."
    late = " A late audit updates the day its document was processed." if terms.measure.audited else ""
    verdict = (
        f"There is a verdict from {terms.min_documents:,} {'audited ' if terms.measure.audited else ''}documents on. "
        "Exactly on the target is met. Figures are rounded against us, so a miss never shows as the target."
    )
    interval = (
        (
            "The range in which the figure for all of your documents very likely lies. The verdict follows "
            "the figure itself."
        )
        if terms.measure.audited
        else "How far the figure could differ by chance alone. The verdict follows the figure itself."
    )
    return [
        ("The source", source),
        ("What counts", counting),
        ("The period", period + late),
        ("The verdict", verdict),
        ("The 95% interval", interval),
    ]


def credit_tiers(terms: Terms) -> list[tuple[str, str]]:
    side = "Below" if terms.measure.higher_is_better else "Above"
    return [
        (f"{side} {terms.measure.plain(Decimal(tier['threshold']))}", f"{tier['percent']}%")
        for tier in terms.credit_tiers
    ]
