"""The patient's exams in order, the work on each, and what following them yields."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.events import ChangeNotifier, ChangeSignal, EventedModel, Field
from gliomap.app.state.jobs import CachedJob, Job
from gliomap.app.state.models.annotations_model import AnnotationsModel
from gliomap.app.state.models.current_exam_model import CurrentExamModel
from gliomap.app.state.models.segmentations_model import SegmentationsModel
from gliomap.core.case import Case
from gliomap.core.label_map import LabelMap
from gliomap.core.metrics.response.visits import Visit
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.timeline import Course, TimelineExam, in_order

if TYPE_CHECKING:
    from gliomap.app.state.case.saved_exam import SavedExam
    from gliomap.segmentation.follow_up.findings_over_time import FollowUp

# The fields of `ExamWork` that each model holds for the open exam.
_OF_CURRENT = (
    *("opened", "brain", "after_surgery", "manual_moves", "roles_in_doubt"),
    *("image_notes", "image_faults", "preparation_faults"),
)
_OF_SEGMENTATIONS = ("layers", "shown", "compared")
_OF_ANNOTATIONS = ("rulers", "arrows", "report", "drawn_regions")
_EXAM_MISSING = "An exam's images were not found, and it may be the baseline or the nadir."


class TimelineModel(EventedModel):
    """Any number of exams, of which one is open. `ViewerState.go_to_exam` opens another.

    The open exam's work lies in the other models, so that views, tools and exports need know of
    no other. `exams` gives all of them alike, and `put` changes any.

    Attributes
    ----------
    open_key
        The key of the open exam.
    course
        The reader's choices for the whole timeline.
    follow_up
        The assessment of each exam's shown segmentation. It is None unless there are two exams or
        more and each shows one. It always has the timeline's exams, in their order.
    assessing
        Whether `follow_up` is behind the last change.
    outlining
        Whether the exams are being outlined together, which the assessment waits for.
    missing
        The workspace's exams whose images were not found. They are saved again as they were.
    rearrangements
        How often the reader has added, moved or removed an exam.
    anonymous
        Whether the screen leaves out the names, IDs and dates of patients and cases.
    generation
        Counts the resets, after which the same keys stand for other exams.
    exams_changed
        Emitted when an exam was added, removed, moved or `put`. It does not tell of the work on
        the open exam, for which the other models have signals.
    leaving
        Emitted just before another of the exams is opened.
    """

    _stored = Field[tuple[ExamWork, ...]](())  # the open exam's work in here is out of date
    open_key = Field[int | None](None)
    course = Field(Course())
    follow_up = Field["FollowUp | None"](None)
    assessing = Field(False)
    outlining = Field(False)
    missing = Field[tuple["SavedExam", ...]](())
    rearrangements = Field(0)
    anonymous = Field(False)

    exams_changed = _stored.signal()
    open_key_changed = open_key.signal()
    course_changed = course.signal()
    outlining_changed = outlining.signal()
    missing_changed = missing.signal()
    anonymous_changed = anonymous.signal()
    follow_up_changed = follow_up.signal()

    def __init__(
        self,
        notifier: ChangeNotifier,
        current: CurrentExamModel,
        segmentations: SegmentationsModel,
        annotations: AnnotationsModel,
    ) -> None:
        super().__init__(notifier)
        held = {
            current: _OF_CURRENT,
            segmentations: _OF_SEGMENTATIONS,
            annotations: _OF_ANNOTATIONS,
        }
        self._held = [(model, name) for model, names in held.items() for name in names]
        self._cases: dict[int, tuple[object, Job[Case]]] = {}
        self._open: tuple[tuple[object, ...], ExamWork] | None = None
        self._checked: tuple[ExamWork, int] | None = None  # when `_open` was last known to hold
        self._next_key = self.generation = 0
        self.leaving = ChangeSignal()

    @property
    def keys(self) -> tuple[int, ...]:
        """The exams' keys, from the earliest to the latest."""
        return tuple(exam.key for exam in self._stored)

    @property
    def exams(self) -> tuple[ExamWork, ...]:
        """The exams with their present work, from the earliest to the latest."""
        return tuple(map(self._present, self._stored))

    @property
    def open_exam(self) -> ExamWork:
        """The open exam with its present work. There must be one."""
        assert self.open_key is not None
        return self.exam(self.open_key)

    def exam(self, key: int) -> ExamWork:
        """Return an exam with its present work."""
        return self._present(self._stored[self.keys.index(key)])

    def reset(self, exams: Sequence[ExamWork] = (), open_key: int | None = None) -> None:
        """Replace the timeline. The exams keep their keys, and the first is open by default."""
        with self.transaction():
            self._cases, self._open, self._checked, self.rearrangements = {}, None, None, 0
            self._arrange(exams)
            self._next_key = max(self.keys, default=-1) + 1
            self.generation += 1
            self.course, self.follow_up, self.missing = Course(), None, ()
            self.open_key = exams[0].key if exams and open_key is None else open_key
            self._hold(next((exam for exam in exams if exam.key == self.open_key), None))

    def add(self, exam: ExamWork, before: int | None = None) -> int:
        """Add an exam under a key that none has had, and return that.

        An undated one goes `before` the exam of that key, or else last.
        """
        key = max([self._next_key, *(one.key + 1 for one in self.missing)])
        exams, self._next_key = list(self._stored), key + 1
        place = self.keys.index(before) if before in self.keys else len(exams)
        exams.insert(place, replace(exam, key=key))
        self._arrange(exams)
        return key

    def bring_back(self, saved: SavedExam, exam: ExamWork) -> None:
        """Put a missing exam, whose images have been found, in its place again."""
        if saved not in self.missing:
            return
        exams, course = list(self._stored), self.course
        exams.insert(saved.place_among(self.keys), exam)
        with self.transaction():
            self.give_up(saved)
            self._arrange(exams)
            self.course = replace(course, numbers=(*course.numbers, *saved.lesion_numbers))

    def give_up(self, saved: SavedExam) -> None:
        """Drop a missing exam, with the work on it."""
        self._next_key = max(self._next_key, saved.key + 1)
        with self.transaction():
            self.missing = tuple(one for one in self.missing if one is not saved)
            self._pass_choices(saved.key, None)
            self.rearrangements += 1

    def put(self, exam: ExamWork) -> None:
        """Replace the exam that has this one's key, be it open or not. A new date moves it."""
        with self.transaction():
            self._arrange([exam if one.key == exam.key else one for one in self._stored])
            if exam.key == self.open_key:
                self._hold(exam)

    def set_visit(self, key: int, visit: Visit) -> None:
        """Change an exam's date, or what the reader says of it."""
        self.put(replace(self.exam(key), visit=visit))

    def move(self, key: int, steps: int) -> None:
        """Move an undated exam toward the end, or toward the start if `steps` is negative."""
        exams, index = list(self._stored), self.keys.index(key)
        exams.insert(max(index + steps, 0), exams.pop(index))
        with self.transaction():
            self._arrange(exams)
            self.rearrangements += 1

    def remove(self, key: int, replacement: int | None = None) -> None:
        """Remove an exam that is not open. Choices that name it go too, or to its `replacement`."""
        assert key != self.open_key
        self._cases.pop(key, None)
        with self.transaction():
            self._arrange([exam for exam in self._stored if exam.key != key])
            self.rearrangements += 1
            self._pass_choices(key, replacement)

    def swap_in(self, key: int) -> None:
        """Take the open exam's work out of the other models, and put another's in."""
        exam = self.exam(key)
        with self.transaction():
            vars(self)["_stored"] = self.exams  # no change that a listener should hear of
            self.open_key = key
            self._hold(exam)

    def case_job(self, key: int) -> Job[Case]:
        """Make a job that gives an exam's working case.

        It is the same object until the exam's preparation changes, since what is found on a pair
        of exams is cached by identity.
        """
        exam = self.exam(key)
        brain = exam.brain.history.position if exam.brain else 0
        version = exam.opened.prepared, brain, exam.after_surgery
        if key not in self._cases or self._cases[key][0] != version:
            self._cases[key] = version, CachedJob(exam.working_case())
        return self._cases[key][1]

    def exam_job(self, key: int) -> Job[TimelineExam]:
        """Make a job that gives an exam as it is now, with its shown labels or blank ones."""
        exam, case = self.exam(key), self.case_job(key)
        layer = exam.shown
        labels, diameters = (layer.snapshot(), layer.diameters) if layer else (None, ())
        keep = layer is None or not layer.is_automatic

        def job(progress: Progress) -> TimelineExam:
            grid = exam.opened.geometry
            outline = labels or LabelMap(np.zeros(grid.shape, np.uint8), grid)
            return TimelineExam(
                key, case(progress), outline, exam.motion, exam.visit, diameters, keep, exam.doubts
            )

        return job

    def follow_up_job(self) -> Job[FollowUp] | None:
        """Make a job that assesses the timeline as it is now, or None if it cannot be yet."""
        if len(self.keys) < 2 or not all(exam.shown for exam in self.exams):
            return None
        exams, course = [self.exam_job(key) for key in self.keys], self.course
        doubts = (_EXAM_MISSING,) * bool(self.missing)

        def job(progress: Progress) -> FollowUp:
            from gliomap.segmentation.follow_up.assessment import assess

            return assess([exam(progress) for exam in exams], course, progress).with_doubts(doubts)

        return job

    def _pass_choices(self, key: int, to: int | None) -> None:
        """Make the baseline and the lesions' numbers that name an exam name another, or none."""
        course = self.course
        numbers = [one for one in course.numbers if one.exam != key]
        if to is not None:
            numbers += [replace(one, exam=to) for one in course.numbers if one.exam == key]
        baseline = to if course.baseline == key else course.baseline
        self.course = replace(course, baseline=baseline, numbers=tuple(numbers))

    def _present(self, exam: ExamWork) -> ExamWork:
        if exam.key != self.open_key:
            return exam
        # A frame asks some hundred times.
        if self._open is None or self._checked != (exam, self._notifier.assignments):
            self._checked = exam, self._notifier.assignments
            work = {name: getattr(model, name) for model, name in self._held}
            if self._open is None or self._open[0] != (exam, work):
                self._open = (exam, work), replace(exam, **work)
        return self._open[1]

    def _hold(self, exam: ExamWork | None) -> None:
        for model, name in self._held:
            setattr(model, name, getattr(exam, name) if exam else vars(type(model))[name].default)

    def _arrange(self, exams: Sequence[ExamWork]) -> None:
        """Store exams with the dated ones in order. Undated ones keep their places."""
        before = self.keys
        with self.transaction():
            self._stored = tuple(in_order(exams))
            if self.keys != before:
                self.follow_up = None
