"""Label Studio's JSON export: a list of tasks, each with its annotations."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from monitoring.ingest.records import Invalid, shown

_ID_KEYS = ("id", "document_id", "doc_id")
_FILE_KEYS = ("pdf", "image", "ocr", "document")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


@dataclass
class Annotation:
    id: Any
    labelled_at: str | None
    reviewer: str
    values: dict[str, Any] = field(default_factory=dict)
    # Answered, but not with one value. These must not be taken for absent.
    left_out: set[str] = field(default_factory=set)


def annotation(task: Any, id_key: str, notes: set[str]) -> Annotation | None:
    """The annotation that counts: one marked as ground truth, or else the latest."""
    if "annotations" not in task or "data" not in task:
        raise Invalid("The task has no annotations or no data. Export as JSON, not JSON-MIN.")
    done = [
        found
        for found in task["annotations"]
        if not found.get("was_cancelled") and found.get("last_action") != "rejected"
    ]
    if not done:
        notes.add("Tasks that were skipped, rejected or not yet annotated were left out.")
        return None
    if len(done) > 1:
        notes.add("Of a task's several annotations, the ground truth or else the latest was kept.")
    chosen = max(done, key=lambda one: (bool(one.get("ground_truth")), _time(one) or ""))
    who = chosen.get("completed_by")
    reviewer = (who.get("email") or who.get("id")) if isinstance(who, dict) else who
    found = Annotation(_document_id(task, id_key, notes), _time(chosen), str(reviewer or ""))
    for name, values in _values(chosen["result"]).items():
        if len(set(values)) == 1 and values[0] is not None:
            found.values[name] = values[0]
        else:
            found.left_out.add(name)
            what = "Regions with no text" if None in values else "Repeated items"
            notes.add(f"{what} ({name}) were left out.")
    return found


def _time(one: Any) -> str | None:
    return one.get("updated_at") or one.get("created_at")


def _document_id(task: Any, id_key: str, notes: set[str]) -> Any:
    data = task["data"]
    if id_key and id_key not in data:
        raise Invalid(f"The task's data has no key {shown(id_key)}, only {', '.join(list(data)[:10])}.", "id")
    key = id_key or next((key for key in (*_ID_KEYS, *_FILE_KEYS) if key in data), None)
    if key is None:
        notes.add("The tasks' own numbers were taken as ids. To use a key of their data, give id=KEY.")
        return task["id"]
    if key not in _FILE_KEYS:
        return data[key]
    notes.add(f"Ids were taken from the file names in {shown(key)}. To use another key, give id=KEY.")
    address = urlsplit(data[key])
    name = PurePosixPath(unquote(address.query if address.query.startswith("d=") else address.path)).stem
    return _UPLOAD_PREFIX.sub("", name) if "/upload/" in address.path else name


def _values(results: list[Any]) -> dict[str, list[Any]]:
    """A labelled region's text belongs to its label; any other answer belongs to its control."""
    region_labels = {
        result.get("id"): names
        for result in results
        if result["type"].endswith("labels") and (names := result["value"].get(result["type"]))
    }
    values = defaultdict(list)
    transcribed = set()
    for result in results:
        value = result.get("value", {})
        if "taxonomy" in value:
            value = {"choices": [" / ".join(path) for path in value["taxonomy"]]}
        answer = next(
            (value[k] for k in ("text", "choices", "number", "datetime", "rating") if k in value), None
        )
        if isinstance(answer, list):
            answer = (", ".join(sorted(answer)) if "choices" in value else "\n".join(answer)).strip()
        if answer is not None and answer != "":
            is_text = "text" in value and result.get("id") in region_labels
            for name in region_labels[result.get("id")] if is_text else [result["from_name"]]:
                values[name].append(answer)
            if is_text:
                transcribed.add(result.get("id"))
    for region in region_labels.keys() - transcribed:
        for name in region_labels[region]:
            values[name].append(None)
    return values
