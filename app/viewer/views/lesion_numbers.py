"""Drawing the numbers that lesions keep over time."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from gliomap.app.rendering.planes import Indices
from gliomap.app.state.display.exam_titles import followed
from gliomap.app.state.display.panes import Pane, PaneContent
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer import theme
from gliomap.app.viewer.views.view_decorations import Align
from gliomap.core.metrics.response.terms import LesionKind, Trend

_MOST_NUMBERS = 20
_GAP_PIXELS = 10


def draw_lesion_numbers(
    painter: QPainter,
    state: ViewerState,
    pane: Pane,
    on_screen: Callable[[Indices], QPointF],
    pixels_per_mm: float,
) -> None:
    """Draw its number beside each lesion that a pane's slice cuts, taking the lesion for a ball."""
    exam, overlay = pane.exam(state), state.overlay
    found = followed(state.timeline, exam)
    wanted = overlay.visible and overlay.mode in (Overlay.TISSUES, Overlay.GROWTH)
    if found is None or not wanted or pane.content is not PaneContent.SHOWN_LAYER:
        return
    grid, slicer = pane.frame(state).grid_in(exam), pane.slicer(state)
    index = pane.slice_voxel(state)[slicer.axis]
    present = [one for one in found.lesions if one.volume_ml]
    for lesion in sorted(present, key=lambda one: -one.volume_ml)[:_MOST_NUMBERS]:
        across = lesion.outer_diameters or lesion.diameters
        radius = (lesion.volume_ml * 750 / math.pi) ** (1 / 3)
        radius = max(radius, across.long.length_mm / 2 if across else 0)
        center = grid.to_indices(lesion.center_mm)
        away = max(abs(center[slicer.axis] - index) - 0.5, 0) * slicer.thickness
        if away > radius:
            continue
        reach = (math.sqrt(radius**2 - away**2) * pixels_per_mm + _GAP_PIXELS) * math.sqrt(0.5)
        # The two kinds lie within one another, so their numbers go to different sides.
        side = 1 if lesion.kind is LesionKind.ENHANCING else -1
        is_new = lesion.trend is Trend.NEW
        text = f"{lesion.number} new" if is_new else str(lesion.number)
        box = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 8, 16)
        box.moveCenter(on_screen(center) + QPointF(side * (reach + box.width() / 2 - 8), -reach))
        painter.fillRect(box, QColor(0, 0, 0, 190))
        painter.setPen(QColor(theme.WARNING if is_new else theme.TEXT))
        painter.drawText(box, Align.AlignCenter, text)
