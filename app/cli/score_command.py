"""`gliomap score`: compare labels with a reference."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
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
from gliomap.app.cli.arguments.label_folder_options import are_folders, refuse_options
from gliomap.app.cli.arguments.label_source_options import OTHER_EXAM_FLAGS, LabeledCase, read_onto
from gliomap.app.cli.arguments.lesion_options import add_lesion_options, given_lesions
from gliomap.app.cli.arguments.output_options import OVERWRITE_FLAGS
from gliomap.app.cli.folder_scoring import FOLDER_OPTIONS, add_folder_arguments, run_on_folders
from gliomap.app.cli.printing import print_scores
from gliomap.app.cli.remedies import with_flags
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError

if TYPE_CHECKING:
    from gliomap.core import LabelMap

    # The prediction, the reference and its scheme, and notes on the latter and the pair.
    _Read = tuple[LabeledCase, LabelMap, str | None, list[str]]

SUMMARY = "compare label files, or folders of them, with their references"
KEYWORD_FLAGS = (
    label_file_flags("--labels")
    | OTHER_EXAM_FLAGS
    | OVERWRITE_FLAGS
    | {"reference_scheme": "--reference-labels SCHEME", "case": "--case"}
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "prediction",
        nargs="+",
        metavar="PREDICTION",
        help="the labels to judge: a file, or one or more [NAME=]FOLDER",
    )
    parser.add_argument(
        "reference", metavar="REFERENCE", help="the true labels: a file, or a folder"
    )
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
    add_lesion_options(parser)
    add_folder_arguments(parser)


def run(arguments: Namespace) -> int:
    """Score two files, or folders."""
    with quick_imports():
        on_folders = are_folders([*arguments.prediction, arguments.reference, *arguments.rater])
    if on_folders:
        refuse_options(arguments, ("case", "keep_roles", "json"), "is for two files, not folders")
        return run_on_folders(arguments, KEYWORD_FLAGS)
    for folder in (arguments.prediction[0], arguments.reference) if arguments.output else ():
        if not Path(folder).exists():
            raise InputError(f"{folder} does not exist. Check the path.")
    refuse_options(arguments, FOLDER_OPTIONS, "is for folders of cases, not files")
    if len(arguments.prediction) > 1:
        raise InputError("Give one prediction and its reference, or else folders.")
    arguments.prediction, arguments.reference = map(
        Path, (*arguments.prediction, arguments.reference)
    )
    return _run_on_files(arguments)


def _run_on_files(arguments: Namespace) -> int:
    import json

    with quick_imports():
        from gliomap.core import score
        from gliomap.core.metrics.lesion_rules import NO_LESIONS, choose_lesion_rules

    lesions = given_lesions(arguments)
    prediction, reference, scheme, notes = (_on_case if arguments.case else _by_themselves)(
        arguments
    )
    rules = choose_lesion_rules(lesions, arguments.reference.parts[-2:], scheme)
    scores = score(prediction.labels, reference, lesions=rules or NO_LESIONS)
    notes += [f"Lesion-wise scores: {rules}."] if rules else []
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


def _by_themselves(arguments: Namespace) -> _Read:
    """Read prediction and reference without images, and return the notes on the latter too."""
    from gliomap.core.io.labels.label_comparison import read_pair

    read, reference, notes = read_pair(
        arguments.prediction,
        arguments.reference,
        scheme=arguments.labels,
        reference_scheme=arguments.reference_labels,
        take_grid=arguments.take_grid,
        other_exam=arguments.other_exam,
    )
    notes = [with_flags(note, KEYWORD_FLAGS) for note in notes]
    return LabeledCase.of_file(None, read), reference.labels, reference.scheme, notes


def _on_case(arguments: Namespace) -> _Read:
    """Read prediction and reference onto the case, in the prediction's alignment."""
    from gliomap.core.io.labels.label_comparison import reading_reference

    with reading_reference():
        roles = {"reference": arguments.reference}
        case = core.load_case(arguments.case, roles=roles, scheme=arguments.reference_labels)
    prediction = read_onto(arguments, arguments.prediction, arguments.labels, case)
    if (reference := (prediction.case or case).reference) is None:
        raise InputError(f"{arguments.reference} is no tumor reference. {' '.join(case.notes)}")
    return prediction, reference, case.scheme, []
