"""Every way to export labels, in one table for the viewer and the command line.

Free of NumPy until something is written, so that `gliomap --help` can list the kinds.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from gliomap import core
from gliomap.core.errors import InputError
from gliomap.core.io.files.seals import OutputKind, read_seal

if TYPE_CHECKING:
    from gliomap.core import Case, LabelMap, Modality


@dataclass(frozen=True)
class _ExportRequest:
    labels: LabelMap
    path: Path
    case: Case | None
    scheme: str | None
    on: Modality | None
    edited: bool
    overwrite: bool


def _write_labels(request: _ExportRequest, *, as_rtstruct: bool = False) -> tuple[str, ...]:
    return core.save_labels(
        request.labels,
        request.path,
        request.case,
        scheme=request.scheme,
        on=request.on,
        edited=request.edited,
        overwrite=request.overwrite,
        as_rtstruct=as_rtstruct,
    )


def _write_description(request: _ExportRequest) -> tuple[str, ...]:
    return core.save_label_description(
        request.labels,
        request.path,
        request.case,
        scheme=request.scheme,
        overwrite=request.overwrite,
    )


def _write_masks(request: _ExportRequest) -> tuple[str, ...]:
    return core.save_masks(
        request.labels,
        request.path,
        request.case,
        on=request.on,
        edited=request.edited,
        overwrite=request.overwrite,
    )


def _write_surfaces(request: _ExportRequest) -> tuple[str, ...]:
    return core.save_surfaces(
        request.labels, request.path, request.case, on=request.on, overwrite=request.overwrite
    )


@dataclass(frozen=True)
class Export:
    """A kind of export. It writes a file with one of `suffixes`, or a folder if there are none."""

    name: str
    label: str
    suffixes: tuple[str, ...]
    write: Callable[[_ExportRequest], tuple[str, ...]] = _write_labels
    takes_scheme: bool = True
    takes_grid: bool = True
    needs_dicom: bool = False
    output: OutputKind = OutputKind.LABELS

    @property
    def is_folder(self) -> bool:
        """Whether it writes a folder, not a file."""
        return not self.suffixes

    @property
    def suffix(self) -> str:
        """The suffix of a proposed name; empty for a folder."""
        return next(iter(self.suffixes), "")

    @property
    def has_record(self) -> bool:
        """Whether its files say how the labels were made, and how far to trust them."""
        return self.output in (OutputKind.LABELS, OutputKind.MASK)

    def check_name(self, path: Path) -> None:
        """Raise `InputError` if the path's suffix is not one of this kind's."""
        if not (self.is_folder or path.name.lower().endswith(self.suffixes)):
            suffixes = " or ".join(self.suffixes)
            raise InputError(f"Cannot write {path} as {self.name}. End its name in {suffixes}.")
        if self.name == "dicom-seg" and kind_of(path) is not self:
            raise InputError(
                f"Cannot write {path} as {self.name}: its name says RTSTRUCT. Change it."
            )

    def grids(self, case: Case) -> list[Modality | None]:
        """List the values that `on` may take, the default first. None is the case's own grid."""
        from gliomap.core.io.export.destination import dicom_sequences

        if self.needs_dicom:
            return [*dicom_sequences(case)]
        return [None, *case.sources] if self.takes_grid else [None]

    def why_unavailable(self, case: Case | None) -> str | None:
        """Say why this case cannot be exported so, or return None if it can."""
        from gliomap.core.io.export.output_checks import NEEDS_DICOM

        return NEEDS_DICOM if self.needs_dicom and not (case and self.grids(case)) else None


