"""Writing labels, confidence and images."""

import logging
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gliomap.core.case import Case, Modality
from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.geometry.voxels import lookup_table, values_present
from gliomap.core.io.export.destination import (
    PlacedLabels,
    case_inputs,
    dicom_sequences,
    labels_output,
    labels_to_save,
    place_labels,
    shear_notes,
)
from gliomap.core.io.export.output_checks import (
    DICOM_SUFFIX,
    LABEL_SUFFIXES,
    check_format,
    check_output,
)
from gliomap.core.io.files.outputs import Output, write_output
from gliomap.core.io.files.paths import full_suffix
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.io.formats.stamp import Stamp
from gliomap.core.io.formats.suffixes import RTSTRUCT_SUFFIX, SLICER_SUFFIX
from gliomap.core.io.formats.volume_formats import write_volume
from gliomap.core.io.labels.record_text import encode_record
from gliomap.core.label_map import LabelMap, LabelsLike, labels_of
from gliomap.core.schemes import Scheme, find_scheme
from gliomap.core.schemes.edition_table import DEFAULT_SCHEME
from gliomap.core.tissues import Region

logger = logging.getLogger(__name__)


def choose_scheme(name: str | None, case: Case | None) -> Scheme:
    """Return the scheme that is named, else the case's own, else brats2021."""
    return find_scheme(name or (case.scheme if case else None) or DEFAULT_SCHEME)


def check_regions(labels: LabelMap, scheme: Scheme, target: Path | str) -> None:
    """Refuse a scheme that can hold nothing of the labels."""
    if not labels.regions & scheme.regions:
        raise InputError(
            f"Cannot write {target}: {scheme.name} has none of the regions that these labels "
            f"distinguish. Choose another scheme, such as {DEFAULT_SCHEME}."
        )


def numbered(labels: LabelMap, scheme: Scheme) -> NDArray[np.uint8]:
    """Return each voxel's value in a scheme."""
    box = bounding_box(labels.tissues)
    values = np.zeros(labels.geometry.shape, np.uint8, order="F")
    values[box] = lookup_table(scheme.writing)[labels.tissues[box]]
    return values


