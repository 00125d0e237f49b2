"""Adding the patient's other exams to the timeline."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QWidget

from gliomap import core
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.case.saved_exam import SavedExam
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import WORKSPACE_SUFFIX
from gliomap.app.viewer.controllers.loader import Loader, LoadRequest
from gliomap.app.viewer.controllers.segmenter import Segmenter
from gliomap.app.viewer.dialogs.file_chooser import FileChooser
from gliomap.app.viewer.dialogs.message_dialogs import ask_action, message_of, show_error
from gliomap.app.viewer.worker import Worker
from gliomap.core import CaseEntry, LabelMap, Progress
from gliomap.core.io.discovery.patient_groups import patient_key
from gliomap.segmentation.parameters import Value

MethodChoice = tuple[str, Mapping[str, Value]]
_ORDER_UNKNOWN = "An exam has no date, so check the order. Under Dates, set its date or move it."


@dataclass(frozen=True)
class _Addition:
    """An exam to add. Without a date it goes `before` the exam of that key, or else last.

    It `is_placed` if the names of the exams tell that order, which is otherwise a guess. `index` is
    its place in the worklist, if it is listed.
    """

    source: Path | CaseEntry | ExamWork
    before: int | None = None
    is_placed: bool = False
    replaces: int | None = None
    by_hand: bool = False
    index: int | None = None


class ExamAdder:
    """Reads and aligns exams one after another, and then has them segmented like the shown one.

    An exam that cannot be added is passed over, once the reader has seen why.
    """

    def __init__(
        self,
        window: QWidget,
        state: ViewerState,
        chooser: FileChooser,
        worker: Worker,
        segmenter: Segmenter,
        chosen_method: Callable[[], MethodChoice],
    ) -> None:
        self._window, self._state, self._worker = window, state, worker
        self._segmenter, self._chosen_method = segmenter, chosen_method
        self._loader = Loader(window, chooser, worker, self._next)
        self._waiting: deque[_Addition] = deque()
        self._has_added = False
        state.current.switched.connect(self.cancel)

    def add(self, *paths: Path) -> None:
        """Add the exams of these folders, files and workspaces."""
        self._queue(_Addition(path, by_hand=True) for path in paths)

    def add_around(self, group: Sequence[CaseEntry], opened: CaseEntry) -> None:
        """Add a patient's exams, which are given in order with the open one among them."""
        self._queue(self._around(group, opened))

    def add_listed(self, work_on: Callable[[int], Path | None]) -> None:
        """Add the worklist's other exams of the open case's patient.

        `work_on` gives the workspace of the decision on one, which it is then opened from.
        """
        worklist = self._state.worklist
        if worklist.index is None or not worklist.same_patient:
            return
        group, worklist.same_patient = worklist.same_patient, ()
        additions = self._around(group, worklist.entries[worklist.index])
        listed = ((one, worklist.entries.index(one.source)) for one in additions)
        self._queue(replace(one, source=work_on(at) or one.source, index=at) for one, at in listed)

    def _around(self, group: Sequence[CaseEntry], opened: CaseEntry) -> list[_Addition]:
        place, key = group.index(opened), self._state.timeline.open_key
        return [
            _Addition(entry, before=key if index < place else None, is_placed=True)
            for index, entry in enumerate(group)
            if index != place
        ]

    def put_in_place(self, key: int, opened: OpenCase) -> None:
        """Replace an exam by another reading of its files, asking first if work would be lost."""
        index = self._state.worklist.listed_exams.get(key)
        self._queue(
            [_Addition(self._work_on(opened), key, is_placed=True, replaces=key, index=index)]
        )

    def cancel(self) -> None:
        """Add no more exams."""
        self._waiting.clear()
        self._has_added = False
        self._worker.cancel()

    def _queue(self, additions: Iterable[_Addition]) -> None:
        self._waiting.extend(additions)
        self._next()

    def _next(self) -> None:
        if self._worker.busy:
            return
        if not self._waiting:
            self._segment_the_rest()
            return
        addition = self._waiting.popleft()
        source = addition.source

        def go_on(exams: Sequence[ExamWork]) -> None:
            self._waiting.extendleft(replace(addition, source=one) for one in reversed(exams))
            self._next()

        def place_or_load(found: list[_Addition]) -> None:
            self._waiting.extendleft(replace(one, by_hand=True) for one in reversed(found))
            if found:
                self._next()
            elif isinstance(source, Path):
                load(source)

        def load(case: Path | CaseEntry) -> None:
            self._loader.case(LoadRequest(case), lambda opened: go_on([self._work_on(opened)]))

        if isinstance(source, ExamWork):
            self._join(addition, source, same_patient=addition.replaces is not None)
        elif not isinstance(source, Path):
            load(source)
        elif source.suffix.lower() == WORKSPACE_SUFFIX and not source.is_dir():
            self._loader.workspace(source, Workspace.restore, lambda one: go_on(one.exams))
        else:
            exams = self._state.timeline.exams
            self._loader.start(partial(_additions_in, source, exams), place_or_load)

    def _work_on(self, opened: OpenCase) -> ExamWork:
        """Start on an exam, with its reference shown if the open exam's is."""
        exam, shown = ExamWork.of(opened), self._state.segmentations.shown
        by_reference = shown is not None and shown.kind is LayerKind.REFERENCE
        return replace(exam, shown=opened.reference) if by_reference else exam

    def _join(self, addition: _Addition, exam: ExamWork, *, same_patient: bool) -> None:
        state, opened = self._state, exam.opened
        others = [one for one in state.timeline.exams if one.key != addition.replaces]
        if any(one.opened.is_read_from_the_files_of(opened) for one in others):
            name = "That exam" if state.timeline.anonymous else opened.case.id
            state.message.emit(f"{name} is in the timeline already.")
            self._next()
            return
        missing = (one for one in state.timeline.missing if one.link.is_to(opened.case))
        if addition.replaces is None and (kept := next(missing, None)):
            self._loader.start(partial(kept.restore_on, opened.case), partial(self._regain, kept))
            return
        jobs, prepared = [state.timeline.exam_job(one.key) for one in others], exam.working_case()

        def work(progress: Progress) -> ExamWork:
            from gliomap.segmentation.follow_up.exam_joining import check_identity, join_exam

            _check_room(len(others) + 1)
            if not same_patient:  # before the preparation, which takes seconds
                check_identity(opened.case, (one.opened.case for one in others))
            exams, case = [job(progress) for job in jobs], prepared(progress)
            grid = case.scan.geometry
            blank = LabelMap(np.zeros(grid.shape, np.uint8), grid)
            joined = join_exam(exams, case, blank, same_patient=same_patient, progress=progress)
            return replace(exam, motion=joined.motion, doubts=joined.doubts)

        def fail(error: Exception) -> None:
            from gliomap.segmentation.follow_up.exam_joining import DifferentPatients

            if isinstance(error, DifferentPatients):
                insist = partial(self._join, addition, exam, same_patient=True)
                answers = {"It is the same patient": insist}
                ask_action(self._window, "Another patient", message_of(error), answers, self._next)
            else:
                show_error(self._window, "Cannot add the exam", error)
                self._next()

        show = self._show if addition.replaces is None else self._show_in_place
        self._worker.start(work, partial(show, addition), fail)

    def _show_in_place(self, addition: _Addition, exam: ExamWork) -> None:
        """Replace an exam. Only now is it known what the reader has done on it meanwhile."""
        old = next((e for e in self._state.timeline.exams if e.key == addition.replaces), None)
        if old is None:
            self._next()
            return
        show = partial(self._show, addition, replace(exam, visit=old.visit))
        if old.holds_manual_work:
            text = "This exam holds work done by hand, which opening it again would discard."
            answers = {"Discard the work": show}
            ask_action(self._window, "Open the exam again", text, answers, self._next)
        else:
            show()

    def _regain(self, kept: SavedExam, exam: ExamWork) -> None:
        self._state.timeline.bring_back(kept, exam)
        self._next()

    def _show(self, addition: _Addition, exam: ExamWork) -> None:
        state, timeline = self._state, self._state.timeline
        with state.transaction():
            key = timeline.add(exam, before=addition.before)
            timeline.rearrangements += addition.by_hand
            if addition.index is not None:
                listed = state.worklist.listed_exams
                others = {k: index for k, index in listed.items() if index != addition.index}
                state.worklist.place({**others, key: addition.index}, timeline.open_key)
            if addition.replaces is not None:
                state.go_to_exam(key)
                timeline.remove(addition.replaces, key)
            elif len(timeline.keys) == 2:
                state.layout.set_mode(Layout.EXAMS)
        if not addition.is_placed and not all(one.visit.date for one in timeline.exams):
            state.message.emit(_ORDER_UNKNOWN)
        self._has_added = True
        self._next()

    def _segment_the_rest(self) -> None:
        timeline = self._state.timeline
        if not self._has_added:
            return
        self._has_added = False
        exams = sorted(timeline.exams, key=lambda exam: exam.key != timeline.open_key)
        runs = (exam.shown.run for exam in exams if exam.shown)
        method, settings = next(filter(None, runs), None) or self._chosen_method()
        self._segmenter.run_where_missing(method, settings)


