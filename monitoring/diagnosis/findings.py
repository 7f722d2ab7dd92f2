"""A diagnosis as it is stored, served and shown."""

from datetime import date

from django.db.models import TextChoices
from msgspec import Struct


class Kind(TextChoices):
    INPUT_DRIFT = "input_drift", "Input drift"
    OUTPUT_DRIFT = "output_drift", "Output drift"
    LABEL_SHIFT = "label_shift", "Label shift"
    CONCEPT_DRIFT = "concept_drift", "Concept drift"


QUESTIONS = {
    "feed": "Is the feed broken?",
    "accuracy": "Did accuracy move?",
    "start": "When did it start, and what changed then?",
    "segments": "Which documents explain it?",
    "fields": "Which fields explain it?",
    "kind": "What kind of drift is it?",
    "others": "Do other customers show it too?",
}


class Answer(Struct):
    topic: str
    found: bool | None  # None where there is too little to go by
    text: str
    details: list[str] = []

    @property
    def question(self) -> str:
        return QUESTIONS[self.topic]


class Culprit(Struct):
    """A segment, named by a signal and its value, or a field."""

    name: str
    value: str
    explained: float
    text: str
    dwindled: bool = False  # it explains the change by going away


class Moved(Struct):
    signal: str
    layer: str
    text: str


class Findings(Struct):
    headline: str
    kind: Kind | None
    started_on: date | None
    before: tuple[date, date]
    after: tuple[date, date]
    answers: list[Answer]
    segments: list[Culprit]
    fields: list[Culprit]
    moved: list[Moved]
    examples: list[str]
