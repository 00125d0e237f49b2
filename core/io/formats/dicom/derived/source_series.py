"""The series that a DICOM-SEG or an RTSTRUCT is to refer to."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.errors import InvalidDicomError
from pydicom.uid import UID, MRImageStorage, generate_uid

from gliomap.core.errors import InputError
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.volume import Geometry
from gliomap.core.io.formats.dicom.frames import (
    frame_affine,
    frame_count,
    read_dataset,
    suppress_warnings,
)

_LINKING_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID", "SOPInstanceUID")


class SourceFrame(NamedTuple):
    """A frame of the source, and its index along the third axis of the grid."""

    header: Dataset
    frame: int
    at: int


class SourceSeries(NamedTuple):
    """A series' headers, a frame for each slice, and notes for the user.

    `grid` has DICOM's own axes: columns, rows, slices.
    """

    headers: list[Dataset]
    frames: list[SourceFrame]
    grid: Geometry
    notes: list[str]


def read_source(series: Sequence[Path], grid: Geometry, output: Path) -> SourceSeries:
    """Read the headers of the files `series`, which lie on `grid`, in order to write `output`."""
    with suppress_warnings():
        headers = [_read_header(file, output) for file in dict.fromkeys(series)]
        notes = [
            f"{output.name} carries the patient and study tags of its source series.",
            *_fill_missing_uids(headers),
        ]
        grid = _series_grid(headers[0], grid)
        return SourceSeries(headers, _slices(headers, grid), grid, notes)


def check_source(series: Sequence[Path], output: Path) -> None:
    """Raise now, before long work, the `InputError` for a series that cannot be referred to."""
    with suppress_warnings():
        _read_header(series[0], output)


def _read_header(file: Path, output: Path) -> Dataset:
    try:
        header = read_dataset(file)
        frame_affine(header, 0)
    except (OSError, InvalidDicomError, EOFError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot write {output}: a file of its source series has been moved or changed, or "
            "does not state its position. Open the case again."
        ) from error
    if (kind := header.get("SOPClassUID")) and UID(kind).type != "SOP Class":
        raise InputError(
            f"Cannot write {output}: its source series has a SOP class that the DICOM standard "
            "does not know, so no viewer could link the two. Use the series as the scanner wrote "
            "it, or another format, such as NIfTI."
        )
    return header


def _fill_missing_uids(headers: Sequence[Dataset]) -> list[str]:
    """Give the headers those UIDs that an anonymizer removed, and return a note on it."""
    missing = [name for name in _LINKING_UIDS if not all(header.get(name) for header in headers)]
    shared = {name: generate_uid(prefix=None) for name in missing if name != "SOPInstanceUID"}
    for header in headers:
        header.SOPClassUID = header.get("SOPClassUID") or MRImageStorage
        for name in missing:
            setattr(header, name, header.get(name) or shared.get(name) or generate_uid(prefix=None))
    if not missing:
        return []
    return [f"The source series has no {' or '.join(missing)}: a viewer may not link the two."]


def _series_grid(header: Dataset, grid: Geometry) -> Geometry:
    """Reorient `grid` so that its axes have the order and direction of a frame's."""
    in_frame_axes = grid.moved(np.linalg.inv(frame_affine(header, 0)).astype(np.float64))
    return Reorientation.to_ras(in_frame_axes).geometry(grid)


def _slices(headers: Sequence[Dataset], grid: Geometry) -> list[SourceFrame]:
    """Pick a frame for each slice: of several at one position, such as echoes, the first."""
    to_index = np.linalg.inv(grid.affine)[2]
    by_position: dict[float, SourceFrame] = {}
    for header in headers:
        for frame in range(frame_count(header)):
            place = float(to_index @ frame_affine(header, frame)[:, 3])
            at = min(max(round(place), 0), grid.shape[2] - 1)
            by_position.setdefault(round(place, 1), SourceFrame(header, frame, at))
    return list(by_position.values())
