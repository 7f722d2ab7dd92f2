from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from django.utils.text import Truncator

from monitoring.charts.base import MUTED, SURFACE, Chart, text
from monitoring.models.drift import PipelineChange

# More labels than this would run into each other, so the rest show on hover only.
MOST_LABELS = 3
LONGEST_LABEL = 20


def marked(chart: Chart, changes: Iterable[PipelineChange]) -> Chart:
    """A chart over dates, with a dotted line on each day that the service was changed. For staff only."""
    days: dict[str, list[PipelineChange]] = defaultdict(list)
    for change in changes:
        days[change.day.isoformat()].append(change)
    if not days:
        return chart
    line = {"color": MUTED, "width": 1, "dash": "dot"}
    shapes = [
        {"type": "line", "x0": day, "x1": day, "yref": "paper", "y0": 0, "y1": 1, "line": line}
        for day in days
    ]
    labels = [
        {
            "x": day,
            "yref": "paper",
            "y": 0.5,
            "xanchor": "right",
            "bgcolor": SURFACE,
            "opacity": 0.9,
            "textangle": -90,
            "showarrow": False,
            "text": text(Truncator(same_day[-1].description).chars(LONGEST_LABEL))
            if len(days) <= MOST_LABELS
            else "◆",
            "hovertext": "<br>".join(text(change.label) for change in same_day),
            "font": {"size": 11},
        }
        for day, same_day in days.items()
    ]
    layout = {
        "shapes": [*chart.layout.get("shapes", ()), *shapes],
        "annotations": [*chart.layout.get("annotations", ()), *labels],
    }
    told = "; ".join(f"{change.label} on {day}" for day in list(days)[-MOST_LABELS:] for change in days[day])
    return replace(chart, layout=chart.layout | layout, description=f"{chart.description} Changes: {told}.")
