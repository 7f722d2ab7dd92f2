from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from itertools import count

from django.utils.timezone import now

from monitoring.contracts.slas import create_sla
from monitoring.evaluation.run import evaluate
from monitoring.ingest.records import Batch, LabelRecord, Output, PredictionRecord
from monitoring.ingest.store import Request, store
from monitoring.models.slas import Sla

NOON = datetime(2026, 6, 17, 12, tzinfo=UTC)
TODAY = NOON.date()

_ids = count()


def moment(day, hour=9):
    return day if isinstance(day, datetime) else datetime.combine(day, time(hour), UTC)


def prediction(id=None, day=None, fields=None, **attributes):
    """A record. A field is a plain value, or a dict with value, confidence and routed."""
    fields = {"total": "10.00"} if fields is None else fields
    outputs = {
        name: Output(**spec) if isinstance(spec, dict) else Output(spec) for name, spec in fields.items()
    }
    timestamp = moment(day) if day else now()
    return PredictionRecord(id or f"doc-{next(_ids)}", timestamp, outputs, **attributes)


def upload(pipeline, kind, records, **options):
    records = list(records)
    batch = Batch(records, list(range(1, len(records) + 1)))
    return store(pipeline, kind, batch, Request(**{"sender": "test", **options}))


def predict(pipeline, records, **options):
    return upload(pipeline, "predictions", records, **options)


def label(pipeline, truths, **attributes):
    """Takes {id: {field: value}}."""
    records = [
        LabelRecord(id, *item, **attributes) for id, fields in truths.items() for item in fields.items()
    ]
    return upload(pipeline, "labels", records)


def correct(pipeline, truths, source="hitl"):
    records = [
        LabelRecord(id, *item, source=source) for id, fields in truths.items() for item in fields.items()
    ]
    return upload(pipeline, "corrections", records)


def audited(pipeline, day, right, total, **attributes):
    """Stores and labels documents of one field, of which the first `right` are right. Gives their ids."""
    records = [prediction(day=day, **attributes) for _ in range(total)]
    predict(pipeline, records)
    label(pipeline, {r.id: {"total": "10.00" if n < right else "99.00"} for n, r in enumerate(records)})
    return [record.id for record in records]


def days_ago(days):
    return now().date() - timedelta(days=days)


def add_sla(pipeline, slug="accuracy", target="0.95", **terms):
    return create_sla(pipeline, slug, actor="test", target=Decimal(target), **terms)


def settle(pipeline):
    """Evaluates until nothing is left to do."""
    for _ in range(10):
        evaluate(pipeline.pk, seconds=3600)
        pipeline.refresh_from_db()
        pipeline.state.refresh_from_db()
        if pipeline.state.up_to_date:
            return
    raise AssertionError("The pipeline does not come to rest.")


def current(sla):
    """Today's reading, after evaluating."""
    settle(sla.pipeline)
    return Sla.objects.get(pk=sla.pk).current
