"""The slices of one DICOM file, with their places and how they were acquired."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from gliomap.core.case import Exam
from gliomap.core.io.files.limits import MAX_FILES, MAX_VOXELS
from gliomap.core.io.formats.dicom.frames import frame_axes, frame_count, frame_value, placed_axes
from gliomap.core.io.formats.dicom.headers import DicomIdentity, as_text, text, whole_description
from gliomap.core.io.formats.dicom.pixels import PixelPlace
from gliomap.core.io.formats.dicom.shared_tags import tag_set
from gliomap.core.io.roles.series_tags import Acquisition

# Those that `settings_of` reads.
SETTING_TAGS = tag_set(
    *("Columns", "Rows", "NumberOfFrames", "PhotometricInterpretation", "PresentationLUTShape"),
    *("ModalityLUTSequence", "RescaleSlope", "RescaleIntercept", "ImagesInAcquisition"),
    *("SpacingBetweenSlices", "SliceThickness", "ImageOrientationPatient", "PixelSpacing"),
    *("SeriesDescription", "ProtocolName", "AcquisitionContrast", "Modality", "ScanningSequence"),
    *("ContrastBolusAgent", "ContrastBolusAgentSequence", "ContrastBolusAgentAdministered"),
    *("FrameType", "ImageType", "RepetitionTime", "EffectiveEchoTime", "EchoTime"),
    *("InversionTimes", "InversionTime", "TemporalPositionIdentifier"),
).union(
    # Philips' count of slices and the name of its block, in whichever block they are.
    range(0x20010010, 0x20010100),
    range(0x20011018, 0x20020000, 0x100),
)
_PHILIPS_SLICE_COUNT = (0x2001, 0x18, "Philips Imaging DD 001")
# The patient's directions by their letters, in RAS+.
_DIRECTIONS = dict(zip("RASLPI", [*np.eye(3), *-np.eye(3)], strict=True))
_DIRECTIONS |= {"H": _DIRECTIONS["S"], "F": _DIRECTIONS["I"]}


@dataclass(frozen=True, eq=False, repr=False)
class DicomFrame:
    """One slice of a DICOM file: number `index` of the `count` that the file states.

    `affine` leads from (column, row, millimeters along the normal) to RAS+ millimeters. Where the
    tags give no position, it follows from the slice's number and `has_position` is False. `order`
    sorts frames as they were acquired, and `rescale` is the slope and the intercept. `is_inverted`
    says that low values are bright. `location` is the stated height along the normal.

    `stated_slices` is the number of slices that the tags give the acquisition, or 0. Of the other
    frames of its series, `elsewhere` are in other stacks, `set_apart` of them for their angle or
    size. `pixels` is the place of the file's pixels, if it is known.
    """

    file: Path
    index: int
    count: int
    instance: str
    order: tuple[float, ...]
    size: tuple[int, int]
    affine: NDArray[np.float64]
    has_position: bool
    thickness: float
    rescale: tuple[float, float]
    identity: DicomIdentity
    acquisition: Acquisition
    exam: Exam
    description: str
    is_inverted: bool = False
    location: float = 0.0
    stated_slices: int = 0
    pixels: PixelPlace | None = None
    elsewhere: int = 0
    set_apart: int = 0


class SeriesFacts(NamedTuple):
    """What the files of a series say alike. `description` is fit to be shown."""

    identity: DicomIdentity
    exam: Exam
    description: str


class FrameSettings(NamedTuple):
    """What does not tell a frame from the others of its stack, named as in `DicomFrame`.

    `axes` is its affine without a position, if the tags give one, and `phase` its place in time.
    """

    frames_in_file: int
    size: tuple[int, int]
    axes: NDArray[np.float64] | None
    thickness: float
    rescale: tuple[float, float]
    acquisition: Acquisition
    phase: float
    is_inverted: bool
    stated_slices: int


def settings_of(header: Dataset) -> list[FrameSettings]:
    """Decode the settings of each frame of a file.

    A file that states too many gives only the first: its stack is refused when it is opened.
    """
    size, count = (int(header.Columns), int(header.Rows)), frame_count(header)
    is_within_limits = count <= MAX_FILES and count * size[0] * size[1] <= MAX_VOXELS
    # The standard has the two go together, so both are one inversion.
    is_inverted = (
        text(header, "PhotometricInterpretation") == "MONOCHROME1"
        or text(header, "PresentationLUTShape") == "INVERSE"
    )
    has_table = bool(_value_or_none(header, 0, "ModalityLUTSequence"))  # in place of a rescaling
    stated_slices = _stated_slices(header)
    description = whole_description(header)
    settings = []
    for index in range(count if is_within_limits else 1):
        value = partial(_value_or_none, header, index)
        thickness = first_number(value("SpacingBetweenSlices")) or first_number(
            value("SliceThickness")
        )
        rescale = (
            first_number(value("RescaleSlope")) or 1.0,
            first_number(value("RescaleIntercept")),
        )
        settings.append(
            FrameSettings(
                count,
                size,
                _stated_axes(header, index),
                abs(thickness) or 1.0,
                (1.0, 0.0) if has_table else rescale,
                _acquisition(header, description, value),
                first_number(value("TemporalPositionIdentifier")),
                is_inverted,
                stated_slices,
            )
        )
    return settings


def frames_of(
    file: Path,
    header: Dataset,
    series: SeriesFacts,
    settings: Sequence[FrameSettings],
    pixels: PixelPlace | None,
) -> Iterator[DicomFrame]:
    """Yield the frames of a file, each with its settings and its own place."""
    instance = text(header, "SOPInstanceUID")
    number = first_number(text(header, "InstanceNumber"))
    location = first_number(text(header, "SliceLocation"))
    for index, setting in enumerate(settings):
        affine = stated = _stated_affine(setting.axes, header, index)
        if affine is None:
            place = (number + index) * setting.thickness
            affine = _default_affine(partial(_value_or_none, header, index), place)
        yield DicomFrame(
            file,
            index,
            setting.frames_in_file,
            instance,
            (setting.phase, number, index),
            setting.size,
            affine,
            stated is not None,
            setting.thickness,
            setting.rescale,
            series.identity,
            setting.acquisition,
            series.exam,
            series.description,
            setting.is_inverted,
            location,
            setting.stated_slices,
            pixels,
        )


def _stated_slices(header: Dataset) -> int:
    try:
        count = header.get("ImagesInAcquisition")
        return int(first_number(count or header.get_private_item(*_PHILIPS_SLICE_COUNT).value))
    except Exception:  # missing, or not to be decoded
        return 0


def _value_or_none(header: Dataset, index: int, keyword: str) -> Any:
    try:
        return frame_value(header, index, keyword)
    except Exception:  # a value that cannot be decoded is as good as none
        return None


def first_number(value: Any) -> float:
    """Return the first number of a tag's value, or 0 if it has none."""
    try:
        number = float(as_text(value).split()[0])
    except (ValueError, IndexError):
        return 0.0
    return number if math.isfinite(number) else 0.0


