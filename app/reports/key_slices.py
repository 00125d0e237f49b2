"""The slices that a case report shows, and their pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from heapq import nlargest

import numpy as np
from PIL import Image

from gliomap.app.rendering.compositing import composite, tissue_overlay
from gliomap.app.rendering.landmarks import head_box
from gliomap.app.rendering.planes import (
    EdgeLetters,
    Plane,
    Slicer,
)
from gliomap.app.rendering.windowing import Window
from gliomap.core import Case, Geometry, LabelMap, Modality, Scan
from gliomap.core.geometry.boxes import bounding_box, box_shape
from gliomap.core.geometry.volume import Array, Point
from gliomap.core.metrics.diameters import Diameters, Exclusion, Line
from gliomap.core.metrics.measurements import Lesion
from gliomap.core.metrics.response.terms import LesionKind

DIAMETER_COLOR, RULER_COLOR = "#ffd23f", "#5fe3b1"
_RING_COLOR = "#d9c8ff"
FOR_TISSUES = (Modality.FLAIR, Modality.T2, Modality.T1C, Modality.T1)
FOR_DIAMETERS = (Modality.T1C, *FOR_TISSUES)
_OPACITY = 0.42  # of the tissues' colors
MIN_SPAN_MM = 70.0  # of a close-up, so that a small lesion is seen with its surroundings
_MAX_DRAWN_LESIONS = 5  # whose diameters are drawn
_HEADROOM = 1.2  # widens the window
_PICTURE_PIXELS = 480  # a side: 200 dots an inch on the page
_IN_SLICE = 0.501  # voxels from a slice's middle: half of one, and a rounding error

NumberedLesion = tuple[int, Lesion]


@dataclass(frozen=True)
class KeySlice:
    """The slice through a point. Without a `span_mm` around it, the whole head with its labels."""

    plane: Plane
    point: Point
    span_mm: float | None = None
    subject: str = ""
    in_flair: bool = False


@dataclass(frozen=True)
class MeasuredLine:
    """A diameter or ruler. Its `ends` are x and y in fractions of a picture, from the top left."""

    ends: Array
    length_mm: float
    color: str


@dataclass(frozen=True)
class SlicePicture:
    """A square picture of a key slice, `span_mm` wide, and what is to be drawn over it."""

    image: Image.Image
    span_mm: float
    letters: EdgeLetters
    sequence: str
    position: str
    subject: str
    lines: Sequence[MeasuredLine]


def choose_slices(
    grid: Geometry, lesions: Sequence[NumberedLesion], rulers: Sequence[Line]
) -> list[KeySlice]:
    """Choose three planes through the largest lesion, then close-ups of what was measured."""
    middle = grid.to_world([(length - 1) / 2 for length in grid.shape])
    center = lesions[0][1].center_mm if lesions else middle
    diameters = [
        _diameter_slice(found, number)
        for rank, (found, number) in enumerate(_largest_diameters(lesions)[:3])
        if found.measurable or found.exclusion is Exclusion.RING or not rank
    ]
    close_ups = [*diameters[:1], *_ruler_slices(grid, rulers), *diameters[1:]]
    if lesions:
        number, largest = lesions[0]
        sides = np.array(box_shape(largest.box)) * grid.spacing
        span = max(1.5 * float(sides.max()), MIN_SPAN_MM)
        # The diameters' close-up is already axial.
        planes = [Plane.CORONAL, Plane.SAGITTAL] if diameters else list(Plane)
        close_ups += [KeySlice(plane, center, span, f"lesion {number}") for plane in planes]
    return [*(KeySlice(plane, center) for plane in Plane), *close_ups[:3]]


def _largest_diameters(lesions: Sequence[NumberedLesion]) -> list[tuple[Diameters, int]]:
    found = ((one, number) for number, lesion in lesions for one in lesion.listed_diameters)
    return nlargest(_MAX_DRAWN_LESIONS, found, key=lambda pair: pair[0].rank)


def _diameter_slice(found: Diameters, number: int) -> KeySlice:
    in_flair = found.kind is LesionKind.NON_ENHANCING
    subject = f"lesion {number}" + (f", {found.exclusion}" if found.exclusion else "")
    return replace(_close_up(found.long, Plane.AXIAL, subject), in_flair=in_flair)


def _close_up(line: Line, plane: Plane, subject: str) -> KeySlice:
    x, y, z = np.mean([line.start, line.end], axis=0).tolist()
    return KeySlice(plane, (x, y, z), max(2.2 * line.length_mm, MIN_SPAN_MM), subject)


def _ruler_slices(grid: Geometry, rulers: Sequence[Line]) -> Iterator[KeySlice]:
    for number, ruler in enumerate(rulers[:3], start=1):
        steps = np.abs(np.subtract(grid.to_indices(ruler.end), grid.to_indices(ruler.start)))
        planes = [plane for plane in Plane if steps[Slicer(grid, plane).axis] < 0.5]
        if planes:
            yield _close_up(ruler, planes[0], f"ruler {number}")


def head_frame(scan: Scan) -> tuple[Array, float]:
    """Find the brain's first and last voxel (2, 3), and the side of a picture that holds it."""
    # Framing the brain also keeps most of the face off the page.
    if scan.brain is not None and scan.brain.any():
        head = np.transpose([(s.start, s.stop - 1) for s in bounding_box(scan.brain)])
    else:
        head = np.array(head_box([*scan.images.values()]))
    return head, 1.14 * float(((head[1] - head[0] + 1) * scan.geometry.spacing).max())


