"""From shares to labels."""

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.tissues import REGION_TISSUES, Region, Tissue
from gliomap.segmentation.forest.cascade import Shares, region_share
from gliomap.segmentation.tumor.classifier import expected_dice

_LEAST_CUT = 0.2  # the lowest threshold on a region's share
_CLEAR_SHARE = 0.65  # a voxel with a higher enhancing share clearly enhances
_LEAST_CLEAR_ML = 0.05  # with less clear enhancement than this, none is labeled, ...
_LEAST_CLEAR_PART = 0.02  # ... nor with a smaller part of it: a vessel makes no large core enhance


def label_shares(shares: Shares, voxel_ml: float) -> Array:
    """Give each voxel a tissue. Each region is thresholded alone, inside the one that holds it."""
    whole, core, enhancing = (_best_dice_mask(region_share(region, shares)) for region in Region)
    tissues: Array = whole * np.uint8(Tissue.EDEMA)
    core &= whole
    kinds = [t for t in REGION_TISSUES[Region.CORE] if t in shares and t != Tissue.ENHANCING]
    if kinds:
        commonest = np.argmax([shares[kind][core] for kind in kinds], axis=0)
        tissues[core] = np.array(kinds)[commonest]
    enhancing &= core
    # Every core has a brightest part, and the best cut would always find some enhancement in it.
    clear = region_share(Region.ENHANCING, shares)[enhancing] > _CLEAR_SHARE
    if np.count_nonzero(clear) >= max(_LEAST_CLEAR_ML / voxel_ml, _LEAST_CLEAR_PART * clear.size):
        tissues[enhancing] = Tissue.ENHANCING
    if Tissue.CAVITY in shares:
        tissues[shares[Tissue.CAVITY] > 0.5] = Tissue.CAVITY
    return tissues


def _best_dice_mask(share: Array) -> Array:
    """Mask the voxels that give the highest expected Dice: those whose share is over half of it."""
    values, cut = share[share > 0], _LEAST_CUT
    for _ in range(4):
        cut = max(expected_dice(values, values > cut) / 2, _LEAST_CUT)
    return share > cut
