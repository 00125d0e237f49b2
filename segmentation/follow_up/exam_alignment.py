"""Registering an earlier exam to the current one, and telling whether both show the same brain."""

import logging
from dataclasses import dataclass
from itertools import product

from gliomap.core.case import Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Volume
from gliomap.core.progress import Progress
from gliomap.segmentation.imaging.coarse_image import (
    CoarseImage,
    alignment_contrast,
    coarse_volume,
    coarsened,
    pattern_similarity,
)
from gliomap.segmentation.imaging.working_grid import CanonicalFrame, WorkingGrid
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.exam import prepare_scan
from gliomap.segmentation.preparation.field_of_view import check_field_of_view
from gliomap.segmentation.preparation.registration.motion import Motion
from gliomap.segmentation.preparation.registration.rigid import (
    centering_motion,
    refine_inside_brain,
    register,
)

logger = logging.getLogger(__name__)

_SAME_ANATOMY = 0.5  # a correlation; different patients reach 0.45
# Unlike sequences agree little even in one brain, but this many times better than after a shift.
_SAME_ACROSS_SEQUENCES = 1.2
_PITCHES = (0, -20, 20)  # degrees to start from: heads nod, and slices are planned at any tilt
# the order in which sequences are preferred for comparing two exams
_BY_PATTERN = (Modality.T2, Modality.T1, Modality.T1C, Modality.FLAIR)


@dataclass(frozen=True, eq=False)
class Alignment:
    """The rigid registration of an earlier exam to the current one.

    Attributes
    ----------
    motion
        The 4 x 4 transform from the earlier scan's RAS+ millimeters to the current one's.
    score
        How well the brains' fine patterns then agree, from 0 to 1.
    same_anatomy
        Whether they agree better than those of different patients do.
    """

    motion: Motion
    score: float
    same_anatomy: bool


@single_threaded_blas()
def align_exam(earlier: Scan, current: Scan, progress: Progress | None = None) -> Alignment:
    """Register two exams rigidly by their brains, using mutual information.

    Parameters
    ----------
    earlier, current
        The scans. Raw ones are prepared first. They need not share a sequence.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    Alignment
        The motion of the earlier exam, and how well the two then agree.

    Raises
    ------
    InputError
        If an exam has no T1, T1c, T2 or FLAIR, or a field of view that no head has.

    References
    ----------
    .. [1] D. Mattes, D. R. Haynor, H. Vesselle, T. K. Lewellen and W. Eubank, "PET-CT image
           registration in the chest using free-form deformations", IEEE Transactions on Medical
           Imaging 22(1), 120-128, 2003. doi:10.1109/TMI.2003.809072

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import align_exam
    >>> scan = synthetic_case(spacing=4.0).scan
    >>> align_exam(scan, scan).same_anatomy
    True
    """
    progress = progress or Progress()
    if not (earlier.images and current.images):
        raise InputError("An exam without T1, T1c, T2 or FLAIR cannot be aligned.")
    check_field_of_view(earlier)
    check_field_of_view(current)
    scans = [prepare_scan(scan, progress) for scan in (earlier, current)]
    pair = min(product(earlier.images, current.images), key=_pair_rank)
    moving, fixed = (
        _coarse_brain(scan, modality, progress) for scan, modality in zip(scans, pair, strict=True)
    )
    starts = [centering_motion(moving, fixed, (pitch, 0, 0)) for pitch in _PITCHES]
    progress.stage("Aligning the exams", 0.5)
    motion = refine_inside_brain(moving, fixed, register(moving, fixed, starts, progress), progress)
    progress.check()
    source = moving.geometry.moved(motion)
    voxels = align(moving.voxels, source, fixed.geometry, smooth=True)
    registered = CoarseImage(voxels, align(moving.imaged, source, fixed.geometry), fixed.geometry)
    similarity = pattern_similarity(registered.pattern, fixed.pattern)
    logger.info("Registered the earlier %s to the current %s: similarity %.2f", *pair, similarity)
    same = similarity >= _SAME_ANATOMY
    if not same and pair[0] != pair[1]:
        same = alignment_contrast(fixed.pattern, registered.pattern) >= _SAME_ACROSS_SEQUENCES
    return Alignment(motion, similarity, same)


def _coarse_brain(scan: Scan, modality: Modality, progress: Progress) -> CoarseImage:
    image = coarsened({modality: Volume(scan.images[modality], scan.geometry)}, progress)[modality]
    if scan.brain is None:
        return image
    return image.masked(coarse_volume(scan.brain, WorkingGrid.whole(CanonicalFrame(scan.geometry))))


def _pair_rank(pair: tuple[Modality, Modality]) -> tuple[bool, bool, list[int]]:
    """Rank a pair of sequences for registration; the lowest is best.

    The same sequence is best; of two kinds, FLAIR has least in common with the other.
    """
    differ = pair[0] != pair[1]
    return differ, Modality.FLAIR in pair, [_BY_PATTERN.index(modality) for modality in pair]
