"""Charts of one signal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np

from monitoring.charts.base import (
    ACCENT,
    ACCENT_WASH,
    BAD,
    DATE_AXIS,
    INK,
    LINE,
    MUTED,
    WARN,
    Chart,
    Trace,
    text,
)
from monitoring.drift import signals, words
from monitoring.drift.confidence import Deciles
from monitoring.drift.signals import Signal
from monitoring.stats.drift.compare import Movement, Subject
from monitoring.stats.drift.levels import Level
from monitoring.stats.drift.series import Span
from monitoring.stats.drift.watch import WEEK, Reading
from monitoring.stats.sketch import Rate, Sketch, text_of

MOST_BARS = 12
SHARE_AXIS = {"tickformat": ".1~%", "hoverformat": ".1%", "rangemode": "tozero"}
BASELINE_LINES = {
    Subject.LOW: "Baseline’s 10th percentile",
    Subject.MEDIAN: "Baseline’s median",
    Subject.HIGH: "Baseline’s 90th percentile",
}
Line = Sequence[float | None]


def _line(name: str, days: Sequence[date], values: Line, color: str = ACCENT, **style: Any) -> Trace:
    dates = [day.isoformat() for day in days]
    return {
        "type": "scatter",
        "name": name,
        "x": dates,
        "y": list(values),
        "mode": "lines",
        "line": {"color": color, **style},
    }


def _level_line(name: str, days: Sequence[date], value: float, color: str) -> Trace:
    return _line(name, [days[0], days[-1]], [value] * 2, color, dash="dash", width=1.25) | {
        "hoverinfo": "skip"
    }


def _band(name: str, days: Sequence[date], lows: Line, highs: Line) -> Trace:
    """Closed shapes with gaps between them, so that days without data stay empty."""
    x: list[str | None] = []
    y: list[float | None] = []
    run: list[tuple[str, float | None, float | None]] = []
    for day, low, high in [*zip(days, lows, highs, strict=True), (days[-1], None, None)]:
        if low is not None:
            run.append((day.isoformat(), low, high))
        elif run:
            x += [point[0] for point in run + run[::-1]] + [None]
            y += [point[1] for point in run] + [point[2] for point in run[::-1]] + [None]
            run = []
    style = {
        "mode": "lines",
        "line": {"width": 0},
        "fill": "toself",
        "fillcolor": ACCENT_WASH,
        "hoverinfo": "skip",
    }
    return {"type": "scatter", "name": name, "x": x, "y": y, **style}


def _over_time(traces: list[Trace], description: str, **yaxis: Any) -> Chart:
    layout = {"showlegend": True, "hovermode": "x unified", "xaxis": DATE_AXIS, "yaxis": yaxis}
    return Chart(traces, layout, description)


def _side_by_side(names: Sequence[str], sides: Mapping[str, Sequence[float]], description: str) -> Chart:
    """Bars stand at their position and are labelled apart, so that equal labels can't merge."""
    labels = [text(name if len(name) <= 24 else f"{name[:23]}…") for name in names]
    places = list(range(len(names)))
    bars = [
        {"type": "bar", "name": side, "x": places, "y": list(shares), "marker": {"color": color}}
        for (side, shares), color in zip(sides.items(), (LINE, ACCENT), strict=True)
    ]
    xaxis = {"tickvals": places, "ticktext": labels}
    return Chart(
        bars, {"showlegend": True, "hovermode": "x unified", "xaxis": xaxis, "yaxis": SHARE_AXIS}, description
    )


def distribution_chart(signal: Signal, baseline: Sketch, current: Sketch, days: int) -> Chart:
    sides = baseline, current
    typical = baseline if baseline.numbers + baseline.all_texts else current
    names, counts = (_number_bars if typical.numbers > typical.all_texts else _category_bars)(sides)
    rest: dict[str, list[float]] = {
        "other": [
            side.documents - side.missing - sum(bars) for side, bars in zip(sides, counts, strict=True)
        ],
        "missing": [side.missing for side in sides],
    }
    for name, pair in rest.items():
        if any(pair):
            names.append("invalid" if name == "other" and typical.numbers > typical.all_texts else name)
            counts = [[*bars, count] for bars, count in zip(counts, pair, strict=True)]
    before, after = (
        [count / side.documents for count in bars] for side, bars in zip(sides, counts, strict=True)
    )
    description = (
        f"{signal.title}: the share of documents by value, in the baseline and in the last {days} days."
    )
    return _side_by_side(names, {"Baseline": before, f"Last {days} days": after}, description)


