"""An SLA's figure by date, against the terms that were in force on each."""

from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from monitoring.alerting.wording import long_date
from monitoring.charts.base import (
    ACCENT,
    ACCENT_WASH,
    BAD,
    BAD_WASH,
    DATE_AXIS,
    INK,
    MUTED,
    SURFACE,
    WARN_WASH,
    Chart,
    Trace,
    text,
)
from monitoring.models.slas import Sla, Status, Terms

STATUS_WORDS = dict(Status.choices)
MOST_MARK_LABELS = 4


class Point(NamedTuple):
    date: date
    terms_id: int
    status: str
    provisional: bool
    value: float | None
    display: str
    low: float | None
    high: float | None
    documents: int

    @property
    def verdict(self) -> str:
        return (
            "On track" if self.provisional and self.status == Status.MET else str(STATUS_WORDS[self.status])
        )


def recent_points(sla: Sla, last: date, days: int) -> list[Point]:
    readings = sla.readings.filter(date__gt=last - timedelta(days=days), date__lte=last)
    return list(map(Point._make, readings.values_list(*Point._fields)))


def trend_chart(sla: Sla, points: list[Point], marks: Iterable[tuple[date, str]] = ()) -> Chart | None:
    """None without a figure to draw. Marks are internal: give none for a customer's page."""
    if not points:
        return None
    versions = {terms.pk: terms for terms in sla.versions.all()}
    terms = versions[points[-1].terms_id]
    # Figures of an earlier metric don't belong on this one's axis.
    points = [point for point in points if versions[point.terms_id].metric == terms.metric]
    known = [point for point in points if point.value is not None]
    if not known:
        return None
    first, last = points[0].date, points[-1].date
    runs = [(versions[pk], list(run)) for pk, run in groupby(points, key=lambda point: point.terms_id)]
    layout: dict[str, Any] = {
        "hovermode": "x",
        "xaxis": {**DATE_AXIS, "range": list(_span(first, last).values()), "showline": True},
        "yaxis": _value_axis(terms, known, [terms for terms, _ in runs]),
        "shapes": [shape for terms, run in runs for shape in _target(terms, run[0].date, run[-1].date)],
        "annotations": [
            _label(
                f"Target {runs[0][0].target_display}",
                INK,
                xref="paper",
                x=0,
                y=float(runs[0][0].target),
                yanchor="top" if terms.measure.higher_is_better else "bottom",
            )
        ],
    }
    _add_incidents(layout, sla, first, last)
    _add_marks(layout, [(day, words) for day, words in marks if first <= day <= last])
    description = (
        f"{terms.measure.name} went from {known[0].display} on {long_date(known[0].date)} to {known[-1].display} on "
        f"{long_date(known[-1].date)}. The target is {terms.target_display}."
    )
    return Chart([*_bands(points), *_lines(points)], layout, description)


def _bands(points: list[Point]) -> list[Trace]:
    """One outline for each unbroken run, since a single fill would bridge the gaps."""
    x: list[str | None] = []
    y: list[float | None] = []
    for has_interval, group in groupby(points, key=lambda point: point.low is not None):
        run = list(group)
        if has_interval:
            days = [point.date.isoformat() for point in run]
            x += [*days, *reversed(days), None]
            y += [*(round(p.high or 0, 6) for p in run), *(round(p.low or 0, 6) for p in reversed(run)), None]
    style = {"mode": "none", "fill": "toself", "fillcolor": ACCENT_WASH, "hoverinfo": "skip"}
    return [{"type": "scatter", "name": "95% interval", "x": x, "y": y, **style}]


