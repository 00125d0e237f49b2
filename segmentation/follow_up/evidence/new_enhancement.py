"""Nodules that the subtraction of two exams shows, though the later one alone did not tell."""

import numpy as np
from scipy import ndimage

from gliomap.core.case import Modality, Scan
from gliomap.core.geometry.alignment import align, covering_box
from gliomap.core.geometry.boxes import padded_box
from gliomap.core.geometry.volume import Array
from gliomap.core.tissues import Tissue
from gliomap.segmentation.follow_up.evidence.exam_pair import ExamPair
from gliomap.segmentation.follow_up.evidence.scaled_sequences import ScaledSequence
from gliomap.segmentation.imaging.filters import local_mean
from gliomap.segmentation.imaging.masks import components, components_touching, outer_faces
from gliomap.segmentation.imaging.working_grid import SPACING

# Brightness is in units of the brain's median, and shapes are in voxels of 2 mm.
_WHITEST = 1.4  # what is brighter enhances, and would raise the level of white matter
_SURROUNDINGS_MM = 14.0  # a nodule hardly raises a mean this wide
_BRIGHT = 1.2  # times the white matter around it
_BLOOD = 1.3  # in T1
_LEAST_RISE = 0.2  # above the brightest tissue nearby in the source, which may have shifted
_NEARBY = 3  # the side of the cube that counts as nearby
_THICK = 3  # the side of a cube that no vessel, plexus or dura holds
_DEEP = 7  # a cube of brain around a nodule's center; the sinuses lie nearer to the surface
_RIM_VOXELS = 4  # around its thick part, where the nodule's edge is looked for
_MOST_NODULES = 10  # more are an artifact, or another sequence


def with_new_enhancement(tissues: Array, scan: Scan, pair: ExamPair) -> Array:
    """Return the target's tissues, with solid enhancement that is new since the source added."""
    after = ScaledSequence.of(scan, Modality.T1C)
    before, both = pair.coarse_source(Modality.T1C)
    rise = after.coarse - ndimage.maximum_filter(before, _NEARBY)
    # Against the mean of all tissue, white matter that is rid of its edema would pass.
    white = both & (after.coarse > 1)
    around = local_mean(after.coarse.clip(max=_WHITEST), white, _SURROUNDINGS_MM, SPACING, 1)
    found = both & (after.coarse > _BRIGHT * around) & (rise > _LEAST_RISE)
    if Modality.T1 in scan.images:  # blood is bright before contrast too
        plain = ScaledSequence.of(scan, Modality.T1)
        found &= align(plain.coarse, plain.coarse_grid, after.coarse_grid) < _BLOOD
    deep = ndimage.minimum_filter(both, _DEEP)
    centers = components(ndimage.minimum_filter(found, _THICK) & deep)
    for center in ndimage.find_objects(centers) if centers.max() <= _MOST_NODULES else ():
        with_rim = padded_box(center, [_RIM_VOXELS] * 3, centers.shape)
        box = covering_box(after.coarse_grid.cropped(with_rim), pair.grid)
        thick = align(centers > 0, after.coarse_grid, pair.grid.cropped(box))
        if not thick.any() or (tissues[box][thick] > Tissue.EDEMA.value).any():
            continue
        images = pair.images(Modality.T1C, box)
        edge = np.median(images.target[thick] - images.change[thick] / 2)
        nodule = components_touching(images.target > edge, thick)
        # A vessel that has shifted runs on, out of the box.
        if not (nodule & outer_faces(nodule.shape)).any():
            tissues = tissues.copy(order="K")
            tissues[box][nodule] = Tissue.ENHANCING
    return tissues
