from dataclasses import dataclass
from html import escape
from typing import Any

# Colours are the style sheet's, so that a chart follows the theme. A wash is translucent, for areas.
INK, MUTED, LINE, SURFACE = "var(--ink)", "var(--muted)", "var(--line-strong)", "var(--surface)"
ACCENT, GOOD, WARN, BAD = "var(--accent)", "var(--good)", "var(--warn)", "var(--bad)"
ACCENT_WASH, MUTED_WASH = "var(--accent-wash)", "var(--muted-wash)"
GOOD_WASH, WARN_WASH, BAD_WASH = "var(--good-wash)", "var(--warn-wash)", "var(--bad-wash)"

DATE_AXIS = {"type": "date", "tickformat": "%-d %b", "hoverformat": "%-d %B %Y", "tickangle": 0}

Trace = dict[str, Any]


@dataclass(frozen=True)
class Chart:
    """A figure in Plotly's schema. Its graph objects would cost more than all the rest of a page."""

    data: list[Trace]
    layout: dict[str, Any]
    description: str
    """What the chart shows, for those who cannot see it."""

    @property
    def figure(self) -> dict[str, Any]:
        return {"data": self.data, "layout": self.layout}


def text(words: object) -> str:
    """Users' text as a label. Plotly would otherwise render its tags and links, and fill in its templates."""
    return escape(str(words), quote=False).replace("%{", "&#37;{")
