"""A report's rows as ReportLab tables."""

from collections.abc import Sequence
from typing import Any

from reportlab.lib.units import mm
from reportlab.platypus import Flowable, Table

from gliomap.app.reports.case_tables import ReportRow
from gliomap.app.reports.pdf_text import BOLD, INK, MUTED, REGULAR, RULE
from gliomap.core.tissues import Color

ROW_HEIGHT = 4.7 * mm

_ALL = ((0, 0), (-1, -1))
_HEADING = ((0, 0), (-1, 0))
_BODY_SIZE, _HEADING_SIZE = 8, 7  # points
_BASELINE = 1.3 * mm  # above the row's rule


def grid_table(
    cells: Sequence[list[Any]],
    widths: Sequence[float],
    heights: float | None = None,
    style: Sequence[tuple[Any, ...]] = (),
) -> Table:
    """Lay out cells with no padding or rules, but for the commands in `style`."""
    plain = [
        *((f"{side}PADDING", *_ALL, 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")),
        ("FONTNAME", *_ALL, REGULAR),
        ("VALIGN", *_ALL, "TOP"),
    ]
    return Table(cells, widths, heights, style=[*plain, *style], hAlign="LEFT", repeatRows=1)


def data_table(
    rows: Sequence[ReportRow],
    widths: Sequence[float],
    left_aligned: int = 1,
    *,
    multiline: bool = False,
) -> Table:
    """Make a ruled table whose first row is its heading. Cells are plain text, never markup.

    If `multiline`, a row is as high as its cells' lines need.
    """
    cells = [
        [_LegendEntry(row.cells[0], row.swatch) if row.swatch else row.cells[0], *row.cells[1:]]
        for row in rows
    ]
    style = [
        ("FONT", *_ALL, REGULAR, _BODY_SIZE, _BODY_SIZE),
        ("TEXTCOLOR", *_ALL, INK),
        ("VALIGN", *_ALL, "BOTTOM"),
        ("BOTTOMPADDING", *_ALL, _BASELINE),
        ("ALIGN", (left_aligned, 0), (-1, -1), "RIGHT"),
        ("LINEBELOW", (0, 1), (-1, -1), 0.1 * mm, RULE),
        ("FONT", *_HEADING, BOLD, _HEADING_SIZE, _HEADING_SIZE),
        ("TEXTCOLOR", *_HEADING, MUTED),
        ("LINEBELOW", *_HEADING, 0.25 * mm, MUTED),
        *(("FONTNAME", (0, at), (-1, at), BOLD) for at, row in enumerate(rows) if row.bold),
    ]
    if multiline:
        style += [
            ("FONT", (0, 1), (-1, -1), REGULAR, _HEADING_SIZE, _HEADING_SIZE + 2),
            ("VALIGN", *_ALL, "TOP"),
            ("TOPPADDING", *_ALL, _BASELINE / 2),
        ]
    return grid_table(cells, widths, None if multiline else ROW_HEIGHT, style)


class _LegendEntry(Flowable):
    """A square of color and a name."""

    def __init__(self, name: str, color: Color) -> None:
        super().__init__()
        self._name, self._color = name, color

    def draw(self) -> None:
        red, green, blue = (level / 255 for level in self._color)
        self.canv.setFillColorRGB(red, green, blue)
        self.canv.rect(0, -0.2 * mm, 2.5 * mm, 2.5 * mm, stroke=0, fill=1)
        self.canv.setFillColor(INK)
        self.canv.setFont(REGULAR, _BODY_SIZE)
        self.canv.drawString(4 * mm, 0, self._name)
