"""One plane of the open case, and what the mouse does on it."""

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QEnterEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent

from gliomap.app.state.model import ViewerState
from gliomap.app.state.planes import Plane
from gliomap.app.viewer import annotations, theme
from gliomap.app.viewer.layers import Layers

ZOOM_STEP = 1.2
_WHEEL_NOTCH = 120
_BORDER_PIXELS = 32
_DRAG_PIXELS_PER_WINDOW = 400
_Button = Qt.MouseButton
_Align = Qt.AlignmentFlag


class SliceView(pg.GraphicsView):  # type: ignore[misc]
    """The scene is in screen pixels; `_center` is in the `Slicer`'s millimeters."""

    def __init__(self, state: ViewerState, plane: Plane) -> None:
        # First, since the base class resizes itself as it is made.
        self._state, self._plane = state, plane
        super().__init__(background="black")
        self._center = QPointF()
        self._pixels_per_mm = 1.0
        self._shown_slice: int | None = None
        self._last_mouse = QPointF()
        self._wheel_remainder = 0
        self._layers = Layers(state, plane, self)
        self.setAcceptDrops(False)
        self.setMinimumSize(160, 160)
        # The view asks for its own repaints; the scene's would paint each frame twice.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.setAccessibleName(f"{plane.name.capitalize()} view")

        events = state.events
        events.opened.connect(self.recenter)
        events.cursor.connect(self._follow_cursor)
        events.zoom.connect(self._zoom_about_cursor)
        events.show_crosshair.connect(self._repaint)
        events.active_plane.connect(self._repaint)
        for name in (
            *("opened", "finding", "modality", "windows", "opacity", "smooth"),
            *("show_segmentation", "show_confidence", "show_reference"),
        ):
            events[name].connect(self._redraw)

    def recenter(self) -> None:
        if self._state.opened:
            self._center = QPointF(*self._state.opened.head_frame(self._plane)[:2])
            self._aim()

    def cursor_on_screen(self) -> QPointF:
        return self._middle + (self._cursor_mm() - self._center) * self._pixels_per_mm

    @property
    def _middle(self) -> QPointF:
        return QRectF(self.rect()).center()

    def _cursor_mm(self) -> QPointF:
        opened = self._state.opened
        position = opened.slicers[self._plane].position(self._state.cursor) if opened else (0, 0)
        return QPointF(*position)

    def _aim(self) -> None:
        """Show the picture around `_center`, with the same scale across and down."""
        opened = self._state.opened
        if opened is None:
            return
        # Fitted to the head in every plane, so that views of one size share one scale.
        frames = [opened.head_frame(plane) for plane in Plane]
        fit = min(
            (self.width() - 2 * _BORDER_PIXELS) / max(frame[2] for frame in frames),
            (self.height() - 2 * _BORDER_PIXELS) / max(frame[3] for frame in frames),
        )
        self._pixels_per_mm = fit * self._state.zoom
        self._layers.place(self._middle - self._center * self._pixels_per_mm, self._pixels_per_mm)
        self._repaint()

    def _zoom_about_cursor(self) -> None:
        offset = self.cursor_on_screen() - self._middle
        self._aim()
        self._center = self._cursor_mm() - offset / self._pixels_per_mm
        self._aim()

    def _follow_cursor(self) -> None:
        opened = self._state.opened
        if opened is None:
            return
        if opened.slicers[self._plane].slice_index(self._state.cursor) != self._shown_slice:
            self._redraw()
        out_of_sight = not QRectF(self.rect()).contains(self.cursor_on_screen())
        if out_of_sight and self._state.zoom > 1 and not self.underMouse():
            self._center = self._cursor_mm()
            self._aim()
        self._repaint()

    def _redraw(self) -> None:
        if opened := self._state.opened:
            self._shown_slice = opened.slicers[self._plane].slice_index(self._state.cursor)
        self._layers.refresh()
        self._repaint()

    def _repaint(self) -> None:
        self.viewport().update()

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        state, area = self._state, self.rect()
        if state.opened is None:
            return
        slicer = state.opened.slicers[self._plane]
        painter.save()
        painter.resetTransform()
        if state.show_crosshair:
            annotations.draw_crosshair(painter, area, self.cursor_on_screen())
        annotations.draw_letters(painter, area, slicer.letters)
        annotations.draw_scale_bar(painter, area, self._pixels_per_mm)
        place = f"{slicer.slice_index(state.cursor) + 1} / {slicer.slice_count}"
        window = f"W {state.window.width:.4g}  L {state.window.level:.4g}"
        for where, text, color in (
            (
                _Align.AlignTop | _Align.AlignLeft,
                f"{self._plane.name.capitalize()}  {place}",
                theme.ACCENT if state.active_plane is self._plane else theme.MUTED,
            ),
            (_Align.AlignTop | _Align.AlignRight, state.modality, theme.TEXT),
            (_Align.AlignBottom | _Align.AlignLeft, window, theme.MUTED),
        ):
            annotations.draw_text(painter, area, where, text, color)
        painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._aim()

    def enterEvent(self, event: QEnterEvent) -> None:
        self._activate()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._activate()
        self._last_mouse = event.position()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        state, buttons = self._state, event.buttons()
        moved, self._last_mouse = event.position() - self._last_mouse, event.position()
        if state.opened is None:
            return
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if buttons & _Button.MiddleButton or (buttons & _Button.LeftButton and shifted):
            self._center = self._center - moved / self._pixels_per_mm
            self._aim()
        elif buttons & _Button.RightButton:
            moved /= _DRAG_PIXELS_PER_WINDOW
            state.shift_window(wider=moved.x(), higher=moved.y())
        elif buttons & _Button.LeftButton:
            at = self._center + (event.position() - self._middle) / self._pixels_per_mm
            state.cursor = state.opened.slicers[self._plane].voxel_at(at.x(), at.y(), state.cursor)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == _Button.LeftButton:
            self._state.toggle_maximized(self._plane)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._activate()
        turn = event.angleDelta().y()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._state.zoom_by(ZOOM_STEP ** (turn / _WHEEL_NOTCH))
            return
        # A trackpad sends fractions of a notch.
        self._wheel_remainder += turn
        notches = int(self._wheel_remainder / _WHEEL_NOTCH)
        self._wheel_remainder -= notches * _WHEEL_NOTCH
        self._state.step_slice(self._plane, notches)

    def _activate(self) -> None:
        self._state.active_plane = self._plane
        self.setFocus()
