"""The views of the chosen layout, side by side."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QGridLayout, QScrollBar, QSizePolicy, QStackedLayout, QWidget

from gliomap.app.state.display.exam_report import add_key_image
from gliomap.app.state.display.panes import PANES, SURFACE_CELL, follow_cursor_in_lightbox
from gliomap.app.state.editing.gestures import Toolbox
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.surface.surface_view import SurfaceView
from gliomap.app.viewer.views.interactive_view import InteractiveView
from gliomap.app.viewer.views.slice_image import SliceCache
from gliomap.app.viewer.widgets.controls import row, widget_of

_GAP = 2


class _PaneCell(QWidget):
    """A view with the scroll bar for its slices."""

    def __init__(self, state: ViewerState, view: InteractiveView) -> None:
        super().__init__()
        self._state, self.view = state, view
        self._bar = QScrollBar(Qt.Orientation.Vertical)
        self._bar.setObjectName("slices")
        self._bar.setAccessibleName("Slice")
        self._bar.valueChanged.connect(self._go_to_slice)
        self.setLayout(layout := row(view, self._bar))
        layout.setSpacing(0)
        self._bar.setVisible(view.pane.tile is None)

    def refresh(self) -> None:
        self.view.update()
        if self._state.current.opened and self.view.pane.tile is None:
            slicer = self._state.camera.slicer(self.view.pane.plane(self._state))
            with QSignalBlocker(self._bar):
                self._bar.setRange(1 - slicer.slice_count, 0)
                self._bar.setValue(-slicer.slice_index(self._state.camera.cursor))

    def _go_to_slice(self, value: int) -> None:
        state = self._state
        if state.current.opened:
            state.layout.active_plane = plane = self.view.pane.plane(state)
            state.camera.cursor = state.camera.slicer(plane).on_slice(state.camera.cursor, -value)


class PaneGrid(QWidget):
    """The views of the chosen layout. Each layout's are made when it is first shown."""

    def __init__(self, state: ViewerState, toolbox: Toolbox) -> None:
        super().__init__()
        self._state, self._toolbox = state, toolbox
        self._cache = SliceCache(state.timeline)
        self._stack = QStackedLayout(self)
        self._grids: dict[Layout, QGridLayout] = {}
        self._cells: dict[Layout, list[_PaneCell]] = {}
        self._dates = 0
        self.surface = SurfaceView()
        self.surface.double_clicked.connect(self._enlarge_surface)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._arrange()
        for signal in (
            state.layout.mode_changed,
            state.layout.plane_changed,
            state.current.switched,
            state.timeline.open_key_changed,
        ):
            signal.connect(self._recenter)
        state.layout.mode_changed.connect(self._arrange)
        state.layout.maximized_changed.connect(self._arrange)
        for signal in (state.timeline.exams_changed, state.comparison.changed):
            signal.connect(self._follow_dates)
        for signal in (state.changed, state.segmentations.painted, state.segmentations.analyzed):
            signal.connect(self._refresh)

    @property
    def views(self) -> list[InteractiveView]:
        """The slice views of the chosen layout."""
        cells = self._cells.get(self._state.layout.mode, ())
        return [cell.view for cell in cells if cell.view.pane.is_used(self._state)]

    def reset_views(self) -> None:
        """Reset zoom and pan, and the 3-D view's camera."""
        self._state.camera.reset()
        self.surface.reset()

    def screenshot(self) -> QImage:
        """Take a picture of the views alone, without the names and dates of exams."""
        for view in self.views:
            view.anonymous, view.hover = True, None
        try:
            return self.grab().toImage()
        finally:
            for view in self.views:
                view.anonymous = False

    def add_key_image(self) -> None:
        """Add the active slice view to the report."""
        views = [view for view in self.views if view.isVisible()]
        active = [view for view in views if view.number == self._state.layout.active_pane]
        if (view := next(iter(active or views), None)) is None:
            self._state.message.emit("A key image shows a slice. Restore the slice views first.")
        else:
            scale = view.pixels_per_mm
            add_key_image(self._state, view.pane, (view.width() / scale, view.height() / scale))

    def _enlarge_surface(self) -> None:
        self._state.layout.toggle_maximized(len(PANES[Layout.PLANES]))

    def _recenter(self) -> None:
        follow_cursor_in_lightbox(self._state, recenter=True)

    def _follow_dates(self) -> None:
        layout, dates = self._state.layout, len(self._state.comparison.side_by_side)
        if layout.mode is Layout.EXAMS and dates != self._dates:
            layout.maximized, layout.active_pane = None, 0
            self._arrange()

    def _refresh(self) -> None:
        follow_cursor_in_lightbox(self._state)
        for cell in self._cells.get(self._state.layout.mode, ()):
            cell.refresh()

    def _arrange(self) -> None:
        layout, enlarged = self._state.layout.mode, self._state.layout.maximized
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        grid = self._grids.get(layout) or self._make(layout)
        for line in range(grid.rowCount()):
            grid.setRowStretch(line, 0)
        for line in range(grid.columnCount()):
            grid.setColumnStretch(line, 0)
        cells: list[QWidget] = [*self._cells[layout], *[self.surface] * (layout is Layout.PLANES)]
        panes, self._dates = PANES[layout], len(self._state.comparison.side_by_side)
        positions = [*(pane.cell(self._state) for pane in panes), SURFACE_CELL]
        unused = {number for number, pane in enumerate(panes) if not pane.is_used(self._state)}
        for number, (cell, (down, across)) in enumerate(zip(cells, positions, strict=False)):
            if layout is Layout.EXAMS:
                grid.removeWidget(cell)
                grid.addWidget(cell, down, across)
            cell.setVisible(shown := enlarged in (None, number) and number not in unused)
            if shown:
                grid.setRowStretch(down, 1)
                grid.setColumnStretch(across, 1)
        self._stack.setCurrentIndex(list(self._grids).index(layout))
        self._refresh()
        if had_focus:
            self.take_focus()

    def open_chooser(self) -> None:
        """Open the active view's menu of images."""
        views = self.views
        views[min(self._state.layout.active_pane, len(views) - 1)].open_chooser()

    def take_focus(self) -> None:
        """Give the keyboard to the active view."""
        views = self.views
        preferred = views[self._state.layout.active_pane :][:1]
        next((view for view in (*preferred, *views) if view.isVisible()), self).setFocus()

    def _make(self, layout: Layout) -> QGridLayout:
        grid = self._grids[layout] = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(_GAP)
        self._stack.addWidget(widget_of(grid))
        self._cells[layout] = []
        for number, pane in enumerate(PANES[layout]):
            view = InteractiveView(self._state, self._toolbox, pane, number, self._cache)
            cell = _PaneCell(self._state, view)
            self._cells[layout].append(cell)
            grid.addWidget(cell, pane.row, pane.column)
        if layout is Layout.PLANES:
            grid.addWidget(self.surface, *SURFACE_CELL)
        return grid
