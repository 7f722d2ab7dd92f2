"""Google Document AI: a Document, alone or inside the reply to a process request."""

from collections import Counter
from typing import Any

from monitoring.ingest.records import MAX_VALUE_LENGTH, Invalid
from monitoring.ingest.vendors.replies import Extraction, each, get, mean


def extractions(reply: Any) -> list[Extraction]:
    document = reply.get("document") or reply
    if message := get(reply, "error", "message") or get(document, "error", "message"):
        raise Invalid(f"The Document AI job failed ({message}).")
    if "metadata" in reply and "name" in reply:
        state = (
            "holds no document; import the files that it wrote" if reply.get("done") else "has not finished"
        )
        raise Invalid(f"This is the status of a Document AI batch job, which {state}.")
    if not {"pages", "entities", "text"} & document.keys():
        raise Invalid("The reply has no pages, entities or text. Is it a Document AI document?")
    if int(get(document, "shardInfo", "shardCount") or 1) > 1:
        raise Invalid("The file is one of several shards of a document. Merge the shards first.")
    pages, entities = each(document, "pages"), each(document, "entities")
    if entities and all(map(_is_split, entities)):
        raise Invalid(
            "This is a splitter's result, with no fields. Import what was extracted from each part."
        )
    found = Extraction(features=_features(pages))
    if any(each(page, "formFields") for page in pages):
        found.notes.add("The key-value pairs of the Form Parser were left out.")
    if entities and all(_value(document, one) is None and not each(one, "properties") for one in entities):
        # A classifier lists every class, each with its confidence.
        best = max(entities, key=lambda entity: entity.get("confidence", 0))
        found.add("class", get(best, "type"), best.get("confidence"))
    else:
        _add_entities(found, document, entities, "")
    return [found]


def _is_split(entity: Any) -> bool:
    """A splitter's entity spans whole pages, where an extractor's has a text or a box of its own."""
    pages = each(entity, "pageAnchor", "pageRefs")
    own = get(entity, "mentionText") or any(get(page, "boundingPoly") for page in pages)
    return bool(pages and each(entity, "textAnchor", "textSegments") and not own)


def _features(pages: list[Any]) -> dict[str, Any]:
    likeliest = (
        max(detected, key=lambda language: language.get("confidence", 0))
        for page in pages
        if (detected := each(page, "detectedLanguages"))
    )
    languages = Counter(get(language, "languageCode") for language in likeliest)
    tokens = [token for page in pages for token in each(page, "tokens")]
    return {
        "pages": len(pages) or None,
        # An SDK dump writes 0 for a confidence that was not given.
        "ocr_confidence": mean(get(token, "layout", "confidence") or None for token in tokens),
        "tables": sum(len(each(page, "tables")) for page in pages) if tokens else None,
        "language": languages.most_common(1)[0][0] if languages else None,
        "image_quality": mean(get(page, "imageQualityScores", "qualityScore") for page in pages),
    }


def _value(document: Any, entity: Any) -> str | bool | None:
    normalized = get(entity, "normalizedValue")
    # The text of a checkbox or a signature is not its value.
    for kind in ("booleanValue", "signatureValue"):
        if (flag := get(normalized, kind)) is not None:
            return flag
    printed = (
        get(entity, "mentionText") or get(entity, "textAnchor", "content") or _anchored(document, entity)
    )
    return printed or get(normalized, "text") or None


def _anchored(document: Any, entity: Any) -> str:
    text, found = document.get("text") or "", ""
    for segment in each(entity, "textAnchor", "textSegments"):
        found += text[int(get(segment, "startIndex") or 0) : int(get(segment, "endIndex") or 0)]
        if len(found) > MAX_VALUE_LENGTH:
            raise Invalid(f"An entity's text is over the limit of {MAX_VALUE_LENGTH:,} characters.")
    return found


def _add_entities(found: Extraction, document: Any, entities: list[Any], parent: str) -> None:
    groups = Counter(get(entity, "type") for entity in entities if each(entity, "properties"))
    for entity in entities:
        kind = get(entity, "type")
        name = kind if kind.startswith(f"{parent}/") or not parent else f"{parent}/{kind}"
        if kind == "line_item" or groups[kind] > 1:
            found.leave_out(name)
        elif properties := each(entity, "properties"):
            _add_entities(found, document, properties, name)
        else:
            found.add(name, _value(document, entity), entity.get("confidence") or None)
