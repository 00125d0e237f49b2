"""Intensity normalization: channels that mean the same in every patient."""

import logging
from collections.abc import Mapping, Set
from dataclasses import dataclass

import numpy as np

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Box
from gliomap.core.geometry.voxels import background_value
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.foreground import SPARSE, find_brain
from gliomap.segmentation.imaging.working_grid import SPACING, CanonicalFrame, WorkingGrid
from gliomap.segmentation.parallel import in_threads
from gliomap.segmentation.preparation.checks.sampled_image import filled
from gliomap.segmentation.preparation.exam import findings_of, prepare_scan
from gliomap.segmentation.preparation.intensity import stand_ins
from gliomap.segmentation.preparation.intensity.bias import fit_healthy_levels

logger = logging.getLogger(__name__)

_BY_LESION_CONTRAST = (Modality.FLAIR, Modality.T2, Modality.T1C, Modality.T1)
_FULL_BOX = (slice(None),) * 3
_LEAST_SAMPLES = 20  # sparse voxels; fewer give no statistics
_INTERIOR_MM = 3.0  # the blur of the brain mask that `interior` is
_INSIDE = 0.85  # of `interior`: 3 mm deep, clear of the meninges and of partial volume


@dataclass(frozen=True)
class _ScaledImage:
    """A sequence in the brain's box. Its darkest tissue is the zero, so offsets do not matter."""

    voxels: Array
    background: np.generic
    darkest: float
    median: float

    @classmethod
    def measure(cls, modality: Modality, image: Array, box: Box, brain: Array) -> "_ScaledImage":
        background = image.dtype.type(background_value(image))
        sample = image[box][SPARSE][brain[SPARSE]]
        sample = sample[sample != background].astype(np.float32)
        if len(sample) < _LEAST_SAMPLES or sample.min() == sample.max():
            raise _no_brain(modality)
        darkest, median, brightest = np.quantile(sample, [0.001, 0.5, 0.999]).tolist()
        # Where no tissue is much darker than the median, the bright end sets the unit.
        unit = max(median - darkest, 0.1 * (brightest - median)) or float(np.ptp(sample))
        return cls(image[box], background, median - unit, median)

    @classmethod
    def estimated(cls, voxels: Array) -> "_ScaledImage":
        return cls(voxels, np.float32(np.inf), 0.0, 1.0)

    def excess(self, box: Box, brain: Array) -> Array:
        """Return brightness relative to the median, less one; zero where nothing was imaged."""
        part = np.ascontiguousarray(self.voxels[box])
        excess: Array = np.subtract(part, self.median, dtype=np.float32)
        excess *= 1 / (self.median - self.darkest)
        excess *= (part != self.background) & brain[box]
        return excess


@dataclass(frozen=True)
class NormalizedScan:
    """A scan's channels on the working grid, corrected for bias and scaled by healthy tissue.

    Attributes
    ----------
    grid
        The working grid around the brain.
    brain, fine_brain
        The brain mask on that grid, and in the scan's own voxels in its box.
    interior
        Falls from 1 to about 0.5 at the brain's surface.
    channels
        Excess over healthy tissue: 0.5 is half again as bright. Without FLAIR, there is a
        synthetic one if T2 and a T1-weighted image give it.
    spread
        The standard deviation of healthy tissue, in the same unit.
    """

    grid: WorkingGrid
    brain: Array
    interior: Array
    channels: Mapping[Modality, Array]
    spread: Mapping[Modality, float]
    fine_brain: Array
    _images: Mapping[Modality, _ScaledImage]
    _levels: Mapping[Modality, Array]

    def in_spreads(self, modality: Modality, coarse_box: Box = _FULL_BOX) -> Array:
        """Return a channel in standard deviations of healthy tissue."""
        return self.channels[modality][coarse_box] / self.spread[modality]

    def fine(self, modality: Modality, coarse_box: Box) -> Array:
        """Compute a channel on the scan's own voxels, in a box of the working grid."""
        box = self.grid.fine_box(coarse_box)
        channel = self._images[modality].excess(box, self.fine_brain)
        channel += 1
        channel /= self.grid.refine(self._levels[modality][coarse_box], coarse_box)
        channel -= 1
        channel *= self.fine_brain[box]
        return channel


def shows_tumor(sequences: Set[Modality]) -> bool:
    """Tell whether tumor can be told from healthy tissue in these sequences."""
    shown = sequences & {Modality.FLAIR, Modality.T1C}
    return bool(shown) or stand_ins.has_stand_in(Modality.FLAIR, set(sequences))


