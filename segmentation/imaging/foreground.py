"""Telling tissue from background: the brain of a skull-stripped scan, and the level of air."""

from collections.abc import Sequence

import numpy as np

from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import component_sums, components, fill_holes

SPARSE = (slice(None, None, 3),) * 3  # every third voxel along each axis, for intensity statistics

LARGEST_BRAIN_ML = 2400  # more foreground than this is a skull or a noisy background
GRAIN_MM = 3.0  # a blur's sigma that bridges sulci and the skull's tables, and no more
# Brightness, from 0 in air to 1 in typical tissue.
SKIN = 0.2  # a scalp with its fat suppressed is still brighter
TISSUE = 0.4  # bone, and even noisy air, are darker
FAT = 1.4  # healthy brain is darker, but for its fluid in T2
# Shares of a voxel, of its surroundings, or of a sample.
NEARLY_ALL = 0.9
SLIVER = 0.1  # so little that it counts as none
SPECK = 0.02  # as much as stray voxels make up
OUTLIERS = 0.005  # at each end of a histogram
TINY = 1e-4  # keeps a share away from zero, before a division or a logarithm

_SOLID = 0.45  # of typical tissue; just under half, where a blurred edge lies
_ABOVE_AIR = 0.6  # of the way from the darkest to the mean; a first cut that most air stays under
_NOT_AIR = 0.25  # of the way to the tissue that this cut finds; the second and last cut


def find_brain(images: Sequence[Array], spacing: Array) -> Array:
    """Mask what the first image shows apart from its background, be that constant or noisy."""
    mask: Array = images[0] != images[0].dtype.type(background_value(images[0]))
    if np.count_nonzero(mask) * spacing.prod() / 1000 <= LARGEST_BRAIN_ML:
        return mask
    brightness = np.zeros(mask.shape, np.float32)
    for image in images:
        sample = image[SPARSE][mask[SPARSE]]
        dark = np.quantile(sample, SLIVER)
        tissue = sample[sample > sample.mean()]
        if len(tissue) and np.median(tissue) > dark:
            brightness += (image - dark) / (np.median(tissue) - dark)
    solid = blur(brightness, 1, spacing) > _SOLID * len(images)
    if not solid.any():
        return mask
    numbered = components(solid)
    sizes = component_sums(numbered, solid)
    return fill_holes((sizes > SPECK * sizes.max())[numbered])


def air_and_tissue(sample: Array) -> tuple[float, float]:
    """Estimate the brightness of the darkest voxels, and the median of those clearly above it."""
    values = np.sort(sample, axis=None)
    dark = float(values[int(OUTLIERS * len(values))])
    air = dark + _ABOVE_AIR * max(values.mean() - dark, 0)
    tissue = values[np.searchsorted(values, air, "right") :]
    if not len(tissue):
        return dark, dark + 1
    # Noisy air can outnumber the head; it cannot outweigh it.
    weights = np.cumsum(np.abs(tissue - dark))
    rough = tissue[np.searchsorted(weights, weights[-1] / 2)]
    tissue = tissue[np.searchsorted(tissue, dark + _NOT_AIR * (rough - dark)) :]
    return dark, float(tissue[len(tissue) // 2])
