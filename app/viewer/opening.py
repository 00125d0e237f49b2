"""Opening a case, a folder of cases, or the synthetic case."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from gliomap.app.state.model import ViewerState
from gliomap.app.state.open_case import OpenCase
from gliomap.app.viewer import dialogs
from gliomap.app.viewer.worker import Worker
from gliomap.core import CaseEntry, Misplaced, Progress, SchemeNeeded, find_cases, load_case
from gliomap.sample_data import synthetic_case

_WITHOUT_REFERENCE = "Open the case without its reference"
_TAKE_GRID = "Lay it on the images, voxel for voxel"


@dataclass(frozen=True)
class _Request:
    """What to load, with the answers given so far about its reference."""

    source: Path | CaseEntry
    scheme: str | None = None
    take_grid: bool = False
    with_reference: bool = True

    def load(self, progress: Progress) -> OpenCase:
        return OpenCase.from_case(
            load_case(
                self.source,
                scheme=self.scheme,
                take_grid=self.take_grid,
                with_reference=self.with_reference,
                progress=progress,
            )
        )


class CaseOpener:
    def __init__(self, window: QWidget, state: ViewerState, worker: Worker) -> None:
        self._window, self._state, self._worker = window, state, worker
        self._last_folder = Path.cwd()

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def choose_folder(self) -> None:
        self._choose("Open a case, or a folder of cases", QFileDialog.FileMode.Directory)

    def choose_file(self) -> None:
        self._choose("Open any one file of a case", QFileDialog.FileMode.ExistingFile)

    def open_path(self, path: Path) -> None:
        """The open case stays until another has been found, so a wrong path loses nothing."""

        def search(progress: Progress) -> list[CaseEntry]:
            progress.stage("Looking for cases", 0)
            return find_cases(path)

        def show(entries: list[CaseEntry]) -> None:
            if len(entries) > 1:
                self._state.cohort = tuple(entries)
                self.open_listed(0)
            else:
                self._load(_Request(path))

        self._last_folder = path.absolute().parent
        self._worker.cancel()
        self._worker.start(search, show, self._report)

    def open_listed(self, index: int) -> None:
        # Closed first: should this one fail, the list must not name it beside another's images.
        self._state.open(None)
        self._state.cohort_index = index
        self._load(_Request(self._state.cohort[index]))

    def step(self, steps: int) -> None:
        index = self._state.cohort_index + steps
        if 0 <= index < len(self._state.cohort):
            self.open_listed(index)

    def open_synthetic(self, then: Callable[[], object] = lambda: None) -> None:
        def draw(progress: Progress) -> OpenCase:
            progress.stage("Drawing the synthetic case", 0)
            return OpenCase.from_case(synthetic_case())

        def show(opened: OpenCase) -> None:
            self._show_alone(opened)
            then()

        self._worker.cancel()
        self._worker.start(draw, show, self._report)

    def _choose(self, title: str, mode: QFileDialog.FileMode) -> None:
        dialogs.choose_path(self._window, title, self._last_folder, mode, self.open_path)

    def _load(self, request: _Request) -> None:
        show = self._state.open if isinstance(request.source, CaseEntry) else self._show_alone
        self._worker.cancel()
        self._worker.start(request.load, show, partial(self._ask_or_report, request))

    def _show_alone(self, opened: OpenCase) -> None:
        self._state.cohort = ()
        self._state.open(opened)

    def _ask_or_report(self, request: _Request, error: Exception) -> None:
        if isinstance(error, SchemeNeeded):
            options = {
                text: replace(request, scheme=name)
                for name, text in dialogs.describe_schemes(error.choices).items()
            }
        elif isinstance(error, Misplaced):
            options = {_TAKE_GRID: replace(request, take_grid=True)}
        else:
            self._report(error)
            return
        options[_WITHOUT_REFERENCE] = replace(request, with_reference=False)
        dialogs.ask(
            self._window,
            "How is the reference to be read?",
            str(error),
            {"Reference": ({text: text for text in options}, None)},
            lambda answer: self._load(options[answer]),
        )

    def _report(self, error: Exception) -> None:
        dialogs.show_error(self._window, "Cannot open", error)
