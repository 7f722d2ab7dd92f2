"""Amazon Textract: AnalyzeExpense, and AnalyzeDocument with Queries. Its confidences run from 0 to 100."""

from collections import defaultdict
from typing import Any

from monitoring.ingest.records import Invalid
from monitoring.ingest.vendors.replies import Extraction, documents_in, each, get, mean

_UNUSABLE = {
    "FAILED": "failed",
    "IN_PROGRESS": "has not finished; fetch the result again later",
    "PARTIAL_SUCCESS": "read only some of the pages",
}


def extractions(reply: Any) -> list[Extraction]:
    if problem := _UNUSABLE.get(reply.get("JobStatus")):
        raise Invalid(f"The Textract job {problem} ({reply.get('StatusMessage') or reply['JobStatus']}).")
    if error := reply.get("__type") or get(reply, "Error", "Code"):
        raise Invalid(f"Textract answered with the error {error}.")
    if reply.get("NextToken"):
        raise Invalid(
            "The reply has a NextToken, so it is only a part of the result. Join all the parts first."
        )
    if "ExpenseDocuments" in reply:
        return [_expense(reply, pages) for pages in _by_invoice(documents_in(reply, "ExpenseDocuments"))]
    if any(block["BlockType"] == "QUERY" for block in each(reply, "Blocks")):
        return [_answers(reply)]
    raise Invalid("The reply has neither ExpenseDocuments nor QUERY blocks. Use AnalyzeExpense or Queries.")


def _share(detection: Any) -> float | None:
    confidence = get(detection, "Confidence")
    return None if confidence is None else confidence / 100


def _start(reply: Any, blocks: list[Any], pages: int | None) -> Extraction:
    kinds = [block["BlockType"] for block in blocks]
    return Extraction(
        features={
            "pages": pages,
            "ocr_confidence": mean(_share(block) for block in blocks if block["BlockType"] == "WORD"),
            # These are reported only on request, so none found is not known to be zero.
            "tables": kinds.count("TABLE") or None,
            "signatures": kinds.count("SIGNATURE") or None,
        },
        model_version=reply.get("AnalyzeExpenseModelVersion")
        or reply.get("AnalyzeDocumentModelVersion")
        or "",
        timestamp=get(reply, "ResponseMetadata", "HTTPHeaders", "date"),
    )


def _by_invoice(documents: list[Any]) -> list[list[Any]]:
    """Each expense document is meant to be one invoice, but the pages of a long one come apart too."""
    groups: list[list[Any]] = [[]]
    seen: dict[str, set[Any]] = defaultdict(set)
    for document in documents:
        marks = _marks(document)
        # The invoice number decides where both have one, and otherwise the total.
        telling = next((kind for kind in ("INVOICE_RECEIPT_ID", "TOTAL") if seen[kind] and marks[kind]), None)
        if seen["page"] & marks["page"] or (telling and seen[telling].isdisjoint(marks[telling])):
            groups.append([])
            seen.clear()
        groups[-1].append(document)
        for kind, values in marks.items():
            seen[kind] |= values
    return groups


def _marks(document: Any) -> dict[str, set[Any]]:
    """Its pages, and the texts of each kind of field."""
    marks = defaultdict(set)
    for summary in each(document, "SummaryFields"):
        if page := summary.get("PageNumber"):
            marks["page"].add(page)
        if text := get(summary, "ValueDetection", "Text"):
            marks[get(summary, "Type", "Text")].add(text)
    return marks


def _expense(reply: Any, documents: list[Any]) -> Extraction:
    whole = len(documents) == len(each(reply, "ExpenseDocuments"))
    pages = get(reply, "DocumentMetadata", "Pages") if whole else len(documents)
    found = _start(reply, [block for document in documents for block in each(document, "Blocks")], pages)
    for document in documents:
        if any(each(group, "LineItems") for group in each(document, "LineItemGroups")):
            found.leave_out("LineItemGroups")
        for summary in each(document, "SummaryFields"):
            name, value = get(summary, "Type", "Text") or "OTHER", get(summary, "ValueDetection")
            # CITY and the like come once for each party.
            party = next(
                (kind for group in each(summary, "GroupProperties") for kind in each(group, "Types")), ""
            )
            if name == "OTHER":
                found.notes.add("Fields that Textract calls OTHER were left out.")
            else:
                found.add(
                    name if name.startswith(party) else f"{party}_{name}", get(value, "Text"), _share(value)
                )
    return found


def _answers(reply: Any) -> Extraction:
    blocks = {block["Id"]: block for block in reply["Blocks"]}
    found = _start(reply, reply["Blocks"], get(reply, "DocumentMetadata", "Pages"))
    for query in (block for block in blocks.values() if block["BlockType"] == "QUERY"):
        name = query["Query"].get("Alias") or query["Query"]["Text"][:100]
        links = [link for link in each(query, "Relationships") if link["Type"] == "ANSWER"]
        for answer in [blocks[answer] for link in links for answer in link["Ids"]] or [None]:
            found.add(name, get(answer, "Text"), _share(answer))
    return found
