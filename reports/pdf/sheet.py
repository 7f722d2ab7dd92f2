"""An A4 sheet with the statement's type, colours and few building blocks."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import cast

from fontTools.ttLib import TTFont
from fpdf import FPDF
from fpdf.fonts import TTFFont
from noto_cjk_sans_jp_regular import FONT_PATH as CJK_FONT

INK, MUTED, LINE, SUNKEN, ACCENT = "#1b1c1f", "#63625e", "#e0ddd5", "#f6f5f1", "#27499a"
GOOD, BAD = "#17693f", "#ae2a1f"
ACCENT_WASH, GOOD_WASH, BAD_WASH = "#dde4f5", "#e6f3ea", "#fceae7"
MARGIN, WIDTH = 20.0, 170.0
MM_PER_POINT = 25.4 / 72

NOTO = files("manimgx_fonts")
TEXT_FONT = str(NOTO / "NotoSans[wght].ttf")
SCRIPT_FONTS = sorted(
    str(font) for font in NOTO.iterdir() if font.name.startswith("NotoSans") and "-" not in font.name
)
FALLBACK_FONTS = [*SCRIPT_FONTS, str(CJK_FONT), str(NOTO / "NotoEmoji[wght].ttf")]


class Sheet(FPDF):
    def __init__(self, text: str, footer: str) -> None:
        """`text` is all that will be printed, so that only the fonts it needs are loaded."""
        super().__init__(format="A4")
        self.footer_text = footer
        self.set_margins(MARGIN, MARGIN)
        self.set_auto_page_break(True, 22)
        self.c_margin = 0
        self.alias_nb_pages("")  # Or "{nb}" in a name would print as the page count.
        self.add_font("text", fname=TEXT_FONT)
        self.set_font("text")
        self.set_fallback_fonts(list(self._fonts_for(text)), exact_match=False)
        self.set_text_shaping(True)
        self.add_page()

    def _fonts_for(self, text: str) -> Iterable[str]:
        missing = {ord(letter) for letter in text if letter.isprintable()}
        missing -= cast(TTFFont, self.fonts["text"]).cmap.keys()
        for number, path in enumerate(FALLBACK_FONTS):
            if not missing:
                return
            with TTFont(path, lazy=True) as font:
                covered = missing & font.getBestCmap().keys()
                too_light = font["OS/2"].usWeightClass < 400
            if covered:
                missing -= covered
                self.add_font(
                    f"script{number}", fname=path, variations={"wght": 400.0} if too_light else None
                )
                yield f"script{number}"

    def footer(self) -> None:
        self.rule(self.h - 16)
        self.words(self.footer_text, 7.5, MUTED, at=(MARGIN, self.h - 14), width=WIDTH - 20)
        self.words(f"Page {self.page_no()}", 7.5, MUTED, at=(MARGIN, self.h - 14), align="R")

    def words(
        self,
        text: str,
        size: float = 9,
        colour: str = INK,
        *,
        at: tuple[float, float] | None = None,
        width: float = WIDTH,
        align: str = "L",
        bold: bool = False,
    ) -> None:
        """Prints from `at`, or the current line, and moves below."""
        self.set_xy(*(at or (MARGIN, self.y)))
        self.set_font_size(size)
        self.set_text_color(colour)
        # Stroking the outline emboldens every script, where a bold face exists only for some.
        self.set_draw_color(colour)
        self.set_line_width(size * 0.009)
        self.text_mode = "FILL_STROKE" if bold else "FILL"
        self.multi_cell(width, _leading(size), _set(text), align=align, new_x="LMARGIN", new_y="NEXT")
        self.text_mode = "FILL"

    def height_of(self, text: str, size: float = 9, width: float = WIDTH) -> float:
        self.set_font_size(size)
        if "\n" not in text and self.get_string_width(text) < 0.9 * width:
            return _leading(size)
        height = self.multi_cell(width, _leading(size), _set(text), align="L", dry_run=True, output="HEIGHT")
        return cast(float, height)

    def keep(self, height: float) -> None:
        """Starts a new page unless this much still fits."""
        if self.will_page_break(height):
            self.add_page()

    def rule(self, y: float | None = None, colour: str = LINE, left: float = MARGIN) -> None:
        self.set_draw_color(colour)
        self.set_line_width(0.2)
        self.line(left, y or self.y, MARGIN + WIDTH, y or self.y)

    def box(self, x: float, y: float, width: float, height: float, colour: str, radius: float = 0) -> None:
        self.set_fill_color(colour)
        self.rect(x, y, width, height, "F", round_corners=bool(radius), corner_radius=radius)

    def heading(self, text: str) -> None:
        self.keep(24)
        self.ln(6)
        self.words(text, 10, bold=True)
        self.ln(1.5)

    def row(self, cells: Sequence[tuple[str, float, str]], size: float = 8.5, align: str = "") -> float:
        """A ruled row of text, width and colour. `align` has a letter for each cell. Gives its top."""
        height = max(self.height_of(text, size, width - 3) for text, width, _ in cells)
        self.keep(min(height, 100) + 3)
        self.rule()
        x, top, page = MARGIN, self.y + 1.4, self.page
        for (text, width, colour), side in zip(cells, align or "L" * len(cells), strict=True):
            self.words(text, size, colour, at=(x, top), width=width - 3, align=side)
            x += width
        # Only a row's last cell is ever long enough to run on to another page.
        self.set_y((top + height if self.page == page else self.y) + 1.4)
        return top

    def facts(self, pairs: Iterable[tuple[str, str]], name_width: float = 52) -> None:
        for name, value in pairs:
            self.row([(name, name_width, MUTED), (value, WIDTH - name_width + 3, INK)])


def _leading(size: float) -> float:
    return size * MM_PER_POINT * (1.45 if size < 14 else 1.25)


def _set(text: str) -> str:
    """The statement is in English, so a line runs left to right even if it starts with an Arabic name."""
    lines = ("".join(letter if letter >= " " else " " for letter in line) for line in text.splitlines())
    return "\N{LEFT-TO-RIGHT MARK}" * (not text.isascii()) + "\n".join(lines)
