"""One evaluation of a pipeline at a time, whichever process runs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils.timezone import now

from monitoring.models.pipelines import Pipeline, PipelineState

TERM = timedelta(seconds=60)


class LeaseLost(Exception):
    """This evaluation stalled for so long that another took over."""


@dataclass
class Changes:
    """The dates that changed since the last complete evaluation."""

    predictions: set[date] = field(default_factory=set)
    audits: set[date] = field(default_factory=set)
    corrections: set[date] = field(default_factory=set)
    new_day: bool = False


@dataclass(frozen=True)
class Lease:
    pipeline: Pipeline
    token: UUID
    started_at: datetime

    @classmethod
    def claim(cls, pipeline_id: int) -> "Lease | None":
        token, moment = uuid4(), now()
        free = PipelineState.objects.filter(pk=pipeline_id, leased_until__lte=moment)
        if not free.update(lease=token, leased_until=moment + TERM):
            return None
        return cls(Pipeline.objects.select_related("customer", "state").get(pk=pipeline_id), token, moment)

    @classmethod
    def borrow(cls, pipeline: Pipeline) -> "Lease":
        """For a transaction that will be rolled back, which gives the lease back to whoever holds it."""
        lease = cls(pipeline, uuid4(), now())
        PipelineState.objects.filter(pk=pipeline.pk).update(lease=lease.token)
        return lease

    @property
    def today(self) -> date:
        return self.pipeline.customer.date_of(self.started_at)

    @property
    def held(self) -> QuerySet[PipelineState]:
        return PipelineState.objects.filter(pk=self.pipeline.pk, lease=self.token)

    def renew(self) -> None:
        if not self.held.update(leased_until=now() + TERM):
            raise LeaseLost

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Renewing locks the pipeline's state, so neither an upload nor a successor can come between."""
        with transaction.atomic():
            self.renew()
            yield

    def release(self, **changes: object) -> None:
        self.held.update(**{"lease": None, "leased_until": now(), **changes})
