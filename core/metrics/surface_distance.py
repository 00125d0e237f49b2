"""The distance between two masks' surfaces."""

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skimage import measure

from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.lattice_distances import PackedSet, lattice_distances
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.metrics.lesion_rules import MISSING_REGION_MM

# Surface Dice counts the area that lies within this distance of the other surface.
TOLERANCE_MM = 1.0
# A neighbor on a 1 mm grid is within the tolerance, however a header rounds its numbers.
_ROUNDING_MM = 1e-4
# The side, in voxels, of the blocks in which one surface element is searched first.
_BLOCK = 3
# In a voxel's shortest edges. Beyond this, dilating takes longer than a k-d tree's search.
_DILATED_STEPS = 24
# The cosine up to which two axes count as perpendicular: headers store them with seven digits.
_RIGHT_ANGLE = 1e-6
# Far more than the rounding of a distance, and far less than anything that is reported.
_EPSILON_MM = 1e-9
_marching_cubes: Any = measure.marching_cubes  # it has no annotations


class SurfaceScores(NamedTuple):
    """The 95th percentile Hausdorff distance in millimeters, and the surface Dice."""

    hd95: float
    surface_dice: float


def compare_surfaces(
    first: NDArray[np.bool_], second: NDArray[np.bool_], grid: Geometry
) -> SurfaceScores:
    """Compute HD95 and surface Dice of two masks whose voxels have the grid's edges.

    HD95 is the larger of the two directed, area-weighted 95th percentiles of distance. Surface
    Dice is the share of both surfaces' area that lies within `TOLERANCE_MM` of the other surface.
    `region_scores.score` gives the source of both.
    """
    if not (first.any() and second.any()):
        missing = first.any() or second.any()
        return SurfaceScores(MISSING_REGION_MM, 0.0) if missing else SurfaceScores(0.0, 1.0)
    box, axes = bounding_box(first | second), grid.affine[:3, :3]
    area_of_pattern = _pattern_areas(axes)
    one, other = (_Surface(mask[box], axes, area_of_pattern) for mask in (first, second))
    hd95 = close_area = 0.0
    for own, target in ((one, other), (other, one)):
        close = target.reaches(own.places, TOLERANCE_MM + _ROUNDING_MM)
        close_area += float(own.areas.sum(where=close))
        hd95 = _directed_hd95(own, target, close, hd95)
    return SurfaceScores(hd95, close_area / float(one.areas.sum() + other.areas.sum()))


class _Surface:
    """The elements of a mask's surface: their flat `places` among the corners, and `areas`."""

    def __init__(self, mask: NDArray[np.bool_], axes: Array, area_of_pattern: Array) -> None:
        patterns = _corner_patterns(mask)
        is_surface = patterns + np.uint8(1) > 1  # neither 0 nor 255
        self.places = np.flatnonzero(is_surface)
        self.areas = area_of_pattern.take(patterns.take(self.places))
        self.axes, self._shape = axes, patterns.shape
        edges = np.linalg.norm(axes, axis=0)
        skew = np.abs(axes.T @ axes / np.outer(edges, edges) - np.eye(3)).max()
        spacing = tuple(edges.tolist())
        self._bits = PackedSet(is_surface, spacing) if skew < _RIGHT_ANGLE else None
        # The distances that `reaches` answers quickly.
        self.radii = lattice_distances(spacing, _DILATED_STEPS * min(spacing) if self._bits else 0)

    def cells(self, places: Array) -> Array:
        """Turn flat places into indices (n, 3)."""
        return np.column_stack(np.unravel_index(places, self._shape))

    @cached_property
    def tree(self) -> Any:
        """A k-d tree of the elements, in millimeters."""
        from scipy.spatial import KDTree

        points = self.cells(self.places) @ self.axes.T
        return KDTree(points, 32, compact_nodes=False, balanced_tree=False)

    def reaches(self, places: Array, radius: float) -> Array:
        """Tell which places are at most `radius` millimeters from the surface."""
        radius += _EPSILON_MM
        if self._bits and radius <= self.radii[-1] + _ROUNDING_MM:
            return self._bits.reaches(places, radius)
        points = self.cells(places) @ self.axes.T
        close: Array = self.tree.query(points, distance_upper_bound=radius)[0] <= radius
        return close


