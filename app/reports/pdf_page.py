"""What the PDF reports share: the page, its title and footer, warnings, and words for a method."""

import datetime
import io
import threading
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, PageTemplate, Spacer

from gliomap.app.privacy import Redactor
from gliomap.app.reports.pdf_tables import grid_table
from gliomap.app.reports.pdf_text import BOLD, INK, MUTED, REGULAR, paragraph, text_style
from gliomap.core.case import Exam
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.version import VERSION
from gliomap.segmentation.registry import known_methods

_PURPOSE = "For research use. Not a medical device, and not for diagnosis or treatment."
AUTHORSHIP = {
    Authorship.AUTOMATIC: "Not edited",
    Authorship.EDITED: "Edited by hand or program",
    Authorship.MANUAL: "Drawn by hand",
    Authorship.UNKNOWN: "Not known whether edited",
}

# Lengths are in points, from the page's lower left corner.
_MARGIN, TOP, _FOOTER_TOP = 14 * mm, A4[1] - 12 * mm, 19 * mm
WIDTH = A4[0] - 2 * _MARGIN
BODY_BOTTOM = _FOOTER_TOP + 1.5 * mm
SLICE_GAP, SECTION_GAP = 1 * mm, 4 * mm
_MAX_FOOTER_LINES = 2
_NUMBER_BASELINE = 7.8 * mm  # below that many lines

SMALL = text_style(7, MUTED)
_WARNING = text_style(7.5, HexColor("#5c3d00"))
_CELL = ((0, 0), (0, 0))
# ReportLab shares a font among documents, and cannot embed it in two at once.
_BUILD_LOCK = threading.Lock()


def build_pdf(
    story: list[Flowable],
    title: str,
    footer: str,
    corner: str = "",
    header: Sequence[Flowable] = (),
) -> bytes:
    """Lay out numbered A4 pages, each with the `header`. Beside the `footer` stands `corner`."""
    file = io.BytesIO()
    heights = [part.wrap(WIDTH, TOP)[1] for part in header]
    body = Frame(_MARGIN, BODY_BOTTOM, WIDTH, TOP - sum(heights) - BODY_BOTTOM, 0, 0, 0, 0)

    def draw_header(canvas: Canvas, _: BaseDocTemplate) -> None:
        for part, depth in zip(header, accumulate(heights), strict=True):
            part.drawOn(canvas, _MARGIN, TOP - depth)

    draw_footer = partial(_draw_footer, footer, corner)
    document = BaseDocTemplate(
        file,
        pagesize=A4,
        pageTemplates=[PageTemplate(frames=[body], onPage=draw_header, onPageEnd=draw_footer)],
        title=title,
        creator=f"gliomap {VERSION}",
        author="",
        subject="",
        initialFontName=REGULAR,
    )
    with _BUILD_LOCK:
        document.build(story, canvasmaker=_NumberedCanvas)
    return file.getvalue()


class _NumberedCanvas(Canvas):
    """Each page refers to a form with its number, which is drawn once the count is known."""

    def showPage(self) -> None:
        self.doForm(f"number{self.getPageNumber()}")
        super().showPage()

    def save(self) -> None:
        count = self.getPageNumber() - 1
        for number in range(1, count + 1):
            self.beginForm(f"number{number}")
            self.setFont(REGULAR, SMALL.fontSize)
            self.setFillColor(INK)
            self.drawRightString(_MARGIN + WIDTH, _NUMBER_BASELINE, f"Page {number} of {count}")
            self.endForm()
        super().save()


def _draw_footer(text: str, corner: str, canvas: Canvas, _: BaseDocTemplate) -> None:
    right = ((1, 0), (1, 0))
    width = WIDTH - 44 * mm
    footer = grid_table(
        [[paragraph(text, text_style(7.5), width, _MAX_FOOTER_LINES), corner]],
        [width, WIDTH - width],
        style=[
            ("LINEABOVE", (0, 0), (-1, 0), 0.25 * mm, MUTED),
            ("TOPPADDING", (0, 0), (-1, 0), 1.3 * mm),
            ("FONT", *right, BOLD, 7.5),
            ("TEXTCOLOR", *right, INK),
            ("ALIGN", *right, "RIGHT"),
        ],
    )
    _width, height = footer.wrapOn(canvas, WIDTH, _FOOTER_TOP)
    footer.drawOn(canvas, _MARGIN, _FOOTER_TOP - height)
    canvas.setFont(REGULAR, SMALL.fontSize)
    canvas.setFillColor(MUTED)
    purpose = f"gliomap {VERSION}, {datetime.date.today()}. {_PURPOSE}"
    canvas.drawString(_MARGIN, _NUMBER_BASELINE, purpose)


