"""One exam with the work on it, as a workspace keeps it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gliomap import segmentation
from gliomap.app.rendering.key_images import Arrow, ReportDraft
from gliomap.app.state.case.case_link import CaseLink, ImagesNotFound
from gliomap.app.state.case.drawn_region import DrawnRegion
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.case.stored_paths import MissingPath
from gliomap.core.case import Case, Modality
from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.diameters import Line
from gliomap.core.metrics.response.visits import Visit
from gliomap.core.progress import Progress
from gliomap.segmentation.follow_up.timeline import LesionNumber


@dataclass(frozen=True, eq=False)
class SavedExam:
    """What it takes to open an exam again. Fields that are not listed are as in `ExamWork`.

    Attributes
    ----------
    link
        Leads to its images.
    sequence_motions
        The alignment of its sequences to one another.
    is_dated_by_images
        Whether its date is left out of `visit`, to be read from the images again.
    has_surgery_answer
        False for files of 0.2.0. An `after_surgery` of None is an answer: ask the images.
    lesion_numbers
        Those of the course's numbers that lie in it.
    earlier_keys
        The keys of the exams before it, by which it finds its place again if it is missing.
    """

    key: int
    link: CaseLink
    motion: Array
    visit: Visit
    is_dated_by_images: bool
    doubts: tuple[str, ...]
    layers: tuple[Layer, ...]
    shown: Layer | None
    compared: Layer | None
    brain: Layer | None
    sequence_motions: Mapping[Modality, Array]
    manual_moves: int
    rulers: tuple[Line, ...]
    after_surgery: bool | None
    has_surgery_answer: bool = True
    drawn_regions: tuple[DrawnRegion, ...] = ()
    added_series: tuple[Path, ...] = ()
    missing_series: tuple[MissingPath, ...] = ()
    lesion_numbers: tuple[LesionNumber, ...] = ()
    earlier_keys: frozenset[int] = frozenset()
    arrows: tuple[Arrow, ...] = ()
    report: ReportDraft = field(default_factory=ReportDraft)

    @classmethod
    def of(cls, exam: ExamWork, numbers: Sequence[LesionNumber]) -> "SavedExam":
        """Take a quick copy of an exam's work, which later edits leave alone."""
        case, copies = exam.opened.case, {layer: layer.frozen_copy() for layer in exam.layers}
        hides_date = case.private and exam.visit.date == case.exam.date
        return cls(
            key=exam.key,
            link=CaseLink.of(exam.opened),
            motion=exam.motion,
            visit=replace(exam.visit, date=None) if hides_date else exam.visit,
            is_dated_by_images=hides_date,
            doubts=exam.doubts,
            layers=tuple(copies.values()),
            shown=exam.shown and copies[exam.shown],
            compared=exam.compared and copies[exam.compared],
            brain=exam.brain and exam.brain.frozen_copy(),
            sequence_motions=case.scan.motions,
            manual_moves=exam.manual_moves,
            rulers=exam.rulers,
            arrows=exam.arrows,
            report=exam.report,
            after_surgery=exam.after_surgery,
            drawn_regions=exam.drawn_regions,
            added_series=exam.added_series,
            missing_series=exam.missing_series,
            lesion_numbers=tuple(one for one in numbers if one.exam == exam.key),
        )

    def place_among(self, keys: Sequence[int]) -> int:
        """Return its index among the exams of these keys: after all that came before it."""
        return max((n for n, key in enumerate(keys, 1) if key in self.earlier_keys), default=0)

    def restore_on(self, case: Case, progress: Progress) -> ExamWork:
        """Put the work back on its case, which is prepared as it was."""
        reference = next((one for one in self.layers if one.kind is LayerKind.REFERENCE), None)
        case = replace(case, reference=reference.labels if reference else None)
        opened = OpenCase.from_case(case, keep_roles=self.link.keep_roles)
        return ExamWork(
            replace(opened, reference=reference).with_prepared(self._prepared(case, progress)),
            self.key,
            self.motion,
            replace(self.visit, date=case.exam.date) if self.is_dated_by_images else self.visit,
            self.doubts,
            self.layers,
            self.shown,
            self.compared,
            self.rulers,
            self.brain,
            self.after_surgery if self.has_surgery_answer else case.scan.after_surgery,
            self.manual_moves,
            arrows=self.arrows,
            report=self.report,
            drawn_regions=self.drawn_regions,
            added_series=self.added_series,
            missing_series=self.missing_series,
        )

    def _prepared(self, case: Case, progress: Progress) -> Case:
        keep_roles, roles = self.link.keep_roles, case.scan.images.keys()
        if not keep_roles and not self.sequence_motions.keys() <= roles:
            # Either a file is gone, or the check has given an image a role that was free.
            roles = segmentation.prepare_case(case, progress).scan.images.keys()
        motions = {name: one for name, one in self.sequence_motions.items() if name in roles}
        has_brain = self.brain is not None and self.brain.labels.tissues.any()
        brain = np.asarray(self.brain.labels.tissues, bool) if self.brain and has_brain else None
        return segmentation.restore_preparation(case, motions, brain, keep_roles=keep_roles)


def restore_exams(
    exams: Sequence[SavedExam], progress: Progress, located: Path | None = None
) -> dict[SavedExam, ExamWork]:
    """Open those exams whose images are found, also where the user has `located` them.

    Raises `ImagesNotFound` if none are.
    """
    found, errors = {}, []
    for exam in exams:
        progress.check()
        try:
            case = (exam.link.at(located) if located else exam.link).load(progress)
        except ImagesNotFound as error:
            errors.append(error)
        else:
            found[exam] = exam.restore_on(case, progress)
    if errors and not found:
        raise errors[-1]
    return found
