"""One day's predictions as counts for SLAs and as sketches for drift."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
from django.db.models import Count, QuerySet

from monitoring.drift import columns, signals, summaries
from monitoring.evaluation.lease import Lease
from monitoring.ingest.records import Content
from monitoring.models.drift import Feed
from monitoring.models.predictions import Prediction, decode_content
from monitoring.models.summaries import Summary
from monitoring.stats import sketch
from monitoring.stats.sketch import Rate
from monitoring.stats.tally import latency_counts

ROWS_AT_ONCE = 5_000
# Only a day's largest classes get confidence signals of their own, and only its largest versions are named.
NAMED_CLASSES, NAMED_VERSIONS = 12, 10
COLUMNS = ("document_class", "model_version", "latency_ms", "error", "body")


@dataclass(slots=True)
class Group:
    documents: int = 0
    errors: int = 0
    automated: int = 0
    latencies: list[float] = field(default_factory=list)


def summarise_day(lease: Lease, day: date) -> None:
    pipeline = lease.pipeline
    predictions = pipeline.predictions.current().filter(day=day, sealed=False)
    class_counts: Counter[str] = Counter()
    version_counts: Counter[str] = Counter()
    for name, version, count in predictions.values_list(*COLUMNS[:2]).annotate(Count("id")).iterator():
        class_counts[name] += count
        version_counts[version] += count
    named_classes, named_versions = (
        _largest(class_counts, NAMED_CLASSES),
        _largest(version_counts, NAMED_VERSIONS),
    )
    total = class_counts.total()
    points = sketch.POINTS if total <= ROWS_AT_ONCE else columns.FINE_POINTS
    del class_counts, version_counts

    groups: dict[tuple[str, str], Group] = defaultdict(Group)
    collector = columns.Collector()
    for rows in _chunks(predictions, total):
        lease.renew()
        classes, versions, latencies, errors, bodies = zip(*rows, strict=True)
        contents = [decode_content(body) if body else Content({}, {}) for body in bodies]
        for name, version, latency, error, content in zip(
            classes, versions, latencies, errors, contents, strict=True
        ):
            group = groups[name, version if version in named_versions else ""]
            group.documents += 1
            group.errors += error
            group.automated += not (error or any(output.routed for output in content.fields.values()))
            if latency is not None:
                group.latencies.append(latency)
        collector.add(columns.of_contents(contents, classes, named_classes, points))
        collector.add(
            {
                signals.VOLUME: Rate.of(len(rows), len(rows)),
                signals.DOCUMENT_CLASS: sketch.of_values(classes, points),
                signals.LATENCY: sketch.of_numbers(latencies, points),
                signals.ERRORS: Rate.of(sum(errors), len(rows)),
            }
        )

    counts = [
        Summary(
            pipeline=pipeline,
            day=day,
            document_class=name,
            model_version=version,
            documents=group.documents,
            errors=group.errors,
            automated=group.automated,
            latencies=latency_counts(np.array(group.latencies)),
        )
        for (name, version), group in sorted(groups.items())
    ]
    sketches = collector.result()
    with lease.transaction():
        pipeline.summaries.filter(day=day, sealed=False).delete()
        Summary.objects.bulk_create(counts, batch_size=1_000)
        summaries.replace(pipeline, Feed.PREDICTIONS, {day: sketches})


def _largest(counts: Counter[str], most: int) -> set[str]:
    return set(sorted(filter(None, counts), key=lambda name: (-counts[name], name))[:most])


def _chunks(predictions: QuerySet[Prediction], total: int) -> Iterator[list[tuple[Any, ...]]]:
    """A large day is cut up by the digest of each row's content, so the order of upload leaves no trace."""
    parts: Iterable[QuerySet[Prediction]] = [predictions]
    if total > ROWS_AT_ONCE:
        keys = np.fromiter(predictions.values_list("digest", "id").iterator(), np.dtype((np.int64, 2)))
        ordered = np.split(keys[keys[:, 0].argsort(), 1], range(ROWS_AT_ONCE, len(keys), ROWS_AT_ONCE))
        parts = (Prediction.objects.filter(id__in=ids.tolist()) for ids in ordered)
    for part in parts:
        if rows := list(part.values_list(*COLUMNS)):
            yield rows
