"""Local means within the brain, and their difference from the opposite hemisphere."""

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.imaging.working_grid import SPACING


class Neighborhoods:
    """Gaussian neighborhoods on the working grid, of which only the brain counts.

    Parameters
    ----------
    brain
        The brain mask.
    mirror
        For each of its voxels, the flat index of the voxel opposite.
    """

    def __init__(self, brain: Array, mirror: Array) -> None:
        self.brain, self.mirror = brain, mirror
        self._coverage: dict[float, Array] = {}

    def coverage(self, sigma: float) -> Array:
        """Compute the brain's share of each voxel's neighborhood of `sigma` millimeters."""
        if sigma not in self._coverage:
            self._coverage[sigma] = blur(self.brain, sigma, SPACING) + np.float32(1e-3)
        return self._coverage[sigma]

    def mean(self, volume: Array, sigma: float) -> Array:
        """Average a volume over the brain around each voxel."""
        mean: Array = blur(volume * self.brain, sigma, SPACING) / self.coverage(sigma)
        return mean

    def opposite(self, volume: Array) -> Array:
        """Give each brain voxel the value of the voxel opposite it."""
        return scatter(volume.take(self.mirror), self.brain)

    def one_sided(self, volume: Array, sigma: float, most: Array | float = np.inf) -> Array:
        """Subtract from the local mean that of the opposite side, as far as that is 0 to `most`."""
        mean = self.mean(volume, sigma)
        difference: Array = mean - self.opposite(mean).clip(0, most)
        return difference
