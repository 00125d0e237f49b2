"""Which lesion lies at a place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.metrics.diameters import Diameters

# Diameters are looked up at this many points along each line.
_POINTS_PER_LINE = 40


@dataclass(frozen=True, eq=False)
class LesionVoxels:
    """Voxels of a grid, grouped into lesions.

    Attributes
    ----------
    geometry
        The grid.
    voxels
        Their indices (3, n).
    lesions
        The number of each one's lesion, from 0 up.
    """

    geometry: Geometry
    voxels: Array
    lesions: Array

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        flat = np.ravel_multi_index(tuple(self.voxels), self.geometry.shape)
        order = np.argsort(flat, kind="stable")
        return flat[order], self.lesions[order]

    def at(self, points_mm: Array) -> Array:
        """Find the lesion at each point (n, 3), or -1."""
        if not self.lesions.size:
            return np.full(len(points_mm), -1)
        affine, (flat, lesions) = self.geometry.affine, self._sorted
        indices = np.rint(np.linalg.solve(affine[:3, :3], (points_mm - affine[:3, 3]).T))
        on_grid = ((indices.T >= 0) & (self.geometry.shape > indices.T)).all(axis=1)
        wanted = np.ravel_multi_index(tuple(indices.astype(np.intp)), self.geometry.shape, "clip")
        nearest = np.searchsorted(flat, wanted).clip(max=len(flat) - 1)
        return np.where(on_grid & (flat[nearest] == wanted), lesions[nearest], -1)

    def owner_of(self, diameters: Diameters) -> int | None:
        """Find the lesion that the two lines run through most, if any."""
        points = [np.linspace(line.start, line.end, _POINTS_PER_LINE) for line in diameters.lines]
        crossed = self.at(np.concatenate(points))
        return int(np.bincount(crossed[crossed >= 0]).argmax()) if crossed.max() >= 0 else None
