"""Another exam of the patient, as a workspace keeps it."""

from dataclasses import dataclass, replace

from gliomap.app.state.case.case_link import CaseLink
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress

_OTHER_BRAIN = "its brain does not match the other exam's well, so these may be different patients"


@dataclass(frozen=True, eq=False)
class SavedExam:
    """What it takes to open another exam again. `motion` takes it to the workspace's own exam."""

    link: CaseLink
    layer: Layer
    motion: Array
    same_anatomy: bool

    @classmethod
    def of(cls, exam: ExamWork, beside: ExamWork) -> "SavedExam | None":
        """Take what is saved of an exam, if it shows a segmentation."""
        if exam.shown is None:
            return None
        motion = exam.motion_to(beside)
        return cls(CaseLink.of(exam.opened), exam.shown.frozen_copy(), motion, not exam.doubts)

    def restore(self, progress: Progress) -> ExamWork:
        """Read its images. Raises `ImagesNotFound`."""
        opened = OpenCase.from_case(self.link.load(progress), keep_roles=self.link.keep_roles)
        if self.layer.kind is LayerKind.REFERENCE:
            opened = replace(opened, reference=self.layer)
        doubts = () if self.same_anatomy else (_OTHER_BRAIN,)
        exam = ExamWork.of(opened).with_layer(self.layer)
        return replace(exam, motion=self.motion, doubts=doubts)