def _directed_hd95(own: _Surface, target: _Surface, close: Array, at_least: float) -> float:
    """Find the distance from `target` within which 95 % of `own` lies, or `at_least` if more.

    The lattice's distances are tried, doubling and then bisecting, on the elements that are still
    in question. `close` marks those within the tolerance.
    """
    places, areas, radii = own.places, own.areas, target.radii
    lacking = 0.95 * areas.sum()  # the area that is still to be covered
    # The answer is above radii[low], and at most radii[high].
    low, high = int(np.searchsorted(radii, at_least - _EPSILON_MM)) - 1, len(radii)
    if (covered := areas.sum(where=close)) < lacking:
        places, areas, lacking = places[~close], areas[~close], lacking - covered
        low = max(low, int(np.searchsorted(radii, TOLERANCE_MM + _ROUNDING_MM)) - 1)
    elif at_least > TOLERANCE_MM + _ROUNDING_MM:
        return at_least
    trial = low + 1 if at_least else min(2 * low + 2, high - 1)
    while high - low > 1:
        inside = target.reaches(places, radii[trial])
        if (covered := areas.sum(where=inside)) >= lacking:
            high, places, areas = trial, places[inside], areas[inside]
        else:
            low, places, areas, lacking = trial, places[~inside], areas[~inside], lacking - covered
        trial = min(2 * low + 2, high - 1) if high == len(radii) else (low + high) // 2
    if high < len(radii):
        return max(float(radii[high]), at_least)
    return _searched_distance(own.cells(places), areas, lacking, target, at_least)


def _searched_distance(
    cells: Array, areas: Array, area: float, target: _Surface, at_least: float
) -> float:
    """Find the distance from `target` within which `area` lies, or `at_least` if that is more.

    One element in each small block is searched. That gives a lower and an upper bound for the
    others, which are searched only if their bounds leave the answer open.
    """
    points, blocks = cells @ target.axes.T, cells.T // _BLOCK
    numbers = np.ravel_multi_index(tuple(blocks), [side.max() + 1 for side in blocks])
    _, samples, sample_of = np.unique(numbers, return_index=True, return_inverse=True)
    found, nearest = target.tree.query(points[samples])
    lower = found[sample_of] - _lengths(points - points[samples][sample_of])
    upper = _lengths(points - target.tree.data[nearest][sample_of])
    if (high := _covering_distance(upper, areas, area)) <= at_least:
        return at_least
    low = _covering_distance(lower, areas, area)
    undecided = (upper >= low - _ROUNDING_MM) & (lower <= high + _ROUNDING_MM) & (lower < upper)
    upper[undecided] = target.tree.query(points[undecided])[0]
    return max(_covering_distance(upper, areas, area), at_least)


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


def _covering_distance(distances: Array, areas: Array, area: float) -> float:
    """Find the least distance within which the elements have `area` together."""
    order = np.argsort(distances)
    return float(distances[order.take(np.searchsorted(np.cumsum(areas[order]), area), mode="clip")])


def _corner_patterns(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Encode each point where eight voxels meet as a byte, one bit for each in the mask.

    The rows are filled up to a multiple of 64, for `PackedSet`.
    """
    x, y, z = mask.shape
    row = z // 64 * 64 + 64
    plane = (y + 1) * row
    # Flat, since that is quicker. The blank that begins a row or a plane also ends the one before.
    bits = np.zeros((x + 2) * plane + row + 1, np.uint8)
    bits[: (x + 1) * plane].reshape(x + 1, y + 1, row)[1:, 1:, 1 : z + 1] = mask
    for step, factor in ((1, 2), (row, 4), (plane, 16)):
        shifted = bits[step:] * np.uint8(factor)
        shifted |= bits[:-step]
        bits = shifted
    return bits.reshape(x + 1, y + 1, row)


def _pattern_areas(axes: Array) -> NDArray[np.float64]:
    """Compute the area of surface in each of the 256 patterns, for voxels with these edges."""
    patterns, triangles = _pattern_triangles()
    a, b, c = np.moveaxis(triangles @ axes.T, 1, 0)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    return np.bincount(patterns, areas, minlength=256).astype(np.float64)


@cache
def _pattern_triangles() -> tuple[Array, Array]:
    """List every triangle of the marching-cubes table, with the pattern that it belongs to."""
    patterns: list[int] = []
    triangles: list[Array] = []
    for pattern in range(1, 255):
        # The classic table cuts off the fewer corners, so a pattern and its inverse are alike.
        fewer = pattern if pattern.bit_count() <= 4 else 255 - pattern
        cube = np.unpackbits(np.uint8(fewer), bitorder="little").reshape(2, 2, 2)
        vertices, faces, *_ = _marching_cubes(cube, 0.5, method="lorensen")
        patterns += [pattern] * len(faces)
        triangles.append(vertices[faces])
    return np.array(patterns), np.concatenate(triangles).astype(np.float64)
