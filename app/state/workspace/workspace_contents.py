"""All of a user's work on one patient: taken from the viewer, and put back into it."""

from dataclasses import dataclass, replace

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.case.saved_exam import SavedExam, restore_exams
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.view_settings import ViewSettings
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.timeline import Course


@dataclass(frozen=True, eq=False)
class Workspace:
    """All that a workspace file holds.

    `exams` are in order, and `open_exam` is one of them. Each holds its own lesion numbers, so
    `course` has none.
    """

    exams: tuple[SavedExam, ...]
    open_exam: SavedExam
    course: Course
    view: ViewSettings

    @classmethod
    def of(cls, state: ViewerState) -> "Workspace":
        """Take a quick copy of the work, safe to write on another thread while editing goes on."""
        timeline = state.timeline
        exams = [SavedExam.of(exam, timeline.course.numbers) for exam in timeline.exams]
        open_exam = next(exam for exam in exams if exam.key == timeline.open_key)
        for exam in timeline.missing:
            exams.insert(exam.place_among([one.key for one in exams]), exam)
        course = replace(timeline.course, numbers=())
        return cls(tuple(exams), open_exam, course, ViewSettings.of(state))

    def restore(self, progress: Progress) -> "LoadedCase":
        """Read the exams' images. Raises `ImagesNotFound` only if no exam's are found."""
        found = restore_exams(self.exams, progress)
        exams = tuple(found.values())
        return LoadedCase(found.get(self.open_exam, exams[-1]).opened, self, exams)


@dataclass(frozen=True, eq=False)
class LoadedCase:
    """A case that is ready to show. If there is saved work on it, it is among the `exams`."""

    opened: OpenCase
    workspace: Workspace | None = None
    exams: tuple[ExamWork, ...] = ()

    @property
    def open_exam(self) -> ExamWork:
        """The exam that is shown first, with the work on it."""
        return next((e for e in self.exams if e.opened is self.opened), ExamWork.of(self.opened))

    @property
    def private(self) -> bool:
        """Whether the names of any of its files may be the patient's."""
        saved = self.workspace.exams if self.workspace else ()
        return self.opened.case.private or any(exam.link.private for exam in saved)

    def show_in(self, state: ViewerState) -> None:
        """Make it the open case, in one change."""
        if (saved := self.workspace) is None:
            state.open_timeline([self.open_exam])
            return
        state.open_timeline(self.exams, self.open_exam.key, lambda: _restore(saved, state))


def _restore(saved: Workspace, state: ViewerState) -> None:
    timeline, view = state.timeline, saved.view
    timeline.missing = tuple(exam for exam in saved.exams if exam.key not in timeline.keys)
    found = (exam for exam in saved.exams if exam.key in timeline.keys)
    numbers = tuple(one for exam in found for one in exam.lesion_numbers)
    timeline.course = replace(saved.course, numbers=numbers)
    if saved.open_exam.key != timeline.open_key:  # these are in its voxels and its intensities
        view = replace(view, cursor=state.camera.cursor, center=state.camera.center, windows={})
    view.apply_to(state)
