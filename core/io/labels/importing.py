"""Placing a label file on a case whose sequences may have been moved by registration."""

from dataclasses import replace

import numpy as np

from gliomap.core.case import Case, Modality
from gliomap.core.geometry.alignment import share_lattice
from gliomap.core.geometry.volume import Geometry
from gliomap.core.io.formats.memory_images import check_affine_is_used
from gliomap.core.io.labels.exam_marks import (
    carried_to,
    exam_difference,
    exam_mark,
    other_exam_error,
    recorded_motions,
    role_now,
    tag_difference,
)
from gliomap.core.io.labels.label_files import LabelFile, label_source, read_labels, stored_source
from gliomap.core.io.labels.record_text import decode_record
from gliomap.core.io.labels.segment_files import StoredLabels, open_labels
from gliomap.core.label_map import LabelMap, LabelsLike
from gliomap.core.label_resampling import following


def import_labels(
    path: LabelsLike,
    case: Case,
    *,
    scheme: str | None = None,
    take_grid: bool = False,
    other_exam: bool = False,
) -> LabelFile:
    """Read a label file onto a case's grid.

    Labels that were drawn on one sequence, as it was acquired, follow its registration.

    Parameters
    ----------
    path
        A label volume, a DICOM-SEG, an RTSTRUCT, or a folder of region masks; or a nibabel or
        SimpleITK image.
    case
        The case that the labels belong to.
    scheme
        The name of the file's label scheme. By default it is inferred, as `read_labels` does.
    take_grid
        Place the labels on the case's grid voxel for voxel, whatever their affine.
    other_exam
        Take the labels even if they were made on another exam. They then belong to this one.

    Returns
    -------
    LabelFile
        The labels, their scheme, and notes on how they were read and placed.

    Raises
    ------
    InputError
        As `read_labels` does, with its subclasses `SchemeNeeded` and `Misplaced`. It is an
        `OtherExam` if DICOM tags or gliomap's record show that the labels belong to another exam.

    Examples
    --------
    >>> from gliomap.core import import_labels, save_labels
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> notes = save_labels(case.reference, "rater.nii.gz", case)
    >>> import_labels("rater.nii.gz", case).labels.geometry.matches(case.scan.geometry)
    True
    """
    path = stored_source(path)
    opened = open_labels(path)
    motions = case.scan.motions
    if not other_exam and (cause := file_difference(opened, case, take_grid)):
        raise other_exam_error(f"The labels in {opened.volume.path}", cause)
    if not motions and (stored := decode_record(opened.volume.record)):
        motions = recorded_motions(stored.record, case)
    drawn = [] if take_grid else drawn_on(opened, case)
    sequences = drawn if motions else []
    on = sequences[0] if len(sequences) == 1 else None
    read = read_labels(
        path,
        scheme=scheme,
        grid=case.scan.geometry,
        take_grid=take_grid,
        case_scheme=case.scheme,
        motion=motions.get(on) if on else None,
        sources=source_grids(opened, case),
    )
    labels = carried_to(read.labels, case) if other_exam else read.labels
    if on:  # they now lie in this alignment, whichever they were made on
        aligned = {str(name): motion for name, motion in motions.items()}
        labels = replace(labels, record=replace(labels.record, exam=None, motions=aligned))
    if other_exam or take_grid:  # the old mark may name another study, or other places
        labels = replace(labels, record=replace(labels.record, exam=None))
    labels = with_exam_mark(labels, case)
    if len(drawn) == 1 and not motions:  # the case may yet be registered
        sources = source_grids(opened, case)
        as_drawn = read_labels(path, scheme=scheme, case_scheme=case.scheme, sources=sources)
        labels = following(labels, drawn[0], as_drawn.labels)
    read = replace(read, labels=labels)
    if on:
        return replace(read, notes=(*read.notes, f"The labels were drawn on {on}, and follow it."))
    if sequences:
        note = (
            f"The labels may have been drawn on {' or '.join(sequences)}, so they have not "
            "followed either's registration. Check their place."
        )
        return replace(read, notes=(*read.notes, note))
    return read


def as_labels(
    given: LabelsLike,
    case: Case | None = None,
    *,
    name: str = "labels",
    scheme: str | None = None,
    affine: object = None,
) -> LabelMap:
    """Return the labels that the argument `name` stands for. Any that are read go onto the case."""
    check_affine_is_used(affine, given)
    source = label_source(given, name, affine)
    if isinstance(source, LabelMap):
        return source
    if case is None:
        return read_labels(source, scheme=scheme).labels
    return import_labels(source, case, scheme=scheme).labels


def file_difference(opened: StoredLabels, case: Case, take_grid: bool) -> str | None:
    """Say what in a label file's DICOM tags or record shows another exam; None if nothing does."""
    volume = opened.volume
    # A planning system may file contours under a study of its own.
    any_study = bool(opened.structures and _series_named(opened, case))
    if opened.is_dicom and (cause := tag_difference(volume.path, case, any_study=any_study)):
        return cause
    if stored := decode_record(volume.record):
        shift = case.scan.geometry.affine @ np.linalg.inv(volume.geometry.affine)
        return exam_difference(stored.record, case, shift if take_grid else None)
    return None


def with_exam_mark(labels: LabelMap, case: Case) -> LabelMap:
    """Mark labels as those of the case's exam, unless they have a mark."""
    if labels.record.exam:
        return labels
    return replace(labels, record=replace(labels.record, exam=exam_mark(case)))


def source_grids(opened: StoredLabels, case: Case) -> list[Geometry]:
    """List the grids that a label file may lie on: only that of its series, if it names one."""
    names = _series_named(opened, case) or case.sources
    return [case.sources[name].geometry for name in names]


def drawn_on(opened: StoredLabels, case: Case) -> list[Modality]:
    """List the sequences on whose original grid a label file may lie; none for the case's grid."""
    if named := _series_named(opened, case):
        return named
    grid = opened.volume.geometry
    if opened.stamp and (opened.stamp.on or not opened.series):
        on = opened.stamp.on
        if on and (stored := decode_record(opened.volume.record)):
            on = role_now(stored.record, on, case)
        return [name for name in case.sources if name == on]
    if opened.structures or share_lattice(grid, case.scan.geometry):
        return []
    return [name for name, source in case.sources.items() if share_lattice(grid, source.geometry)]


def _series_named(opened: StoredLabels, case: Case) -> list[Modality]:
    """Find the sequence whose DICOM series a label file refers to."""
    if opened.series:
        from gliomap.core.io.formats.dicom.frames import series_uid

        for name, source in case.sources.items():
            if source.dicom_files and series_uid(source.dicom_files[0]) == opened.series:
                return [name]
    return []
