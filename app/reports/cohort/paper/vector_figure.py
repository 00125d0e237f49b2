"""A figure of lines, boxes, dots and text, which is written as SVG or PDF with the same layout.

Matplotlib takes seconds for the dozen figures of a batch, and this a small part of one.
"""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from xml.sax.saxutils import escape

from reportlab.lib.colors import HexColor
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from gliomap.app.reports.pdf_text import BOLD, REGULAR, paragraph, set_size, text_style

Position = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

# Lengths are in points, from the top left corner.
FIGURE_WIDTH = 510  # 180 mm, a journal's two columns
INK, GRAY, GRID = "#1c2430", "#5d6877", "#dde2e8"
BLUE, PALE_BLUE, RED = "#1f6fb2", "#e2ecf5", "#b5430b"

_SHARE_BEFORE = {"start": 0.0, "middle": 0.5, "end": 1.0}
_DASHES = (3, 2)
_MAX_CHARACTERS = 200  # more than a line holds


class Polyline(NamedTuple):
    """Straight lines through points."""

    points: Sequence[Position]
    color: str = INK
    width: float = 0.6
    is_dashed: bool = False


class Polygon(NamedTuple):
    """A filled shape."""

    points: Sequence[Position]
    color: str

    @classmethod
    def box(cls, left: float, top: float, right: float, bottom: float, color: str) -> "Polygon":
        """Make a rectangle."""
        return cls([(left, top), (right, top), (right, bottom), (left, bottom)], color)


class Dots(NamedTuple):
    """Discs of one size."""

    points: Sequence[Position]
    color: str = BLUE
    radius: float = 1.3
    opacity: float = 0.55


class Caption(NamedTuple):
    """A line of text whose baseline is at `y`. It loses its middle if it is over `room` wide."""

    x: float
    y: float
    text: str
    anchor: Anchor = "start"
    size: float = 7
    color: str = INK
    is_bold: bool = False
    is_upright: bool = False
    room: float = FIGURE_WIDTH

    @property
    def shown(self) -> str:
        """The text as it is drawn. The names of runs differ at either end, so both are kept."""
        whole = text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in self.text)
        kept = min(len(whole), _MAX_CHARACTERS) // 2
        while kept > 1 and text_width(text, self.size, self.is_bold) > self.room:
            kept -= 1
            text = f"{whole[:kept]}…{whole[-kept:]}"
        return text


FigureMark = Polyline | Polygon | Dots | Caption


def text_width(text: str, size: float = 7, is_bold: bool = False) -> float:
    """Measure a text. A character of an East Asian script is taken as a square."""
    narrow = "".join(c for c in text if c < "\u2e80")
    return stringWidth(narrow, BOLD if is_bold else REGULAR, size) + size * (
        len(text) - len(narrow)
    )


@dataclass
class VectorFigure:
    """Marks on a white page, the later on top. The same marks give the same bytes."""

    title: str
    height: float = 0
    marks: list[FigureMark] = field(default_factory=list)

    def add(self, *marks: FigureMark) -> None:
        """Draw more marks."""
        self.marks += marks

    def svg(self) -> bytes:
        """Return the figure as an SVG file."""
        width, height = FIGURE_WIDTH, round(self.height)
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Verdana, sans-serif">',
            f"<title>{escape(self.title)}</title>",
            f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
            *(line for mark in self.marks for line in _svg_elements(mark)),
            "</svg>\n",
        ]
        return "\n".join(lines).encode()

    def pdf(self) -> bytes:
        """Return the figure as a PDF file with its fonts embedded."""
        file, height = io.BytesIO(), round(self.height)
        canvas = Canvas(file, (FIGURE_WIDTH, height), invariant=True, initialFontName=REGULAR)  # type: ignore[arg-type]
        canvas.setTitle(self.title)
        canvas.translate(0, height)
        for mark in self.marks:
            canvas.saveState()
            _draw_on_pdf(canvas, mark)
            canvas.restoreState()
        canvas.save()
        return file.getvalue()


def _svg_elements(mark: FigureMark) -> Iterator[str]:
    if isinstance(mark, Caption):
        place = f'x="{mark.x:.2f}" y="{mark.y:.2f}"'
        place += f' transform="rotate(-90 {mark.x:.2f} {mark.y:.2f})"' * mark.is_upright
        font = f'font-size="{mark.size}"' + ' font-weight="bold"' * mark.is_bold
        look = f'{font} text-anchor="{mark.anchor}" fill="{mark.color}"'
        yield f"<text {place} {look}>{escape(mark.shown)}</text>"
    elif isinstance(mark, Dots):
        yield f'<g fill="{mark.color}" fill-opacity="{mark.opacity}">'
        yield from (
            f'<circle cx="{x:.2f}" cy="{y:.2f}" r="{mark.radius}"/>' for x, y in mark.points
        )
        yield "</g>"
    else:
        points = " ".join(f"{x:.2f},{y:.2f}" for x, y in mark.points)
        if isinstance(mark, Polygon):
            yield f'<polygon points="{points}" fill="{mark.color}"/>'
        else:
            look = f'fill="none" stroke="{mark.color}" stroke-width="{mark.width}"'
            look += ' stroke-dasharray="{} {}"'.format(*_DASHES) * mark.is_dashed
            yield f'<polyline points="{points}" {look}/>'


def _draw_on_pdf(canvas: Canvas, mark: FigureMark) -> None:
    """Draw a mark. The canvas has its origin at the top, and its y runs upward."""
    color = HexColor(mark.color)
    if isinstance(mark, Caption):
        style = text_style(mark.size, color, bold=mark.is_bold)
        text = paragraph(mark.shown, style, 2 * FIGURE_WIDTH, 1)
        width, height = set_size(text, 2 * FIGURE_WIDTH)
        canvas.translate(mark.x, -mark.y)
        canvas.rotate(90 * mark.is_upright)
        text.drawOn(canvas, -width * _SHARE_BEFORE[mark.anchor], mark.size - height)
    elif isinstance(mark, Dots):
        # A very short line with round ends is a disc, in a tenth of the time of four curves.
        canvas.setStrokeColor(color, mark.opacity)
        canvas.setLineWidth(2 * mark.radius)
        canvas.setLineCap(1)
        lines = (f"{x:.2f} {-y:.2f} m {x + 0.01:.2f} {-y:.2f} l S" for x, y in mark.points)
        canvas.addLiteral("\n".join(lines))
    else:
        path = canvas.beginPath()
        for index, (x, y) in enumerate(mark.points):
            (path.lineTo if index else path.moveTo)(x, -y)
        if isinstance(mark, Polygon):
            canvas.setFillColor(color)
        else:
            canvas.setStrokeColor(color)
            canvas.setLineWidth(mark.width)
            canvas.setDash(_DASHES if mark.is_dashed else ())
        canvas.drawPath(path, stroke=isinstance(mark, Polyline), fill=isinstance(mark, Polygon))
