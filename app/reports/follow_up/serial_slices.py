"""Pictures of one plane of the patient at several dates, and of what changed in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage

from gliomap.app.rendering.compositing import color_table, composite
from gliomap.app.rendering.palette import GROWTH_COLORS, REGION_COLORS
from gliomap.app.rendering.planes import Plane, Slicer
from gliomap.app.rendering.windowing import Window
from gliomap.app.reports.key_slices import (
    DIAMETER_COLOR,
    FOR_DIAMETERS,
    FOR_TISSUES,
    MeasuredLine,
    SlicePicture,
)
from gliomap.core import Geometry, Modality, Region
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.volume import Array, Point
from gliomap.core.metrics.agreement import difference
from gliomap.core.metrics.diameters import Diameters
from gliomap.core.metrics.response.terms import LesionKind
from gliomap.core.tissues import REGION_TISSUES
from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair
from gliomap.segmentation.follow_up.evidence.scaled_sequences import ScaledSequence
from gliomap.segmentation.follow_up.findings_over_time import FollowedLesion
from gliomap.segmentation.follow_up.timeline import TimelineExam

REGION_OF_KIND = {LesionKind.ENHANCING: Region.ENHANCING, LesionKind.NON_ENHANCING: Region.WHOLE}
RING_COLOR = "#7fd4ff"

_SEQUENCES = {LesionKind.ENHANCING: FOR_DIAMETERS, LesionKind.NON_ENHANCING: FOR_TISSUES}
_PIXELS = 360  # a side: 200 dots an inch in the largest picture
_NEAR_MM = 2.0  # diameters this near a plane are drawn in it, as the lesion is much the same there
# On the scale where fluid is 0 and the brain's median 1.
_BLACK, _LEAST_WHITE, _WHITE_PERCENTILE = -0.4, 2.0, 99.7
_HEADROOM = 1.1  # keeps enhancement from burning out
_SUBTRACTION_WINDOW = Window(0, 2)
_CHANGE_OPACITY = 0.6
_OUTLINE_COLOR = REGION_COLORS[Region.CORE]  # which no diameter has


@dataclass(frozen=True, eq=False)
class SerialSlice:
    """A square, `span_mm` wide, in an axial plane of one exam, which any exam can be cut along."""

    exam: TimelineExam
    grid: Geometry
    span_mm: float

    @classmethod
    def through(cls, exam: TimelineExam, center: Point, span_mm: float) -> "SerialSlice":
        """Center one on a point in the exam's millimeters."""
        own = exam.case.scan.geometry
        # Made orthonormal, since the grid may be sheared.
        axes, steps = np.linalg.qr(Reorientation.to_ras(own).geometry(own).affine[:3, :3])
        affine = np.eye(4)
        affine[:3, :3] = axes * np.sign(steps.diagonal()) * span_mm / _PIXELS
        affine[:3, 3] = center - affine[:3, :2].sum(axis=1) * (_PIXELS - 1) / 2
        return cls(exam, Geometry((_PIXELS, _PIXELS, 1), affine, own.is_oriented), span_mm)

    def holds(self, exam: TimelineExam, diameters: Diameters) -> bool:
        """Check whether an exam's diameters lie in this plane, or nearly."""
        height = self._grid_in(exam).to_indices(diameters.long.middle)[2] * self.grid.spacing[2]
        return bool(abs(height) <= max(_NEAR_MM, diameters.slice_thickness_mm / 2))

    def window(self, exams: Sequence[TimelineExam], kind: LesionKind) -> Window:
        """Find one window for all dates, so that a change of brightness is the patient's."""
        white = _LEAST_WHITE
        for exam in exams:
            image, scan = self._image(exam, kind), exam.case.scan
            if scan.brain is not None:  # fat in the scalp would leave enhancement dim
                image = image * self._cut(align(scan.brain, scan.geometry, self._grid_in(exam)))
            white = max(white, _HEADROOM * float(np.percentile(image, _WHITE_PERCENTILE)))
        return Window((white + _BLACK) / 2, white - _BLACK)

    def picture(
        self, exam: TimelineExam, kind: LesionKind, window: Window, lesion: FollowedLesion | None
    ) -> SlicePicture:
        """Show an exam with its outlines, and those diameters of a lesion that lie in the plane."""
        inside = np.isin(self._tissues(exam), REGION_TISSUES[REGION_OF_KIND[kind]])
        edge = ndimage.binary_dilation(inside, iterations=2) & ~inside
        overlay = color_table({1: _OUTLINE_COLOR}, 1).take(edge.astype(np.uint8), axis=0)
        pixels = composite(window.apply(self._image(exam, kind)), overlay)
        lines = []
        if lesion and (found := shown_diameters(lesion)) and self.holds(exam, found):
            grid, color = self._grid_in(exam), DIAMETER_COLOR
            if found is lesion.outer_diameters:
                color = RING_COLOR
            for line in (found.long, found.short):
                ends = [self._slicer.position(grid.to_indices(e)) for e in (line.start, line.end)]
                lines.append(MeasuredLine(np.array(ends) / self.span_mm, line.length_mm, color))
        return replace(self._framed(pixels, _sequence(exam, kind)), lines=lines)

    def change_map(self, earlier: TimelineExam, kind: LesionKind) -> SlicePicture:
        """Color what has grown and what has shrunk since an earlier exam, over this one."""
        codes = difference(self._tissues(self.exam), self._tissues(earlier), REGION_OF_KIND[kind])
        gray = self.window([self.exam], kind).apply(self._image(self.exam, kind))
        overlay = color_table(GROWTH_COLORS, _CHANGE_OPACITY).take(codes, axis=0)
        return self._framed(composite(gray, overlay), _sequence(self.exam, kind))

    def subtraction(self, earlier: TimelineExam, kind: LesionKind) -> SlicePicture | None:
        """Subtract an earlier exam from this one; None if they share no sequence."""
        pair = ExamPair.of(earlier.case.scan, self.exam.case.scan, earlier.motion_to(self.exam))
        modality = next((one for one in _SEQUENCES[kind] if one in pair.sequences), None)
        if modality is None:
            return None
        change = pair.subtraction(modality)
        values = self._cut(align(change.voxels, change.geometry, self.grid, smooth=True))
        return self._framed(_SUBTRACTION_WINDOW.apply(values), modality)

    @property
    def _slicer(self) -> Slicer:
        return Slicer(self.grid, Plane.AXIAL)

    def _grid_in(self, exam: TimelineExam) -> Geometry:
        return self.grid.moved(self.exam.motion_to(exam))

    def _cut(self, voxels: Array) -> Array:
        return self._slicer.cut(voxels, (0, 0, 0))

    def _tissues(self, exam: TimelineExam) -> Array:
        return self._cut(align(exam.labels.tissues, exam.labels.geometry, self._grid_in(exam)))

    def _image(self, exam: TimelineExam, kind: LesionKind) -> Array:
        sequence = ScaledSequence.of(exam.case.scan, _sequence(exam, kind))
        values, imaged = sequence.on_grid(self._grid_in(exam))
        return self._cut(np.where(imaged, values, _BLACK))

    def _framed(self, pixels: Array, sequence: Modality) -> SlicePicture:
        image, letters = Image.fromarray(pixels), self._slicer.letters
        return SlicePicture(image, self.span_mm, letters, sequence, "", "", ())


def shown_diameters(lesion: FollowedLesion) -> Diameters | None:
    """Return the diameters to draw: those that count, or else a ring's outer ones."""
    solid = lesion.diameters
    return solid if solid and solid.measurable else lesion.outer_diameters or solid


def _sequence(exam: TimelineExam, kind: LesionKind) -> Modality:
    return next(one for one in _SEQUENCES[kind] if one in exam.case.scan.images)
