"""The pictures of a case report's key images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from PIL import Image

from gliomap.app.rendering.compositing import color_table, composite
from gliomap.app.rendering.key_images import Arrow, KeyImage, LabelStyle
from gliomap.app.rendering.landmarks import head_box
from gliomap.app.rendering.planes import EdgeLetters, Slicer
from gliomap.app.rendering.slabs import Projection, project, slab_around
from gliomap.app.rendering.windowing import Window
from gliomap.core import Case, Geometry, InputError, LabelMap, Modality, Scan
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Point
from gliomap.core.metrics.diameters import Diameters, Exclusion, Line
from gliomap.core.tissues import TISSUE_COLORS

DIAMETER_COLOR, RULER_COLOR = "#ffd23f", "#5fe3b1"
_RING_COLOR = "#d9c8ff"
FOR_TISSUES = (Modality.FLAIR, Modality.T2, Modality.T1C, Modality.T1)
FOR_DIAMETERS = (Modality.T1C, *FOR_TISSUES)
MIN_SPAN_MM = 70.0  # of a close-up, so that a small lesion is seen with its surroundings
_PICTURE_PIXELS = 480  # a side: 200 dots an inch on the page
_IN_SLICE = 0.501  # voxels from a slice's middle: half of one, and a rounding error

# By an image's name, what its slabs are taken from. A series with thinner slices than the scan's
# has details between those, which its resampled image lacks.
SlabSources = Mapping[str, Mapping[Projection, Array]]


@dataclass(frozen=True)
class MeasuredLine:
    """A diameter or ruler. Its `ends` are x and y in fractions of a picture, from the top left."""

    ends: Array
    length_mm: float
    color: str
    remark: str = ""


@dataclass(frozen=True)
class PicturedArrow:
    """An arrow's tip and tail, given as the `ends` of a `MeasuredLine` are, and its text."""

    ends: Array
    text: str


@dataclass(frozen=True)
class SlicePicture:
    """A square picture of a slice, `span_mm` wide, and what is to be drawn over it."""

    image: Image.Image
    span_mm: float
    letters: EdgeLetters
    sequence: str
    position: str
    subject: str
    lines: Sequence[MeasuredLine]
    arrows: Sequence[PicturedArrow] = ()


def head_frame(scan: Scan) -> tuple[Array, float]:
    """Find the brain's first and last voxel (2, 3), and the side of a picture that holds it."""
    # Framing the brain also keeps most of the face off the page.
    if scan.brain is not None and scan.brain.any():
        head = np.transpose([(s.start, s.stop - 1) for s in bounding_box(scan.brain)])
    else:
        head = np.array(head_box([*scan.images.values()]))
    return head, 1.14 * float(((head[1] - head[0] + 1) * scan.geometry.spacing).max())


class SliceFrame:
    """The square that a key image takes of its slice. `head` is what `head_frame` returns."""

    def __init__(self, key: KeyImage, grid: Geometry, head: tuple[Array, float]) -> None:
        self._grid, self.slicer = grid, Slicer(grid, key.plane)
        (corners, head_mm), point = head, grid.to_indices(key.center_mm)
        self.through = grid.nearest_voxel(point)
        self.is_in_scan = abs(point[self.slicer.axis] - self.through[self.slicer.axis]) <= _IN_SLICE
        self.span_mm = min(key.span_mm or head_mm, head_mm)
        center = self.slicer.position(point if self.span_mm < head_mm else corners.mean(axis=0))
        self._corner = np.array(center) - self.span_mm / 2

    def cut(self, voxels: Array) -> Array:
        """Return the whole slice of a volume."""
        return self.slicer.cut(voxels, self.through)

    def resample(self, pixels: Array, resampling: Image.Resampling) -> Array:
        """Take the picture from a slice. Nothing outside is kept, since a PDF would keep it too."""
        corners = np.array([self._corner, self._corner + self.span_mm])
        extent = (corners / self.slicer.pixel_size).ravel().tolist()
        image, size = Image.fromarray(np.ascontiguousarray(pixels)), (_PICTURE_PIXELS,) * 2
        return np.asarray(image.transform(size, Image.Transform.EXTENT, extent, resampling))

    def locate(self, line: Line, *needed: Point) -> Array | None:
        """Return a line's ends in the picture, if it lies in the slice and these points show."""
        points = [self._grid.to_indices(point) for point in (line.start, line.end, *needed)]
        axis = self.slicer.axis
        if any(abs(point[axis] - self.through[axis]) > _IN_SLICE for point in points):
            return None
        places: Array = ([*map(self.slicer.position, points)] - self._corner) / self.span_mm
        return places[:2] if (np.abs(places[2:] - 0.5) <= 0.5).all() else None