EXPORTS = {
    kind.name: kind
    for kind in (
        Export("nifti", "NIfTI label volume", (".nii.gz", ".nii")),
        Export("dicom-seg", "DICOM-SEG", (".dcm",), takes_scheme=False, needs_dicom=True),
        Export(
            "rtstruct",
            "RTSTRUCT for radiotherapy",
            (".rtstruct.dcm", ".dcm"),
            partial(_write_labels, as_rtstruct=True),
            takes_scheme=False,
            needs_dicom=True,
        ),
        Export("slicer", "3D Slicer segmentation", (".seg.nrrd",)),
        Export("nrrd", "NRRD label volume", (".nrrd",)),
        Export("mha", "MetaImage label volume", (".mha",)),
        Export(
            "itksnap",
            "ITK-SNAP label descriptions",
            (".txt", ".label"),
            _write_description,
            takes_grid=False,
            output=OutputKind.DESCRIPTION,
        ),
        Export(
            "masks",
            "A mask for each region",
            (),
            _write_masks,
            takes_scheme=False,
            output=OutputKind.MASK,
        ),
        Export(
            "stl",
            "STL surfaces",
            (),
            _write_surfaces,
            takes_scheme=False,
            output=OutputKind.SURFACE,
        ),
    )
}


def kind_of(path: Path) -> Export | None:
    """Return the kind of export that a file's suffix names, if any: the first of the longest."""
    name = path.name.lower()
    fitting = [
        (end, kind) for kind in EXPORTS.values() for end in kind.suffixes if name.endswith(end)
    ]
    return max(fitting, key=lambda pair: len(pair[0]))[1] if fitting else None


def needs_dicom(path: Path) -> bool:
    """Check whether a file's suffix names an export that refers to a DICOM series."""
    kind = kind_of(path)
    return kind is not None and kind.needs_dicom


def check_planned(path: Path, case: Case | None, *, kind: OutputKind, overwrite: bool) -> None:
    """Check an output as `check_output` does, but let DICOM wait for a case not yet loaded."""
    from gliomap.core.io.files.outputs import Output

    if case is None and kind is OutputKind.LABELS and needs_dicom(path):
        Output(kind, overwrite).check(path)
    else:
        core.check_output(path, case, kind=kind, overwrite=overwrite)


def check_dicom_source(path: Path, case: Case, on: Modality | None) -> None:
    """Refuse, before the work, a series that DICOM labels on this sequence could not refer to."""
    from gliomap.core.io.export.destination import dicom_sequences
    from gliomap.core.io.formats.dicom.derived.source_series import check_source

    if fitting := [name for name in dicom_sequences(case) if on in (None, name)]:
        check_source(case.sources[fitting[0]].dicom_files, path)


def check_export(path: Path, case: Case | None, *, kind: Export, overwrite: bool) -> None:
    """Refuse, before the labels are read, a path that `export` would refuse for any labels.

    gliomap's unchanged file of a person's labels passes, since the same labels may replace it.
    """
    from gliomap.core.io.export.output_checks import FOLDER_FILES
    from gliomap.core.io.files.outputs import Output

    kind.check_name(path)
    check_planned(path, case, kind=kind.output, overwrite=True)
    files = [path / name for name in FOLDER_FILES[kind.output]] if kind.is_folder else [path]
    for file in filter(Path.is_file, files):
        Output(kind.output, overwrite, _handmade_mark(file)).check(file)


def _handmade_mark(file: Path) -> str:
    from gliomap.core.io.files.comments import COMMENT_PLACES
    from gliomap.core.io.files.paths import full_suffix

    with suppress(OSError):  # the gate says that it cannot be read
        if seal := read_seal(file, COMMENT_PLACES[full_suffix(file)]):
            return seal.handmade
    return ""


def export(
    kind: str,
    labels: LabelMap,
    path: str | PathLike[str],
    case: Case | None,
    *,
    scheme: str | None = None,
    on: Modality | None = None,
    edited: bool = False,
    overwrite: bool = False,
) -> tuple[str, ...]:
    """Write the labels as `EXPORTS[kind]`, and return notes for the user.

    The options are those of `gliomap.core.save_labels`. A kind ignores those that it cannot use.
    """
    if kind not in EXPORTS:
        raise InputError(f"There is no export {kind!r}. Choose one of: {', '.join(EXPORTS)}.")
    chosen, path = EXPORTS[kind], Path(path)
    chosen.check_name(path)
    return chosen.write(_ExportRequest(labels, path, case, scheme, on, edited, overwrite))
