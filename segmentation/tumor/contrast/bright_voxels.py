"""What tells a bright voxel of a tumor from one of a vessel, a sinus, the dura or the plexus."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.contrast.scales import AROUND_MM, CLOSE_MM, FLUID, WIDE_MM
from gliomap.segmentation.tumor.contrast.uptake import Uptake
from gliomap.segmentation.tumor.decision import Decision, Properties

_FLOOR = 0.03  # about the noise of a share and of uptake; it keeps their logarithms finite
_BULK_MM = 10.0  # a blur that gathers a whole ring
_NORMAL_BULK = 0.1  # the share of enhancement under that blur which the deep veins reach
_SURFACE = 0.7  # the `interior` of a voxel that lies against the dura

# Fitted by benchmarks/fitting/enhancing_lesions.py.
VOXEL_DECISION = Decision(
    -0.23,
    {
        "uptake": 1.43,
        "brightness": 5.48,
        "thickness": -7.05,
        "mass": 2.99,
        "blob": 37.22,
        "mirrored": -9.61,
        "dim around": 8.78,
        "height": 3.38,
        "surface": 3.57,
        "FLAIR": 7.9,
        "abnormal around": 2.4,
    },
)


@dataclass(frozen=True)
class BrightVoxels:
    """The voxels of the working grid that enhance at all.

    Attributes
    ----------
    mask
        Where they are. The other arrays have a value for each, in C order.
    weights
        How fully each counts as enhancing, from 0 to 1.
    properties
        What `VOXEL_DECISION` weighs.
    has_flair
        Whether the scan has FLAIR or an estimate of it; if not, the properties from it are zero.
    """

    mask: Array
    weights: Array
    properties: Properties
    has_flair: bool

    @classmethod
    def of(
        cls, scan: NormalizedScan, uptake: Uptake, abnormal: Array | None, mirror: Array
    ) -> "BrightVoxels":
        """Describe a scan's bright voxels, given what is `abnormal` in FLAIR and `find_mirror`."""
        bright, t1c = uptake.bright, scan.channels[Modality.T1C]
        mask, spread = bright > 0, scan.spread[Modality.T1C]
        indices = np.flatnonzero(mask)

        def around(volume: Array, sigma: float) -> Array:
            return blur(volume, sigma, SPACING).take(indices)

        beneath_dura = bright * ((scan.interior - _SURFACE) / (1 - _SURFACE)).clip(0, 1)
        blobs = _blobness(blur(beneath_dura, CLOSE_MM, SPACING), mask)
        thickness = around(bright, CLOSE_MM)
        # Edema and necrosis are a spread or more darker than healthy tissue, but not like fluid.
        dim = np.minimum(-t1c / spread - 0.5, 2 * (1 - t1c / FLUID) + 0.5)
        # A tumor across the midline is its own mirror image, but no normal structure is as bulky.
        slight = (2 - around(beneath_dura, _BULK_MM) / _NORMAL_BULK).clip(0, 1)
        properties = {
            "uptake": np.log(
                (around(uptake.excess * bright, CLOSE_MM) / thickness + _FLOOR) / spread
            ),
            "brightness": t1c.take(indices).clip(max=-FLUID),
            "thickness": thickness,
            "mass": np.log(around(beneath_dura, AROUND_MM) + _FLOOR),
            "blob": around(scatter(blobs, mask), CLOSE_MM),
            "mirrored": _mirrored_share(uptake, abnormal, mask, mirror[mask[scan.brain]]) * slight,
            "dim around": around(dim.clip(0, 1), WIDE_MM),
            "height": np.nonzero(mask)[0] / len(mask) - 0.5,
            "surface": 1 - scan.interior.take(indices),
            # These two are zero where they tell nothing, so one decision serves without FLAIR too.
            "FLAIR": np.zeros_like(thickness),
            "abnormal around": np.zeros_like(thickness),
        }
        if abnormal is not None:
            flair = scan.channels[Modality.FLAIR].take(indices)
            properties["FLAIR"] = flair.clip(FLUID, -FLUID) - scan.spread[Modality.FLAIR]
            properties["abnormal around"] = np.sqrt(around(abnormal, AROUND_MM)) - 0.5
        return cls(mask, bright.take(indices), properties, abnormal is not None)


def _mirrored_share(uptake: Uptake, abnormal: Array | None, mask: Array, opposite: Array) -> Array:
    """Compare the enhancement opposite with that here: 0 if one-sided, 0.5 if the same.

    Sinuses, falx and plexus lie in the midline or come in pairs. A tumor opposite does not count.
    """
    wide = blur(uptake.bright, WIDE_MM, SPACING)
    normal = wide if abnormal is None else blur(uptake.bright * ~abnormal, WIDE_MM, SPACING)
    mirrored = normal.take(opposite)
    share: Array = mirrored / (mirrored + wide[mask])
    return share


def _blobness(density: Array, mask: Array) -> Array:
    """Measure how much density falls off in the direction in which it falls least.

    That is much in a nodule, and nothing along a tube, in a sheet or in a large mass.
    """
    reach = round(WIDE_MM / STEP_MM)
    padded, centers = np.pad(density, reach), np.flatnonzero(np.pad(mask, reach))
    steps = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
    steps = np.rint(reach * steps / np.linalg.norm(steps, axis=1, keepdims=True)).astype(int)
    offsets = (steps @ padded.strides // padded.itemsize)[:, None]
    ends = (padded.take(centers + offsets) + padded.take(centers - offsets)).max(axis=0) / 2
    fall: Array = (padded.take(centers) - ends).clip(min=0)
    return fall
