"""Labels and corrections: rows are only added, and the latest for a field counts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import NamedTuple

import msgspec
from django.db.models import BooleanField, ExpressionWrapper, Q

from accounts.models import log
from monitoring import bulk
from monitoring.audits.plans import PASSED_OVER, passed_over
from monitoring.bulk import Among
from monitoring.contracts.pipelines import declared_fields
from monitoring.ingest.records import MAX_LISTED_ERRORS, Batch, LabelRecord, RowError, Value
from monitoring.ingest.store.receipt import Receipt, Request
from monitoring.models.audits import Audit
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Correction, Label
from monitoring.models.uploads import Kind, Upload

Key = tuple[str, str, str]  # document, field, source
Numbered = tuple[int, LabelRecord]
CHANCE = "inclusion_probability"


class Version(NamedTuple):
    at: datetime
    value_json: str
    probability: float | None
    upload: int


def store_truths(upload: Upload, batch: Batch[LabelRecord], request: Request, receipt: Receipt) -> None:
    pipeline, are_labels = upload.pipeline, upload.kind == Kind.LABELS
    documents = list({record.id for record in batch.records})
    predicted = predicted_documents(pipeline, documents)
    histories = _histories(pipeline, documents, are_labels)
    rows: list[Numbered] = []
    by_key: dict[Key, list[Numbered]] = defaultdict(list)
    for row, record in zip(batch.rows, batch.records, strict=True):
        if predicted.get(record.id):  # A file that is sent again must not bring erased values back.
            receipt.outdate(row, record, "takes no more labels: its values have been erased.")
            continue
        rows.append((row, record))
        by_key[record.id, record.field, "" if are_labels else record.source].append((row, record))

    errors = _unknown_fields(pipeline, rows, predicted) + _unordered(by_key, histories) + _two_chances(rows)
    receipt.reject(batch.errors + errors, request)
    refused = {(error.row, error.field) for error in errors}

    kept: list[tuple[LabelRecord, Version]] = []
    changed, senders = [], set[int]()
    for key, arrivals in by_key.items():
        # Of two values that contradict each other, neither is known to be the right one.
        if refused and any((row, name) in refused for row, _ in arrivals for name in (key[1], CHANCE)):
            continue
        history = histories[key]
        for row, record in sorted(arrivals, key=lambda arrival: arrival[1].labelled_at or upload.received_at):
            # The sender of the last label may have had a clock that runs a little ahead.
            at = record.labelled_at or max([upload.received_at, *(version.at for version in history[-1:])])
            new = Version(at, _json(record.value), record.inclusion_probability, upload.pk)
            effect, keep = _effect(new, record.labelled_at is not None, history)
            if effect == "updated":
                changed.append(key[:2])
            if effect in ("created", "updated") and record.id not in predicted:
                effect = "pending"
            if effect == "outdated":
                receipt.outdate(
                    row, record, "has a later value. To bring this one back, give a later labelled_at."
                )
            else:
                setattr(receipt, effect, getattr(receipt, effect) + 1)
            if keep:
                history.append(new)
                history.sort(key=lambda version: version.at)
                kept.append((record, new))
            else:
                senders.update(version.upload for version in history)
    upload.rely_on(senders)
    if kept and not request.dry_run:
        (_add_labels if are_labels else _add_corrections)(upload, kept)
        pipeline.touch()
    if are_labels and (not_counted := passed_over(pipeline, documents)):
        receipt.not_counted = not_counted
        receipt.notes.append(PASSED_OVER.format(not_counted))
    if changed and are_labels:
        summary = f"{pipeline}: changed {len(changed):,} audit labels in upload {upload.pk}"
        log(request.sender, "label.changed", summary, pipeline.customer, labels=changed[:MAX_LISTED_ERRORS])


def _effect(new: Version, dated: bool, history: list[Version]) -> tuple[str, bool]:
    """What a row does to a field's history, oldest first, and whether it is added to it."""
    if not history:
        return "created", True
    chance = next((version.probability for version in reversed(history) if version.probability), 1)
    current = history[-1]
    same = new.value_json == current.value_json and new.probability in (None, chance)
    seen = [
        version
        for version in history
        if version.value_json == new.value_json and new.probability in (None, version.probability)
    ]
    if not dated:
        return ("unchanged", False) if same else ("outdated", False) if seen else ("updated", True)
    # Every dated row is kept, so that the order in which files arrive makes no difference.
    unseen = all(version.at != new.at for version in seen)
    return "unchanged" if same else "updated" if unseen and new.at >= current.at else "outdated", unseen


def _json(value: Value) -> str:
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return msgspec.json.encode(int(value) if whole else value).decode()  # type: ignore[arg-type]


def predicted_documents(pipeline: Pipeline, documents: Sequence[str]) -> dict[str, bool]:
    """The documents that have a prediction, each with whether its values are gone."""
    current = pipeline.predictions.current().filter(Among("document", documents))
    return dict(current.values_list("document", ExpressionWrapper(Q(body=""), BooleanField())))


