"""A key slice on a PDF page, with its measured lines, orientation letters and scale bar."""

import io

import numpy as np
from reportlab.lib.colors import Color, black, toColor, white
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable

from gliomap.app.reports.key_slices import MeasuredLine, SlicePicture
from gliomap.app.reports.pdf_text import BOLD, REGULAR

_SCALE_BAR_MM = 20
_LABEL_SIZE, _LETTER_SIZE = 6.5, 7.5  # points
# ReportLab's lossless coding makes the file more than twice as large.
_JPEG_QUALITY = 95


class SliceFigure(Flowable):
    """A square figure, `side` points wide. Its lines and text are drawn as vectors.

    Without `lengths`, lines are not labeled: a small figure would cut their numbers off.
    """

    def __init__(self, picture: SlicePicture, side: float, *, lengths: bool = True) -> None:
        super().__init__()
        self._picture, self._lengths = picture, lengths
        self.width = self.height = side

    def draw(self) -> None:
        """Draw on the canvas that ReportLab has set."""
        picture, canvas, side = self._picture, self.canv, self.width
        frame = canvas.beginPath()
        frame.rect(0, 0, side, side)
        canvas.clipPath(frame, stroke=0)
        jpeg = io.BytesIO()
        picture.image.save(jpeg, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
        canvas.drawImage(ImageReader(jpeg), 0, 0, side, side)
        for line in picture.lines:
            self._draw_line(line)
        for letter, x, y, anchor in (
            (picture.letters.left, 0.02, 0.5, (0, 0.5)),
            (picture.letters.right, 0.98, 0.5, (1, 0.5)),
            (picture.letters.top, 0.5, 0.98, (0.5, 1)),
        ):
            self._draw_label(letter, x * side, y * side, anchor, font=BOLD, size=_LETTER_SIZE)
        for text, x, y, anchor in (
            (picture.sequence, 0.02, 0.98, (0, 1)),
            (picture.position, 0.02, 0.02, (0, 0)),
            (picture.subject, 0.98, 0.98, (1, 1)),
            (f"{_SCALE_BAR_MM} mm", 0.97, 0.05, (1, 0)),
        ):
            self._draw_label(text, x * side, y * side, anchor)
        canvas.setStrokeColor(white)
        canvas.setLineWidth(1)
        bar = side * _SCALE_BAR_MM / picture.span_mm
        canvas.line(0.97 * side - bar, 0.03 * side, 0.97 * side, 0.03 * side)

    def _draw_line(self, line: MeasuredLine) -> None:
        """Draw a line with a tick across each end, and its length beyond the upper one."""
        on_page = self.width * (line.ends * (1, -1) + (0, 1))  # a page's y runs upward
        upper, lower = on_page[np.argsort(line.ends[:, 1])]
        outward = (upper - lower) / (np.linalg.norm(upper - lower) or 1)
        tick = 0.012 * self.width * outward[::-1] * (1, -1)
        strokes = [(*upper, *lower), *((*(end - tick), *(end + tick)) for end in (upper, lower))]
        color = toColor(line.color)
        for shade, width in ((black, 1.7), (color, 0.9)):
            self.canv.setStrokeColor(shade)
            self.canv.setLineWidth(width)
            self.canv.lines(strokes)
        if not self._lengths:
            return
        x, y = upper + 4 * outward
        anchor = (
            1 if outward[0] < -0.4 else 0 if outward[0] > 0.4 else 0.5,
            0 if outward[1] > 0.4 else 0.5,
        )
        self._draw_label(f"{line.length_mm:.1f} mm", x, y, anchor, color=color)

    def _draw_label(
        self,
        text: str,
        x: float,
        y: float,
        anchor: tuple[float, float],
        *,
        color: Color = white,
        font: str = REGULAR,
        size: float = _LABEL_SIZE,
    ) -> None:
        """Draw text on a dark patch. `anchor` is the point of it, in fractions, that is at x, y."""
        if not text:
            return
        canvas = self.canv
        width = canvas.stringWidth(text, font, size)
        left, bottom = x - anchor[0] * width, y - anchor[1] * size
        canvas.setFillColor(black, alpha=0.55)
        canvas.rect(left - 1, bottom - 1, width + 2, size + 2, stroke=0, fill=1)
        canvas.setFillColor(color, alpha=1)
        canvas.setFont(font, size)
        canvas.drawString(left, bottom + 0.2 * size, text)  # above the descenders
