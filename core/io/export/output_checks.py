"""Checking, before the work, that its result can be written."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.io.export.destination import case_inputs, dicom_sequences
from gliomap.core.io.files.outputs import Output
from gliomap.core.io.files.paths import full_suffix
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.io.formats.suffixes import DESCRIPTION_SUFFIXES, SLICER_SUFFIX, WRITE_SUFFIXES
from gliomap.core.tissues import Region, Tissue

DICOM_SUFFIX = ".dcm"
LABEL_SUFFIXES = (*WRITE_SUFFIXES, SLICER_SUFFIX, DICOM_SUFFIX)
NEEDS_DICOM = (
    "A DICOM-SEG or an RTSTRUCT refers to the images it was drawn on, "
    "and no DICOM series was opened."
)
# The files that each kind of folder may hold.
FOLDER_FILES = {
    OutputKind.MASK: [f"{region}.nii.gz" for region in Region],
    OutputKind.SURFACE: [f"{region}.stl" for region in Region],
    OutputKind.PROBABILITY: [f"{tissue.name.lower()}.nii.gz" for tissue in Tissue if tissue],
}
_SUFFIXES = {
    OutputKind.LABELS: LABEL_SUFFIXES,
    OutputKind.REFERENCE: LABEL_SUFFIXES,
    OutputKind.CONFIDENCE: WRITE_SUFFIXES,
    OutputKind.IMAGE: WRITE_SUFFIXES,
    OutputKind.DESCRIPTION: DESCRIPTION_SUFFIXES,
}


def check_output(
    path: str | PathLike[str],
    case: Case | None = None,
    *,
    suffixes: Sequence[str] | None = None,
    kind: OutputKind = OutputKind.LABELS,
    overwrite: bool = False,
) -> None:
    """Check, before long work, that its result can be written.

    An output replaces only an empty file, or one that gliomap wrote as the same kind of output,
    that has not changed since, and that holds no labels by a person.

    Parameters
    ----------
    path
        The file that is to be written; for masks, surfaces and probabilities, the folder.
    case
        The case, none of whose own files may be replaced.
    suffixes
        The suffixes that are allowed; by default, those of the kind.
    kind
        What is to be written.
    overwrite
        Allow replacing any file but the case's own.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If the suffix is not allowed, or the file cannot be written or is one of the case's own.
        For DICOM-SEG and RTSTRUCT, also if the case has no DICOM series.

    Examples
    --------
    >>> from gliomap.core import check_output
    >>> check_output("tumor.nii.gz")
    >>> check_output("tumor.png")
    Traceback (most recent call last):
    gliomap.core.errors.InputError: Cannot write tumor.png: its suffix names no format for this. ...
    """
    path = Path(path)
    output = Output(OutputKind(kind), overwrite, inputs=case_inputs(case))
    if kind in FOLDER_FILES:
        output.check_folder(path, FOLDER_FILES[kind])
    else:
        check_format(path, case, suffixes or _SUFFIXES.get(kind))
        output.check(path)


def check_format(path: Path, case: Case | None, suffixes: Sequence[str] | None) -> None:
    """Raise `InputError` if the suffix is none of these, or names a format unfit for the case."""
    if suffixes and full_suffix(path) not in suffixes:
        raise InputError(
            f"Cannot write {path}: its suffix names no format for this. "
            f"End it in one of: {', '.join(suffixes)}."
        )
    if full_suffix(path) == DICOM_SUFFIX and not dicom_sequences(case):
        raise InputError(
            f"Cannot write {path}: {NEEDS_DICOM} Open the DICOM folder, or use another format."
        )
