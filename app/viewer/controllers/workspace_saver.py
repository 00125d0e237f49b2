"""Never losing work: saving, autosaving, and asking before a case is left."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from gliomap.app.state.case.case_link import CaseLink
from gliomap.app.state.jobs import OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.unsaved_changes import UnsavedChanges
from gliomap.app.state.workspace.user_settings import add_recent
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import WORKSPACE_SUFFIX, SavedFile, write_workspace
from gliomap.app.viewer.controllers.autosaves import Autosave, is_autosave
from gliomap.app.viewer.dialogs.file_chooser import FileChooser, file_stem
from gliomap.app.viewer.dialogs.message_dialogs import ask_action, ask_to_replace, show_error
from gliomap.app.viewer.worker import Worker
from gliomap.core import InputError, OverwriteNeeded, Progress
from gliomap.core.io.files.outputs import is_among

# From a change until it is autosaved.
_AUTOSAVE_MS = 300
_Callback = Callable[[], object]


def _nothing() -> None:
    pass


class WorkspaceSaver(QObject):
    """Saves and autosaves the open case's workspace.

    `finish_work` completes the edits and exports under way. `file` is the workspace's, if it has
    one.
    """

    case_started = Signal(bool)  # whether from a workspace
    changed = Signal()

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        chooser: FileChooser,
        worker: Worker,
        finish_work: _Callback,
    ) -> None:
        super().__init__(window)
        self._window, self._state, self._chooser = window, state, chooser
        self._finish_work = finish_work
        self._changes = UnsavedChanges(state)
        self.worker = worker
        self.file: SavedFile | None = None
        self._autosave_file: Autosave | None = None
        self._reported_failure = False
        self._timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_MS)
        self._timer.timeout.connect(self._autosave)
        for signal in (
            state.edited,
            state.segmentations.layers_changed,
            state.timeline.exams_changed,
            state.timeline.course_changed,
            state.timeline.missing_changed,
            state.segmentations.shown_changed,
            state.current.after_surgery_changed,
        ):
            signal.connect(self._note_change)

    @property
    def unsaved(self) -> bool:
        """Whether leaving the case would lose work."""
        return self._changes.unsaved

    @property
    def busy(self) -> bool:
        """Whether an autosave is due, or a file is being written."""
        return self._timer.isActive() or self.worker.busy

    def begin(self, workspace: SavedFile | None = None) -> None:
        """Take on a case that has just been shown, from this workspace if any."""
        recovered = workspace is not None and is_autosave(workspace.path)
        self._autosave_file = Autosave(workspace.path) if workspace and recovered else None
        if self._autosave_file and not self._autosave_file.held:  # another window was quicker
            self._autosave_file = None
        self.file = None if recovered else workspace
        self._changes.note_opened(recovered=recovered, has_file=self.file is not None)
        self.case_started.emit(workspace is not None)
        self.changed.emit()

    def save(self, then: _Callback | None = None, on_cancel: _Callback = _nothing) -> None:
        """Save to the workspace's file, asking first if there is none or it has changed."""
        self._wait_for_writing()
        if self.file is None:
            self.save_as(then, on_cancel)
            return
        save = partial(self._save, then, on_cancel, self.file.path)
        if self.file.has_changed:
            text = f"{self.file.path} has been changed elsewhere since it was opened here."
            answers = {"Save as…": partial(self.save_as, then, on_cancel), "Replace it": save}
            ask_action(self._window, "Save workspace", text, answers, on_cancel)
        else:
            save()

    def save_as(self, then: _Callback | None = None, on_cancel: _Callback = _nothing) -> None:
        """Ask for a path, and save to it."""
        assert self._state.current.opened is not None
        stem = self.file.path.stem if self.file else file_stem(self._state.current.opened)

        def save(path: Path) -> None:
            write = partial(self._save, then, on_cancel, path)
            if self.file and not self.file.has_changed and is_among(path, [self.file.path]):
                write()
            elif path.suffix.lower() == WORKSPACE_SUFFIX and path.is_file() and path.stat().st_size:
                # Even gliomap's own workspace is someone's work, which nothing makes again.
                why = "It is not the workspace that is open here, and may hold other work."
                ask_to_replace(self._window, path, why, write, on_cancel)
            else:
                write(overwrite=False)

        self._chooser.new_file("Save workspace", stem, WORKSPACE_SUFFIX, save, on_cancel)

    def begin_storing_exam(self) -> _Callback:
        """Return what to call once the open exam's work as it is now is stored with a decision."""
        note_saved = self._changes.begin_saving_exam()

        def done() -> None:
            note_saved()
            self._note_change()

        return done

    def leave(self, then: _Callback, on_cancel: _Callback = _nothing) -> None:
        """Call `then` at once if nothing would be lost, else once the user has decided."""
        self._finish_work()
        self._wait_for_writing()

        def discard() -> None:
            self._timer.stop()
            self._wait_for_writing()
            self._delete_autosave()
            then()

        if not self.unsaved:
            discard()
            return
        ask_action(
            self._window,
            "Unsaved edits",
            "This case has edits that are not saved.\n\n"
            "Edits that are kept for later are offered again when you open the case.",
            {
                "Save": partial(self.save, discard, on_cancel),
                "Keep for later": partial(self._keep_for_later, then, on_cancel),
                "Discard": discard,
            },
            on_cancel,
        )

    def _keep_for_later(self, then: _Callback, on_cancel: _Callback) -> None:
        self._timer.stop()
        self._wait_for_writing()
        autosave = self._own_autosave()

        def done() -> None:
            autosave.release()
            self._autosave_file = None
            then()

        self._write(autosave.path, done, partial(self._report, on_cancel))
        self._wait_for_writing()

    def _save(
        self, then: _Callback | None, on_cancel: _Callback, path: Path, *, overwrite: bool = True
    ) -> None:
        assert self._state.current.opened is not None
        if path.suffix.lower() != WORKSPACE_SUFFIX:
            why = f"Cannot write {path}: a workspace's name must end in {WORKSPACE_SUFFIX}."
            self._report(on_cancel, InputError(why))
            return
        self._finish_work()
        note_saved, timeline = self._changes.begin_saving(), self._state.timeline

        def done() -> None:
            note_saved()
            self.file = SavedFile.of(path)
            self._state.message.emit(f"Saved {path}")
            self._note_change()
            if then:
                then()

        def fail(error: Exception) -> None:
            if isinstance(error, OverwriteNeeded):
                again = partial(self._save, then, on_cancel, path)
                ask_to_replace(self._window, path, error, again, on_cancel)
            else:
                self._report(on_cancel, error)

        links = [CaseLink.of(exam.opened) for exam in timeline.exams]
        private = any(link.private for link in (*links, *(one.link for one in timeline.missing)))
        exams = [link.fingerprints for link in links]
        remember = partial(add_recent, path, private=private, exams=exams)
        self._write(path, done, fail, remember, overwrite=overwrite)
        if then:  # nothing may be drawn between the saving and the leaving
            self._wait_for_writing()

    def _wait_for_writing(self) -> None:
        if self.worker.busy:
            self.worker.finish()

    def _note_change(self) -> None:
        # Not restarted, so that steady drawing is saved too.
        if not self._timer.isActive():
            self._timer.start()
        self.changed.emit()

    def _autosave(self) -> None:
        if self.worker.busy:
            self._timer.start()
        elif self.unsaved:
            self._write(self._own_autosave().path, _nothing, self._report_once)
        else:
            self._delete_autosave()

    def _own_autosave(self) -> Autosave:
        exams = self._state.timeline.exams
        # The work is offered with the exam that it began on, or with the patient's whole folder.
        first, latest = min(exams, key=lambda exam: exam.key), exams[-1]
        marks, own = [exam.opened.fingerprints for exam in (first, latest)], self._autosave_file
        self._autosave_file = own.renamed_for(marks) if own else Autosave.new(marks)
        return self._autosave_file

    def _delete_autosave(self) -> None:
        if self._autosave_file:
            self._autosave_file.delete()
        self._autosave_file = None

    def _write(
        self,
        path: Path,
        done: _Callback,
        on_error: OnError,
        after: _Callback = _nothing,
        *,
        overwrite: bool = True,
    ) -> None:
        workspace = Workspace.of(self._state)

        def work(_: Progress) -> None:
            write_workspace(workspace, path, overwrite=overwrite)
            after()

        self.worker.start(work, lambda _: done(), on_error)

    def _report(self, on_cancel: _Callback, error: Exception) -> None:
        on_cancel()
        show_error(self._window, "Cannot save", error)

    def _report_once(self, error: Exception) -> None:
        if not self._reported_failure:
            self._reported_failure = True
            why = InputError(f"Edits are not being autosaved, so save your workspace. {error}")
            show_error(self._window, "Cannot autosave", why)