def _number_bars(sides: Sequence[Sketch]) -> tuple[list[str], list[list[float]]]:
    distinct = np.unique(np.concatenate([side.values for side in sides]))
    if len(distinct) <= MOST_BARS:
        names, edges = [text_of(value) for value in distinct.tolist()], distinct[1:]
    else:
        ends = np.concatenate([side.quantiles([0.02, 0.98]) for side in sides if side.numbers])
        low, high = (ends.min(), ends.max()) if ends.max() > ends.min() else distinct[[0, -1]]
        rough = max((high - low) / (MOST_BARS - 1), abs(high) * 1e-9, 1e-300)
        unit = 10.0 ** np.floor(np.log10(rough))
        step = max(
            next(unit * size for size in (1, 2, 5, 10, 20) if unit * size >= rough),
            float((distinct % 1 == 0).all()),
        )
        multiples = np.arange(np.floor(low / step) + 1, max(np.ceil(high / step), np.floor(low / step) + 2))
        edges = np.array([float(f"{edge:.12g}") for edge in multiples * step])
        marks = [f"{edge:,.10g}" for edge in edges]
        names = [f"< {marks[0]}", *(f"{a}–{b}" for a, b in pairwise(marks)), f"≥ {marks[-1]}"]
    return names, [
        np.bincount(edges.searchsorted(side.values, "right"), side.counts, len(names)).tolist()
        for side in sides
    ]


def _categories(sketch: Sketch) -> Counter[str]:
    return Counter(sketch.texts) + Counter(
        dict(zip(map(text_of, sketch.values.tolist()), sketch.counts.tolist(), strict=True))
    )


def _category_bars(sides: Sequence[Sketch]) -> tuple[list[str], list[list[float]]]:
    counts = [_categories(side) for side in sides]
    share = {
        name: max(count[name] / side.documents for count, side in zip(counts, sides, strict=True))
        for name in counts[0] + counts[1]
    }
    names = sorted(share, key=lambda name: (-share[name], name))[: MOST_BARS - 2]
    return names, [[count[name] for name in names] for count in counts]


def daily_chart(
    signal: Signal, by_day: Mapping[date, Any], dates: Span, moved: Movement | None
) -> Chart | None:
    """The figure that shows the signal best, day by day."""
    days = [day for day in dates.dates() if day >= min(by_day, default=date.max)]
    found = [by_day.get(day) for day in days]
    if not any(found):
        return None
    if signal.name == signals.VOLUME:
        counts = [volume.documents if volume else 0 for volume in found]
        bars = {"type": "bar", "name": "Documents a day", "x": [day.isoformat() for day in days], "y": counts}
        return _over_time([bars], f"Documents a day: {counts[-1]:,} on the last.")
    if isinstance(next(filter(None, found)), Rate):
        return _share_chart(
            signal.title, days, [(rate.hits, rate.weight) if rate else (0, 0) for rate in found], moved
        )

    sketches: list[Sketch] = [sketch or Sketch() for sketch in found]
    numeric = sum(sketch.numbers - sketch.all_texts for sketch in sketches) > 0
    if (
        moved
        and moved.subject in (Subject.CATEGORY, Subject.MISSING, Subject.INVALID)
        and moved.before + moved.after
    ):
        name = (
            f"“{moved.category}”"
            if moved.subject is Subject.CATEGORY
            else f"{moved.subject.capitalize()} values"
        )
        counted = [(_count(sketch, moved, numeric), sketch.documents) for sketch in sketches]
        return _share_chart(name, days, counted, moved)
    if not numeric:
        return None
    low, middle, high = zip(
        *(
            sketch.quantiles([0.1, 0.5, 0.9]).tolist() if sketch.numbers else [None] * 3
            for sketch in sketches
        ),
        strict=True,
    )
    median = _line("Median", days, middle) | {"mode": "lines+markers", "marker": {"size": 3}}
    traces = [_band("Middle 80%", days, low, high), median]
    if moved and moved.subject in BASELINE_LINES:
        traces.append(_level_line(BASELINE_LINES[moved.subject], days, moved.before, INK))
    return _over_time(
        traces,
        f"{signal.title}: each day’s median, in a band that holds 80% of its values.",
        hoverformat=".4~g",
    )


