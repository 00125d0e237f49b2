"""One image at 2 mm, as registration and brain extraction need it, and how alike two are."""

import weakref
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Geometry, Volume
from gliomap.core.geometry.voxels import background_value
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.filters import blur, local_mean, resampling_matrix
from gliomap.segmentation.imaging.foreground import (
    GRAIN_MM,
    NEARLY_ALL,
    SLIVER,
    SPARSE,
    TISSUE,
    air_and_tissue,
)
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM, CanonicalFrame, WorkingGrid
from gliomap.segmentation.parallel import in_threads

BY_DETAIL = (Modality.T1C, Modality.T1, Modality.T2, Modality.FLAIR)
_CONTRAST = 0.6  # of the local mean; what differs more is a lesion or fluid, which change in time
_SHIFT = 2  # voxels: more than registration errs, and less than a gyrus is wide
_CRANIUM_MM = 130  # from the top of the head down; jaw and neck lie below
_BRIGHTEST = 3.0  # times typical tissue; fat beyond this would only take up histogram bins
_SURROUNDINGS_MM = 8.0  # sigma of the local mean in `locally_normalized`
_BINS = 10  # levels of a `pattern`
_BY_CHANCE = 0.05  # the similarity that unrelated patterns reach
_LEAST_VOXELS = 5000  # patterns that overlap in fewer have no similarity


