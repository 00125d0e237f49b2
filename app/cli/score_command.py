"""`gliomap score`: compare labels with a reference."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core
from gliomap.app.cli.arguments.case_options import add_keep_roles_option
from gliomap.app.cli.arguments.label_file_options import (
    add_other_exam_option,
    add_scheme_option,
    add_take_grid_option,
    label_file_flags,
)
from gliomap.app.cli.arguments.label_source_options import OTHER_EXAM_FLAGS, LabeledCase, read_onto
from gliomap.app.cli.printing import print_scores
from gliomap.app.cli.remedies import with_flags
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError, SchemeNeeded

if TYPE_CHECKING:
    from gliomap.core import LabelMap

SUMMARY = "compare a label volume with a reference"
KEYWORD_FLAGS = (
    label_file_flags("--labels")
    | OTHER_EXAM_FLAGS
    | {"reference_scheme": "--reference-labels SCHEME", "case": "--case"}
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("prediction", type=Path, metavar="PREDICTION", help="the labels to judge")
    parser.add_argument("reference", type=Path, metavar="REFERENCE", help="the true labels")
    add_scheme_option(parser, "--labels", "the prediction's scheme, if the file does not tell")
    add_scheme_option(parser, "--reference-labels", "the reference's scheme, likewise")
    add_take_grid_option(parser, "the prediction", "the reference")
    parser.add_argument(
        "--case",
        type=Path,
        metavar="CASE",
        help="the images, so that labels drawn on one sequence follow its registration",
    )
    add_other_exam_option(parser)
    add_keep_roles_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def run(arguments: Namespace) -> int:
    """Read both label files and print their scores."""
    import json

    with quick_imports():
        from gliomap.core import score

    prediction, reference, notes = (_on_case if arguments.case else _by_themselves)(arguments)
    scores = score(prediction.labels, reference)
    if any(labels.ignored is not None for labels in (prediction.labels, reference)):
        notes.append("Voxels that are labeled as ignored count for nothing.")
    if not any(scores.values()):
        notes.append(
            "The two have no region in common. If the reference marks the enhancing tumor, "
            "give --reference-labels 1=enhancing."
        )
    prediction.print_notes(*notes)
    if arguments.json:
        by_region = {region: asdict(found) if found else None for region, found in scores.items()}
        print(json.dumps(by_region, indent=2))
    else:
        print_scores(scores)
    return 0


def _by_themselves(arguments: Namespace) -> tuple[LabeledCase, LabelMap, list[str]]:
    """Read prediction and reference without images, and return the notes on the latter too."""
    from gliomap.core.geometry.alignment import check_same_place, extended_to_cover
    from gliomap.core.io.labels.label_comparison import (
        fields_of_view_differ,
        grids_for_contours,
        in_alignment_of,
        why_other_exams,
    )
    from gliomap.core.io.labels.segment_files import has_contours
    from gliomap.core.label_resampling import resample_labels

    files = arguments.prediction, arguments.reference
    with _reading_reference():
        reference = core.read_labels(
            arguments.reference,
            scheme=arguments.reference_labels,
            sources=grids_for_contours(*files[::-1]),
        )
    grid, notes = reference.labels.geometry, _of_reference(reference.notes)
    read = core.read_labels(
        arguments.prediction,
        scheme=arguments.labels,
        grid=grid if arguments.take_grid else None,
        take_grid=arguments.take_grid,
        case_scheme=reference.scheme,
        sources=grids_for_contours(*files),
    )
    if why := why_other_exams(files, (read.labels, reference.labels)):
        notes.append(f"{files[0]} and {files[1]} belong to different exams: {why}.")
        if not arguments.other_exam:
            raise InputError(f"{notes[-1]} To compare them on purpose, give --other-exam.")
    elif fields_of_view_differ(read.labels.record.exam, reference.labels.record.exam):
        notes.append(
            "The two files were made on images with different fields of view, so they may "
            "belong to different exams."
        )
    if all(map(has_contours, files)):  # their grids may hold no more than their contours
        grid = extended_to_cover(grid, read.labels.geometry)
        reference = replace(reference, labels=resample_labels(reference.labels, grid))
    # `score` checks this too, but cannot name the file.
    check_same_place(str(arguments.prediction), read.labels.geometry, grid)
    placed, note = (
        (reference.labels, None) if why else in_alignment_of(read.labels, reference.labels)
    )
    notes += [with_flags(note, KEYWORD_FLAGS)] if note else []
    return LabeledCase.of_file(None, read), placed, notes


def _on_case(arguments: Namespace) -> tuple[LabeledCase, LabelMap, list[str]]:
    """Read prediction and reference onto the case, in the prediction's alignment."""
    with _reading_reference():
        roles = {"reference": arguments.reference}
        case = core.load_case(arguments.case, roles=roles, scheme=arguments.reference_labels)
    prediction = read_onto(arguments, arguments.prediction, arguments.labels, case)
    if (reference := (prediction.case or case).reference) is None:
        raise InputError(f"{arguments.reference} is no tumor reference. {' '.join(case.notes)}")
    return prediction, reference, []


def _of_reference(notes: Sequence[str]) -> list[str]:
    """Set the reference's notes apart, since both files may have the same name."""
    return [f"Reference: {note}" for note in notes]


@contextmanager
def _reading_reference() -> Iterator[None]:
    try:
        yield
    except SchemeNeeded as error:
        error.keyword = "reference_scheme"
        raise
