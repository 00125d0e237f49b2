"""Labels as images of nibabel and SimpleITK, with all that their file would hold."""

import io
import logging
from typing import Any

import numpy as np

from gliomap.core.case import Case, Modality
from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.geometry.shear import shear_mm
from gliomap.core.geometry.volume import Array
from gliomap.core.geometry.voxels import values_present
from gliomap.core.io.export.destination import PlacedLabels, labels_to_save, place_labels
from gliomap.core.io.export.volume_files import check_regions, choose_scheme, numbered
from gliomap.core.io.files.seals import OutputKind
from gliomap.core.io.formats.nifti import nifti_start, short_description
from gliomap.core.io.formats.stamp import Stamp
from gliomap.core.io.formats.text_headers import text_fields
from gliomap.core.io.labels.record_text import encode_record
from gliomap.core.label_map import LabelMap

logger = logging.getLogger(__name__)


def to_nibabel(labels: LabelMap, scheme: str | None, case: Case | None, on: str | None) -> Any:
    """Do the work of `LabelMap.to_nibabel`."""
    import nibabel

    values, placed, stamp, record = _encode(labels, scheme, case, on)
    grid = placed.labels.geometry
    start = nifti_start(values, grid, stamp, placed.forms, record)
    library: Any = nibabel  # its functions have no annotations
    header = library.Nifti1Header.from_fileobj(io.BytesIO(start))
    # The forms may be in another unit than the grid's millimeters.
    affine = grid.affine if placed.forms is None else header.get_best_affine()
    return library.Nifti1Image(values, affine, header)


def to_sitk(labels: LabelMap, scheme: str | None, case: Case | None, on: str | None) -> Any:
    """Do the work of `LabelMap.to_sitk`."""
    from gliomap.core.io.formats.itk import itk_image

    values, placed, stamp, record = _encode(labels, scheme, case, on)
    if shift := shear_mm(placed.labels.geometry):
        raise InputError(
            "The labels' grid is sheared, and SimpleITK needs axes at right angles, which would "
            f"move voxels by up to {shift:.1f} mm. Use to_nibabel, or resample the images first."
        )
    image = itk_image(values, placed.labels.geometry)
    for key, text in text_fields(stamp, record):
        image.SetMetaData(key, text)
    image.SetMetaData("ITK_FileNotes", short_description(stamp))  # what ITK writes into NIfTI
    return image


def _encode(
    labels: LabelMap, scheme: str | None, case: Case | None, on: str | None
) -> tuple[Array, PlacedLabels, str, str]:
    """Return the values, the labels on their grid, the stamp and the record."""
    if not isinstance(case, Case | None):
        raise wrong_argument("case", case, "the Case that the labels belong to")
    if not np.prod(labels.geometry.shape):
        raise InputError("The labels have no voxels. Give them as they were before cropping.")
    sequence = {one.lower(): one for one in Modality}.get(str(on).lower())
    if on is not None and sequence is None:
        raise InputError(f"`on` cannot be {on!r}. Choose one of: {', '.join(Modality)}.")
    labels = labels_to_save(labels, case, edited=False, other_exam=False)
    chosen = choose_scheme(scheme, case)
    check_regions(labels, chosen, "the image")
    placed = place_labels(labels, "the image", case, sequence)
    stamp = Stamp(OutputKind.LABELS, chosen.code, labels.regions & chosen.regions, sequence)
    record = encode_record(placed.labels, case, on=sequence, scheme=chosen)
    present = values_present(placed.labels.cropped().tissues)
    for note in (*chosen.losses(present, labels.regions, labels.merged), *placed.notes):
        logger.info("%s", note)
    return numbered(placed.labels, chosen), placed, str(stamp), record
