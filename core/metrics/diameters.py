"""RANO's two perpendicular diameters of a lesion."""

import math
from dataclasses import dataclass
from enum import StrEnum
from itertools import repeat

import numpy as np

from gliomap.core.geometry.volume import Array, Geometry, Point
from gliomap.core.metrics.chords import Outlines, longest_chord_pairs
from gliomap.core.metrics.grouped_arrays import argmax_per_group, as_tuples
from gliomap.core.metrics.response.terms import LesionKind

# RANO's least diameter of a measurable lesion.
SMALLEST_MEASURABLE_MM = 10.0
# A slice with less than this share of the lesion's largest area is not searched.
_LEAST_AREA_SHARE = 0.4
# The others are searched coarsely: in this many directions, with lines this many pixels apart.
_COARSE_DIRECTIONS = 12
_COARSE_GAP_PIXELS = 0.7
# A lesion's best slices are searched again: in this many directions for each millimeter of the long
# diameter, with lines at most this far apart.
_FINE_SLICES = 4
_FINE_DIRECTIONS_PER_MM = 1.5
_FINE_GAP_MM = 0.5


@dataclass(frozen=True, slots=True)
class Line:
    """A line segment between two points in RAS+ millimeters."""

    start: Point
    end: Point

    @property
    def length_mm(self) -> float:
        """The distance between the ends."""
        return math.dist(self.start, self.end)

    @property
    def middle(self) -> Point:
        """The point halfway between the ends."""
        x, y, z = ((one + other) / 2 for one, other in zip(self.start, self.end, strict=True))
        return x, y, z


class Exclusion(StrEnum):
    """Why diameters are not measurable, however long they are. Files store the values."""

    ONE_SLICE = "one slice"
    THIN_WALL = "thin wall"
    RING = "ring"


@dataclass(frozen=True, slots=True)
class Diameters:
    """A lesion's two perpendicular diameters in one axial slice.

    Attributes
    ----------
    long, short
        The longer and the shorter. Of all such pairs in the tumor they have the largest product.
    slice_thickness_mm
        The thickness by which the lesion is judged measurable.
    kind
        Whether they span enhancing tumor, or the whole tumor as FLAIR shows it.
    exclusion
        What keeps them from being measurable, besides their lengths.
    """

    long: Line
    short: Line
    slice_thickness_mm: float
    kind: LesionKind = LesionKind.ENHANCING
    exclusion: Exclusion | None = None

    @property
    def measurable(self) -> bool:
        """Whether both reach 10 mm and twice the slice thickness, and nothing excludes them."""
        shorter = round(min(self.long.length_mm, self.short.length_mm), 1)
        return not self.exclusion and shorter >= least_measurable_mm(self.slice_thickness_mm)

    @property
    def product_mm2(self) -> float:
        """The product of the two lengths."""
        return self.long.length_mm * self.short.length_mm

    @property
    def lines(self) -> tuple[Line, Line]:
        """The long and the short one."""
        return self.long, self.short

    @property
    def remark(self) -> str:
        """What sets them apart from those of solid enhancement, in a word or two; or nothing."""
        return "FLAIR" if self.kind is LesionKind.NON_ENHANCING else str(self.exclusion or "")

    @property
    def rank(self) -> tuple[bool, float]:
        """A sort key that is higher for the better target: measurable, then of larger product."""
        return self.measurable, self.product_mm2


def least_measurable_mm(slice_thickness_mm: float) -> float:
    """Return the least diameter that is measurable in slices of this thickness."""
    return round(max(SMALLEST_MEASURABLE_MM, 2 * slice_thickness_mm), 1)


def find_diameters(
    indices: Array, lesions: Array, grid: Geometry, thickness: float, kind: LesionKind
) -> dict[int, Diameters]:
    """Find each lesion's diameters within its voxels (3, n) of a grid in RAS order.

    They are the perpendicular lines in one axial slice that stay within those voxels, meet, and
    have the largest product. A measurable slice is taken first.
    """
    if not lesions.size:
        return {}
    # The columns of `frame` are orthonormal, and the first two span a slice.
    frame, steps = np.linalg.qr(grid.affine[:3, :3])
    frame, steps = frame * np.sign(steps.diagonal()), steps * np.sign(steps.diagonal())[:, None]

    # A shape is the section of one lesion, its owner, by one slice. It is traced from its own
    # corner, which gives one result whatever else is labeled.
    keys = lesions * grid.shape[2] + indices[2]
    sections, areas = np.unique(keys, return_counts=True)
    largest = np.zeros(lesions.max() + 1, np.intp)
    np.maximum.at(largest, sections // grid.shape[2], areas)
    sections = sections[areas >= _LEAST_AREA_SHARE * largest[sections // grid.shape[2]]]
    searched = np.isin(keys, sections)
    indices, shapes = indices[:, searched], np.searchsorted(sections, keys[searched])
    owners, slices = np.divmod(sections, grid.shape[2])
    corners = np.full((2, len(sections)), max(grid.shape))
    for corner, along in zip(corners, indices, strict=False):
        np.minimum.at(corner, shapes, along)
    outlines = Outlines.trace(shapes, indices[:2] - corners[:, shapes], (1, 1j) @ steps[:2, :2])
    chosen, chords = _search_slices(outlines, owners, float(np.abs(steps.diagonal()[:2]).min()))

    lengths = np.abs(chords[:, 1] - chords[:, 0])
    chords = np.where(lengths[0] < lengths[1], chords[::-1], chords)
    products = lengths.prod(axis=0).round(3)
    measurable = lengths.min(axis=0).round(1) >= least_measurable_mm(thickness)
    best = argmax_per_group(owners[chosen], products + measurable * (products.max() + 1))
    chosen, chords = chosen[best], chords[..., best, None]

    origins = (grid.affine[:3] @ [*corners[:, chosen], slices[chosen], np.ones(len(chosen))]).T
    points = origins + chords.real * frame[:, 0] + chords.imag * frame[:, 1]
    long, short = (map(Line, as_tuples(starts.T), as_tuples(ends.T)) for starts, ends in points)
    found = map(Diameters, long, short, repeat(thickness), repeat(kind))
    return dict(zip(owners[chosen].tolist(), found, strict=True))


def _search_slices(outlines: Outlines, owners: Array, pixel_mm: float) -> tuple[Array, Array]:
    """Choose the shapes that may hold their lesion's largest product, and find their chords."""
    shapes = np.arange(len(owners))
    gaps = np.full(len(shapes), _COARSE_GAP_PIXELS * pixel_mm)
    coarse = longest_chord_pairs(outlines, shapes, np.full(len(shapes), _COARSE_DIRECTIONS), gaps)
    long, short = np.abs(coarse[:, 1] - coarse[:, 0])
    ranked = np.lexsort((-(long * short).round(3), owners))
    chosen = ranked[shapes - np.searchsorted(owners, owners) < _FINE_SLICES]
    directions = 4 * np.ceil(long[chosen] * _FINE_DIRECTIONS_PER_MM / 4).astype(np.intp)
    return chosen, longest_chord_pairs(
        outlines, chosen, directions, gaps[chosen].clip(max=_FINE_GAP_MM)
    )
