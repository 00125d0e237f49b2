"""One exam of the viewer's timeline, with all the work on it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from gliomap import segmentation
from gliomap.app.rendering.key_images import Arrow, ReportDraft
from gliomap.app.state.case.drawn_region import DrawnRegion
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.case.stored_paths import MissingPath
from gliomap.app.state.jobs import Job
from gliomap.core.case import Case
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.metrics.diameters import Line
from gliomap.core.metrics.response.visits import Visit
from gliomap.core.progress import Progress


@dataclass(frozen=True, eq=False)
class ExamWork:
    """An exam with the work on it, all on its own grid.

    `key`, `motion`, `visit` and `doubts` are as in `TimelineExam`. `added_series` are the paths
    of series from elsewhere, and `missing_series` those of a workspace that were not found. The
    other fields are those of the same names in `CurrentExamModel`, `SegmentationsModel` and
    `AnnotationsModel`, which hold them while the exam is open.
    """

    opened: OpenCase
    key: int = 0
    motion: Array = field(default_factory=lambda: np.eye(4))
    visit: Visit = field(default_factory=Visit)
    doubts: tuple[str, ...] = ()

    layers: tuple[Layer, ...] = ()
    shown: Layer | None = None
    compared: Layer | None = None
    rulers: tuple[Line, ...] = ()
    brain: Layer | None = None
    after_surgery: bool | None = None
    manual_moves: int = 0
    roles_in_doubt: bool = False
    image_notes: tuple[str, ...] = ()
    image_faults: tuple[str, ...] = ()
    preparation_faults: tuple[str, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    report: ReportDraft = field(default_factory=ReportDraft)
    drawn_regions: tuple[DrawnRegion, ...] = ()
    added_series: tuple[Path, ...] = ()
    missing_series: tuple[MissingPath, ...] = ()

    @classmethod
    def of(cls, opened: OpenCase) -> "ExamWork":
        """Start on an exam: it has its own date and its reference, and nothing is shown."""
        case, reference = opened.case, opened.reference
        return cls(
            opened,
            visit=Visit(case.exam.date),
            layers=(reference,) if reference else (),
            compared=reference,
            after_surgery=case.scan.after_surgery,
        )

    def with_layer(self, layer: Layer) -> "ExamWork":
        """Return it with a layer shown, which is added under a free name if it is new."""
        if layer in self.layers:
            return replace(self, shown=layer)
        layer.name = free_name(layer.name, self.layers)
        compared = self.opened.reference or self.shown
        return replace(self, layers=(*self.layers, layer), shown=layer, compared=compared)

    def replacing(self, old: Layer, new: Layer) -> "ExamWork":
        """Return it with `new` wherever `old` is."""
        return replace(
            self,
            layers=tuple(new if layer is old else layer for layer in self.layers),
            shown=new if self.shown is old else self.shown,
            compared=new if self.compared is old else self.compared,
        )

    def grid_in(self, other: "ExamWork") -> Geometry:
        """Return its grid as it lies in another exam's millimeters."""
        if other.key == self.key:
            return self.opened.geometry
        return self.opened.geometry.moved(self.motion_to(other))

    def motion_to(self, other: "ExamWork") -> Array:
        """Return the transform from its millimeters to another exam's."""
        return np.linalg.solve(other.motion, self.motion)

    @property
    def image_reasons(self) -> tuple[str, ...]:
        """Why to check the images. A corrected brain mask is judged anew only by the next run."""
        is_corrected = self.brain is not None and self.brain.history.position
        return self.image_faults + (() if is_corrected else self.preparation_faults)

    @property
    def holds_manual_work(self) -> bool:
        """Whether it has anything that no setting makes again."""
        drawn = any(one.kind is LayerKind.EDIT or one.diameters for one in self.layers)
        moved = self.manual_moves or (self.brain and self.brain.edited)
        return bool(drawn or moved or any(self.annotations))

    @property
    def annotations(self) -> tuple[object, ...]:
        """Its rulers, arrows, regions and added series, and its report's draft once begun."""
        draft = None if self.report == ReportDraft() else self.report
        series = *self.added_series, *self.missing_series
        return self.rulers, self.arrows, self.drawn_regions, series, draft

    @property
    def entered_visit(self) -> Visit | None:
        """Its visit, if the reader has changed that: the date, the status or the category."""
        return None if self.visit == Visit(self.opened.case.exam.date) else self.visit

    @cached_property
    def shared_grid(self) -> Geometry:
        """Its grid as it lies in the millimeters that the timeline shares."""
        return self.opened.geometry.moved(self.motion)

    def working_case(self, *, to_segment: bool = True) -> Job[Case]:
        """Make a job that gives the case as methods get it: prepared, and as corrected so far.

        What is done in the window afterward does not change the job's result. Unless it is
        `to_segment`, a case that cannot be prepared is given as it is shown.
        """
        prepared = self.opened.prepared if to_segment else self.opened.prepared_if_possible
        mask = self.brain.snapshot() if self.brain and self.brain.edited else None
        after_surgery = self.after_surgery

        def job(progress: Progress) -> Case:
            case = prepared(progress).with_after_surgery(after_surgery)
            return segmentation.with_brain(case, mask.tissues != 0) if mask else case

        return job


def free_name(name: str, layers: tuple[Layer, ...]) -> str:
    """Return `name`, numbered if one of the layers has it already."""
    taken = {layer.name for layer in layers}
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 3))
    return next(one for one in (name, *numbered) if one not in taken)
