"""The bone flap of a craniotomy, in an exam with the skull on.

An intact skull and scalp are layers: in a slice, the signal changes across them and hardly along
them. Saw cuts, burr holes, plates and scars break the layers, on one side and over the lesion.
"""

from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import (
    along_axes,
    blur,
    gaussian_matrix,
    resampling_matrix,
)
from gliomap.segmentation.imaging.masks import scatter
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.surgery.lesion_scale import BELOW_CORTEX, LESION_MM

_FLAP_MM = 20.0  # the blur that covers a flap; also more than skull and scalp are thick
_SLAB_MM = np.array([5.0, 1.0, 1.0])  # as clinical slices are, so that all exams look alike
_CUT_MM = 1.5  # half the width of a saw cut
_SCALP_MM = 4.0  # the skin is left out this deep: markers for navigation are stuck to it
_BRAIN_SIGNAL = 0.9  # the quantile of the brain that is its signal: white matter, not enhancement
_AIR = 0.3  # of the brain's signal; below it is air or bone
_SKULL = 0.2  # of the brain mask blurred by twice `_SCALP_MM`: bone, which reaches 7 mm beyond it
_UNDER_SKIN = 0.85  # of the head's mask blurred by `_SCALP_MM`: that deep below its surface
_SURFACE = 0.75  # of `NormalizedScan.interior`: the brain's outer 2 mm
_ABNORMAL = (-0.5, 1.0)  # limits of a channel's excess, so that size counts more than contrast
_BY_BONE_CONTRAST = (Modality.T1C, Modality.T1, Modality.FLAIR)


@dataclass(frozen=True, eq=False)
class BoneFlap:
    """The likeliest place of a bone flap.

    Attributes
    ----------
    evidence
        The log ratio by which the layers are more broken there than opposite, weighted by how
        abnormal the brain beneath is.
    place
        Its indices on the working grid.
    """

    evidence: float
    place: Array


def find_bone_flap(scan: Scan, normalized: NormalizedScan, mirror: Array) -> BoneFlap | None:
    """Find where the vault is most broken over a lesion, or None if no skull is seen.

    `mirror` holds the flat index of each brain voxel's mirror image.
    """
    if scan.brain is None:
        return None
    brain = normalized.brain
    voxels = np.array(np.nonzero(brain))
    # Lower down, sinuses, orbits and ears break the layers of every skull.
    middle = voxels[0].mean()
    broken = _broken_layers(scan, normalized, middle * STEP_MM)
    vault = (voxels[0] > middle) & (normalized.interior[brain] < _SURFACE)
    here, opposite = broken[brain][vault], broken.ravel()[mirror[vault]]
    if not vault.any() or not np.median(here) > 0:
        return None
    # The median is a floor: an unusually smooth place does not make its mirror image a flap.
    excess = np.log(np.maximum(here / np.maximum(opposite, np.median(here)), 1))
    evidence = excess * _lesion_beneath(normalized, mirror)[vault]
    return BoneFlap(float(evidence.max()), voxels[:, vault][:, evidence.argmax()])


def _broken_layers(scan: Scan, normalized: NormalizedScan, lowest_mm: float) -> Array:
    """Compute, around each voxel of the working grid, the RMS gradient along the skull's layers."""
    assert scan.brain is not None
    grid, frame = normalized.grid, normalized.grid.frame
    # Resample the head above `lowest_mm` into axial slabs. Their axes are in millimeters from the
    # corner of the working grid, which ends at the brain, so they reach beyond it.
    ends = frame.spacing * grid.fine_shape + _FLAP_MM * np.array([0, 1, 1])
    axes = list(map(np.arange, (lowest_mm, -_FLAP_MM, -_FLAP_MM), ends, _SLAB_MM))
    sides = zip(axes, grid.box, frame.spacing, frame.view(scan.brain).shape, _SLAB_MM, strict=True)
    to_slabs = [
        resampling_matrix(at / step + box.start - 0.5, length, width / step)
        for at, box, step, length, width in sides
    ]
    modality = next(m for m in _BY_BONE_CONTRAST if m in scan.images)
    image, brain = (
        along_axes(frame.view(v), to_slabs) for v in (scan.images[modality], scan.brain)
    )
    image -= image.min()
    # Cut off at the brain's signal, it shows bone against all else, and no vessels in the fat.
    image = (image / (np.quantile(image[brain > 0.5], _BRAIN_SIGNAL) or 1)).clip(0, 1)

    head = (image > _AIR) | (blur(brain, 2 * _SCALP_MM, _SLAB_MM) > _SKULL)
    weights = (_in_plane(head, _SCALP_MM) > _UNDER_SKIN) & (brain < 0.5)
    # Average over a flap's extent around each working voxel.
    to_grid = [
        np.exp(-0.5 * np.square(((np.arange(length)[:, None] + 0.5) * STEP_MM - at) / _FLAP_MM))
        for length, at in zip(normalized.brain.shape, axes, strict=True)
    ]
    to_grid = [matrix.astype(np.float32) for matrix in to_grid]
    total = along_axes(_lesser_gradient_squared(image) * weights, to_grid)
    broken: Array = np.sqrt(total / (along_axes(weights, to_grid) + 1))  # 0 far from the skull
    return broken


def _lesser_gradient_squared(image: Array) -> Array:
    """Compute the smaller eigenvalue of each slice's structure tensor: zero in straight layers."""
    dy, dx = np.gradient(_in_plane(image, _CUT_MM / 2), axis=(1, 2))
    xx, yy, xy = (_in_plane(product, _CUT_MM) for product in (dx * dx, dy * dy, dx * dy))
    lesser: Array = np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0)
    return lesser


def _in_plane(slabs: Array, sigma: float) -> Array:
    """Blur each slab by itself, by a Gaussian of `sigma` millimeters."""
    across = np.eye(len(slabs), dtype=np.float32)
    return along_axes(slabs, [across, *(gaussian_matrix(n, sigma) for n in slabs.shape[1:])])


def _lesion_beneath(normalized: NormalizedScan, mirror: Array) -> Array:
    """Rate each brain voxel, up to 1, by how much one-sided abnormality lies near it."""
    brain, channel = normalized.brain, next(iter(normalized.channels.values()))
    abnormal = np.abs(blur(channel.clip(*_ABNORMAL), STEP_MM, SPACING))
    abnormal = blur(abnormal * (normalized.interior > BELOW_CORTEX), LESION_MM, SPACING)
    one_sided = np.maximum(abnormal[brain] - abnormal.ravel()[mirror], 0)
    nearby = blur(scatter(np.square(one_sided), brain), _FLAP_MM, SPACING)[brain]
    rating: Array = np.sqrt(nearby / max(nearby.max(), np.finfo(np.float32).tiny))
    return rating
