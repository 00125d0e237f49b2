"""Where voxels lie in the patient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Geometry:
    """A voxel grid: its shape, and the affine from voxel indices to RAS+ millimeters."""

    shape: tuple[int, int, int]
    affine: NDArray[np.float64]

    @property
    def spacing(self) -> NDArray[np.float64]:
        """The length of a voxel along each array axis, in millimeters."""
        lengths: NDArray[np.float64] = np.linalg.norm(self.affine[:3, :3], axis=0)
        return lengths

    @property
    def voxel_volume(self) -> float:
        """In cubic millimeters; the determinant is right for sheared axes too."""
        return float(abs(np.linalg.det(self.affine[:3, :3])))
