"""Bringing two sets of labels together for scoring, by what they record, without images."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from gliomap.core.errors import InputError, SchemeNeeded
from gliomap.core.geometry.alignment import check_same_place, extended_to_cover, share_lattice
from gliomap.core.geometry.volume import Geometry
from gliomap.core.io.formats.memory_images import check_affine_is_used
from gliomap.core.io.formats.suffixes import is_dicom
from gliomap.core.io.labels.exam_marks import differing_tag
from gliomap.core.io.labels.label_files import LabelFile, label_source, read_labels
from gliomap.core.io.labels.segment_files import StoredLabels, has_contours, open_labels
from gliomap.core.label_map import LabelMap, LabelsLike
from gliomap.core.label_record import ExamMark
from gliomap.core.label_resampling import resample_labels

_Source = LabelMap | Path | StoredLabels


def read_pair(
    prediction: LabelsLike,
    reference: LabelsLike,
    *,
    scheme: str | None = None,
    reference_scheme: str | None = None,
    affine: object = None,
    take_grid: bool = False,
    other_exam: bool = False,
) -> tuple[LabelFile, LabelFile, list[str]]:
    """Read a prediction and its reference, and return notes on the latter and on the pair.

    The arguments are those of `score`.
    """
    check_affine_is_used(affine, prediction, reference)
    first = label_source(prediction, "prediction", affine)
    second = label_source(reference, "reference", affine)
    with reading_reference():
        true = _read(second, first, reference_scheme)
    grid = true.labels.geometry
    read = _read(first, second, scheme, grid if take_grid else None, true.scheme)
    # Both files may have the same name.
    placed, notes = true.labels, [f"Reference: {note}" for note in true.notes]
    names = [
        str(one) if isinstance(one, Path) else name
        for one, name in ((first, "`prediction`"), (second, "`reference`"))
    ]
    if why := why_other_exams((first, second), (read.labels, placed)):
        notes.append(f"{names[0]} and {names[1]} belong to different exams: {why}.")
        if not other_exam:
            raise InputError(f"{notes[-1]} To compare them on purpose, give `other_exam=True`.")
    elif fields_of_view_differ(read.labels.record.exam, placed.record.exam):
        notes.append(
            "The two files were made on images with different fields of view, so they may "
            "belong to different exams."
        )
    if _is_contours(first) and _is_contours(second):  # their grids may hold no more than those
        grid = extended_to_cover(grid, read.labels.geometry)
        placed = resample_labels(placed, grid)
    # `score` checks this too, but cannot name the file.
    check_same_place(names[0], read.labels.geometry, grid)
    if not (why or isinstance(second, LabelMap)):  # those follow their sequence by themselves
        placed, note = in_alignment_of(read.labels, placed)
        notes += [note] if note else []
    return read, replace(true, labels=placed), notes


@contextmanager
def reading_reference() -> Iterator[None]:
    """Let a `SchemeNeeded` ask for the reference's scheme."""
    try:
        yield
    except SchemeNeeded as error:
        error.keyword = "reference_scheme"
        raise


def _read(
    source: _Source,
    other: _Source,
    scheme: str | None,
    taken_grid: Geometry | None = None,
    case_scheme: str | None = None,
) -> LabelFile:
    if isinstance(source, LabelMap):
        if taken_grid and taken_grid.shape == source.geometry.shape:
            source = replace(source, geometry=taken_grid)
        return LabelFile(source, None, ())
    return read_labels(
        source,
        scheme=scheme,
        grid=taken_grid,
        take_grid=taken_grid is not None,
        case_scheme=case_scheme,
        sources=grids_for_contours(source, other),
    )


def _is_contours(source: _Source) -> bool:
    return isinstance(source, Path) and has_contours(source)


def why_other_exams(
    sources: tuple[_Source, _Source], labels: tuple[LabelMap, LabelMap]
) -> str | None:
    """Say what shows that two label files belong to different exams, if anything does."""
    files = [one for one in sources if isinstance(one, Path) and is_dicom(one)]
    if len(files) == len(sources):
        from gliomap.core.io.formats.dicom.derived.exam_tags import exam_tags

        one, other = map(exam_tags, files)
        if what := differing_tag(one, [other]):
            return f"their DICOM tags differ in the {what}"
    first, second = (each.record.exam for each in labels)
    if not (first and second):
        return None
    if first.studies and second.studies:
        return None if first.studies & second.studies else "they were made on different studies"
    verdicts = {
        (role == other_role, signature.matches_signature(other_signature))
        for (role, signature), (other_role, other_signature) in product(
            first.images.items(), second.images.items()
        )
    }
    # Two sequences of one exam differ too, so only images in the same role speak against it.
    differs = (True, False) in verdicts and not any(is_same for _, is_same in verdicts)
    return "they were made on different images" if differs else None


def grids_for_contours(file: _Source, other: _Source) -> list[Geometry]:
    """Return the grid of the `other` file for an RTSTRUCT to be filled on, if it has a true one."""
    if not _is_contours(file):
        return []
    if isinstance(other, LabelMap):
        return [other.geometry]
    opened = open_labels(other)
    return [] if opened.structures and not opened.structures.grid else [opened.volume.geometry]


def fields_of_view_differ(first: ExamMark | None, second: ExamMark | None) -> bool:
    """Tell whether two marks share roles but no field of view, as those of one exam would."""
    if not (first and second) or first.studies & second.studies:
        return False
    pairs = product(first.images.values(), second.images.values())
    shares_view = any(one.is_centered_on(other.center) for one, other in pairs)
    return bool(first.images.keys() & second.images.keys()) and not shares_view


def in_alignment_of(prediction: LabelMap, reference: LabelMap) -> tuple[LabelMap, str | None]:
    """Move a reference on a sequence's own grid as that sequence was moved for the prediction.

    Also returns a note on that, or on why the reference may lie beside its place.
    """
    record, grid = prediction.record, reference.geometry
    is_moved = any(not np.allclose(motion, np.eye(4)) for motion in record.motions.values())
    if not (record.exam and is_moved) or share_lattice(grid, prediction.geometry):
        return reference, None
    middle = grid.to_world([(length - 1) / 2 for length in grid.shape])
    roles = [
        role
        for role, signature in record.exam.images.items()
        if role in record.motions and signature.is_centered_on(middle)
    ]
    if len(roles) != 1:
        return reference, (
            "The prediction was made on registered sequences, and the reference lies on another "
            "grid. If it was drawn on one sequence, give `case`, so that it follows that one."
        )
    moved = replace(reference, geometry=grid.moved(record.motions[roles[0]]))
    note = f"The reference was drawn on {roles[0]}, and follows its registration."
    return resample_labels(moved, prediction.geometry), note
