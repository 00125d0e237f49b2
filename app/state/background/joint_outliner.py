"""Outlining the timeline's automatic segmentations together."""

from dataclasses import replace
from functools import partial

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.jobs import JobRunner, OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.progress import Progress


class JointOutliner:
    """Outlines the runs again with the other exams as evidence, when exams or runs come or go.

    The result is a layer of its own beside each run. A correction starts nothing here, so no
    outline changes while the reader works on another date, and a person's labels never do.
    """

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._state, self._runner, self._on_error = state, runner, on_error
        self._started: object = []
        self._generation = state.timeline.generation
        for signal in (state.timeline.exams_changed, state.segmentations.changed):
            signal.connect(self._update)

    def _update(self) -> None:
        timeline = self._state.timeline
        exams = timeline.exams
        runs = [(e.key, [one for one in e.layers if one.kind is LayerKind.RUN]) for e in exams]
        is_complete = all(exam.shown for exam in exams)
        if self._generation != timeline.generation:
            # A workspace opens with the outlines that it was saved with.
            self._generation, self._started = timeline.generation, runs
            self._stop()
        if not is_complete:
            self._started = None
            self._stop()
        if not is_complete or self._started == runs:
            return
        self._runner.cancel()
        self._started = runs
        sources = {exam.key: run for exam in exams if (run := self._run_to_improve(exam))}
        if len(exams) < 2 or not sources:
            self._show(sources, {})
            return
        jobs = [timeline.exam_job(exam.key) for exam in exams]

        def work(progress: Progress) -> dict[int, Layer]:
            from gliomap.segmentation.follow_up.evidence.joint_outlines import outline_together

            alone = [
                replace(exam, labels=sources[exam.key].labels)
                if exam.key in sources
                else replace(exam, keep_labels=True)
                for exam in (job(progress) for job in jobs)
            ]
            return {
                exam.key: replace(
                    run,
                    name=f"{run.name}, with the other exams",
                    kind=LayerKind.JOINT,
                    labels=exam.labels,
                    box=bounding_box(exam.labels.tissues),
                    diameters=(),
                    analysis=None,
                )
                for exam in outline_together(alone, progress)
                if (run := sources.get(exam.key)) and exam.labels is not run.labels
            }

        self._runner.start(work, partial(self._show, sources), self._fail)
        timeline.outlining = True

    def _run_to_improve(self, exam: ExamWork) -> Layer | None:
        """Return the run behind an exam's outline, unless the reader has accepted the exam."""
        worklist = self._state.worklist
        index = worklist.listed_exams.get(exam.key)
        is_accepted = index is not None and worklist.decision(index).status.has_labels
        return None if is_accepted else _run_behind(exam)

    def _stop(self) -> None:
        self._runner.cancel()
        self._state.timeline.outlining = False

    def _fail(self, error: Exception) -> None:
        self._stop()
        self._on_error(error)

    def _show(self, sources: dict[int, Layer], made: dict[int, Layer]) -> None:
        timeline = self._state.timeline
        with timeline.transaction():
            timeline.outlining = False
            for key, run in sources.items():
                exam = timeline.exam(key)
                if self._run_to_improve(exam) is not run or (key not in made and exam.shown is run):
                    continue  # the reader has taken over meanwhile, or nothing has changed
                kept = tuple(
                    one
                    for one in exam.layers
                    if not (one.kind is LayerKind.JOINT and one.is_automatic)
                )
                compared = exam.compared if exam.compared in kept else None
                exam = replace(exam, layers=kept, shown=run, compared=compared)
                timeline.put(exam.with_layer(made[key]) if key in made else exam)


def _run_behind(exam: ExamWork) -> Layer | None:
    """Return the run that an exam shows or whose joint outline it shows, unless a person's is."""
    shown = exam.shown
    if shown is None or not shown.is_automatic:
        return None
    runs = [one for one in exam.layers if one.kind is LayerKind.RUN]
    alike = (one for one in reversed(runs) if one.provenance == shown.provenance)
    return shown if shown in runs else next(alike, None)
