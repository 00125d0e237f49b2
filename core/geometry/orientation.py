"""Reordering a grid's axes without resampling."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from gliomap.core.geometry.volume import Array, Geometry


@dataclass(frozen=True)
class Reorientation:
    """A permutation and flip of array axes. It makes views, never copies.

    New axis `i` is old axis `order[i]`, reversed where `flipped[i]`.
    """

    order: tuple[int, ...]
    flipped: tuple[bool, ...]

    @classmethod
    def to_ras(cls, geometry: Geometry) -> "Reorientation":
        """Find the reorientation that comes closest to right, anterior, superior."""
        cosines = geometry.affine[:3, :3] / geometry.spacing
        order = max(permutations(range(3)), key=lambda axes: np.abs(cosines[:, axes]).trace())
        return cls(order, tuple(bool(cosines[new, old] < 0) for new, old in enumerate(order)))

    def apply(self, voxels: Array) -> Array:
        """View the voxels in the new orientation."""
        return voxels.transpose(self.order)[self._steps]

    def undo(self, voxels: Array) -> Array:
        """View reoriented voxels in their old orientation."""
        return voxels[self._steps].transpose(np.argsort(self.order))

    def geometry(self, source: Geometry) -> Geometry:
        """Return the grid of the arrays that `apply` returns."""
        new_to_old = np.diag([0.0, 0.0, 0.0, 1.0])
        for new, (old, flipped) in enumerate(zip(self.order, self.flipped, strict=True)):
            new_to_old[old, new] = -1 if flipped else 1
            new_to_old[old, 3] = source.shape[old] - 1 if flipped else 0
        x, y, z = (source.shape[old] for old in self.order)
        return Geometry((x, y, z), source.affine @ new_to_old, source.is_oriented)

    @property
    def _steps(self) -> tuple[slice, ...]:
        return tuple(slice(None, None, -1 if flipped else 1) for flipped in self.flipped)
