"""From an exam as scanned to one whose sequences are checked and registered, its brain known."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.progress import Progress
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.checks.artifacts import has_noisy_air
from gliomap.segmentation.preparation.checks.checked_scan import (
    CheckedScan,
    Correction,
    corrected,
    correction_of,
)
from gliomap.segmentation.preparation.checks.exam_samples import ExamSamples
from gliomap.segmentation.preparation.checks.findings import Findings
from gliomap.segmentation.preparation.checks.role_corrections import (
    correct_pairs,
    correct_weightings,
    shows_no_brain,
)
from gliomap.segmentation.preparation.field_of_view import check_field_of_view, has_view_of_a_head
from gliomap.segmentation.preparation.raw_detection import SparseScan
from gliomap.segmentation.preparation.registration.motion import Motion
from gliomap.segmentation.preparation.registration.resampling import apply_motions

logger = logging.getLogger(__name__)

# A command, `segment` and the method each call `prepare_scan`; only the first examines the scan.
_prepared: WeakKeyDictionary[Scan, Findings] = WeakKeyDictionary()


def prepare_case(case: Case, progress: Progress | None = None, *, keep_roles: bool = False) -> Case:
    """Check and register a case's sequences and, if the skull is on, find its brain.

    Images that clearly are not what their roles say are exchanged or left out; `check_images` tells
    what was done. The grid stays, and so does the skull. Motions and a brain that the case has are
    kept.

    Parameters
    ----------
    case
        The case, as from `load_case`.
    progress
        Hears of each stage, and can cancel the work.
    keep_roles
        Use every image in the role that it has, here and in `segment`. What speaks against a role
        is then only a reason to check the result.

    Returns
    -------
    Case
        A case whose scan has its `motions` and `brain`, or the case itself if it needs nothing.

    Raises
    ------
    InputError
        If the field of view is not that of a head, or no brain is found in the skull. It is a
        `NoBrainMri` if no image is an MRI of a brain.

    References
    ----------
    .. [1] D. Mattes, D. R. Haynor, H. Vesselle, T. K. Lewellen and W. Eubank, "PET-CT image
           registration in the chest using free-form deformations", IEEE Transactions on Medical
           Imaging 22(1), 120-128, 2003. doi:10.1109/TMI.2003.809072

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import prepare_case
    >>> case = synthetic_case(spacing=4.0)  # registered and skull-stripped already
    >>> prepare_case(case) is case
    True
    """
    try:
        scan = corrected(case.scan, Correction()) if keep_roles else case.scan
        scan = prepare_scan(scan, progress or Progress())
    except InputError as error:
        raise type(error)(f"{case.id}: {error}") from error
    return case if scan is case.scan else _replace_scan(case, scan)


def _replace_scan(case: Case, scan: Scan) -> Case:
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


@single_threaded_blas()
def prepare_scan(scan: Scan, progress: Progress) -> Scan:
    """Prepare a scan as `prepare_case` does; one that needs nothing is returned itself."""
    if not scan.images or scan in _prepared:
        return scan
    if not has_view_of_a_head(scan):
        skull = _has_skull(scan)
        scan = _with_found_brain(_registered(scan, skull, progress), skull, progress)
        _prepared[scan] = Findings()
        return scan
    # Roles are settled before anything is moved, so a move by hand never changes one.
    settled = isinstance(scan, CheckedScan) or bool(scan.motions)
    exam, given_brain = ExamSamples(scan), scan.brain
    if not settled:
        scan = _corrected(scan, correct_weightings(exam))
    skull = _has_skull(scan)
    scan = _with_found_brain(_registered(scan, skull, progress), skull, progress)
    exam = exam.of(scan)
    if not settled and (correction := correct_pairs(exam)).roles:
        # The search for the brain relies on the roles.
        scan = replace(_corrected(scan, correction), brain=given_brain)
        scan = _with_found_brain(scan, skull, progress)
    _prepared[scan] = Findings.of(exam.of(scan))
    return scan


def findings_of(scan: Scan) -> Findings:
    """Return what the check of a scan's images found; the scan is prepared if need be."""
    return _prepared.get(prepare_scan(scan, Progress()), Findings())


