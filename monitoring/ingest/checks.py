"""Every check that needs no database. All formats end here, as the JSON text of each record."""

import difflib
import math
import re
import unicodedata
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import msgspec

from monitoring.ingest.columns import Names
from monitoring.ingest.json_text import parse
from monitoring.ingest.options import CORRECTIONS, PREDICTIONS, SOURCES, Options
from monitoring.ingest.records import (
    MAX_NAME_LENGTH,
    MAX_NAMES,
    Batch,
    Invalid,
    LabelRecord,
    Output,
    PredictionRecord,
    Value,
    shown,
)
from monitoring.ingest.times import EARLIEST, Clock

_WEB_ADDRESS = re.compile(r"https?://[^\s/?#\x00-\x1f][^\x00-\x1f]*", re.IGNORECASE)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_DECIMAL = re.compile(r"-?\d{1,20}\.\d{1,20}", re.ASCII).fullmatch
_CLOCK_SKEW = timedelta(minutes=1)
_WANTED = {
    "confidence": "a number from 0 to 1 (97% is 0.97)",
    "inclusion_probability": "a number above 0 (at least 0.000001) and at most 1",
    "latency_ms": "a number of milliseconds, 0 or more",
    "routed": "true or false",
    "error": "true or false",
    "value": "text, a number, true, false or null",
    "fields": 'an object like {"total": {"value": "118.00"}}',
    "features": 'an object like {"pages": 2}',
}
_members = cache(lambda struct: {member.name: member for member in msgspec.structs.fields(struct)})
encode = msgspec.json.Encoder().encode