class KeySliceRenderer:
    """Renders key images with the patient's left on the right. `labels` lie on the scan's grid."""

    def __init__(
        self,
        case: Case,
        labels: LabelMap,
        diameters: Sequence[Diameters],
        rulers: Sequence[Line],
        arrows: Sequence[Arrow],
        to_project: SlabSources,
    ) -> None:
        scan = case.scan
        # An image of no known sequence goes unnamed, since its name is its file's.
        unnamed = {} if scan.images else {"": next(iter(case.other_images.values()))}
        self._images = {
            **unnamed,
            **case.other_images,
            **{str(n): v for n, v in scan.images.items()},
        }
        self._scan = replace(scan, images={Modality.T1: unnamed[""]}) if unnamed else scan
        self._labels, self._arrows, self._to_project = labels, arrows, to_project
        self._rulers = [(ruler, RULER_COLOR, "") for ruler in rulers]
        self._diameters = [
            (
                line,
                _RING_COLOR if found.exclusion is Exclusion.RING else DIAMETER_COLOR,
                found.remark,
            )
            for found in diameters
            for line in found.lines
        ]
        self._window, self._head = cache(self._find_window), head_frame(self._scan)

    def frame(self, key: KeyImage) -> SliceFrame:
        """Return the square that a key image shows."""
        return SliceFrame(key, self._scan.geometry, self._head)

    def preferred(self, sequences: Sequence[Modality]) -> str:
        """Name the first of these sequences that the case has."""
        return next((str(name) for name in sequences if name in self._images), "")

    def render(self, key: KeyImage, subject: str = "", *, annotated: bool = True) -> SlicePicture:
        """Render a key image. Unless it is `annotated`, rulers and arrows are left out."""
        name, frame = key.sequence or self.preferred(FOR_TISSUES), self.frame(key)
        if name not in self._images:
            raise InputError(
                f"A key image shows {name}, which the case does not have. Remove it, or choose "
                f"one of: {', '.join(filter(None, self._images))}."
            )
        slicer, window, title = frame.slicer, key.window or self._window(name), name
        values = frame.cut(self._images[name])
        if key.projection:
            slab = slab_around(slicer, frame.through, key.slab_mm)
            projection = Projection(key.projection)
            source = self._to_project.get(name, {}).get(projection, self._images[name])
            values = project(source, slicer, slab, projection)
            title = f"{name} {key.projection} {len(slab) * slicer.thickness:.3g} mm"
        gray = window.apply(np.nan_to_num(values, nan=window.ends[0]))  # a series may end short
        pixels = frame.resample(gray, Image.Resampling.BICUBIC)
        if key.labels != LabelStyle.NONE:
            tissues = frame.resample(frame.cut(self._labels.tissues), Image.Resampling.NEAREST)
            pixels = composite(pixels, _overlay(tissues, key))
        lines = [
            MeasuredLine(ends, line.length_mm, color, "" if remark == name else remark)
            for line, color, remark in (*self._diameters * key.diameters, *self._rulers * annotated)
            if (ends := frame.locate(line, line.middle)) is not None
        ]
        arrows = [
            PicturedArrow(ends, arrow.text)
            for arrow in (self._arrows if annotated else ())
            if (ends := frame.locate(arrow.line, arrow.tip)) is not None
        ]
        number = f"{slicer.slice_index(frame.through) + 1}/{slicer.slice_count}"
        position = f"{key.plane.name.lower()} {number}"
        image = Image.fromarray(pixels)
        return SlicePicture(
            image, frame.span_mm, slicer.letters, title, position, subject, lines, arrows
        )

    def _find_window(self, name: str) -> Window:
        return Window.automatic(np.nan_to_num(self._images[name]))


def _overlay(tissues: Array, key: KeyImage) -> Array:
    """Color a picture of `Tissue` values as RGBA pixels: all of each tissue, or only its edge."""
    colors = {int(t): color for t, color in TISSUE_COLORS.items() if t not in key.hidden_tissues}
    if key.labels == LabelStyle.FILLED:
        return color_table(colors, key.opacity).take(tissues, axis=0)
    edges = np.zeros_like(tissues)
    # Edema first: where two tissues meet, the inner one's line shows.
    for value in colors:
        mask = tissues == value
        across, down = mask[:, 1:] != mask[:, :-1], mask[1:] != mask[:-1]
        edges[:, 1:][across] = edges[:, :-1][across] = value
        edges[1:][down] = edges[:-1][down] = value
    return color_table(colors, 1).take(edges, axis=0)