def _lines(points: list[Point]) -> list[Trace]:
    """A dotted line through every figure, covered by a solid one where the figure has a verdict."""
    days = [point.date.isoformat() for point in points]
    values = [point.value for point in points]
    judged = [None if point.status == Status.INSUFFICIENT else point.value for point in points]
    # A line needs two points, so the latest figure and any lone one get a dot.
    beside = zip(days, [None, *values], values, [*values[1:], None], strict=False)
    dots = {
        day: value
        for day, before, value, after in beside
        if value is not None and after is None and (before is None or day == days[-1])
    }
    hover = [
        f"<b>{p.display}</b> · {p.verdict}<br>{p.documents:,} documents" if p.display else "" for p in points
    ]
    line = {"type": "scatter", "mode": "lines", "x": days}
    return [
        {
            **line,
            "name": "Figure",
            "y": values,
            "line": {"color": MUTED, "width": 1.5, "dash": "dot"},
            "hovertext": hover,
            "hoverinfo": "x+text",
        },
        {
            **line,
            "name": "With a verdict",
            "y": judged,
            "line": {"color": ACCENT, "width": 2.25},
            "hoverinfo": "skip",
        },
        {
            "type": "scatter",
            "mode": "markers",
            "name": "Latest",
            "x": list(dots),
            "y": list(dots.values()),
            "marker": {"color": ACCENT, "size": 9, "line": {"color": SURFACE, "width": 2}},
            "cliponaxis": False,
            "hoverinfo": "skip",
        },
    ]


def _warning_edge(terms: Terms) -> Decimal:
    return terms.target + terms.margin if terms.measure.higher_is_better else terms.target - terms.margin


def _value_axis(terms: Terms, known: list[Point], versions: list[Terms]) -> dict[str, Any]:
    # The wide intervals of a first few audits would flatten all the rest.
    judged = [point for point in known if point.status != Status.INSUFFICIENT]
    shown = [end for point in judged or known[-1:] for end in (point.low, point.high) if end is not None]
    shown += [point.value for point in known if point.value is not None]
    shown += [float(level) for terms in versions for level in (terms.target, _warning_edge(terms))]
    low, high = min(shown), max(shown)
    room = (high - low) * 0.14 or 0.01
    bottom, top = max(low - room, -room / 10), high + room
    if terms.measure.share:
        return {"range": [bottom, min(top, 1 + room / 10)], "nticks": 6, "tickformat": ".2~%"}
    return {"range": [bottom, top], "nticks": 6, "tickformat": ",~r", "ticksuffix": terms.measure.unit}


def _span(first: date, last: date) -> dict[str, str]:
    """From half a day before the first point to half a day after the last."""
    return {"x0": f"{first - timedelta(days=1)} 12:00", "x1": f"{last} 12:00"}


def _target(terms: Terms, first: date, last: date) -> list[dict[str, Any]]:
    span = {**_span(first, last), "y0": float(terms.target)}
    return [
        {
            **span,
            "type": "rect",
            "y1": float(_warning_edge(terms)),
            "fillcolor": WARN_WASH,
            "line": {"width": 0},
            "layer": "below",
        },
        {
            **span,
            "type": "line",
            "y1": float(terms.target),
            "line": {"color": INK, "width": 1.25, "dash": "5px,4px"},
        },
    ]


def _add_incidents(layout: dict[str, Any], sla: Sla, first: date, last: date) -> None:
    for incident in sla.incidents.upheld():
        start, end = max(incident.first_day, first), min(incident.last_day or last, last)
        if start <= end:
            span = {**_span(start, end), "yref": "paper", "y0": 0, "y1": 1}
            layout["shapes"].append(
                {**span, "type": "rect", "fillcolor": BAD_WASH, "line": {"width": 0}, "layer": "below"}
            )
            layout["annotations"].append(
                _label("Incident", BAD, x=span["x1"], xanchor="right", yref="paper", y=1, yanchor="top")
            )


def _add_marks(layout: dict[str, Any], marks: list[tuple[date, str]]) -> None:
    for number, (day, words) in enumerate(marks):
        x = day.isoformat()
        line = {"color": MUTED, "width": 1, "dash": "dot"}
        layout["shapes"].append(
            {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}
        )
        label = _label(text(words[:40]), MUTED, x=x, xanchor="right", yref="paper", y=0, yanchor="bottom")
        layout["annotations"].append({**label, "yshift": 16 * (number % MOST_MARK_LABELS)})


def _label(words: str, colour: str, **place: Any) -> dict[str, Any]:
    return {"text": words, "showarrow": False, "font": {"color": colour, "size": 11}, "borderpad": 3, **place}
