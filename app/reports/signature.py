"""The lines on which a report's reader signs."""

from reportlab.lib.units import mm
from reportlab.platypus import Flowable

from gliomap.app.reports.pdf_page import SMALL, WIDTH
from gliomap.app.reports.pdf_tables import grid_table
from gliomap.app.reports.pdf_text import INK, paragraph, text_style

_NAME_WIDTH, _DATE_WIDTH, _GAP = 72 * mm, 32 * mm, 5 * mm
_ROOM_TO_SIGN = 12 * mm
_MAX_NAME_LINES = 6  # which hold the longest name in the widest letters


def signature_block(reader: str) -> Flowable:
    """Set lines for the name, the date and the signature. Only the name is filled in."""
    name = paragraph(" ".join(reader.split()) or " ", text_style(9), _NAME_WIDTH, _MAX_NAME_LINES)
    widths = [_NAME_WIDTH, _GAP, _DATE_WIDTH, _GAP]
    widths.append(WIDTH - sum(widths))
    titles = [
        paragraph(title, SMALL, WIDTH, 1) for title in ("Read by", "", "Date", "", "Signature")
    ]
    above = max(_ROOM_TO_SIGN - name.wrap(_NAME_WIDTH, 0)[1], 2 * mm)
    style = [
        ("TOPPADDING", (0, 0), (0, 0), above),
        ("NOSPLIT", (0, 0), (-1, -1)),
        *(("LINEBELOW", (at, 0), (at, 0), 0.2 * mm, INK) for at in (0, 2, 4)),
    ]
    return grid_table([[name, "", "", "", ""], titles], widths, style=style)
