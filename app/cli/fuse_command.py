"""`gliomap fuse`: write the consensus of several segmentations."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from gliomap.app.cli.arguments.label_file_options import (
    add_other_exam_option,
    add_scheme_option,
    add_take_grid_option,
    label_file_flags,
)
from gliomap.app.cli.arguments.label_folder_options import (
    FUSION_NAMES,
    add_label_folder_options,
    are_folders,
    given_schemes,
    refuse_options,
)
from gliomap.app.cli.arguments.label_source_options import OTHER_EXAM_FLAGS
from gliomap.app.cli.arguments.output_options import OVERWRITE_FLAGS, add_overwrite_option
from gliomap.app.cli.printing import ProgressBar, print_notes
from gliomap.app.cli.remedies import error_with_flags, with_flags
from gliomap.app.cli.startup import quick_imports
from gliomap.core.errors import InputError
from gliomap.core.progress import Progress

SUMMARY = "write the consensus of several label files, or folders of them"
KEYWORD_FLAGS = {
    **label_file_flags("--labels"),
    **OTHER_EXAM_FLAGS,
    **OVERWRITE_FLAGS,
    "reference_scheme": "--labels SCHEME",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "inputs", nargs="+", metavar="LABELS", help="label files of one exam, or [NAME=]FOLDERs"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        required=True,
        help="the label file to write; for folders, the folder for <case ID>.nii.gz",
    )
    parser.add_argument(
        "--method", choices=FUSION_NAMES, default=FUSION_NAMES[0], help="(default: majority)"
    )
    add_scheme_option(parser, "--labels", "the scheme of the inputs that have no metadata")
    add_scheme_option(
        parser, "--output-labels", "how to number the result (default: as the inputs)"
    )
    add_take_grid_option(parser, "the others", "the first")
    add_other_exam_option(parser)
    add_overwrite_option(parser)
    add_label_folder_options(parser.add_argument_group("folders"))


def run(arguments: Namespace) -> int:
    """Fuse the files, or the folders case by case."""
    with quick_imports():
        from gliomap.app.workflows.label_folders.consensus import TWO_MAPS
        from gliomap.app.workflows.label_folders.fusing import fuse_files, fuse_folders

    options = {
        **{
            name: vars(arguments)[name]
            for name in ("method", "take_grid", "other_exam", "overwrite")
        },
        "scheme": arguments.labels,
        "output_scheme": arguments.output_labels,
    }
    if not are_folders(arguments.inputs):
        refuse_options(
            arguments, ("labels_of", "number_cases", "key_file", "jobs"), "is for folders"
        )
        notes = fuse_files(arguments.inputs, arguments.output, **options)
        print_notes(*(with_flags(note, KEYWORD_FLAGS) for note in notes))
        return 0
    with closing(ProgressBar()) as bar:
        cases = fuse_folders(
            arguments.inputs,
            arguments.output,
            schemes=given_schemes(arguments),
            number_cases=arguments.number_cases,
            key_file=arguments.key_file,
            jobs=arguments.jobs,
            progress=Progress(bar.show_stage),
            on_note=bar.write,
            **options,
        )
    for one in cases:
        told = (
            f"failed. {error_with_flags(one.error, KEYWORD_FLAGS)}" if one.error else one.notes[0]
        )
        print_notes(f"{one.case}: {told}")
    if of_two := sum(TWO_MAPS in one.notes for one in cases):
        print_notes(f"In {of_two} case(s): {TWO_MAPS}")
    failed = sum(one.error is not None for one in cases)
    print_notes(f"Wrote {len(cases) - failed} file(s) to {arguments.output}.")
    if failed:
        raise InputError(f"{failed} of {len(cases)} cases failed.")
    return 0
