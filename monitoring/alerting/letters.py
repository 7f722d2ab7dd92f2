"""Mail for people, written once and laid out as both text and HTML."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.template.loader import render_to_string

AMBER, BLUE, GREEN, GREY, RED = "#9a5b00", "#2f4fc4", "#17754a", "#586074", "#b42318"


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    rows: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Letter:
    label: str
    headline: str
    paragraphs: Sequence[str]
    sections: Sequence[Section]
    action: str
    path: str
    footer: str
    colour: str = BLUE

    @property
    def subject(self) -> str:
        return " ".join(f"{self.label}: {self.headline}".split())  # A header has no line breaks.

    @property
    def url(self) -> str:
        return settings.BASE_URL + self.path

    @property
    def text(self) -> str:
        return render_to_string("mail/letter.txt", {"letter": self})

    @property
    def html(self) -> str:
        return render_to_string("mail/letter.html", {"letter": self})
