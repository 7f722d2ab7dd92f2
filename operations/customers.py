"""A customer as a whole: exported, or deleted."""

from collections.abc import Iterator
from itertools import islice
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.apps import apps
from django.db import models, transaction

from accounts.models import Customer, LogEntry, Role, log
from monitoring.models.outbox import Message
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Correction, Label, Prediction
from operations.snapshot import snapshot

RAW = (Prediction, Label, Correction)
SECRET_COLUMNS = ("digest", "encrypted_")
LINES_AT_ONCE = 20  # A day's sketches or an attachment can be a megabyte.
DELETED_AT_ONCE = 5000


def owned_models() -> dict[type[models.Model], str]:
    """Every model whose rows go when their customer does, and the lookup from it to the customer."""
    paths: dict[type[models.Model], str] = {Customer: "pk"}
    while True:
        found = {
            model: f"{field.name}__{paths[field.related_model]}"
            for model in apps.get_models()
            for field in reversed(model._meta.concrete_fields)
            if model not in paths
            and isinstance(field, models.ForeignKey)
            and field.related_model in paths
            and field.remote_field.on_delete is models.CASCADE
        }
        if not found:
            return paths
        paths |= found


def export_customer(customer: Customer, file: IO[bytes], *, actor: object) -> None:
    """A zip of JSON Lines: each pipeline's data as it can be uploaded again, and every other row as stored."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, snapshot():
        for pipeline in customer.pipelines.all():
            for name, records in _uploads(pipeline).items():
                _write(archive, f"{pipeline.slug}/{name}.jsonl", records)
        for model, path in owned_models().items():
            columns = [
                f.attname for f in model._meta.concrete_fields if not f.attname.startswith(SECRET_COLUMNS)
            ]
            rows = model._base_manager.filter(**{path: customer.pk})
            if model is Prediction:
                rows = rows.exclude(replaced_by=None, body__gt="")
            elif model in RAW:
                rows = rows.filter(value_json="")
            _write(
                archive,
                f"_tables/{model._meta.db_table}.jsonl",
                rows.order_by("pk").values(*columns).iterator(LINES_AT_ONCE),
            )
        _write(archive, "_tables/users.jsonl", customer.users.values("email", "name", "role").iterator())
    log(actor, "customer.exported", f"Exported all data of {customer}", customer)


def _uploads(pipeline: Pipeline) -> dict[str, Iterator[dict[str, Any]]]:
    header = ("timestamp", "document_class", "model_version", "latency_ms", "error", "url")
    predictions = (
        pipeline.predictions.current().exclude(body="").order_by("id").values("document", "body", *header)
    )

    def truths(rows: Any, extra: str) -> Iterator[dict[str, Any]]:
        columns = ("document", "field", "value_json", "labelled_at", "reviewer", extra)
        for row in rows.exclude(value_json="").order_by("id").values(*columns).iterator():
            yield {"id": row.pop("document"), "value": msgspec.Raw(row.pop("value_json")), **row}

    parts = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
    return {
        "predictions": (
            {"id": row.pop("document"), **parts(row.pop("body")), **row} for row in predictions.iterator()
        ),
        "labels": truths(pipeline.labels, "inclusion_probability"),
        "corrections": truths(pipeline.corrections, "source"),
    }


def _write(archive: ZipFile, name: str, records: Iterator[object]) -> None:
    encoder = msgspec.json.Encoder()
    with archive.open(name, "w", force_zip64=True) as member:
        while lines := list(islice(records, LINES_AT_ONCE)):
            member.write(encoder.encode_lines(lines))


@transaction.atomic
def delete_customer(customer: Customer, *, actor: object) -> None:
    """Everything of theirs, and the users who belong to nobody else."""
    for pipeline in customer.pipelines.all():
        pipeline.lock()
        # Django loads every row that others refer to before it deletes any, and these can be millions.
        for rows in (pipeline.audits, pipeline.uploads):
            while ids := list(rows.values_list("pk", flat=True)[:DELETED_AT_ONCE]):
                rows.filter(pk__in=ids).delete()
    # A weekly digest belongs to no customer, and heads its sections with their names.
    Message.objects.filter(key__startswith="digest ", text__contains=f"{customer} / ").delete()
    others = Customer.objects.exclude(pk=customer.pk)
    users = customer.users.filter(role=Role.CUSTOMER).exclude(customers__in=others)
    addresses = list(users.values_list("email", flat=True))
    LogEntry.objects.filter(customer=None, detail__user__in=addresses).delete()
    users.delete()
    log(actor, "customer.deleted", f"Deleted the customer {customer.slug} and all of its data")
    customer.delete()
