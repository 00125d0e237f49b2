"""Cases with DICOM sources, put together by hand so that no reader of gliomap is involved."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from gliomap.core import Case, Geometry, Modality, Scan
from gliomap.core.case import Source
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data.dicom import write_dicom_series

NAME, NUMBER = "Quixote^Alonso", "MRN-774411"


@pytest.fixture
def series(phantom, tmp_path):
    """Writes a series on a grid, and returns it as a source."""

    def write(geometry=phantom.geometry, name="t1c", **options):
        volume = Volume(np.arange(geometry.voxel_count).reshape(geometry.shape) % 999, geometry)
        options = {"patient_name": NAME, "patient_id": NUMBER, **options}
        files = write_dicom_series(volume, tmp_path / NAME / name, description=name, **options)
        return Source(geometry, dicom_files=tuple(files))

    return write


@pytest.fixture
def enhanced(series, tmp_path):
    """The series as one multi-frame file with its slices in reverse, and those slices."""
    source = series()
    slices = [pydicom.dcmread(file) for file in reversed(source.dicom_files)]
    image = pydicom.dcmread(source.dicom_files[0])
    image.SOPClassUID = image.file_meta.MediaStorageSOPClassUID = pydicom.uid.EnhancedMRImageStorage
    image.NumberOfFrames = len(slices)
    image.PixelData = b"".join(one.PixelData for one in slices)
    image.PerFrameFunctionalGroupsSequence = [pydicom.Dataset() for _ in slices]
    for tag, group in (
        ("ImagePositionPatient", "PlanePositionSequence"),
        ("ImageOrientationPatient", "PlaneOrientationSequence"),
        ("PixelSpacing", "PixelMeasuresSequence"),
    ):
        del image[tag]
        for groups, one in zip(image.PerFrameFunctionalGroupsSequence, slices, strict=True):
            setattr(groups, group, [pydicom.Dataset({one[tag].tag: one[tag]})])
    image.save_as(tmp_path / "enhanced")
    return replace(source, dicom_files=(tmp_path / "enhanced",)), slices


@pytest.fixture
def case_on(phantom):
    def make(t1c):
        scan = Scan({Modality.T1C: phantom.images[Modality.T1C]}, phantom.geometry)
        return Case(NAME, scan, sources={Modality.T1C: t1c}, private=True)

    return make


@pytest.fixture
def head_turn():
    """Between FLAIR and T1c the head turned a quarter and slid: from FLAIR to the scan."""
    return np.array([[0, -1, 0, 4], [1, 0, 0, -3], [0, 0, 1, 5], [0, 0, 0, 1.0]])


@pytest.fixture
def exam(phantom, series, case_on, head_turn):
    """FLAIR has voxels half as wide as T1c's, in reversed rows, and was moved by `head_turn`."""
    finer = np.array([[-0.5, 0, 0, 19.25], [0, 0.5, 0, -0.25], [0, 0, 1, 0], [0, 0, 0, 1]])
    flair = Geometry((40, 48, 14), np.linalg.inv(head_turn) @ phantom.affine @ finer)
    case = case_on(series())
    scan = replace(case.scan, motions={Modality.T1C: np.eye(4), Modality.FLAIR: head_turn})
    sources = {**case.sources, Modality.FLAIR: series(flair, "flair")}
    return replace(case, scan=scan, sources=sources)


@pytest.fixture
def itk_places():
    """The RAS+ centers of an image's voxels of some value, as SimpleITK places them, in order."""

    def places(path, value=None):
        image = sitk.ReadImage(str(path))
        voxels = sitk.GetArrayFromImage(image).T
        found = np.argwhere(voxels != 0 if value is None else voxels == value)
        lps = [image.TransformIndexToPhysicalPoint(index) for index in found.tolist()]
        return in_order(np.reshape(lps, (-1, 3)) * (-1, -1, 1))

    return places


@pytest.fixture
def true_places(phantom, head_turn):
    """The same for a mask of the phantom; on the exam's FLAIR each voxel is four, elsewhere."""

    def places(mask, on=None):
        indices, affine = np.argwhere(mask), phantom.affine
        if on is Modality.FLAIR:
            quarters = [(x, y, 0) for x in (-0.25, 0.25) for y in (-0.25, 0.25)]
            indices = (indices[:, None] + quarters).reshape(-1, 3)
            affine = np.linalg.inv(head_turn) @ affine
        return in_order(indices @ affine[:3, :3].T + affine[:3, 3])

    return places


def in_order(points):
    return sorted(map(tuple, np.round(points, 3).tolist()))