class KeySliceRenderer:
    """Renders key slices with the patient's left on the right. `labels` lie on the scan's grid."""

    def __init__(
        self,
        case: Case,
        labels: LabelMap,
        lesions: Sequence[NumberedLesion],
        rulers: Sequence[Line],
    ) -> None:
        scan, self._has_sequences = case.scan, bool(case.scan.images)
        if not self._has_sequences:
            scan = replace(scan, images={Modality.T1: next(iter(case.other_images.values()))})
        self._scan, self._labels = scan, labels
        self._lines = [(ruler, RULER_COLOR) for ruler in rulers]
        for found, _ in _largest_diameters(lesions):
            color = _RING_COLOR if found.exclusion is Exclusion.RING else DIAMETER_COLOR
            self._lines += [(line, color) for line in found.lines]
        self._window = cache(self._find_window)
        self._head, self._head_mm = head_frame(scan)

    def render(self, key: KeySlice) -> SlicePicture:
        """Render a slice. Nothing outside its frame is kept, since a PDF would keep it too."""
        grid = self._scan.geometry
        slicer, point = Slicer(grid, key.plane), grid.to_indices(key.point)
        through = grid.nearest_voxel(point)
        preferred = FOR_DIAMETERS if key.span_mm and not key.in_flair else FOR_TISSUES
        modality = next(name for name in preferred if name in self._scan.images)
        span = min(key.span_mm or self._head_mm, self._head_mm)
        center = slicer.position(point if span < self._head_mm else self._head.mean(axis=0))
        corner = np.array(center) - span / 2
        extent = (np.array([corner, corner + span]) / slicer.pixel_size).ravel().tolist()

        def framed(pixels: Array, resampling: Image.Resampling) -> Array:
            image = Image.fromarray(np.ascontiguousarray(pixels))
            size = (_PICTURE_PIXELS, _PICTURE_PIXELS)
            return np.asarray(image.transform(size, Image.Transform.EXTENT, extent, resampling))

        gray = self._window(modality).apply(slicer.cut(self._scan.images[modality], through))
        pixels = framed(gray, Image.Resampling.BICUBIC)
        lines = []
        if key.span_mm:
            for line, color in self._lines:
                ends = [grid.to_indices(end) for end in (line.start, line.end)]
                if all(abs(end[slicer.axis] - through[slicer.axis]) <= _IN_SLICE for end in ends):
                    in_frame = (np.array([slicer.position(end) for end in ends]) - corner) / span
                    lines.append(MeasuredLine(in_frame, line.length_mm, color))
        else:
            tissues = framed(slicer.cut(self._labels.tissues, through), Image.Resampling.NEAREST)
            pixels = composite(pixels, tissue_overlay(tissues, _OPACITY))
        number = f"{slicer.slice_index(through) + 1}/{slicer.slice_count}"
        return SlicePicture(
            Image.fromarray(pixels),
            span,
            slicer.letters,
            sequence=modality if self._has_sequences else "",
            position=f"{key.plane.name.lower()} {number}",
            subject=key.subject,
            lines=lines,
        )

    def _find_window(self, modality: Modality) -> Window:
        image, brain = self._scan.images[modality], self._scan.brain
        if brain is None or not brain.any():
            return Window.automatic(image)
        # Fat in the scalp would leave enhancement dim. The headroom keeps it from burning out.
        sparse = np.s_[::2, ::2, ::2]
        window = Window.automatic(np.where(brain[sparse], image[sparse], image[sparse].min()))
        return Window(window.level, _HEADROOM * window.width)
