"""Voxel grids and volumes: where voxels lie in the patient."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Box = tuple[slice, ...]
Voxel = tuple[int, int, int]
Point = tuple[float, float, float]
# The NIfTI header fields that place a grid (qform, sform, their codes, the unit), as stored.
NiftiForms = Mapping[str, Array]

# Headers round their numbers: grids that agree to this fraction of a voxel are the same.
GRID_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class Geometry:
    """A voxel grid and its place in the patient.

    Attributes
    ----------
    shape
        The number of voxels along each array axis.
    affine
        The 4 x 4 transform from voxel indices to RAS+ millimeters, as in nibabel.
    is_oriented
        False if the file states no orientation, so that the affine's directions are a guess.
    forms
        The qform and sform of the NIfTI header that gave this very grid, for labels to copy.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry
    >>> grid = Geometry((240, 240, 30), np.diag([1.0, 1.0, 5.0, 1.0]))
    >>> grid.spacing.tolist()
    [1.0, 1.0, 5.0]
    >>> grid.cropped(np.s_[10:20, 0:240, 2:4]).affine[:3, 3].tolist()
    [10.0, 0.0, 10.0]
    """

    shape: tuple[int, int, int]
    affine: NDArray[np.float64]
    is_oriented: bool = True
    forms: NiftiForms | None = field(default=None, repr=False)

    @property
    def summary(self) -> str:
        """The number and the size of the voxels, in words."""
        return "{} x {} x {} voxels of {:.3g} x {:.3g} x {:.3g} mm".format(
            *self.shape, *self.spacing
        )

    @property
    def spacing(self) -> NDArray[np.float64]:
        """The length of a voxel along each array axis, in millimeters."""
        lengths: NDArray[np.float64] = np.linalg.norm(self.affine[:3, :3], axis=0)
        return lengths

    @property
    def voxel_volume(self) -> float:
        """The volume of a voxel in cubic millimeters, for sheared axes too."""
        return float(abs(np.linalg.det(self.affine[:3, :3])))

    @property
    def voxel_count(self) -> int:
        """The number of voxels in the grid."""
        return self.shape[0] * self.shape[1] * self.shape[2]

    @property
    def corners(self) -> NDArray[np.float64]:
        """The homogeneous indices of the eight corner voxels, one per column."""
        return np.array([*product(*((0, length - 1) for length in self.shape), [1])], float).T

    def to_world(self, indices: Sequence[float]) -> Point:
        """Convert voxel indices, which may be fractional, to RAS+ millimeters."""
        x, y, z = (self.affine @ (*indices, 1))[:3].tolist()
        return x, y, z

    def to_indices(self, point: Sequence[float]) -> Point:
        """Convert RAS+ millimeters to fractional voxel indices."""
        i, j, k = np.linalg.solve(self.affine, (*point, 1))[:3].tolist()
        return i, j, k

    def nearest_voxel(self, indices: Sequence[float]) -> Voxel:
        """Round fractional indices, halves upward, and clip them to the grid."""
        i, j, k = (
            min(max(math.floor(index + 0.5), 0), length - 1)
            for index, length in zip(indices, self.shape, strict=True)
        )
        return i, j, k

    def index_map(self, other: "Geometry") -> NDArray[np.float64]:
        """Return the affine from this grid's voxel indices to the other's."""
        return np.asarray(np.linalg.solve(other.affine, self.affine), np.float64)

    def matches(self, other: "Geometry") -> bool:
        """Return whether equal indices mean the same place on both grids."""
        drift = self.index_map(other) @ self.corners - self.corners
        return self.shape == other.shape and bool(np.abs(drift).max() < GRID_TOLERANCE)

    def cropped(self, box: Box) -> "Geometry":
        """Return the grid of a box of indices, which may reach beyond this grid."""
        shift = np.eye(4)
        shift[:3, 3] = [side.start for side in box]
        x, y, z = (side.stop - side.start for side in box)
        return Geometry((x, y, z), self.affine @ shift, self.is_oriented)

    def moved(self, motion: NDArray[np.float64]) -> "Geometry":
        """Return the grid after a 4 x 4 transform of RAS+ millimeters."""
        return Geometry(self.shape, motion @ self.affine, self.is_oriented)


@dataclass(frozen=True, eq=False)
class Volume:
    """An array of voxels with its grid."""

    voxels: Array
    geometry: Geometry