def only_sequences(scan: Scan, sequences: Collection[Modality]) -> Scan:
    """Narrow a prepared scan to these sequences, without examining it again."""
    narrowed = replace(scan, images={m: v for m, v in scan.images.items() if m in sequences})
    _prepared[narrowed] = findings_of(scan)
    return narrowed


def with_dark_air(scan: Scan) -> Scan:
    """Leave out the sequences whose air is bright noise, unless all are so: they show no skull."""
    images = {m: v for m, v in scan.images.items() if not has_noisy_air(scan.as_acquired(m))}
    return replace(scan, images=images or scan.images)


def _corrected(scan: Scan, correction: Correction) -> Scan:
    for sentence in correction.sentences:
        logger.info("Checking the images: %s", sentence)
    return corrected(scan, correction) if correction.roles else scan


def _has_skull(scan: Scan) -> bool:
    skull = SparseScan(with_dark_air(scan)).has_skull()
    logger.info("The images show %s", "a skull" if skull else "no skull")
    return skull


def _registered(scan: Scan, skull: bool, progress: Progress) -> Scan:
    unregistered = [m for m in scan.images if m not in scan.motions]
    if not unregistered or not (
        skull
        or scan.originals.keys() & unregistered
        or SparseScan(scan).outlines_differ(unregistered)
    ):
        return scan
    from gliomap.segmentation.preparation.registration.sequences import register_sequences

    check_field_of_view(scan)
    logger.info("Registering %s", ", ".join(unregistered))
    progress.stage("Registering the sequences", 0.0)
    return apply_motions(scan, register_sequences(scan, progress), progress)


def _with_found_brain(scan: Scan, skull: bool, progress: Progress) -> Scan:
    if not skull or scan.brain is not None:
        return scan
    from gliomap.segmentation.preparation.brain.extraction import extract_brain

    check_field_of_view(scan)
    logger.info("Extracting the brain")
    progress.stage("Finding the brain", 0.0)
    return replace(scan, brain=extract_brain(with_dark_air(scan), progress))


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
    return _replace_scan(case, apply_motions(case.scan, {modality: motion}))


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


def restore_preparation(
    case: Case, motions: Mapping[Modality, Motion], brain: Array | None, *, keep_roles: bool = False
) -> Case:
    """Prepare a case as it was before, without registering or extracting the brain again.

    Only a case whose roles were corrected is examined anew, to correct them in the same way.

    Parameters
    ----------
    case
        The case as loaded.
    motions, brain
        Those of its scan when it was prepared.
    keep_roles
        As it was given to `prepare_case`.

    Returns
    -------
    Case
        The prepared case.

    Raises
    ------
    InputError
        If a motion or the mask does not fit the case.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Modality
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import restore_preparation
    >>> case = restore_preparation(synthetic_case(spacing=4.0), {Modality.T2: np.eye(4)}, None)
    >>> Modality.T2 in case.scan.motions
    True
    """
    if keep_roles:
        case = replace(case, scan=corrected(case.scan, Correction()))
    return restore_by_images(case, lambda _: motions, brain)


def restore_by_images(
    case: Case, motions_of: Callable[[Case], Mapping[Modality, Motion]], brain: Array | None
) -> Case:
    """Do as `restore_preparation`, asking for the motions again if the images change roles."""
    motions = motions_of(case)
    if motions.keys() <= case.scan.images.keys():
        restored = _moved_and_masked(case, motions, brain)
        if not _may_have_been_corrected(restored.scan):
            return restored
    masked = case if brain is None else with_brain(case, brain)
    if not isinstance(case.scan, CheckedScan):
        correction = correction_of(prepare_case(masked).scan)
        case = _replace_scan(case, _corrected(case.scan, correction))
    return _moved_and_masked(case, motions_of(case), brain)


@single_threaded_blas()
def _may_have_been_corrected(scan: Scan) -> bool:
    if isinstance(scan, CheckedScan) or not scan.images or not has_view_of_a_head(scan):
        return False
    exam = ExamSamples(scan)
    if shows_no_brain(exam):
        return False
    dropped = scan.motions and scan.motions.keys() != scan.images.keys()
    return bool(dropped or correct_weightings(exam).roles or correct_pairs(exam).roles)


def _moved_and_masked(case: Case, motions: Mapping[Modality, Motion], brain: Array | None) -> Case:
    if motions:
        case = _replace_scan(case, apply_motions(case.scan, motions))
    return case if brain is None else with_brain(case, brain)
