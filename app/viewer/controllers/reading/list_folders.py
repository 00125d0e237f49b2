"""Keeping the worklist in step with its folder of decisions, and with a batch's results."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from gliomap.app.state.case.case_decision import OutlineFigures
from gliomap.app.state.jobs import OnError, T
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.worklist.list_links import ListLink
from gliomap.app.state.worklist.list_rows import arrange
from gliomap.app.state.worklist.list_sources import ListNews, ListSources
from gliomap.app.state.worklist.listed_cases import read_patient
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.dialogs.message_dialogs import (
    NO_DEFAULT,
    ask_action,
    ask_choices,
    message_of,
    show_error,
)
from gliomap.app.viewer.worker import WorkerSet
from gliomap.core import Progress

if TYPE_CHECKING:
    from gliomap.app.state.worklist.decision_folder import DecisionFolder, FolderContents

# Between looks at what other windows and batches have written.
_WATCH_MS = 1500
# From a note's last letter until it is stored.
_NOTE_MS = 500
# Headers that one job reads, so that the rows fill in from the top and nothing waits long.
_PATIENTS_AT_A_TIME = 50
_Callback = Callable[[], object]


class ListFolders(QObject):
    """Reads and writes the open list's folders. `sources` has them while a list is open."""

    def __init__(
        self, window: QWidget, state: ViewerState, chooser: FileChooser, workers: WorkerSet
    ) -> None:
        super().__init__(window)
        self._window, self._state, self._chooser = window, state, chooser
        self._worklist, self._writer, self._watcher = (
            state.worklist,
            workers.deciding,
            workers.watching,
        )
        self.sources: ListSources | None = None
        self._serial = -1
        # For each draft, the stored note that the reader saw when beginning it.
        self._replaced: dict[int, str] = {}
        self._sent_notes: set[int] = set()
        self._sent_figures: dict[int, OutlineFigures] = {}
        self._watch_timer = QTimer(self, interval=_WATCH_MS)
        self._watch_timer.timeout.connect(self.look)
        self._note_timer = QTimer(self, singleShot=True, interval=_NOTE_MS)
        self._note_timer.timeout.connect(self.store_notes)
        state.worklist.computed_changed.connect(self._store_figures)

    def begin(self, sources: ListSources | None, news: ListNews | None = None) -> None:
        """Take on a list that has just been shown, or none."""
        self._watcher.cancel()
        self._watch_timer.stop()
        self.sources, self._replaced, self._sent_figures = sources, {}, {}
        if sources and news:
            self._show(news)
            arrange(self._worklist)
            self._watch_timer.start()
            entries = self._worklist.entries
            self._read_patients([index for index in self._worklist.rows if entries[index].study])

    def work_path(self, index: int) -> Path | None:
        """Return the workspace of the decision on a case, if there is one."""
        folder = self.sources and self.sources.folder
        return folder.work_path(self._worklist.decision(index)) if folder else None

    def look(self) -> None:
        """Read what others have written, and try again what could not be written."""
        if self.sources and not self._watcher.busy:
            self._watcher.start(self.sources.look, self._show, self._warn)
        if not self._note_timer.isActive():
            self.store_notes()

    def with_folder(self, then: _Callback) -> None:
        """Call `then` once the list has a folder for its decisions, asking for one if need be."""
        if self._worklist.folder:
            then()
        else:
            self.choose_folder(then)

    def choose_folder(self, then: _Callback = lambda: None) -> None:
        """Ask where the decisions go. Those that the folder holds on these cases are shown."""
        sources = self.sources
        assert sources is not None

        def use(path: Path) -> None:
            def show(news: ListNews) -> None:
                if self.sources is sources:
                    self._worklist.undo_stack, self._sent_figures = (), {}
                    self._show(news)
                    self._store_figures()
                    self.store_notes()
                    then()

            fail = partial(show_error, self._window, "Cannot use the folder")
            self._writer.start(partial(sources.use_folder, path), show, fail)

        self._chooser.output_place("Where do accepted labels and the table of decisions go?", use)

    def choose_batch(self) -> None:
        """Ask for a batch's output folder, and for one of its runs if it has several."""

        def find(folder: Path, _: Progress) -> list[Path]:
            from gliomap.app.state.worklist.batch_results import runs_in

            return runs_in(folder)

        def choose(runs: list[Path]) -> None:
            use = partial(self.use_batch, rearrange=True)
            if len(runs) == 1:
                use(runs[0])
                return
            question = {"Run": ({run: run.name for run in runs}, NO_DEFAULT)}
            ask_choices(
                self._window, "Outlines from a batch", "It has several runs.", question, use
            )

        fail = partial(show_error, self._window, "Cannot use the batch")
        self._chooser.existing_folder(
            "The output folder of a batch",
            lambda folder: self._watcher.start(partial(find, folder), choose, fail),
        )

    def use_batch(self, run: Path, *, rearrange: bool = False) -> None:
        """Take outlines and figures from a run's folder, which a batch may still be filling."""
        if (sources := self.sources) is None:
            return

        def show(news: ListNews) -> None:
            self._worklist.computed = {}
            self._show(news)
            if rearrange:
                arrange(self._worklist)
                found, total = len(self._worklist.batch_labels), len(self._worklist.entries)
                self._state.message.emit(f"The batch has outlines for {found} of {total} cases.")

        fail = partial(show_error, self._window, "Cannot use the batch")
        self._watcher.start(partial(sources.use_batch, run), show, fail)

    def write_key(self) -> None:
        """Write the table that tells the folder behind each number, once the reader agrees."""

        def write() -> None:
            self.write(
                lambda folder, _: folder.write_key(),
                lambda path: self._state.message.emit(f"Saved {path}"),
                partial(show_error, self._window, "Cannot write the key"),
            )

        text = (
            "key.csv tells the folder behind each case's number. Those folders may be named for "
            "patients, so take it out before you share the decisions."
        )
        self.with_folder(partial(ask_action, self._window, "Key", text, {"Write it": write}))

    def write(
        self,
        change: Callable[["DecisionFolder", Progress], T],
        then: Callable[[T], object],
        on_error: OnError,
    ) -> None:
        """Queue a change to the folder of decisions, which has been chosen."""
        assert self.sources is not None
        assert self.sources.folder is not None
        self._writer.start(partial(change, self.sources.folder), then, on_error)

    def show_contents(self, contents: "FolderContents") -> None:
        """Show what the folder holds, unless a later look at it is shown already."""
        if contents.serial > self._serial and contents.path == self._worklist.folder:
            self._serial = contents.serial
            with self._worklist.transaction():
                self._worklist.decisions = contents.decisions
                self._worklist.set_problem("files", contents.problem)

    def set_note(self, index: int, text: str) -> None:
        """Take a note as it is being typed. It is stored a moment later."""
        self._replaced.setdefault(index, self._worklist.decision(index).note)
        self._worklist.drafts = {**self._worklist.drafts, index: text}
        self._note_timer.start()

    def store_notes(self) -> None:
        """Start storing the notes that have been typed."""
        self._note_timer.stop()
        for index, text in self._worklist.drafts.items() if self._worklist.folder else ():
            if index not in self._sent_notes:
                self._store_note(index, text)

    def leave(self, then: _Callback, on_cancel: _Callback = lambda: None) -> None:
        """Call `then` once all is stored, or the reader has given up the notes that cannot be."""
        for _ in range(2):  # a note may have grown while it was being stored
            self.store_notes()
            self._writer.finish()
        if not any(self._worklist.drafts.values()):
            then()
            return

        def choose() -> None:
            on_cancel()
            self.choose_folder()

        text = "Notes on this list are not stored. They need a folder that can be written to."
        answers = {"Choose a folder…": choose, "Discard": then}
        ask_action(self._window, "Unsaved notes", text, answers, on_cancel)

    def _store_note(self, index: int, text: str) -> None:
        worklist, replaces, sources = self._worklist, self._replaced[index], self.sources

        def done(contents: "FolderContents") -> None:
            self._sent_notes.discard(index)
            if self.sources is not sources:
                return
            self._replaced[index] = text
            with worklist.transaction():
                self.show_contents(contents)
                worklist.set_problem("note")
                if worklist.drafts[index] == text:
                    worklist.drafts = {i: one for i, one in worklist.drafts.items() if i != index}
                    del self._replaced[index]

        def fail(error: Exception) -> None:
            self._sent_notes.discard(index)
            worklist.set_problem("note", f"A note is not stored yet. {message_of(error)}")

        self._sent_notes.add(index)
        self.write(lambda folder, _: folder.set_note(index, text, replaces), done, fail)

    def _store_figures(self) -> None:
        """Store the figures of unread cases, so that the list has them after a restart."""
        worklist = self._worklist
        for index, figures in worklist.computed.items() if worklist.folder else ():
            stored = worklist.decision(index)
            if not stored.work and figures not in (stored.figures, self._sent_figures.get(index)):
                self._sent_figures[index] = figures
                self.write(
                    partial(_set_figures, index, figures), self.show_contents, lambda _: None
                )

    def _show(self, news: ListNews) -> None:
        worklist = self._worklist
        with worklist.transaction():
            if news.folder and self.sources and news.folder is self.sources.folder:
                worklist.folder, worklist.names = news.folder.path, news.folder.names
            if news.decisions:
                self.show_contents(news.decisions)
            if news.batch:
                worklist.batch_labels, worklist.batch_figures = (
                    news.batch.labels,
                    news.batch.figures,
                )
            for subject, problem in news.problems.items():
                worklist.set_problem(subject, problem)

    def _warn(self, error: Exception) -> None:
        self._worklist.set_problem(ListLink.DECISIONS, f"The folders cannot be read: {error!r}")

    def _read_patients(self, indices: Sequence[int]) -> None:
        now, entries = indices[:_PATIENTS_AT_A_TIME], self._worklist.entries

        def show(read: Mapping[int, str]) -> None:
            self._worklist.patients = {**self._worklist.patients, **read}
            self._read_patients(indices[len(now) :])

        if now:
            self._watcher.start(
                lambda _: {i: read_patient(entries[i]) for i in now}, show, lambda _: None
            )


def _set_figures(
    index: int, figures: OutlineFigures, folder: "DecisionFolder", _: Progress
) -> "FolderContents":
    return folder.set_figures(index, figures)
