from collections.abc import Iterable
from hashlib import blake2b
from zoneinfo import ZoneInfo

import msgspec

from accounts.models import log
from monitoring import bulk
from monitoring.bulk import Among
from monitoring.contracts.pipelines import declared_fields
from monitoring.ingest.records import Batch, Content, PredictionRecord, Refused, RowError
from monitoring.ingest.store.receipt import Receipt, Request
from monitoring.models.pipelines import MAX_FEATURES, MAX_FIELDS, Change, Pipeline
from monitoring.models.predictions import Prediction, decode_content
from monitoring.models.uploads import Upload

_encode = msgspec.json.Encoder(order="deterministic").encode
COLUMNS = "pipeline_id upload_id document day digest body timestamp document_class model_version latency_ms error url"


class Arrival(msgspec.Struct, gc=False):
    row: int
    record: PredictionRecord
    digest: int
    body: bytes
    header: tuple[object, ...]


def store_predictions(
    upload: Upload, batch: Batch[PredictionRecord], request: Request, receipt: Receipt
) -> None:
    pipeline = upload.pipeline
    receipt.reject(batch.errors, request)
    arrivals = _distinct(batch, request, receipt)
    differing = _differing(upload, arrivals, receipt)
    replaced = _replaceable(pipeline, differing, arrivals, request, receipt)
    if not arrivals:
        return
    _learn_names(upload, (arrival.record for arrival in arrivals.values()))
    receipt.updated = len(replaced)
    receipt.created = len(arrivals) - len(replaced)
    if request.dry_run:
        return

    for chunk in bulk.chunks(replaced):
        Prediction.objects.filter(pk__in=[old.pk for old in chunk]).update(replaced_by=upload)
    zone, owners = ZoneInfo(pipeline.state.timezone), (pipeline.pk, upload.pk)
    days = [arrival.record.timestamp.astimezone(zone).date() for arrival in arrivals.values()]
    rows = (
        (
            *owners,
            document,
            day.isoformat(),
            arrival.digest,
            arrival.body.decode(),
            *arrival.header,
        )
        for (document, arrival), day in zip(arrivals.items(), days, strict=True)
    )
    bulk.insert(Prediction, COLUMNS, rows)

    state = pipeline.state
    state.predictions += receipt.created
    state.last_prediction_at = upload.stored_at = upload.received_at
    state.save(update_fields=["predictions", "last_prediction_at", "predicted_fields", "features"])
    for truths in (pipeline.audits, pipeline.corrections):
        # Usually few labels wait for a prediction, and it is quicker to go through those.
        waiting = list(truths.filter(day=None).values_list("document", flat=True)[: len(arrivals)])
        joined = arrivals.keys() & waiting if len(waiting) < len(arrivals) else arrivals.keys()
        if documents := {*joined, *(old.document for old in replaced)}:
            truths.filter(Among("document", documents)).update(stale=True)
    pipeline.touch([*days, *(old.day for old in replaced)], Change.PREDICTIONS)


def _distinct(batch: Batch[PredictionRecord], request: Request, receipt: Receipt) -> dict[str, Arrival]:
    arrivals: dict[str, Arrival] = {}
    errors, disputed = [], set()
    for row, record in zip(batch.rows, batch.records, strict=True):
        body = _encode(Content(record.features, record.fields))
        header = _header(record)
        digest = int.from_bytes(blake2b(_encode(header) + body, digest_size=8).digest(), signed=True)
        first = arrivals.setdefault(record.id, Arrival(row, record, digest, body, header))
        if first.record is record:
            continue
        if first.digest == digest:
            receipt.unchanged += 1
            continue
        message = f"Rows {first.row} and {row} both have the id “{record.id}”, with different content."
        errors += [RowError(first.row, "id", message), RowError(row, "id", message)]
        disputed.add(record.id)
    receipt.reject(errors, request)
    for document in disputed:
        del arrivals[document]
    return arrivals


def _header(of: PredictionRecord | Prediction) -> tuple[object, ...]:
    latency = None if of.latency_ms is None else float(of.latency_ms)
    return bulk.moment(of.timestamp), of.document_class, of.model_version, latency, of.error, of.url


def _differing(upload: Upload, arrivals: dict[str, Arrival], receipt: Receipt) -> list[Prediction]:
    """Takes the retries out of the arrivals, and gives the stored predictions that the rest contradict."""
    current, differing = upload.pipeline.predictions.current(), []
    found = list(current.filter(Among("document", arrivals)).values_list("document", "digest", "upload"))
    digests = {document: digest for document, digest, _ in found}
    suspects = [document for document, digest in digests.items() if digest != arrivals[document].digest]
    for old in current.filter(Among("document", suspects)) if suspects else ():
        # Another file format may spell the same number another way: 2 and 2.0.
        new = arrivals[old.document]
        if (_header(old), old.content) != (new.header, decode_content(new.body)):
            differing.append(old)
            del digests[old.document]
    receipt.unchanged += len(digests)
    for document in digests:
        del arrivals[document]
    upload.rely_on({sender for _, _, sender in found})
    return differing


def _replaceable(
    pipeline: Pipeline,
    differing: list[Prediction],
    arrivals: dict[str, Arrival],
    request: Request,
    receipt: Receipt,
) -> list[Prediction]:
    if not differing:
        return []
    audits = pipeline.audits.filter(Among("document", [old.document for old in differing]))
    audited = set(audits.values_list("document", flat=True))
    errors = []
    for old in differing:
        if objection := _objection(old, old.document in audited, request):
            errors.append(RowError(arrivals.pop(old.document).row, "id", f"“{old.document}” {objection}"))
    receipt.reject(errors, request, status=409)
    if documents := sorted(audited & arrivals.keys()):
        summary = f"{pipeline}: replaced {len(documents):,} audited predictions. Reason: {request.reason}"
        log(request.sender, "prediction.replaced", summary, pipeline.customer, documents=documents)
    return [old for old in differing if old.document in arrivals]


def _objection(old: Prediction, audited: bool, request: Request) -> str | None:
    if not request.replace:
        return "is already stored with other content. Use replace=true to replace it."
    if old.sealed or not old.body:
        return "can't be replaced, since it is past the retention period or has been erased."
    if audited and not (request.may_replace_audited and request.reason.strip()):
        return "is in the audit sample, so only an admin can replace it, and must give a reason."
    return None


def _learn_names(upload: Upload, records: Iterable[PredictionRecord]) -> None:
    pipeline, state = upload.pipeline, upload.pipeline.state
    fields, features = set(upload.fields), set(upload.features)
    for record in records:
        fields.update(record.fields)
        features.update(record.features)
    upload.fields, upload.features = sorted(fields), sorted(features)
    fields, features = fields | set(state.predicted_fields), features | set(state.features)
    for names, noun, limit in (
        (fields | declared_fields(pipeline), "fields", MAX_FIELDS),
        (features, "features", MAX_FEATURES),
    ):
        if len(names) > limit:
            raise Refused(
                f"A pipeline can have at most {limit} {noun}; this upload would make {len(names):,}."
            )
    if len(fields) > len(state.predicted_fields):
        pipeline.audits.filter(unknown_fields__isnull=False).update(stale=True)
    state.predicted_fields, state.features = sorted(fields), sorted(features)
