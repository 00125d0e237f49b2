"""Reading a label file."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gliomap.core.errors import InputError, wrong_argument
from gliomap.core.geometry.alignment import (
    align,
    check_same_place,
    fraction_inside,
    misplaced_error,
    share_lattice,
)
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.geometry.voxels import lookup_table, values_present
from gliomap.core.io.files.paths import bare_name
from gliomap.core.io.formats.memory_images import (
    IMAGE_KINDS,
    is_image,
    open_image,
)
from gliomap.core.io.formats.stored_volume import StoredVolume
from gliomap.core.io.formats.suffixes import is_dicom
from gliomap.core.io.labels.dataset_labels import dataset_mapping
from gliomap.core.io.labels.record_text import decode_record
from gliomap.core.io.labels.scheme_choice import LabelMapping, choose_mapping
from gliomap.core.io.labels.segment_files import (
    StoredLabels,
    has_contours,
    labels_in_memory,
    open_contours,
    open_labels,
)
from gliomap.core.io.labels.segment_merging import flatten_segments
from gliomap.core.label_map import LabelMap, LabelsLike, labels_of
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.label_resampling import resample_labels

logger = logging.getLogger(__name__)

_ROUNDING_TOLERANCE = 0.1  # how far a stored label may be from a whole number
_MAX_FRACTION_OUTSIDE = 0.01  # of the labeled voxels; with more off the grid, the file is refused


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Labels that were read from a file, with an account of how.

    Attributes
    ----------
    labels
        The tissue of each voxel.
    scheme
        The name of the scheme that they were read in; None for named segments or a plain mask.
    notes
        Sentences for the user. The first says how the values were read, and why.
    routine_notes
        Those of the notes that only say that gliomap's own file was read as it was saved.

    See Also
    --------
    read_labels : Returns one, and has an example.
    """

    labels: LabelMap
    scheme: str | None
    notes: tuple[str, ...]
    routine_notes: tuple[str, ...] = ()


def load_labels(
    path: LabelsLike,
    *,
    scheme: str | None = None,
    grid: Geometry | None = None,
    take_grid: bool = False,
) -> LabelMap:
    """Read a label file, without the notes that `read_labels` adds.

    Parameters
    ----------
    path
        A label volume, a DICOM-SEG, an RTSTRUCT, or a folder of region masks; or a nibabel or
        SimpleITK image.
    scheme
        The name of the file's label scheme. By default it is inferred.
    grid
        The grid to place the labels on, by their affine. By default they stay on their own.
    take_grid
        Place the labels on `grid` voxel for voxel, whatever their affine.

    Returns
    -------
    LabelMap
        The tissue of each voxel.

    Raises
    ------
    InputError
        As `read_labels` does, with its subclasses `SchemeNeeded` and `Misplaced`.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, Tissue, load_labels, save_image
    >>> values = np.zeros((4, 4, 4), np.uint8)
    >>> values[1, 1, 1] = 4
    >>> save_image(values, Geometry(values.shape, np.eye(4)), "rater.nii.gz")
    >>> labels = load_labels("rater.nii.gz", scheme="brats2021")
    >>> Tissue(labels.tissues[1, 1, 1]).name
    'ENHANCING'
    """
    return read_labels(path, scheme=scheme, grid=grid, take_grid=take_grid).labels


