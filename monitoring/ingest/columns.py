"""Which column of a table holds what."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from monitoring.ingest.options import PREDICTIONS, Options
from monitoring.ingest.records import MAX_NAMES, Refused, shown

IGNORE = "ignore"
PREDICTION_KEYS = ("id", "timestamp", "document_class", "model_version", "latency_ms", "error", "url")
LABEL_KEYS = ("id", "field", "value", "labelled_at", "reviewer", "inclusion_probability", "source")
# An audit work list has these beside `field` and `value`.
WORK_LIST_CONTEXT = ("predicted", "url", "date")
FIELD_PARTS = ("value", "confidence", "routed", "probability", "truth")
MAX_COLUMNS = 2000
_SPELLINGS = {"labeled_at": "labelled_at"}
_GROUPED = re.compile(r"(fields|features)[._ ]\s*(.+)", re.IGNORECASE | re.DOTALL)
_PART = re.compile(rf"(.+?)\s*[._ ]\s*({'|'.join(FIELD_PARTS)})", re.IGNORECASE | re.DOTALL)
_MAPPING_HINT = 'Rename the column, or give a mapping like {"Invoice no": "id", "Sum": "fields.total.value"}.'


def loosely(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\s._-]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


class Names:
    """Finds the known name that a header or a cell means: `PO Number` is `po_number`."""

    def __init__(self, known: Collection[str]) -> None:
        self.known = set(known)
        counts = Counter(map(loosely, known))
        self.loose = {loosely(name): name for name in known if counts[loosely(name)] == 1}

    def resolve(self, name: str, otherwise: str | None = None) -> str:
        if name in self.known:
            return name
        return self.loose.get(loosely(name), otherwise or name.strip())

    def __contains__(self, name: str) -> bool:
        return self.resolve(name) in self.known


@dataclass
class Layout:
    """Column numbers by what they hold."""

    keys: dict[str, int] = field(default_factory=dict)
    features: dict[str, int] = field(default_factory=dict)
    fields: dict[str, dict[str, int]] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)

    def part(self, part: str) -> dict[str, int]:
        return {name: parts[part] for name, parts in self.fields.items() if part in parts}


class Columns:
    """Gives each header a target, such as `id`, `features.pages` or `fields.total.value`."""

    def __init__(self, options: Options) -> None:
        self.for_predictions = options.kind == PREDICTIONS
        self.keys = PREDICTION_KEYS if self.for_predictions else LABEL_KEYS
        self.names = {"fields": Names(options.fields), "features": Names(options.features)}
        self.mapping = {loosely(header): self._mapped(header, to) for header, to in options.mapping.items()}

    def target(self, header: str) -> str | None:
        return self.mapping.get(loosely(header)) or self._by_name(header)

    def targets(self, header: Sequence[str]) -> list[str | None]:
        """As `target`, but in wide labels any other column is a field."""
        found = [self.target(name) if name else None for name in header]
        if self.for_predictions:
            return found
        if "field" in found:
            words = list(map(loosely, header))
            extras = (
                {"absent": "absent"} | dict.fromkeys(WORK_LIST_CONTEXT, IGNORE) if "absent" in words else {}
            )
            return [target or extras.get(word) for target, word in zip(found, words, strict=True)]
        fields = self.names["fields"]
        return [
            f"fields.{fields.resolve(name)}.value"
            if name
            and loosely(name) not in self.mapping
            and (target in (None, "value") or (target != "id" and name in fields))
            else target
            for name, target in zip(header, found, strict=True)
        ]

    def layout(self, header: Sequence[str]) -> Layout:
        if len(header) > MAX_COLUMNS:
            raise Refused(f"The table is over the limit of {MAX_COLUMNS:,} columns.")
        layout, taken = Layout(), dict[str, str]()
        for index, (name, target) in enumerate(zip(header, self.targets(header), strict=True)):
            if target is None or target == IGNORE:
                layout.unknown += [name] if name and target is None else []
                continue
            if target in taken:
                raise Refused(
                    f"The columns {shown(taken[target])} and {shown(name)} both hold {target}. "
                    f"Remove one, or map it to {IGNORE!r}."
                )
            taken[target] = name
            group, _, rest = target.partition(".")
            if group == "features":
                layout.features[rest] = index
            elif group == "fields":
                field_name, _, part = rest.rpartition(".")
                layout.fields.setdefault(field_name, {})[part] = index
            else:
                layout.keys[target] = index
        self._check(layout, header)
        return layout

    def _check(self, layout: Layout, header: Sequence[str]) -> None:
        found = f"The columns are {listed(header)}."
        required = ["id", "timestamp"] if self.for_predictions else ["id"]
        for key in [*required, *(["value"] if "field" in layout.keys else [])]:
            if key not in layout.keys:
                raise Refused(f"The table has no {key!r} column. {found} {_MAPPING_HINT}")
        if "field" not in layout.keys and not (layout.part("value") or layout.part("truth")):
            wanted = "'fields.NAME.value' column" if self.for_predictions else "column of labels"
            raise Refused(f"The table has no {wanted}. {found} {_MAPPING_HINT}")
        if "field" in layout.keys and layout.fields:
            raise Refused("The table has both a 'field' column and a column per field. Use one of the two.")
        for group, names in (("fields", layout.fields), ("features", layout.features)):
            if len(names) > MAX_NAMES:
                raise Refused(f"{len(names):,} {group} are over the limit of {MAX_NAMES} a pipeline.")
        for name, parts in layout.fields.items():
            if self.for_predictions and "value" not in parts:
                raise Refused(
                    f"The field {shown(name)} has a {next(iter(parts))} but no value column. {found}"
                )
            if {"confidence", "probability"} <= parts.keys():
                raise Refused(f"The field {shown(name)} has both a confidence and a probability. Keep one.")
        # Leaving out a misspelt column would lose what the sender meant to be counted.
        missing = [key for key in self.keys if key not in layout.keys]
        misspelt = [(name, loosely(name), missing) for name in layout.unknown]
        misspelt += [
            (f"fields.{n}", n.rpartition(".")[2], list(FIELD_PARTS)) for n in layout.fields if "." in n
        ]
        for name, word, candidates in misspelt:
            if close := difflib.get_close_matches(word[:100], candidates, n=1, cutoff=0.8):
                raise Refused(
                    f"Is the column {shown(name)} meant to be {close[0]!r}? Rename it, or map it to {IGNORE!r}."
                )

    def _mapped(self, header: str, target: str) -> str:
        found = IGNORE if target in ("", IGNORE) else self._by_name(target)
        if found is None:
            raise Refused(
                f"The mapping sends {shown(header)} to {shown(target)}, which is none of {', '.join(self.keys)}, "
                f"features.NAME, fields.NAME.{'|'.join(FIELD_PARTS)} or {IGNORE}."
            )
        return found

    def _by_name(self, header: str) -> str | None:
        key = _SPELLINGS.get(loosely(header), loosely(header))
        if key in self.keys:
            return key
        grouped = _GROUPED.fullmatch(unicodedata.normalize("NFC", header.strip()))
        if not grouped:
            return None
        group, name, part = grouped[1].lower(), grouped[2], "value"
        # In `fields.net_value` the last word belongs to the name; in `Fields Net Value` it is the part.
        divider = grouped[0][len(group)]
        if group == "fields" and (parted := _PART.fullmatch(name)) and divider in name[len(parted[1]) :]:
            name, part = parted[1], parted[2].lower()
        # A header in capitals says nothing about the case of a new name.
        name = self.names[group].resolve(
            name, None if grouped[1] == group else name.lower().replace(" ", "_")
        )
        return f"features.{name}" if group == "features" else f"fields.{name}.{part}"


def listed(names: Sequence[str], most: int = 12) -> str:
    named = [shown(name) for name in names if name]
    return ", ".join(named[:most]) + (f" and {len(named) - most} more" if len(named) > most else "")
