"""A month's daily figures against the target, drawn as vectors."""

from collections.abc import Callable
from itertools import groupby
from math import ceil, floor, log10

from monitoring.stats.metrics import METRICS
from reports.contents import BREACHED, Point, Section
from reports.pdf.sheet import ACCENT, ACCENT_WASH, BAD, INK, MARGIN, MUTED, WIDTH, Sheet

HEIGHT, LEFT = 46, MARGIN + 15
RIGHT = MARGIN + WIDTH


def draw_trend(sheet: Sheet, section: Section) -> None:
    points, top = section.trend, sheet.y + 2
    ticks = _ticks(*section.chart_range)
    step = (RIGHT - LEFT) / len(points)
    x_of = {point.date: LEFT + (number + 0.5) * step for number, point in enumerate(points)}

    def y_of(value: float) -> float:
        return top + HEIGHT * min(max((ticks[-1] - value) / (ticks[-1] - ticks[0]), 0), 1)

    def place(point: Point, value: float | None) -> tuple[float, float]:
        return x_of[point.date], y_of(value or 0)

    runs = [list(run) for known, run in groupby(points, key=lambda point: point.value is not None) if known]
    sheet.set_fill_color(ACCENT_WASH)
    for run in runs:
        sheet.polygon(
            [*(place(p, p.high) for p in run), *(place(p, p.low) for p in reversed(run))], style="F"
        )
    metric = METRICS[section.metric]
    for tick in ticks:
        sheet.rule(y_of(tick), left=LEFT)
        label = f"{tick * 100:g}%" if metric.share else f"{tick:,.10g}{metric.unit}"
        sheet.words(label, 7, MUTED, at=(MARGIN - 8, y_of(tick) - 1.8), width=21, align="R")
    for point in points[:: max(len(points) // 4, 1)]:
        at = (x_of[point.date] - 8, top + HEIGHT + 1)
        sheet.words(f"{point.date.day} {point.date:%b}", 7, MUTED, at=at, width=16, align="C")

    _target(sheet, LEFT, RIGHT, y_of(section.target))
    sheet.set_draw_color(ACCENT)
    sheet.set_line_width(0.55)
    for run in runs:
        sheet.polyline([place(point, point.value) for point in run])
    for point in (point for run in runs for point in run):
        _mark(sheet, *place(point, point.value), missed=point.verdict == BREACHED)
    _legend(sheet, section, top + HEIGHT + 7)


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose both."""
    span = (high - low) or abs(high) / 50 or 0.01
    power = 10 ** floor(log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 5)
    first, last = floor(low / step), ceil(high / step)
    return [round(number * step, 12) for number in range(min(first, last - 1), last + 1)]


def _target(sheet: Sheet, left: float, right: float, y: float) -> None:
    sheet.set_draw_color(INK)
    sheet.set_line_width(0.3)
    sheet.set_dash_pattern(1.4, 1)
    sheet.line(left, y, right, y)
    sheet.set_dash_pattern()


def _mark(sheet: Sheet, x: float, y: float, *, missed: bool) -> None:
    """A diamond for a miss, so that it shows without colour."""
    sheet.set_fill_color(BAD if missed else ACCENT)
    if missed:
        sheet.polygon([(x - 1.1, y), (x, y - 1.1), (x + 1.1, y), (x, y + 1.1)], style="F")
    else:
        sheet.circle(x, y, 0.55, style="F")


def _legend(sheet: Sheet, section: Section, y: float) -> None:
    middle = y + 1.9
    keys: dict[str, Callable[[float], None]] = {
        "Figure of the day" if section.rolling else "Month so far": lambda x: _mark(
            sheet, x + 3, middle, missed=False
        ),
        "Short of the target": lambda x: _mark(sheet, x + 3, middle, missed=True),
        "95% interval": lambda x: sheet.box(x, middle - 1.2, 5, 2.4, ACCENT_WASH),
        f"Target, {section.target_display}": lambda x: _target(sheet, x, x + 5, middle),
    }
    x: float = LEFT
    for words, draw in keys.items():
        draw(x)
        sheet.words(words, 7.5, MUTED, at=(x + 6.5, y), width=55)
        x += sheet.get_string_width(words) + 12
