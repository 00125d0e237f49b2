"""Reading the ROIs of an RT Structure Set, whatever wrote it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from gliomap.core.errors import InputError
from gliomap.core.geometry.volume import Array, Geometry
from gliomap.core.io.files.limits import MAX_CONTOURS, MAX_ROIS, MAX_STRUCTURE_SET_BYTES
from gliomap.core.io.files.paths import file_size, open_file
from gliomap.core.io.formats.dicom.derived.exam_tags import first_item, report_damage, roi_frames
from gliomap.core.io.formats.dicom.derived.record_tags import read_grid, read_record
from gliomap.core.io.formats.dicom.headers import read_header, text, without_identifiers
from gliomap.core.io.formats.dicom.kinds import DicomKind, kind_of
from gliomap.core.io.formats.stamp import Stamp, find_stamp

_CONTOUR_DATA = Tag("ContourData")
_CONTOUR_DATA_BYTES = b"\x06\x30\x50\x00"  # that tag, as a file has it
_GEOMETRIC_TYPE = Tag("ContourGeometricType")
_POINT_COUNT = Tag("NumberOfContourPoints")
_XOR = b"CLOSEDPLANAR_XOR"
_CLOSED = (b"CLOSED_PLANAR", _XOR)
_MAX_DISTANCE = 1e5  # millimeters from the origin; no scanner's table is that long
_SAMPLED = 3 * 16  # numbers
_MAX_NAME = 200  # characters; the standard allows 64


@dataclass(frozen=True, eq=False, repr=False)
class Roi:
    """A region of interest. Its contours are parsed on first use, as most ROIs' never are.

    `number` is the file's own, or its place in the list where those do not fit a label scheme.
    `shown_name` lacks any name, ID or date of the patient. `kind` is its interpreted type, such as
    GTV or ORGAN, `code` the value of its coded term, and `algorithm` how it was made.
    """

    path: Path
    number: int
    name: str
    shown_name: str
    kind: str
    code: str | None
    algorithm: str
    item: Dataset

    @cached_property
    def _items(self) -> list[tuple[bytes, Dataset]]:
        with report_damage(self.path, "RTSTRUCT"):
            items = self.item.get("ContourSequence") or ()
            return [(_raw(item, _GEOMETRIC_TYPE).upper(), item) for item in items]

    @cached_property
    def _closed(self) -> list[Dataset]:
        return [i for kind, i in self._items if kind in _CLOSED and _raw(i, _CONTOUR_DATA)]

    @property
    def is_empty(self) -> bool:
        """Whether it has no closed contour."""
        return not self._closed

    @property
    def unclosed_count(self) -> int:
        """The number of its points and open contours, which enclose nothing."""
        return sum(kind not in _CLOSED for kind, _ in self._items)

    @property
    def is_xor(self) -> bool:
        """Whether it states that its contours are combined by exclusive or."""
        return any(kind == _XOR for kind, _ in self._items)

    @cached_property
    def contours(self) -> list[Array]:
        """Its closed contours, each as points (n, 3) in RAS+ millimeters."""
        with report_damage(self.path, "RTSTRUCT"):
            return [_points(item) for item in self._closed]

    @cached_property
    def samples(self) -> list[Array]:
        """The first points of each contour: enough to tell its plane, and far quicker to parse."""
        with report_damage(self.path, "RTSTRUCT"):
            texts = (_raw(item, _CONTOUR_DATA) for item in self._closed)
            return [_parsed(text.split(b"\\", _SAMPLED)[:_SAMPLED]) for text in texts]


@dataclass(frozen=True, eq=False, repr=False)
class StructureSet:
    """The ROIs of an RTSTRUCT, and what it tells of their source.

    `series` is the UID of the series that they were drawn on, of which it lists `image_count`
    images. `stamp`, `record` and `grid` are those of a file that gliomap wrote.
    """

    path: Path
    rois: Sequence[Roi]
    series: str | None
    image_count: int
    stamp: Stamp | None
    record: str
    grid: Geometry | None


def is_structure_set(path: Path) -> bool:
    """Check the first tags of a file for the class of an RTSTRUCT."""
    header = read_header(path, Tag("Modality"))
    return header is not None and kind_of(header) is DicomKind.STRUCTURE_SET


def read_structure_set(path: Path) -> StructureSet:
    """Read an RTSTRUCT, which may lack its preamble."""
    with report_damage(path, "RTSTRUCT"):
        if file_size(path) > MAX_STRUCTURE_SET_BYTES:
            raise _too_large_error(path, f"{MAX_STRUCTURE_SET_BYTES >> 20} MiB")
        with open_file(path) as stream:
            content = stream.read()
        # Counted in the bytes, since parsing the contours is what takes long.
        if content.count(_CONTOUR_DATA_BYTES) > MAX_CONTOURS:
            raise _too_large_error(path, f"{MAX_CONTOURS:,} contours")
        header = dcmread(BytesIO(content), force=True)
        if len(header.StructureSetROISequence) > MAX_ROIS:
            raise _too_large_error(path, f"{MAX_ROIS} ROIs")
        if len(frames := roi_frames(header)) > 1:
            raise InputError(
                f"The ROIs of {path} lie in {len(frames)} frames of reference. Export only those "
                "that were drawn on this exam."
            )
        drawn_on = [
            series
            for frame in header.get("ReferencedFrameOfReferenceSequence") or ()
            if frames <= {text(frame, "FrameOfReferenceUID")}
            for study in frame.get("RTReferencedStudySequence") or ()
            for series in study.get("RTReferencedSeriesSequence") or ()
        ]
        series = drawn_on[0] if len(drawn_on) == 1 else Dataset()
        return StructureSet(
            path,
            _rois(path, header),
            text(series, "SeriesInstanceUID") or None,
            len(series.get("ContourImageSequence") or ()),
            find_stamp(text(header, "StructureSetDescription").encode()),
            read_record(header),
            read_grid(header),
        )


def _too_large_error(path: Path, limit: str) -> InputError:
    return InputError(f"{path} has more than the limit of {limit}. Export only the tumor's ROIs.")


def _rois(path: Path, header: Dataset) -> list[Roi]:
    # pydicom reads a file that is cut off as far as it goes, which would lose the last contours.
    contours = header.get_item("ROIContourSequence")
    is_cut = isinstance(contours, RawDataElement) and len(contours.value or b"") < contours.length
    numbers = [int(item.ROINumber) for item in header.StructureSetROISequence]
    if is_cut or max(Counter(numbers).values(), default=1) > 1:
        raise ValueError
    drawn, observed = (
        {int(item.ReferencedROINumber): item for item in header.get(sequence) or ()}
        for sequence in ("ROIContourSequence", "RTROIObservationsSequence")
    )
    numbers_fit = all(0 < number <= MAX_ROIS for number in numbers)
    rois = []
    for place, (number, item) in enumerate(
        zip(numbers, header.StructureSetROISequence, strict=True), 1
    ):
        observation = observed.get(number, Dataset())
        name = (text(item, "ROIName") or text(observation, "ROIObservationLabel"))[:_MAX_NAME]
        rois.append(
            Roi(
                path,
                number if numbers_fit else place,
                name,
                without_identifiers(name, header),
                text(observation, "RTROIInterpretedType").upper(),
                first_item(observation, "RTROIIdentificationCodeSequence").get("CodeValue"),
                text(item, "ROIGenerationAlgorithm"),
                drawn.get(number, Dataset()),
            )
        )
    return rois


def _raw(item: Dataset, tag: int) -> bytes:
    """Return a tag's undecoded text: pydicom would make and check an object for each number."""
    element = item.get_item(tag)
    return bytes(element.value or b"").strip(b" \0") if element is not None else b""


def _points(item: Dataset) -> Array:
    points = _parsed(_raw(item, _CONTOUR_DATA).split(b"\\"))
    # Some programs repeat the first point at the end, and count it or not.
    if len(points) + 1 < float(_raw(item, _POINT_COUNT) or 0):
        raise ValueError
    return points


def _parsed(numbers: Sequence[bytes]) -> Array:
    points: Array = np.array(numbers, np.float64).reshape(-1, 3) * (-1, -1, 1)
    if not (np.abs(points) < _MAX_DISTANCE).all():
        raise ValueError
    return points
