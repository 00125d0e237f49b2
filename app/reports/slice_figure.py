"""A slice on a PDF page, with its lines and arrows, orientation letters and scale bar."""

import io
import math
from typing import NamedTuple

import numpy as np
from reportlab.lib.colors import Color, black, toColor, white
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable

from gliomap.app.rendering.key_images import ARROW_COLOR
from gliomap.app.reports.key_slices import SlicePicture
from gliomap.app.reports.label_placement import LabelBox, LabelPlacer
from gliomap.app.reports.pdf_text import paragraph, set_size, text_style
from gliomap.core.geometry.volume import Array

_SCALE_BARS_MM = (20, 10, 5, 2, 1, 0.1)  # the first that takes under half the width is drawn
# In points.
_LABEL_SIZE, _LETTER_SIZE, _PADDING = 6.5, 7.5, 1.0
_BARB, _LEAST_LEADER = 6.0, 5.0
_BARB_TURN = math.radians(25)
# In widths of the figure. A corner's text stays clear of the letter in the middle.
_EDGE, _TICK, _CORNER_WIDTH, _TEXT_WIDTH = 0.015, 0.012, 0.38, 0.5
_MAX_TEXT_LINES = 3
# ReportLab's lossless coding makes the file more than twice as large.
_JPEG_QUALITY = 95


class _FigureLabel(NamedTuple):
    text: Flowable
    box: LabelBox


class _FigureStrokes(NamedTuple):
    """Segments (n, 2 ends, x and y) of one color. The first is the line or shaft itself."""

    segments: Array
    color: Color


