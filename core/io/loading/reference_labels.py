"""Placing a case's reference labels on its scan."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import background_value
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.io.formats.suffixes import is_dicom
from gliomap.core.io.labels.exam_marks import OtherExam, refusal_of_exam
from gliomap.core.io.labels.importing import drawn_on, file_difference, source_grids, with_exam_mark
from gliomap.core.io.labels.label_files import read_labels
from gliomap.core.io.labels.scheme_choice import NotTumor
from gliomap.core.io.labels.segment_files import StoredLabels, has_contours, open_labels
from gliomap.core.io.loading.candidate import REFERENCE, Candidate
from gliomap.core.io.loading.role_choice import resolve_roles
from gliomap.core.label_map import LabelMap
from gliomap.core.label_resampling import following
from gliomap.core.schemes import SCHEMES

logger = logging.getLogger(__name__)

# No tumor fills this much of a head; a brain mask does.
_MAX_TUMOR_FRACTION = 0.6


def add_reference(
    case: Case,
    candidates: list[Candidate],
    base: StoredVolume,
    names: Sequence[str],
    scheme: str | None,
    take_grid: bool,
    *,
    is_named: bool,
) -> Case:
    """Read the reference labels into a case.

    `base` gave the scan its grid, and `names` are those of the case's files. `is_named` says that
    the user chose the reference.
    """
    try:
        file = resolve_roles({REFERENCE: candidates})[REFERENCE].path
        return add_labels(case, file, base, names, scheme, take_grid)
    except NotTumor:
        if is_named:
            raise
        logger.info("The label file names no tumor, and is not taken as the reference")
        note = "The case's label file names no tumor, so it is not taken as the reference."
        return replace(case, reference_file=None, notes=(*case.notes, note))
    except InputError as error:
        # Nothing says that a study's DICOM-SEG or RTSTRUCT is of the tumor.
        if is_named or not all(is_dicom(each.path) for each in candidates):
            raise
        is_foreign = isinstance(error, OtherExam)
    kind = "RTSTRUCT" if has_contours(candidates[0].path) else "DICOM-SEG"
    logger.info("The study's %s is not taken as the reference", kind)
    note = f"The study has {kind}, which is not taken as the reference unless it is named."
    if is_foreign:
        note = f"The folder has {kind} of another exam, which is not taken as the reference."
    return replace(case, reference_file=None, notes=(*case.notes, note))


def add_labels(
    case: Case,
    source: Path | StoredLabels,
    base: StoredVolume,
    names: Sequence[str],
    scheme: str | None,
    take_grid: bool,
) -> Case:
    """Read a file, or an image that is open, into a case as its reference."""
    opened = open_labels(source)
    file = source if isinstance(source, Path) else opened.volume.path
    if cause := file_difference(opened, case, take_grid):
        raise refusal_of_exam(
            f"The reference {file} belongs to another exam: {cause}. Give the reference of this "
            "exam, or move the file away."
        )
    sources = source_grids(opened, case)
    read = read_labels(
        source,
        scheme=scheme,
        grid=base.geometry,
        take_grid=take_grid or _is_drawn_on_qform(opened, base),
        case_names=names,
        sources=sources,
    )
    image = next(iter((case.scan.images or case.other_images).values()))
    if _is_brain_mask(read.labels, image):
        logger.info("The label file covers most of the head, and is not taken as the reference")
        notes = [f"{file.name} covers most of the head, so it is not taken as a tumor reference."]
        case = replace(case, reference_file=None)
    else:
        notes, reference = list(read.notes), _of_case(read.labels, case)
        moved = [] if take_grid else drawn_on(opened, case)
        if len(moved) == 1:
            (sequence,), as_drawn = moved, reference
            # A sequence on the case's own grid may be registered too, if the file names it.
            if not case.sources[sequence].geometry.matches(base.geometry):
                own = read_labels(source, scheme=scheme, case_names=names, sources=sources)
                as_drawn = _of_case(own.labels, case)
                notes.append(
                    f"The reference was drawn on {sequence}, and follows its registration."
                )
            reference = following(reference, sequence, as_drawn)
            case = replace(case, reference_as_drawn=(sequence, as_drawn))
        elif moved:
            notes.append(
                f"The reference may have been drawn on {' or '.join(moved)}, so it follows "
                "neither's registration. Check its place."
            )
        logger.info("The case has reference labels")
        # The numbers of ROIs are no scheme to write labels in.
        is_of_rois = opened.structures and case.scheme not in SCHEMES
        scheme = None if is_of_rois else read.scheme or case.scheme
        case = replace(
            case,
            reference=reference,
            reference_file=None if opened.volume.in_memory else file,
            scheme=scheme,
        )
    if case.private:
        notes = [note.replace(file.name, "the reference") for note in notes]
        notes = [f"The {note[4:]}" if note.startswith("the ") else note for note in notes]
    return replace(case, notes=(*case.notes, *notes))


def _of_case(labels: LabelMap, case: Case) -> LabelMap:
    """Mark a reference as the case's. It goes by the case's alignment, and has none of its own."""
    record = replace(labels.record, exam=None, motions={})
    return with_exam_mark(replace(labels, record=record), case)


def _is_drawn_on_qform(opened: StoredLabels, base: StoredVolume) -> bool:
    """Check whether a mask lies on the image's qform, as programs built on ITK may write it."""
    qform = base.qform_geometry
    return qform is not None and not opened.is_dicom and opened.volume.geometry.matches(qform)


def _is_brain_mask(labels: LabelMap, image: Array) -> bool:
    sample = np.s_[::2, ::2, ::2]
    head = np.count_nonzero(image[sample] != background_value(image))
    labeled = labels.tissues[sample]
    found = labeled[labeled != 0]
    return bool(found.size > _MAX_TUMOR_FRACTION * head and found.min() == found.max())
