"""Lesion-wise Dice and HD95, by the rules of BraTS 2023."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.metrics.agreement import dice_of_counts
from gliomap.core.metrics.components import FULL_CONNECTIVITY, drop_empty_slices, find_components
from gliomap.core.metrics.surface_distance import MISSING_REGION_MM, compare_surfaces

# The challenge's values for gliomas: three dilations with 18 neighbors, and lesions over 50 mm³.
_DILATIONS = 3
_FOOTPRINT = ndimage.generate_binary_structure(3, 2)
_LARGEST_IGNORED_MM3 = 50


class LesionScores(NamedTuple):
    """The lesion-wise means, and how many lesions were found, missed and false."""

    dice: float
    hd95: float
    found: int
    missed: int
    false: int


def lesion_scores(
    predicted: NDArray[np.bool_], true: NDArray[np.bool_], grid: Geometry, overall_hd95: float
) -> LesionScores:
    """Compute the mean Dice and HD95 over the true lesions and the false positives.

    Each true lesion is compared with the predicted components that touch its dilation [1]_.
    `overall_hd95`, that of the two whole masks, is reused if they are one lesion.

    References
    ----------
    .. [1] BraTS 2023 lesion-wise performance metrics.
       https://github.com/rachitsaluja/BraTS-2023-Metrics
    """
    dilated = _label_dilated(true)
    components, flat = find_components(predicted), np.flatnonzero(true)
    true_voxels = np.array(np.unravel_index(flat, true.shape))  # quicker than `np.nonzero`
    lesion_of_predicted, lesion_of_true = dilated[tuple(components.voxels)], dilated.take(flat)
    false_positive = np.ones(len(components.sizes), np.bool_)
    false_positive[components.labels[lesion_of_predicted > 0]] = False
    false, found = int(np.count_nonzero(false_positive)), 0
    scores = [(0.0, MISSING_REGION_MM)] * false

    # Rounded, so that exactly 50 voxels of 1 mm count alike whatever a header's last digits.
    sizes_mm3 = (np.bincount(lesion_of_true) * grid.voxel_volume).round(3)
    for label in np.flatnonzero(sizes_mm3 > _LARGEST_IGNORED_MM3):
        touching = np.flatnonzero(np.bincount(components.labels[lesion_of_predicted == label]))
        found += bool(touching.size)
        matched, lesion = components.voxels_of(touching), true_voxels[:, lesion_of_true == label]
        one, other = _cropped_masks(matched, lesion)
        dice = dice_of_counts(int(np.count_nonzero(one & other)), len(matched.T), len(lesion.T))
        is_all = matched.size == components.voxels.size and lesion.size == true_voxels.size
        scores.append((dice, overall_hd95 if is_all else compare_surfaces(one, other, grid).hd95))
    mean_dice, mean_hd95 = np.mean(scores or [(1.0, 0.0)], axis=0).tolist()
    return LesionScores(mean_dice, mean_hd95, found, len(scores) - false - found, false)


def _label_dilated(true: NDArray[np.bool_]) -> Array:
    """Dilate the reference and label its components from 1. Each holds one lesion."""
    labels = np.zeros(true.shape, np.int32)
    if true.any():
        # One slice more than the dilation reaches keeps distant lesions apart.
        compact, kept = drop_empty_slices(true, _DILATIONS + 1)
        dilated = ndimage.binary_dilation(compact, _FOOTPRINT, _DILATIONS)
        labels[np.ix_(*kept)] = ndimage.label(dilated, FULL_CONNECTIVITY)[0]
    return labels


def _cropped_masks(first: Array, second: Array) -> Array:
    """Turn two lists of voxels into masks on the smallest grid that holds both."""
    voxels = np.ascontiguousarray(np.concatenate([first, second], axis=1))
    voxels -= voxels.min(axis=1, keepdims=True)
    masks = np.zeros((2, *voxels.max(axis=1) + 1), np.bool_)
    masks[0][tuple(voxels[:, : first.shape[1]])] = True
    masks[1][tuple(voxels[:, first.shape[1] :])] = True
    return masks
