"""The main window: makes the parts, and lays them out."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QWidget

from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.user_settings import (
    read_switch,
    write_switch,
)
from gliomap.app.viewer.command_binding import CommandBinding, Handlers
from gliomap.app.viewer.command_table import Command, build_menus
from gliomap.app.viewer.controllers.controller_set import ControllerSet
from gliomap.app.viewer.dialogs.batch_dialog import BatchDialog
from gliomap.app.viewer.dialogs.contrast_dialog import ContrastDialog
from gliomap.app.viewer.dialogs.file_chooser import FileChooser, dropped_paths
from gliomap.app.viewer.dialogs.help_dialogs import show_about, show_shortcuts
from gliomap.app.viewer.dialogs.message_dialogs import ask_action
from gliomap.app.viewer.interface_scale import ask_scale
from gliomap.app.viewer.panels.banners import Banners
from gliomap.app.viewer.panels.date_strip import DateStrip
from gliomap.app.viewer.panels.identity_strip import IdentityStrip
from gliomap.app.viewer.panels.method_view import MethodView
from gliomap.app.viewer.panels.series.series_panel import SeriesPanel
from gliomap.app.viewer.panels.sidebar import Sidebar
from gliomap.app.viewer.panels.start_page import StartPage
from gliomap.app.viewer.panels.status_bar import StatusBar, Toast
from gliomap.app.viewer.panels.toolbars import tool_strip, top_bar
from gliomap.app.viewer.panels.worklist_panel import WorklistPanel
from gliomap.app.viewer.tabs.case_tab import CaseTab
from gliomap.app.viewer.tabs.compare_tab import CompareTab
from gliomap.app.viewer.tabs.correct_tab import CorrectTab
from gliomap.app.viewer.tabs.follow_up.follow_up_tab import FollowUpTab
from gliomap.app.viewer.tabs.layer_list import LayerList
from gliomap.app.viewer.tabs.measure_tab import MeasureTab
from gliomap.app.viewer.tabs.method_form import MethodForm
from gliomap.app.viewer.tabs.segment_tab import SegmentTab
from gliomap.app.viewer.views.pane_grid import PaneGrid
from gliomap.app.viewer.views.surface_updater import SurfaceUpdater
from gliomap.app.viewer.widgets.controls import column, row, widget_of
from gliomap.app.viewer.widgets.icons import icon
from gliomap.app.viewer.window_memory import WindowMemory
from gliomap.app.viewer.worker import WorkerSet
from gliomap.segmentation.registry import list_methods


class MainWindow(QMainWindow):
    """The viewer's window, which owns its state, its worker threads and its controllers."""

    def __init__(self) -> None:
        super().__init__()
        self.state = state = ViewerState()
        self.memory = WindowMemory(self, state)
        state.worklist.automatic = read_switch("automatic", default=True)
        state.timeline.anonymous = read_switch("anonymous", default=False)
        self.commands = build_menus(self)
        self.workers = workers = WorkerSet.of(self)
        self.chooser = chooser = FileChooser(self)
        self.method_form = MethodForm(chooser)

        self.controllers = controllers = ControllerSet(
            self, state, chooser, workers, self.method_form.chosen
        )
        self.panes = PaneGrid(state, controllers.toolbox)
        SurfaceUpdater(state, self.panes.surface, workers.surfaces, controllers.report_error)
        own_handlers: Handlers = {
            Command.SEGMENT: self.segment,
            Command.DEFAULT_SETTINGS: self.method_form.show_defaults,
            Command.BATCH: self.show_batch,
            Command.NOTE: lambda: self.worklist.begin_note(),
            Command.CONTRAST: self.show_contrast,
            Command.SCALE: lambda: ask_scale(self),
            Command.QUIT: self.close,
            Command.HELP: lambda: show_shortcuts(self),
            Command.ABOUT: lambda: show_about(self),
        }
        self._binding = CommandBinding(state, self.commands, controllers, self.panes, own_handlers)
        self._contrast: ContrastDialog | None = None
        self.batch: BatchDialog | None = None
        self._may_close = self._has_sought_methods = False

        self._lay_out()
        self.setWindowIcon(icon("logo"))
        self.setAcceptDrops(True)
        for signal in (state.current.switched, state.worklist.entries_changed):
            signal.connect(self._show_page)
        state.worklist.automatic_changed.connect(self._follow_automatic)
        state.timeline.anonymous_changed.connect(self._follow_anonymous)
        self.controllers.saver.changed.connect(self._show_title)
        self._show_page()
        self._show_title()
        # Styling and laying out is most of the first frame's cost, so it is done ahead.
        QTimer.singleShot(0, self, self._prerender)

    def segment(self) -> None:
        """Run the method that the form shows on the open case."""
        self.controllers.finish_edits()
        self.controllers.segmenter.run(*self.method_form.chosen())

    def show_contrast(self) -> None:
        """Open the contrast dialog."""
        self._contrast = self._contrast or ContrastDialog(self, self.state)
        self._contrast.show()

    def show_batch(self) -> None:
        """Open the batch dialog for the cases that the worklist shows."""
        if self.batch is None:
            self.batch = BatchDialog(self, self.chooser, self.workers.batch)
            self.batch.labels_coming.connect(self.controllers.folders.use_batch)
        cases = [self.state.worklist.entries[index] for index in self.state.worklist.rows]
        layers = self.state.segmentations.layers
        runs = [self.method_form.chosen(), *(layer.run for layer in layers if layer.run)]
        self.batch.show_for(cases, runs, self.state.worklist.left_out)

    def _lay_out(self) -> None:
        state, actions, workers = self.state, self.commands, self.workers
        controllers = self.controllers
        self.worklist = WorklistPanel(state, actions, controllers.cases, controllers.folders)
        self.worklist.table.rejection_asked.connect(controllers.decider.reject_unopened)
        self.worklist.typing_ended.connect(self.panes.take_focus)
        layers = LayerList(state, actions, controllers.segmenter)
        self.pages: dict[str, QWidget] = {
            "Case": CaseTab(state, actions, controllers.preparer),
            "Segment": SegmentTab(state, actions, self.method_form),
            "Correct": CorrectTab(state, actions),
            "Measure": MeasureTab(state, actions),
            "Compare": CompareTab(
                state, actions, layers, workers.comparing, controllers.report_error
            ),
            "Follow-up": FollowUpTab(state, actions, workers.listing, controllers.report_error),
        }
        self.sidebar = Sidebar(state, self.pages)
        self.method_view = MethodView(
            state,
            controllers.inspector,
            controllers.editor,
            workers.listing,
            controllers.report_error,
        )
        banners = Banners(
            state,
            controllers.toolbox,
            actions[Command.KEEP_ROLES],
            actions[Command.ADD_LISTED],
            actions[Command.LOCATE_EXAMS],
            controllers.cases.open_path,
            controllers.discard_autosave,
        )
        controllers.saver.case_started.connect(banners.offer_saved_work)
        pictures = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        pictures.addWidget(self.panes)
        pictures.addWidget(self.method_view)
        pictures.setSizes([6000, 4000])
        self.date_strip = DateStrip(state, actions)
        self.identity = IdentityStrip(state, actions[Command.HIDE_PATIENT])
        layout = column(self.identity, banners, self.date_strip, pictures, spacing=0)
        middle = widget_of(layout)
        layout.setStretchFactor(pictures, 1)
        beside_list = QSplitter(childrenCollapsible=False)
        beside_list.addWidget(self.worklist)
        beside_list.addWidget(middle)
        beside_list.setStretchFactor(1, 1)
        # Under the worklist too, since beside it the panel is too wide for a small screen.
        above_series = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.series_panel = SeriesPanel(state, actions, controllers.series)
        above_series.addWidget(beside_list)
        above_series.addWidget(self.series_panel)
        above_series.setSizes([7000, 3000])
        self._work_page = widget_of(sides := row(above_series, self.sidebar))
        sides.setSpacing(0)
        self._start_page = StartPage(
            actions, workers.listing, controllers.cases.open_path, controllers.discard_autosave
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(self._start_page)
        self._stack.addWidget(self._work_page)
        self.setCentralWidget(self._stack)
        self.toast = Toast(middle, state.message)
        self._bars = top_bar(state, actions), tool_strip(actions)
        self.addToolBar(self._bars[0])
        self.addToolBar(Qt.ToolBarArea.LeftToolBarArea, self._bars[1])
        self.status = StatusBar(state, workers, actions[Command.CANCEL])
        self.setStatusBar(self.status)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _prerender(self) -> None:
        for widget in (self._work_page, *self._bars):
            if not widget.isVisible():
                widget.grab()

    def _show_page(self) -> None:
        working = bool(self.state.current.opened or self.state.worklist.entries)
        self._stack.setCurrentWidget(self._work_page if working else self._start_page)
        for bar in self._bars:
            bar.setVisible(working)
        if working and not self._has_sought_methods:  # not sooner, which would slow the start
            self._has_sought_methods = True
            self.workers.plugins.start(
                lambda _: list_methods(), self.method_form.offer, self.controllers.report_error
            )
        self.toast.hide()
        if self.state.current.opened:
            self.panes.take_focus()

    def _show_title(self) -> None:
        """Set the title. It reaches task bars and screen shares, so it names no private case."""
        case = self.state.current.opened.case if self.state.current.opened else None
        name = "" if case is None else "DICOM exam - " if case.private else f"{case.id} - "
        name *= not self.state.timeline.anonymous
        self.setWindowTitle(f"{'*' * self.controllers.saver.unsaved}{name}gliomap")

    def _follow_automatic(self) -> None:
        write_switch("automatic", self.state.worklist.automatic)
        self.controllers.auto_outliner.start()

    def _follow_anonymous(self) -> None:
        write_switch("anonymous", self.state.timeline.anonymous)
        self.toast.hide()
        self._show_title()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        """Guard against a held key of decision: X11 now and then passes a repeat off as a press."""
        # Rejecting is the same key, with Shift.
        if QKeySequence(event.key()) == self.commands[Command.ACCEPT].shortcut():
            self.controllers.decider.wait_anew()
        super().keyReleaseEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept dragged files and folders."""
        event.setDropAction(Qt.DropAction.CopyAction)
        event.setAccepted(bool(dropped_paths(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        """Open the first dropped path: any one file opens its whole case."""
        for path in dropped_paths(event)[:1]:
            self.controllers.cases.open_path(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Close once no batch, export or unsaved edit would be lost."""
        controllers = self.controllers
        if self.workers.batch.busy:
            text = "A batch is running. If you stop it, running it again resumes it."
            ask_action(self, "Quit", text, {"Stop it and quit": self._stop_batch_and_close})
        # A failed export or decision keeps the window open, so that its message is seen.
        elif not self._may_close and controllers.exporter.finish() and controllers.decider.finish():
            self.workers.loading.cancel()
            controllers.folders.leave(partial(controllers.saver.leave, self._close_now))
        event.setAccepted(self._may_close)

    def _stop_batch_and_close(self) -> None:
        self.workers.batch.cancel()
        self.close()

    def _close_now(self) -> None:
        self._may_close = True
        self.memory.store_all()
        self.state.worklist.set_entries(())
        self.controllers.folders.begin(None)
        self.state.open(None)
        for worker in self.workers:
            worker.cancel()
        self.close()
