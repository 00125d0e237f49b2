"""Keeping each segmentation's measurements and scores up to date."""

from dataclasses import replace
from functools import partial

from gliomap import core
from gliomap.app.state.case.layer import Analysis, Layer
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.jobs import Job, JobRunner, OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.progress import Progress


class Analyzer:
    """Measures and scores each segmentation when it changes.

    It runs one job at a time, the open exam's shown segmentation first, so a run of edits queues
    nothing up.
    """

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._state, self._runner, self._on_error = state, runner, on_error
        self._cases: set[OpenCase] = set()
        for signal in (
            state.current.opened_changed,
            state.segmentations.layers_changed,
            state.segmentations.shown_changed,
            state.timeline.exams_changed,
            state.edited,
        ):
            signal.connect(self._start_next)

    def _start_next(self) -> None:
        timeline = self._state.timeline
        cases = {exam.opened for exam in timeline.exams}
        if not self._cases <= cases:  # the running job may be on images that are gone
            self._runner.cancel()
        self._cases = cases
        if self._runner.busy:
            return
        pairs = [(exam, layer) for exam in timeline.exams for layer in exam.layers]
        pairs.sort(key=lambda one: (one[1] is not one[0].shown, one[0].key != timeline.open_key))
        for exam, layer in pairs:
            position = layer.history.position
            if layer.analysis is None or layer.analysis.position != position:
                self._start(layer, partial(_measure, exam.opened, layer.snapshot(), position))
                return
        for exam, layer in pairs:
            reference, analysis = exam.opened.reference, layer.analysis
            if reference and layer is not reference and analysis and analysis.scores is None:
                self._start(layer, partial(_score, analysis, layer.snapshot(), reference.labels))
                return

    def _start(self, layer: Layer, work: Job[Analysis]) -> None:
        self._runner.start(work, partial(self._store, layer), self._on_error)

    def _store(self, layer: Layer, analysis: Analysis) -> None:
        layer.analysis = analysis
        self._state.segmentations.analyzed.emit()
        self._start_next()


def _measure(
    opened: OpenCase, labels: core.LabelMap, position: int, progress: Progress
) -> Analysis:
    return Analysis(position, opened.measure(labels, progress))


def _score(
    analysis: Analysis, labels: core.LabelMap, reference: core.LabelMap, _: Progress
) -> Analysis:
    return replace(analysis, scores=core.score(labels, reference))
