"""`gliomap segment`: segment one case."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core, segmentation
from gliomap.app.cli.arguments.case_options import (
    CASE_FLAGS,
    KEEP_ROLES_FLAGS,
    SEQUENCES,
    add_case_options,
    add_keep_roles_option,
    open_case,
)
from gliomap.app.cli.arguments.label_file_options import (
    add_scheme_option,
)
from gliomap.app.cli.arguments.method_options import (
    add_method_options,
    add_surgery_option,
    given_settings,
)
from gliomap.app.cli.arguments.output_options import (
    OVERWRITE_FLAGS,
    PlannedOutput,
    add_overwrite_option,
)
from gliomap.app.cli.printing import print_notes, print_result_notes, print_volumes
from gliomap.app.cli.startup import quick_imports, tune_for_array_work
from gliomap.app.workflows.export import check_dicom_source, check_planned, needs_dicom
from gliomap.core.errors import InputError
from gliomap.core.io.files.seals import OutputKind
from gliomap.segmentation.registry import METHODS, find_method

if TYPE_CHECKING:
    from gliomap.core import Case, Modality

SUMMARY = "segment one case and write its labels"
KEYWORD_FLAGS = CASE_FLAGS | KEEP_ROLES_FLAGS | OVERWRITE_FLAGS


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    add_case_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        required=True,
        help="the labels: .nii.gz, .nii, .mha, .nrrd, .seg.nrrd, .dcm (DICOM-SEG) or .rtstruct.dcm",
    )
    parser.add_argument(
        "--grid",
        metavar="SEQUENCE",
        type=str.lower,
        choices=SEQUENCES,
        help="write the labels on the original grid of this sequence; one of %(choices)s",
    )
    parser.add_argument(
        "--confidence",
        type=Path,
        metavar="FILE",
        help="also write each voxel's chance of being tumor, in percent",
    )
    parser.add_argument(
        "--probabilities",
        type=Path,
        metavar="FOLDER",
        help="with the method forest, also write each tissue's share of each voxel, in percent",
    )
    add_scheme_option(parser, "--labels", "how to number the tissues (default: as the case does)")
    add_overwrite_option(parser)
    add_keep_roles_option(parser)
    add_surgery_option(parser, "the exam is")
    add_method_options(parser)


def run(arguments: Namespace) -> int:
    """Segment the case, write its labels, and print its volumes."""
    method = find_method(arguments.method)
    settings = method.settings(given_settings(arguments))
    # Another author's function tells only by its result.
    if arguments.probabilities and not (method.gives_probabilities or method.origin):
        others = " or ".join(other.name for other in METHODS.values() if other.gives_probabilities)
        raise InputError(
            f"The method {method.name} gives no probabilities of tissues; only "
            f"{others} does. Leave out --probabilities, or use --confidence."
        )
    confidence, overwrite = arguments.confidence, arguments.overwrite

    if method.origin is None:  # another author's code, or program, may want BLAS's threads
        tune_for_array_work()
    with quick_imports():
        outputs = _planned_outputs(arguments)
        case = open_case(arguments, outputs)
        if method.origin is None:
            method.load()
    _chosen_grid(arguments, case)
    if arguments.after_surgery is not None:
        case = case.with_after_surgery(arguments.after_surgery)

    # Labels go back onto a sequence's own grid by the prepared case's registration.
    case = segmentation.prepare_case(case, keep_roles=arguments.keep_roles)
    on = _chosen_grid(arguments, case)  # the check of the images may have left it out
    result = segmentation.segment(case, method, progress=None, **settings)
    if arguments.probabilities and not result.probabilities:
        raise InputError(
            f"The method {method.name} gave no probabilities. Leave out --probabilities."
        )
    for further in outputs[1:]:  # the staged confidence passes no gate of its own
        further.check(further.path, case)
    with ExitStack() as both_or_neither:
        if confidence:
            staged = both_or_neither.enter_context(core.atomic_path(confidence))
            core.save_confidence(result.confidence, staged, case)
        if folder := arguments.probabilities:
            core.save_probabilities(result.probabilities, folder, case, overwrite=overwrite)
        export_notes = core.save_labels(
            result.labels,
            arguments.output,
            case,
            scheme=arguments.labels,
            on=on,
            overwrite=overwrite,
        )
    print_volumes(core.volumes(result.labels))
    print_notes(*case.notes, *export_notes)
    print_result_notes(result)
    return 0


def _planned_outputs(arguments: Namespace) -> list[PlannedOutput]:
    from gliomap.core.io.export.output_checks import FOLDER_FILES

    paths = {
        OutputKind.LABELS: arguments.output,
        OutputKind.CONFIDENCE: arguments.confidence,
        OutputKind.PROBABILITY: arguments.probabilities,
    }
    taken: dict[Path, OutputKind] = {}
    for kind, path in paths.items():
        for file in (path, *(path / name for name in FOLDER_FILES.get(kind, ()))) if path else ():
            if (other := taken.setdefault(file.resolve(), kind)) is not kind:
                raise InputError(f"{file} cannot hold both {other} and {kind}. Give two names.")
    return [
        PlannedOutput(path, partial(check_planned, kind=kind, overwrite=arguments.overwrite))
        for kind, path in paths.items()
        if path
    ]


def _chosen_grid(arguments: Namespace, case: Case) -> Modality | None:
    on = core.Modality(SEQUENCES[arguments.grid]) if arguments.grid else None
    if on and on not in case.sources:
        raise InputError(f"The case has no {on} image to write labels on. Give another --grid.")
    if needs_dicom(arguments.output):
        check_dicom_source(arguments.output, case, on)
    return on
