"""What each brain voxel looks like, and how it differs from its mirror image."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.mirror import mirror_indices
from gliomap.segmentation.imaging.neighborhoods import Neighborhoods
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.parallel import together
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan

NOISE_BLUR_MM = 1.3  # about halves the noise, and leaves the cortex apart from white matter
THICK_MM = 4.0  # the blur under which cortex and the ventricles' lining fade, but a mass does not
_MIRROR_SPREADS = 2.0  # the most that the other side takes away deep inside: a butterfly stays
LINEAR_SPREADS = 3.0  # healthy tissue lies within this, and is not compressed
_MOST_SPREADS = 6.0  # compressed; brighter tissue is no surer to be tumor
WIDE_MM = 16.0  # a difference of the sides that is this wide may be the coil's, ...
_SHADING_SHARE = 0.4  # ... so it is discounted; not in full, since a tumor can be as wide
_ANATOMY_BLUR_MM = 2.5  # the hemispheres match in their ventricles, but not in their sulci
_FLAIR_FOR_WATER = 0.6  # spreads of water per spread of FLAIR, where no T2 shows it
_BRIGHT_DENSITY = 8  # how many times denser the prototypes lie in suspicious tissue
# In the distance between voxels, by how well each sequence sets tumor apart.
_IMPORTANCE = {Modality.FLAIR: 1.5, Modality.T2: 1.0, Modality.T1C: 1.0, Modality.T1: 0.7}


@dataclass(frozen=True)
class Features:
    """The features of a scan on the working grid, in spreads of healthy tissue above its level.

    Attributes
    ----------
    neighborhoods
        The brain's local means and mirror images.
    smoothed
        Each sequence, lightly smoothed, at the brain's voxels.
    brightness
        High where tissue is both bright in FLAIR and watery, as tumor and edema are, but neither
        fluid nor fat.
    asymmetry
        High where that brightness is thick, and missing in the opposite hemisphere.
    water_asymmetry
        The same of water alone, which also shows the parts of a tumor that are dark in FLAIR.
    """

    neighborhoods: Neighborhoods
    smoothed: Mapping[Modality, Array]
    brightness: Array
    asymmetry: Array
    water_asymmetry: Array

    @classmethod
    def of(cls, scan: NormalizedScan) -> "Features":
        """Compute the features of a normalized scan."""

        def smooth(modality: Modality) -> Array:
            return blur(scan.in_spreads(modality), NOISE_BLUR_MM, SPACING)[scan.brain]

        mirror, *smoothed = together(
            partial(find_mirror, scan), *(partial(smooth, modality) for modality in scan.channels)
        )
        around = Neighborhoods(scan.brain, mirror)
        water = _water(scan)
        flair = scan.in_spreads(Modality.FLAIR) if Modality.FLAIR in scan.channels else water
        brightness = _bounded(np.sqrt(flair.clip(0) * water.clip(0)))
        # Near the surface, what is bright on both sides is cortex under a coil.
        most = _MIRROR_SPREADS / around.coverage(WIDE_MM)
        around.coverage(THICK_MM)  # once, not in two threads
        thick, wide, water_asymmetry = together(
            partial(around.one_sided, brightness, THICK_MM, most),
            partial(around.one_sided, brightness, WIDE_MM, most),
            partial(around.one_sided, _bounded(water), THICK_MM, most),
        )
        return cls(
            around,
            dict(zip(scan.channels, smoothed, strict=True)),
            brightness,
            thick - _SHADING_SHARE * wide,
            water_asymmetry,
        )

    def vectors(self) -> Array:
        """Stack the compressed and weighted features as (voxels, features), for clustering."""
        columns = [compress(values) * _IMPORTANCE[m] for m, values in self.smoothed.items()]
        asymmetry = self.asymmetry[self.neighborhoods.brain]
        return np.stack([*columns, compress(asymmetry) * _IMPORTANCE[Modality.FLAIR]], axis=1)

    def prototype_density(self) -> Array:
        """Weight each voxel for the placing of prototypes.

        Tumor is rare, so bright tissue gets more prototypes than its volume would.
        """
        unusual = self.asymmetry[self.neighborhoods.brain]
        if Modality.T1C in self.smoothed:
            unusual = np.maximum(unusual, self.smoothed[Modality.T1C] - LINEAR_SPREADS / 2)
        density: Array = 1 + (_BRIGHT_DENSITY - 1) * (unusual - 0.5).clip(0, 1)
        return density


def compress(spreads: Array) -> Array:
    """Compress intensities: linear across healthy tissue, logarithmic for the extremes beyond."""
    compressed: Array = np.arcsinh(spreads / LINEAR_SPREADS)
    return compressed


def _bounded(spreads: Array) -> Array:
    bounded: Array = (LINEAR_SPREADS * compress(spreads)).clip(-1, _MOST_SPREADS)
    return bounded


def _water(scan: NormalizedScan) -> Array:
    """Estimate the excess of water: bright T2 or, without T2, bright FLAIR and dark T1."""
    spreads = {modality: scan.in_spreads(modality) for modality in scan.channels}
    absent = np.zeros(scan.brain.shape, np.float32)
    if Modality.T2 in spreads:
        # What is bright in T1 as well is fat, or lies under a coil.
        water = spreads[Modality.T2] - spreads.get(Modality.T1, absent).clip(0)
    else:
        t1 = spreads.get(Modality.T1, spreads.get(Modality.T1C, absent))
        water = _FLAIR_FOR_WATER * spreads.get(Modality.FLAIR, absent).clip(0) - t1
    return np.asarray(water)


def find_mirror(scan: NormalizedScan) -> Array:
    """Find `mirror_indices` by the brain's shape, and by the sequence that shows fluid best."""
    channel = scan.channels.get(Modality.T2, next(iter(scan.channels.values())))
    anatomy = scan.interior + blur(channel.clip(-0.5, 0.5), _ANATOMY_BLUR_MM, SPACING)
    return mirror_indices(anatomy, scan.brain)
