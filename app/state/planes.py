"""The three planes of a voxel grid, in radiological convention.

A voxel is always given by its indices in the scan's own arrays, whatever their axis order.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from gliomap.core.orientation import Reorientation
from gliomap.core.volume import Array, Geometry

Voxel = tuple[int, int, int]

# An oblique direction gets a further letter for each axis it leans toward by over 15 degrees.
_LETTER_THRESHOLD = np.sin(np.radians(15))


class Plane(Enum):
    """The RAS axes that run across the picture, down it, and through it."""

    AXIAL = (0, 1, 2)
    CORONAL = (0, 2, 1)
    SAGITTAL = (1, 2, 0)


@dataclass(frozen=True)
class EdgeLetters:
    """Where in the patient each edge of a picture points."""

    left: str
    right: str
    top: str
    bottom: str


class Slicer:
    """Cuts the arrays of one grid along its own voxel planes that come closest to a `Plane`.

    Right, anterior and superior are always toward the picture's left or top. Positions in a
    picture are in millimeters from its top left corner.
    """

    def __init__(self, geometry: Geometry, plane: Plane) -> None:
        to_ras = Reorientation.to_ras(geometry)
        self._geometry = geometry
        self._flipped = dict(zip(to_ras.order, to_ras.flipped, strict=True))
        self._across, self._down, self._through = (to_ras.order[axis] for axis in plane.value)
        self.slice_count = geometry.shape[self._through]
        self.pixel_size = (
            float(geometry.spacing[self._across]),
            float(geometry.spacing[self._down]),
        )
        self.size = (
            self.pixel_size[0] * geometry.shape[self._across],
            self.pixel_size[1] * geometry.shape[self._down],
        )

    def cut(self, voxels: Array, through: Voxel) -> Array:
        """A view of the slice that holds a voxel, as (rows, columns) from the top left."""
        rows, columns = (1 if self._flipped[axis] else -1 for axis in (self._down, self._across))
        stack = voxels.transpose(self._through, self._down, self._across)
        return stack[through[self._through], ::rows, ::columns]

    def position(self, voxel: Voxel) -> tuple[float, float]:
        """Where a voxel's center lies in the picture."""
        column, row = (self._on_screen(axis, voxel[axis]) for axis in (self._across, self._down))
        return (column + 0.5) * self.pixel_size[0], (row + 0.5) * self.pixel_size[1]

    def voxel_at(self, x: float, y: float, through: Voxel) -> Voxel:
        """The voxel nearest to a position in the slice that holds `through`."""
        column, row = int(x // self.pixel_size[0]), int(y // self.pixel_size[1])
        voxel = self._moved(through, self._across, self._on_screen(self._across, column))
        return self._moved(voxel, self._down, self._on_screen(self._down, row))

    def slice_index(self, voxel: Voxel) -> int:
        """Counted from 0 toward the right, anterior or superior."""
        return self._in_ras(self._through, voxel[self._through])

    def on_slice(self, voxel: Voxel, slice_index: int) -> Voxel:
        """The same place in the picture, on another slice."""
        return self._moved(voxel, self._through, self._in_ras(self._through, slice_index))

    @property
    def letters(self) -> EdgeLetters:
        left, top = self._ras_direction(self._across), self._ras_direction(self._down)
        return EdgeLetters(_spell(left), _spell(-left), _spell(top), _spell(-top))

    def _ras_direction(self, axis: int) -> Array:
        direction: Array = self._geometry.affine[:3, axis] / self._geometry.spacing[axis]
        return -direction if self._flipped[axis] else direction

    # Both mappings are their own inverses.
    def _in_ras(self, axis: int, index: int) -> int:
        return self._geometry.shape[axis] - 1 - index if self._flipped[axis] else index

    def _on_screen(self, axis: int, index: int) -> int:
        return self._geometry.shape[axis] - 1 - self._in_ras(axis, index)

    def _moved(self, voxel: Voxel, axis: int, index: int) -> Voxel:
        inside = min(max(index, 0), self._geometry.shape[axis] - 1)
        i, j, k = (inside if other == axis else voxel[other] for other in range(3))
        return i, j, k


def _spell(direction: Array) -> str:
    strongest_first = np.argsort(-np.abs(direction))
    return "".join(
        ("RAS" if direction[axis] > 0 else "LPI")[axis]
        for axis in strongest_first
        if abs(direction[axis]) > _LETTER_THRESHOLD
    )
