"""Takes an upload back. Evaluation then restates whatever followed from it."""

from typing import Any

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils.timezone import now

from accounts.access import Principal
from accounts.models import log
from monitoring.ingest.records import Refused
from monitoring.ingest.store import update_hold
from monitoring.models.pipelines import Change, Pipeline
from monitoring.models.predictions import Correction, Label, Prediction
from monitoring.models.uploads import Kind, Upload, UploadSettings


def dependents(upload: Upload) -> QuerySet[Upload]:
    """Later uploads that repeated or replaced its rows. Undoing it alone would lose what they sent."""
    found, latest = {upload.pk}, {upload.pk}
    while latest:
        relying = Upload.objects.filter(relies_on__in=latest, undone_at=None)
        latest = set(relying.values_list("pk", flat=True)) - found
        found |= latest
    return Upload.objects.filter(pk__in=found - {upload.pk}).order_by("pk")


@transaction.atomic
def undo(upload: Upload, actor: Principal, reason: str = "", with_dependents: bool = False) -> list[Upload]:
    """Gives the uploads that were undone, which is none where that had happened already."""
    pipeline = upload.pipeline
    pipeline.lock()
    upload.refresh_from_db(fields=["undone_at"])
    if upload.undone_at:
        return []
    later = list(dependents(upload))
    if final := next((one for one in (upload, *later) if one.final), None):
        what = "It is" if final is upload else f"Upload {final.pk} relies on it, and is"
        raise Refused(
            f"{what} a customer's report or a ruling on a dispute, which cannot be undone.", status=409
        )
    if later and not with_dependents:
        numbers = ", ".join(str(one.pk) for one in later[:20])
        raise Refused(
            f"Later uploads ({numbers}) repeated or replaced rows of this one. Undo them first, or with it.",
            status=409,
        )
    uploads = [upload, *later]
    if upload.kind == Kind.PREDICTIONS:
        _remove_predictions(pipeline, uploads, may_touch_audited=actor.is_admin and bool(reason.strip()))
    else:
        _remove_truths(pipeline, uploads)
    Upload.objects.filter(pk__in=[one.pk for one in uploads]).update(undone_at=now(), undone_by=str(actor))
    _restore_state(pipeline, uploads)
    for one in reversed(uploads):
        _restore_settings(one)
        summary = f"{pipeline}: undid upload {one.pk} of {one.kind}." + (
            f" Reason: {reason}" if reason else ""
        )
        log(actor, "upload.undone", summary, pipeline.customer, upload=one.pk, counts=one.counts)
    return uploads


def _refuse_if_any(*gone: QuerySet[Any]) -> None:
    if any(rows.exists() for rows in gone):
        message = "Some of its documents are past the retention period or erased, so it cannot be undone."
        raise Refused(message, status=409)


def _remove_predictions(pipeline: Pipeline, uploads: list[Upload], may_touch_audited: bool) -> None:
    added = Prediction.objects.filter(upload__in=uploads)
    replaced = pipeline.predictions.filter(replaced_by__isnull=False, replaced_by__in=uploads)
    _refuse_if_any(*(rows.filter(Q(sealed=True) | Q(body="")) for rows in (added, replaced)))
    audits = pipeline.audits.filter(document__in=added.values("document"))
    # Undoing and sending again would be a way to replace an audited prediction.
    if not may_touch_audited and audits.exists():
        raise Refused(
            "Some of its predictions are in the audit sample, so only an admin can undo it, and must give a reason.",
            status=409,
        )
    audits.update(stale=True)
    pipeline.corrections.filter(document__in=added.values("document")).update(stale=True)
    days = [day for rows in (added, replaced) for day in rows.values_list("day", flat=True).distinct()]
    pipeline.state.predictions -= added.filter(replaced_by=None).count()
    added.delete()
    pipeline.state.predictions += replaced.update(replaced_by=None)
    pipeline.touch(days, Change.PREDICTIONS)


def _remove_truths(pipeline: Pipeline, uploads: list[Upload]) -> None:
    labels, corrections = (
        Label.objects.filter(upload__in=uploads),
        Correction.objects.filter(upload__in=uploads),
    )
    truths = labels if uploads[0].kind == Kind.LABELS else corrections
    documents = truths.values("document")
    _refuse_if_any(
        truths.filter(value_json=""), pipeline.predictions.current().filter(document__in=documents, body="")
    )
    pipeline.audits.filter(document__in=documents).update(stale=True)
    pipeline.corrections.filter(document__in=corrections.values("document")).update(stale=True)
    pipeline.touch(filter(None, corrections.values_list("day", flat=True).distinct()), Change.CORRECTIONS)
    labels.delete()
    corrections.delete()


def _restore_state(pipeline: Pipeline, undone: list[Upload]) -> None:
    state, kind = pipeline.state, undone[0].kind
    remaining = pipeline.uploads.filter(kind=kind, undone_at=None)
    latest = remaining.aggregate(at=Max("stored_at"))["at"]
    if kind == Kind.LABELS:
        state.last_label_at = latest
    if kind == Kind.PREDICTIONS:
        state.last_prediction_at = latest
        names = list(remaining.values_list("fields", "features").distinct())
        fields, features = (sorted({name for pair in names for name in pair[side]}) for side in (0, 1))
        if forgotten := set(state.predicted_fields) - set(fields):
            pipeline.audits.filter(outcomes__field__in=forgotten).update(stale=True)
        state.predicted_fields, state.features = fields, features
    state.save(
        update_fields=["predictions", "last_label_at", "last_prediction_at", "predicted_fields", "features"]
    )
    if not all(upload.finished for upload in undone):
        update_hold(pipeline)


def _restore_settings(upload: Upload) -> None:
    """A wrong mapping is a likely reason to undo, so it goes too, unless it has been changed since."""
    if upload.settings_change:
        before, after = upload.settings_change
        saved = UploadSettings.objects.get(pipeline=upload.pipeline_id)
        if saved.of_kind(upload.kind) == after:
            saved.set_kind(upload.kind, before)
            saved.save()
