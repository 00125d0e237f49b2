"""What the mouse does on a slice."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit

from gliomap.app.state.display.panes import Pane, PaneContent, scroll, toggle_maximized
from gliomap.app.state.editing.gestures import Pointer, Toolbox
from gliomap.app.state.models.modes import VIEWING_TOOLS, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.views.pane_menu import fill_pane_menu
from gliomap.app.viewer.views.slice_image import SliceCache
from gliomap.app.viewer.views.slice_view import SliceView
from gliomap.app.viewer.widgets.series_menu import SeriesMenu

# A factor for each key press or notch of the wheel.
ZOOM_STEP = 1.2
# In Qt's unit, eighths of a degree.
_WHEEL_NOTCH = 120
_DRAG_PIXELS_PER_WINDOW = 400
_DRAG_PIXELS_PER_ZOOM_STEP = 30
# A press that travels no further is a click.
_CLICK_PIXELS = 3
_MENU_OFFSET = QPoint(-150, 26)  # from the top right corner
_Button, _Key = Qt.MouseButton, Qt.KeyboardModifier
_TEXT_FIELDS = (QLineEdit, QAbstractSpinBox)
# Takes the pointer's last place and its new one.
_Drag = Callable[[QPointF, QPointF], None]


class InteractiveView(SliceView):
    """A slice view that takes the mouse. What a drag does is decided when its button goes down."""

    def __init__(
        self, state: ViewerState, toolbox: Toolbox, pane: Pane, number: int, cache: SliceCache
    ) -> None:
        super().__init__(state, pane, number, cache)
        self._toolbox = toolbox
        self._drag: _Drag | None = None
        self._button = _Button.NoButton
        self._pressed_at = self._last = QPointF()
        self._travel = 0.0
        self._wheel_remainder = 0
        self._exam_keys = state.timeline.keys
        self._menu: SeriesMenu | None = None
        self._choosing = False
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        state.camera.cursor_changed.connect(self._keep_cursor_in_sight)
        state.tools.active_changed.connect(self._show_tool)
        state.current.switched.connect(self._end_drag)
        state.timeline.leaving.connect(self._end_drag)
        state.timeline.exams_changed.connect(self._follow_exams)
        self._show_tool()

    @property
    def _usable(self) -> bool:
        return self._state.current.opened is not None and not self.pane.is_blank(self._state)

    @property
    def _tool(self) -> Tool:
        """The tool in this view. Only the shown segmentation can be corrected."""
        tool = self._state.tools.active
        allowed = self.pane.content is PaneContent.SHOWN_LAYER or tool in VIEWING_TOOLS
        return tool if allowed else Tool.CROSSHAIR

    def open_chooser(self) -> None:
        """Open the menu of images, under the image's name."""
        fill = partial(fill_pane_menu, self._state, self.pane)
        self._menu = self._menu or SeriesMenu(self, self._state, fill)
        self._menu.popup(self.mapToGlobal(QPoint(self.width(), 0) + _MENU_OFFSET))

    def enterEvent(self, _: object) -> None:
        """Become the active view, leaving the keyboard with a field that is being typed in."""
        self._activate(take_focus=not isinstance(QApplication.focusWidget(), _TEXT_FIELDS))

    def leaveEvent(self, _: object) -> None:
        """Stop drawing the brush."""
        self.hover = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Begin the drag that the button, the keys and the tool call for."""
        self._activate()
        if (
            event.button() == _Button.LeftButton
            and not self._drag
            and self.is_on_chooser(event.position())
        ):
            self._choosing = True  # at the release, which would close a menu that is open
            return
        if not self._usable or self._drag:
            return
        # The tools work on the open exam. For them this view shows its exam's own slices already.
        self._state.go_to_exam(self.pane.frame(self._state).key)
        button, keys, at = event.button(), event.modifiers(), event.position()
        self._button, self._pressed_at, self._last, self._travel = button, at, at, 0
        if button == _Button.RightButton:
            self._drag = self._zoom
        elif button == _Button.MiddleButton or keys & _Key.ShiftModifier:
            self._drag = self._pan
        elif button != _Button.LeftButton:
            return
        elif keys & _Key.ControlModifier or self._tool is Tool.CONTRAST:
            self._drag = self._shift_window
        elif self._tool is Tool.CROSSHAIR:
            self._drag = self._move_cursor
            self._drag(at, at)
        else:
            self._drag = lambda _, to: self._toolbox.drag(self._pointer(to))
            self._toolbox.press(self._pointer(at))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Continue the drag, and move the brush's outline."""
        was_lit = self.is_on_chooser(self.hover)
        self.hover = at = event.position()
        if was_lit != self.is_on_chooser(at):
            self.update()
        if self._drag and not event.buttons() & self._button:
            self._end_drag()  # a dialog took the release
        if self._drag and self._usable:
            self._travel = max(self._travel, (at - self._pressed_at).manhattanLength())
            last, self._last = self._last, at
            self._drag(last, at)
        if self._state.tools.active in (Tool.BRUSH, Tool.ERASER):
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """End the drag. A right click without one moves the cursor."""
        was_choosing, self._choosing = self._choosing, False
        if was_choosing and self.is_on_chooser(event.position()):
            self.open_chooser()
        if event.button() == self._button:
            if self._drag == self._zoom and self._travel <= _CLICK_PIXELS:
                self._move_cursor(self._last, self._last)
            self._end_drag()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Close the polygon, or maximize or restore the view."""
        if event.button() != _Button.LeftButton or self._tool in (Tool.BRUSH, Tool.ERASER):
            self.mousePressEvent(event)
        elif (
            self._tool in (Tool.POLYGON, Tool.POLYGON_REGION)
            and self._state.annotations.unfinished_path
        ):
            self._toolbox.finish()
        elif self._tool in (*VIEWING_TOOLS, Tool.RULER):
            toggle_maximized(self._state, self.number)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Change slice or, with Ctrl, zoom."""
        self._activate()
        turn = event.angleDelta().y()
        if event.modifiers() & _Key.ControlModifier:
            self._state.camera.zoom_by(ZOOM_STEP ** (turn / _WHEEL_NOTCH))
            return
        # A trackpad sends fractions of a notch.
        self._wheel_remainder += turn
        notches = int(self._wheel_remainder / _WHEEL_NOTCH)
        self._wheel_remainder -= notches * _WHEEL_NOTCH
        scroll(self._state, self.pane.plane(self._state), notches)

    def _end_drag(self) -> None:
        if self._drag:
            self._drag = None
            self._toolbox.release()

    def _follow_exams(self) -> None:
        """End the drag if exams come or go: another picture may now lie under the pointer."""
        before, self._exam_keys = self._exam_keys, self._state.timeline.keys
        if before != self._exam_keys:
            self._end_drag()

    def _pointer(self, at: QPointF) -> Pointer:
        state, pane = self._state, self.pane
        assert state.current.opened is not None
        grid, point = state.current.opened.geometry, self.point_at(at)
        return Pointer(pane.plane(state), pane.slicer(state), grid, point, self.pixels_per_mm)

    def _move_cursor(self, _: QPointF, to: QPointF) -> None:
        self._state.camera.cursor = self._pointer(to).voxel

    def _zoom(self, last: QPointF, to: QPointF) -> None:
        if self._travel > _CLICK_PIXELS:
            self._state.camera.zoom_by(
                ZOOM_STEP ** ((last.y() - to.y()) / _DRAG_PIXELS_PER_ZOOM_STEP)
            )

    def _pan(self, last: QPointF, to: QPointF) -> None:
        moves = zip(self._state.camera.center, self.point_at(last), self.point_at(to), strict=True)
        self._state.camera.center = tuple(middle + start - end for middle, start, end in moves)

    def _shift_window(self, last: QPointF, to: QPointF) -> None:
        moved = (to - last) / _DRAG_PIXELS_PER_WINDOW
        self._state.contrast.shift_window(self.pane.channel(self._state), moved.x(), moved.y())

    def _activate(self, *, take_focus: bool = True) -> None:
        state = self._state
        state.layout.active_pane, state.layout.active_plane = self.number, self.pane.plane(state)
        if take_focus:
            self.setFocus()

    def _keep_cursor_in_sight(self) -> None:
        """Pan to the cursor, but only across the active view's slices, so that view never moves."""
        state = self._state
        camera = state.camera
        # Dates side by side share one plane, and must stay still when a press opens another.
        zoomed = state.current.opened and camera.zoom > 1 and self.isVisible()
        zoomed = zoomed and self.pane.date is None
        if zoomed and not QRectF(self.rect()).contains(self.on_screen(self.pane.cursor(state))):
            axis = camera.slicer(state.layout.active_plane).axis
            camera.center = (*camera.center[:axis], camera.cursor[axis], *camera.center[axis + 1 :])

    def _show_tool(self) -> None:
        shapes = Qt.CursorShape
        self.setCursor(shapes.ArrowCursor if self._tool in VIEWING_TOOLS else shapes.CrossCursor)
