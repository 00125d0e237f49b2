"""Finding the images of a workspace's missing exams."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.saved_exam import SavedExam, restore_exams
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.dialogs.message_dialogs import ask_action, show_error
from gliomap.app.viewer.worker import Worker
from gliomap.core import Progress

_TITLE = "Missing exams"


class ExamLocator:
    """Asks where the missing exams are, and brings back those that it finds, with their work."""

    def __init__(
        self, window: QWidget, state: ViewerState, chooser: FileChooser, worker: Worker
    ) -> None:
        self._window, self._state, self._chooser, self._worker = window, state, chooser, worker

    def ask(self) -> None:
        """Offer to locate the missing exams, or to do without them."""
        dates = [one.visit.date for one in self._state.timeline.missing]
        names = ", ".join(f"that of {date}" if date else "one exam" for date in dates)
        text = (
            f"The images of these exams were not found: {names}.\n\n"
            "Locate any of them, or the folder that holds them all."
        )
        title = "Where are the images now?"
        answers: dict[str, Callable[[], object]] = {
            "Locate a folder…": partial(self._chooser.existing_folder, title, self.locate),
            "Locate a file…": partial(self._chooser.existing_file, title, self.locate),
            "Remove them…": self._ask_to_remove,
        }
        ask_action(self._window, _TITLE, text, answers)

    def locate(self, path: Path) -> None:
        """Look for all missing exams at a path and beside it."""
        timeline, missing = self._state.timeline, self._state.timeline.missing

        def work(progress: Progress) -> dict[SavedExam, ExamWork]:
            progress.stage("Looking for the exams", 0)
            return restore_exams(missing, progress, path)

        def show(found: dict[SavedExam, ExamWork]) -> None:
            with timeline.transaction():
                for saved, exam in found.items():
                    timeline.bring_back(saved, exam)
            self._state.message.emit(f"Missing exams found: {len(found)} of {len(missing)}.")

        self._worker.start(work, show, partial(show_error, self._window, _TITLE))

    def _ask_to_remove(self) -> None:
        timeline = self._state.timeline

        def remove() -> None:
            for saved in timeline.missing:
                timeline.give_up(saved)

        text = "Remove the missing exams, with all the work on them? That cannot be undone."
        ask_action(self._window, _TITLE, text, {"Remove": remove})
