"""What a signal's name stands for."""

import re
from dataclasses import dataclass
from functools import lru_cache

from monitoring.models.drift import Feed

LAYERS = ("input", "output", "outcome")
VOLUME, DOCUMENT_CLASS, LATENCY, ERRORS = "volume", "document_class", "latency_ms", "errors"
ACCURACY, AGREEMENT, OVERRIDES, REPORTS = "accuracy", "hitl.agreement", "hitl.overrides", "customer.reports"

# By aspect: the layer, the title, and for a rate the direction that is good news.
_ASPECTS = {
    "feature": ("input", "{}", 0),
    DOCUMENT_CLASS: ("input", "Document class", 0),
    VOLUME: ("input", "Volume", 0),
    "confidence": ("output", "Confidence of {}", 0),
    "populated": ("output", "Population rate of {}", 0),
    "routed": ("output", "Routing rate of {}", 0),
    "value": ("output", "Predicted {}", 0),
    LATENCY: ("output", "Latency", 0),
    ERRORS: ("output", "Error rate", -1),
    ACCURACY: ("outcome", "Audited accuracy", 1),
    "truth": ("outcome", "True {}", 0),
    AGREEMENT: ("outcome", "HITL agreement", 1),
    OVERRIDES: ("outcome", "HITL override rate", -1),
    REPORTS: ("outcome", "Customer report rate", -1),
}
_OF_FIELD = re.compile(r"fields\.(.*)\.(confidence|populated|routed|value|accuracy|truth)", re.DOTALL)
_OF_CLASS = re.compile(r"fields\.(.*?)\.confidence\[(.*)\]", re.DOTALL)


def of_feature(feature: str) -> str:
    return f"features.{feature}"


def of_field(field: str, aspect: str) -> str:
    return f"fields.{field}.{aspect}"


def of_class(field: str, document_class: str) -> str:
    return f"fields.{field}.confidence[{document_class}]"


@dataclass(frozen=True)
class Signal:
    name: str
    aspect: str
    subject: str = ""  # the feature or field
    document_class: str = ""

    @staticmethod
    @lru_cache(maxsize=10_000)
    def named(name: str) -> "Signal":
        """A name that fits no other signal is taken for a feature's."""
        if found := _OF_FIELD.fullmatch(name):
            return Signal(name, found[2], found[1])
        if found := _OF_CLASS.fullmatch(name):
            return Signal(name, "confidence", found[1], found[2])
        if name in _ASPECTS:
            return Signal(name, name)
        return Signal(name, "feature", name.removeprefix("features."))

    @property
    def layer(self) -> str:
        return _ASPECTS[self.aspect][0]

    @property
    def feed(self) -> Feed:
        return Feed.OUTCOMES if self.layer == "outcome" else Feed.PREDICTIONS

    @property
    def title(self) -> str:
        if self.aspect == ACCURACY and self.subject:
            return f"Accuracy of {self.subject}"
        title = _ASPECTS[self.aspect][1].format(self.subject)
        return f"{title} ({self.document_class})" if self.document_class else title

    @property
    def good_direction(self) -> int:
        return _ASPECTS[self.aspect][2]

    @property
    def has_deciles(self) -> bool:
        return self.aspect == "confidence" and not self.document_class

    @property
    def whole(self) -> str:
        """The name of the same signal over all classes."""
        return of_field(self.subject, self.aspect) if self.document_class else self.name

    @property
    def order(self) -> tuple[int, str, str]:
        return LAYERS.index(self.layer), self.subject, self.name
