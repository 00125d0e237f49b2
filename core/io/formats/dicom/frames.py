"""Where the frames of a DICOM file lie, be it a single slice or an enhanced multi-frame object."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread
from pydicom.tag import Tag

from gliomap.core.io.files.paths import open_file

_GROUP_OF = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "SpacingBetweenSlices": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
    "RescaleType": "PixelValueTransformationSequence",
    "FrameType": "MRImageFrameTypeSequence",
    "RepetitionTime": "MRTimingAndRelatedParametersSequence",
    "EffectiveEchoTime": "MREchoSequence",
    "InversionTimes": "MRModifierSequence",
    "ContrastBolusAgentAdministered": "ContrastBolusUsageSequence",
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
}
_PER_FRAME_GROUPS = Tag("PerFrameFunctionalGroupsSequence")
_SHARED_GROUPS = Tag("SharedFunctionalGroupsSequence")
# The filters of `warnings` are the whole process's: threads must change them in turn.
_FILTER_LOCK = threading.RLock()


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """Hide the DICOM libraries' warnings, which quote values such as the patient's name."""
    with _FILTER_LOCK, warnings.catch_warnings(action="ignore"):
        yield


def series_uid(file: Path) -> str | None:
    """Read a file's series UID, or return None if the file cannot be opened."""
    with suppress_warnings(), suppress(OSError):
        return str(read_dataset(file).get("SeriesInstanceUID"))
    return None


def read_dataset(file: Path, *, with_pixels: bool = False) -> Dataset:
    """Read a DICOM file, which may lie in a zip file and may lack its preamble."""
    with open_file(file) as stream:
        # Read from memory, a tag with a false length cannot allocate more than the file holds.
        source = BytesIO(stream.read()) if with_pixels else stream
        return dcmread(source, stop_before_pixels=not with_pixels, force=True)


def frame_count(header: Dataset) -> int:
    """Return the number of frames that a file states."""
    return int(header.get("NumberOfFrames") or 1)


def is_enhanced(header: Dataset) -> bool:
    """Check whether a file keeps its frames' tags in functional groups."""
    return _PER_FRAME_GROUPS in header or _SHARED_GROUPS in header


def frame_value(header: Dataset, frame: int, keyword: str) -> Any:
    """Return a frame's own value of a tag, else the one that all frames share, else None."""
    for groups, at in ((_PER_FRAME_GROUPS, frame), (_SHARED_GROUPS, 0)):
        is_grouped = keyword in _GROUP_OF and groups in header and header[groups].value
        items = header[groups][at].get(_GROUP_OF[keyword]) if is_grouped else None
        if items and keyword in items[0]:
            return items[0].get(keyword)
    return header.get(keyword)


def frame_affine(header: Dataset, frame: int) -> NDArray[np.float64]:
    """Return the affine from (column, row, millimeters along the normal) to RAS+ millimeters."""
    return placed_axes(frame_axes(header, frame), header, frame)


def frame_axes(header: Dataset, frame: int) -> NDArray[np.float64]:
    """Return a frame's affine without its position."""
    across, down = np.reshape(frame_value(header, frame, "ImageOrientationPatient"), (2, 3))
    between_rows, between_columns = frame_value(header, frame, "PixelSpacing")
    columns = (across * between_columns, down * between_rows, np.cross(across, down))
    axes = np.eye(4)
    axes[:3, :3] = (np.array(columns, float) * (-1, -1, 1)).T
    return axes


def placed_axes(axes: NDArray[np.float64], header: Dataset, frame: int) -> NDArray[np.float64]:
    """Return the affine of `frame_axes` at a frame's position."""
    position = np.array(frame_value(header, frame, "ImagePositionPatient"), float)
    affine = axes.copy()
    affine[:3, 3] = position.reshape(3) * (-1, -1, 1)
    return affine
