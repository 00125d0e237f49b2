"""Opening a case, a folder of cases, a workspace or the sample."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QWidget

from gliomap import core
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.display.navigation import go_to_lesion
from gliomap.app.state.display.readout import describe_left_out
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.worklist.first_outline import OutlineSources, first_outline
from gliomap.app.state.worklist.list_route import ListRoute
from gliomap.app.state.worklist.list_sources import ListNews, ListSources
from gliomap.app.state.worklist.listed_cases import ListedCases
from gliomap.app.state.worklist.listed_opening import ReadCase
from gliomap.app.state.workspace.user_settings import add_recent
from gliomap.app.state.workspace.workspace_contents import LoadedCase, Workspace
from gliomap.app.state.workspace.workspace_file import WORKSPACE_SUFFIX, SavedFile
from gliomap.app.viewer.controllers.autosaves import is_autosave
from gliomap.app.viewer.controllers.exam_adder import ExamAdder
from gliomap.app.viewer.controllers.loader import Loader, LoadRequest
from gliomap.app.viewer.controllers.reading.auto_outliner import AutoOutliner
from gliomap.app.viewer.controllers.reading.list_folders import ListFolders
from gliomap.app.viewer.controllers.reading.prefetcher import Prefetcher
from gliomap.app.viewer.controllers.workspace_saver import WorkspaceSaver
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.worker import WorkerSet
from gliomap.core import CaseEntry, Progress
from gliomap.core.io.files.paths import folder_of, is_archive
from gliomap.sample_data import synthetic_case


class CaseOpener(QObject):
    """Opens cases, and moves through the worklist.

    The open case stays until another has been read, so a wrong path loses nothing.
    """

    opening_abandoned = Signal()  # a case that was asked for is not shown after all

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        chooser: FileChooser,
        saver: WorkspaceSaver,
        adder: ExamAdder,
        folders: ListFolders,
        outliner: AutoOutliner,
        workers: WorkerSet,
    ) -> None:
        super().__init__(window)
        self._window, self._state, self._chooser, self._saver = window, state, chooser, saver
        self._loader = Loader(window, chooser, workers.loading, self.opening_abandoned.emit)
        self._adder, self._folders, self._outliner, self._workers = (
            adder,
            folders,
            outliner,
            workers,
        )
        self._route = ListRoute(state.worklist)
        self._prefetcher = Prefetcher(self, state, folders, outliner, workers, self._route.expected)

    def choose_folder(self) -> None:
        """Ask for a folder, and open it."""
        self._chooser.existing_folder("Open a case, or a folder of cases", self.open_path)

    def choose_file(self) -> None:
        """Ask for a file, and open it."""
        self._chooser.existing_file("Open any one file of a case, or a workspace", self.open_path)

    def open_path(self, path: Path, roles: Mapping[str, str | Path] | None = None) -> None:
        """Open a case, a workspace, one patient's exams as a timeline, or many as the worklist."""

        def search(progress: Progress) -> tuple["core.CaseSearch", ListedCases, list[CaseEntry]]:
            progress.stage("Looking for cases", 0)
            found = core.search_cases(path, progress)
            cases = ListedCases(path, tuple(found.cases))
            return found, cases, cases.exams_of_patient(found.cases[0]) if found.cases else []

        def show(found: "core.CaseSearch", cases: ListedCases, exams: list[CaseEntry]) -> None:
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
                left_out = {folder: _name_within(folder, path) for folder in found.left_out}
                self._open_list(ListSources(cases), left_out)

        def show_latest(found: "core.CaseSearch", exams: list[CaseEntry], last: OpenCase) -> None:
            def add_others() -> None:
                self._adder.add_around(exams, exams[-1])
                if lines := describe_left_out([_name_within(one, path) for one in found.left_out]):
                    self._state.message.emit("\n".join(lines))

            self._show(LoadedCase(last), None, then=add_others)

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

    def open_listed(self, index: int, *, again: bool = False, message: str = "") -> None:
        """Open one of the worklist's cases, and then show `message`.

        One that is in the timeline is only turned to, unless it is to be read `again`.
        """
        state, self._route.requested = self._state, index
        keys = [key for key, one in state.worklist.listed_exams.items() if one == index]
        if keys and not again:
            self._workers.loading.cancel()
            if keys[0] != state.timeline.open_key:
                state.go_to_exam(keys[0])
                go_to_lesion(state, 0)
            self._say(message)
            return
        opening = self._prefetcher.take(index)
        reopen = partial(self.open_listed, index, again=True, message=message)

        def show(opened: OpenCase) -> None:
            if self._folders.work_path(index) != opening.plan.work:  # it was decided meanwhile
                reopen()
                return
            read = opening.read.result
            if read is None or read.loaded.opened is not opened:  # by the answers to a question
                outline = partial(first_outline, opened, opening.plan.sources)
                self._show(LoadedCase(opened), index, then=partial(self._outliner.start, outline))
                return
            self._show(
                read.loaded,
                index,
                workspace=read.workspace,
                then=partial(outline_it, read),
                reopen=reopen,
            )

        def outline_it(read: ReadCase) -> None:
            state.worklist.set_problem("work", read.problem)
            self._say(message)
            if read.loaded.exams:
                state.overlay.visible = True
                go_to_lesion(state, 0)
            elif made := opening.outline.result:
                self._outliner.show(state.timeline.open_exam.key, made)
            elif opening.plan.sources != OutlineSources(None, None):
                self._outliner.start(opening.outline)

        request = LoadRequest(opening.plan.entry)
        self._loader.case(request, show, lambda progress: opening.read(progress).loaded.opened)

    def step(self, direction: int) -> None:
        """Open the case in the next (1) or previous (-1) row."""
        if (index := self._route.step(direction)) is not None:
            self.open_listed(index)

    def go_on(self, message: str) -> bool:
        """Open the case that is to be read after a decision, and tell whether there is one."""
        if (index := self._route.go_on()) is not None:
            self.open_listed(index, message=message)
        return index is not None

    def _say(self, message: str) -> None:
        if message:
            self._state.message.emit(message)

    def _open_list(self, sources: ListSources, left_out: Mapping[Path, str]) -> None:
        def start(news: ListNews) -> None:
            worklist = self._state.worklist
            with worklist.transaction():
                worklist.set_entries(tuple(sources.cases.entries), left_out)
                self._folders.begin(sources, news)
            self.open_listed(self._route.start())

        self._loader.start(
            sources.look, lambda news: self._show(None, None, then=partial(start, news))
        )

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
        self._route.requested = self._state.worklist.index
        self.opening_abandoned.emit()

    def stay(self) -> None:
        """Keep the open case on the screen, if another is on its way."""
        if self._workers.loading.busy:
            self._workers.loading.cancel()
            self.abandon_opening()

    def _show_workspace(self, file: SavedFile, loaded: LoadedCase) -> None:
        state = self._state
        if not is_autosave(file.path):
            self._remember(file.path, private=loaded.private)
        # Work on the case that is open keeps its place in the list.
        listed = {
            exam.key: index
            for key, index in state.worklist.listed_exams.items()
            for exam in loaded.exams
            if exam.opened.is_same_exam_as(state.timeline.exam(key).opened)
        }
        place = partial(state.worklist.place, listed, loaded.open_exam.key)
        index, reopen = next(iter(listed.values()), None), partial(self.open_path, file.path)
        self._show(loaded, index, workspace=file, then=place, reopen=reopen)

    def _show(
        self,
        loaded: LoadedCase | None,
        index: int | None,
        *,
        workspace: SavedFile | None = None,
        then: Callable[[], object] | None = None,
        reopen: Callable[[], object] = lambda: None,
    ) -> None:
        """Leave the open case for another, or `reopen` that if its `workspace` was saved since."""
        state = self._state

        def switch() -> None:
            if workspace and workspace.has_changed:
                reopen()
                return
            if state.current.opened and (origin := state.current.opened.case.origin):
                folder = folder_of(origin.path)
                # Nothing is saved into a zip file, but files may be beside it.
                self._chooser.forget_within(folder.parent if is_archive(folder) else folder)
            if index is None:
                self._workers.loading.cancel()  # it may be at a case of the list that goes
                state.worklist.set_entries(())
                self._folders.begin(None)
            key = loaded.open_exam.key if loaded else None
            with state.transaction():
                state.worklist.place({} if index is None or key is None else {key: index}, key)
                state.worklist.set_problem("work")
                state.worklist.same_patient = ()
            if loaded:
                loaded.show_in(state)
            else:
                state.open(None)
            self._saver.begin(workspace)
            self._find_other_exams()
            (then or self._outliner.start)()

        leave_case = partial(self._saver.leave, switch, self.abandon_opening)
        # Whatever the user has begun in a dialog meanwhile is meant for the case on screen.
        if any(one.isVisible() and one.isModal() for one in self._window.findChildren(QDialog)):
            self.abandon_opening()
        elif index is None:
            self._folders.leave(leave_case, self.abandon_opening)
        else:
            leave_case()

    def _find_other_exams(self) -> None:
        worklist, timeline, sources = (
            self._state.worklist,
            self._state.timeline,
            self._folders.sources,
        )
        if worklist.index is None or sources is None or len(timeline.keys) != 1:
            return
        entry, generation = worklist.entries[worklist.index], timeline.generation

        def offer(exams: list[CaseEntry]) -> None:
            if len(exams) > 1 and timeline.generation == generation:
                worklist.same_patient = tuple(exams)

        self._workers.watching.start(
            lambda _: sources.cases.exams_of_patient(entry), offer, lambda _: None
        )

    def _remember(self, path: Path, *, private: bool) -> None:
        self._saver.worker.preload(partial(add_recent, path, private=private))


def _name_within(folder: Path, top: Path) -> str:
    folder, top = folder.absolute(), top.absolute()
    return str(folder.relative_to(top)) if top in folder.parents else folder.name