def read_labels(
    path: LabelsLike,
    *,
    scheme: str | None = None,
    grid: Geometry | None = None,
    take_grid: bool = False,
    case_scheme: str | None = None,
    case_names: Sequence[str] = (),
    motion: Array | None = None,
    sources: Sequence[Geometry] = (),
) -> LabelFile:
    """Read a label file, and say how its values were understood.

    Parameters
    ----------
    path
        A label volume, a DICOM-SEG, an RTSTRUCT, or a folder of region masks; or a nibabel or
        SimpleITK image.
    scheme
        The name of the file's label scheme. By default it is inferred from the file's metadata,
        else from the names, else from the values. For an RTSTRUCT, a stated scheme such as
        `3=core,5=whole` chooses ROIs by their numbers.
    grid
        The grid to place the labels on, by their affine. By default they stay on their own.
    take_grid
        Place the labels on `grid` voxel for voxel, whatever their affine.
    case_scheme
        The scheme of the case or reference that the labels go with. One without a resection
        cavity rules out reading a value as a cavity.
    case_names
        The names of the case's images, which may show a BraTS edition.
    motion
        A 4 x 4 transform from the labels' millimeters to the grid's, applied first.
    sources
        The grids of the images that the labels may have been drawn on; by default, `grid`. They
        space the slices of a DICOM-SEG that does not, and an RTSTRUCT is filled on the one whose
        slices its contours lie on.

    Returns
    -------
    LabelFile
        The labels, their scheme, and notes. Labels that gliomap saved come with their true
        tissues and their record, or with what still holds of it if the file was changed since.

    Raises
    ------
    SchemeNeeded
        If the schemes that fit the file give different results.
    Misplaced
        If the labels have the shape of `grid` but not its position.
    InputError
        If the file cannot be read, holds no labels, or lies outside `grid`.

    Examples
    --------
    >>> from gliomap.core import read_labels, save_labels
    >>> from gliomap.sample_data import synthetic_case
    >>> labels = synthetic_case(spacing=4.0).reference
    >>> notes = save_labels(labels, "tumor.nii.gz", scheme="brats2023")
    >>> read = read_labels("tumor.nii.gz")
    >>> read.scheme
    'brats2023'
    >>> read.notes[0]
    'tumor.nii.gz is read as brats2023 (...), as the file records.'
    """
    opened = open_on(stored_source(path), sources or ([grid] if grid else []), scheme)
    volume, segments, stamp = opened.volume, opened.segments, opened.stamp
    own = volume.geometry
    moved = volume if motion is None else replace(volume, geometry=own.moved(motion))
    source = moved.geometry if grid is None else _source_grid(moved, grid, take_grid)

    layers, box, reading_notes = opened.read_labeled()
    stored, rounding_notes = _whole_numbers(volume.path, layers)
    mapping: LabelMapping
    names = [bare_name(volume.path), *case_names]
    if from_segments := opened.tissues_from_segments(stored, names, scheme):
        logger.info("Reading labels by the names of their segments")
        values, mapping = from_segments
    else:
        values = flatten_segments(volume.path, segments, stored) if segments else stored[..., 0]
        mapping = choose_mapping(
            volume.path,
            values_present(values),
            named=scheme,
            stamp=stamp,
            described=None
            if scheme or stamp or volume.in_memory
            else dataset_mapping(volume.path.absolute().parent),
            names=names,
            case_scheme=case_scheme,
            in_memory=volume.in_memory,
        )
        logger.info("Reading labels as %s", mapping.reason)
    notes = [f"{volume.path.name} is read as {mapping.reason}.", *volume.notes]
    notes += [*reading_notes, *rounding_notes]

    cropped = own.cropped(box)
    ignored = np.isin(values, list(mapping.ignored)) if mapping.ignored else None
    labels = LabelMap(
        align(lookup_table(mapping.tissues)[values], cropped, own),
        own,
        mapping.regions,
        merged=mapping.merged,
        ignored=align(ignored, cropped, own) if ignored is not None and ignored.any() else None,
    )
    labels, record_notes, is_unchanged = _with_stored_record(labels, opened)
    record = labels.record if motion is None else labels.record.moved(motion)
    source = Geometry(labels.geometry.shape, source.affine @ labels.geometry.index_map(own).round())
    if motion is None and source.matches(own):
        source = replace(source, forms=own.forms)
    labels = replace(labels, geometry=source, record=record)
    notes += record_notes
    if grid is not None and source.matches(grid):
        labels = replace(labels, geometry=grid)
    elif grid is not None:
        box = bounding_box(labels.tissues)
        notes += _placement_notes(volume.path, labels.tissues[box], source.cropped(box), grid)
        labels = resample_labels(labels, grid)
    routine = (notes[0], *record_notes) if is_unchanged and not scheme else ()
    return LabelFile(labels, mapping.scheme, tuple(notes), routine)


def label_source(given: Any, name: str, affine: Any = None) -> LabelMap | Path | StoredLabels:
    """Sort out what was given for labels as the argument `name`, or say what it should be."""
    if isinstance(given, StoredLabels):
        return given
    if isinstance(given, str | PathLike):
        return Path(given)
    if is_image(given):
        return labels_in_memory(open_image(given, name, affine))
    if labels := labels_of(given):
        return labels
    raise wrong_argument(name, given, f"a LabelMap, a Segmentation, a path, {IMAGE_KINDS}")


