"""Running a method on the open case, then scoring its result."""

from collections.abc import Mapping
from functools import partial
from importlib import import_module

from PySide6.QtWidgets import QWidget

from gliomap.app.state.model import ViewerState
from gliomap.app.state.open_case import Finding
from gliomap.app.viewer.dialogs import show_error
from gliomap.app.viewer.worker import Worker
from gliomap.core import score
from gliomap.core.progress import Progress
from gliomap.segmentation import segment
from gliomap.segmentation.methods import DEFAULT_METHOD, METHODS, Value


class Segmenter:
    def __init__(self, window: QWidget, state: ViewerState, worker: Worker) -> None:
        self._window, self._state, self._worker = window, state, worker
        # Apart from the run, so that the overlay does not wait for the scores.
        self._scorer = Worker(window)
        state.events.opened.connect(self._import_default_method)

    def start(self, method: str, settings: Mapping[str, Value]) -> None:
        if self._state.opened is None:
            return
        case = self._state.opened.case

        def work(progress: Progress) -> Finding:
            result = segment(case, method, progress=progress, **settings)
            return Finding.from_segmentation(case, result)

        self._worker.start(work, self._show, partial(show_error, self._window, "Cannot segment"))

    def stop_scoring(self) -> None:
        self._scorer.cancel()

    def _show(self, finding: Finding) -> None:
        self._state.show_finding(finding)
        self.stop_scoring()
        if reference := finding.case.reference:
            self._scorer.start(
                lambda _: score(finding.segmentation.labels, reference),
                partial(self._state.show_scores, finding),
                partial(show_error, self._window, "Cannot score"),
            )

    def _import_default_method(self) -> None:
        """While the user looks at the case, so that the first run is as quick as the rest."""
        if self._state.opened:
            self._worker.run_quietly(partial(import_module, METHODS[DEFAULT_METHOD].module))
