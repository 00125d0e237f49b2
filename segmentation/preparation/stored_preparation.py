"""Giving a case the preparation that a workspace or stored labels were made on."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.geometry.volume import Array
from gliomap.core.io.labels.exam_marks import recorded_motions
from gliomap.core.label_map import LabelMap
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.case_changes import replace_scan, with_brain, with_correction
from gliomap.segmentation.preparation.checks.checked_scan import (
    CheckedScan,
    Correction,
    corrected,
    correction_of,
)
from gliomap.segmentation.preparation.checks.exam_samples import ExamSamples
from gliomap.segmentation.preparation.checks.role_corrections import (
    correct_pairs,
    correct_weightings,
    shows_no_brain,
)
from gliomap.segmentation.preparation.exam import prepare_case
from gliomap.segmentation.preparation.field_of_view import has_view_of_a_head
from gliomap.segmentation.preparation.registration.motion import Motion
from gliomap.segmentation.preparation.registration.resampling import apply_motions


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
    return _restore_by_images(case, lambda _: motions, brain)


def restore_alignment(case: Case, labels: LabelMap) -> Case:
    """Move a case's sequences as they were when the labels were made, without registering them.

    Parameters
    ----------
    case
        The case as loaded, which is not changed.
    labels
        Labels of its exam, as from `import_labels`.

    Returns
    -------
    Case
        The aligned case, or the case itself if the labels record no alignment. `prepare_case`
        keeps these motions, and adds the brain.

    Raises
    ------
    InputError
        If the recorded alignment does not fit the case.

    Examples
    --------
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import restore_alignment
    >>> case = synthetic_case(spacing=4.0)
    >>> restore_alignment(case, case.reference) is case
    True
    """
    return _restore_by_images(case, partial(recorded_motions, labels.record), None)


def _restore_by_images(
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
        case = replace_scan(case, with_correction(case.scan, correction))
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
        case = replace_scan(case, apply_motions(case.scan, motions))
    return case if brain is None else with_brain(case, brain)
