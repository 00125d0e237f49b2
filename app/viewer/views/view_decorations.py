"""What is drawn over a slice, in screen pixels: crosshair, letters, captions and scale bar."""

from functools import lru_cache

from PySide6.QtCore import QLineF, QPoint, QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter
from PySide6.QtWidgets import QStyle

from gliomap.app.rendering.planes import EdgeLetters
from gliomap.app.viewer import theme

Align = Qt.AlignmentFlag
_MARGIN, _PADDING = 6, 2  # pixels
_KEPT_CAPTIONS = 128  # those of any layout, and some more
_BACKING = QColor(0, 0, 0, 160)
_CROSSHAIR_GAP = 10
_CLEAR_OF_LETTERS = 26
_SCALE_BARS_MM = (50, 20, 10, 5, 2, 1)


def draw_crosshair(painter: QPainter, area: QRect, at: QPointF) -> None:
    """Draw the crosshair, open at the middle so that it does not hide what it points at."""
    color = QColor(theme.CROSSHAIR)
    color.setAlpha(120)
    painter.save()
    painter.setPen(color)
    inset = _CLEAR_OF_LETTERS
    painter.setClipRect(area.adjusted(inset, inset, -inset, -inset))
    reach = area.width() + area.height()
    directions = (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1))
    painter.drawLines([QLineF(at + way * _CROSSHAIR_GAP, at + way * reach) for way in directions])
    painter.restore()


def draw_letters(painter: QPainter, area: QRect, letters: EdgeLetters, *, sides_only: bool) -> None:
    """Draw the letters of the anatomical directions at the edges."""
    painter.save()
    font = painter.font()
    font.setPixelSize(14)
    font.setBold(True)
    painter.setFont(font)
    draw_text(painter, area, Align.AlignLeft | Align.AlignVCenter, letters.left)
    draw_text(painter, area, Align.AlignRight | Align.AlignVCenter, letters.right)
    if not sides_only:
        draw_text(painter, area, Align.AlignTop | Align.AlignHCenter, letters.top)
        draw_text(painter, area, Align.AlignBottom | Align.AlignHCenter, letters.bottom)
    painter.restore()


def draw_scale_bar(painter: QPainter, area: QRect, pixels_per_mm: float) -> None:
    """Draw the longest round scale bar that fits a fifth of the width."""
    mm = next((mm for mm in _SCALE_BARS_MM if mm * pixels_per_mm < area.width() / 5), 1)
    draw_text(painter, area, Align.AlignBottom | Align.AlignRight, f"{mm} mm", theme.MUTED)
    end = QPointF(area.right() - _MARGIN, area.bottom() - _MARGIN - painter.fontMetrics().height())
    painter.drawLine(QLineF(end, end - QPointF(mm * pixels_per_mm, 0)))


def draw_text(
    painter: QPainter, area: QRect, where: Qt.AlignmentFlag, text: str, color: str = theme.TEXT
) -> None:
    """Draw a caption on a dark backing, legible over bright tissue. The pen takes its color."""
    inside = area.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
    density, font = painter.device().devicePixelRatioF(), painter.font()
    caption, size = _caption(text, where, color, font, density)
    box = QStyle.alignedRect(Qt.LayoutDirection.LeftToRight, where, size, inside)
    if text:
        painter.drawImage(box.left() - _PADDING, box.top(), caption)
    painter.setPen(QColor(color))


@lru_cache(_KEPT_CAPTIONS)
def _caption(
    text: str, where: Qt.AlignmentFlag, color: str, font: QFont, density: float
) -> tuple[QImage, QSize]:
    """Return a caption's picture and its text's size. Setting all anew takes a tenth of a frame."""
    size = QFontMetrics(font).size(0, text)
    pixels = (size + QSize(2 * _PADDING, 0)) * density
    picture = QImage(pixels, QImage.Format.Format_ARGB32_Premultiplied)
    picture.setDevicePixelRatio(density)
    picture.fill(_BACKING)
    with QPainter(picture) as painter:
        painter.setFont(font)
        painter.setPen(QColor(color))
        painter.drawText(QRect(QPoint(_PADDING, 0), size), where, text)
    return picture, size
