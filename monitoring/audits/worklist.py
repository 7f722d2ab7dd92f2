"""What is still to be audited."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import xlsxwriter
from django.db.models import Count, Min, Q, QuerySet

from monitoring import bulk
from monitoring.audits.documents import latest_labels
from monitoring.evaluation.membership import Membership
from monitoring.ingest.records import Output, Value
from monitoring.models.audits import Audit
from monitoring.models.pipelines import Pipeline
from monitoring.models.predictions import Prediction

# Documents that today's figures still rest on come first.
RECENT = timedelta(days=35)
MOST_SHEET_DOCUMENTS = 2000
MOST_SHEET_ROWS = 50_000
HEADERS = ("id", "field", "predicted", "value", "absent", "url", "date")
INSTRUCTIONS = (
    "For each row, look at the original and type the true value under “value”, also where the prediction is right.",
    "If the document has no such value, leave “value” empty and put an x under “absent”.",
    "A row with neither is not audited yet. A document counts once all of its rows are filled in.",
    "Grey rows are optional: fields that other documents have. Fill one in if this document has it too.",
    "Upload this file as labels. You can upload it again as you fill in more.",
)


def outstanding(pipeline: Pipeline) -> QuerySet[Audit]:
    return pipeline.audits.filter(outstanding=True)


def in_working_order(pipeline: Pipeline) -> QuerySet[Audit]:
    recent = pipeline.customer.today() - RECENT
    return outstanding(pipeline).alias(old=Q(day__lt=recent)).order_by("old", "day", "id")


@dataclass(frozen=True)
class Backlog:
    documents: int
    oldest: date | None
    last_label_at: datetime | None


def backlog(pipeline: Pipeline) -> Backlog:
    waiting = outstanding(pipeline).aggregate(documents=Count("id"), oldest=Min("day"))
    counted = pipeline.audits.filter(in_sample=True, labelled_at__isnull=False, day__isnull=False)
    return Backlog(
        **waiting,
        last_label_at=counted.order_by("-labelled_at").values_list("labelled_at", flat=True).first(),
    )


@dataclass(frozen=True)
class Question:
    """A field without a label. Unless it is required, the document counts without it."""

    field: str
    predicted: Value
    required: bool


@dataclass(frozen=True)
class Task:
    audit: Audit
    prediction: Prediction
    questions: list[Question]


def tasks(pipeline: Pipeline, audits: Sequence[Audit]) -> list[Task]:
    membership, found = Membership(pipeline), []
    known = membership.rulebook.known_fields
    for chunk in bulk.chunks(audits):
        documents = [audit.document for audit in chunk]
        predictions = {
            p.document: p for p in pipeline.predictions.current().filter(document__in=documents) if p.body
        }
        labels = latest_labels(pipeline, documents)
        for audit in chunk:
            if prediction := predictions.get(audit.document):
                outputs = prediction.content.fields
                required = membership.needed(membership.expected(prediction.day, outputs) or known)
                questions = [
                    Question(name, outputs.get(name, Output()).value, name in required)
                    for name in sorted(known, key=lambda name: (name not in required, name))
                    if (audit.document, name) not in labels
                ]
                found.append(Task(audit, prediction, questions))
    return found


def spreadsheet(pipeline: Pipeline) -> tuple[io.BytesIO, str]:
    """The top of the work list, to fill in and upload as labels. Every cell is text, so 007 stays 007."""
    file = io.BytesIO()
    book = xlsxwriter.Workbook(file, {"in_memory": True})
    text, grey = (
        book.add_format({"num_format": "@"}),
        book.add_format({"num_format": "@", "font_color": "#808080"}),
    )
    blank = book.add_format(
        {"num_format": "@", "bg_color": "#FCF1D8", "border": 1, "border_color": "#E6E3DC"}
    )
    sheet = book.add_worksheet("Work list")
    for column, width in enumerate((26, 22, 32, 32, 8, 44, 12)):
        sheet.set_column(column, column, width, text)
    sheet.write_row(0, 0, HEADERS, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    row = 0
    for task in tasks(pipeline, list(in_working_order(pipeline)[:MOST_SHEET_DOCUMENTS])):
        if row + len(task.questions) > MOST_SHEET_ROWS:
            break
        prediction = task.prediction
        for question in task.questions:
            row += 1
            style = text if question.required else grey
            predicted = "" if question.predicted is None else str(question.predicted)
            for column, cell in enumerate((prediction.document, question.field, predicted)):
                sheet.write_string(row, column, cell, style)
            sheet.write_row(row, 3, (None, None), blank)
            sheet.write_string(row, 5, prediction.url, style)
            sheet.write_string(row, 6, prediction.day.isoformat(), style)
    book.add_worksheet("How to fill it in").write_column(0, 0, INSTRUCTIONS)
    book.close()
    file.seek(0)
    return file, f"work-list-{pipeline.customer.slug}-{pipeline.slug}-{pipeline.customer.today()}.xlsx"
