"""What is brighter after contrast than healthy tissue: tumor, but vessels, dura and plexus too."""

from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array, Box
from gliomap.segmentation.imaging.foreground import SPARSE
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan

# Uptake is in the unit of the channels: 0.5 is half again as bright as healthy tissue.
_DARK_T1_SHARE = 0.5  # tissue that is dark in T1 is about half as dark in T1c, at the least
_BLOOD = 0.3  # brighter than this before contrast is blood or fat, not white matter
_HEALTHY_QUANTILE = 0.8  # of the brain: white matter, since less than a fifth enhances
_LEAST_UPTAKE = 0.06  # above white matter; what is left of a bias field reaches this
_RAMP = 0.12  # more uptake than the least, at which a voxel counts in full


@dataclass(frozen=True)
class Uptake:
    """The uptake of contrast agent on the working grid.

    Attributes
    ----------
    excess
        The uptake above `level`.
    level
        The most that healthy tissue seems to take up in this scan.
    bright
        How fully each voxel counts as enhancing, from 0 to 1.
    """

    excess: Array
    level: float
    bright: Array

    @classmethod
    def of(cls, scan: NormalizedScan) -> "Uptake":
        """Measure the uptake in a scan that has T1c."""
        uptake = _subtract(scan, scan.channels[Modality.T1C], scan.channels.get(Modality.T1))
        upper = np.quantile(uptake[SPARSE][scan.brain[SPARSE]], _HEALTHY_QUANTILE)
        level = float(upper) + _LEAST_UPTAKE
        excess = uptake - np.float32(level)
        return cls(excess, level, (excess / _RAMP).clip(0, 1) * scan.brain)


def fine_uptake(scan: NormalizedScan, box: Box) -> Array:
    """Compute the uptake on the scan's own voxels, in a box of the working grid."""
    before = scan.fine(Modality.T1, box) if Modality.T1 in scan.channels else None
    return _subtract(scan, scan.fine(Modality.T1C, box), before)


def _subtract(scan: NormalizedScan, after: Array, before: Array | None) -> Array:
    """Take away all that is bright before contrast, as blood is, and part of what is dark."""
    if before is None:
        return after
    # The two images' scales never quite agree, so what is clearly bright is taken away twice.
    blood = (before - _BLOOD).clip(min=0)
    # That credit makes edema seem to enhance a little, which only FLAIR or its estimate corrects.
    share = _DARK_T1_SHARE if Modality.FLAIR in scan.channels else 0
    uptake: Array = after - np.maximum(before, share * before) - blood
    return uptake
