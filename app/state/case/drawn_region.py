"""A circle or polygon in one slice, in which a series is measured."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gliomap.core.geometry.volume import Array, Geometry, Point
from gliomap.core.metrics.series_statistics import MeasuredPart
from gliomap.segmentation.editing.polygon import polygon

MAX_REGIONS = 100  # of one exam
_CIRCLE_CORNERS = 120  # which stay within 0.04 % of the radius


@dataclass(frozen=True)
class DrawnRegion:
    """A polygon's corners, or a circle's center and a point on it, in RAS+ millimeters.

    `axis` is the array axis of the exam's grid across which its slice lies.
    """

    axis: int
    points: tuple[Point, ...]
    is_circle: bool = False

    def moved(self, shift_mm: Array) -> "DrawnRegion":
        """Return it shifted."""
        points = tuple((x, y, z) for x, y, z in (self.points + shift_mm).tolist())
        return DrawnRegion(self.axis, points, self.is_circle)

    def voxels(self, grid: Geometry) -> Array:
        """Return the indices (3, n) of the voxels whose centers lie inside."""
        inside = polygon(grid, outline_of(self, grid, grid), self.axis)
        return np.add(np.nonzero(inside.mask), [[side.start] for side in inside.box])


@lru_cache(maxsize=64)  # each frame asks again
def outline_of(region: DrawnRegion, own: Geometry, grid: Geometry) -> Array:
    """Return the corners (n, 3) of a region that was drawn on `own`, in the indices of `grid`."""
    points = np.array(region.points)
    if region.is_circle:
        normal = np.linalg.inv(own.affine)[region.axis, :3]
        radius = points[1] - points[0]
        across = np.cross(normal / np.linalg.norm(normal), radius)
        angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)[:, None]
        points = points[0] + np.cos(angles) * radius + np.sin(angles) * across
    return np.linalg.solve(grid.affine[:3, :3], (points - grid.affine[:3, 3]).T).T


def drawn_parts(regions: tuple[DrawnRegion, ...], grid: Geometry) -> list[MeasuredPart]:
    """Name the regions by their numbers, and find their voxels."""
    numbered = enumerate(regions, 1)
    return [MeasuredPart(f"region {n}", None, one.voxels(grid), grid) for n, one in numbered]
