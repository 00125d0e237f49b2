"""From an exam as scanned to one whose sequences are checked and registered, its brain known."""

import logging
from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace
from weakref import WeakKeyDictionary

from gliomap.core.case import Case, CaseLike, Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.io.case_arguments import as_case
from gliomap.core.progress import Progress
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.case_changes import replace_scan, with_correction
from gliomap.segmentation.preparation.checks.artifacts import has_noisy_air
from gliomap.segmentation.preparation.checks.checked_scan import (
    CheckedScan,
    Correction,
    corrected,
)
from gliomap.segmentation.preparation.checks.exam_samples import ExamSamples
from gliomap.segmentation.preparation.checks.findings import Findings
from gliomap.segmentation.preparation.checks.role_corrections import (
    correct_pairs,
    correct_weightings,
)
from gliomap.segmentation.preparation.field_of_view import check_field_of_view, has_view_of_a_head
from gliomap.segmentation.preparation.raw_detection import SparseScan
from gliomap.segmentation.preparation.registration.resampling import apply_motions

logger = logging.getLogger(__name__)

# A command, `segment` and the method each call `prepare_scan`; only the first examines the scan.
_prepared: WeakKeyDictionary[Scan, Findings] = WeakKeyDictionary()


def prepare_case(
    case: CaseLike, progress: Progress | None = None, *, keep_roles: bool = False
) -> Case:
    """Check and register a case's sequences and, if the skull is on, find its brain.

    Images that clearly are not what their roles say are exchanged or left out; `check_images` tells
    what was done. The grid stays, and so does the skull. Motions and a brain that the case has are
    kept.

    Parameters
    ----------
    case
        The case, in any form that `segment` takes.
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
    case = as_case(case, progress)
    try:
        scan = corrected(case.scan, Correction()) if keep_roles else case.scan
        scan = prepare_scan(scan, progress or Progress())
    except InputError as error:
        raise type(error)(f"{case.id}: {error}") from error
    return case if scan is case.scan else replace_scan(case, scan)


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
        scan = with_correction(scan, correct_weightings(exam))
    skull = _has_skull(scan)
    scan = _with_found_brain(_registered(scan, skull, progress), skull, progress)
    exam = exam.of(scan)
    if not settled and (correction := correct_pairs(exam)).roles:
        # The search for the brain relies on the roles.
        scan = replace(with_correction(scan, correction), brain=given_brain)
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


def copy_of(scan: Scan) -> Scan:
    """Copy a prepared scan with all its arrays, without examining it again."""
    copied = deepcopy(scan)
    _prepared[copied] = findings_of(scan)
    return copied


def with_dark_air(scan: Scan) -> Scan:
    """Leave out the sequences whose air is bright noise, unless all are so: they show no skull."""
    images = {m: v for m, v in scan.images.items() if not has_noisy_air(scan.as_acquired(m))}
    return replace(scan, images=images or scan.images)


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
    from gliomap.segmentation.preparation.registration.sequence_motions import register_sequences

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
