"""The geometry of lines over the slices: rulers, diameters, and what a tool is drawing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from gliomap.app.rendering.planes import Indices, Plane
from gliomap.core.geometry.volume import Geometry
from gliomap.core.metrics.diameters import Line


@dataclass(frozen=True)
class UnfinishedPath:
    """A polygon that is being drawn or, if it has a width, a stroke."""

    plane: Plane
    points: tuple[Indices, ...]
    width_mm: float = 0


def lies_in_slice(points: Sequence[Indices], axis: int, index: int) -> bool:
    """Tell whether all points lie within one slice across an array axis."""
    return all(abs(point[axis] - index) <= 0.5 for point in points)


@lru_cache(maxsize=256)  # each frame asks again
def ends_of(line: Line, geometry: Geometry) -> tuple[Indices, Indices]:
    """Return a line's ends in voxel indices."""
    return geometry.to_indices(line.start), geometry.to_indices(line.end)