def normalize_scan(scan: Scan, progress: Progress, *, correct_bias: bool = True) -> NormalizedScan:
    """Resample a scan's brain to the working grid, and scale it by its healthy tissue.

    A raw exam is prepared first. With `correct_bias`, the scale follows the bias field.
    """
    scan = prepare_scan(scan, progress)
    frame = CanonicalFrame(scan.geometry)
    views = {m: frame.view(scan.images[m]) for m in _BY_LESION_CONTRAST if m in scan.images}
    partial = findings_of(scan).partial & views.keys()
    grid, fine_brain = _locate_brain(frame, views, scan.brain, partial)
    progress.check()
    images = {m: _ScaledImage.measure(m, view, grid.box, fine_brain) for m, view in views.items()}
    if partial:
        images = _completed(images, partial, fine_brain)
    if Modality.FLAIR not in images and stand_ins.has_stand_in(Modality.FLAIR, set(images)):
        logger.info("There is no FLAIR; estimating one from T2 and T1")
        images = {Modality.FLAIR: _synthetic_flair(images, fine_brain), **images}
    if not shows_tumor(images.keys()):
        raise InputError(
            f"Tumor cannot be told from healthy tissue with only {' and '.join(images)}. Add the "
            "FLAIR or the T1c image, or give both T2 and T1."
        )

    def coarsen(image: _ScaledImage | None) -> Array:
        progress.check()
        fine = fine_brain if image is None else image.excess(_FULL_BOX, fine_brain)
        return grid.coarsen(fine, grid.full_box)

    *excesses, coverage = in_threads(coarsen, [*images.values(), None])
    channels = 1 + np.stack(excesses) / np.maximum(coverage, 0.05)
    brain = coverage > 0.5
    interior = blur(coverage, _INTERIOR_MM, SPACING)
    inside = interior > _INSIDE
    if inside[::2, ::2, ::2].sum() < _LEAST_SAMPLES:
        raise InputError(
            "The imaged tissue is too small or too thin for a brain. Open a whole 3-D scan, and "
            "check that its header gives the voxel size in millimeters."
        )
    progress.check()
    levels, spread = fit_healthy_levels(
        channels,
        inside,
        len(images.keys() & {Modality.FLAIR, Modality.T2}),
        correct_bias=correct_bias,
    )
    logger.debug("Spread of healthy tissue in %s: %s", ", ".join(images), spread.round(3))
    excess = {
        m: (c / level - 1) * brain for m, c, level in zip(images, channels, levels, strict=True)
    }
    return NormalizedScan(
        grid,
        brain,
        interior,
        excess,
        dict(zip(images, spread.tolist(), strict=True)),
        fine_brain,
        images,
        dict(zip(images, levels, strict=True)),
    )


def _locate_brain(
    frame: CanonicalFrame,
    views: Mapping[Modality, Array],
    known: Array | None,
    partial: Set[Modality],
) -> tuple[WorkingGrid, Array]:
    """Find where to look: in the brain, as far as edema can be seen or estimated there."""
    whole = {m: view for m, view in views.items() if m not in partial}
    images = list((whole or views).values())
    mask = find_brain(images, frame.spacing) if known is None else frame.view(known)
    first = next(iter(views))
    if first in partial and not stand_ins.has_stand_in(first, set(whole)):
        mask = mask & filled(views[first] != background_value(views[first]))
    if not mask.any():
        raise _no_brain(next(iter(views)))
    grid = WorkingGrid.around(mask, frame)
    return grid, np.ascontiguousarray(mask[grid.box])


def _no_brain(modality: Modality) -> InputError:
    return InputError(
        f"The {modality} image shows no tissue contrast where the brain is. Check that it is an MR "
        "image of this patient, or leave it out of the case."
    )


def _completed(
    images: Mapping[Modality, _ScaledImage], partial: Set[Modality], brain: Array
) -> dict[Modality, _ScaledImage]:
    """Fill in the sequences that cover part of the brain, where the others can."""
    relative = {m: 1 + image.excess(_FULL_BOX, brain) for m, image in images.items()}
    whole = {m: voxels for m, voxels in relative.items() if m not in partial}
    completed = dict(images)
    for m, image in images.items():
        if m in partial and stand_ins.has_stand_in(m, set(whole)):
            logger.info("Estimating %s from the other sequences where it ends", m)
            known = filled(image.voxels != image.background)
            voxels = stand_ins.filled_in(m, relative[m], known, whole, brain)
            completed[m] = _ScaledImage.estimated(voxels)
    return completed


def _synthetic_flair(images: Mapping[Modality, _ScaledImage], brain: Array) -> _ScaledImage:
    weighted = [images[m] for m in (Modality.T1, Modality.T1C) if m in images]
    t2, t1 = (1 + image.excess(_FULL_BOX, brain) for image in (images[Modality.T2], weighted[0]))
    return _ScaledImage.estimated(stand_ins.synthetic_flair(t2, t1, brain))
