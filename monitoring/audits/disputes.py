"""How customers take part: they report wrong values and dispute audit labels."""

from collections.abc import Mapping

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.timezone import now

from accounts.models import log
from monitoring.audits.documents import record
from monitoring.audits.findings import Finding, Findings
from monitoring.ingest.records import Value
from monitoring.models.disputes import Dispute, DisputeState
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Correction, Prediction, Source
from monitoring.models.slas import Sla
from monitoring.stats.matching import is_absent


def reports(pipeline: Pipeline) -> QuerySet[Correction]:
    return pipeline.corrections.filter(source=Source.CUSTOMER)


def audited_slas(slas: QuerySet[Sla]) -> list[Sla]:
    """Those whose audits their customer may see."""
    shown = (
        slas.filter(internal=False)
        .select_related("pipeline__customer", "pipeline__state")
        .prefetch_related("versions")
    )
    return [sla for sla in shown if any(terms.measure.audited for terms in sla.versions.all())]


@transaction.atomic
def report(pipeline: Pipeline, document: str, field: str, value: Value, *, actor: object) -> Correction:
    """A correction from the customer. It feeds outcome drift and never the sample."""
    pipeline.lock()
    _prediction(pipeline, document)
    value = None if is_absent(value) else value
    earlier = reports(pipeline).filter(document=document, field=field)
    latest = earlier.order_by("labelled_at", "id").last()
    if latest and latest.value == value:
        return latest
    record(
        pipeline,
        document,
        {field: value},
        actor=actor,
        why="Customer's report",
        source=Source.CUSTOMER,
        final=True,
    )
    return earlier.latest("id")


def disputable(pipeline: Pipeline, document: str, field: str) -> Finding | None:
    """The audit of this field, if it stands behind a figure that the customer sees."""
    day = pipeline.audits.filter(document=document).values_list("day", flat=True).first()
    if day is None or not field:
        return None
    # Terms apply to a whole window, so a document may count under several versions.
    for terms in (terms for sla in audited_slas(pipeline.slas.all()) for terms in sla.versions.all()):
        findings = Findings(pipeline, day, day, terms)
        if outcomes := list(findings.listed(field, document=document)):
            return findings.with_values(outcomes)[0]
    return None


@transaction.atomic
def raise_dispute(
    pipeline: Pipeline, document: str, field: str, value: Value, reason: str, *, actor: object
) -> Dispute:
    pipeline.lock()
    _prediction(pipeline, document)
    finding = disputable(pipeline, document, field)
    if finding is None:
        raise ValidationError(
            {"field": f"“{field}” of “{document}” is not among the audits behind your figures."}
        )
    value = None if is_absent(value) else value
    if value == finding.true_value:
        raise ValidationError({"value": "This is the value that the audit found."})
    if pipeline.disputes.filter(document=document, field=field, state=DisputeState.OPEN).exists():
        raise ValidationError({"field": "This audit is disputed already, and waits for a ruling."})
    values = _encoded({"audited": finding.true_value, "claimed": value})
    dispute = pipeline.disputes.create(
        document=document, field=field, reason=reason, values_json=values, raised_by=str(actor)
    )
    log(
        actor,
        "dispute.raised",
        f"{pipeline}: disputed {field} of {document}",
        pipeline.customer,
        dispute=dispute.pk,
    )
    return dispute


@transaction.atomic
def rule(
    dispute: Dispute,
    state: str,
    ruling: str,
    *,
    actor: object,
    value: Value | msgspec.UnsetType = msgspec.UNSET,
) -> None:
    """Upholding a dispute changes the label: to the customer's value, unless another is given."""
    pipeline = dispute.pipeline
    pipeline.lock()
    dispute.refresh_from_db()
    if dispute.state != DisputeState.OPEN:
        raise ValidationError(f"This dispute was {dispute.state} already.")
    if state == DisputeState.UPHELD:
        _prediction(pipeline, dispute.document)
        ruled = dispute.values.get("claimed") if value is msgspec.UNSET else value
        record(
            pipeline,
            dispute.document,
            {dispute.field: ruled},
            actor=actor,
            why=f"Dispute {dispute.pk} upheld",
            final=True,
        )
        dispute.values_json = _encoded(dispute.values | {"ruled": ruled})
    dispute.state, dispute.ruling, dispute.ruled_by, dispute.ruled_at = state, ruling, str(actor), now()
    dispute.save()
    summary = f"{pipeline}: {state} the dispute of {dispute.field} of {dispute.document}"
    log(actor, f"dispute.{state}", summary, pipeline.customer, dispute=dispute.pk)


def _encoded(values: Mapping[str, Value]) -> str:
    return msgspec.json.encode(values).decode()


def _prediction(pipeline: Pipeline, document: str) -> Prediction:
    prediction = pipeline.predictions.current().filter(document=document).first()
    if prediction is None:
        raise ValidationError({"id": f"{pipeline} has no document with the id “{document}”."})
    if not prediction.body:
        raise ValidationError({"id": f"The values of “{document}” have been erased."})
    return prediction
