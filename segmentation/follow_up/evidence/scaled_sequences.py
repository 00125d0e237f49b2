"""A scan's sequences on a scale that all exams share: fluid is 0, and the brain's median 1."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.alignment import align, covering_box
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.geometry.voxels import background_value
from gliomap.segmentation.imaging.coarse_image import coarse_volume
from gliomap.segmentation.imaging.filters import whole_box
from gliomap.segmentation.imaging.foreground import NEARLY_ALL
from gliomap.segmentation.imaging.working_grid import CanonicalFrame, WorkingGrid

_DARKEST = 0.005  # the quantile of the brain that is fluid or vessel in any sequence
_DARK = 0.2  # of the way to the background; a brain with nothing darker shows no fluid


@dataclass(frozen=True, eq=False)
class ScaledSequence:
    """One sequence of a prepared scan, to be read on any grid.

    Attributes
    ----------
    coarse, coarse_brain, coarse_grid
        The scaled image at 2 mm, and where it shows brain.
    acquired_axes
        The sides of a voxel as it was acquired, as columns in millimeters.
    """

    voxels: Array
    geometry: Geometry
    background: float
    zero: float
    unit: float
    coarse: Array
    coarse_brain: Array
    coarse_grid: Geometry
    acquired_axes: Array

    @classmethod
    def of(cls, scan: Scan, modality: Modality) -> "ScaledSequence":
        """Scale a sequence by its brain, or return the one made before."""
        made = _scaled.setdefault(scan, {})
        if modality not in made:
            made[modality] = cls._measure(scan, modality)
        return made[modality]

    @classmethod
    def _measure(cls, scan: Scan, modality: Modality) -> "ScaledSequence":
        voxels, frame = scan.images[modality], CanonicalFrame(scan.geometry)
        background = background_value(voxels)
        inside = voxels != background
        if scan.brain is not None:
            inside &= scan.brain
        grid = WorkingGrid.around(frame.view(inside), frame) if inside.any() else None
        grid = grid or WorkingGrid(frame, whole_box(frame.view(inside).shape))
        brain = coarse_volume(inside, grid) > NEARLY_ALL
        coarse = coarse_volume(voxels, grid)
        sample = coarse[brain] if brain.any() else coarse
        darkest, median = np.quantile(sample, [_DARKEST, 0.5]).tolist()
        shows_fluid = median - darkest >= _DARK * (median - background)
        unit = median - (darkest if shows_fluid else background) or 1.0
        zero, axes = median - unit, scan.as_acquired(modality).geometry.affine[:3, :3]
        scaled = (coarse - zero) / unit
        return cls(
            voxels, scan.geometry, background, zero, unit, scaled, brain, grid.geometry, axes
        )

    def on_grid(self, grid: Geometry) -> tuple[Array, Array]:
        """Interpolate the scaled image to a grid, and mask where it was imaged."""
        box = covering_box(grid, self.geometry)
        part, source = self.voxels[box], self.geometry.cropped(box)
        scaled = np.subtract(part, self.zero, dtype=np.float32) / np.float32(self.unit)
        values = align(scaled, source, grid, smooth=True)
        return values.clip(min=0), align(part != self.background, source, grid)


_scaled: WeakKeyDictionary[Scan, dict[Modality, ScaledSequence]] = WeakKeyDictionary()
