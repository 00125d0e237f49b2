"""A volume file whose header has been read and found usable."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gliomap.core.errors import InputError
from gliomap.core.volume import Array, Geometry, NiftiForms

MAX_VOXELS = 2**28  # 1024 x 1024 x 256, twice 512 cubed


@dataclass(frozen=True, eq=False)
class StoredVolume:
    """`read` decodes the voxels, shaped as `geometry`, with a fourth axis if `layers` > 1."""

    path: Path
    geometry: Geometry
    read: Callable[[], Array]
    layers: int = 1
    metadata: Mapping[str, str] = field(default_factory=dict)
    forms: NiftiForms | None = None
    qform_geometry: Geometry | None = None  # where the qform disagrees with `geometry`
    is_oriented: bool = True

    @property
    def notes(self) -> list[str]:
        name = self.path.name
        if not self.is_oriented:
            return [f"{name} does not state its orientation: left and right may be swapped."]
        if self.qform_geometry is not None:
            return [f"The qform and sform of {name} disagree; the sform is used."]
        return []

    def require_one_layer(self) -> None:
        if self.layers > 1:
            raise InputError(
                f"{self.path} holds {self.layers} values per voxel (a 4-D or color image). "
                "Save each volume as a 3-D file of its own."
            )


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged or cut off ({cause}). Copy or download it again.")


def not_real_numbers(path: Path) -> InputError:
    return InputError(f"{path} is not a volume of real numbers. Give a grayscale image.")


def checked_geometry(path: Path, shape: Sequence[int], affine: Array) -> Geometry:
    """The grid of the first three axes, refused from the header alone if it is of no use."""
    size = " x ".join(map(str, shape))
    if len(shape) < 3 or min(shape[:3]) < 2 or min(shape) < 1:
        raise InputError(f"{path} is not a 3-D volume: it has {size} voxels. Give a whole scan.")
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"{path} has {size} voxels, more than the limit of {MAX_VOXELS:,}. "
            "Crop it or resample it to larger voxels."
        )
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(
            f"{path} has an affine that is singular or not finite, so its voxels have no position. "
            "Convert it again from its source."
        )
    return Geometry((shape[0], shape[1], shape[2]), np.asarray(affine, np.float64))
