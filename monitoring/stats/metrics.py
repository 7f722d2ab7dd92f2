"""The metrics that an SLA can promise, and how their values are compared and printed."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

_WIDE = Context(prec=120)


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool
    share: bool = True
    audited: bool = True
    numeric: bool = False
    unit: str = ""

    def meets(self, value: Decimal, target: Decimal) -> bool:
        return value >= target if self.higher_is_better else value <= target

    def headroom(self, value: Decimal, target: Decimal) -> Decimal:
        return _WIDE.subtract(value, target) if self.higher_is_better else _WIDE.subtract(target, value)

    def default_margin(self, target: Decimal) -> Decimal:
        return Decimal("0.02") if self.share else target / 10

    def plain(self, value: Decimal) -> str:
        """An agreed number, with all of its digits and no more."""
        return f"{(value * 100).normalize():f}%" if self.share else f"{value.normalize():,f}{self.unit}"

    def display(self, value: Decimal, target: Decimal) -> str:
        """Rounds toward the bad side, so that a miss never prints as the target nor an error as 100%."""
        number = self._rounded(value, target, ROUND_FLOOR if self.higher_is_better else ROUND_CEILING)
        return f"{number:f}%" if self.share else f"{number:,f}{self.unit}"

    def display_headroom(self, value: Decimal, target: Decimal) -> str:
        number = self._rounded(self.headroom(value, target), target, ROUND_FLOOR)
        return f"{'−' if number < 0 else '+'}{abs(number):,f}{' points' if self.share else self.unit}"

    def _rounded(self, value: Decimal, target: Decimal, rounding: str) -> Decimal:
        if self.share:
            value, target = value.scaleb(2, _WIDE), target * 100
        places = max(0 if self.unit else 2, -int(target.normalize().as_tuple().exponent))
        if not self.share and target:
            places = max(places, 2 - target.adjusted())
        return value.quantize(Decimal(1).scaleb(-places), rounding, _WIDE)


METRICS = {
    "field_accuracy": Metric("Field accuracy", higher_is_better=True),
    "document_accuracy": Metric("Document accuracy", higher_is_better=True),
    "precision": Metric("Precision", higher_is_better=True),
    "recall": Metric("Recall", higher_is_better=True),
    "f1": Metric("F1 score", higher_is_better=True),
    "mae": Metric("Mean absolute error", higher_is_better=False, share=False, numeric=True),
    "rmse": Metric("Root mean squared error", higher_is_better=False, share=False, numeric=True),
    "overrun_rate": Metric("Overrun rate", higher_is_better=False, numeric=True),
    "latency_p95": Metric(
        "95th-percentile latency", higher_is_better=False, share=False, audited=False, unit=" ms"
    ),
    "error_rate": Metric("Error rate", higher_is_better=False, audited=False),
    "automation_rate": Metric("Automation rate", higher_is_better=True, audited=False),
    "complaint_rate": Metric("Complaint rate", higher_is_better=False, audited=False),
}