def page_header(title: str, names: Sequence[str], details: str) -> list[Flowable]:
    """Set the title, a line for each of the `names` of whose report it is, and small print."""
    return [
        _title_bar(title),
        Spacer(0, 2.4 * mm),
        *(paragraph(name, text_style(9), WIDTH, 1) for name in names),
        Spacer(0, 0.4 * mm),
        paragraph(details, SMALL, WIDTH, 2),
        Spacer(0, 1.8 * mm),
    ]


def _title_bar(title: str) -> Flowable:
    """Set a report's title, with the badge that says what it is for."""
    badge = ((1, 0), (1, 0))
    return grid_table(
        [[title, "For research use only"]],
        [WIDTH - 43 * mm, 43 * mm],
        6.4 * mm,
        [
            ("FONT", *_CELL, BOLD, 15),
            ("TEXTCOLOR", *_CELL, INK),
            ("FONT", *badge, BOLD, 8),
            ("TEXTCOLOR", *badge, HexColor("#a3260f")),
            ("BACKGROUND", *badge, HexColor("#fde8e4")),
            ("ALIGN", *badge, "CENTER"),
            ("VALIGN", *badge, "MIDDLE"),
        ],
    )


def patient_line(exam: Exam) -> str:
    """Give the patient's name, ID and dates in one line; empty if none is known."""
    details = (
        (exam.patient_name or "").replace("^", " ").strip()[:48],
        exam.patient_id and f"ID {exam.patient_id[:64]}",
        f"born {exam.birth_date}" if exam.birth_date else None,
        f"exam of {exam.date}" if exam.date else None,
    )
    known = " · ".join(filter(None, details))
    return f"Patient {known}" if any(details[:-1]) else known.capitalize()


def warning_box(title: str, text: str, max_lines: int) -> list[Flowable]:
    """Set a text in a tinted box; nothing if it is empty."""
    if not text:
        return []
    side, above = 2 * mm, 1 * mm
    style = [
        ("BACKGROUND", *_CELL, HexColor("#fdf0cf")),
        *((f"{edge}PADDING", *_CELL, side) for edge in ("LEFT", "RIGHT")),
        *((f"{edge}PADDING", *_CELL, above) for edge in ("TOP", "BOTTOM")),
    ]
    lines = paragraph(f"{title}: {text}", _WARNING, WIDTH - 2 * side, max_lines)
    return [grid_table([[lines]], [WIDTH], style=style), Spacer(0, 2 * mm)]


def method_of(record: LabelRecord) -> str:
    """Describe the method that a record names, with its parameters and whose it is."""
    if record.method is None:
        return "none" if record.authorship is Authorship.MANUAL else "not known"
    if record.version is None:
        return f"{record.method}, by another program"
    details = ", ".join(f"{name} {value}" for name, value in record.parameters.items())
    release = "" if record.version == VERSION else f" of gliomap {record.version}"
    return f"{record.method}{release}" + (f" ({details})" if details else "")


def bare_method(method: str) -> str:
    """Return only the name with which a method's description begins."""
    names = (name for row in known_methods().values() for name in (row.name, row.label))
    return max((name for name in names if method.startswith(name)), key=len, default="not stated")


def without_names(redactor: Redactor, texts: Sequence[str]) -> list[str]:
    """Redact remarks, and leave out those that name an unknown file."""
    kept = [cleaned for text in texts if (cleaned := redactor.redact_or_drop(text)) is not None]
    return kept if len(kept) == len(texts) else [*kept, "Remarks that name a file are left out."]


def as_lines(texts: Sequence[str]) -> str:
    """Give each text once, on a line of its own."""
    return "\n".join(text.replace("\n", " ") for text in dict.fromkeys(texts))
