"""The controllers of one window, and the steps that involve several of them."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from gliomap.app.state.background.analyzer import Analyzer
from gliomap.app.state.background.cluster_inspector import ClusterInspector
from gliomap.app.state.background.follow_up_updater import FollowUpUpdater
from gliomap.app.state.background.joint_outliner import JointOutliner
from gliomap.app.state.background.preparer import Preparer
from gliomap.app.state.background.series_loader import SeriesLoader
from gliomap.app.state.background.subtractor import Subtractor
from gliomap.app.state.editing.editor import Editor
from gliomap.app.state.editing.gestures import Toolbox
from gliomap.app.state.models.modes import Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.controllers.autosaves import AbandonedAutosave, Autosave
from gliomap.app.viewer.controllers.case_opener import CaseOpener
from gliomap.app.viewer.controllers.decider import Decider
from gliomap.app.viewer.controllers.exam_adder import ExamAdder, MethodChoice
from gliomap.app.viewer.controllers.exam_commands import ExamCommands
from gliomap.app.viewer.controllers.exam_locator import ExamLocator
from gliomap.app.viewer.controllers.exporter import Exporter
from gliomap.app.viewer.controllers.reading.auto_outliner import AutoOutliner
from gliomap.app.viewer.controllers.reading.list_folders import ListFolders
from gliomap.app.viewer.controllers.segmenter import Segmenter
from gliomap.app.viewer.controllers.workspace_saver import WorkspaceSaver
from gliomap.app.viewer.dialogs.arrow_dialog import ask_arrow_text
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.dialogs.message_dialogs import ask_action, show_error
from gliomap.app.viewer.worker import WorkerSet
from gliomap.core import InputError

_ASSISTED_TOOLS = (Tool.STROKE, Tool.PIECE, Tool.SEED)


class ControllerSet:
    """The objects that change the state on the user's behalf.

    Each is kept as an attribute, used or not, since signals hold their listeners weakly.
    `chosen_method` gives the method and settings that the form shows.
    """

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        chooser: FileChooser,
        workers: WorkerSet,
        chosen_method: Callable[[], MethodChoice],
    ) -> None:
        self._window, self._state = window, state
        self.chooser, self.workers = chooser, workers
        self.preparer = Preparer(state, workers.preparing, self.report_error)
        self.editor = Editor(state, workers.editing, self.report_error)
        self.toolbox = Toolbox(state, self.editor)
        self.analyzer = Analyzer(state, workers.measuring, self.report_error)
        self.inspector = ClusterInspector(state, workers.inspecting, self.report_error)
        self.series = SeriesLoader(state, workers.series, self.report_error)
        self.exporter = Exporter(window, state, chooser, workers.exporting, self.series)
        self.saver = WorkspaceSaver(window, state, chooser, workers.saving, self._finish_work)
        self.segmenter = Segmenter(window, state, self.toolbox, self.preparer, workers.running)
        self._waiting_export: Callable[[], None] | None = None
        self.exam_adder = ExamAdder(
            window, state, chooser, workers.adding, self.segmenter, chosen_method
        )
        self.locator = ExamLocator(window, state, chooser, workers.loading)
        self.exam_commands = ExamCommands(window, state, self.toolbox, workers.running)
        self.folders = ListFolders(window, state, chooser, workers)
        self.auto_outliner = AutoOutliner(
            state, self.toolbox, workers, chosen_method, self.report_error
        )
        self.cases = CaseOpener(
            window,
            state,
            chooser,
            self.saver,
            self.exam_adder,
            self.folders,
            self.auto_outliner,
            workers,
        )
        self.decider = Decider(
            window, state, self.folders, self.cases, self.saver, workers, self.finish_edits
        )
        self.outliner = JointOutliner(state, workers.outlining, self.report_error)
        self.follower = FollowUpUpdater(state, workers.following, self.report_error)
        self.subtractor = Subtractor(state, workers.subtracting, self.report_error)
        for signal in (state.tools.active_changed, state.segmentations.shown_changed):
            signal.connect(self._warm_up)
        state.annotations.arrow_chosen.connect(self._ask_arrow_text)

    def cancel(self) -> None:
        """Drop the path being drawn, or else stop the jobs that can be canceled."""
        if self._state.annotations.unfinished_path:
            self._state.annotations.unfinished_path = None
            return
        for worker in self.workers.cancelable:
            worker.cancel()
        self._waiting_export = None
        self.exporter.cancel()
        self.exam_adder.cancel()
        self.cases.abandon_opening()

    def finish_edits(self) -> None:
        """Complete the corrections under way."""
        self.toolbox.release()
        if self.preparer.adjusting:
            self.workers.preparing.finish()
        if self.workers.editing.busy:
            self.workers.editing.finish()

    def export_when_prepared(self, ask: Callable[[], object]) -> None:
        """Begin an export once the preparation has settled which image is which.

        That takes seconds for a raw exam, so the window goes on meanwhile. The export is dropped if
        another segmentation or case is shown by then.
        """

        def begin() -> None:
            if self._waiting_export is begin and self._state.segmentations.shown is layer:
                self.finish_edits()
                ask()

        self.finish_edits()
        layer, self._waiting_export = self._state.segmentations.shown, begin
        if self.workers.preparing.busy:
            self._state.message.emit("The export begins once the images have been checked.")
        self.workers.preparing.when_idle(begin)

    def report_error(self, error: Exception) -> None:
        """Show an error of a tool or of background work. Only an unexpected one gets a dialog."""
        if isinstance(error, InputError):
            self._state.message.emit(str(error))
        else:
            show_error(self._window, "Something went wrong", error)

    def discard_autosave(self, autosave: AbandonedAutosave, then: Callable[[], object]) -> None:
        """Delete an autosave if the user confirms it, and `then` go on."""

        def delete() -> None:
            Autosave(autosave.path).delete()
            then()

        text = f"Discard the edits from {autosave.when}? That cannot be undone."
        ask_action(self._window, "Unsaved edits", text, {"Discard": delete})

    def _ask_arrow_text(self, index: int, is_new: bool) -> None:
        ask_arrow_text(self._window, self._state, index, is_new)

    def _finish_work(self) -> None:
        self.finish_edits()
        self.workers.exporting.finish()
        self.decider.finish()

    def _warm_up(self) -> None:
        if self._state.tools.active in _ASSISTED_TOOLS:
            self.workers.editing.preload(self.editor.warm_up())