def _count(sketch: Sketch, moved: Movement, numeric: bool) -> int:
    if moved.subject is Subject.CATEGORY:
        return _categories(sketch)[moved.category]
    return sketch.missing if moved.subject is Subject.MISSING else sketch.invalid + sketch.all_texts * numeric


def _share_chart(
    name: str, days: Sequence[date], counted: Sequence[tuple[float, float]], moved: Movement | None
) -> Chart:
    def share(part: Sequence[tuple[float, float]]) -> float | None:
        total = sum(count for _, count in part)
        return sum(hits for hits, _ in part) / total if total else None

    each = _line("Each day", days, [share([day]) for day in counted]) | {
        "mode": "markers",
        "marker": {"color": LINE, "size": 4},
    }
    weekly = [share(counted[max(end - WEEK, 0) : end]) for end in range(1, len(days) + 1)]
    traces = [each, _line(f"{text(name[:40])}, 7 days", days, weekly)]
    if moved:
        traces.append(_level_line("Baseline", days, moved.before, INK))
    return _over_time(
        traces,
        f"{name}: the share on each day, and over 7 days.",
        **SHARE_AXIS | {"rangemode": "nonnegative"},
    )


def trend_chart(
    readings: Mapping[date, Reading], measure: str, moderate: float, major: float
) -> Chart | None:
    """PSI or KS by date, with its thresholds."""
    days = list(readings)
    traces = []
    for name, color, looks in (
        ("7 days", ACCENT, [reading.week for reading in readings.values()]),
        ("28 days", MUTED, [reading.month for reading in readings.values()]),
    ):
        judged = [
            look.result if look and look.result.level is not Level.INSUFFICIENT else None for look in looks
        ]
        values = [getattr(result, measure) if result else None for result in judged]
        if any(value is not None for value in values):
            traces.append(_line(name, days, values, color, width=2 if color == ACCENT else 1.25))
    if not traces:
        return None
    traces += [
        _level_line(f"Moderate {moderate:g}", days, moderate, WARN),
        _level_line(f"Major {major:g}", days, major, BAD),
    ]
    description = (
        f"{measure.upper()} by date, lately {words.figure(traces[0]['y'][-1])}; major above {major:g}."
    )
    return _over_time(traces, description, rangemode="tozero", hoverformat=".3f")


def decile_chart(deciles: Deciles) -> Chart | None:
    if not any(deciles.weeks.values()):
        return None
    days = [day for day in deciles.weeks if day >= next(day for day, found in deciles.weeks.items() if found)]
    weeks = [deciles.weeks[day] for day in days]
    lines = [[week[n] if week else None for week in weeks] for n in range(9)]
    bands = [
        _band("Deciles, 10% to 90%", days, lines[n], lines[8 - n]) | {"showlegend": not n} for n in range(4)
    ]
    tips = [
        _line(f"{n + 1}0%", days, lines[n], ACCENT, width=0.5) | {"showlegend": False}
        for n in range(9)
        if n != 4
    ]
    median = _line("Median", days, lines[4], ACCENT, width=2.5) | {"mode": "lines+markers"}
    return _over_time(
        [*bands, *tips[:4], median, *tips[4:]], "The deciles of confidence, week by week.", hoverformat=".3f"
    )


def bucket_chart(deciles: Deciles) -> Chart:
    sides = {
        "Week before": [bucket.before for bucket in deciles.buckets],
        "This week": [bucket.after for bucket in deciles.buckets],
    }
    names = [words.bucket_name(bucket.number) for bucket in deciles.buckets]
    return _side_by_side(
        names, sides, "The share of documents in each tenth of the confidence scale, in both weeks."
    )
