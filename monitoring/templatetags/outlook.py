from typing import Any

from django import template

from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Sla, Status, Window
from monitoring.outlook.forecasts import forecast, level_in_words

register = template.Library()


@register.inclusion_tag("staff/_forecast.html")
def sla_forecast(sla: Sla) -> dict[str, Any]:
    today = sla.pipeline.customer.today()
    found = forecast(sla, today)
    if found is None or sla.current is None:
        return {}
    terms = sla.current.terms
    crossing = found.breach_on or found.recovery_on
    return {
        "forecast": found,
        "days": crossing and (crossing - today).days,
        "breached": sla.current.status == Status.BREACHED,
        "calendar": terms.window == Window.CALENDAR_MONTH,
        "level": level_in_words(terms, found.level),
        "value_then": level_in_words(terms, found.value_then),
    }


@register.inclusion_tag("staff/_estimate_summary.html")
def estimate_summary(pipeline: Pipeline) -> dict[str, Any]:
    return {"pipeline": pipeline, "estimate": pipeline.estimates.last()}


@register.filter
def percent(share: float) -> str:
    return f"{share:.1%}"
