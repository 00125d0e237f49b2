"""RTSTRUCT as written. Matplotlib finds the pixels of each image that its contours enclose."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from matplotlib.path import Path
from scipy.spatial.transform import Rotation

from gliomap.app.workflows.export import export
from gliomap.core import (
    Geometry,
    InputError,
    LabelMap,
    Modality,
    OtherExam,
    OverwriteNeeded,
    Region,
    Scan,
    Tissue,
    import_labels,
    read_labels,
    save_labels,
)
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.io.formats.dicom.rtstruct import rtstruct_reading, rtstruct_writing
from gliomap.core.label_record import Authorship, LabelRecord

ROIS = {
    "Whole tumor": (Tissue.EDEMA, Tissue.ENHANCING, Tissue.NECROSIS),
    "Tumor core": (Tissue.ENHANCING, Tissue.NECROSIS),
    "Enhancing tumor": (Tissue.ENHANCING,),
    "Necrosis": (Tissue.NECROSIS,),
    "Edema": (Tissue.EDEMA,),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tumor.rtstruct.dcm"


def enclosed(drawn, image_of):
    """The RAS+ centers of the pixels in an ROI's contours, once for each that encloses them."""
    found = []
    for contour in drawn.ContourSequence:
        image = image_of(contour.ContourImageSequence[0])
        axes = np.reshape(image.ImageOrientationPatient, (2, 3)).T * image.PixelSpacing[::-1]
        points = np.reshape(contour.ContourData, (-1, 3)) - image.ImagePositionPatient
        assert len(points) == contour.NumberOfContourPoints
        assert np.abs(points @ np.cross(*axes.T)).max() < 1e-4
        pixels = np.argwhere(np.ones((image.Columns, image.Rows)))
        inside = pixels[Path(points @ np.linalg.pinv(axes).T).contains_points(pixels)]
        found += ((inside @ axes.T + image.ImagePositionPatient) * (-1, -1, 1)).round(3).tolist()
    return sorted(map(tuple, found))


@pytest.fixture
def check(phantom, path, true_places):
    def check(case, on=None, image_of=None):
        notes = save_labels(phantom.labels, path, case, on=on)
        files = case.sources[on or Modality.T1C].dicom_files
        images = {image.SOPInstanceUID: image for image in map(pydicom.dcmread, files)}
        image_of = image_of or (lambda meant: images[meant.ReferencedSOPInstanceUID])
        written = pydicom.dcmread(path)
        assert [roi.ROIName for roi in written.StructureSetROISequence] == list(ROIS)
        for drawn, tissues in zip(written.ROIContourSequence, ROIS.values(), strict=True):
            expected = true_places(np.isin(phantom.tissues, tissues), on)
            assert np.allclose(enclosed(drawn, image_of), expected, atol=2e-3)
        assert np.array_equal(import_labels(path, case).labels.tissues, phantom.tissues)
        return " ".join(notes)

    return check


@pytest.mark.parametrize(
    ("order", "flipped"),
    [
        ((0, 1, 2), (0, 0, 0)),
        ((1, 0, 2), (1, 0, 0)),
        ((1, 2, 0), (0, 1, 1)),
        ((0, 2, 1), (1, 1, 0)),
    ],
)
def test_axial_sagittal_and_coronal_series(phantom, series, case_on, check, order, flipped):
    notes = check(case_on(series(Reorientation(order, flipped).geometry(phantom.geometry))))
    assert ("90° to the axial plane" in notes) == (order[2] != 2)


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_oblique_and_tilted_slices(phantom, series, case_on, check, tilt):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xyz", (0.3, -0.2, 0.5)).as_matrix()
    phantom.affine[1, 2] = tilt
    phantom.affine = turn @ phantom.affine
    phantom.geometry = Geometry(phantom.shape, phantom.affine)
    phantom.labels = LabelMap(phantom.tissues, phantom.geometry)
    check(case_on(series(phantom.geometry)))


def test_on_a_sequence_that_was_moved(exam, check):
    check(exam, Modality.FLAIR)


def test_an_enhanced_multi_frame_series(enhanced, case_on, check):
    source, slices = enhanced
    check(case_on(source), image_of=lambda meant: slices[meant.ReferencedFrameNumber - 1])


