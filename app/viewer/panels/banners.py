"""What must not be missed, above the views."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QWidget

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.display.exam_titles import by_exam
from gliomap.app.state.editing.gestures import Toolbox
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.user_settings import workspace_of
from gliomap.app.viewer.controllers.autosaves import AbandonedAutosave, abandoned_autosaves
from gliomap.app.viewer.widgets.controls import Paragraphs, button, column, label, row
from gliomap.app.viewer.widgets.icons import icon

_MISSING_EXAM = "An exam's images were not found. The work on it stays in the workspace."
_MISSING_SERIES = (
    "An added series was not found. The workspace keeps its link. If it has moved, add it again."
)
_RETRY_MS = 100  # how often to look whether a stroke has ended


class Banner(QFrame):
    """A titled notice with buttons. Once closed, it comes back only to say something else."""

    def __init__(self, role: str, title: str, *buttons: QWidget) -> None:
        super().__init__()
        self.setObjectName(role)
        self._text, self._lines = Paragraphs(), list[str]()
        close = button("", self.hide)
        close.setIcon(icon("close"))
        close.setAccessibleName("Close")
        line = row(label(title, "title"), self._text, *buttons, close)
        line.setStretchFactor(self._text, 1)
        line.setContentsMargins(12, 5, 6, 5)
        line.setSpacing(12)
        self.setLayout(line)
        self.hide()

    def show_lines(self, lines: Sequence[str]) -> None:
        """Show a text, or hide the banner if there is none."""
        if list(lines) != self._lines:
            self._lines = list(lines)
            self._text.show_lines(lines)
            self.setVisible(bool(lines))


class Banners(QWidget):
    """The notices about the open case: reasons to check it, and saved or autosaved work on it."""

    def __init__(
        self,
        state: ViewerState,
        toolbox: Toolbox,
        keep_roles: QAction,
        add_listed: QAction,
        locate: QAction,
        open_path: Callable[[Path], object],
        discard: Callable[[AbandonedAutosave, Callable[[], object]], object],
    ) -> None:
        super().__init__()
        self._state, self._toolbox = state, toolbox
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._retry.timeout.connect(self._show)
        self._autosaves: list[AbandonedAutosave] = []
        self._check = Banner("caution", "Check this one")
        self._insist = button(keep_roles.text(), keep_roles.trigger)
        self._images = Banner("caution", "Check the images", self._insist)
        self._locate = button("Locate…", locate.trigger)
        self._exams = Banner("caution", "Check the exams", self._locate)
        self._series = Banner(
            "caution", "Check the series", button("Forget it", self._forget_series)
        )
        self._offer = Banner(
            "offer",
            "Unsaved edits",
            button("Restore", lambda: open_path(self._autosaves[0].path), "primary"),
            button("Discard", lambda: discard(self._autosaves[0], self._find_autosaves)),
        )
        self._workspace = Path()
        reopen = button("Open it", lambda: open_path(self._workspace), "primary")
        self._saved = Banner("offer", "Saved work", reopen)
        self._listed = Banner(
            "offer", "Other exams", button("Follow", add_listed.trigger, "primary")
        )
        offers = self._offer, self._saved, self._listed
        cautions = self._exams, self._series, self._images, self._check
        self.setLayout(column(*offers, *cautions, spacing=2))
        for signal in (
            state.segmentations.shown_changed,
            state.timeline.changed,
            state.worklist.changed,
            state.current.changed,
            state.edited,
        ):
            signal.connect(self._show)

    def offer_saved_work(self, is_workspace: bool) -> None:
        """Offer a newly opened case's autosave and, unless it came from one, its workspace."""
        opened = self._state.current.opened
        found = workspace_of(opened.fingerprints) if opened and not is_workspace else None
        self._workspace = found or Path()
        self._saved.show_lines([])
        named = (
            f"the workspace {found.name}" if found and not self._state.timeline.anonymous else ""
        )
        self._saved.show_lines([f"This case has {named or 'a workspace'}."] if found else [])
        self._find_autosaves()

    def _find_autosaves(self) -> None:
        marks = {one for exam in self._state.timeline.exams for one in exam.opened.fingerprints}
        self._autosaves = abandoned_autosaves(marks) if marks else []
        self._offer.show_lines([])
        self._offer.show_lines([f"This case has edits from {d.when}." for d in self._autosaves[:1]])

    def _forget_series(self) -> None:
        timeline = self._state.timeline
        for exam in timeline.exams:
            if exam.missing_series:
                timeline.put(replace(exam, missing_series=()))
        self._state.edited.emit()

    def _show(self) -> None:
        if self._toolbox.in_use:  # the views would move under the stroke
            self._retry.start()
            return
        # They hold for all dates, or the views would move under a press that opens another.
        timeline, others = self._state.timeline, len(self._state.worklist.same_patient) - 1
        # One paragraph, since each image may have the same fault and the views need the room.
        text = " ".join(by_exam(timeline, lambda exam: map(_sentence, _of_images(exam))))
        self._images.show_lines([text] if text else [])
        self._insist.setVisible(bool(text) and self._state.current.roles_in_doubt)
        self._check.show_lines(by_exam(timeline, _of_layer))
        doubts = by_exam(timeline, lambda exam: exam.doubts)
        self._exams.show_lines([*doubts, *[_MISSING_EXAM] * bool(timeline.missing)])
        self._locate.setVisible(bool(timeline.missing))
        self._series.show_lines(by_exam(timeline, _of_series))
        listed = f"The worklist has {others} more exam{'s' * (others > 1)} of this patient."
        self._listed.show_lines([listed] if others > 0 else [])


def _of_images(exam: ExamWork) -> tuple[str, ...]:
    return *exam.image_notes, *exam.image_reasons


def _of_series(exam: ExamWork) -> list[str]:
    return [_MISSING_SERIES] * bool(exam.missing_series)


def _of_layer(exam: ExamWork) -> list[str]:
    reasons = exam.shown.check_reasons if exam.shown else ()
    return [_sentence(why) for why in reasons if why not in _of_images(exam)]


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
