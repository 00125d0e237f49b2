"""Loading a case."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from types import MappingProxyType

from gliomap.core.case import Case, Exam, Modality, Origin, Scan, Source
from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.discovery.editions import is_after_surgery, scheme_by_names
from gliomap.core.io.discovery.entries import CaseEntry
from gliomap.core.io.discovery.exam_dates import exam_date
from gliomap.core.io.files.paths import bare_name, real_file
from gliomap.core.io.formats.stamp import read_stamp
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.io.loading.candidate import REFERENCE, Candidate
from gliomap.core.io.loading.candidate_search import CaseCandidates, candidates_at
from gliomap.core.io.loading.role_choice import (
    VIEW,
    Roles,
    candidates_for,
    choose_images,
    given_roles,
    roles_for_reopening,
    roles_needed_error,
)
from gliomap.core.io.loading.sequences import choose_grid, read_for_viewing, read_sequences
from gliomap.core.io.roles.file_names import is_mask_name, is_tumor_mask_name
from gliomap.core.progress import Progress
from gliomap.core.schemes import find_scheme

logger = logging.getLogger(__name__)


def load_case(
    path: str | PathLike[str] | CaseEntry,
    *,
    roles: Roles = MappingProxyType({}),
    scheme: str | None = None,
    with_reference: bool = True,
    take_grid: bool = False,
    preferred_grid: Geometry | None = None,
    progress: Progress | None = None,
) -> Case:
    """Read a case's images onto one grid, with its reference labels if it has any.

    Parameters
    ----------
    path
        The case's folder, its zip file, any one of its files, or an entry of `find_cases`.
    roles
        Overrides what names and tags propose. The keys are "T1", "T1c", "T2", "FLAIR" and
        "reference"; a value is a path, the key of one of `list_candidates`, or "" for none. The
        key "view" puts a volume in `other_images`; with it, no sequence is taken that is not given.
    scheme
        The reference's label scheme: an edition's name, or a numbering such as
        `1=enhancing,2=necrosis,3=edema`. By default it is inferred.
    with_reference
        If False, the reference's voxels are not read, and nothing wrong with them is an error.
    take_grid
        Place the reference on the images voxel for voxel, whatever its affine.
    preferred_grid
        The grid for the case, if one of its images has it, as when stored work is opened again.
    progress
        Receives the stages, and can cancel the reading.

    Returns
    -------
    Case
        The scan, the reference, and notes on how they were read.

    Raises
    ------
    RolesNeeded
        If it cannot be told which image is which.
    SchemeNeeded
        If the schemes that fit the reference give different results.
    InputError
        For any other bad input.

    Examples
    --------
    >>> from gliomap.core import Modality, load_case, save_image
    >>> from gliomap.sample_data import synthetic_case
    >>> scan = synthetic_case(spacing=4.0).scan
    >>> save_image(scan.images[Modality.FLAIR], scan.geometry, "exam_flair.nii.gz")
    >>> save_image(scan.images[Modality.T2], scan.geometry, "series7.nii.gz")
    >>> case = load_case(".", roles={"T2": "series7.nii.gz"})
    >>> print(*case.scan.images)
    T2 FLAIR
    >>> case.notes
    ('The case has no T1 or T1c image.',)
    """
    progress = progress or Progress()
    if not isinstance(path, str | PathLike | CaseEntry):
        raise wrong_argument("path", path, "a path. Case.from_images takes images in memory")
    progress.stage("Reading the images", 0.0)
    if scheme is not None:
        find_scheme(scheme)
    try:
        candidates = candidates_at(path, roles.values(), progress)
        given = given_roles(candidates, roles)
        images = choose_images(candidates, given)
        case, base = _read_images(candidates, images, preferred_grid, progress)
        is_viewed_only = not case.scan.images and not given.get(REFERENCE)
        reference_candidates = (
            [] if is_viewed_only else candidates_for(REFERENCE, candidates, given)
        )
        if candidates.entry.study and REFERENCE not in given:
            reference_candidates = _named_as_tumor(reference_candidates, case, candidates.entry)
        names = [file.name for file in candidates.entry.files] or [base.name]
        case = _add_scheme(case, candidates.entry, reference_candidates, names, scheme)
        if with_reference and reference_candidates:
            from gliomap.core.io.loading.reference_labels import add_reference

            progress.stage("Reading the reference", 0.7)
            is_named = REFERENCE in given
            case = add_reference(
                case, reference_candidates, base, names, scheme, take_grid, is_named=is_named
            )
        elif with_reference and not is_viewed_only and REFERENCE not in given:
            case = _with_note_on_masks(case, candidates.entry)
    except MemoryError as error:
        where = path.folder if isinstance(path, CaseEntry) else path
        raise InputError(
            f"{where} does not fit in the memory that is free. Close other programs, or crop it."
        ) from error
    reopening_roles = roles_for_reopening(
        candidates, images, reference_candidates, REFERENCE in given
    )
    origin = Origin(candidates.entry.path, reopening_roles, scheme, with_reference, take_grid)
    return replace(case, origin=origin)


def _read_images(
    candidates: CaseCandidates,
    images: Mapping[str, Candidate],
    preferred_grid: Geometry | None,
    progress: Progress,
) -> tuple[Case, StoredVolume]:
    """Return the case without its reference, and the image that gave it its grid."""
    entry = candidates.entry
    opened = {role: candidate.open() for role, candidate in images.items()}
    case, base = case_of_volumes(entry.id, opened, preferred_grid, progress)
    protected = [*images.values(), *(each for each in candidates.all if each.role or entry.study)]
    case = replace(
        case,
        notes=(*case.notes, *candidates.notes),
        inputs=tuple(dict.fromkeys(real_file(file) for each in protected for file in each.files)),
        exam=case.exam if case.private else Exam(date=exam_date(entry)),
        private=entry.private or case.private,
    )
    return case, base


def case_of_volumes(
    case_id: str,
    opened: Mapping[str, StoredVolume],
    preferred_grid: Geometry | None,
    progress: Progress,
) -> tuple[Case, StoredVolume]:
    """Read volumes, by their roles, into a case. Also return the one that gave it its grid."""
    exam = _only_exam(opened)
    if exam:
        opened = {role: replace(one, title=one.title or role) for role, one in opened.items()}
    volumes = {modality: opened[modality] for modality in Modality if modality in opened}
    for modality, volume in volumes.items():
        _require_one_volume(volume, modality)
    base = choose_grid(volumes, preferred_grid) if volumes else opened[VIEW]
    _log_images(opened, base)
    scan, notes = (
        read_sequences(volumes, base, progress) if volumes else (Scan({}, base.geometry), [])
    )
    other_images: dict[str, Array] = {}
    if VIEW in opened:
        other_images, view_notes = read_for_viewing(opened[VIEW], base, progress)
        notes += view_notes
    case = Case(
        case_id,
        scan,
        notes=tuple(notes),
        files={modality: volume.file for modality, volume in volumes.items() if volume.file},
        forms=base.forms,
        sources={
            modality: Source(volume.geometry, volume.forms, volume.dicom_files)
            for modality, volume in volumes.items()
        },
        other_images=other_images,
        exam=exam or Exam(),
        private=exam is not None,
    )
    return case, base


def _named_as_tumor(references: list[Candidate], case: Case, entry: CaseEntry) -> list[Candidate]:
    """Leave out the masks beside a DICOM study whose name is neither a tumor's nor the case's."""
    exam = case.exam
    own = [exam.patient_name or "", exam.patient_id or "", *entry.folder.parts[-2:]]
    others = {
        file.path
        for file in entry.files
        if file.path != entry.chosen and not is_tumor_mask_name(file.name, own)
    }
    return [each for each in references if each.path not in others]


def _with_note_on_masks(case: Case, entry: CaseEntry) -> Case:
    """Say why a case with a mask has no reference."""
    paths = (*entry.spare, *(file.path for file in entry.files))
    mask = next((path for path in paths if is_mask_name(bare_name(path))), None)
    if mask is None:
        return case
    note = (
        f"{'A mask' if case.private else mask.name} is not named as a whole tumor or a lesion, "
        "so it is not taken as the reference. If it is one, give it as the reference."
    )
    return replace(case, notes=(*case.notes, note))


def _log_images(opened: Mapping[str, StoredVolume], base: StoredVolume) -> None:
    """Log what each role was given. A file's name is left out: it may name the patient."""
    for role, volume in opened.items():
        logger.info(
            "%s is %s: %s%s",
            role,
            f"DICOM {volume.title.lower()}"
            if volume.dicom_files
            else "a file"
            if volume.file
            else "in memory",
            volume.geometry.summary,
            ", the case's grid" if volume is base else "",
        )


