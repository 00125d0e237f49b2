"""Writing a DICOM Segmentation that refers to its source series."""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.errors import InvalidDicomError
from pydicom.uid import UID, MRImageStorage, generate_uid

from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.volume import Geometry
from gliomap.core.geometry.voxels import lookup_table, values_present
from gliomap.core.io.formats.coded_terms import ABNORMAL_STRUCTURE, BRAIN, CodedTerm
from gliomap.core.io.formats.dicom.frames import (
    frame_affine,
    frame_count,
    read_dataset,
    suppress_warnings,
)
from gliomap.core.io.formats.dicom.seg_record import (
    ALGORITHM_TYPES,
    UNKNOWN_ALGORITHM,
    write_record,
)
from gliomap.core.io.formats.dicom.segmentation_object import (
    SegmentedSlice,
    build_segmentation,
    code_sequence,
    dataset,
    display_color,
)
from gliomap.core.io.formats.segments import WHOLE_TUMOR, Segment
from gliomap.core.io.formats.stamp import Stamp
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.schemes.scheme import tissue_title
from gliomap.core.tissues import TISSUE_COLORS, Region, Tissue
from gliomap.core.version import VERSION

_PROGRAM = "gliomap"
_ALGORITHM_FAMILY = CodedTerm("123110", "DCM", "Artificial Intelligence")
_MAX_TEXT = 64  # characters in a DICOM long string
_SERIES_NUMBER = 9000  # after the scanner's own
_LINKING_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID", "SOPInstanceUID")


class _SourceFrame(NamedTuple):
    """A frame of the source, and its index along the third axis of the labels."""

    header: Dataset
    frame: int
    at: int


def encode_dicom_seg(
    path: Path,
    labels: LabelMap,
    source: Geometry,
    series: Sequence[Path],
    stamp: Stamp,
    record: str = "",
) -> tuple[bytes, list[str]]:
    """Encode labels as a DICOM-SEG with a binary segment for each tissue present.

    `labels` lie on a part of `source`, which is the grid of the files `series`. `record` goes
    into a private tag. Returns the content for `path`, which is not written here, and notes for the
    user.
    """
    author = labels.current_record()
    with suppress_warnings():
        headers = [_read_header(file, path) for file in dict.fromkeys(series)]
        notes = _fill_missing_uids(headers)
        if author.authorship is Authorship.UNKNOWN:
            notes.append(
                "It is not known who drew these labels. DICOM has no term for that, so the file "
                "calls them semiautomatic, by an unknown algorithm."
            )
        # DICOM's own axes: columns, rows, slices.
        grid = _series_grid(headers[0], source)
        tissues = align(labels.tissues, labels.geometry, grid)
        box = bounding_box(tissues)
        segments = _segments(sorted(values_present(tissues[box])), labels)
        slices = _slices(headers, grid)
        # A segmentation needs a frame, if only an empty one.
        slices = [one for one in slices if box[2].start <= one.at < box[2].stop] or slices[:1]
        numbers = lookup_table({s.tissue: s.value for s in segments if s.tissue})
        between_planes = grid.voxel_volume / float(grid.spacing[:2].prod())
        seg = build_segmentation(
            headers,
            [
                SegmentedSlice(one.header, one.frame, numbers[tissues[..., one.at].T])
                for one in slices
            ],
            [_describe(segment, author) for segment in segments],
            between_planes,
        )
        seg.SeriesNumber = _SERIES_NUMBER
        seg.Manufacturer = seg.ManufacturerModelName = _PROGRAM
        seg.SoftwareVersions = VERSION
        seg.DeviceSerialNumber = "none"
        seg.ContentLabel = "TUMOR"
        seg.ContentDescription = str(stamp)
        seg.SeriesDescription = f"{Stamp(stamp.content)}, for research use"
        write_record(seg, record)
        seg.save_as(content := BytesIO(), enforce_file_format=True)
    listed = ", ".join(f"{segment.value} {segment.name.lower()}" for segment in segments)
    return content.getvalue(), [
        f"{path.name} has the segments {listed}.",
        f"{path.name} carries the patient and study tags of its source series.",
        *notes,
    ]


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


def _slices(headers: Sequence[Dataset], grid: Geometry) -> list[_SourceFrame]:
    """Pick a frame for each slice: of several at one position, such as echoes, the first."""
    to_index = np.linalg.inv(grid.affine)[2]
    by_position: dict[float, _SourceFrame] = {}
    for header in headers:
        for frame in range(frame_count(header)):
            place = float(to_index @ frame_affine(header, frame)[:, 3])
            at = min(max(round(place), 0), grid.shape[2] - 1)
            by_position.setdefault(round(place, 1), _SourceFrame(header, frame, at))
    return list(by_position.values())


def _segments(present: Sequence[int], labels: LabelMap) -> list[Segment]:
    if not present and Region.WHOLE in labels.regions:
        return [Segment(WHOLE_TUMOR, 1, Tissue.EDEMA)]
    return [
        Segment(tissue_title(tissue, labels.regions, labels.merged)[:_MAX_TEXT], number, tissue)
        for number, tissue in enumerate(map(Tissue, present or [Tissue.ENHANCING]), 1)
    ]


def _describe(segment: Segment, author: LabelRecord) -> Dataset:
    assert segment.tissue is not None
    description = dataset(
        SegmentNumber=segment.value,
        SegmentLabel=segment.name,
        SegmentedPropertyCategoryCodeSequence=code_sequence(ABNORMAL_STRUCTURE),
        SegmentedPropertyTypeCodeSequence=code_sequence(segment.term),
        AnatomicRegionSequence=code_sequence(BRAIN),
        RecommendedDisplayCIELabValue=display_color(TISSUE_COLORS[segment.tissue]),
    )
    description.SegmentAlgorithmType = ALGORITHM_TYPES.get(author.authorship, "SEMIAUTOMATIC")
    if author.authorship is Authorship.MANUAL:
        return description
    if author.version and author.authorship is not Authorship.UNKNOWN:
        description.SegmentAlgorithmName = _PROGRAM
        description.SegmentationAlgorithmIdentificationSequence = [
            dataset(
                AlgorithmFamilyCodeSequence=code_sequence(_ALGORITHM_FAMILY),
                AlgorithmName=_PROGRAM,
                AlgorithmVersion=_plain(author.version),
            )
        ]
    else:
        name = None if author.version else author.method
        description.SegmentAlgorithmName = _plain(name or UNKNOWN_ALGORITHM)
    return description


def _plain(text: str) -> str:
    """Make text from a file fit a DICOM long string in any character set."""
    return re.sub(r"[^ -~]|\\", "?", text)[:_MAX_TEXT]
