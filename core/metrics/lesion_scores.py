"""Lesion-wise Dice and HD95, as in the BraTS challenges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.metrics.agreement import dice_of_counts
from gliomap.core.metrics.components import (
    FULL_CONNECTIVITY,
    Components,
    drop_empty_slices,
    find_components,
)
from gliomap.core.metrics.lesion_rules import LesionRules
from gliomap.core.metrics.surface_distance import compare_surfaces
from gliomap.core.tissues import Region


class LesionScores(NamedTuple):
    """The lesion-wise means, and how many lesions were found, missed and false."""

    dice: float
    hd95: float
    found: int
    missed: int
    false: int


def lesion_scores(
    predicted: NDArray[np.bool_],
    true: NDArray[np.bool_],
    grid: Geometry,
    overall_hd95: float,
    rules: LesionRules,
    region: Region,
) -> LesionScores:
    """Compute the mean Dice and HD95 over the true lesions and the false positives.

    Each true lesion is compared with the predicted components that touch its dilation [1]_.
    `overall_hd95`, that of the two whole masks, is reused if they are one lesion.

    References
    ----------
    .. [1] BraTS 2023 lesion-wise performance metrics.
       https://github.com/rachitsaluja/BraTS-2023-Metrics
    """

    def counts(sizes: Array) -> Array:
        # Rounded, so that exactly 50 voxels of 1 mm count alike whatever a header's last digits.
        large: Array = (sizes * grid.voxel_volume).round(3) > rules.min_volume_of(region)
        return large

    dilated = _label_dilated(true, rules.dilation)
    if rules.group_predictions:
        components = _grouped(predicted, rules.dilation)
        kept = np.flatnonzero(counts(components.sizes))
        components = Components(components.voxels_of(kept), components.sizes[kept])
    else:
        components = find_components(predicted)
    flat = np.flatnonzero(true)
    lesion_of_predicted, lesion_of_true = dilated[tuple(components.voxels)], dilated.take(flat)
    false_positive = np.ones(len(components.sizes), np.bool_)
    false_positive[components.labels[lesion_of_predicted > 0]] = False
    false, found = int(np.count_nonzero(false_positive)), 0
    scores = [(0.0, rules.penalty_mm)] * false

    sizes, predicted_count = np.bincount(lesion_of_true), np.count_nonzero(predicted)
    for label in np.flatnonzero(counts(sizes)):
        touching = np.flatnonzero(np.bincount(components.labels[lesion_of_predicted == label]))
        if not touching.size:
            scores.append((0.0, rules.penalty_mm))
            continue
        found += 1
        size = int(components.sizes[touching].sum())
        if size == predicted_count and sizes[label] == len(flat):
            one, other, hd95 = predicted, true, overall_hd95
        else:
            lesion = np.array(np.unravel_index(flat[lesion_of_true == label], true.shape))
            one, other = _cropped_masks(components.voxels_of(touching), lesion)
            hd95 = compare_surfaces(one, other, grid).hd95
        scores.append(
            (dice_of_counts(int(np.count_nonzero(one & other)), size, sizes[label]), hd95)
        )
    mean_dice, mean_hd95 = np.mean(scores or [(1.0, 0.0)], axis=0).tolist()
    return LesionScores(mean_dice, mean_hd95, found, len(scores) - false - found, false)


def _grouped(mask: NDArray[np.bool_], dilation: int) -> Components:
    """Group the pieces of a mask whose dilations meet."""
    flat = np.flatnonzero(mask)
    labels = _label_dilated(mask, dilation).take(flat) - 1
    voxels = np.unravel_index(flat[np.argsort(labels, kind="stable")], mask.shape)
    return Components(np.array(voxels), np.bincount(labels))


def _label_dilated(mask: NDArray[np.bool_], dilation: int) -> Array:
    """Dilate a mask and label its components from 1. Each holds one lesion."""
    labels = np.zeros(mask.shape, np.int32)
    if mask.any():
        # One slice more than the dilation reaches keeps distant lesions apart.
        compact, kept = drop_empty_slices(mask, dilation + 1)
        found = ndimage.label(_dilated(compact, dilation), FULL_CONNECTIVITY)[0]
        if found.shape == mask.shape:
            return np.asarray(found)
        labels[np.ix_(*kept)] = found
    return labels


def _dilated(mask: NDArray[np.bool_], steps: int) -> NDArray[np.bool_]:
    """Dilate with 18 neighbors, as three squares: `ndimage` takes several times as long."""
    for _ in range(steps):
        along_first = _widened(mask, 0)
        mask = _widened(along_first | _widened(mask, 1), 2) | _widened(along_first, 1)
    return mask


def _widened(mask: NDArray[np.bool_], axis: int) -> NDArray[np.bool_]:
    wider = mask.copy()
    source, target = mask.swapaxes(0, axis), wider.swapaxes(0, axis)
    target[1:] |= source[:-1]
    target[:-1] |= source[1:]
    return wider


def _cropped_masks(first: Array, second: Array) -> Array:
    """Turn two lists of voxels into masks on the smallest grid that holds both."""
    voxels = np.ascontiguousarray(np.concatenate([first, second], axis=1))
    voxels -= voxels.min(axis=1, keepdims=True)
    masks = np.zeros((2, *voxels.max(axis=1) + 1), np.bool_)
    masks[0][tuple(voxels[:, : first.shape[1]])] = True
    masks[1][tuple(voxels[:, first.shape[1] :])] = True
    return masks
