"""`gliomap prepare`: write a case's registered sequences and its brain mask."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import segmentation
from gliomap.app.cli.arguments.case_options import (
    CASE_FLAGS,
    KEEP_ROLES_FLAGS,
    SEQUENCES,
    add_case_options,
    add_keep_roles_option,
    open_case,
)
from gliomap.app.cli.arguments.output_options import (
    OVERWRITE_FLAGS,
    PlannedOutput,
    add_overwrite_option,
)
from gliomap.app.cli.printing import check_warnings, print_notes
from gliomap.app.cli.startup import quick_imports

if TYPE_CHECKING:
    from gliomap.core import Case
    from gliomap.core.geometry.volume import Array
    from gliomap.core.io.files.outputs import Output

SUMMARY = "write a case's registered sequences and its brain mask"
KEYWORD_FLAGS = CASE_FLAGS | KEEP_ROLES_FLAGS | OVERWRITE_FLAGS

_MASK = "brain_mask"
_FILES = {name: f"{name}.nii.gz" for name in (*SEQUENCES, _MASK)}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    add_case_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FOLDER",
        required=True,
        help=f"where to write {', '.join(_FILES.values())}",
    )
    parser.add_argument("--strip", action="store_true", help="set all but the brain to 0")
    add_overwrite_option(parser)
    add_keep_roles_option(parser)


def run(arguments: Namespace) -> int:
    """Prepare the case, and write its images all together or not at all."""
    folder, overwrite = arguments.output, arguments.overwrite
    with quick_imports():
        from gliomap.core.io.formats.nifti import write_nifti

        case = open_case(arguments, [PlannedOutput(folder, partial(_check, overwrite=overwrite))])
    case = segmentation.prepare_case(case, keep_roles=arguments.keep_roles)
    images = _images(case, arguments.strip)
    found = segmentation.check_images(case)
    # A sequence that is left from another case would pass for this one's.
    outdated = [file for file in _FILES.values() if file not in images]
    with _output(case, overwrite).write_folder(folder, list(images), outdated) as files:
        for file, voxels in zip(files, images.values(), strict=True):
            write_nifti(file, voxels, case.scan.geometry, "", case.forms)
    print_notes(*case.notes, *found.notes, *check_warnings(found.check_reasons))
    print_notes(f"Wrote {', '.join(images)} to {folder}.")
    return 0


def _images(case: Case, strip: bool) -> dict[str, Array]:
    """Return the volumes to write, by the names of their files."""
    import numpy as np

    from gliomap.core.errors import RolesNeeded
    from gliomap.segmentation.imaging.foreground import find_brain

    scan = case.scan
    if not scan.images:
        no_roles = RolesNeeded(
            f"{case.id}: There is no T1, T1c, T2 or FLAIR image to prepare. Say which sequence "
            "each image is."
        )
        no_roles.roles = tuple(SEQUENCES.values())
        raise no_roles
    brain = scan.brain
    if brain is None:  # stripped already; any one sequence may cover only a part
        outlines = [find_brain([image], scan.geometry.spacing) for image in scan.images.values()]
        brain = np.asarray(np.any(outlines, axis=0))
    images = {m.lower(): image * brain if strip else image for m, image in scan.images.items()}
    return {_FILES[name]: v for name, v in (images | {_MASK: brain.astype(np.uint8)}).items()}


def _check(folder: Path, case: Case | None, overwrite: bool) -> None:
    _output(case, overwrite).check_folder(folder, _FILES.values())


def _output(case: Case | None, overwrite: bool) -> Output:
    from gliomap.core.io.export.destination import case_inputs
    from gliomap.core.io.files.outputs import Output
    from gliomap.core.io.files.seals import OutputKind

    return Output(OutputKind.IMAGE, overwrite, inputs=case_inputs(case))
