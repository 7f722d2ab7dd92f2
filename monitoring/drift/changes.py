"""Changes made to a service: model versions as its predictions show them, and what staff add."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from datetime import date

from django.core.exceptions import ValidationError
from django.db.models import Sum

from monitoring.drift.settings import EARLIEST
from monitoring.models.drift import ChangeKind, PipelineChange
from monitoring.models.pipelines import Pipeline

# A version arrives once it has this share of a day's documents, and has taken over at the second.
ARRIVES, TAKES_OVER = 0.05, 0.9
# It counts as new again after this many days with data and without it.
FORGOTTEN_AFTER = 14


def version_changes(days: Mapping[date, Mapping[str, int]]) -> Iterator[tuple[date, str]]:
    """Versions that run side by side make one change, and a roll-back makes another."""
    recent: deque[set[str]] = deque(maxlen=FORGOTTEN_AFTER)
    current = ""
    for day, counts in sorted(days.items()):
        total = sum(counts.values())
        versions = sorted(
            (version for version, count in counts.items() if version and count >= ARRIVES * total),
            key=lambda version: (-counts[version], version),
        )
        new = [version for version in versions if not any(version in seen for seen in recent)]
        leading = [version for version in versions if counts[version] >= TAKES_OVER * total]
        version = next(iter(new + leading), current)
        if not recent:
            current = version
        elif version != current:
            current = version
            yield day, version
        recent.append(set(versions))


def find_version_changes(pipeline: Pipeline) -> None:
    days: dict[date, dict[str, int]] = defaultdict(dict)
    for day, version, documents in pipeline.summaries.values_list("day", "model_version").annotate(
        Sum("documents")
    ):
        days[day][version] = documents
    found = set(version_changes(days))
    stored = {(change.day, change.description): change for change in pipeline.changes.filter(author="")}
    for gone in stored.keys() - found:
        stored[gone].delete()
    PipelineChange.objects.bulk_create(
        PipelineChange(pipeline=pipeline, day=day, kind=ChangeKind.MODEL, description=version)
        for day, version in sorted(found - stored.keys())
    )


def add_change(
    pipeline: Pipeline, kind: str, description: str, day: date | None = None, *, actor: object
) -> PipelineChange:
    today = pipeline.customer.today()
    if not EARLIEST <= (day := day or today) <= today:
        raise ValidationError({"day": "A change lies between 1970 and today."})
    return pipeline.changes.create(day=day, kind=kind, description=description, author=str(actor))


def remove_change(change: PipelineChange) -> None:
    if not change.author:
        raise ValidationError("This change was found in the predictions, so it can’t be removed.")
    change.delete()
