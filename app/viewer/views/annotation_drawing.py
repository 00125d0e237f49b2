"""Drawing rulers, arrows, diameters, unfinished outlines and the brush over a slice."""

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from gliomap.app.rendering.key_images import ARROW_COLOR
from gliomap.app.rendering.planes import Indices, Plane
from gliomap.app.state.case.layer import drawn_diameters
from gliomap.app.state.case.line_geometry import ends_of, lies_in_slice
from gliomap.app.state.display.counted_diameters import counted_diameters
from gliomap.app.state.display.panes import Pane, PaneContent
from gliomap.app.state.editing.arrow_editing import MAX_TEXT_PIXELS, text_center
from gliomap.app.state.models.modes import Overlay, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer import theme
from gliomap.app.viewer.views.view_decorations import Align, draw_text
from gliomap.core.metrics.diameters import Exclusion, Line
from gliomap.core.tissues import TISSUE_COLORS

_HANDLE_RADIUS = 3
_BARB_PIXELS, _BARB_DEGREES = 11, 25
_NOT_TUMOR = (255, 255, 255)


def draw_annotations(
    painter: QPainter,
    state: ViewerState,
    pane: Pane,
    on_screen: Callable[[Indices], QPointF],
    pixels_per_mm: float,
) -> None:
    """Draw the rulers, arrows, diameters and unfinished path that lie in a pane's slice."""
    exam, axis = pane.exam(state), pane.slicer(state).axis
    grid = pane.frame(state).grid_in(exam)
    index, own = pane.slice_voxel(state)[axis], pane.content is PaneContent.SHOWN_LAYER
    resliced = pane.frame(state).key != exam.key
    handles = own and state.tools.active in (Tool.RULER, Tool.DIAMETERS)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def draw(line: Line, color: str, remark: str = "", *, fixed: bool = False) -> None:
        text = f"{line.length_mm:.1f} mm {remark}".strip()
        ends = map(on_screen, ends_of(line, grid))
        _draw_line(painter, QLineF(*ends), text, color, handles and not fixed, above=fixed)

    for ruler in exam.rulers if own else ():
        if _is_seen(ends_of(ruler, grid), axis, index, resliced=resliced):
            draw(ruler, theme.CROSSHAIR)

    shown = state.overlay.show_diameters and pane.plane(state) is Plane.AXIAL
    if shown and state.overlay.mode in (Overlay.TISSUES, Overlay.CONFIDENCE):
        counted = counted_diameters(state.timeline, exam) if own else []
        for found in (*drawn_diameters(pane.layer(state)), *counted):
            long = ends_of(found.long, grid)
            # Another exam's lines may cross these slices. They go on the one at their middle.
            if abs((long[0][axis] + long[1][axis]) / 2 - index) <= 0.5:
                fixed = found.exclusion is Exclusion.RING
                color, remark = theme.UNCOUNTED if fixed else theme.MEASURE, found.remark
                if found in counted:
                    color, remark, fixed = theme.TEXT, "in the follow-up", True
                draw(found.long, color, remark, fixed=fixed)
                draw(found.short, color, fixed=fixed)

    for arrow in exam.arrows if own else ():
        if _is_seen(ends := ends_of(arrow.line, grid), axis, index, resliced=resliced):
            shaft = QLineF(*map(on_screen, ends))
            _draw_arrow(painter, shaft, arrow.text, handle=state.tools.active is Tool.ARROW)

    path = (
        state.annotations.unfinished_path if own and exam.key == state.timeline.open_key else None
    )
    if path and path.plane is pane.plane(state) and lies_in_slice(path.points[:1], axis, index):
        points = [on_screen(point) for point in path.points]
        pen = QPen(_tool_color(state), max(path.width_mm * pixels_per_mm, 1.5))
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        painter.drawPolyline(points)
        if not path.width_mm:
            painter.drawEllipse(points[0], 5, 5)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _is_seen(ends: tuple[Indices, Indices], axis: int, index: int, *, resliced: bool) -> bool:
    """Tell whether a line lies in a slice. A resliced exam's goes on the slice at its middle."""
    if not resliced:
        return lies_in_slice(ends, axis, index)
    (start, end), rise = ends, abs(ends[0][axis] - ends[1][axis])
    return abs((start[axis] + end[axis]) / 2 - index) <= 0.5 and rise <= math.dist(start, end) / 2


def draw_brush(painter: QPainter, state: ViewerState, at: QPointF, pixels_per_mm: float) -> None:
    """Draw the brush's outline at the pointer."""
    radius = state.tools.brush_mm / 2 * pixels_per_mm
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for color, grown in ((QColor("black"), 1), (_tool_color(state), 0)):
        painter.setPen(color)
        painter.drawEllipse(at, radius + grown, radius + grown)


def _tool_color(state: ViewerState) -> QColor:
    if state.tools.active is Tool.POLYGON_REGION:
        return QColor(theme.CROSSHAIR)
    erasing = state.tools.active is Tool.ERASER
    return QColor(*(_NOT_TUMOR if erasing else TISSUE_COLORS.get(state.tools.tissue, _NOT_TUMOR)))


def _draw_arrow(painter: QPainter, shaft: QLineF, text: str, *, handle: bool) -> None:
    """Draw an arrow whose `shaft` runs from its tip to its tail."""
    tip, tail = shaft.p1(), shaft.p2()
    barbs = [
        QLineF.fromPolar(_BARB_PIXELS, shaft.angle() + turn).translated(tip)
        for turn in (-_BARB_DEGREES, _BARB_DEGREES)
    ]
    for pen in (QPen(QColor(0, 0, 0, 220), 4), QPen(QColor(ARROW_COLOR), 1.8)):
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(pen)
        painter.drawLines([shaft, *barbs])
        if handle:
            painter.drawEllipse(tail, _HANDLE_RADIUS, _HANDLE_RADIUS)
    if text:
        metrics, view = painter.fontMetrics(), QRectF(painter.window())
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, MAX_TEXT_PIXELS)
        box = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
        start, end = np.array([(tip.x(), tip.y()), (tail.x(), tail.y())])
        box.moveCenter(QPointF(*text_center(start, end, box.width())))
        if view.contains(tail):
            box.moveLeft(max(0, min(box.left(), view.right() - box.width())))
            box.moveTop(max(0, min(box.top(), view.bottom() - box.height())))
        painter.fillRect(box, QColor(0, 0, 0, 170))
        painter.drawText(box, Align.AlignCenter, text)


def _draw_line(
    painter: QPainter, line: QLineF, text: str, color: str, handles: bool, *, above: bool
) -> None:
    for pen in (QPen(QColor(0, 0, 0, 220), 3.6), QPen(QColor(color), 1.4)):
        painter.setPen(pen)
        painter.drawLine(line)
        for end in (line.p1(), line.p2()) if handles else ():
            painter.drawEllipse(end, _HANDLE_RADIUS, _HANDLE_RADIUS)
    # Beyond the lower or upper end, where it covers neither the line nor the one across it.
    start, end = sorted((line.p1(), line.p2()), key=QPointF.y, reverse=above)
    away = (end - start) / (line.length() or 1)
    width = painter.fontMetrics().horizontalAdvance(text)
    box = QRect(0, 0, width + 40, 32)
    box.moveCenter((end + QPointF((width / 2 + 8) * away.x(), 12 * away.y() + 2)).toPoint())
    draw_text(painter, box, Align.AlignCenter, text, color)
