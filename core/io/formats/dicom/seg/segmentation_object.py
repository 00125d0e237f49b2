"""Building a binary DICOM Segmentation object, as PS3.3 A.51 of the standard defines it."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.uid import SegmentationStorage, generate_uid
from pydicom.valuerep import format_number_as_ds
from skimage.color import rgb2lab

from gliomap.core.geometry.volume import Array
from gliomap.core.io.formats.coded_terms import CodedTerm
from gliomap.core.io.formats.dicom.derived.derived_object import (
    code_sequence,
    copy_patient_and_study,
    dataset,
    image_reference,
)
from gliomap.core.io.formats.dicom.frames import frame_value

_SOURCE_IMAGE = CodedTerm("121322", "DCM", "Source image for image processing operation")
_SEGMENTATION = CodedTerm("113076", "DCM", "Segmentation")
_LOSSY_COPIES = ("LossyImageCompressionRatio", "LossyImageCompressionMethod")
_DIMENSIONS = {
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
    "ImagePositionPatient": "PlanePositionSequence",
}


class SegmentedSlice(NamedTuple):
    """A frame of a source file, and the segment number of each of its pixels (rows, columns)."""

    header: Dataset
    frame: int
    numbers: Array


def display_color(rgb: Sequence[int]) -> list[int]:
    """Convert an 8-bit color to DICOM's CIELab values of 16 bits."""
    lab = rgb2lab(np.array(rgb) / 255)
    return [round(value) for value in (lab + np.array([0, 128, 128])) / (100, 255, 255) * 0xFFFF]


def build_segmentation(
    sources: Sequence[Dataset],
    slices: Sequence[SegmentedSlice],
    segments: Sequence[Dataset],
    spacing: float,
) -> Dataset:
    """Build a segmentation of the files `sources`, with slices `spacing` millimeters apart.

    `segments` are the items of its segment sequence, numbered from 1. The caller adds the series'
    number, the equipment and the content's label.
    """
    first = slices[0]
    normal = np.cross(*np.reshape(_numbers(first, "ImageOrientationPatient"), (2, 3)))
    ordered = sorted(slices, key=lambda one: normal @ _numbers(one, "ImagePositionPatient"))
    frames = [
        (segment.SegmentNumber, place, one)
        for segment in segments
        for place, one in enumerate(ordered, 1)
        if (one.numbers == segment.SegmentNumber).any()
    ] or [(1, 1, first)]  # it needs a frame, if only an empty one
    masks = np.stack([one.numbers == number for number, _, one in frames])
    lossy = [header for header in sources if header.get("LossyImageCompression") == "01"]
    organization, now = generate_uid(prefix=None), datetime.datetime.now()
    seg = dataset(
        SOPClassUID=SegmentationStorage,
        SOPInstanceUID=generate_uid(prefix=None),
        SeriesInstanceUID=generate_uid(prefix=None),
        Modality="SEG",
        ImageType=["DERIVED", "PRIMARY"],
        InstanceNumber=1,
        ContentDate=f"{now:%Y%m%d}",
        ContentTime=f"{now:%H%M%S}",
        ContentCreatorName=None,
        SegmentationType="BINARY",
        SegmentsOverlap="NO",
        SegmentSequence=list(segments),
        ReferencedSeriesSequence=[
            dataset(
                SeriesInstanceUID=sources[0].SeriesInstanceUID,
                ReferencedInstanceSequence=[image_reference(header) for header in sources],
            )
        ],
        SourceImageSequence=[image_reference(header) for header in sources],
        DimensionOrganizationSequence=[dataset(DimensionOrganizationUID=organization)],
        DimensionIndexSequence=[
            dataset(
                DimensionOrganizationUID=organization,
                DimensionIndexPointer=Tag(keyword),
                FunctionalGroupPointer=Tag(group),
            )
            for keyword, group in _DIMENSIONS.items()
        ],
        SharedFunctionalGroupsSequence=[_shared_groups(first, spacing)],
        PerFrameFunctionalGroupsSequence=[_frame_groups(*frame) for frame in frames],
        NumberOfFrames=len(frames),
        Rows=masks.shape[1],
        Columns=masks.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        PixelRepresentation=0,
        LossyImageCompression="01" if lossy else "00",
    )
    seg.add_new("PixelData", "OB", np.packbits(masks, bitorder="little").tobytes())
    copy_patient_and_study(sources[0], seg)
    for keyword in _LOSSY_COPIES:
        if lossy and lossy[0].get(keyword):
            seg[keyword] = lossy[0][keyword]
    return seg


def _shared_groups(first: SegmentedSlice, spacing: float) -> Dataset:
    # A labeled voxel reaches to the next slice, whatever gap the scanner left.
    measures = dataset(
        PixelSpacing=_decimals(first, "PixelSpacing"),
        SliceThickness=format_number_as_ds(spacing),
        SpacingBetweenSlices=format_number_as_ds(spacing),
    )
    orientation = dataset(ImageOrientationPatient=_decimals(first, "ImageOrientationPatient"))
    return dataset(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[orientation])


def _frame_groups(segment: int, place: int, one: SegmentedSlice) -> Dataset:
    source = image_reference(one.header, one.frame)
    source.SpatialLocationsPreserved = "YES"
    source.PurposeOfReferenceCodeSequence = code_sequence(_SOURCE_IMAGE)
    derivation = dataset(
        SourceImageSequence=[source], DerivationCodeSequence=code_sequence(_SEGMENTATION)
    )
    position = dataset(ImagePositionPatient=_decimals(one, "ImagePositionPatient"))
    return dataset(
        DerivationImageSequence=[derivation],
        FrameContentSequence=[dataset(DimensionIndexValues=[segment, place])],
        PlanePositionSequence=[position],
        SegmentIdentificationSequence=[dataset(ReferencedSegmentNumber=segment)],
    )


def _numbers(one: SegmentedSlice, keyword: str) -> list[float]:
    return [float(number) for number in frame_value(one.header, one.frame, keyword)]


def _decimals(one: SegmentedSlice, keyword: str) -> list[str]:
    return [format_number_as_ds(number) for number in _numbers(one, keyword)]
