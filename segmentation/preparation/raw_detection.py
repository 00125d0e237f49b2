"""Whether a scan is as the scanner left it, judged from a sparse sample in a few milliseconds."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value
from gliomap.segmentation.imaging.foreground import (
    FAT,
    LARGEST_BRAIN_ML,
    SKIN,
    SPECK,
    TISSUE,
    air_and_tissue,
)
from gliomap.segmentation.imaging.working_grid import STEP_MM, WIDEST_HEAD_MM, CanonicalFrame

_SAMPLE_MM = 6.0  # some 30,000 samples of a head
_SKULL_DEPTH_MM = 34  # below the skin; by then, nearly every ray has reached the brain
_BONE = 0.75  # of the scalp and of the brain; stripped brains stay above 0.85
_SIGNED = 0.25  # of the range above the air; ripple and noise reach far less below it
_HEAD_ON = 0.6  # of the longest path through tissue; shorter rays graze the surface
_LEAST_TISSUE_ML = 20  # less is no head, or one in the wrong unit


class SparseScan:
    """A scan sampled every few millimeters, with its axes toward superior, anterior and right."""

    def __init__(self, scan: Scan) -> None:
        frame = CanonicalFrame(scan.geometry)
        self._spacing = frame.spacing
        self._views = {m: frame.view(image) for m, image in scan.images.items()}
        self._steps = np.maximum(np.rint(_SAMPLE_MM / self._spacing), 1).astype(int)
        self._sample_ml = (self._steps * self._spacing).prod() / 1000
        strides = tuple(slice(None, None, step) for step in self._steps)
        self._samples = {m: view[strides].astype(np.float32) for m, view in self._views.items()}

    def has_skull(self) -> bool:
        """Tell whether there is too much tissue for a brain, or scalp and bone around it."""
        if self._spacing.max() > _SKULL_DEPTH_MM:
            return False  # a wrong unit, which is refused later
        # In T2, bright fluid around the brain looks like scalp.
        judged = self._views.keys() - {Modality.T2} or self._views.keys()
        return any(self._shows_skull(modality) for modality in judged)

    def outlines_differ(self, modalities: Iterable[Modality]) -> bool:
        """Tell whether two stripped brains each stick out of the other, as after a movement.

        A sequence that covers less, or is stripped more tightly, does not stick out.
        """
        outlines = [self._samples[m] != background_value(self._samples[m]) for m in modalities]
        return any(
            min(np.count_nonzero(one & ~other), np.count_nonzero(other & ~one))
            > SPECK * np.count_nonzero(one & other)
            for one, other in combinations(outlines, 2)
        )

    def _shows_skull(self, modality: Modality) -> bool:
        sample = self._samples[modality]
        air = np.median(sample[:, [0, 0, -1, -1], [0, -1, 0, -1]], axis=0).min()
        low, high = np.quantile(sample, (SPECK, 1 - SPECK))
        # Z-scores and inversion recovery leave the air brighter than much of the brain.
        is_signed = air - low > _SIGNED * (high - air)
        _, level = air_and_tissue((sample - air).clip(min=0))
        tissue = sample != air if is_signed else sample - air > TISSUE * level
        tissue_ml = np.count_nonzero(tissue) * self._sample_ml
        if tissue_ml < _LEAST_TISSUE_ML or tissue_ml > (WIDEST_HEAD_MM / 10) ** 3:
            return False
        if is_signed or tissue_ml > LARGEST_BRAIN_ML:
            return bool(tissue_ml > LARGEST_BRAIN_ML)
        for axis in (1, 2):
            rays, step_mm = self._rays(modality, axis)
            for skin in (SKIN, TISSUE):
                profile = _median_profile((rays - air) / level, step_mm, skin)
                if _crosses_bone(profile) or (modality != Modality.T2 and profile.max() > FAT):
                    return True
        return False

    def _rays(self, modality: Modality, axis: int) -> tuple[Array, float]:
        """Return lines of voxels along an axis, as columns, and the millimeters between rows."""
        steps = 2 * self._steps
        steps[axis] = max(int(STEP_MM / self._spacing[axis]), 1)
        lines = self._views[modality][tuple(slice(None, None, step) for step in steps)]
        rays = np.moveaxis(lines, axis, 0).reshape(lines.shape[axis], -1).astype(np.float32)
        return rays, steps[axis] * self._spacing[axis]


def _median_profile(rays: Array, step_mm: float, skin: float) -> Array:
    """Compute the usual signal at each depth below the surface, from both ends of the rays.

    Sulci lie at any depth and vanish in the median; the layers of a head do not.
    """
    lengths = (rays > TISSUE).sum(axis=0)
    rays = rays[:, lengths >= _HEAD_ON * lengths.max()]
    rays = np.hstack([rays, rays[::-1]])
    reach = np.rint(np.arange(STEP_MM, _SKULL_DEPTH_MM, STEP_MM) / step_mm).astype(int)
    depths = ((rays > skin).argmax(axis=0) + reach[:, None]).clip(max=len(rays) - 1)
    profile: Array = np.median(np.take_along_axis(rays, depths, axis=0), axis=1)
    return profile


def _crosses_bone(profile: Array) -> bool:
    scalp, brain = np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1]
    return bool(np.any((profile < _BONE * np.minimum(scalp, brain)) & (scalp > SKIN)))
