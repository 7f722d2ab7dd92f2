"""Suggests what each column of a table holds. A person confirms it: nothing is read by a guess."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from monitoring.ingest import reading
from monitoring.ingest.cells import is_blank
from monitoring.ingest.columns import IGNORE, MAX_COLUMNS, Columns, loosely
from monitoring.ingest.options import PREDICTIONS, Options
from monitoring.ingest.source import Source

_ID = r"(.*_)?(id|uuid|key|no|nr|number|ref)|doc|document|file|file_?name"
_PREDICTION_WORDS = {
    "id": _ID,
    "timestamp": r"(.*_)?(timestamp|datetime|at|on|ts)|time|date|day|created|processed",
    "document_class": r"(doc|document)_?(type|class)",
    "model_version": r"model|version",
    "latency_ms": r".*(latency|duration|elapsed)_ms",
    "url": r"link",
}
_LABEL_WORDS = {
    "id": _ID,
    "field": r"field_?name|attribute",
    "value": r"(true|correct|audited)_value|(ground_)?truth",
    "labelled_at": r"(audited|reviewed|checked)(_at|_on)?",
    "reviewer": r"auditor|annotator|(audited|reviewed|checked)_by",
}
# The one output of a model's log.
_LOG_WORDS = {
    "value": r"(y_)?pred(icted|iction)?(_(class|label|value))?|output|y_?hat",
    "probability": r"(y_)?(pred(icted)?_)?(p|proba?|probability)",
    "confidence": r"conf(idence)?",
    "truth": r"y(_true)?|(ground_)?truth|actual|label|target",
}
_DATE = re.compile(r"(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4})([T ].*)?")
_CONFIDENCE = re.compile(r"(.+)_(conf|confidence|score)")


@dataclass
class Column:
    header: str
    samples: list[str]
    distinct: bool
    # What its name or the saved mapping says it holds.
    usual: str
    target: str

    @property
    def role(self) -> str:
        group, _, rest = self.target.partition(".")
        return f"fields.{rest.rpartition('.')[2]}" if group == "fields" else group

    @property
    def name(self) -> str:
        group, _, rest = self.target.partition(".")
        return rest.rpartition(".")[0] if group == "fields" else rest or loosely(self.header)


def target_of(role: str, name: str) -> str:
    group, _, part = role.partition(".")
    return (
        f"fields.{name}.{part}" if group == "fields" else f"features.{name}" if group == "features" else role
    )


def suggest(source: Source, options: Options) -> list[Column]:
    """No columns where the file is not a table."""
    blocks = None if options.format else reading.blocks(source, options)
    block = next((block for block in blocks or () if block.header), None)
    if block is None or len(block.header) > MAX_COLUMNS:
        return []
    known = Columns(options)
    columns = []
    for index, (header, target) in enumerate(zip(block.header, known.targets(block.header), strict=True)):
        cells = [
            str(row[index]) for row in block.cells[:200] if index < len(row) and not is_blank(row[index])
        ]
        if header:
            distinct = len(set(cells)) == len(cells) > 0
            columns.append(
                Column(header, [cell[:40] for cell in cells[:3]], distinct, target or "", target or "")
            )
    if options.kind == PREDICTIONS:
        _claim_prediction_columns(columns, known, options)
    else:
        fields = known.names["fields"]
        unsure = [one for one in columns if not known.target(one.header) and one.header not in fields]
        _claim_label_columns(columns, [one for one in unsure if one.target != "absent"])
    return columns


def _claim(columns: list[Column], target: str, fitting: Iterable[Column]) -> None:
    if target not in {column.target for column in columns} and (first := next(iter(fitting), None)):
        first.target = target


def _claim_keys(columns: list[Column], unsure: list[Column], words: dict[str, str]) -> None:
    for target, pattern in words.items():
        _claim(columns, target, (one for one in unsure if re.fullmatch(pattern, loosely(one.header))))


def _claim_prediction_columns(columns: list[Column], known: Columns, options: Options) -> None:
    fields, features = known.names["fields"], known.names["features"]
    output = next(iter(options.fields)) if len(options.fields) == 1 else "prediction"
    unsure = {loosely(column.header): column for column in columns if not column.target}

    def unclaimed() -> list[Column]:
        return [column for column in columns if not column.target]

    # Fields come first: a `Date` with a confidence beside it was extracted, and is not the time.
    for word, column in unsure.items():
        if (scored := _CONFIDENCE.fullmatch(word)) and scored[1] in unsure:
            name = fields.resolve(scored[1])
            column.target, unsure[scored[1]].target = f"fields.{name}.confidence", f"fields.{name}.value"
        elif word in fields:
            column.target = f"fields.{fields.resolve(word)}.value"
    _claim_keys(columns, unclaimed(), _PREDICTION_WORDS)
    _claim(columns, "timestamp", (one for one in unclaimed() if any(map(_DATE.fullmatch, one.samples))))
    _claim(columns, "id", (one for one in unclaimed()[:1] if one.distinct))
    log_words = {f"fields.{output}.{part}": pattern for part, pattern in _LOG_WORDS.items()}
    if any(re.fullmatch(_LOG_WORDS["value"], word) for word in unsure):
        _claim_keys(columns, unclaimed(), log_words)
    for column in columns:
        column.target = column.target or f"features.{features.resolve(loosely(column.header))}"


def _claim_label_columns(columns: list[Column], unsure: list[Column]) -> None:
    _claim_keys(columns, unsure, {key: words for key, words in _LABEL_WORDS.items() if key != "value"})
    _claim(columns, "id", (one for one in unsure[:1] if one is columns[0]))
    long = any(column.target == "field" for column in columns)
    if long:
        _claim_keys(
            columns, [column for column in columns if column.target == "fields.value.value"], {"value": ".*"}
        )
        _claim_keys(columns, unsure, _LABEL_WORDS)
    for column in unsure:
        remark = re.fullmatch(r"(note|comment|remark)s?", loosely(column.header))
        if not column.target or (column.role == "fields.value" and (long or remark)):
            column.target = IGNORE