def save_labels(
    labels: LabelsLike,
    path: str | PathLike[str],
    case: Case | None = None,
    *,
    scheme: str | None = None,
    as_reference: bool = False,
    on: Modality | None = None,
    edited: bool = False,
    overwrite: bool = False,
    other_exam: bool = False,
    as_rtstruct: bool = False,
) -> tuple[str, ...]:
    """Write labels in the format that the suffix names.

    Parameters
    ----------
    labels
        The labels to write, or the `Segmentation` that has them.
    path
        The file to write: `.nii.gz`, `.nii`, `.mha`, `.nrrd`, 3D Slicer's `.seg.nrrd`, `.dcm` for
        DICOM-SEG, or `.rtstruct.dcm` for RTSTRUCT. The last two need a DICOM case.
    case
        The case on whose grid the labels are to lie. By default they lie on their own.
    scheme
        The label scheme, by name or stated as in `1=enhancing,2=necrosis,3=edema`. The file records
        it. By default it is the case's own, else brats2021.
        DICOM has names and codes in place of a scheme.
    as_reference
        Let a case take the file for its reference. By default the file is marked as a result,
        which no case takes.
    on
        A sequence of `case`, to write on its original grid instead. DICOM labels lie on T1c by
        default, or on the next best DICOM series.
    edited
        Whether a person changed the labels. The file records that, and is then replaced only by
        the same labels; so is a reference.
    overwrite
        Also replace a file that is not gliomap's own unchanged output of this kind.
    other_exam
        Write the labels even if they were made on another exam than the case's.
    as_rtstruct
        Write an RTSTRUCT under any name that ends in `.dcm`.

    Returns
    -------
    tuple of str
        Notes on what was done to the labels, and on what the scheme cannot hold.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    OtherExam
        If the labels were made on another exam than the case's.
    InputError
        If `check_output` refuses the path, or the labels cannot be placed on the grid.

    Examples
    --------
    >>> from gliomap.core import save_labels
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> save_labels(case.reference, "tumor.nii.gz", case, scheme="brats2021")[0]
    'tumor.nii.gz is labeled as brats2021: ...'
    """
    path = Path(path)
    if (given := labels_of(labels)) is None:
        raise wrong_argument("labels", labels, "a LabelMap or a Segmentation")
    labels = labels_to_save(given, case, edited=edited, other_exam=other_exam)
    chosen = choose_scheme(scheme, case)
    check_format(path, case, (DICOM_SUFFIX,) if as_rtstruct else LABEL_SUFFIXES)
    content = OutputKind.REFERENCE if as_reference else OutputKind.LABELS
    output = labels_output(labels, case, content, overwrite=overwrite)
    is_dicom = full_suffix(path) == DICOM_SUFFIX
    if not is_dicom:
        check_regions(labels, chosen, path)
    if is_dicom and (on := on or dicom_sequences(case)[0]) not in dicom_sequences(case):
        raise InputError(
            f"Cannot write {path}: {on} was not read from DICOM. "
            f"Choose one of: {', '.join(dicom_sequences(case))}."
        )
    placed = place_labels(labels, path, case, on)
    record = encode_record(placed.labels, case, on=on, scheme=None if is_dicom else chosen)
    if is_dicom and case and on:
        from gliomap.core.io.formats.dicom.rtstruct.rtstruct_writing import encode_rtstruct
        from gliomap.core.io.formats.dicom.seg.seg_writing import encode_dicom_seg

        as_rtstruct = as_rtstruct or path.name.lower().endswith(RTSTRUCT_SUFFIX)
        encode = encode_rtstruct if as_rtstruct else encode_dicom_seg
        output.check(path)  # only these formats take long to encode
        stamp = Stamp(content, None, labels.regions, on)
        series = case.sources[on].dicom_files
        cropped, grid = placed.labels.cropped(), placed.labels.geometry
        encoded, notes = encode(path, cropped, grid, series, stamp, record)
        with output.write(path) as temporary:
            temporary.write_bytes(encoded)
    else:
        stamp = Stamp(content, chosen.code, labels.regions & chosen.regions, on)
        notes = _write_numbered(path, placed, chosen, stamp, record, output)
        notes += shear_notes(placed, case, is_nifti=full_suffix(path).startswith(".nii"))
    logger.info(
        "Wrote labels as %s (%s) on the grid of %s",
        full_suffix(path),
        stamp.scheme or "coded segments",
        on or ("the case" if case else "the labels"),
    )
    notes += placed.notes
    if unknown := [region for region in Region if region not in labels.regions]:
        notes.append(f"These labels do not distinguish the {' or '.join(unknown)} region.")
    return tuple(notes)


def _write_numbered(
    path: Path, placed: PlacedLabels, scheme: Scheme, stamp: Stamp, record: str, output: Output
) -> list[str]:
    labels, forms = placed.labels, placed.forms
    values = numbered(labels, scheme)
    present = values_present(labels.tissues[bounding_box(labels.tissues)])
    if path.name.lower().endswith(SLICER_SUFFIX):
        from gliomap.core.io.formats.segments import scheme_segments
        from gliomap.core.io.formats.slicer import write_slicer

        segments = scheme_segments(scheme, labels.regions, present)
        with output.write(path) as temporary:
            write_slicer(temporary, values, labels.geometry, segments, str(stamp), record)
    else:
        write_volume(path, values, labels.geometry, str(stamp), forms, record, output)
    legend = f"{path.name} is labeled as {scheme.name}: {scheme.legend}."
    return [legend, *scheme.losses(present, labels.regions, labels.merged)]


