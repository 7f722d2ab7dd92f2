"""Azure Document Intelligence, from API version 3.0 on."""

from collections import Counter
from typing import Any

from monitoring.ingest.records import Invalid
from monitoring.ingest.vendors.replies import Extraction, documents_in, each, get, mean

# For fields that have no printed text, or whose text (":selected:") is not their value.
_MARKS = ("selectionMark", "signature", "boolean")


def extractions(reply: Any) -> list[Extraction]:
    status = reply.get("status") or ("failed" if reply.get("error") else "succeeded")
    if status in ("notStarted", "running"):
        raise Invalid(f"The Azure job has not finished ({status}); fetch the result again later.")
    if status != "succeeded":
        raise Invalid(f"The Azure job did not succeed ({get(reply, 'error', 'message') or status}).")
    result = get(reply, "analyzeResult") or reply
    if not get(result, "modelId"):
        raise Invalid("The reply has no modelId. Is it an analyze result of Azure's API 3.0 or later?")
    if get(result, "modelId") in ("prebuilt-read", "prebuilt-layout", "prebuilt-document") and not each(
        result, "documents"
    ):
        raise Invalid(
            f"The model {get(result, 'modelId')} extracts no fields. Use an invoice or custom model."
        )
    documents = documents_in(result, "documents")
    return [_document(reply, result, document, len(documents) > 1) for document in documents or [{}]]


def _page_numbers(part: Any) -> set[int]:
    return {get(region, "pageNumber") for region in each(part, "boundingRegions")}


def _document(reply: Any, result: Any, document: Any, one_of_several: bool) -> Extraction:
    own = _page_numbers(document) if one_of_several else set()
    pages = [page for page in each(result, "pages") if not own or get(page, "pageNumber") in own]
    tables = [table for table in each(result, "tables") if not own or _page_numbers(table) & own]
    languages = Counter[str]()
    for language in each(result, "languages"):
        languages[language["locale"]] += sum(span["length"] for span in each(language, "spans"))
    found = Extraction(
        features={
            "pages": len(pages) or None,
            "ocr_confidence": mean(word.get("confidence") for page in pages for word in each(page, "words")),
            "tables": None if get(result, "tables") is None else len(tables),
            "language": languages.most_common(1)[0][0] if languages else None,
        },
        document_class=get(document, "docType") or "",
        model_version=f"{get(result, 'modelId')} {get(result, 'apiVersion') or ''}".strip(),
        timestamp=get(reply, "createdDateTime"),
    )
    if found.document_class and get(document, "fields") is None:  # A classifier's result.
        found.add("class", found.document_class, get(document, "confidence"))
    _add_fields(found, get(document, "fields") or {}, "")
    return found


def _add_fields(found: Extraction, fields: dict[str, Any], prefix: str) -> None:
    for name, field in fields.items():
        # The older Python SDK has `value_type` and `value` where REST has `type` and `valueDate`.
        kind = get(field, "type") or get(field, "valueType") or "string"
        typed = get(field, "value" + kind[0].upper() + kind[1:])
        typed = get(field, "value") if typed is None else typed
        if kind in ("array", "list"):
            found.leave_out(name)
        elif kind in ("object", "dictionary"):
            _add_fields(found, typed or {}, f"{prefix}{name} ")
        else:
            typed = typed.get("amount") if isinstance(typed, dict) else typed
            typed = ", ".join(typed) if isinstance(typed, list) else typed
            printed = None if kind in _MARKS or kind == "selectionGroup" else get(field, "content")
            found.add(prefix + name, printed or typed, get(field, "confidence"))