def _stated_axes(header: Dataset, index: int) -> NDArray[np.float64] | None:
    try:
        axes = frame_axes(header, index)
    except Exception:
        return None
    return axes if np.isfinite(axes).all() and abs(np.linalg.det(axes)) > 1e-9 else None


def _stated_affine(
    axes: NDArray[np.float64] | None, header: Dataset, index: int
) -> NDArray[np.float64] | None:
    if axes is None:
        return None
    try:
        affine = placed_axes(axes, header, index)
    except Exception:
        return None
    return affine if np.isfinite(affine).all() else None


def _default_affine(value: Callable[[str], Any], place: float) -> NDArray[np.float64]:
    """Return the affine of a slice without a position, at this height along its normal."""
    between_rows, between_columns = (*as_text(value("PixelSpacing")).split(), "", "")[:2]
    across, down = _slice_axes(value)
    normal = np.cross(across, down)
    affine = np.eye(4)
    affine[:3, 0] = across * (first_number(between_columns) or 1)
    affine[:3, 1] = down * (first_number(between_rows) or 1)
    affine[:3, 2], affine[:3, 3] = normal, normal * place
    return affine


def _slice_axes(value: Callable[[str], Any]) -> NDArray[np.float64]:
    """Return the directions of rows and columns: by cosines, else by letters, else as axial."""
    cosines = [first_number(each) for each in as_text(value("ImageOrientationPatient")).split()]
    letters = as_text(value("PatientOrientation")).split()
    for axes in (
        np.reshape(cosines, (2, 3)) * (-1, -1, 1) if len(cosines) == 6 else np.zeros((2, 3)),
        np.array([_DIRECTIONS.get(each[0], np.zeros(3)) for each in letters]),
    ):
        if len(axes) == 2 and np.isclose(np.linalg.norm(np.cross(*axes)), 1, atol=0.1):
            return axes
    return np.array([_DIRECTIONS["L"], _DIRECTIONS["P"]])


def _acquisition(header: Dataset, description: str, value: Callable[[str], Any]) -> Acquisition:
    """Collect the acquisition's tags; enhanced objects have their own for most of them."""
    agent = text(header, "ContrastBolusAgent")
    if value("ContrastBolusAgentSequence") and value("ContrastBolusAgentAdministered") != "NO":
        agent = "given"
    return Acquisition(
        description,
        text(header, "Modality"),
        as_text(value("FrameType") or value("ImageType")),
        text(header, "ScanningSequence"),
        first_number(value("RepetitionTime")),
        first_number(value("EffectiveEchoTime") or value("EchoTime")),
        first_number(value("InversionTimes") or value("InversionTime")),
        agent,
    )
