"""What was done to an exam, and why a person should check it.

It is judged from the scan as it stands, so a correction of the mask or the alignment counts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.geometry.volume import Array, Volume
from gliomap.core.progress import Progress
from gliomap.core.tissues import Region
from gliomap.segmentation.imaging.coarse_image import (
    CoarseImage,
    alignment_contrast,
    coarse_volume,
    coarsened,
)
from gliomap.segmentation.imaging.foreground import FAT
from gliomap.segmentation.imaging.masks import near
from gliomap.segmentation.imaging.working_grid import VOXEL_ML, CanonicalFrame, WorkingGrid
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.brain.head_images import SCALP_MM, HeadImages
from gliomap.segmentation.preparation.checks.checked_scan import correction_of
from gliomap.segmentation.preparation.checks.findings import USUAL_BRAIN_ML
from gliomap.segmentation.preparation.exam import (
    findings_of,
    prepare_case,
    with_dark_air,
)
from gliomap.segmentation.preparation.raw_detection import SparseScan
from gliomap.segmentation.preparation.registration.motion import largest_move
from gliomap.segmentation.result import Segmentation

_LEAST_CONTRAST_OF_FIT = 1.1  # a ratio: the fit in place over that of shifted images
_MOST_SCALP_ML = 5  # as much as a small tumor
_BEYOND_MM = 4  # two coarse voxels
_MOST_BRIGHT_BEYOND_ML = 1.0  # less is a vessel or the edge of marrow
_ONLY_IN_MASK = "Tumor was looked for only in a brain mask"


@dataclass(frozen=True)
class ImageCheck:
    """What the images of a case say of themselves.

    Attributes
    ----------
    notes
        What was done to them, in sentences.
    check_reasons
        Why a person should look at them.
    roles
        Each given role that was changed, with the role that its image has now, or None if the image
        is left out.
    """

    notes: tuple[str, ...]
    check_reasons: tuple[str, ...]
    roles: Mapping[Modality, Modality | None]


def check_images(case: Case, progress: Progress | None = None) -> ImageCheck:
    """Tell what is wrong with a case's images, without segmenting them.

    A result of `segment` has these notes and reasons already.

    Parameters
    ----------
    case
        The case. It is prepared first unless it comes from `prepare_case`.
    progress
        Hears of each stage, and can cancel the work.

    Returns
    -------
    ImageCheck
        The notes, the reasons for a check, and the roles that were changed.

    Raises
    ------
    InputError
        If `prepare_case` refuses the case.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import check_images
    >>> check_images(synthetic_case(spacing=4.0)).check_reasons
    ()
    """
    progress = progress or Progress()
    scan = prepare_case(case, progress).scan
    found = findings_of(scan)
    notes, reasons = found.notes, found.reasons
    if scan.images and (scan.motions or scan.brain is not None):
        check = PreparationCheck.of(scan, progress)
        notes, reasons = notes + check.notes, reasons + check.reasons
    return ImageCheck(notes, reasons, correction_of(scan).roles)


@dataclass(frozen=True, eq=False)
class PreparationCheck:
    """The notes and check reasons on a scan's alignment and brain mask.

    `bright_outside` masks, on the `grid`, what is as bright as tumor but lies outside the mask.
    """

    notes: tuple[str, ...]
    reasons: tuple[str, ...]
    grid: WorkingGrid
    bright_outside: Array

    @classmethod
    @single_threaded_blas()
    def of(cls, scan: Scan, progress: Progress) -> "PreparationCheck":
        """Judge a prepared scan."""
        grid = WorkingGrid.whole(CanonicalFrame(scan.geometry))
        images = coarsened({m: Volume(v, scan.geometry) for m, v in scan.images.items()}, progress)
        first = next(iter(images.values()))
        brain = first.imaged if scan.brain is None else coarse_volume(scan.brain, grid) > 0.5
        stripped = {modality: coarse.masked(brain) for modality, coarse in images.items()}
        reasons = list(_reasons_from_alignment(stripped)) if brain.any() else []
        bright = np.zeros_like(brain)
        progress.check()
        if scan.brain is not None:
            plain = with_dark_air(scan)
            head = HeadImages.of({m: one for m, one in images.items() if m in plain.images})
            reasons += _reasons_from_mask(head, brain, SparseScan(plain).has_skull())
            if edema := next((m for m in (Modality.FLAIR, Modality.T2) if m in head.images), None):
                alone = replace(head, images={edema: head.images[edema]})
                bright = alone.unshaded(brain).images[edema] > FAT
        return cls(tuple(_notes(scan, first.center)), tuple(reasons), grid, bright & ~brain)

    def added_to(self, result: Segmentation, *, keeps_to_mask: bool = True) -> Segmentation:
        """Add the notes and reasons to a result, and one more if the mask may cut its tumor."""
        reasons = result.check_reasons + self.reasons
        tumor = coarse_volume(result.labels.mask(Region.WHOLE), self.grid) > 0.5
        beyond = self.bright_outside & near(tumor, _BEYOND_MM)
        if np.count_nonzero(beyond) * VOXEL_ML > _MOST_BRIGHT_BEYOND_ML:
            reasons += (
                "bright tissue goes on beyond the brain mask beside the tumor, so tumor may be "
                "cut off or fat taken in",
            )
        notes = (note for note in self.notes if keeps_to_mask or not note.startswith(_ONLY_IN_MASK))
        return replace(result, notes=(*result.notes, *notes), check_reasons=reasons)


def _notes(scan: Scan, center: Array) -> Iterator[str]:
    moves = {modality: largest_move(motion, center) for modality, motion in scan.motions.items()}
    if moved := [f"{modality} by up to {mm:.1f} mm" for modality, mm in moves.items() if mm]:
        yield f"To lie on one another, sequences were moved: {', '.join(moved)}."
    if scan.brain is not None:
        volume = np.count_nonzero(scan.brain) * scan.geometry.voxel_volume / 1000
        yield f"{_ONLY_IN_MASK} of {volume:.0f} mL."


def _reasons_from_alignment(coarse_images: Mapping[Modality, CoarseImage]) -> Iterator[str]:
    anchor, *others = coarse_images
    aligned = [anchor]
    # Through one another too: FLAIR has more in common with T2 than with T1c.
    for known in aligned:
        aligned += [
            m
            for m in others
            if m not in aligned
            and alignment_contrast(coarse_images[known].pattern, coarse_images[m].pattern)
            > _LEAST_CONTRAST_OF_FIT
        ]
    if misaligned := [modality for modality in others if modality not in aligned]:
        yield f"{' and '.join(misaligned)} may not be aligned with {anchor}"


def _reasons_from_mask(head: HeadImages, brain: Array, has_scalp: bool) -> Iterator[str]:
    volume = np.count_nonzero(brain) * VOXEL_ML
    if not USUAL_BRAIN_ML[0] < volume < USUAL_BRAIN_ML[1]:
        yield f"the brain mask has {volume:.0f} mL, which is unusual for a whole adult brain"
    at_skin = np.count_nonzero(brain & (head.depth < SCALP_MM / 2)) * VOXEL_ML
    if has_scalp and at_skin > _MOST_SCALP_ML:
        yield "the brain mask reaches into the scalp"
