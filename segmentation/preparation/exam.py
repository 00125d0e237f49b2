"""From an exam as scanned to one whose sequences are checked and registered, its brain known."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from gliomap.core.case import Case, Modality, Scan
from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import align, share_lattice
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.geometry.voxels import background_value
from gliomap.core.progress import Progress
from gliomap.segmentation.parallel import in_threads, single_threaded_blas
from gliomap.segmentation.preparation.checks.artifacts import has_noisy_air, without_air_noise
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
from gliomap.segmentation.preparation.raw_detection import SparseScan
from gliomap.segmentation.preparation.registration.motion import Motion, is_rigid, largest_move

logger = logging.getLogger(__name__)

BY_DETAIL = (Modality.T1C, Modality.T1, Modality.T2, Modality.FLAIR)
_THICK_MM = 2.5  # thinner slices lose little by interpolation
# A thick slice and two linear interpolations blur by 5/12 of a slice², and this takes back 2/5.
_SHARPENING = 0.2
_NEGLIGIBLE_MM = 0.5  # about the error of registration
_NARROWEST_VIEW_MM = 20
_WIDEST_VIEW_MM = 700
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
    if not _can_be_checked(scan):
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


def _can_be_checked(scan: Scan) -> bool:
    """Tell whether millimeters mean anything. A wrong unit is refused later, by its name."""
    return all(_NARROWEST_VIEW_MM <= _width(scan, m) <= _WIDEST_VIEW_MM for m in scan.images)


def _corrected(scan: Scan, correction: Correction) -> Scan:
    for sentence in correction.sentences:
        logger.info("Checking the images: %s", sentence)
    return corrected(scan, correction) if correction.roles else scan


def _has_skull(scan: Scan) -> bool:
    skull = SparseScan(with_dark_air(scan)).has_skull()
    logger.info("The images show %s", "a skull" if skull else "no skull")
    return skull


def _registered(scan: Scan, skull: bool, progress: Progress) -> Scan:
    unregistered = [m for m in BY_DETAIL if m in scan.images and m not in scan.motions]
    if not unregistered or not (
        skull
        or scan.originals.keys() & unregistered
        or SparseScan(scan).outlines_differ(unregistered)
    ):
        return scan
    check_field_of_view(scan)
    logger.info("Registering %s", ", ".join(unregistered))
    progress.stage("Registering the sequences", 0.0)
    return _apply_motions(scan, _register(scan, progress), progress)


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
    return _replace_scan(case, _apply_motions(case.scan, {modality: motion}))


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
    if isinstance(scan, CheckedScan) or not scan.images or not _can_be_checked(scan):
        return False
    exam = ExamSamples(scan)
    if shows_no_brain(exam):
        return False
    dropped = scan.motions and scan.motions.keys() != scan.images.keys()
    return bool(dropped or correct_weightings(exam).roles or correct_pairs(exam).roles)


def _moved_and_masked(case: Case, motions: Mapping[Modality, Motion], brain: Array | None) -> Case:
    if motions:
        case = _replace_scan(case, _apply_motions(case.scan, motions))
    return case if brain is None else with_brain(case, brain)


def check_field_of_view(scan: Scan) -> None:
    """Refuse a header in the wrong unit before the image is resampled to 2 mm."""
    for modality in scan.images:
        width = _width(scan, modality)
        if not _NARROWEST_VIEW_MM <= width <= _WIDEST_VIEW_MM:
            raise InputError(
                f"The {modality} image is {width:.4g} mm across; {_NARROWEST_VIEW_MM} to "
                f"{_WIDEST_VIEW_MM} mm can be prepared. Check that the header gives the voxel "
                "size in millimeters."
            )


def _width(scan: Scan, modality: Modality) -> float:
    grid = scan.as_acquired(modality).geometry
    return float((grid.spacing * grid.shape).max())


@single_threaded_blas()
def _register(scan: Scan, progress: Progress) -> dict[Modality, Motion]:
    """Find motions for the sequences without one. The one that gave the scan its grid stays put."""
    from gliomap.segmentation.imaging.coarse_image import CoarseImage
    from gliomap.segmentation.preparation.registration.rigid import centering_motion, register

    present = [m for m in BY_DETAIL if m in scan.images]
    coarse_images = {}
    for modality in present:
        progress.check()
        coarse_images[modality] = CoarseImage.of(without_air_noise(scan.as_acquired(modality)))
    target = present[0]

    def onto_target(modality: Modality) -> Motion:
        grid = scan.as_acquired(modality).geometry
        # A few slices fit anywhere, so their header is the better guess.
        if modality == target or (grid.spacing * grid.shape).min() < _NARROWEST_VIEW_MM:
            return np.eye(4)
        moving, fixed = coarse_images[modality], coarse_images[target]
        return register(
            moving, fixed, [np.eye(4), centering_motion(moving, fixed, (0, 0, 0))], progress
        )

    found = dict(zip(present, in_threads(onto_target, present), strict=True))
    on_grid = [m for m in present if share_lattice(scan.as_acquired(m).geometry, scan.geometry)]
    anchor = next(iter(on_grid), target)
    logger.debug("Registered to %s; %s stays in place", target, anchor)
    anchor_motion = scan.motions.get(anchor, np.eye(4))
    motions = {m: anchor_motion @ np.linalg.inv(found[anchor]) @ found[m] for m in present}
    # Sequences that lie together already are not blurred for the sake of the estimate's noise.
    for modality in on_grid:
        change = np.linalg.inv(anchor_motion) @ motions[modality]
        if largest_move(change, coarse_images[modality].center) < _NEGLIGIBLE_MM:
            motions[modality] = anchor_motion
    return {m: motion for m, motion in motions.items() if m not in scan.motions}


def _apply_motions(
    scan: Scan, motions: Mapping[Modality, Motion], progress: Progress | None = None
) -> Scan:
    images, originals, all_motions = dict(scan.images), dict(scan.originals), dict(scan.motions)
    for modality, given in motions.items():
        if progress:
            progress.check()
        motion = np.array(given, np.float64)
        if modality not in images:
            raise InputError(f"The case has no {modality} image to move.")
        if not is_rigid(motion):
            raise InputError(f"The motion of {modality} is not a 4 x 4 rigid transform.")
        all_motions[modality] = motion
        if modality in originals or not np.array_equal(motion, np.eye(4)):
            original = originals[modality] = scan.as_acquired(modality)
            images[modality] = _resampled(
                original.voxels, original.geometry.moved(motion), scan.geometry
            )
    return replace(scan, images=images, originals=originals, motions=all_motions)


def _resampled(voxels: Array, source: Geometry, grid: Geometry) -> Array:
    fill = background_value(voxels)
    if source.spacing.max() > _THICK_MM and not share_lattice(source, grid):
        voxels = _sharpened(voxels, int(source.spacing.argmax()), fill)
    return align(voxels, source, grid, fill=fill, smooth=True)


def _sharpened(voxels: Array, axis: int, background: float) -> Array:
    """Sharpen an image across its slices.

    Interpolating between thick slices smears a bright tumor, whose outline then swells.
    """
    slices = np.moveaxis(voxels, axis, 0).astype(np.float32) - np.float32(background)
    change = -_SHARPENING * np.diff(slices, 2, axis=0, prepend=slices[:1], append=slices[-1:])
    # The background stays, and no tissue sinks to it.
    limit = np.abs(slices) / 2
    sharp = np.moveaxis(slices + change.clip(-limit, limit) + np.float32(background), 0, axis)
    sharp = sharp.clip(voxels.min(), voxels.max())
    result: Array = (sharp if voxels.dtype.kind == "f" else np.rint(sharp)).astype(voxels.dtype)
    np.copyto(result, voxels, where=voxels == background)
    return result
