"""Keeping the timeline's assessment up to date."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from gliomap.app.state.jobs import JobRunner, OnError
from gliomap.app.state.models.viewer_state import ViewerState

if TYPE_CHECKING:
    from gliomap.segmentation.follow_up.findings_over_time import FollowUp


class FollowUpUpdater:
    """Assesses the timeline after each change that bears on it. Changing date is none."""

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._timeline, self._runner, self._on_error = state.timeline, runner, on_error
        self._started: object = None
        for signal in (
            state.timeline.exams_changed,
            state.timeline.missing_changed,
            state.timeline.course_changed,
            state.timeline.outlining_changed,
            state.current.changed,
            state.segmentations.shown_changed,
            state.edited,
        ):
            signal.connect(self._update)

    def _inputs(self) -> list[object]:
        timeline = self._timeline
        return [
            (
                (exam.key, exam.visit, exam.doubts, timeline.case_job(exam.key), timeline.missing),
                exam.shown and (exam.shown, exam.shown.history.position, exam.shown.diameters),
            )
            for exam in timeline.exams
        ]

    def _update(self) -> None:
        timeline, inputs = self._timeline, self._inputs()
        if timeline.outlining:  # a spot that it takes away must not use up a lesion's number
            self._runner.cancel()
            self._started, timeline.assessing = None, True
            return
        if self._started == (inputs, timeline.course):
            return
        self._started = inputs, timeline.course
        self._runner.cancel()
        if job := timeline.follow_up_job():
            self._runner.start(job, partial(self._store, inputs), self._fail)
            timeline.assessing = True
        else:
            self._drop()

    def _store(self, inputs: list[object], follow_up: FollowUp) -> None:
        timeline = self._timeline
        # So that each lesion keeps its number through later corrections.
        course = replace(timeline.course, numbers=follow_up.numbers)
        self._started = inputs, course
        with timeline.transaction():
            timeline.follow_up, timeline.course, timeline.assessing = follow_up, course, False

    def _fail(self, error: Exception) -> None:
        self._drop()
        self._on_error(error)

    def _drop(self) -> None:
        with self._timeline.transaction():
            self._timeline.follow_up, self._timeline.assessing = None, False
