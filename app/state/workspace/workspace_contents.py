"""All of a user's work on one case: taken from the viewer, and put back into it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gliomap import segmentation
from gliomap.app.state.case.case_link import CaseLink, ImagesNotFound
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.case.saved_exam import SavedExam
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.view_settings import ViewSettings
from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.diameters import Line
from gliomap.core.progress import Progress


@dataclass(frozen=True, eq=False)
class Workspace:
    """All that a workspace file holds.

    `shown` and `compared` are among the `layers`. Of the patient's other exams, format 1 has room
    for one: `other_exam` is the first, or the one whose images are missing.
    Files of 0.2.0 lack `after_surgery`, and `has_surgery_answer` is then False: None is an answer
    too, which leaves it to the images.
    """

    link: CaseLink
    layers: tuple[Layer, ...]
    shown: Layer | None
    compared: Layer | None
    brain: Layer | None
    motions: Mapping[Modality, Array]
    rulers: tuple[Line, ...]
    other_exam: SavedExam | None
    view: ViewSettings
    after_surgery: bool | None
    has_surgery_answer: bool = True

    @classmethod
    def of(cls, state: ViewerState) -> "Workspace":
        """Take a quick copy of the work, safe to write on another thread while editing goes on."""
        opened, brain = state.current.opened, state.current.brain
        segmentations = state.segmentations
        assert opened is not None
        copies = {layer: layer.frozen_copy() for layer in segmentations.layers}
        exam = state.timeline.open_exam
        others = [SavedExam.of(one, exam) for one in state.timeline.exams if one.key != exam.key]
        return cls(
            CaseLink.of(opened),
            tuple(copies.values()),
            segmentations.shown and copies[segmentations.shown],
            segmentations.compared and copies[segmentations.compared],
            brain and brain.frozen_copy(),
            opened.case.scan.motions,
            state.annotations.rulers,
            next(filter(None, (*others, *state.timeline.missing)), None),
            ViewSettings.of(state),
            state.current.after_surgery,
        )

    def open_case(self, progress: Progress) -> OpenCase:
        """Read its images, and prepare them as they were. Raises `ImagesNotFound`."""
        reference = next((one for one in self.layers if one.kind is LayerKind.REFERENCE), None)
        case = replace(self.link.load(progress), reference=reference.labels if reference else None)
        keep_roles, roles = self.link.keep_roles, case.scan.images.keys()
        if not keep_roles and not self.motions.keys() <= roles:
            # Either a file is gone, or the check has given an image a role that was free.
            roles = segmentation.prepare_case(case, progress).scan.images.keys()
        motions = {name: one for name, one in self.motions.items() if name in roles}
        has_brain = self.brain is not None and self.brain.labels.tissues.any()
        brain = np.asarray(self.brain.labels.tissues, bool) if self.brain and has_brain else None
        prepared = segmentation.restore_preparation(case, motions, brain, keep_roles=keep_roles)
        opened = OpenCase.from_case(case, keep_roles=keep_roles)
        return replace(opened, reference=reference).with_prepared(prepared)

    def restore(self, progress: Progress) -> "LoadedCase":
        """Read the images of both exams. Another exam whose images are missing is only kept."""
        opened = self.open_case(progress)
        try:
            other_exam = self.other_exam.restore(progress) if self.other_exam else None
        except ImagesNotFound:
            other_exam = None
        return LoadedCase(opened, self, other_exam)


@dataclass(frozen=True, eq=False)
class LoadedCase:
    """A case that is ready to show, with any saved work on it."""

    opened: OpenCase
    workspace: Workspace | None = None
    other_exam: ExamWork | None = None

    def show_in(self, state: ViewerState) -> None:
        """Make it the open case, in one change."""
        state.open(self.opened, lambda: self._restore(state))

    def _restore(self, state: ViewerState) -> None:
        segmentations = state.segmentations
        if (saved := self.workspace) is None:
            return
        segmentations.layers = saved.layers
        segmentations.shown, segmentations.compared = saved.shown, saved.compared
        state.current.brain, state.annotations.rulers = saved.brain, saved.rulers
        if saved.has_surgery_answer:
            state.current.after_surgery = saved.after_surgery
        if self.other_exam:
            state.timeline.add(self.other_exam, before=state.timeline.open_key)
        elif saved.other_exam:
            state.timeline.missing = (saved.other_exam,)
        saved.view.apply_to(state)