def stored_source(given: Any) -> Path | StoredLabels:
    """Sort out labels that are yet to be read."""
    source = None if isinstance(given, np.ndarray) else label_source(given, "path")
    if source is None or isinstance(source, LabelMap):
        wanted = "a path, or a nibabel or SimpleITK image. LabelMap.from_scheme takes an array"
        raise wrong_argument("path", given, wanted)
    return source


def open_on(
    path: Path | StoredLabels, sources: Sequence[Geometry], scheme: str | None
) -> StoredLabels:
    """Open a label file that was drawn on one of these grids, the likeliest first."""
    if isinstance(path, StoredLabels):
        return path
    if has_contours(path):
        return open_contours(path, sources, scheme)
    opened = open_labels(path)
    if sources and is_dicom(path) and opened.volume.remarks:  # its spacing is a guess
        from gliomap.core.io.formats.dicom.seg.seg_reading import open_dicom_seg

        return replace(opened, volume=open_dicom_seg(path, sources)[0])
    return opened


def _with_stored_record(labels: LabelMap, opened: StoredLabels) -> tuple[LabelMap, list[str], bool]:
    """Give labels on their file's grid what the file tells of them.

    Also returns notes on that, and whether the labels are as gliomap saved them.
    """
    volume = opened.volume
    is_seg, name, notes = opened.is_dicom, volume.path.name, []
    if volume.record and (stored := decode_record(volume.record)):
        labels, is_unchanged = stored.apply(labels, is_seg=is_seg)
        if not is_unchanged:
            notes.append(f"The labels in {name} have changed since gliomap wrote them.")
        elif not is_seg and any(stored.voxels[part] for part in ("merged", "left_out")):
            notes.append(f"{name} also records the tissues that its values do not tell apart.")
        return labels, notes, is_unchanged
    if volume.record:
        notes.append(
            f"The record in {name} is damaged or from a later gliomap, so it is not known how the "
            "labels were made, on which exam, or whether they should be checked."
        )
    if is_seg and volume.metadata:
        authorship, method = Authorship(volume.metadata["authorship"]), volume.metadata["method"]
        labels = labels.with_record(LabelRecord(authorship, method or None))
    return labels, notes, False


def _source_grid(volume: StoredVolume, grid: Geometry, take_grid: bool) -> Geometry:
    if not take_grid:
        same_shape = volume.geometry.shape == grid.shape
        if same_shape and not volume.geometry.is_oriented and not volume.geometry.matches(grid):
            raise misplaced_error(str(volume.path), "its header states no orientation")
        check_same_place(str(volume.path), volume.geometry, grid)
        return volume.geometry
    if volume.geometry.shape != grid.shape:
        raise InputError(
            f"{volume.path} has {volume.geometry.shape} voxels and cannot take a grid of "
            f"{grid.shape}. Let its own affine place it."
        )
    return grid


def _whole_numbers(path: Path, stored: Array) -> tuple[NDArray[np.uint8], list[str]]:
    notes = []
    if stored.dtype.kind == "f":
        if not np.isfinite(stored).all():
            notes.append(f"{path.name} has NaN or infinite voxels, taken as background.")
        stored = np.nan_to_num(stored, posinf=0, neginf=0)
        rounded = np.rint(stored)
        if (error := np.abs(stored - rounded).max(initial=0)) > _ROUNDING_TOLERANCE:
            raise InputError(
                f"{path} holds fractions, as a probability map or an image does, not labels. "
                "Threshold it, or resample labels by nearest neighbor."
            )
        if error:
            notes.append(f"The values of {path.name} were rounded, by up to {error:.2g}.")
        stored = rounded
    if stored.min(initial=0) < 0 or stored.max(initial=0) > 255:
        raise InputError(
            f"{path} holds values from {stored.min():g} to {stored.max():g}, as an image does, "
            "not labels. Give the label file."
        )
    return stored.astype(np.uint8), notes


def _placement_notes(path: Path, values: Array, source: Geometry, grid: Geometry) -> list[str]:
    if not values.any():
        return []
    notes = []
    outside = 1 - fraction_inside(np.array(np.nonzero(values)), source, grid)
    if outside > _MAX_FRACTION_OUTSIDE:
        raise InputError(
            f"{outside:.0%} of the labels in {path} lie outside the volume they are to be placed "
            "on. Check that both belong to the same exam, and that the volume is not cropped."
        )
    if outside:
        notes.append(f"{outside:.2%} of the labels in {path.name} lie off the grid and are lost.")
    if not share_lattice(source, grid):
        notes.append(f"{path.name} lies on another grid and was resampled.")
    return notes
