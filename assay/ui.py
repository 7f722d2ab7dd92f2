"""The components that every template can use without loading them."""

from typing import Any

from django import template
from django.forms.renderers import TemplatesSetting
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

register = template.Library()

TONES = {
    "good": ["met", "stable", "resolved", "sent"],
    "warn": ["at_risk", "moderate", "P2", "open", "identified", "unsent"],
    "bad": ["breached", "major", "P1", "investigating", "failed"],
    "info": ["P3", "acknowledged", "monitoring"],
    "unknown": ["no_data", "insufficient", "pending"],
    "stale": ["stale", "snoozed", "held"],
}
TONE_OF = {state: tone for tone, states in TONES.items() for state in states}


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


@register.filter
def tone(state: str) -> str:
    return TONE_OF.get(state, "")


@register.simple_tag
def badge(state: str, words: str = "") -> SafeString:
    """A status, level or priority, as an icon and a word."""
    words = words or state.replace("_", " ").capitalize()
    return format_html('<span class="badge {}">{}</span>', tone(state), words)


@register.simple_tag(takes_context=True)
def nav_link(
    context: template.RequestContext, words: str, route: str, *args: str, also: str = "", exact: bool = False
) -> str:
    """Current on its own page, on those beneath it unless `exact`, and on the routes named in `also`."""
    href, request = reverse(route, args=args), context.request
    current = request.path == href if exact else request.path.startswith(href)
    current |= getattr(request.resolver_match, "url_name", None) in also.split()
    return format_html('<a href="{}"{}>{}</a>', href, mark_safe(' aria-current="page"' * current), words)


@register.simple_block_tag
def capture(content: str) -> SafeString:
    """Keeps rendered content, to use it twice or only if there is any."""
    return mark_safe(content.strip())


@register.simple_block_tag
def copyable(content: str) -> SafeString:
    return format_html(
        '<div class="copyable"><pre>{}</pre><button type="button" class="small">Copy</button></div>',
        mark_safe(content.strip()),
    )


@register.inclusion_tag("components/chart.html")
def chart(chart: object, size: str = "") -> dict[str, Any]:
    return {"chart": chart, "size": size}


@register.inclusion_tag("components/pagination.html", takes_context=True)
def pagination(context: template.RequestContext, page: object) -> dict[str, Any]:
    return {"page": page, "query": context.request.GET}
