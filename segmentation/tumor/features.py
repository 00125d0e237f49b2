"""A feature vector for each brain voxel of the working grid."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.volume import Array
from gliomap.segmentation.parallel import in_threads
from gliomap.segmentation.preparation.filters import blur, local_mean
from gliomap.segmentation.preparation.grid import SPACING
from gliomap.segmentation.preparation.prepare import Prepared

_NOISE_BLUR_MM = 1.3
_BROAD_BLUR_MM = 3.5  # wider than the cortex is thick
_IMPORTANCE = {Modality.FLAIR: 1.5, Modality.T2: 1.0, Modality.T1C: 1.0, Modality.T1: 0.7}
_BRIGHT_DENSITY = 8


@dataclass(frozen=True)
class Features:
    """One value a brain voxel, in spreads of healthy tissue above its level.

    `broad` is FLAIR averaged over a neighborhood, high only where brightness is thick.
    """

    smoothed: Mapping[Modality, Array]
    broad: Array

    @classmethod
    def of(cls, scan: Prepared) -> "Features":
        def smooth(modality: Modality) -> Array:
            blurred = blur(scan.channels[modality], _NOISE_BLUR_MM, SPACING)
            return blurred[scan.brain] / scan.spread[modality]

        flair = (scan.channels[Modality.FLAIR] / scan.spread[Modality.FLAIR]).clip(-1, 8)
        broad = local_mean(flair, scan.brain, _BROAD_BLUR_MM, SPACING, 0)[scan.brain]
        return cls(dict(zip(scan.channels, in_threads(smooth, scan.channels), strict=True)), broad)

    @property
    def water(self) -> Array:
        """T2, or FLAIR where there is none."""
        return self.smoothed.get(Modality.T2, self.broad)

    def vectors(self) -> Array:
        columns = [compress(values) * _IMPORTANCE[m] for m, values in self.smoothed.items()]
        return np.stack([*columns, compress(self.broad) * _IMPORTANCE[Modality.FLAIR]], axis=1)

    def prototype_density(self) -> Array:
        """Tumor is rare, so bright tissue gets more prototypes than its volume would."""
        brightness = self.broad
        if Modality.T1C in self.smoothed:
            brightness = np.maximum(brightness, self.smoothed[Modality.T1C] - 1)
        density: Array = 1 + (_BRIGHT_DENSITY - 1) * (brightness - 1).clip(0, 1)
        return density


def compress(spreads: Array) -> Array:
    """Linear across healthy tissue and logarithmic beyond, so that extremes do not rule."""
    compressed: Array = np.arcsinh(spreads / 3)
    return compressed
