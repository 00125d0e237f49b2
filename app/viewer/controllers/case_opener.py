"""Opening a case, a folder of cases, a workspace or the sample."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QWidget

from gliomap import core
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.display.readout import describe_left_out
from gliomap.app.state.jobs import CachedJob
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.user_settings import add_recent
from gliomap.app.state.workspace.workspace_contents import LoadedCase, Workspace
from gliomap.app.state.workspace.workspace_file import WORKSPACE_SUFFIX
from gliomap.app.viewer.controllers.autosaves import is_autosave
from gliomap.app.viewer.controllers.exam_adder import ExamAdder
from gliomap.app.viewer.controllers.loader import Loader, LoadRequest
from gliomap.app.viewer.controllers.workspace_saver import SavedFile, WorkspaceSaver
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.worker import WorkerSet
from gliomap.core import CaseEntry, Progress
from gliomap.core.io.discovery.patient_groups import patient_key
from gliomap.core.io.files.paths import folder_of, is_archive
from gliomap.sample_data import synthetic_case


class CaseOpener(QObject):
    """Opens cases, and reads the worklist's next one ahead.

    The open case stays until another has been read, so a wrong path loses nothing. `is_listed`
    tells whether the worklist's search shows a case.
    """

    opening_abandoned = Signal()  # a case that was asked for is not shown after all

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        chooser: FileChooser,
        saver: WorkspaceSaver,
        adder: ExamAdder,
        workers: WorkerSet,
    ) -> None:
        super().__init__(window)
        self._window, self._state, self._chooser, self._saver = window, state, chooser, saver
        self._loader = Loader(window, chooser, workers.loading, self.opening_abandoned.emit)
        self._background, self._adder = workers.prefetching, adder
        self._prefetched: tuple[CaseEntry, CachedJob[OpenCase]] | None = None
        # The last that was asked for, so that Next gets past one that cannot be opened.
        self._requested = -1
        self._direction = 1
        self.is_listed: Callable[[CaseEntry], bool] = lambda _: True

    def choose_folder(self) -> None:
        """Ask for a folder, and open it."""
        self._chooser.existing_folder("Open a case, or a folder of cases", self.open_path)

    def choose_file(self) -> None:
        """Ask for a file, and open it."""
        self._chooser.existing_file("Open any one file of a case, or a workspace", self.open_path)

    def open_path(self, path: Path, roles: Mapping[str, str | Path] | None = None) -> None:
        """Open a case, a workspace, one patient's exams as a timeline, or many as the worklist."""

        def search(progress: Progress) -> tuple["core.CaseSearch", list[CaseEntry]]:
            progress.stage("Looking for cases", 0)
            found = core.search_cases(path, progress)
            return found, _exams_of_patient(found.cases[0], found.cases) if found.cases else []

        def show(found: "core.CaseSearch", exams: list[CaseEntry]) -> None:
            entries = found.cases
            # What lies within a single case's own folder is no other patient's.
            has_others = found.left_out and any(
                folder_of(e.path) != path.absolute() for e in entries
            )
            if len(entries) < 2 and not (has_others and path.is_dir()):
                self._loader.case(LoadRequest(entries[0] if entries else path), show_alone)
                return
            self._remember(path, private=any(entry.private for entry in entries))
            if len(exams) == len(entries) > 1:
                self._loader.case(LoadRequest(exams[-1]), partial(show_latest, found, exams))
            else:
                self._show(None, None, then=partial(start_list, found))

        def show_latest(found: "core.CaseSearch", exams: list[CaseEntry], last: OpenCase) -> None:
            def add_others() -> None:
                self._adder.add_around(exams, exams[-1])
                if lines := describe_left_out([_name_within(one, path) for one in found.left_out]):
                    self._state.message.emit("\n".join(lines))

            self._show(LoadedCase(last), None, then=add_others)

        def start_list(found: "core.CaseSearch") -> None:
            left_out = {folder: _name_within(folder, path) for folder in found.left_out}
            self._set_worklist(tuple(found.cases), left_out)
            self.open_listed(0)

        def show_alone(opened: OpenCase) -> None:
            self._remember(path, private=opened.case.private)
            self._show(LoadedCase(opened), None)

        if path.suffix.lower() == WORKSPACE_SUFFIX and not path.is_dir():
            show_workspace = partial(self._show_workspace, SavedFile.of(path))
            self._loader.workspace(path, Workspace.restore, show_workspace)
        elif roles:
            self._loader.case(LoadRequest(path, roles), show_alone)
        else:
            self._loader.start(search, lambda made: show(*made))

    def open_listed(self, index: int) -> None:
        """Open one of the worklist's cases."""
        entry, self._requested = self._state.worklist.entries[index], index
        prefetched = (
            self._prefetched[1] if self._prefetched and self._prefetched[0] is entry else None
        )
        if prefetched is None:
            self._background.cancel()
        self._loader.case(
            LoadRequest(entry), lambda opened: self._show(LoadedCase(opened), index), prefetched
        )

    def step(self, direction: int) -> None:
        """Open the next (1) or previous (-1) case that the worklist's search shows."""
        self._direction = direction
        if (index := self._neighbor()) is not None:
            self.open_listed(index)

    def open_synthetic(self, then: Callable[[], object] | None = None) -> None:
        """Open the sample, and call `then` once it is shown."""

        def draw(progress: Progress) -> LoadedCase:
            progress.stage("Drawing the sample", 0)
            return LoadedCase(OpenCase.from_case(synthetic_case()))

        self._loader.start(draw, lambda sample: self._show(sample, None, then=then))

    def assign_roles(self) -> None:
        """Ask which image is which, and open the case again."""
        if opened := self._state.current.opened:
            text = "Say which image is which. The case is then opened again."
            request = replace(LoadRequest.again(opened), keep_roles=False)
            self._loader.roles(request, self._in_its_place(), text)

    def switch_keeping_roles(self) -> None:
        """Open the case again, to insist on its roles or to let the check correct them."""
        if opened := self._state.current.opened:
            request = replace(LoadRequest.again(opened), keep_roles=not opened.keep_roles)
            self._loader.case(request, self._in_its_place())

    def number_reference(self) -> None:
        """Ask what the reference's values stand for, and open the case again."""
        if (opened := self._state.current.opened) and (file := opened.case.reference_file):
            self._loader.numbering(LoadRequest.again(opened), file, self._in_its_place())

    def _in_its_place(self) -> Callable[[OpenCase], None]:
        index, timeline = self._state.worklist.index, self._state.timeline
        if len(timeline.keys) > 1:
            return partial(self._adder.put_in_place, timeline.open_exam.key)
        return lambda opened: self._show(LoadedCase(opened), index)

    def close_case(self) -> None:
        """Close the case and the worklist."""
        self._show(None, None)

    def abandon_opening(self) -> None:
        """Give up the case that was asked for."""
        self._requested = -1 if self._state.worklist.index is None else self._state.worklist.index
        self.opening_abandoned.emit()

    def _show_workspace(self, file: SavedFile, loaded: LoadedCase) -> None:
        state = self._state
        if not is_autosave(file.path):
            self._remember(file.path, private=loaded.private)
        same = (
            state.current.opened and state.current.opened.fingerprints & loaded.opened.fingerprints
        )
        self._show(loaded, state.worklist.index if same else None, workspace=file)

    def _show(
        self,
        loaded: LoadedCase | None,
        index: int | None,
        *,
        workspace: SavedFile | None = None,
        then: Callable[[], object] | None = None,
    ) -> None:
        state = self._state

        def switch() -> None:
            if workspace and workspace.has_changed:  # as by the saving that was just asked for
                self.open_path(workspace.path)
                return
            if state.current.opened and (origin := state.current.opened.case.origin):
                folder = folder_of(origin.path)
                # Nothing is saved into a zip file, but files may be beside it.
                self._chooser.forget_within(folder.parent if is_archive(folder) else folder)
            if index is None:
                self._set_worklist(())
            state.worklist.index, state.worklist.same_patient = index, ()
            if loaded:
                loaded.show_in(state)
            else:
                state.open(None)
            self._saver.begin(workspace)
            self._prefetch()
            if then:
                then()

        # Whatever the user has begun in a dialog meanwhile is meant for the case on screen.
        if any(one.isVisible() and one.isModal() for one in self._window.findChildren(QDialog)):
            self.abandon_opening()
        else:
            self._saver.leave(switch, self.abandon_opening)

    def _set_worklist(
        self, entries: tuple[CaseEntry, ...], left_out: Mapping[Path, str] | None = None
    ) -> None:
        self._requested, self._direction, self._prefetched = -1, 1, None
        self._state.worklist.set_entries(entries, left_out)

    def _neighbor(self) -> int | None:
        entries, step = self._state.worklist.entries, self._direction
        indices = range(self._requested + step, len(entries) if step > 0 else -1, step)
        return next((index for index in indices if self.is_listed(entries[index])), None)

    def _prefetch(self) -> None:
        self._background.cancel()
        self._prefetched = None
        self._find_other_exams()
        if (index := self._neighbor()) is not None:
            entry = self._state.worklist.entries[index]
            self._prefetched = entry, CachedJob(LoadRequest(entry).load)
            # Opening it meets any error again, and reports it.
            self._background.start(self._prefetched[1], lambda _: None, lambda _: None)

    def _find_other_exams(self) -> None:
        worklist = self._state.worklist
        if worklist.index is None or len(self._state.timeline.keys) != 1:
            return
        entry, entries = worklist.entries[worklist.index], worklist.entries

        def offer(exams: list[CaseEntry]) -> None:
            worklist.same_patient = tuple(exams) if len(exams) > 1 else ()

        self._background.start(lambda _: _exams_of_patient(entry, entries), offer, lambda _: None)

    def _remember(self, path: Path, *, private: bool) -> None:
        self._saver.worker.preload(partial(add_recent, path, private=private))


def _exams_of_patient(entry: CaseEntry, entries: Sequence[CaseEntry]) -> list[CaseEntry]:
    """List in order the exams of one entry's patient, without looking up the others' dates."""
    key = patient_key(entry)
    alike = [one for one in entries if patient_key(one) == key] if key else [entry]
    try:
        if len(alike) > 1:
            from gliomap.segmentation.follow_up.assessment import check_exam_count

            check_exam_count(len(alike))
    except core.InputError:
        return [entry]  # too many for a timeline, as in a cohort whose cases all have one ID
    return core.group_by_patient(alike)[0]


def _name_within(folder: Path, top: Path) -> str:
    folder, top = folder.absolute(), top.absolute()
    return str(folder.relative_to(top)) if top in folder.parents else folder.name
