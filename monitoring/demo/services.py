"""Simulated models. Each turns a random generator and a day's conditions into predictions and their truth."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import exp
from random import Random
from typing import NamedTuple, Protocol

from monitoring.ingest.records import Output, PredictionRecord, Value

ROUTED_BELOW = 0.75  # confidence
COMPANIES = ["Ash & Oak", "Bluefin", "Cobalt", "Dovetail", "Ember", "Foxglove", "Granite", "Heron", "Indigo"]


@dataclass(frozen=True)
class Conditions:
    """What is unusual about a day."""

    bad_scans: float = 0  # the share of documents
    french: float = 0
    model_version: str = "v12"
    confuses: tuple[str, ...] = ()  # fields that this version gets wrong more often


class Case(NamedTuple):
    prediction: PredictionRecord
    truth: dict[str, Value]


class Service(Protocol):
    @property
    def rules(self) -> dict[str, dict[str, str]]: ...

    def case(self, random: Random, id: str, moment: datetime, conditions: Conditions) -> Case: ...


@dataclass(frozen=True)
class Extraction:
    """Reads fields from documents. Its confidence is the true chance of being right."""

    document_class: str
    fields: dict[str, str]  # name: money, date, company or reference
    error_rate: float = 0.028

    @property
    def rules(self) -> dict[str, dict[str, str]]:
        return {name: {"match": "money" if kind == "money" else "text"} for name, kind in self.fields.items()}

    def case(self, random: Random, id: str, moment: datetime, conditions: Conditions) -> Case:
        bad_scan, french = random.random() < conditions.bad_scans, random.random() < conditions.french
        legibility = random.betavariate(18, 7) if bad_scan else random.betavariate(60, 2.5)
        pages = 1 + int(random.expovariate(0.6))
        # One difficulty for the whole document, since its fields fail together.
        odds = self.error_rate * exp(11 * (0.96 - legibility) + 0.9 * french + random.gauss(-0.3, 0.6))
        outputs: dict[str, Output] = {}
        truth: dict[str, Value] = {}
        for position, (name, kind) in enumerate(self.fields.items()):
            weight = (0.5 + position / len(self.fields)) * (6 if name in conditions.confuses else 1)
            confidence = round(1 / (1 + odds * weight * exp(random.gauss(-0.4, 0.9))), 3)
            truth[name] = true_value = _value(random, kind, moment)
            value = true_value if random.random() < confidence else _misread(random, true_value)
            outputs[name] = Output(value, confidence, routed=confidence < ROUTED_BELOW)
        source = (
            "branch-scanner"
            if bad_scan
            else random.choice(["e-mail"] * 6 + ["portal"] * 3 + ["branch-scanner"])
        )
        features: dict[str, Value] = {
            "ocr_confidence": round(legibility, 3),
            "pages": pages,
            "tables": random.choice([0, 1, 1, 1, 2, 3]),
            "signature_blocks": random.choice([0, 1, 1, 2]),
            "language": "fr" if french else "en",
            "source_system": source,
        }
        latency = round((420 + 140 * pages) * random.lognormvariate(0, 0.2))
        record = PredictionRecord(
            id, moment, outputs, features, self.document_class, conditions.model_version, latency
        )
        return Case(record, truth)


def _value(random: Random, kind: str, moment: datetime) -> str:
    if kind == "money":
        return f"{random.lognormvariate(6, 1):.2f}"
    if kind == "date":
        return (moment.date() - timedelta(days=random.randrange(30))).isoformat()
    if kind == "company":
        return f"{random.choice(COMPANIES)} {random.choice(['Ltd', 'Group', 'Partners'])}"
    return f"R-{random.randrange(100_000, 1_000_000)}"


def _misread(random: Random, value: str) -> str | None:
    if random.random() < 0.2:
        return None
    at = random.choice([at for at, sign in enumerate(value) if sign.isalnum()])
    lookalike = ("3" if value[at] == "8" else "8") if value[at].isdigit() else "1"
    return value[:at] + lookalike + value[at + 1 :]


class DeliveryTime:
    """Predicts the minutes until an order arrives."""

    rules = {"minutes": {"match": "number"}}

    def case(self, random: Random, id: str, moment: datetime, conditions: Conditions) -> Case:
        distance, items, rain = (
            random.gammavariate(3, 1.1),
            1 + int(random.expovariate(0.4)),
            random.random() < 0.2,
        )
        minutes = 14 + 3.2 * distance + 0.6 * items + 4 * rain
        features: dict[str, Value] = {
            "distance_km": round(distance, 1),
            "items": items,
            "weather": "rain" if rain else "dry",
            "vehicle": random.choice(["bicycle", "bicycle", "scooter", "car"]),
        }
        outputs = {"minutes": Output(round(minutes))}
        latency = round(random.lognormvariate(3.6, 0.3))
        record = PredictionRecord(id, moment, outputs, features, "order", conditions.model_version, latency)
        return Case(record, {"minutes": round(minutes * random.lognormvariate(0, 0.15))})
