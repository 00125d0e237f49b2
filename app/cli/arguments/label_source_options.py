"""The arguments that say whose labels to use: a file's, or those of a new run."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core, segmentation
from gliomap.app.cli.arguments.case_options import (
    CASE_FLAGS,
    KEEP_ROLES_FLAGS,
    add_keep_roles_option,
    given_case,
)
from gliomap.app.cli.arguments.label_file_options import (
    add_other_exam_option,
    add_scheme_option,
    add_take_grid_option,
    label_file_flags,
)
from gliomap.app.cli.arguments.method_options import (
    add_method_options,
    given_settings,
    method_output,
)
from gliomap.app.cli.arguments.output_options import OVERWRITE_FLAGS
from gliomap.app.cli.printing import check_warnings, print_notes
from gliomap.core.errors import InputError
from gliomap.segmentation.registry import DEFAULT_METHOD

if TYPE_CHECKING:
    from gliomap.core import Case, LabelFile, LabelMap

OTHER_EXAM_FLAGS = {"other_exam": "--other-exam"}
LABEL_SOURCE_FLAGS = (
    CASE_FLAGS
    | KEEP_ROLES_FLAGS
    | OTHER_EXAM_FLAGS
    | OVERWRITE_FLAGS
    | label_file_flags("--labels")
)


@dataclass(frozen=True)
class LabeledCase:
    """Labels, their prepared case if there is one, and what their own record does not say.

    Attributes
    ----------
    scheme, file_notes, routine_notes
        The `scheme`, `notes` and `routine_notes` of the `LabelFile` that they were read from.
    image_notes, image_reasons
        What the check of the images found, for labels from a file.
    """

    case: Case | None
    labels: LabelMap
    scheme: str | None = None
    file_notes: tuple[str, ...] = ()
    image_notes: tuple[str, ...] = ()
    image_reasons: tuple[str, ...] = ()
    routine_notes: tuple[str, ...] = ()

    @classmethod
    def of_file(
        cls,
        case: Case | None,
        read: LabelFile,
        notes: tuple[str, ...] = (),
        reasons: tuple[str, ...] = (),
    ) -> LabeledCase:
        """Make one from a label file, and the notes and reasons of the check of the images."""
        return cls(case, read.labels, read.scheme, read.notes, notes, reasons, read.routine_notes)

    def with_image_check(self) -> LabelMap:
        """Return the labels, with what the check of the images found added to their record."""
        record = self.labels.current_record()
        if record.version:  # gliomap's own labels tell of the images as their method used them
            return self.labels
        reasons = tuple(dict.fromkeys((*record.check_reasons, *self.image_reasons)))
        notes = tuple(dict.fromkeys((*record.notes, *self.image_notes)))
        return replace(self.labels, record=replace(record, check_reasons=reasons, notes=notes))

    def print_notes(self, *further: str) -> None:
        """Print each note once, and then each reason for a check."""
        record, loading = self.labels.current_record(), self.case.notes if self.case else ()
        notes = (*loading, *self.file_notes, *further, *record.notes, *self.image_notes)
        reasons = check_warnings((*record.check_reasons, *self.image_reasons))
        print_notes(*dict.fromkeys((*notes, *reasons)))


def add_label_source_options(parser: ArgumentParser) -> None:
    """Add `--segmentation`, the options for reading it, and those of the methods."""
    parser.add_argument(
        "--segmentation",
        type=Path,
        metavar="FILE",
        help="the labels to use; without it, the case is segmented",
    )
    add_scheme_option(parser, "--labels", "the segmentation's scheme, if the file does not tell")
    add_take_grid_option(parser, "the segmentation", "the images")
    add_other_exam_option(parser)
    add_keep_roles_option(parser)
    add_method_options(parser)


def given_label_file(arguments: Namespace, case: Case | None) -> Path | None:
    """Return `--segmentation`, or else a label file given as the case or its reference."""
    from gliomap.core.io.formats.stamp import is_own_output

    path, roles = given_case(arguments)
    reference = case.reference_file if case else None
    file: Path | None = arguments.segmentation
    if file is None and path and is_own_output(path):
        file = path
    if file is None and reference and (roles.get("reference") or reference.samefile(path or "")):
        file = reference
    if file and (arguments.method != DEFAULT_METHOD or given_settings(arguments)):
        raise InputError(
            f"The labels are read from {file}, so no method runs. Leave out the method's options."
        )
    return file


def read_or_segment(arguments: Namespace, case: Case) -> LabeledCase:
    """Prepare the case, and read its labels from the given file or else segment it."""
    if file := given_label_file(arguments, case):
        return read_onto(arguments, file, arguments.labels, case)
    if not case.scan.images:
        raise InputError(
            f"{arguments.case} has no T1, T1c, T2 or FLAIR image to segment. If it holds labels, "
            "give it with --segmentation; name images with --t1, --t1c, --t2 and --flair."
        )
    settings = given_settings(arguments)
    case = segmentation.prepare_case(case, keep_roles=arguments.keep_roles)
    with method_output():
        result = segmentation.segment(case, arguments.method, progress=None, **settings)
    return LabeledCase(case, result.labels)


def read_onto(
    arguments: Namespace, file: Path, scheme: str | None, case: Case | None
) -> LabeledCase:
    """Read labels onto a case as loaded, which gets the alignment that they were made on."""
    if case is None:
        return LabeledCase.of_file(None, core.read_labels(file, scheme=scheme))

    def read_on(case: Case) -> LabelFile:
        take_grid, other_exam = arguments.take_grid, arguments.other_exam
        return core.import_labels(
            file, case, scheme=scheme, take_grid=take_grid, other_exam=other_exam
        )

    read = read_on(case)  # first, so that a wrong file is refused before any registration
    case = replace(case, inputs=(*case.inputs, file))
    try:
        case = segmentation.prepare_case(case, keep_roles=arguments.keep_roles)
    except InputError as refusal:  # given labels can be measured on any images
        cause = str(refusal).removeprefix(f"{case.id}: ")
        reason = f"the images are used as they are, with no registration. {cause}"
        return LabeledCase.of_file(case, read, reasons=(reason,))
    if read.labels.record.motions:
        case = segmentation.restore_alignment(case, read.labels)
    elif case.scan.motions:
        read = read_on(case)
    found = segmentation.check_images(case)
    return LabeledCase.of_file(case, read, found.notes, found.check_reasons)
