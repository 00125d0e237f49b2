"""Changing a case's roles, motions or brain mask, and all that must change with them."""

import logging
from dataclasses import replace

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.preparation.checks.checked_scan import (
    CheckedScan,
    Correction,
    corrected,
    correction_of,
)
from gliomap.segmentation.preparation.registration.motion import Motion
from gliomap.segmentation.preparation.registration.resampling import apply_motions

logger = logging.getLogger(__name__)


def with_motion(case: Case, modality: Modality, motion: Motion) -> Case:
    """Resample one sequence of a case by another motion, as to correct its registration.

    Parameters
    ----------
    case
        The case, which is not changed.
    modality
        The sequence to move.
    motion
        The 4 x 4 rigid transform from the sequence's own RAS+ millimeters to the scan's.

    Returns
    -------
    Case
        A case on the same grid.

    Raises
    ------
    InputError
        If the case lacks the sequence, or the motion is not rigid.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Modality
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import with_motion
    >>> shift = np.eye(4)
    >>> shift[0, 3] = 4
    >>> moved = with_motion(synthetic_case(spacing=4.0), Modality.T2, shift)
    >>> float(moved.scan.motions[Modality.T2][0, 3])
    4.0
    """
    return replace_scan(case, apply_motions(case.scan, {modality: motion}))


def with_brain(case: Case, mask: Array) -> Case:
    """Give a case a brain mask, as the only place to look for tumor.

    Parameters
    ----------
    case
        The case, which is not changed.
    mask
        Nonzero in the brain, on the scan's grid. It is copied.

    Returns
    -------
    Case
        A case whose scan has this `brain`.

    Raises
    ------
    InputError
        If the mask is empty or has another shape than the scan.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Modality
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import with_brain
    >>> case = synthetic_case(spacing=4.0)
    >>> mask = case.scan.images[Modality.T1] > 0
    >>> np.array_equal(with_brain(case, mask).scan.brain, mask)
    True
    """
    if mask.shape != case.scan.geometry.shape:
        raise InputError(
            f"The brain mask has {mask.shape} voxels and the scan {case.scan.geometry.shape}. "
            "Give a mask on the scan's grid."
        )
    if not mask.any():
        raise InputError("The brain mask is empty. Mark the brain in it.")
    return replace(case, scan=replace(case.scan, brain=mask != 0))


def replace_scan(case: Case, scan: Scan) -> Case:
    """Replace a case's scan. A reference that was drawn on one sequence moves with it."""
    if not isinstance(case.scan, CheckedScan):
        case = _with_roles(case, correction_of(scan))
    if case.reference_as_drawn is None or case.reference_as_drawn[0] not in scan.motions:
        return replace(case, scan=scan)
    from gliomap.core.label_resampling import resample_labels

    modality, labels = case.reference_as_drawn
    moved = replace(labels, geometry=labels.geometry.moved(scan.motions[modality]))
    return replace(case, scan=scan, reference=resample_labels(moved, scan.geometry))


def _with_roles(case: Case, correction: Correction) -> Case:
    """Refile all that a case keeps by role, apart from its scan. Dropped images can be viewed."""
    if not correction.roles:
        return case
    dropped = [given for given, role in correction.roles.items() if role is None]
    drawn = correction.applied_to(
        dict([case.reference_as_drawn] if case.reference_as_drawn else [])
    )
    return replace(
        case,
        files=correction.applied_to(case.files),
        sources=correction.applied_to(case.sources),
        reference_as_drawn=next(iter(drawn.items()), None),
        other_images={
            **case.other_images,
            **{f"Given as {m}": case.scan.images[m] for m in dropped},
        },
    )


def with_correction(scan: Scan, correction: Correction) -> Scan:
    """Apply a correction of roles to a scan, and log it."""
    for sentence in correction.sentences:
        logger.info("Checking the images: %s", sentence)
    return corrected(scan, correction) if correction.roles else scan
