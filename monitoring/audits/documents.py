"""Everything known of a document, and writing down somebody's word on it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils.timezone import now

from monitoring.contracts.pipelines import declared_fields
from monitoring.ingest.records import Batch, LabelRecord, Output, Refused, Value
from monitoring.ingest.store import Request, store
from monitoring.models.audits import Audit, Outcome
from monitoring.models.disputes import Dispute
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Correction, Label, Prediction
from monitoring.models.uploads import Kind

MOST_FOUND = 1000
SEARCHED_IN_FULL = 20_000


def known_fields(pipeline: Pipeline) -> list[str]:
    return sorted(declared_fields(pipeline) | set(pipeline.state.predicted_fields))


def latest_labels(pipeline: Pipeline, documents: Collection[str]) -> dict[tuple[str, str], Label]:
    labels = pipeline.labels.filter(document__in=documents).order_by("labelled_at", "id")
    return {(label.document, label.field): label for label in labels}


@transaction.atomic
def record(
    pipeline: Pipeline,
    document: str,
    values: Mapping[str, Value],
    *,
    actor: object,
    why: str,
    source: str = "",
    final: bool = False,
) -> None:
    """Stores labels or, with a source, corrections. They are dated, so that they count over any earlier."""
    pipeline.lock()
    earlier = (pipeline.corrections if source else pipeline.labels).filter(document=document)
    latest = earlier.aggregate(at=Max("labelled_at"))["at"]
    at = max(now(), latest + timedelta(microseconds=1)) if latest else now()
    records = [
        LabelRecord(document, name, value, at, str(actor), source=source) for name, value in values.items()
    ]
    batch = Batch(records, list(range(1, len(records) + 1)))
    request = Request(sender=str(actor), name=why, final=final)
    try:
        store(pipeline, Kind.CORRECTIONS if source else Kind.LABELS, batch, request)
    except Refused as refusal:
        raise ValidationError([error.message for error in refusal.errors] or refusal.detail) from None


def change_label(pipeline: Pipeline, document: str, name: str, value: Value, *, actor: object) -> None:
    """Only a label that exists: adding one would let its author choose what is audited."""
    if not pipeline.labels.filter(document=document, field=name).exists():
        raise ValidationError({"field": f"“{name}” has no audit label to change."})
    record(pipeline, document, {name: value}, actor=actor, why="Label changed")


def search(pipeline: Pipeline, text: str = "", day: date | None = None) -> list[int]:
    """Predictions whose id starts with the text, then the latest that hold it anywhere. As row ids."""
    current: QuerySet[Prediction] = pipeline.predictions.current()
    if day:
        current = current.filter(day=day)
    latest = current.order_by("-day", "-id").values_list("id", flat=True)
    if not text:
        return list(latest[:MOST_FOUND])
    # A walk along the index of ids, where LIKE would read every row.
    following = pipeline.predictions.current().filter(document__gte=text).order_by("document")
    by_id = [
        pk
        for pk, document, its_day in following.values_list("id", "document", "day")[:MOST_FOUND]
        if document.startswith(text) and day in (None, its_day)
    ]
    holds = (
        Q(document__icontains=text) | Q(body__icontains=text) | Q(document_class=text) | Q(model_version=text)
    )
    anywhere = Prediction.objects.filter(holds, pk__in=latest[:SEARCHED_IN_FULL]).order_by("-day", "-id")
    return list(dict.fromkeys([*by_id, *anywhere.values_list("id", flat=True)[:MOST_FOUND]]))[:MOST_FOUND]


@dataclass
class FieldView:
    output: Output = field(default_factory=Output)
    label: Label | None = None
    outcome: Outcome | None = None
    corrections: dict[str, Correction] = field(default_factory=dict)


class Event(NamedTuple):
    at: datetime
    kind: str
    row: Prediction | Label | Correction | Dispute


@dataclass
class Dossier:
    id: str
    revisions: list[Prediction]
    labels: list[Label]
    corrections: list[Correction]
    disputes: list[Dispute]
    audit: Audit | None

    @property
    def prediction(self) -> Prediction | None:
        return next((revision for revision in self.revisions if revision.replaced_by_id is None), None)

    @property
    def fields(self) -> dict[str, FieldView]:
        views: dict[str, FieldView] = defaultdict(FieldView)
        for name, output in self.prediction.content.fields.items() if self.prediction else ():
            views[name].output = output
        for label in self.labels:
            views[label.field].label = label
        for correction in self.corrections:
            views[correction.field].corrections[correction.source] = correction
        for outcome in self.audit.outcomes.all() if self.audit else ():
            views[outcome.field].outcome = outcome
        return dict(views)

    @property
    def history(self) -> list[Event]:
        """Newest first."""
        events = [
            *(Event(revision.upload.received_at, "prediction", revision) for revision in self.revisions),
            *(Event(label.labelled_at, "label", label) for label in self.labels),
            *(Event(correction.labelled_at, "correction", correction) for correction in self.corrections),
            *(Event(dispute.raised_at, "dispute", dispute) for dispute in self.disputes),
            *(Event(dispute.ruled_at, "ruling", dispute) for dispute in self.disputes if dispute.ruled_at),
        ]
        return sorted(events, key=lambda event: event.at)[::-1]


def dossier(pipeline: Pipeline, document: str) -> Dossier | None:
    # Two queries, since each has an index of its own.
    revisions = pipeline.predictions.filter(document=document).select_related("upload")
    found = Dossier(
        document,
        [*revisions.filter(replaced_by__isnull=False).order_by("id"), *revisions.filter(replaced_by=None)],
        list(pipeline.labels.filter(document=document).order_by("labelled_at", "id")),
        list(pipeline.corrections.filter(document=document).order_by("labelled_at", "id")),
        list(pipeline.disputes.filter(document=document).order_by("id")),
        pipeline.audits.filter(document=document).first(),
    )
    return found if found.revisions or found.labels or found.corrections else None
