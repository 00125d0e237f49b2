"""`gliomap export`: convert labels for another tool."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from gliomap import core
from gliomap.app.cli.arguments.case_options import (
    CASE_FLAGS,
    KEEP_ROLES_FLAGS,
    SEQUENCES,
    add_case_options,
    add_keep_roles_option,
    given_case,
    open_case,
)
from gliomap.app.cli.arguments.label_file_options import (
    add_other_exam_option,
    add_scheme_option,
    add_take_grid_option,
    label_file_flags,
)
from gliomap.app.cli.arguments.label_source_options import OTHER_EXAM_FLAGS, read_onto
from gliomap.app.cli.arguments.output_options import (
    OVERWRITE_FLAGS,
    PlannedOutput,
    add_overwrite_option,
)
from gliomap.app.cli.startup import quick_imports
from gliomap.app.workflows.export import EXPORTS, Export, check_export, export, kind_of
from gliomap.core.errors import InputError

SUMMARY = "convert labels for another tool, or put them on a sequence's own grid"
KEYWORD_FLAGS = (
    CASE_FLAGS
    | KEEP_ROLES_FLAGS
    | OTHER_EXAM_FLAGS
    | OVERWRITE_FLAGS
    | label_file_flags("--input-labels")
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "segmentation",
        type=Path,
        metavar="LABELS",
        help="a label volume, a .seg.nrrd, a DICOM-SEG, an RTSTRUCT or a folder of masks",
    )
    add_case_options(parser, meaning="the labels' case; DICOM-SEG, RTSTRUCT and --grid need it")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", required=True, help="the file or folder"
    )
    kinds = (f"{kind.name} ({' '.join(kind.suffixes) or 'a folder'})" for kind in EXPORTS.values())
    parser.add_argument(
        "--format",
        metavar="KIND",
        choices=EXPORTS,
        help=f"{', '.join(kinds)} (default: by the suffix of OUT)",
    )
    parser.add_argument(
        "--grid",
        metavar="SEQUENCE",
        type=str.lower,
        choices=SEQUENCES,
        help="write on this sequence as it was acquired; one of %(choices)s",
    )
    add_scheme_option(parser, "--labels", "how to number the tissues (default: as LABELS does)")
    add_scheme_option(parser, "--input-labels", "the scheme of LABELS, where it cannot be told")
    add_take_grid_option(parser, "LABELS", "the case")
    parser.add_argument(
        "--edited", action="store_true", help="record that a person changed the labels"
    )
    add_overwrite_option(parser)
    add_other_exam_option(parser)
    add_keep_roles_option(parser)


def run(arguments: Namespace) -> int:
    """Read the labels and write them in the chosen format."""
    kind = _chosen_kind(arguments)
    output, overwrite = arguments.output, arguments.overwrite
    check = partial(check_export, kind=kind, overwrite=overwrite)
    with quick_imports():
        _check_not_an_input(output, arguments.segmentation, kind)
    case = None
    if given_case(arguments)[0] is not None:
        case = open_case(arguments, [PlannedOutput(output, check)])
    elif kind.needs_dicom or arguments.grid or arguments.take_grid:
        raise InputError(
            "RTSTRUCT, DICOM-SEG, --grid and --take-grid need the images. Give CASE too."
        )
    else:
        check(output, None)

    read = read_onto(arguments, arguments.segmentation, arguments.input_labels, case)
    notes = export(
        kind.name,
        read.labels,
        output,
        read.case,
        scheme=arguments.labels or read.scheme,
        on=core.Modality(SEQUENCES[arguments.grid]) if arguments.grid else None,
        edited=arguments.edited,
        overwrite=overwrite,
    )
    read.print_notes(*notes)
    return 0


def _chosen_kind(arguments: Namespace) -> Export:
    kind = EXPORTS[arguments.format] if arguments.format else kind_of(arguments.output)
    if kind is None:
        suffixes = ", ".join(suffix for kind in EXPORTS.values() for suffix in kind.suffixes)
        raise InputError(
            f"The name {arguments.output} tells no format. End it in one of {suffixes}, "
            "or give a folder with --format masks or --format stl."
        )
    for flag, is_meaningless in (
        ("--labels", arguments.labels and not kind.takes_scheme),
        ("--grid", arguments.grid and not kind.takes_grid),
        ("--edited", arguments.edited and not kind.has_record),
    ):
        if is_meaningless:
            raise InputError(f"{flag} means nothing for the format {kind.name}. Leave it out.")
    return kind


def _check_not_an_input(output: Path, labels: Path, kind: Export) -> None:
    from gliomap.core.io.export.output_checks import FOLDER_FILES
    from gliomap.core.io.files.outputs import is_among
    from gliomap.core.io.labels.segment_files import open_labels

    written = [output / name for name in FOLDER_FILES.get(kind.output, ())]
    read = open_labels(labels).files
    if any(is_among(file, read) for file in (output, *written)):
        raise InputError(
            f"Cannot write {output}: the labels are read from it. Choose another name."
        )
