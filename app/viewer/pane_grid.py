"""The three views, with the results in the fourth corner."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QSlider, QVBoxLayout, QWidget

from gliomap.app.state.model import ViewerState
from gliomap.app.state.planes import Plane
from gliomap.app.viewer.slice_view import SliceView

_CELLS = {Plane.AXIAL: (0, 0), Plane.SAGITTAL: (0, 1), Plane.CORONAL: (1, 0), None: (1, 1)}


class _Pane(QWidget):
    """A view with a slider through its slices."""

    def __init__(self, state: ViewerState, plane: Plane) -> None:
        super().__init__()
        self._state, self._plane = state, plane
        self.view = SliceView(state, plane)
        self._slider = QSlider(Qt.Orientation.Horizontal)
        self._slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._slider.setAccessibleName(f"{plane.name.capitalize()} slice")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(1)
        column.addWidget(self.view)
        column.addWidget(self._slider)
        self._slider.valueChanged.connect(self._go_to_slice)
        state.events.opened.connect(self._show_slice)
        state.events.cursor.connect(self._show_slice)

    def _go_to_slice(self, index: int) -> None:
        if opened := self._state.opened:
            self._state.cursor = opened.slicers[self._plane].on_slice(self._state.cursor, index)

    def _show_slice(self) -> None:
        if opened := self._state.opened:
            slicer = opened.slicers[self._plane]
            with QSignalBlocker(self._slider):
                self._slider.setMaximum(slicer.slice_count - 1)
                self._slider.setValue(slicer.slice_index(self._state.cursor))


class PaneGrid(QWidget):
    def __init__(self, state: ViewerState, results: QWidget) -> None:
        super().__init__()
        self._state = state
        panes = {plane: _Pane(state, plane) for plane in Plane}
        self.views = {plane: pane.view for plane, pane in panes.items()}
        self._cells: dict[Plane | None, QWidget] = {None: results}
        self._cells.update(panes.items())
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        for plane, cell in self._cells.items():
            # Equal cells, whatever they hold.
            cell.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            grid.addWidget(cell, *_CELLS[plane])
        self.setMinimumSize(560, 400)
        state.events.maximized.connect(self._arrange)

    def reset_views(self) -> None:
        self._state.zoom = 1.0
        for view in self.views.values():
            view.recenter()

    def _arrange(self) -> None:
        for plane, cell in self._cells.items():
            cell.setVisible(self._state.maximized in (None, plane))
