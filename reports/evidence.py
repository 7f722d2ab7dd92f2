"""The rows behind a figure, with a column of weights for each way that they are added up."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, localcontext

import msgspec

from monitoring.audits.overturned import overturned
from monitoring.evaluation.figures import Ledger
from monitoring.evaluation.tallies import ScoredAudit, scored_audits, tally_days
from monitoring.models.slas import Terms
from monitoring.stats.tally import EXACT, Score, Sums, percentile_95, ratio

Cell = str | int | float | bool
AUDIT_COLUMNS = [
    *("document", "date", "document_class", "excluded", "stratum", "inclusion_probability"),
    *("field", "outcome", "overturned_from", "numerator", "denominator"),
]
NO_SCORE = Score(0, 0)


@dataclass(frozen=True)
class Scope:
    """The rows that one figure is made of."""

    name: str
    column: str
    first: date
    last: date
    with_excluded: bool = False

    def holds(self, day: date, excluded: bool) -> bool:
        return self.first <= day <= self.last and (self.with_excluded or not excluded)

    def both_ways(self) -> list["Scope"]:
        name, column = f"{self.name}, with nothing excluded", f"{self.column}_with_excluded"
        return [self, Scope(name, column, self.first, self.last, with_excluded=True)]


class Result(msgspec.Struct):
    name: str
    column: str
    first: date
    last: date
    value: float | None
    display: str


class Evidence(msgspec.Struct):
    title: str
    metric: str
    columns: list[str]
    rows: list[list[Cell]]
    results: list[Result]

    def pack(self) -> bytes:
        return zlib.compress(msgspec.json.encode(self))

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> "Evidence":
        return msgspec.json.decode(zlib.decompress(packed), type=cls)


def live_evidence(terms: Terms, today: date) -> Evidence:
    scope = Scope("The current window", "weight", terms.window_start(today), today)
    ledger = Ledger(terms, scope.first, today, with_history=False)
    if not terms.sla.pipeline.state.up_to_date:
        ledger.days = tally_days(terms, scope.first, today)
    return gather(ledger, scope.both_ways() if terms.sla.pipeline.exclusions.exists() else [scope])


def gather(ledger: Ledger, scopes: Sequence[Scope]) -> Evidence:
    """The rows of the ledger's dates. The results are worked out from these rows alone."""
    terms = ledger.terms
    if terms.measure.audited:
        columns, rows = AUDIT_COLUMNS, list(_audited_fields(ledger, scopes))
    elif terms.metric == "latency_p95":
        columns, rows = ["latency_ms"], list(_latencies(ledger, scopes))
    else:
        columns, rows = ["date", "excluded", "numerator", "denominator"], list(_days(ledger, scopes))
    results = []
    for position, scope in enumerate(scopes, start=len(columns)):
        value = _value(terms, rows, columns, position)
        shown = (None, "") if value is None else (float(value), terms.display(value))
        results.append(Result(scope.name, scope.column, scope.first, scope.last, *shown))
    sla = terms.sla
    return Evidence(
        title=f"{sla.pipeline.customer}, {sla.pipeline}: {sla}",
        metric=terms.metric,
        columns=[*columns, *(scope.column for scope in scopes)],
        rows=[[float(cell) if isinstance(cell, Decimal) else cell for cell in row] for row in rows],
        results=results,
    )


def _value(terms: Terms, rows: list[list], columns: list[str], weight: int) -> Decimal | None:
    counted = [row for row in rows if row[weight]]
    if terms.metric == "latency_p95":
        return Decimal(percentile_95([(row[0], row[weight]) for row in counted])[0]) if counted else None
    with localcontext(EXACT):
        y, x = (
            sum((row[weight] * row[column] for row in counted), Decimal(0))
            for column in (columns.index("numerator"), columns.index("denominator"))
        )
    return ratio(y, x, root=terms.metric == "rmse") if x else None


def _audited_fields(ledger: Ledger, scopes: Sequence[Scope]) -> Iterator[list]:
    scales = [ledger.figure(s.first, s.last, with_excluded=s.with_excluded).pool.scale for s in scopes]
    was = overturned(ledger.terms, ledger.first, ledger.last)
    for audit in scored_audits(ledger.terms, ledger.first, ledger.last):
        weights = [
            EXACT.multiply(audit.member.weight, scale.get(audit.stratum, 1))
            if scope.holds(audit.day, audit.excluded) and not audit.member.outstanding
            else 0
            for scope, scale in zip(scopes, scales, strict=True)
        ]
        about = (
            audit.day.isoformat(),
            audit.document_class,
            audit.excluded,
            audit.stratum,
            audit.probability,
        )
        for field, outcome, score in _outcomes(ledger.terms, audit):
            yield [
                audit.document,
                *about,
                field,
                outcome,
                was.get((audit.document, field), ""),
                *score,
                *weights,
            ]


def _outcomes(terms: Terms, audit: ScoredAudit) -> list[tuple[str, str, Score]]:
    member = audit.member
    if not audit.findings:
        return [("", "outstanding" if member.outstanding else "no field in scope", NO_SCORE)]
    if terms.metric != "document_accuracy":
        return [
            (found.field, found.result, member.fields.get(found.field, NO_SCORE)) for found in audit.findings
        ]
    # The document is right or wrong as a whole, so it scores on a row of its own.
    whole = member.score or NO_SCORE
    outcome = "not scored" if not whole.x else "wholly correct" if whole.y else "has an error"
    return [*((found.field, found.result, NO_SCORE) for found in audit.findings), ("", outcome, whole)]


def _counts(ledger: Ledger) -> Iterator[tuple[date, bool, Sums]]:
    for day, tally in sorted(ledger.days.items()):
        for excluded, strata in ((False, tally.counted), (True, tally.excluded)):
            yield from ((day, excluded, sums) for sums in strata.values())


def _days(ledger: Ledger, scopes: Sequence[Scope]) -> Iterator[list]:
    for day, excluded, sums in _counts(ledger):
        weights = (int(scope.holds(day, excluded)) for scope in scopes)
        yield [day.isoformat(), excluded, int(sums.correct), sums.total, *weights]


def _latencies(ledger: Ledger, scopes: Sequence[Scope]) -> Iterator[list]:
    """A latency's weight is the number of documents that took so long."""
    documents: list[Counter[int]] = [Counter() for _ in scopes]
    for day, excluded, sums in _counts(ledger):
        for scope, counter in zip(scopes, documents, strict=True):
            for latency, count in sums.latencies if scope.holds(day, excluded) else ():
                counter[latency] += count
    for latency in sorted(set().union(*documents)):
        yield [latency, *(counter[latency] for counter in documents)]
