"""Accepting and rejecting the open case, and taking a decision back."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from gliomap.app.state.case.case_decision import ReadingStatus
from gliomap.app.state.case.layer import LayerKind
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.worklist.list_rows import describe_progress
from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.controllers.case_opener import CaseOpener
from gliomap.app.viewer.controllers.reading.list_folders import ListFolders
from gliomap.app.viewer.controllers.workspace_saver import WorkspaceSaver
from gliomap.app.viewer.dialogs.message_dialogs import ask_action, show_error
from gliomap.app.viewer.worker import WorkerSet
from gliomap.core import InputError, Progress

if TYPE_CHECKING:
    from gliomap.app.state.worklist.decision_folder import DecisionFolder, FolderContents

# How long a case or an outline is on the screen before it can be decided. It is longer than a
# key's bounce or a double press, and shorter than any look at it.
LOOK_SECONDS = 0.5


class Decider:
    """Stores the reader's decisions. It goes on only once a decision is on the disk.

    So after any failure the case is still open, with all the work on it.
    """

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        folders: ListFolders,
        opener: CaseOpener,
        saver: WorkspaceSaver,
        workers: WorkerSet,
        finish_edits: Callable[[], object],
    ) -> None:
        self._window, self._state, self._folders, self._opener = window, state, folders, opener
        self._saver, self._workers, self._finish_edits = saver, workers, finish_edits
        # Of each listed exam, the revision that the reader knows of.
        self._revisions: dict[int, str] = {}
        self._exam: object = None
        self._layer: object = None
        self._exam_since = 0.0
        self._outline_since: float | None = None
        self._is_writing = self._goes_on = False
        state.current.switched.connect(self._restart)
        state.worklist.changed.connect(self._note_revisions)
        for signal in (
            state.timeline.open_key_changed,
            state.segmentations.shown_changed,
            state.overlay.changed,
        ):
            signal.connect(self._note_what_is_seen)

    def accept(self) -> None:
        """Accept the shown outline, and go on."""
        if self._outline_since is None:
            self._state.message.emit("Show the outline before you accept it.")
        elif self._workers.editing.busy:
            self._state.message.emit("A correction is under way. Look at it, and press again.")
        elif self._may_decide(self._outline_since):
            self._folders.with_folder(self._while_shown(partial(self._decide, accept=True)))

    def reject(self) -> None:
        """Reject the case, and go on."""
        if self._may_decide(self._exam_since):
            self._folders.with_folder(self._while_shown(partial(self._decide, accept=False)))

    def reject_unopened(self, index: int) -> None:
        """Reject an unread case that is not open, such as one whose files cannot be read."""

        def write(folder: "DecisionFolder", _: Progress) -> "FolderContents":
            from gliomap.app.state.worklist.decision_folder import Verdict

            return folder.decide(index, Verdict(ReadingStatus.REJECTED, figures), revision)

        worklist = self._state.worklist
        figures, revision = worklist.figures(index), worklist.decision(index).revision
        done = partial(self._show, index, is_decided=True)
        fail = partial(self._report, "The decision is not stored.")
        self._folders.with_folder(partial(self._folders.write, write, done, fail))

    def take_back(self) -> None:
        """Make the case of this window's last decision unread again, and open it."""
        self.finish()
        worklist = self._state.worklist
        if worklist.undo_stack:
            self._withdraw(*worklist.undo_stack[-1])

    def mark_unread(self) -> None:
        """Make the open case unread again."""
        self.finish()
        if (index := self._state.worklist.index) is not None:
            self._withdraw(index, self._state.worklist.decision(index).revision)

    def finish(self) -> bool:
        """Wait for a decision that is being stored, without going on. Tell whether it was."""
        if not self._is_writing:
            return True
        stack, self._goes_on = self._state.worklist.undo_stack, False
        self._workers.deciding.finish()
        return self._state.worklist.undo_stack is not stack

    def wait_anew(self) -> None:
        """Take no decision for a moment, so that the presses of a held key never get through."""
        self._exam_since = now = monotonic()
        self._outline_since = None if self._outline_since is None else now

    def _may_decide(self, since: float) -> bool:
        if self._is_writing or self._workers.loading.busy:
            return False
        if monotonic() - since >= LOOK_SECONDS:
            return True
        self.wait_anew()
        self._state.message.emit("This has only just appeared. Look at it, and press again.")
        return False

    def _while_shown(self, action: Callable[[], object]) -> Callable[[], object]:
        """Return what acts after a dialog, unless another exam or outline is shown by then."""
        exam, layer = self._exam, self._layer

        def act() -> None:
            if exam == self._exam and layer in (None, self._layer):
                action()
            else:
                self._state.message.emit("Another outline is shown by now. Decide again.")

        return act

    def _decide(self, *, accept: bool, revision: str | None = None) -> None:
        from gliomap.app.state.worklist.decision_folder import DecidedElsewhere
        from gliomap.app.state.worklist.verdicts import verdict_job

        state, sources = self._state, self._folders.sources
        if (index := state.worklist.index) is None or sources is None or self._is_writing:
            return
        self._finish_edits()
        self._folders.store_notes()
        verdict = verdict_job(state, accept=accept, private=index in sources.cases.hidden)
        known = self._revisions[index] if revision is None else revision
        note_saved = self._saver.begin_storing_exam()

        def write(folder: "DecisionFolder", progress: Progress) -> "FolderContents":
            progress.stage("Storing the decision", 0.5)
            return folder.decide(index, verdict(progress), known)

        def done(contents: "FolderContents") -> None:
            self._is_writing = False
            note_saved()
            self._show(index, contents, is_decided=True)
            if not self._goes_on or self._workers.loading.busy or state.worklist.index != index:
                return
            # It names no case, since it stands over the next patient's images.
            status, key = contents.decisions[index].status, Command.TAKE_BACK.key_text
            if not self._opener.go_on(f"The last case is {status}. {key} takes that back."):
                state.message.emit(f"This case is {status}. {describe_progress(state.worklist)}.")

        def fail(error: Exception) -> None:
            self._is_writing = False
            if not isinstance(error, DecidedElsewhere):
                self._report("The decision is not stored, and your work is still open.", error)
                return
            self._folders.show_contents(error.contents)
            theirs = state.worklist.decision(index).revision
            again = partial(self._decide, accept=accept, revision=theirs)
            answers: dict[str, Callable[[], object]] = {
                "Open that decision": partial(self._opener.open_listed, index, again=True),
                "Replace it with mine": self._while_shown(again),
            }
            ask_action(self._window, "Decided already", str(error), answers)

        self._is_writing = self._goes_on = True
        self._folders.write(write, done, fail)

    def _withdraw(self, index: int, revision: str) -> None:
        def done(contents: "FolderContents") -> None:
            self._is_writing = False
            self._show(index, contents, is_decided=False)
            if self._goes_on:
                self._opener.open_listed(index, message="This case is unread again.")

        def fail(error: Exception) -> None:
            from gliomap.app.state.worklist.decision_folder import DecidedElsewhere

            self._is_writing = False
            if isinstance(error, DecidedElsewhere):
                self._drop_from_stack(index)
            self._report("The decision is not taken back.", error)

        self._is_writing = self._goes_on = True
        self._folders.write(lambda folder, _: folder.withdraw(index, revision), done, fail)

    def _show(self, index: int, contents: "FolderContents", *, is_decided: bool) -> None:
        worklist, revision = self._state.worklist, contents.decisions[index].revision
        if index in self._revisions:
            self._revisions[index] = revision
        with worklist.transaction():
            self._folders.show_contents(contents)
            self._drop_from_stack(index)
            worklist.undo_stack += ((index, revision),) * is_decided

    def _drop_from_stack(self, index: int) -> None:
        worklist = self._state.worklist
        worklist.undo_stack = tuple(one for one in worklist.undo_stack if one[0] != index)

    def _report(self, outcome: str, error: Exception) -> None:
        shown = InputError(f"{outcome}\n\n{error}") if isinstance(error, InputError) else error
        show_error(self._window, "Cannot store the decision", shown)

    def _restart(self) -> None:
        self._revisions = {}
        self._note_revisions()
        self._note_what_is_seen()

    def _note_revisions(self) -> None:
        worklist = self._state.worklist
        for index in worklist.listed_exams.values():
            self._revisions.setdefault(index, worklist.decision(index).revision)

    def _note_what_is_seen(self) -> None:
        state, layer = self._state, self._state.segmentations.shown
        exam = state.timeline.generation, state.timeline.open_key
        if exam != self._exam:
            self._exam_since, self._outline_since = monotonic(), None
        # A copy that the reader has begun to correct is the outline that they were looking at.
        elif layer is not self._layer and not (layer and layer.kind is LayerKind.EDIT):
            self._outline_since = None
        self._exam, self._layer = exam, layer
        is_hidden = not state.overlay.visible or state.overlay.mode in (
            Overlay.BRAIN,
            Overlay.ALIGNMENT,
            Overlay.CLUSTERS,
        )
        if layer and not is_hidden and self._outline_since is None:
            self._outline_since = monotonic()
