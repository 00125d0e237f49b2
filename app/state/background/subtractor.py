"""Keeping the subtractions between dates ready while they are shown."""

from functools import partial

import numpy as np

from gliomap.app.state.case.channels import Channel, change_name
from gliomap.app.state.jobs import Job, JobRunner, OnError
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Case, Modality
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value
from gliomap.core.progress import Progress

# An exam's key and a sequence; then both cases, and 1 if the other exam is earlier, else -1.
_Place = tuple[int, Modality]
_Inputs = tuple[Job[Case], Job[Case], int]
_MOST_PERCENT = 127  # so that a voxel takes one byte


class Subtractor:
    """Subtracts the shown sequence for every exam, the open one first, so no date has to wait."""

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._state, self._runner, self._on_error = state, runner, on_error
        self._made: dict[_Place, tuple[_Inputs, Channel | None]] = {}
        for signal in (
            state.timeline.exams_changed,
            state.current.changed,
            state.comparison.against_changed,
            state.comparison.subtracting_changed,
            state.contrast.channel_changed,
            state.series.choices_changed,
            state.layout.mode_changed,
        ):
            signal.connect(self._update)
        state.current.switched.connect(self._restart)

    def _restart(self) -> None:
        self._runner.cancel()
        self._update()

    def _inputs(self, key: int, sequence: Modality) -> _Inputs | None:
        timeline = self._state.timeline
        pair = self._state.comparison.pair_of(key) if key in timeline.keys else None
        if pair is None or not all(sequence in exam.opened.case.scan.images for exam in pair):
            return None
        earlier, later = (exam.key for exam in pair)
        other, sign = (earlier, 1) if later == key else (later, -1)
        return timeline.case_job(other), timeline.case_job(key), sign

    def _update(self) -> None:
        state, timeline = self._state, self._state.timeline
        self._made = {at: made for at, made in self._made.items() if made[0] == self._inputs(*at)}
        ready: dict[int, dict[str, Channel]] = {}
        for (key, sequence), (_, channel) in self._made.items():
            if channel:
                ready.setdefault(key, {})[change_name(sequence)] = channel
        state.comparison.subtractions = ready
        if not state.comparison.subtracting or self._runner.busy:
            return
        all_shown = state.layout.mode is Layout.SEQUENCES
        shown = (state.contrast.channel, *state.series.choices.pane_images.values())
        sequences = [one for one in Modality if all_shown or one in shown]
        for key in sorted(timeline.keys, key=lambda key: key != timeline.open_key):
            for sequence in sequences:
                if (key, sequence) not in self._made and (inputs := self._inputs(key, sequence)):
                    self._start((key, sequence), inputs)
                    return

    def _start(self, place: _Place, inputs: _Inputs) -> None:
        key, sequence = place
        exam, other = self._state.timeline.exam(key), self._state.comparison.other_of(key)
        assert other is not None

        def store(channel: Channel | None) -> None:
            self._made[place] = inputs, channel
            self._update()

        def fail(error: Exception) -> None:
            self._state.comparison.subtracting = False
            self._on_error(error)

        self._runner.start(partial(_subtract, inputs, other.motion_to(exam), sequence), store, fail)


def _subtract(
    inputs: _Inputs, motion: Array, sequence: Modality, progress: Progress
) -> Channel | None:
    """Subtract the earlier exam from the later, on the grid of the one that shows it."""
    from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair

    other_case, own_case, sign = inputs
    other, own = other_case(progress).scan, own_case(progress).scan
    pair = ExamPair.of(other, own, motion)
    if sequence not in pair.sequences:  # the check of the images has given it another role
        return None
    progress.stage("Subtracting the exams", 0.3)
    change = pair.subtraction(sequence)
    percent = align(change.voxels * (100.0 * sign), change.geometry, own.geometry, smooth=True)
    voxels, image = (
        percent.round().clip(-_MOST_PERCENT, _MOST_PERCENT).astype(np.int8),
        own.images[sequence],
    )
    voxels[image == background_value(image) if own.brain is None else ~own.brain] = -_MOST_PERCENT
    return Channel.of_change(voxels)
