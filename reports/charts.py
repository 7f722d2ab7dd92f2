from monitoring.charts.base import ACCENT, ACCENT_WASH, BAD, DATE_AXIS, INK, Chart
from monitoring.stats.metrics import METRICS
from reports.contents import BREACHED, VERDICT_WORDS, Section


def month_chart(section: Section) -> Chart | None:
    """From the frozen points, which the live trend no longer has once a late label restates them."""
    points = section.trend
    known = [point for point in points if point.value is not None]
    if not known:
        return None
    days, missed = [point.date.isoformat() for point in points], [p.verdict == BREACHED for p in points]
    metric, (low, high) = METRICS[section.metric], section.chart_range
    room = (high - low) * 0.12 or 0.01
    intervals = {
        "type": "bar",
        "name": "95% interval",
        "x": [point.date.isoformat() for point in known],
        "base": [point.low for point in known],
        "y": [(point.high or 0) - (point.low or 0) for point in known],
        "marker": {"color": ACCENT_WASH},
        "hoverinfo": "skip",
    }
    figures = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Figure",
        "x": days,
        "y": [point.value for point in points],
        "line": {"color": ACCENT, "width": 2},
        "marker": {
            "color": [BAD if miss else ACCENT for miss in missed],
            "symbol": ["diamond" if miss else "circle" for miss in missed],
            "size": [9 if miss else 5 for miss in missed],
        },
        "hovertext": [f"<b>{p.display}</b> · {VERDICT_WORDS[p.verdict]}" for p in points],
        "hoverinfo": "x+text",
    }
    target = {"xref": "paper", "x0": 0, "x1": 1, "y0": section.target, "y1": section.target}
    label = {"xref": "paper", "x": 0, "y": section.target, "yanchor": "bottom", "showarrow": False}
    numbers = {"tickformat": ".2~%"} if metric.share else {"tickformat": ",~r", "ticksuffix": metric.unit}
    layout = {
        "hovermode": "x",
        "bargap": 0,
        "xaxis": DATE_AXIS,
        "yaxis": {"range": [low - room, high + room], "nticks": 6, **numbers},
        "shapes": [{"type": "line", **target, "line": {"color": INK, "width": 1.25, "dash": "dash"}}],
        "annotations": [{**label, "text": f"Target: {section.target_display}", "font": {"size": 11}}],
    }
    return Chart([intervals, figures], layout, f"{metric.name} by day. {section.finding}")
