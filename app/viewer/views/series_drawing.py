"""Drawing what a pane tells of its series: the chooser, the slab, the color bar and regions."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QColor, QFontMetrics, QImage, QPainter, QPen, QPolygonF

from gliomap.app.rendering.color_maps import map_colors
from gliomap.app.rendering.planes import Indices
from gliomap.app.rendering.windowing import intensity_text
from gliomap.app.state.case.drawn_region import outline_of
from gliomap.app.state.display.panes import Pane, PaneContent, colored_in
from gliomap.app.state.display.slab_view import describe_slab, slab_of
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer import theme
from gliomap.app.viewer.views.view_decorations import Align, draw_text

_LINE_PIXELS = 18
_ARROW_PIXELS = 12
_BAR_WIDTH, _BAR_HEIGHT = 110, 7
_MOST_TILT = 0.25  # a region of another date is drawn if it rises by less than this of its width


def chooser_box(metrics: QFontMetrics, area: QRect, name: str) -> QRect:
    """Return where the name of a pane's image is: clear of the letter in the middle."""
    width = min(metrics.horizontalAdvance(name) + _ARROW_PIXELS + 14, area.width() // 2 - 14)
    return QRect(area.right() - width - 1, 3, width, metrics.height() + 6)


def draw_chooser(painter: QPainter, area: QRect, name: str, *, is_own: bool, lit: bool) -> None:
    """Draw the name of a pane's image, with the arrow that offers others."""
    box = chooser_box(painter.fontMetrics(), area, name)
    if lit:
        painter.fillRect(box, QColor(theme.LINE))
    room = box.width() - _ARROW_PIXELS - 12
    text = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, room)
    color = theme.ACCENT if is_own else theme.TEXT
    where = Align.AlignTop | Align.AlignRight
    draw_text(painter, area.adjusted(0, 0, -_ARROW_PIXELS, 0), where, text, color)
    x, y = box.right() - 7, box.center().y() + 1
    painter.drawPolyline([QPointF(x - 3, y - 2), QPointF(x, y + 1), QPointF(x + 3, y - 2)])


def draw_slab_mark(painter: QPainter, area: QRect, state: ViewerState, pane: Pane) -> None:
    """Say under the image's name that it is a projection."""
    if text := describe_slab(state, pane):
        color = theme.WARNING if slab_of(state, pane) else theme.MUTED
        below = area.adjusted(0, _LINE_PIXELS + 2, 0, 0)
        draw_text(painter, below, Align.AlignTop | Align.AlignRight, text, color)


def draw_color_bar(painter: QPainter, area: QRect, state: ViewerState, pane: Pane) -> None:
    """Draw the colored overlay's name and scale, or say why it is missing."""
    if (name := state.series.choices.colored) is None:
        return
    exam, corner = pane.exam(state), Align.AlignBottom | Align.AlignLeft
    area = area.adjusted(0, 0, 0, -_LINE_PIXELS)
    if (colored := colored_in(state, exam)) is None:
        draw_text(painter, area, corner, state.series.why_missing(exam, name), theme.MUTED)
        return
    style, ready = colored[1], state.series.ready(exam, name)
    unit = f" ({ready.series.unit})" if ready and ready.series.unit else ""
    ends = QRect(area.left(), area.top(), _BAR_WIDTH + 12, area.height())
    draw_text(painter, ends, corner, intensity_text(style.low))
    draw_text(painter, ends, Align.AlignBottom | Align.AlignRight, intensity_text(style.high))
    bar = QRect(
        area.left() + 6, area.bottom() - _LINE_PIXELS - _BAR_HEIGHT - 4, _BAR_WIDTH, _BAR_HEIGHT
    )
    painter.drawImage(bar, _bar_image(style.color_map))
    low, high = (
        bar.left()
        + round(_BAR_WIDTH * min(max((value - style.low) / (style.high - style.low), 0), 1))
        for value in (
            style.low if style.hide_below is None else style.hide_below,
            style.high if style.hide_above is None else style.hide_above,
        )
    )
    for start, stop in ((bar.left(), low), (high, bar.left() + _BAR_WIDTH)):
        painter.fillRect(start, bar.top(), stop - start, _BAR_HEIGHT, QColor(theme.LINE))
    draw_text(painter, area.adjusted(0, 0, 0, -_LINE_PIXELS - _BAR_HEIGHT), corner, name + unit)


@cache
def _bar_image(color_map: str) -> QImage:
    colors = map_colors(color_map)
    return QImage(colors.tobytes(), len(colors), 1, colors.size, QImage.Format.Format_RGB888).copy()


def draw_regions(
    painter: QPainter, state: ViewerState, pane: Pane, on_screen: Callable[[Indices], QPointF]
) -> None:
    """Draw the regions that lie in a pane's slice, with their numbers."""
    exam = pane.exam(state)
    if not exam.drawn_regions or pane.content is not PaneContent.SHOWN_LAYER:
        return
    slicer, grid = pane.slicer(state), pane.frame(state).grid_in(exam)
    index = pane.slice_voxel(state)[slicer.axis]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for number, region in enumerate(exam.drawn_regions, 1):
        outline = outline_of(region, exam.opened.geometry, grid)
        sizes = np.ptp(outline, axis=0) * grid.spacing
        is_flat = sizes[slicer.axis] <= _MOST_TILT * sizes.max()
        if not is_flat or abs(outline[:, slicer.axis].mean() - index) > 0.5:
            continue
        shape = QPolygonF(
            [on_screen(point) for point in outline[:: 1 + 2 * region.is_circle].tolist()]
        )
        for pen in (QPen(QColor(0, 0, 0, 220), 3.4), QPen(QColor(theme.CROSSHAIR), 1.4)):
            painter.setPen(pen)
            painter.drawPolygon(shape)
        box = QRect(0, 0, 60, 32)
        box.moveCenter((shape.boundingRect().topRight() + QPointF(2, -2)).toPoint())
        draw_text(painter, box, Align.AlignCenter, str(number), theme.CROSSHAIR)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
