"""Registering a further series to its exam, where that is clearly better than leaving it.

Diffusion and perfusion images are coarse, distorted, and often a slab. A search always finds some
motion for them, so it is judged by another measure than the one that it optimized.
"""

from typing import NamedTuple

import numpy as np

from gliomap.core.case import Scan
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Volume
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.coarse_image import (
    BY_DETAIL,
    CoarseImage,
    coarsened,
    pattern_similarity,
)
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.checks.artifacts import without_air_noise
from gliomap.segmentation.preparation.field_of_view import has_view_of_a_head
from gliomap.segmentation.preparation.registration.motion import Motion, largest_move
from gliomap.segmentation.preparation.registration.rigid import register

_THINNEST_MM = 30  # a thinner slab fits at many heights
_WIDEST_MM = 700  # more than a scanner's bore
_FAR_MM = 5.0  # a search from the header's position finds anything nearer
_LEAST_MOVE_MM = 1.5  # less is within the error, for voxels of 2 mm and more
# Of `pattern_similarity`. Unrelated images stay below the first, and a needless move the second.
_LEAST_SIMILARITY = 0.2
_LEAST_GAIN = 1.15


class Placement(NamedTuple):
    """A series' motion into the scan's millimeters, and what was done, to follow its name."""

    motion: Motion
    account: str


def left_in_place(why: str) -> Placement:
    """Make the placement of a series that is not moved."""
    return Placement(np.eye(4), f"lies where its header puts it: {why}")


@single_threaded_blas()
def place_series(volume: Volume, scan: Scan, progress: Progress) -> Placement:
    """Find where a volume, with NaN for what it lacks, lies in a prepared scan."""
    extent = volume.geometry.spacing * volume.geometry.shape
    if not scan.images or not has_view_of_a_head(scan) or extent.max() > _WIDEST_MM:
        return left_in_place("there is no image of a head to register it to")
    if extent.min() < _THINNEST_MM:
        return left_in_place("it is too thin to be registered")
    moving = CoarseImage.of(Volume(np.nan_to_num(volume.voxels), volume.geometry))
    volumes = {m: without_air_noise(scan.as_acquired(m)) for m in BY_DETAIL if m in scan.images}
    targets = {
        name: CoarseImage(one.voxels, one.imaged, one.geometry.moved(scan.motions[name]))
        if name in scan.motions
        else one
        for name, one in coarsened(volumes, progress).items()
    }
    # The sequence that looks most like it, such as T2 for diffusion, shows a misfit best.
    stay = np.eye(4)
    name = max(targets, key=lambda one: _similarities(moving, targets[one], stay)[0])
    fixed = targets[name]
    # The head may have lain as it did during any of the sequences.
    moved = [one for one in scan.motions.values() if largest_move(one, fixed.center) > _FAR_MM]
    motion = register(moving, fixed, [stay, *moved], progress)
    before, after = _similarities(moving, fixed, stay, motion)
    move = largest_move(motion, fixed.center)
    if move >= _LEAST_MOVE_MM and after >= max(_LEAST_SIMILARITY, _LEAST_GAIN * before):
        return Placement(motion, f"was registered to {name}, which moved it by up to {move:.1f} mm")
    if before < _LEAST_SIMILARITY:
        return left_in_place("it shows too little anatomy to be registered, so check its position")
    return left_in_place("registration did not clearly improve on that")


def _similarities(moving: CoarseImage, fixed: CoarseImage, *motions: Motion) -> list[float]:
    """Score each motion, on the voxels that all of them cover."""
    grid = fixed.geometry
    patterns = [align(moving.pattern, moving.geometry.moved(one), grid) for one in motions]
    shared = fixed.pattern * (fixed.cranium & np.logical_and.reduce(patterns))
    return [pattern_similarity(shared, pattern) for pattern in patterns]
