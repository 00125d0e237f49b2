"""The main window: lays the panels out and ties each command to what it does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QMainWindow,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from gliomap.app.state.model import ViewerState
from gliomap.app.state.readout import describe_cursor
from gliomap.app.viewer import dialogs
from gliomap.app.viewer.case_panel import CasePanel, WelcomePage
from gliomap.app.viewer.exporting import Exporter
from gliomap.app.viewer.image_panel import ImagePanel
from gliomap.app.viewer.keys import Command, build_menus
from gliomap.app.viewer.method_panel import MethodPanel
from gliomap.app.viewer.opening import CaseOpener
from gliomap.app.viewer.overlay_panel import OverlayPanel
from gliomap.app.viewer.pane_grid import PaneGrid
from gliomap.app.viewer.results_panel import CheckBanner, ResultsPanel
from gliomap.app.viewer.run_panel import RunPanel
from gliomap.app.viewer.segmenting import Segmenter
from gliomap.app.viewer.slice_view import ZOOM_STEP
from gliomap.app.viewer.widgets import bind_switch, label, scrolling
from gliomap.app.viewer.worker import Worker
from gliomap.core.case import Modality

_SIDEBAR_WIDTH = 320
_IMAGES, _LOADING, _WELCOME = range(3)
_SWITCHES = {
    Command.SEGMENTATION: "show_segmentation",
    Command.CONFIDENCE: "show_confidence",
    Command.REFERENCE: "show_reference",
    Command.CROSSHAIR: "show_crosshair",
    Command.SMOOTH: "smooth",
}
_SLICE_STEPS = {
    Command.NEXT_SLICE: 1,
    Command.PREVIOUS_SLICE: -1,
    Command.TEN_SLICES_ON: 10,
    Command.TEN_SLICES_BACK: -10,
}


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.state = state = ViewerState()
        self.commands = build_menus(self)
        # Opening and segmenting share one worker, so each ends the other.
        self.worker = Worker(self)
        self.cases = CaseOpener(self, state, self.worker)
        self._segmenter = Segmenter(self, state, self.worker)
        self.method_panel = MethodPanel()
        self.run_panel = RunPanel(self.commands, self.worker)
        self.results = ResultsPanel(state, self.commands)
        self.exporter = Exporter(self, state, self.results.show_export)
        self.panes = PaneGrid(state, scrolling(self.results))
        self._pages = QStackedWidget()
        self._readout = label()

        self._lay_out()
        self._connect_commands()
        self.setAcceptDrops(True)
        for name in ("opened", "finding", "cursor", "modality"):
            state.events[name].connect(self._show_readout)
        for name in ("opened", "finding", "cohort"):
            state.events[name].connect(self._show_availability)
        self.worker.busy_changed.connect(self._show_availability)
        self._show_availability()

    def segment(self) -> None:
        self._segmenter.start(self.method_panel.method, self.method_panel.settings)

    def _lay_out(self) -> None:
        state = self.state
        panels = QWidget()
        column = _column(panels, CasePanel(state, self.cases), ImagePanel(state))
        column.addWidget(OverlayPanel(state))
        column.addStretch()
        column.addWidget(self.method_panel)
        sidebar = QWidget()
        sidebar.setFixedWidth(_SIDEBAR_WIDTH)
        _column(sidebar, scrolling(panels), self.run_panel)

        images = QWidget()
        _column(images, CheckBanner(state), self.panes).setSpacing(4)
        self.panes.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        for page in (images, QWidget(), WelcomePage(self.commands)):
            self._pages.addWidget(page)

        center = QWidget()
        self.setCentralWidget(center)
        row = QHBoxLayout(center)
        row.setContentsMargins(0, 4, 4, 0)
        row.setSpacing(0)
        row.addWidget(sidebar)
        row.addWidget(self._pages)

        self._readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._readout.setIndent(10)
        self.statusBar().addPermanentWidget(self._readout, 1)
        self.statusBar().addPermanentWidget(label(dialogs.DISCLAIMER, "muted"))

    def _connect_commands(self) -> None:
        state = self.state
        handlers: dict[Command, Callable[[], object]] = {
            Command.OPEN_FOLDER: self.cases.choose_folder,
            Command.OPEN_FILE: self.cases.choose_file,
            Command.OPEN_SYNTHETIC: self.cases.open_synthetic,
            Command.NEXT_CASE: partial(self.cases.step, 1),
            Command.PREVIOUS_CASE: partial(self.cases.step, -1),
            Command.EXPORT_LABELS: self.exporter.ask_labels,
            Command.EXPORT_CONFIDENCE: self.exporter.ask_confidence,
            Command.QUIT: self.close,
            Command.SEGMENT: self.segment,
            Command.CANCEL: self.worker.cancel,
            Command.DEFAULT_SETTINGS: self.method_panel.show_defaults,
            Command.AUTO_WINDOW: state.reset_window,
            Command.GO_TO_TUMOR: state.go_to_tumor,
            Command.ZOOM_IN: partial(state.zoom_by, ZOOM_STEP),
            Command.ZOOM_OUT: partial(state.zoom_by, 1 / ZOOM_STEP),
            Command.RESET_VIEWS: self.panes.reset_views,
            Command.MAXIMIZE: lambda: state.toggle_maximized(state.active_plane),
            Command.HELP: partial(dialogs.show_help, self),
        }
        for modality in Modality:
            handlers[Command[modality.name]] = partial(state.select, modality)
        for command, steps in _SLICE_STEPS.items():
            handlers[command] = partial(self._step_slice, steps)
            # Elsewhere these keys belong to lists and number fields.
            action = self.commands[command]
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            self.panes.addAction(action)
        for command, handler in handlers.items():
            self.commands[command].triggered.connect(lambda _, handler=handler: handler())
        for command, name in _SWITCHES.items():
            bind_switch(self.commands[command], state, name)

    def _step_slice(self, steps: int) -> None:
        self.state.step_slice(self.state.active_plane, steps)

    def _show_readout(self) -> None:
        self._readout.setText("     |     ".join(describe_cursor(self.state)))

    def _show_availability(self) -> None:
        state, busy = self.state, self.worker.busy
        opened, finding = state.opened, state.finding
        self.setWindowTitle(f"{opened.case.id} - gliomap" if opened else "gliomap")
        self._pages.setCurrentIndex(_IMAGES if opened else _LOADING if busy else _WELCOME)
        available = {
            Command.SEGMENT: opened and not busy,
            Command.CANCEL: busy,
            Command.EXPORT_LABELS: finding,
            Command.EXPORT_CONFIDENCE: finding,
            Command.GO_TO_TUMOR: finding and finding.center,
            Command.NEXT_CASE: state.cohort,
            Command.PREVIOUS_CASE: state.cohort,
            **{Command[modality.name]: modality in state.windows for modality in Modality},
        }
        for command, enabled in available.items():
            self.commands[command].setEnabled(bool(enabled))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := _dropped_path(event):
            self.cases.open_path(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.worker.cancel()
        self._segmenter.stop_scoring()
        # A failed export keeps the window open, so that its message is seen.
        event.setAccepted(self.exporter.finish())


def _column(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    column = QVBoxLayout(parent)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget)
    return column


def _dropped_path(event: QDropEvent) -> Path | None:
    """The first is enough: any one file opens its whole case."""
    local = (Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
    return next(local, None)
