"""Registering the open case's sequences and finding its brain, and correcting the alignment."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from gliomap import segmentation
from gliomap.app.rendering.planes import Indices
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.jobs import JobRunner, OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Case, Modality, Scan
from gliomap.core.errors import InputError, NoBrainMri
from gliomap.core.geometry.volume import Array
from gliomap.core.label_map import LabelMap
from gliomap.core.progress import Progress
from gliomap.segmentation.preparation.checks.checked_scan import correction_of
from gliomap.segmentation.preparation.exam import findings_of
from gliomap.segmentation.preparation.preparation_checks import ImageCheck

_Prepared = tuple[OpenCase, Layer | None, ImageCheck, tuple[str, ...]]


class Preparer:
    """Checks and prepares each exam as it opens, and moves a sequence where the user asks."""

    def __init__(self, state: ViewerState, runner: JobRunner, on_error: OnError) -> None:
        self._state, self._runner, self._on_error = state, runner, on_error
        self._asked = False
        self._seen: set[int] = set()
        state.current.switched.connect(self._restart)
        state.timeline.exams_changed.connect(self._prepare_new)

    @property
    def adjusting(self) -> bool:
        """Whether a sequence that the user has moved is still being resampled."""
        return self._asked and self._runner.busy

    def nudge(self, modality: Modality, shift_mm: Indices, degrees: Indices) -> None:
        """Turn the sequence about the cursor, then shift it."""
        assert self._state.current.opened is not None
        center = self._state.current.opened.geometry.to_world(self._state.camera.cursor)

        def moved(case: Case, _: Progress) -> Case:
            motion = case.scan.motions.get(modality, np.eye(4))
            motion = segmentation.nudged(motion, center, shift_mm, degrees)
            return segmentation.with_motion(case, modality, motion)

        self._adjust(moved)

    def register_again(self, modality: Modality) -> None:
        """Register a sequence anew, dropping the moves made by hand."""

        def registered(case: Case, progress: Progress) -> Case:
            kept = {name: one for name, one in case.scan.motions.items() if name != modality}
            unregistered = replace(case, scan=replace(case.scan, motions=kept))
            return segmentation.prepare_case(unregistered, progress)

        self._adjust(registered)

    def align_as(self, key: int, motions: Mapping[Modality, Array]) -> None:
        """Move an exam's sequences to where they lay when some labels were made."""

        def moved(case: Case, _: Progress) -> Case:
            for modality, motion in motions.items():
                case = segmentation.with_motion(case, modality, motion)
            return case

        self._asked = True
        self._runner.when_idle(partial(self._change, key, moved, by_hand=False))

    def _adjust(self, change: Callable[[Case, Progress], Case]) -> None:
        self._asked = True
        key = self._state.timeline.open_exam.key
        self._runner.when_idle(partial(self._change, key, change, by_hand=True))

    def _restart(self) -> None:
        self._runner.cancel()
        self._asked, self._seen = False, set()
        self._prepare_new()

    def _prepare_new(self) -> None:
        timeline = self._state.timeline
        for exam in sorted(timeline.exams, key=lambda exam: exam.key != timeline.open_key):
            if exam.key not in self._seen:
                self._seen.add(exam.key)
                self._change(exam.key, lambda case, _: case, by_hand=False)

    def _change(self, key: int, change: Callable[[Case, Progress], Case], *, by_hand: bool) -> None:
        state, timeline = self._state, self._state.timeline
        if key not in timeline.keys:
            return
        opened, has_brain = timeline.exam(key).opened, timeline.exam(key).brain is not None

        def present() -> ExamWork | None:
            found = (exam for exam in timeline.exams if exam.key == key and exam.opened is opened)
            return next(found, None)

        def work(progress: Progress) -> _Prepared:
            case = change(opened.prepared(progress), progress)
            return _checked(opened, case, progress, has_brain=has_brain)

        def show(made: _Prepared) -> None:
            if (exam := present()) is None:
                return
            _, _, check, _ = made
            with state.transaction():
                timeline.put(_as_prepared(exam, made, by_hand=by_hand))
                if check.roles != correction_of(opened.case.scan).roles:
                    state.contrast.reset()  # the names now stand for other images, or for none
            if by_hand:
                state.edited.emit()

        def show_refusal(error: Exception) -> None:
            """Say why an exam cannot be prepared. It can still be viewed."""
            if (exam := present()) and isinstance(error, InputError):
                timeline.put(_as_refused(exam, error))
            else:
                state.message.emit(str(error))

        self._runner.start(work, show, self._on_error if by_hand else show_refusal)


def prepare_exam(exam: ExamWork, progress: Progress) -> ExamWork:
    """Return an exam with the findings on its images, as a `Preparer` would leave it."""
    try:
        case = exam.opened.prepared(progress)
        made = _checked(exam.opened, case, progress, has_brain=exam.brain is not None)
    except InputError as error:
        return _as_refused(exam, error)
    return _as_prepared(exam, made, by_hand=False)


def _checked(opened: OpenCase, case: Case, progress: Progress, *, has_brain: bool) -> _Prepared:
    brain = None if has_brain else brain_layer(case.scan)
    check = segmentation.check_images(case, progress)
    return opened.with_prepared(case), brain, check, findings_of(case.scan).reasons


def _as_refused(exam: ExamWork, error: InputError) -> ExamWork:
    faults = (str(error).removeprefix(f"{exam.opened.case.id}: "),)
    return replace(exam, roles_in_doubt=isinstance(error, NoBrainMri), image_faults=faults)


def _as_prepared(exam: ExamWork, made: _Prepared, *, by_hand: bool) -> ExamWork:
    prepared, brain, check, faults = made
    old, new = exam.opened.reference, prepared.reference
    if old and new and new is not old:
        # It has moved with its sequence, so the scores against it are out of date.
        for layer in exam.layers:
            layer.analysis = None
        exam = exam.replacing(old, new)
    return replace(
        exam,
        opened=prepared,
        brain=exam.brain or brain,
        manual_moves=exam.manual_moves + by_hand,
        # The check's other notes, on registration and the mask, hold of any raw exam.
        image_notes=correction_of(prepared.case.scan).notes,
        image_faults=faults,
        preparation_faults=tuple(why for why in check.check_reasons if why not in faults),
        roles_in_doubt=bool(check.roles),
    )


def brain_layer(scan: Scan) -> Layer | None:
    """Return a scan's brain mask as an editable layer, if it has one."""
    if scan.brain is None:
        return None
    return Layer.of(
        "Brain mask", LayerKind.EDIT, LabelMap(scan.brain.astype(np.uint8), scan.geometry)
    )
