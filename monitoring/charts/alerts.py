from datetime import date, timedelta

from django.db.models import Sum

from monitoring.alerting.statistics import Statistics
from monitoring.charts.base import ACCENT, BAD, DATE_AXIS, WARN, Chart
from monitoring.models.pipelines import Pipeline


def arrivals_chart(pipeline: Pipeline, last: date, days: int) -> Chart:
    first = last - timedelta(days=days)
    summaries = pipeline.summaries.filter(day__range=(first, last)).order_by("day")
    counts = dict(summaries.values_list("day").annotate(Sum("documents")))
    bars = {
        "type": "bar",
        "name": "Predictions",
        "x": [day.isoformat() for day in counts],
        "y": list(counts.values()),
    }
    axis = {**DATE_AXIS, "range": [first.isoformat(), (last + timedelta(days=1)).isoformat()]}
    ending = f"The last were made on {max(counts)}." if counts else "There were none."
    return Chart([bars | {"marker": {"color": ACCENT}}], {"xaxis": axis}, f"Predictions each day. {ending}")


def volume_chart(statistics: Statistics) -> Chart:
    days = statistics.by_day
    bars = [
        {
            "type": "bar",
            "name": priority,
            "x": [day.isoformat() for day in days],
            "y": [counts[priority] for counts in days.values()],
            "marker": {
                "color": colour,
                "pattern": {"shape": pattern, "fillmode": "overlay", "size": 6, "solidity": 0.15},
            },
        }
        for priority, colour, pattern in (("P1", BAD, ""), ("P2", WARN, "/"), ("P3", ACCENT, "."))
    ]
    busiest = max(days, key=lambda day: days[day].total())
    most = days[busiest].total()
    layout = {
        "barmode": "stack",
        "showlegend": True,
        "hovermode": "x unified",
        "xaxis": DATE_AXIS,
        "yaxis": {"dtick": most // 5 + 1},
    }
    return Chart(bars, layout, f"Alerts opened each day, by priority. The most were {most}, on {busiest}.")