def _additions_in(path: Path, exams: Sequence[ExamWork], progress: Progress) -> list[_Addition]:
    """List the exams at a path in order. Raises `InputError` if they are of several patients."""
    progress.stage("Looking for exams", 0)
    groups = core.group_by_patient(core.search_cases(path, progress).cases)
    if len(known := [group for group in groups if patient_key(group[0])]) > 1:
        raise core.InputError(
            f"{path} holds the exams of {len(known)} patients. Add one exam's own folder, or open "
            "this one as a worklist."
        )
    _check_room(sum(map(len, groups)))
    return [_placed(entry, exams, progress) for group in groups for entry in group]


def _check_room(exams: int) -> None:
    from gliomap.segmentation.follow_up.assessment import check_exam_count

    check_exam_count(exams)


def _placed(entry: CaseEntry, exams: Sequence[ExamWork], progress: Progress) -> _Addition:
    """Place an undated exam by its name, as visit 1 before visit 2, where the names tell."""
    if core.exam_date(entry) or not patient_key(entry):
        return _Addition(entry)
    for exam in exams:
        origin = exam.opened.case.origin
        found = core.search_cases(origin.path, progress).cases if origin else []
        groups = core.group_by_patient([*found, entry])
        if len(found) != 1 or len(groups) != 1:
            return _Addition(entry)
        if groups[0][0] is entry:
            return _Addition(entry, before=exam.key, is_placed=True)
    return _Addition(entry, is_placed=True)
