"""Writing a DICOM Segmentation that refers to its source series."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydicom import Dataset

from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.boxes import bounding_box
from gliomap.core.geometry.volume import Geometry
from gliomap.core.geometry.voxels import lookup_table, values_present
from gliomap.core.io.formats.coded_terms import ABNORMAL_STRUCTURE, BRAIN, CodedTerm
from gliomap.core.io.formats.dicom.derived.derived_object import (
    PROGRAM,
    code_sequence,
    dataset,
    encode_object,
)
from gliomap.core.io.formats.dicom.derived.record_tags import (
    ALGORITHM_TYPES,
    UNKNOWN_ALGORITHM,
)
from gliomap.core.io.formats.dicom.derived.source_series import read_source
from gliomap.core.io.formats.dicom.frames import (
    suppress_warnings,
)
from gliomap.core.io.formats.dicom.seg.segmentation_object import (
    SegmentedSlice,
    build_segmentation,
    display_color,
)
from gliomap.core.io.formats.segments import WHOLE_TUMOR, Segment
from gliomap.core.io.formats.stamp import Stamp
from gliomap.core.label_map import LabelMap
from gliomap.core.label_record import Authorship, LabelRecord
from gliomap.core.schemes.scheme import tissue_title
from gliomap.core.tissues import TISSUE_COLORS, Region, Tissue

_ALGORITHM_FAMILY = CodedTerm("123110", "DCM", "Artificial Intelligence")
_SERIES_NUMBER = 9000  # after the scanner's own
_MAX_TEXT = 64  # characters in a DICOM long string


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
    headers, slices, grid, notes = read_source(series, source, path)
    with suppress_warnings():
        if author.authorship is Authorship.UNKNOWN:
            notes.append(
                "It is not known who drew these labels. DICOM has no term for that, so the file "
                "calls them semiautomatic, by an unknown algorithm."
            )
        tissues = align(labels.tissues, labels.geometry, grid)
        box = bounding_box(tissues)
        segments = _segments(sorted(values_present(tissues[box])), labels)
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
        seg.DeviceSerialNumber = "none"
        seg.ContentLabel = "TUMOR"
        seg.ContentDescription = str(stamp)
        content = encode_object(seg, _SERIES_NUMBER, stamp, record)
    listed = ", ".join(f"{segment.value} {segment.name.lower()}" for segment in segments)
    return content, [f"{path.name} has the segments {listed}.", *notes]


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
        description.SegmentAlgorithmName = PROGRAM
        description.SegmentationAlgorithmIdentificationSequence = [
            dataset(
                AlgorithmFamilyCodeSequence=code_sequence(_ALGORITHM_FAMILY),
                AlgorithmName=PROGRAM,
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
