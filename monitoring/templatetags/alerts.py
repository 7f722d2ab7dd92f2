from datetime import datetime

from django import template
from django.utils.timezone import now

from monitoring.alerting.wording import in_words
from monitoring.health.checks import trouble
from monitoring.models.slas import Terms

register = template.Library()

EVENT_TONES = {
    "opened": "warn",
    "escalated": "bad",
    "reopened": "warn",
    "resolved": "good",
    "cleared": "good",
}

register.simple_tag(trouble, name="background_trouble")


@register.filter
def span(seconds: float | None) -> str:
    return "–" if seconds is None else in_words(seconds)


@register.filter
def ago(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    return "just now" if seconds < 60 else f"{in_words(seconds)} ago"


@register.filter
def event_tone(action: str) -> str:
    return EVENT_TONES.get(action, "")


@register.filter
def shown(terms: Terms, value: float) -> str:
    return terms.display(value)