@dataclass(frozen=True, eq=False)
class CoarseImage:
    """An image at 2 mm along its own axes, 0 in air and 1 in typical tissue.

    `imaged` leaves out its constant background: what was stripped, or lay beyond its field of view.
    """

    voxels: Array
    imaged: Array
    geometry: Geometry

    @classmethod
    def of(cls, volume: Volume) -> "CoarseImage":
        """Resample and scale a volume."""
        grid = WorkingGrid.whole(CanonicalFrame(volume.geometry))
        background = background_value(volume.voxels)
        imaged_share = coarse_volume(volume.voxels != background, grid)
        coarse = coarse_volume(volume.voxels, grid)
        # The background is air, even if gray.
        coarse -= (1 - imaged_share) * (background - coarse.min())
        imaged = imaged_share > NEARLY_ALL
        dark, level = air_and_tissue(coarse[::2, ::2, ::2])
        return cls(((coarse - dark) / (level - dark)).clip(0, _BRIGHTEST), imaged, grid.geometry)

    def masked(self, share: Array) -> "CoarseImage":
        """Keep only this share of each voxel."""
        return CoarseImage(self.voxels * share, self.imaged & (share > NEARLY_ALL), self.geometry)

    def locally_normalized(self) -> "CoarseImage":
        """Divide by the local mean, and put 1 where nothing was imaged."""
        around = local_mean(self.voxels, self.imaged, _SURROUNDINGS_MM, SPACING, 1).clip(min=SLIVER)
        voxels = np.where(self.imaged, self.voxels / around, np.float32(1))
        return CoarseImage(voxels.clip(1 - _CONTRAST, 1 + _CONTRAST), self.imaged, self.geometry)

    @cached_property
    def cranium(self) -> Array:
        """The head and a rim of air, without jaw and neck, which move on their own."""
        head = blur(self.voxels > TISSUE, GRAIN_MM, SPACING) > SLIVER
        cranium: Array = head & (below_top_mm(head) <= _CRANIUM_MM)
        return cranium if cranium.any() else np.ones_like(head)

    @cached_property
    def center(self) -> Array:
        """The centroid of the `cranium`, in RAS+ millimeters."""
        middle = [indices.mean() for indices in np.nonzero(self.cranium)]
        center: Array = (self.geometry.affine @ [*middle, 1])[:3]
        return center

    @cached_property
    def interior(self) -> Array:
        """What was imaged, without its outer 4 mm."""
        interior: Array = blur(self.imaged, GRAIN_MM, SPACING) > NEARLY_ALL
        return interior

    @cached_property
    def pattern(self) -> Array:
        """The band-pass filtered image, which shows sulci, as deciles from 1; 0 where not known.

        The surface is left out, since all brains share it.
        """
        pattern = np.zeros(self.imaged.shape, np.uint8)
        if not self.imaged.any():
            return pattern
        box = bounding_box(self.imaged)
        imaged, signal = self.imaged[box], self.voxels[box] * self.imaged[box]
        around = blur(imaged, GRAIN_MM, SPACING)
        inside = around > (1 + NEARLY_ALL) / 2
        if inside.any():
            fine, weights = (blur(one, GRAIN_MM / 2, SPACING)[inside] for one in (signal, imaged))
            detail = fine / weights - blur(signal, GRAIN_MM, SPACING)[inside] / around[inside]
            cuts = np.sort(detail)[np.arange(_BINS) * len(detail) // _BINS]
            pattern[box][inside] = sum((detail >= cut).view(np.uint8) for cut in cuts)
        return pattern


# Registration, the brain mask and their check read the same images. Each is kept as long as its
# voxels are, with a checksum of a sample of them: a caller may fill one array with another image.
_coarsened: dict[tuple[int, bytes], tuple[int, CoarseImage]] = {}


def coarsened(
    volumes: Mapping[Modality, Volume], progress: Progress
) -> dict[Modality, CoarseImage]:
    """Make the coarse images of an exam, with the most detailed sequence first."""

    def coarsen(modality: Modality) -> CoarseImage:
        progress.check()
        volume = volumes[modality]
        key = id(volume.voxels), volume.geometry.affine.tobytes()
        checksum = zlib.crc32(volume.voxels[SPARSE].tobytes())
        if key not in _coarsened or _coarsened[key][0] != checksum:
            _coarsened[key] = checksum, CoarseImage.of(volume)
            weakref.finalize(volume.voxels, _coarsened.pop, key, None)
        return _coarsened[key][1]

    present = [modality for modality in BY_DETAIL if modality in volumes]
    return dict(zip(present, in_threads(coarsen, present), strict=True))


def coarse_volume(voxels: Array, grid: WorkingGrid) -> Array:
    """Do as `grid.coarsen_volume`, but shrink thick slices before adding any between them."""
    spacing = grid.frame.spacing
    if spacing[0] <= STEP_MM:
        return grid.coarsen_volume(voxels)
    slices = np.ascontiguousarray(grid.frame.view(voxels)[grid.box], np.float32)
    across, rows, columns = (
        resampling_matrix((np.arange(side.stop) + 0.5) * width - 0.5, length, width)
        for side, width, length in zip(grid.full_box, STEP_MM / spacing, slices.shape, strict=True)
    )
    coarse: Array = np.tensordot(across, rows @ (slices @ columns.T), 1)
    return coarse


def below_top_mm(head: Array) -> Array:
    """Measure how far each slice lies below the top of the head, shaped to broadcast."""
    areas = head.sum(axis=(1, 2))
    top = np.flatnonzero(areas >= SLIVER * areas.max())[-1]
    below: Array = STEP_MM * (top - np.arange(len(head)))[:, None, None]
    return below


def pattern_similarity(first: Array, second: Array) -> float:
    """Score how well two patterns on one grid agree, from 0 to 1.

    It is their mutual information, given as the correlation that would carry as much, so it does
    not matter which tissue is the brighter.

    References
    ----------
    .. [1] E. H. Linfoot, "An informational measure of correlation", Information and Control 1,
           85-89, 1957.
    """
    size = _BINS + 1
    counts = np.bincount((first * size + second).ravel(), minlength=size**2)
    counts = counts.reshape(size, size)[1:, 1:]
    if counts.sum() < _LEAST_VOXELS:
        return 0.0
    joint = counts / counts.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    occurs = joint > 0
    information = joint[occurs] @ np.log(joint[occurs] / independent[occurs])
    return float(np.sqrt(1 - np.exp(-2 * max(information, 0))))


def alignment_contrast(first: Array, second: Array) -> float:
    """Divide the similarity of two patterns as they lie by the best after a shift of 4 mm.

    How alike aligned sequences are depends on their kinds, but any shift makes them less so.
    """
    known = np.flatnonzero(first)
    strides = (first[0].size, first.shape[2], 1)
    shifts = [0, *(by * stride for stride in strides for by in (-_SHIFT, _SHIFT))]
    ours = first.take(known)
    in_place, *shifted = (
        pattern_similarity(ours, second.take(known + shift, mode="wrap")) for shift in shifts
    )
    return in_place / max(_BY_CHANCE, *shifted)
