"""The figure and its interval beside the target, as positions from 0 to 100 for a small SVG."""

from typing import NamedTuple

from monitoring.models.slas import Reading


class Gauge(NamedTuple):
    target: float
    value: float
    low: float
    high: float


def gauge(reading: Reading | None) -> Gauge | None:
    if reading is None or reading.value is None:
        return None
    terms = reading.terms
    target, (low, high) = float(terms.target), reading.interval or (reading.value, reading.value)
    reach = (
        1.15 * max(abs(low - target), abs(high - target), abs(reading.value - target), float(terms.margin))
        or 1
    )
    return Gauge(
        *(round(50 + 50 * (level - target) / reach, 2) for level in (target, reading.value, low, high))
    )
