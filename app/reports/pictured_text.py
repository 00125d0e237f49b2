"""Text that ReportLab cannot set, drawn line by line as pictures that can be searched and copied.

ReportLab neither joins nor orders the letters of right-to-left scripts, and cannot embed the
OpenType fonts that many systems have for Chinese, Japanese and Korean. Matplotlib draws those.
"""

import math
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from reportlab.lib.colors import Color
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable

from gliomap.app.reports.font_lookup import font_families

_DPI = 450
_POINTS = 72 / _DPI  # a pixel's side
_MAX_LINE_CHARACTERS = 400  # more than the page's width holds of the narrowest letters
_MARKS = {False: "\N{LEFT-TO-RIGHT MARK}", True: "\N{RIGHT-TO-LEFT MARK}"}


class _TextLine(NamedTuple):
    text: str
    right_to_left: bool

    @property
    def marked(self) -> str:
        """The text with its paragraph's direction, which its own first word may not have."""
        return _MARKS[self.right_to_left] + self.text


class PicturedText(Flowable):
    """Lines of text, which may go on over pages. `of` breaks a text into them."""

    def __init__(self, lines: Sequence[_TextLine], style: ParagraphStyle, width: float) -> None:
        super().__init__()
        self._lines, self._style = lines, style
        self.width, self.height = width, len(lines) * style.leading

    @classmethod
    def of(
        cls, text: str, style: ParagraphStyle, width: float, max_lines: int | None = None
    ) -> "PicturedText":
        """Break a text into lines. With `max_lines`, the block is no wider than they are."""
        size = style.fontSize
        broken = (line for part in text.split("\n") for line in _broken(part, size, width))
        if max_lines is None:
            return cls(list(broken), style, width)
        lines = list(islice(broken, max_lines))
        if next(broken, None):
            last = lines[-1]
            shorter = last.text[: _fitting(last.text, size, width - 1.2 * size)]
            lines[-1] = last._replace(text=shorter.rstrip() + "…")
        return cls(lines, style, max(_extent(line.marked, size)[0] * _POINTS for line in lines))

    def split(self, _: float, height: float) -> list[Flowable]:
        """Divide the lines between this page and the next."""
        count = int(height / self._style.leading)
        parts = filter(None, (self._lines[:count], self._lines[count:]) if count else ())
        return [PicturedText(lines, self._style, self.width) for lines in parts]

    def draw(self) -> None:
        """Draw each line. Those of a right-to-left paragraph begin on the right."""
        canvas, style = self.canv, self._style
        for number, line in enumerate(self._lines):
            baseline = self.height - style.fontSize - number * style.leading
            picture, descent = _picture(line.marked, style.fontSize, style.textColor)
            width, height = (pixels * _POINTS for pixels in picture.size)
            left = self.width - width if line.right_to_left else 0
            actual_text = f"{line.text} ".encode("utf-16-be").hex()
            canvas.addLiteral(f"/Span <</ActualText <feff{actual_text}> >> BDC")
            bottom = baseline - descent * _POINTS
            canvas.drawImage(ImageReader(picture), left, bottom, width, height, mask="auto")
            canvas.setFont(style.fontName, style.fontSize)
            canvas.drawString(left, baseline, "?", mode=3)  # unseen; readers skip an empty span
            canvas.addLiteral("EMC")


def is_right_to_left(character: str) -> bool:
    """Tell whether a character belongs to a script that runs from right to left."""
    return unicodedata.bidirectional(character) in ("R", "AL", "AN")


def _broken(text: str, size: float, width: float) -> Iterator[_TextLine]:
    """Break a paragraph at spaces, or within a word that would leave half a line empty."""
    directions = map(unicodedata.bidirectional, text)
    right_to_left = next((one for one in directions if one in ("L", "R", "AL")), "L") != "L"
    while True:
        end = _fitting(text, size, width)
        # Chinese and Japanese have no spaces, and break between any characters.
        needs_space = end < len(text) and unicodedata.east_asian_width(text[end]) != "W"
        if needs_space and (space := text.rfind(" ", end // 2, end + 1)) > 0:
            end = space
        while 1 < end < len(text) and unicodedata.category(text[end]).startswith("M"):
            end -= 1  # a mark stays with its letter
        yield _TextLine(text[:end], right_to_left)
        if not (text := text[end:].lstrip(" ")):
            return


def _fitting(text: str, size: float, width: float) -> int:
    """Count the characters from the start that fit a width, but at least one."""
    ends = range(1, min(len(text), _MAX_LINE_CHARACTERS) + 1)
    return max(1, bisect_right(ends, width, key=lambda n: _extent(text[:n], size)[0] * _POINTS))


def _renderer(width: int, height: int) -> Any:
    from matplotlib.backends.backend_agg import RendererAgg

    new_renderer: Any = partial(RendererAgg, dpi=_DPI)  # it has no annotations
    return new_renderer(width, height)


def _font(text: str, size: float) -> Any:
    from matplotlib.font_manager import FontProperties

    return FontProperties(family=font_families(text), size=size)


@lru_cache(maxsize=4096)  # a preview sets the same lines again and again
def _extent(text: str, size: float) -> tuple[int, ...]:
    """Measure a text's width, height and descent in pixels."""
    extent = _renderer(1, 1).get_text_width_height_descent(text, _font(text, size), False)
    return tuple(math.ceil(pixels) + 1 for pixels in extent)


@lru_cache(maxsize=32)
def _picture(text: str, size: float, color: Color) -> tuple[Image.Image, int]:
    """Draw a line of text, and return it with its descent in pixels."""
    width, height, descent = _extent(text, size)
    renderer = _renderer(width, height)
    pen = renderer.new_gc()
    pen.set_foreground(color.rgb())
    renderer.draw_text(pen, 0, height - descent, text, _font(text, size), 0)
    return Image.fromarray(np.array(renderer.buffer_rgba())), descent
