"""Where the brain is in a skull-stripped scan, and whether the skull is in fact still on."""

from collections.abc import Sequence

import numpy as np

from gliomap.core.volume import Array
from gliomap.core.voxels import background_value
from gliomap.segmentation.masks import component_sums, components, filled
from gliomap.segmentation.preparation.filters import blur
from gliomap.segmentation.preparation.grid import STEP_MM

SPARSE = (slice(None, None, 3),) * 3

_LARGEST_BRAIN_ML = 2400
_SKULL_DEPTH_MM = 26
_SKULL_SHARE = 0.5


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
        if len(tissue):
            brightness += (image - dark) / (np.median(tissue) - dark)
    solid = blur(brightness, 1, spacing) > 0.45 * len(images)
    if not solid.any():
        return mask
    numbered = components(solid)
    return filled(numbered == component_sums(numbered, solid).argmax())


def skull_share(brightness: Array) -> float:
    """The share of rays from above, left and right that cross scalp, dark bone and then brain.

    `brightness` is on the working grid: 1 in typical tissue and 0 in air.
    """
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
        crossings.append((profiles < 0.55 * np.minimum(before, after)).any(axis=0))
    return float(np.concatenate(crossings).mean())


def has_skull(brightness: Array) -> bool:
    return skull_share(brightness) > _SKULL_SHARE