def _histories(pipeline: Pipeline, documents: Sequence[str], are_labels: bool) -> dict[Key, list[Version]]:
    histories: dict[Key, list[Version]] = defaultdict(list)
    truths, extra = (pipeline.labels, CHANCE) if are_labels else (pipeline.corrections, "source")
    rows = truths.filter(Among("document", documents)).order_by("labelled_at", "id")
    for document, field, at, value, sender, last in rows.values_list(
        "document", "field", "labelled_at", "value_json", "upload", extra
    ):
        source, probability = ("", last) if are_labels else (last, None)
        histories[document, field, source].append(Version(at, value, probability, sender))
    return histories


def _unknown_fields(pipeline: Pipeline, rows: list[Numbered], predicted: dict[str, bool]) -> list[RowError]:
    known = declared_fields(pipeline) | set(pipeline.state.predicted_fields)
    by_spelling = {name.casefold(): name for name in known}
    messages: dict[str, str] = {}
    errors = []
    for row, record in rows:
        if record.field in known or record.id not in predicted:
            continue
        if record.field not in messages:
            listed = len(messages) < MAX_LISTED_ERRORS
            nearest = get_close_matches(record.field.casefold(), by_spelling, n=1, cutoff=0) if listed else []
            hint = f" The nearest is “{by_spelling[nearest[0]]}”." if nearest else ""
            messages[record.field] = (
                f"The field “{record.field}” is neither declared nor ever predicted.{hint}"
            )
        errors.append(RowError(row, record.field, messages[record.field]))
    return errors


def _unordered(by_key: dict[Key, list[Numbered]], histories: dict[Key, list[Version]]) -> list[RowError]:
    errors = []
    for key, arrivals in by_key.items():
        if len(arrivals) == 1 and key not in histories:
            continue
        what = f"“{key[1]}” of “{key[0]}”"
        stored = {version.at: version.value_json for version in histories[key] if version.value_json}
        all_dated = all(record.labelled_at for _, record in arrivals)
        firsts: dict[datetime | None, Numbered] = {}
        for row, record in arrivals:
            value = _json(record.value)
            first_row, first = firsts.setdefault(record.labelled_at if all_dated else None, (row, record))
            if _json(first.value) != value:
                message = f"Rows {first_row} and {row} give two values for {what}, with no labelled_at to order them."
                errors += [RowError(first_row, key[1], message), RowError(row, key[1], message)]
            elif record.labelled_at and stored.get(record.labelled_at, value) != value:
                message = f"Another value for {what} is stored with the same labelled_at. Give a later one."
                errors.append(RowError(row, key[1], message))
    return errors


def _two_chances(rows: list[Numbered]) -> list[RowError]:
    errors = []
    firsts: dict[tuple[str, datetime | None], Numbered] = {}
    for row, record in rows:
        if record.inclusion_probability is not None:
            first_row, first = firsts.setdefault((record.id, record.labelled_at), (row, record))
            if first.inclusion_probability != record.inclusion_probability:
                message = (
                    f"Rows {first_row} and {row} give “{record.id}” two inclusion probabilities; it has one."
                )
                errors += [RowError(at, CHANCE, message) for at in (first_row, row)]
    return errors


COLUMNS = "pipeline_id upload_id document field value_json labelled_at reviewer"


def _row(upload: Upload, record: LabelRecord, version: Version) -> tuple[object, ...]:
    at = bulk.moment(version.at)
    return upload.pipeline_id, upload.pk, record.id, record.field, version.value_json, at, record.reviewer


def _add_labels(upload: Upload, kept: list[tuple[LabelRecord, Version]]) -> None:
    pipeline = upload.pipeline
    rows = ((*_row(upload, record, version), version.probability) for record, version in kept)
    bulk.insert(Label, f"{COLUMNS} inclusion_probability", rows)
    documents = {record.id for record, _ in kept}
    audits = pipeline.audits.filter(Among("document", documents))
    audits.update(stale=True)
    first_labelled = documents.difference(audits.values_list("document", flat=True))
    bulk.insert_like(Audit(pipeline=pipeline), "document", sorted(first_labelled))
    # Labels that count for nothing must not keep a figure from going stale.
    if passed_over(pipeline, documents) < len(documents):
        pipeline.state.last_label_at = upload.stored_at = upload.received_at
        pipeline.state.save(update_fields=["last_label_at"])


def _add_corrections(upload: Upload, kept: list[tuple[LabelRecord, Version]]) -> None:
    rows = ((*_row(upload, record, version), record.source) for record, version in kept)
    bulk.insert(Correction, f"{COLUMNS} source", rows)
    upload.pipeline.audits.filter(Among("document", {record.id for record, _ in kept})).update(stale=True)
