"""Projecting a slab of slices onto one picture."""

from enum import StrEnum

import numpy as np

from gliomap.app.rendering.planes import Slicer
from gliomap.core.geometry.volume import Array, Voxel


class Projection(StrEnum):
    """Which value of a slab a pixel takes: the highest or the lowest."""

    MAXIMUM = "MIP"
    MINIMUM = "MinIP"

    @property
    def choose(self) -> np.ufunc:
        """Picks one of two values, and NaN only if both are."""
        return np.fmax if self is Projection.MAXIMUM else np.fmin


def slab_around(slicer: Slicer, voxel: Voxel, thickness_mm: float) -> range:
    """Return the array indices of the slices in a slab. It is cut short at the grid's ends."""
    count = max(1, round(thickness_mm / slicer.thickness))
    first = slicer.slice_index(voxel) - count // 2
    low, high = sorted(slicer.on_slice(voxel, at)[slicer.axis] for at in (first, first + count - 1))
    return range(low, high + 1)


def project(voxels: Array, slicer: Slicer, slab: range, projection: Projection) -> Array:
    """Project an array's slab, laid out as `Slicer.cut` lays out a slice."""
    # Turned and flipped only afterward, which is many times faster.
    part = voxels[(slice(None),) * slicer.axis + (slice(slab.start, slab.stop),)]
    flat = part if len(slab) == 1 else projection.choose.reduce(part, slicer.axis, keepdims=True)
    return np.ascontiguousarray(slicer.cut(flat, (0, 0, 0)))
