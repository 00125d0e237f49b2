"""Writing the result to files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from gliomap.app.state.model import ViewerState
from gliomap.app.state.open_case import Finding
from gliomap.app.viewer import dialogs
from gliomap.app.viewer.worker import Worker
from gliomap.core import SCHEMES, save_confidence, save_labels
from gliomap.core.io.suffixes import WRITE_SUFFIXES
from gliomap.core.schemes import DEFAULT_SCHEME

# Writes a file, and returns notes on it.
_Write = Callable[[Path], tuple[str, ...]]


class Exporter:
    """Exports the result that was on screen when it was asked, whatever comes after."""

    def __init__(
        self, window: QWidget, state: ViewerState, on_saved: Callable[[list[str]], object]
    ) -> None:
        self._window, self._state, self._on_saved = window, state, on_saved
        self._worker = Worker(window)
        self._last_folder = Path.cwd()
        self._last_suffix = WRITE_SUFFIXES[0]
        self._failed = False

    def ask_labels(self) -> None:
        if (finding := self._state.finding) is None:
            return
        labels, case = finding.segmentation.labels, finding.case

        def choose_file(suffix: str, scheme: str) -> None:
            write = partial(save_labels, labels, case=case, scheme=scheme)
            self._choose_file(finding, "gliomap", write, suffix)

        schemes = dialogs.describe_schemes(SCHEMES), case.scheme or DEFAULT_SCHEME
        questions = {"Format": self._formats, "Label scheme": schemes}
        text = f"The labels of {case.id} are written on the grid of its images."
        dialogs.ask(self._window, "Export labels", text, questions, choose_file)

    def ask_confidence(self) -> None:
        if (finding := self._state.finding) is None:
            return

        def write(path: Path) -> tuple[str, ...]:
            save_confidence(finding.segmentation.confidence, path, finding.case)
            return ()

        text = f"Each voxel of {finding.case.id} gets its chance of being tumor, in percent."
        choose_file = partial(self._choose_file, finding, "gliomap_confidence", write)
        dialogs.ask(self._window, "Export confidence", text, {"Format": self._formats}, choose_file)

    def finish(self) -> bool:
        """Wait for the files being written, and tell whether all of them were."""
        self._failed = False
        self._worker.finish()
        return not self._failed

    @property
    def _formats(self) -> dialogs.Question:
        return {suffix: suffix for suffix in WRITE_SUFFIXES}, self._last_suffix

    def _choose_file(self, finding: Finding, ending: str, write: _Write, suffix: str) -> None:
        def start(path: Path) -> None:
            self._last_folder, self._last_suffix = path.parent, suffix
            self._worker.start(lambda _: [f"Saved {path}", *write(path)], show, self._report)

        def show(lines: list[str]) -> None:
            self._state.maximized = None  # a maximized view would hide the notes
            self._on_saved(lines)

        proposed = self._last_folder / f"{finding.case.id}_{ending}{suffix}"
        mode = QFileDialog.FileMode.AnyFile
        dialogs.choose_path(self._window, "Export", proposed, mode, start, suffix)

    def _report(self, error: Exception) -> None:
        self._failed = True
        dialogs.show_error(self._window, "Cannot export", error)