def nearest(name: str, known: Collection[str]) -> str:
    """A sentence that suggests the known name most like this one, if any is."""
    close = difflib.get_close_matches(name[:MAX_NAME_LENGTH].lower(), known, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


class Checker:
    """Decodes a well-formed record in one step, and takes any other apart to mend it or name its fault."""

    def __init__(self, options: Options, clock: Clock) -> None:
        self.options = options
        self.clock = clock
        predictions = options.kind == PREDICTIONS
        self.type: Any = PredictionRecord if predictions else LabelRecord
        self.finish: Any = self._finish_prediction if predictions else self._finish_label
        self.latest = options.now + (timedelta(days=1) if predictions else _CLOCK_SKEW)
        self.decode = msgspec.json.Decoder(self.type).decode
        self.field_names = Names(options.fields)
        self.good_names: set[str] = set()

    def batch(self, rows: list[int], texts: list[str]) -> Batch:
        batch: Batch = Batch()
        for row, text in zip(rows, texts, strict=True):
            try:
                record = self._decode(text)
                record.id = record.id.strip()
                if not record.id:
                    raise Invalid("The id is blank.", "id")
                self.finish(record)
            except Invalid as fault:
                batch.errors.append(fault.at(row))
            else:
                batch.records.append(record)
                batch.rows.append(row)
        return batch

    def _decode(self, text: str) -> Any:
        try:
            record = self.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return self._build(self.type, parse(text), "")
        unescaped = encode(record).decode() if "\\" in text else text
        if ("\\" in text and "\\u0000" in unescaped) or not unicodedata.is_normalized("NFC", unescaped):
            return self._build(self.type, parse(text), "")
        return record

    def _finish_prediction(self, record: PredictionRecord) -> None:
        record.timestamp = self._timely(record.timestamp, "timestamp")
        if not self.good_names.issuperset(record.fields):
            self._check_names(record.fields, "fields")
        if not self.good_names.issuperset(record.features):
            self._check_names(record.features, "features")
        for value in record.features.values():
            if value is None or (type(value) is str and "." in value and _DECIMAL(value)):
                record.features = _tidied(record.features)
                break
        record.document_class = record.document_class.strip()
        if record.url and not _WEB_ADDRESS.fullmatch(record.url):
            raise Invalid(f"{shown(record.url)} is not an http or https address.", "url")

    def _finish_label(self, record: LabelRecord) -> None:
        record.field = self.field_names.resolve(record.field)
        if record.field not in self.good_names:
            self._check_names([record.field], "field")
        if record.labelled_at:
            record.labelled_at = self._timely(record.labelled_at, "labelled_at")
        if self.options.kind == CORRECTIONS:
            record.source = record.source.strip().lower() or self.options.source
            if record.source not in SOURCES:
                raise Invalid(
                    f"A correction's source is hitl or customer, not {shown(record.source)}.", "source"
                )
        elif record.source:
            raise Invalid("A record with a source is a correction: upload it to corrections.", "source")

    def _timely(self, moment: datetime, name: str) -> datetime:
        if moment.tzinfo is None:
            moment = self.clock.read(moment)
        if moment > self.latest:
            ahead = "more than a day in the future" if name == "timestamp" else "in the future"
            raise Invalid(f"{moment.isoformat()} is {ahead}.", name)
        if moment < EARLIEST:
            raise Invalid(f"{moment.isoformat()} is before {EARLIEST.year}: is it a placeholder?", name)
        return moment

    def _check_names(self, names: Collection[str], path: str) -> None:
        if len(names) > MAX_NAMES:
            raise Invalid(f"{len(names):,} {path} are over the limit of {MAX_NAMES} a pipeline.", path)
        for name in names:
            if not name.strip() or len(name) > MAX_NAME_LENGTH:
                raise Invalid(f"A name has 1 to {MAX_NAME_LENGTH} characters, unlike {shown(name)}.", path)
            if name != name.strip() or re.search("[\x00-\x1f]", name):
                raise Invalid(f"The name {shown(name)} has a control character or an outer space.", path)
        self.good_names.update(names)

    def _build(self, struct: Any, given: Any, prefix: str) -> Any:
        if not isinstance(given, dict):
            raise Invalid(f"A record is a JSON object, not {shown(given)}.")
        members, values = _members(struct), {}
        for key, value in given.items():
            if key not in members:
                hint = nearest(key, members) or f" The keys are {', '.join(members)}."
                raise Invalid(f"Unknown key {shown(key)}.{hint}", prefix + shown(key).strip("'"))
            if value is not None or members[key].required:
                values[key] = self._member(key, value, members[key].type, prefix + key)
        for key, member in members.items():
            if member.required and key not in values:
                hint = " Use null where the document has no such value." if key == "value" else ""
                raise Invalid(f"The key {key!r} is missing.{hint}", prefix + key)
        return struct(**values)

    def _member(self, key: str, value: Any, kind: Any, path: str) -> Any:
        if key in ("timestamp", "labelled_at"):
            return self.clock.read(value)
        if key in ("fields", "features") and isinstance(value, dict):
            named = {_storable(name, key): item for name, item in value.items()}
            self._check_names(named, key)
            if key == "features":
                return {name: _scalar(item, Value, "value", f"{key}.{name}") for name, item in named.items()}
            outputs = {n: item if isinstance(item, dict) else {"value": item} for n, item in named.items()}
            return {name: self._build(Output, item, f"{key}.{name}.") for name, item in outputs.items()}
        if key in ("id", "model_version", "document_class", "reviewer") and type(value) is int:
            value = str(value)
        return _scalar(value, kind, key, path)


def _tidied(features: dict[str, Any]) -> dict[str, Any]:
    """As text, "0.97" would be a category of its own, and its drift would go unseen."""
    return {
        name: float(value) if type(value) is str and _DECIMAL(value) else value
        for name, value in features.items()
        if value is not None
    }


def _storable(text: str, path: str) -> str:
    if found := _UNSTORABLE.search(text):
        what = "a NUL character" if found[0] == "\x00" else "half of a surrogate pair"
        raise Invalid(f"{shown(text)} holds {what}, which cannot be stored.", path)
    return unicodedata.normalize("NFC", text)


def _scalar(value: Any, kind: Any, key: str, path: str) -> Any:
    if isinstance(value, str):
        value = _storable(value, path)
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{shown(value)} is not a finite number. Use null for a missing one.", path)
    try:
        # Only where a number or a flag is wanted may it come as text.
        return msgspec.convert(value, kind, strict=key == "value" or key not in _WANTED)
    except msgspec.ValidationError as error:
        if limit := re.search(r"length <= (\d+)", str(error)):
            message = f"{len(value):,} characters are over the limit of {int(limit[1]):,}."
        elif key == "value" and isinstance(value, int | float):
            message = f"{shown(value)} is too large a number. Send it as text."
        elif value == "":
            message = f"The {key} is blank."
        else:
            message = f"Expected {_WANTED.get(key, 'text')}, not {shown(value)}."
        raise Invalid(message, path) from error
