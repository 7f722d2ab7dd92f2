"""What a pipeline knows that helps to read its files."""

from dataclasses import fields
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction

from accounts.models import log
from monitoring.contracts.pipelines import declared_fields
from monitoring.ingest.columns import MAX_COLUMNS, Columns, loosely
from monitoring.ingest.options import Limits, Options
from monitoring.models.pipelines import Pipeline
from monitoring.models.uploads import Upload, UploadSettings


def saved_settings(pipeline: Pipeline) -> UploadSettings:
    return UploadSettings.objects.filter(pipeline=pipeline).first() or UploadSettings(pipeline=pipeline)


def describe(pipeline: Pipeline) -> dict[str, Any]:
    """Plain data, since `assay import --url` fetches it to read a file as the server would."""
    saved = saved_settings(pipeline)
    return {
        "timezone": pipeline.customer.timezone,
        "fields": sorted(declared_fields(pipeline) | set(pipeline.state.predicted_fields)),
        "features": pipeline.state.features,
        "blank": saved.blank,
        "positive_class": saved.positive_class,
        "mappings": saved.mappings,
    }


def merged(saved: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    overruled = set(map(loosely, given))
    both = {header: target for header, target in saved.items() if loosely(header) not in overruled} | given
    return dict(list(both.items())[-MAX_COLUMNS:])


def remember(upload: Upload, mapping: dict[str, str], positive_class: str) -> None:
    """Keeps an upload's mapping for the next, and with the upload what was there before."""
    saved = saved_settings(upload.pipeline)
    before = saved.of_kind(upload.kind)
    after = before | {"mapping": merged(before["mapping"], mapping)}
    if positive_class and "positive_class" in before:
        after["positive_class"] = positive_class
    if after != before:
        Columns(Options(upload.kind, mapping=mapping))  # Refuses a target that does not exist.
        saved.set_kind(upload.kind, after)
        saved.save()
        upload.settings_change = [before, after]


@transaction.atomic
def change_settings(pipeline: Pipeline, actor: object, **changes: Any) -> None:
    pipeline.lock()
    saved = saved_settings(pipeline)
    for kind, mapping in changes.get("mappings", {}).items():
        Columns(Options(kind, mapping=mapping))  # Refuses a target that does not exist.
    if changes := {name: value for name, value in changes.items() if value != getattr(saved, name)}:
        UploadSettings.objects.update_or_create(pipeline=pipeline, defaults=changes)
        summary = f"{pipeline}: changed the upload settings ({', '.join(changes)})"
        log(actor, "upload.settings", summary, pipeline.customer, **changes)


def reading_options(
    kind: str, known: dict[str, Any], given: dict[str, Any], limits: Limits | None
) -> Options:
    """From a pipeline's description and the cleaned data of an `OptionsForm`."""
    chosen = {"blank": known["blank"], "positive_class": known["positive_class"]}
    chosen |= {option.name: given[option.name] for option in fields(Options) if given.get(option.name)}
    chosen["mapping"] = merged(known["mappings"].get(kind, {}), given.get("mapping") or {})
    chosen |= {"kind": kind, "fields": known["fields"], "features": known["features"]}
    return Options(zone=ZoneInfo(known["timezone"]), limits=limits, **chosen)
