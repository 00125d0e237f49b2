"""Solid bright spots that the subtraction of two exams shows, but no outline has."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.alignment import align, covering_box
from gliomap.core.geometry.boxes import padded_box
from gliomap.core.geometry.volume import Array, Box
from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair
from gliomap.segmentation.follow_up.evidence.scaled_sequences import ScaledSequence
from gliomap.segmentation.imaging.filters import local_mean
from gliomap.segmentation.imaging.masks import components, components_touching, outer_faces
from gliomap.segmentation.imaging.working_grid import SPACING

# Brightness is in units of the brain's median, and shapes are in voxels of 2 mm.
_BRIGHTEST = 1.4  # what is brighter is a vessel or a lesion, and would raise the healthy level
_SURROUNDINGS_MM = 14.0  # a nodule hardly raises a mean this wide
_BRIGHT = 1.2  # times the brighter half of the healthy tissue around it
_BLOOD = 1.3  # in T1; blood is bright before contrast too
_LEAST_RISE = 0.2  # above the brightest tissue nearby in the source, which may have shifted
_NEARBY = 3  # the side of the cube that counts as nearby
_THICK = 3  # the side of a cube that no vessel, plexus or dura holds
_DEEP = 7  # a cube of brain around a nodule's center; the sinuses lie nearer to the surface
_RIM_VOXELS = 4  # around its thick part, where the nodule's edge is looked for
_MOST_SPOTS = 10  # more are an artifact, or another sequence


def new_spots(
    outlined: Array, scan: Scan, pair: ExamPair, modality: Modality
) -> Iterator[tuple[Box, Array]]:
    """Find the target's spots that are new since the source and clear of the mask `outlined`.

    Each is a box of the target's grid, and a mask in it.
    """
    after = ScaledSequence.of(scan, modality)
    before, both = pair.coarse_source(modality)
    rise = after.coarse - ndimage.maximum_filter(before, _NEARBY)
    # Against the mean of all tissue, white matter that is rid of its edema would pass in T1c.
    healthy = both & (after.coarse > 1)
    around = local_mean(after.coarse.clip(max=_BRIGHTEST), healthy, _SURROUNDINGS_MM, SPACING, 1)
    found = both & (after.coarse > _BRIGHT * around) & (rise > _LEAST_RISE)
    if modality is Modality.T1C and Modality.T1 in scan.images:
        plain = ScaledSequence.of(scan, Modality.T1)
        found &= align(plain.coarse, plain.coarse_grid, after.coarse_grid) < _BLOOD
    deep = ndimage.minimum_filter(both, _DEEP)
    centers = components(ndimage.minimum_filter(found, _THICK) & deep)
    if centers.max() > _MOST_SPOTS:
        return
    for number, center in enumerate(ndimage.find_objects(centers), 1):
        with_rim = padded_box(center, [_RIM_VOXELS] * 3, centers.shape)
        box = covering_box(after.coarse_grid.cropped(with_rim), pair.grid)
        thick = align(centers == number, after.coarse_grid, pair.grid.cropped(box))
        if not thick.any() or outlined[box][thick].any():
            continue
        images = pair.images(modality, box)
        edge = np.median(images.target[thick] - images.change[thick] / 2)
        spot = components_touching(images.target > edge, thick)
        # A vessel that has shifted runs on, out of the box. FLAIR shows none.
        if modality is not Modality.T1C or not (spot & outer_faces(spot.shape)).any():
            yield box, spot