def save_label_description(
    labels: LabelMap,
    path: str | PathLike[str],
    case: Case | None = None,
    *,
    scheme: str | None = None,
    overwrite: bool = False,
) -> tuple[str, ...]:
    """Write the names and colors that ITK-SNAP shows for the values that `save_labels` writes.

    Parameters
    ----------
    labels
        The labels to describe.
    path
        The file to write, ending in `.txt` or `.label`.
    case
        The case that the labels belong to.
    scheme
        The name of the label scheme. By default it is the case's own, else brats2021.
    overwrite
        Also replace a file that is not gliomap's own unchanged output of this kind.

    Returns
    -------
    tuple of str
        A note on the scheme that is described.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If the suffix is another, or the file cannot be written or is one of the case's own.

    Examples
    --------
    >>> from gliomap.core import save_label_description
    >>> from gliomap.sample_data import synthetic_case
    >>> save_label_description(synthetic_case(spacing=4.0).reference, "tumor.txt")
    ('tumor.txt describes brats2021: ...',)
    """
    from gliomap.core.io.formats.itksnap import write_description
    from gliomap.core.io.formats.segments import scheme_segments

    path = Path(path)
    chosen = choose_scheme(scheme, case)
    check_output(path, case, kind=OutputKind.DESCRIPTION, overwrite=overwrite)
    segments = scheme_segments(chosen, labels.regions, values_present(labels.cropped().tissues))
    with write_output(path, OutputKind.DESCRIPTION, overwrite=overwrite) as temporary:
        write_description(temporary, segments, f"The values of the label scheme {chosen.name}")
    logger.info("Wrote a label description of %s", chosen.name)
    return (f"{path.name} describes {chosen.name}: {chosen.legend}.",)


def save_confidence(
    percent: NDArray[np.uint8], path: str | PathLike[str], case: Case, *, overwrite: bool = False
) -> None:
    """Write a confidence map on the case's grid.

    Parameters
    ----------
    percent
        Each voxel's chance of being tumor, in percent.
    path
        The file to write: `.nii.gz`, `.nii`, `.mha` or `.nrrd`.
    case
        The case that was segmented.
    overwrite
        Also replace a file that is not gliomap's own unchanged output of this kind.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If the suffix is another, or the file cannot be written or is one of the case's own.
    ValueError
        If `percent` does not have the shape of the case's grid.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from gliomap.core import save_confidence
    >>> from gliomap.sample_data import synthetic_case
    >>> case = synthetic_case(spacing=4.0)
    >>> save_confidence(np.zeros(case.scan.geometry.shape, np.uint8), "confidence.nii.gz", case)
    >>> Path("confidence.nii.gz").exists()
    True
    """
    check_output(path, case, kind=OutputKind.CONFIDENCE, overwrite=overwrite)
    _check_shape(percent, case.scan.geometry)
    stamp = Stamp(OutputKind.CONFIDENCE)
    output = Output(OutputKind.CONFIDENCE, overwrite, inputs=case_inputs(case))
    write_volume(Path(path), percent, case.scan.geometry, str(stamp), case.forms, output=output)
    logger.info("Wrote the confidence map")


def save_image(
    voxels: Array, geometry: Geometry, path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Write an intensity volume in its own data type.

    Parameters
    ----------
    voxels
        The intensities.
    geometry
        Their grid.
    path
        The file to write: `.nii.gz`, `.nii`, `.mha` or `.nrrd`.
    overwrite
        Also replace a file that is not gliomap's own unchanged output of this kind.

    Raises
    ------
    OverwriteNeeded
        If a file is there that only `overwrite` replaces.
    InputError
        If the suffix is another, or the file cannot be written.
    ValueError
        If `voxels` does not have the shape of the grid.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from gliomap.core import Geometry, save_image
    >>> save_image(np.ones((4, 5, 6), np.int16), Geometry((4, 5, 6), np.eye(4)), "image.nii")
    >>> Path("image.nii").stat().st_size  # the header, two bytes a voxel, and a checksum
    641
    """
    check_output(path, kind=OutputKind.IMAGE, overwrite=overwrite)
    _check_shape(voxels, geometry)
    write_volume(Path(path), voxels, geometry, output=Output(OutputKind.IMAGE, overwrite))


def _check_shape(voxels: Array, geometry: Geometry) -> None:
    if voxels.shape != geometry.shape:
        raise ValueError(f"An array of shape {voxels.shape} is not on a grid of {geometry.shape}.")