def _only_exam(volumes: Mapping[str, StoredVolume]) -> Exam | None:
    exams = {role: volume.exam for role, volume in volumes.items() if volume.exam}
    if len({(one.patient_id, (one.patient_name or "").casefold()) for one in exams.values()}) > 1:
        raise InputError(
            f"The series given as {', '.join(exams)} are not all of the same patient, going by "
            "their tags. Give the series of one exam."
        )
    return next(iter(exams.values()), None)


def _require_one_volume(volume: StoredVolume, modality: Modality) -> None:
    if volume.is_flat:
        size = " x ".join(map(str, volume.geometry.shape))
        raise roles_needed_error(
            f"{volume.where} is not a 3-D volume: it has {size} voxels. "
            + "".join(f"{remark} " for remark in volume.remarks)
            + f"Give a whole scan as the {modality}, or none.",
            modality,
        )
    if volume.in_memory:
        volume.require_one_layer()
    if volume.layers > 1:
        raise roles_needed_error(
            f"{volume.where} holds {volume.layers} values per voxel (a 4-D or color image). "
            f"Say which of them is the {modality}, as in {volume.path}#1.",
            modality,
        )


def _add_scheme(
    case: Case, entry: CaseEntry, references: list[Candidate], names: list[str], scheme: str | None
) -> Case:
    """Add to the case what is known of its labels without reading their voxels."""
    file = references[0].path if len(references) == 1 else None
    stamp = read_stamp(file) if file else None
    recorded = find_scheme(stamp.scheme).name if stamp and stamp.scheme else None
    described = None
    if entry.description:
        from gliomap.core.io.labels.dataset_labels import dataset_mapping

        mapping = dataset_mapping(entry.description.parent)
        described = mapping.scheme if mapping else None
    return replace(
        case,
        scan=replace(
            case.scan, after_surgery=is_after_surgery([*names, entry.folder.name]) or None
        ),
        scheme=scheme or recorded or described or scheme_by_names(names),
        reference_file=file,
    )