@settings(
    max_examples=8,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(seed=st.integers(0, 2**32 - 1))
def test_any_tissues_come_back_even_without_the_private_tags(phantom, exam, path, seed):
    rng = np.random.default_rng(seed)
    tissues = np.zeros(phantom.shape, np.uint8)
    shares = rng.dirichlet(np.full(len(Tissue), 0.4))
    tissues[:7, -6:, ::13] = rng.choice(len(Tissue), (7, 6, 2), p=shares)  # at the image's edges
    tissues[9, 9, 3:8:2] = Tissue.NECROSIS  # specks, not an ROI on every second slice
    save_labels(LabelMap(tissues, phantom.geometry, frozenset(Region)), path, exam, overwrite=True)
    alone = read_labels(path).labels
    assert alone.geometry.matches(phantom.geometry)
    assert np.array_equal(alone.tissues, tissues)
    written = pydicom.dcmread(path)
    written.remove_private_tags()
    written.save_as(path)
    assert np.array_equal(import_labels(path, exam).labels.tissues, tissues)


def test_what_the_labels_tell_comes_back(phantom, exam, path):
    whole = (phantom.tissues > 0) * np.uint8(Tissue.EDEMA)
    merged = LabelMap.from_scheme(phantom.values(), phantom.geometry, "brats2021")
    for labels, names in (
        (LabelMap(whole, phantom.geometry, frozenset({Region.WHOLE})), ["Whole tumor"]),
        (LabelMap(whole, phantom.geometry), ["Whole tumor", "Edema"]),
        (LabelMap(0 * whole, phantom.geometry), ["Whole tumor"]),
        (merged, [name.replace("Necrosis", "Necrosis+NET") for name in ROIS]),
    ):
        record = LabelRecord(Authorship.AUTOMATIC, "asc", version="1", check_reasons=("faint",))
        save_labels(labels.with_record(record), path, exam)
        assert [roi.ROIName for roi in pydicom.dcmread(path).StructureSetROISequence] == names
        read = import_labels(path, exam).labels
        assert np.array_equal(read.tissues, labels.tissues)
        assert (read.regions, read.merged) == (labels.regions, labels.merged)
        assert read.current_record().check_reasons == ("faint",)


def test_it_is_filed_with_its_exam_and_claims_no_target(phantom, exam, path):
    phantom.tissues[12, 3:10, 6] = range(len(Tissue))
    save_labels(phantom.labels, path, exam, edited=True)
    written = pydicom.dcmread(path)
    images = [pydicom.dcmread(file) for file in exam.sources[Modality.T1C].dicom_files]
    for tag in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert written[tag].value == images[0][tag].value
    study = written.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
    [series] = study.RTReferencedSeriesSequence
    assert series.SeriesInstanceUID == images[0].SeriesInstanceUID
    listed = [item.ReferencedSOPInstanceUID for item in series.ContourImageSequence]
    assert listed == [image.SOPInstanceUID for image in images]
    assert written.ApprovalStatus == "UNAPPROVED"
    kinds = [item.RTROIInterpretedType for item in written.RTROIObservationsSequence]
    assert kinds == [""] * 6 + ["CAVITY"]
    assert all(len(roi.ROIName) <= 16 for roi in written.StructureSetROISequence)
    assert len({tuple(item.ROIDisplayColor) for item in written.ROIContourSequence}) == 7
    algorithms = {roi.ROIGenerationAlgorithm for roi in written.StructureSetROISequence}
    assert algorithms == {"SEMIAUTOMATIC"}


def test_a_long_outline_is_cut_to_fit_its_tag(series, case_on, path):
    grid = Geometry((70, 70, 2), np.diag([0.987654, 0.987654, 2.123456, 1]))
    tissues = np.full(grid.shape, Tissue.EDEMA, np.uint8)
    tissues[1::2, 1::2] = 0
    case = replace(case_on(series(grid)), scan=Scan({Modality.T1C: tissues}, grid))
    save_labels(LabelMap(tissues, grid, frozenset({Region.WHOLE})), path, case)
    contours = pydicom.dcmread(path).ROIContourSequence[0].ContourSequence
    elements = [contour.get_item("ContourData") for contour in contours]
    assert sum(element.length for element in elements) > 2 * 2**16
    assert all(element.VR == "DS" and element.length < 2**16 for element in elements)
    assert np.array_equal(read_labels(path).labels.tissues, tissues)


def test_one_limit_of_contours_holds_both_ways(phantom, exam, path, monkeypatch):
    tissues = np.zeros(phantom.shape, np.uint8)
    tissues[2:12:2, 5, 5] = Tissue.EDEMA  # five specks, in each of two ROIs
    labels = LabelMap(tissues, phantom.geometry)
    for module in (rtstruct_reading, rtstruct_writing):
        monkeypatch.setattr(module, "MAX_CONTOURS", 10)
    save_labels(labels, path, exam)
    assert np.array_equal(read_labels(path).labels.tissues, tissues)
    for module in (rtstruct_reading, rtstruct_writing):
        monkeypatch.setattr(module, "MAX_CONTOURS", 9)
    with pytest.raises(InputError, match="limit of 9 contours"):
        save_labels(labels, path, exam)
    with pytest.raises(InputError, match="limit of 9 contours"):
        read_labels(path)


def test_a_missing_image_is_told_of(phantom, series, case_on, path):
    source = series()
    case = case_on(replace(source, dicom_files=source.dicom_files[:5] + source.dicom_files[6:]))
    assert "no image on 1 of the labeled" in str(save_labels(phantom.labels, path, case))
    assert "no contour on 1 of the slices" in str(import_labels(path, case).notes)


def test_edits_elsewhere_are_noticed_and_kept(phantom, exam, path):
    save_labels(phantom.labels, path, exam)
    written = pydicom.dcmread(path)
    del written.ROIContourSequence[3].ContourSequence
    written.save_as(path)
    read = import_labels(path, exam)
    assert "have changed since" in str(read.notes)
    assert set(read.labels.tissues[phantom.tissues == Tissue.NECROSIS]) == {Tissue.CORE}
    with pytest.raises(OverwriteNeeded):
        save_labels(phantom.labels, path, exam)


def test_what_cannot_be_written_or_taken_is_refused(phantom, exam, series, case_on, path):
    with pytest.raises(InputError, match=r"RTSTRUCT refers .* no DICOM series"):
        save_labels(phantom.labels, path, replace(exam, sources={}))
    with pytest.raises(InputError, match=r"End it in one of: \.dcm"):
        save_labels(phantom.labels, path.with_suffix(".nii"), exam, as_rtstruct=True)
    with pytest.raises(InputError, match="name says RTSTRUCT"):
        export("dicom-seg", phantom.labels, path, exam)
    export("rtstruct", phantom.labels, plain := path.with_name("RS.dcm"), exam)
    assert pydicom.dcmread(plain).Modality == "RTSTRUCT"
    with pytest.raises(OtherExam, match="another study and frame of reference"):
        import_labels(plain, case_on(series(name="later", study="2")))