class SliceFigure(Flowable):
    """A square figure, `side` points wide. Its lines and text are drawn as vectors.

    No label covers another; `unplaced` has the texts of those that found no room. Without
    `lengths`, lines are not labeled: a small figure has no room for their numbers.
    """

    def __init__(self, picture: SlicePicture, side: float, *, lengths: bool = True) -> None:
        super().__init__()
        self._picture = picture
        self.width = self.height = side
        self.unplaced: list[str] = []
        self._labels: list[_FigureLabel] = []
        self._leaders: list[_FigureStrokes] = []
        bar = self._add_frame()
        lines = [self._line(one.ends, toColor(one.color)) for one in picture.lines]
        arrows = [self._arrow(one.ends) for one in picture.arrows]
        self._strokes = [*lines, *arrows]
        self._placer = LabelPlacer(
            side,
            [bar, *(label.box for label in self._labels)],
            [strokes.segments[0] for strokes in self._strokes],
        )
        self._bar = bar
        for line, strokes in zip(picture.lines, lines, strict=True) if lengths else ():
            upper, lower = sorted(strokes.segments[0], key=lambda end: -end[1])
            anchors = [(upper, upper - lower), (lower, lower - upper)]
            self._add_label(
                f"{line.length_mm:.1f} mm {line.remark}".strip(), strokes.color, anchors
            )
        for arrow, strokes in zip(picture.arrows, arrows, strict=True):
            tip, tail = strokes.segments[0]
            self._add_label(arrow.text, strokes.color, [(tail, tail - tip)])

    def draw(self) -> None:
        """Draw on the canvas that ReportLab has set."""
        canvas, side = self.canv, self.width
        frame = canvas.beginPath()
        frame.rect(0, 0, side, side)
        canvas.clipPath(frame, stroke=0)
        jpeg = io.BytesIO()
        self._picture.image.save(jpeg, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
        canvas.drawImage(ImageReader(jpeg), 0, 0, side, side)
        for segments, color in self._strokes:
            self._stroke(segments, black, 1.7)
            self._stroke(segments, color, 0.9)
        canvas.setDash(1, 1)
        for segments, color in self._leaders:
            self._stroke(segments, color, 0.5)
        canvas.setDash()
        level = (self._bar.bottom + self._bar.top) / 2
        self._stroke(np.array([self._bar.left, level, self._bar.right, level]), white, 1)
        for text, (left, bottom, right, top) in self._labels:
            canvas.setFillColor(black, alpha=0.65)
            canvas.rect(left, bottom, right - left, top - bottom, stroke=0, fill=1)
            canvas.setFillAlpha(1)
            text.drawOn(canvas, left + _PADDING, bottom)

    def _stroke(self, segments: Array, color: Color, width: float) -> None:
        self.canv.setStrokeColor(color)
        self.canv.setLineWidth(width)
        self.canv.lines(segments.reshape(-1, 4).tolist())

    def _add_frame(self) -> LabelBox:
        """Add the labels that have fixed places, and return the scale bar's box."""
        picture, side = self._picture, self.width
        near, far = _EDGE * side, (1 - _EDGE) * side
        bar_mm = next(mm for mm in _SCALE_BARS_MM if mm < picture.span_mm / 2)
        bar = LabelBox(far - side * bar_mm / picture.span_mm, near, far, near + 3)

        def add(text: str, x: float, y: float, anchor: tuple[float, float], bold: bool) -> None:
            style = text_style(_LETTER_SIZE if bold else _LABEL_SIZE, white, bold=bold)
            share = 0.55 if text is picture.position else _CORNER_WIDTH
            if text:
                words = paragraph(text, style, share * side, 2 if text is picture.sequence else 1)
                size = _padded(set_size(words, share * side))
                low = (x, y) - size * anchor
                self._labels.append(_FigureLabel(words, LabelBox(*low, *(low + size))))

        add(picture.letters.left, near, side / 2, (0, 0.5), bold=True)
        add(picture.letters.right, far, side / 2, (1, 0.5), bold=True)
        add(picture.letters.top, side / 2, far, (0.5, 1), bold=True)
        add(picture.sequence, near, far, (0, 1), bold=False)
        add(picture.position, near, near, (0, 0), bold=False)
        add(picture.subject, far, far, (1, 1), bold=False)
        add(f"{bar_mm} mm", far, bar.top, (1, 0), bold=False)
        return bar

    def _on_page(self, ends: Array) -> Array:
        points: Array = self.width * (ends * (1, -1) + (0, 1))  # a page's y runs upward
        return points

    def _line(self, ends: Array, color: Color) -> _FigureStrokes:
        """Make a line with a tick across each end."""
        start, end = self._on_page(ends)
        tick = _TICK * self.width * _unit(end - start)[::-1] * (1, -1)
        ticks = [(point - tick, point + tick) for point in (start, end)]
        return _FigureStrokes(np.array([(start, end), *ticks]), color)

    def _arrow(self, ends: Array) -> _FigureStrokes:
        """Make an arrow, shortened where its tail would leave the figure."""
        tip, tail = self._on_page(ends)
        inside = np.clip(tail, 0, self.width)
        shares = np.divide(inside - tip, tail - tip, out=np.ones(2), where=inside != tail)
        tail = tip + shares.min() * (tail - tip)
        angles = math.atan2(*(tail - tip)[::-1]) + np.array([-_BARB_TURN, _BARB_TURN])
        barbs = [(tip, tip + _BARB * np.array([np.cos(one), np.sin(one)])) for one in angles]
        return _FigureStrokes(np.array([(tip, tail), *barbs]), toColor(ARROW_COLOR))

    def _add_label(self, text: str, color: Color, anchors: list[tuple[Array, Array]]) -> None:
        """Put a text near one of the anchors, with a dotted line to it if it is far."""
        if not text.strip():
            return
        width = _TEXT_WIDTH * self.width
        words = paragraph(text, text_style(_LABEL_SIZE, color), width, _MAX_TEXT_LINES)
        anchors = [(np.clip(point, 0, self.width), away) for point, away in anchors]
        box = self._placer.place(_padded(set_size(words, width)), anchors)
        if box is None:
            self.unplaced.append(text)
            return
        self._labels.append(_FigureLabel(words, box))
        leader = min(((at, box.nearest(at)) for at, _ in anchors), key=lambda two: math.dist(*two))
        if math.dist(*leader) > _LEAST_LEADER:
            self._leaders.append(_FigureStrokes(np.array([leader]), color))


def _padded(size: tuple[float, float]) -> Array:
    return np.array([size[0] + 2 * _PADDING, size[1]])


def _unit(vector: Array) -> Array:
    unit: Array = vector / (np.linalg.norm(vector) or 1)
    return unit
