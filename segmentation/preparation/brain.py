"""Where the brain is in a skull-stripped scan, and whether the skull is in fact still on."""

from collections.abc import Iterable, Sequence

import numpy as np

from gliomap.core.volume import Array
from gliomap.core.voxels import background_value
from gliomap.segmentation.masks import component_sums, components, filled
from gliomap.segmentation.preparation.filters import blur
from gliomap.segmentation.preparation.grid import STEP_MM, VOXEL_ML

SPARSE = (slice(None, None, 3),) * 3

_LARGEST_BRAIN_ML = 2400
_SKULL_DEPTH_MM = 26
_BONE_SHARE = 0.35


def find_brain(images: Sequence[Array], spacing: Array) -> Array:
    """What the first image shows apart from its background, be that constant or noisy."""
    mask: Array = images[0] != images[0].dtype.type(background_value(images[0]))
    if np.count_nonzero(mask) * spacing.prod() / 1000 <= _LARGEST_BRAIN_ML:
        return mask
    brightness = np.zeros(mask.shape, np.float32)
    for image in images:
        sample = image[SPARSE][mask[SPARSE]]
        dark = np.percentile(sample, 10)
        tissue = sample[sample > sample.mean()]
        if len(tissue) and np.median(tissue) > dark:
            brightness += (image - dark) / (np.median(tissue) - dark)
    solid = blur(brightness, 1, spacing) > 0.45 * len(images)
    if not solid.any():
        return mask
    numbered = components(solid)
    sizes = component_sums(numbered, solid)
    return filled((sizes > 0.02 * sizes.max())[numbered])  # scalp must stay, to be recognized


def _bone_share(brightness: Array) -> float:
    """The share of rays from above, left and right that cross bright scalp, bone and brain."""
    upper = brightness[len(brightness) // 3 :]
    sideways = upper.transpose(2, 0, 1)
    steps = np.arange(round(_SKULL_DEPTH_MM / STEP_MM))[:, None]
    crossings = []
    for volume in (upper[::-1], sideways, sideways[::-1]):
        rays = volume[:, ::2, ::2].reshape(len(volume), -1)
        lengths = (rays > 0.5).sum(axis=0)
        rays = rays[:, lengths >= 0.6 * lengths.max()]  # those that meet the surface head-on
        depths = ((rays > 0.5).argmax(axis=0) + steps).clip(max=len(rays) - 1)
        profiles = np.take_along_axis(rays, depths, axis=0)
        before = np.maximum.accumulate(profiles)
        after = np.maximum.accumulate(profiles[::-1])[::-1]
        crossings.append(((before > 1) & (profiles < 0.4 * before) & (after > 0.7)).any(axis=0))
    return float(np.concatenate(crossings).mean())


def has_skull(images: Iterable[Array], coverage: Array) -> bool:
    """Whether the tissue is too much for a brain, or any image shows bone under its surface.

    All arrays are on the working grid; the images are 1 in typical tissue.
    """
    if coverage.sum() * VOXEL_ML > _LARGEST_BRAIN_ML:
        return True
    return any(_bone_share(image * coverage) > _BONE_SHARE for image in images)
