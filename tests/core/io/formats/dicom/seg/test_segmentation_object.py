"""The Segmentation object, as highdicom reads it."""

import numpy as np
import pydicom
import pytest

from gliomap.core.io.formats.coded_terms import LESION
from gliomap.core.io.formats.dicom.derived.derived_object import code_sequence, dataset
from gliomap.core.io.formats.dicom.seg.segmentation_object import (
    SegmentedSlice,
    build_segmentation,
    display_color,
)

highdicom = pytest.importorskip("highdicom")


@pytest.mark.parametrize("shape", [(5, 3, 4), (7, 7, 3), (16, 8, 2)])
def test_each_source_slice_gets_its_own_pixels_back(scanner, tmp_path, shape):
    numbers = np.random.default_rng(0).integers(0, 3, shape).astype(np.int16)
    numbers[..., 1] %= 2
    headers = [pydicom.dcmread(file) for file in scanner.series(tmp_path, voxels=numbers)]
    segments = [
        dataset(
            SegmentNumber=number,
            SegmentLabel=str(number),
            SegmentAlgorithmType="MANUAL",
            SegmentedPropertyCategoryCodeSequence=code_sequence(LESION),
            SegmentedPropertyTypeCodeSequence=code_sequence(LESION),
        )
        for number in (1, 2)
    ]
    slices = [SegmentedSlice(header, 0, numbers.T[at]) for at, header in enumerate(headers)]
    seg = build_segmentation(headers, slices[::-1], segments, 2.5)
    seg.save_as(tmp_path / "seg.dcm", enforce_file_format=True)
    read = highdicom.seg.segread(tmp_path / "seg.dcm")
    sources = [header.SOPInstanceUID for header in headers]
    found = read.get_pixels_by_source_instance(sources, combine_segments=True)
    assert np.array_equal(found, numbers.T)
    assert read.NumberOfFrames == 2 * shape[2] - 1
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert read[keyword] == headers[0][keyword]


@pytest.mark.parametrize("rgb", [(255, 0, 0), (30, 200, 90), (0, 0, 0), (255, 255, 255)])
def test_colors_are_those_of_a_peer(rgb):
    expected = highdicom.color.CIELabColor.from_rgb(*rgb).value
    assert np.allclose(display_color(rgb), expected, atol=10)
