"""Bringing two label files together for scoring, by what they record and without their images."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from gliomap.core.geometry.alignment import share_lattice
from gliomap.core.geometry.volume import Geometry
from gliomap.core.io.formats.suffixes import is_dicom
from gliomap.core.io.labels.exam_marks import differing_tag
from gliomap.core.io.labels.segment_files import has_contours, open_labels
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import ExamMark
from gliomap.core.label_resampling import resample_labels


def why_other_exams(files: tuple[Path, Path], labels: tuple[LabelMap, LabelMap]) -> str | None:
    """Say what shows that two label files belong to different exams, if anything does."""
    if all(map(is_dicom, files)):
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


def grids_for_contours(file: Path, other: Path) -> list[Geometry]:
    """Return the grid of the `other` file for an RTSTRUCT to be filled on, if it has a true one."""
    if not has_contours(file):
        return []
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
