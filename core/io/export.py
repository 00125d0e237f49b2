"""Writing labels, confidence and images."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gliomap.core.alignment import align, check_same_place
from gliomap.core.case import Case
from gliomap.core.errors import InputError
from gliomap.core.io.atomic import check_writable
from gliomap.core.io.formats import write_volume
from gliomap.core.io.stamp import Content, Stamp
from gliomap.core.io.suffixes import WRITE_SUFFIXES, full_suffix
from gliomap.core.labels import LabelMap, Region
from gliomap.core.schemes import DEFAULT_SCHEME, find_scheme
from gliomap.core.volume import Array, Geometry
from gliomap.core.voxels import bounding_box, lookup_table, values_present


def check_output(path: str | PathLike[str], case: Case | None = None) -> None:
    """Raise `InputError` unless a volume can be written here without replacing the case's input."""
    path = Path(path)
    if full_suffix(path) not in WRITE_SUFFIXES:
        raise InputError(
            f"Cannot write {path}: its suffix names no format. "
            f"End it in one of: {', '.join(WRITE_SUFFIXES)}."
        )
    check_writable(path)
    inputs = case.inputs if case and path.exists() else ()
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(
            f"Cannot write {path}: it is one of the case's own files. Choose another name."
        )


def save_labels(
    labels: LabelMap,
    path: str | PathLike[str],
    case: Case | None = None,
    *,
    scheme: str | None = None,
    as_reference: bool = False,
) -> tuple[str, ...]:
    """Write labels on the case's grid, and return notes on the scheme used and what it merges.

    The scheme is the one named, else the case's own, else brats2021. The file records it, and is
    marked as a result, which no case takes for its reference, unless `as_reference` is set.
    """
    path = Path(path)
    chosen = find_scheme(scheme or (case.scheme if case else None) or DEFAULT_SCHEME)
    check_output(path, case)
    grid = case.scan.geometry if case else labels.geometry
    check_same_place(f"The segmentation for {path}", labels.geometry, grid)
    tissues = align(labels.tissues, labels.geometry, grid)
    box = bounding_box(tissues)
    values = np.zeros(grid.shape, np.uint8, order="F")
    values[box] = lookup_table(chosen.writing)[tissues[box]]
    content = Content.REFERENCE if as_reference else Content.LABELS
    stamp = Stamp(content, chosen.name, labels.regions & chosen.regions)
    write_volume(path, values, grid, str(stamp), case.forms if case else None)

    notes = [f"{path.name} is labeled as {chosen.name}: {chosen.legend}."]
    notes += chosen.losses(values_present(tissues[box]), labels.regions)
    if untold := [region for region in Region if region not in labels.regions]:
        notes.append(f"These labels cannot tell the {' or '.join(untold)} region.")
    return tuple(notes)


def save_confidence(percent: NDArray[np.uint8], path: str | PathLike[str], case: Case) -> None:
    """Write each voxel's chance of being tumor, in percent, on the case's grid."""
    check_output(path, case)
    _check_shape(percent, case.scan.geometry)
    stamp = Stamp(Content.CONFIDENCE)
    write_volume(Path(path), percent, case.scan.geometry, str(stamp), case.forms)


def save_image(voxels: Array, geometry: Geometry, path: str | PathLike[str]) -> None:
    """Write an intensity volume in its own data type."""
    check_output(path)
    _check_shape(voxels, geometry)
    write_volume(Path(path), voxels, geometry)


def _check_shape(voxels: Array, geometry: Geometry) -> None:
    if voxels.shape != geometry.shape:
        raise ValueError(f"An array of shape {voxels.shape} is not on a grid of {geometry.shape}.")
