"""One region's outline in the next exam, changed only where the image has changed.

Two outlines that are drawn independently can differ by more than the tumor does. So the source's
outline moves with its tissue, and the target's own counts where the brightness bears it out.
"""

from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.alignment import align, covering_box
from gliomap.core.geometry.boxes import bounding_box, box_shape, padded_box
from gliomap.core.geometry.volume import Array, Box, Geometry
from gliomap.core.label_map import LabelMap, in_region
from gliomap.core.tissues import Region
from gliomap.segmentation.follow_up.evidence.deformation import Deformation
from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair, robust_spread
from gliomap.segmentation.imaging.filters import blur, downsample, local_mean, upsample, whole_box
from gliomap.segmentation.imaging.masks import component_sums, components, components_touching
from gliomap.segmentation.imaging.working_grid import SPACING

_MARGIN_MM = 12.0  # around the outline: as far as it may move, and the window that follows it
_NEAR_MM, _NEAR = 2.0, 0.05  # this share of an outline, so blurred, reaches 3 mm beyond it
_CHANGED_SPREADS = 2.0  # of the noise; lower, and noise widens an unchanged outline
# Of the brain's median. What differs by more than the upper limit is change, however common.
_CHANGE_LIMITS = (0.05, 0.1)
_LEVEL_MM = 8.0  # the outline's level varies no faster than this
_CRUMBS = 0.15  # of a lesion; so little of one that has faded is noise, unless outlined anew
_CLEARLY = 2.0  # times the least change; a neighborhood that differs so is other tissue


@dataclass(frozen=True, eq=False)
class RegionTransfer:
    """A region of the source's labels in a box of the target's grid.

    Attributes
    ----------
    mask
        The region in the target, as far as `near` reaches.
    near
        Where the source's outline has a say: in it, and within 3 mm.
    tissues
        The source's labels, moved with their tissue.
    same_tissue
        Where the image around a voxel is much as it was.
    """

    box: Box
    mask: Array
    near: Array
    tissues: Array
    same_tissue: Array

    @classmethod
    def of(
        cls, pair: ExamPair, modality: Modality, region: Region, source: LabelMap, own: Array
    ) -> "RegionTransfer | None":
        """Carry a region to the target, whose own tissues are `own`; None if there is none."""
        grid, moved = pair.grid, source.geometry.moved(pair.motion)
        there = bounding_box(source.mask(region))
        if not there[0].stop:
            return None
        box = covering_box(moved.cropped(there), grid)
        if not min(box_shape(box)):
            return None
        box = padded_box(box, _MARGIN_MM / grid.spacing, grid.shape)
        images = pair.images(modality, box)
        deformation = Deformation.between(images, grid.spacing)

        part = grid.cropped(box)
        there = covering_box(part, moved)
        labels, labels_grid = source.tissues[there], moved.cropped(there)
        share = align(in_region(labels, region).astype(np.float32), labels_grid, part, smooth=True)
        tissues = deformation.apply(align(labels, labels_grid, part), smooth=False)
        drawn = np.ascontiguousarray(in_region(own[box], region))
        carried = deformation.apply(share) > 0.5

        before, after = deformation.apply(images.source) * deformation.gain, images.target
        change = (after - before) * images.known
        smooth = _Smoother(part)
        near = carried | (smooth.blur(carried, _NEAR_MM) > _NEAR)
        least = np.clip(_CHANGED_SPREADS * robust_spread(change[near]), *_CHANGE_LIMITS)
        level = smooth.edge_level(before, carried)
        is_bright, was_bright = after > level, before > level
        gained = (change > least) & (drawn | (is_bright & ~was_bright)) & near
        # A lesion's faint rim goes with it.
        faded = (change < -least) | (smooth.blur(change * carried, _NEAR_MM) < -_CLEARLY * least)
        lost = faded & ~drawn & ~(is_bright & was_bright)
        mask = components_touching((carried | gained) & ~lost, drawn | _surviving(carried, lost))
        same_tissue = smooth.blur(np.abs(change), _NEAR_MM) < _CLEARLY * least
        return cls(
            box,
            np.where(images.known, mask, drawn),
            near,
            tissues,
            same_tissue & images.known,
        )


def _surviving(carried: Array, lost: Array) -> Array:
    """Mask the carried lesions of which more than crumbs are left."""
    numbered = components(carried)
    left = component_sums(numbered, ~lost) > _CRUMBS * component_sums(numbered, carried)
    mask: Array = left[numbered]
    return mask


class _Smoother:
    """Blurs of a box's volumes, worked out at 2 mm."""

    def __init__(self, grid: Geometry) -> None:
        self._widths = SPACING / grid.spacing
        self._fine, self._coarse = whole_box(grid.shape), whole_box(grid.shape / self._widths)

    def blur(self, volume: Array, sigma: float) -> Array:
        return self._refined(blur(self._coarsened(volume), sigma, SPACING))

    def edge_level(self, image: Array, mask: Array) -> Array:
        """Estimate the brightness at which the nearby boundary of a mask runs."""
        inner = tuple(slice(0, -1) for _ in range(3))
        totals, counts = np.zeros_like(image), np.zeros(mask.shape, np.uint8)
        for axis in range(3):
            outer = (*inner[:axis], slice(1, None), *inner[axis + 1 :])
            crossing = mask[inner] != mask[outer]
            totals[inner] += crossing * (image[inner] + image[outer])
            counts[inner] += crossing
        weights = 2 * self._coarsened(counts)
        means = self._coarsened(totals) / weights.clip(min=np.finfo(np.float32).eps)
        overall = float(totals.sum() / max(2 * counts.sum(), 1))
        return self._refined(local_mean(means, weights, _LEVEL_MM, SPACING, overall))

    def _coarsened(self, volume: Array) -> Array:
        return downsample(volume, self._fine, self._coarse, self._widths)

    def _refined(self, volume: Array) -> Array:
        return upsample(volume, self._coarse, self._fine, self._widths)
