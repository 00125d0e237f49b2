"""Text for ReportLab: its fonts and styles, and paragraphs that are safe for anybody's text."""

import math
import unicodedata
from bisect import bisect_left
from pathlib import Path
from xml.sax.saxutils import escape

import matplotlib
from reportlab.lib.colors import Color, HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph, Spacer

from gliomap.app.reports.font_lookup import font_family
from gliomap.app.reports.pictured_text import PicturedText, is_right_to_left

# ReportLab's own fonts have only Western letters. These come with Matplotlib.
REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
INK, MUTED, RULE = HexColor("#1b1e23"), HexColor("#5f6772"), HexColor("#c9ced6")

_LEADING = 1.4  # the distance of lines, in font sizes
_MAX_CHARACTERS = 4000  # more than any paragraph with a limit of lines shows
# They steer how letters join and run, and are not seen.
_SHAPING_MARKS = "\u200c\u200d\u200e\u200f"


def _register_font(name: str) -> TTFont:
    font = TTFont(name, Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"))
    registerFont(font)
    return font


_FONTS = {name: _register_font(name) for name in (REGULAR, BOLD)}


def text_style(size: float, color: Color = INK, *, bold: bool = False) -> ParagraphStyle:
    """Make a paragraph style. `size` is in points."""
    font = BOLD if bold else REGULAR
    return ParagraphStyle(
        "", fontName=font, fontSize=size, leading=_LEADING * size, textColor=color
    )


def paragraph(text: str, style: ParagraphStyle, width: float, max_lines: int) -> Flowable:
    """Set a text as it stands, never as markup, and end it in an ellipsis if it does not fit.

    A line break begins a new line. A character that no installed font has is spelled as its code.
    """
    text = "\n".join(_printable_lines(text[:_MAX_CHARACTERS]))
    if _needs_pictures(text, style):
        return PicturedText.of(text, style, width, max_lines)

    def overflows(text: str) -> bool:
        _, height = _typeset(text, style).wrap(width, math.inf)
        return round(height / style.leading) > max_lines

    if overflows(text):
        text = text.replace("\n", " ")
    if overflows(text):
        too_long = bisect_left(range(len(text)), True, key=lambda end: overflows(text[:end] + "…"))
        text = text[: too_long - 1].rstrip() + "…"
    return _typeset(text, style)


def flowing_text(text: str, style: ParagraphStyle, width: float) -> list[Flowable]:
    """Set a text as `paragraph` does, but whole, over as many pages as it needs."""

    def block(line: str) -> Flowable:
        if _needs_pictures(line, style):
            return PicturedText.of(line, style, width)
        return _typeset(line, style) if line else Spacer(0, style.leading / 2)

    text = "\n".join(text.strip().splitlines())
    return [*map(block, _printable_lines(text))] if text else []


def set_size(text: Flowable, width: float) -> tuple[float, float]:
    """Lay out a `paragraph` in a width, and return its longest line's width and its height."""
    width, height = text.wrap(width, math.inf)
    return max(text.getActualLineWidths0()) if isinstance(text, Paragraph) else width, height


def _typeset(text: str, style: ParagraphStyle) -> Paragraph:
    return Paragraph(escape(text).replace("\n", "<br/>"), style)


def _printable_lines(text: str) -> list[str]:
    lines = unicodedata.normalize("NFC", text).split("\n")
    return ["".join(map(_printable, " ".join(line.split()))) for line in lines]


def _printable(character: str) -> str:
    has_font = ord(character) in _FONTS[REGULAR].face.charToGlyph or font_family(character)
    is_text = character.isprintable() or character in _SHAPING_MARKS
    return character if is_text and has_font else ascii(character)[1:-1]


def _needs_pictures(text: str, style: ParagraphStyle) -> bool:
    glyphs = _FONTS[style.fontName].face.charToGlyph
    return any(ord(one) not in glyphs or is_right_to_left(one) for one in {*text} - {"\n"})
