"""Drift on other pages. For staff only."""

from typing import Any

from django import template

from monitoring.charts.changes import marked
from monitoring.charts.signals import daily_chart
from monitoring.drift import results, summaries, words
from monitoring.drift.review import RESTATED_DAYS
from monitoring.drift.signals import LAYERS, Signal
from monitoring.models.pipelines import Pipeline
from monitoring.stats.drift.levels import Level
from monitoring.stats.drift.series import Span

register = template.Library()
for word in (words.figure, words.share, words.period, words.bucket_name, words.relative_change):
    register.filter(word)

QUESTIONS = ("What is coming in?", "What is the model doing?", "How is it turning out?")
MOST_SHOWN = 4


@register.inclusion_tag("staff/drift/_layers.html")
def signals_by_layer(pipeline: Pipeline) -> dict[str, Any]:
    latest, layers = results.latest(pipeline), []
    for name, question in zip(LAYERS, QUESTIONS, strict=True):
        found = [result for result in latest if result.signal.layer == name]
        drifted = [result for result in found if result.level.drifted]
        layers.append(
            {
                "name": name,
                "question": question,
                "level": results.overall_level(result.level for result in found),
                "count": len(found),
                "drifted": len(drifted),
                "unjudged": sum(result.level is Level.INSUFFICIENT for result in found),
                "shown": drifted[:MOST_SHOWN],
                "rest": found[len(drifted[:MOST_SHOWN]) :],
            }
        )
    return {"pipeline": pipeline, "layers": layers if latest else []}


@register.inclusion_tag("staff/drift/_signal_chart.html")
def signal_chart(pipeline: Pipeline, name: str) -> dict[str, Any]:
    dates = Span.ending(pipeline.customer.today(), RESTATED_DAYS)
    result = next((result for result in results.latest(pipeline) if result.signal.name == name), None)
    moved = result.reading.deciding.result.movement if result else None
    chart = daily_chart(Signal.named(name), summaries.daily(pipeline, [name], dates)[name], dates, moved)
    return {"result": result, "chart": chart and marked(chart, pipeline.changes.filter(day__range=dates))}
