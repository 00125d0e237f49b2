"""DICOM-SEG. dcmqi, which 3D Slicer uses and which shares no code with highdicom, reads it back."""

import json
import subprocess
from dataclasses import replace
from importlib import metadata
from itertools import permutations, product

import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes
from scipy.spatial.transform import Rotation

from gliomap.core import (
    Geometry,
    InputError,
    LabelMap,
    Modality,
    Region,
    SchemeNeeded,
    Tissue,
    import_labels,
    load_labels,
    read_labels,
    save_labels,
)
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.io.formats.coded_terms import ABNORMAL_STRUCTURE, LESION, TERMS
from gliomap.core.tissues import TISSUE_COLORS

NAMES = {"Necrosis": Tissue.NECROSIS, "Edema": Tissue.EDEMA, "Enhancing tumor": Tissue.ENHANCING}


def dcmqi(program, *words):
    file = next(
        file
        for file in metadata.files("dcmqi")
        if file.parts[0] == "dcmqi" and file.stem == program
    )
    subprocess.run([file.locate(), *map(str, words)], check=True, capture_output=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "seg.dcm"


@pytest.fixture
def check(phantom, path, tmp_path, itk_places, true_places):
    """Exports the phantom, and finds each tissue in its place through dcmqi and through gliomap."""

    def check(case, on=None):
        notes = save_labels(phantom.labels, path, case, on=on)
        dcmqi("segimage2itkimage", "--inputDICOM", path, "--outputDirectory", tmp_path)
        listed = json.loads((tmp_path / "meta.json").read_text())["segmentAttributes"]
        assert [segment["SegmentLabel"] for (segment,) in listed] == list(NAMES)
        for (segment,), tissue in zip(listed, NAMES.values(), strict=True):
            found = itk_places(tmp_path / f"{segment['labelID']}.nrrd")
            assert found == true_places(phantom.tissues == tissue, on)
            assert segment["recommendedDisplayRGBValue"] == pytest.approx(
                TISSUE_COLORS[tissue], abs=3
            )
        assert np.array_equal(import_labels(path, case).labels.tissues, phantom.tissues)
        return notes

    return check


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (1, 2, 0), (0, 2, 1)])
@pytest.mark.parametrize("flipped", [(0, 0, 0), (1, 0, 0), (0, 1, 1)])
def test_reversed_rows_columns_and_slices(phantom, series, case_on, check, order, flipped):
    check(case_on(series(Reorientation(order, flipped).geometry(phantom.geometry))))


def test_the_files_order_and_the_arrays_axes_do_not_matter(phantom, series, case_on, path):
    source = series()
    files = tuple(np.random.default_rng(0).permutation(source.dicom_files))
    for order, flipped in zip(permutations(range(3)), product((1, 0), repeat=3), strict=False):
        grid = Reorientation(order, flipped).geometry(phantom.geometry)
        save_labels(
            phantom.labels, path, case_on(replace(source, geometry=grid, dicom_files=files))
        )
        assert np.array_equal(load_labels(path, grid=phantom.geometry).tissues, phantom.tissues)


def test_on_a_sequence_that_was_moved(exam, check, path):
    check(exam, Modality.FLAIR)
    flair = pydicom.dcmread(exam.sources[Modality.FLAIR].dicom_files[0])
    seg = pydicom.dcmread(path)
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == flair.SeriesInstanceUID


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_oblique_and_tilted_slices(phantom, series, path, case_on, tilt):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xyz", (0.3, -0.2, 0.5)).as_matrix()
    phantom.affine[1, 2] = tilt
    phantom.geometry = grid = Geometry(phantom.shape, turn @ phantom.affine)
    save_labels(LabelMap(phantom.tissues, grid), path, case_on(series(grid)))
    assert np.array_equal(load_labels(path, grid=grid).tissues, phantom.tissues)
    measures = pydicom.dcmread(path).SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    assert measures.SpacingBetweenSlices == pytest.approx(2.5)


def test_each_frame_refers_to_the_image_that_it_lies_on(phantom, exam, path):
    save_labels(phantom.labels, path, exam, edited=True)
    seg = pydicom.dcmread(path)
    images = [pydicom.dcmread(file) for file in exam.sources[Modality.T1C].dicom_files]
    by_uid = {image.SOPInstanceUID: image for image in images}
    for tag in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID", "Rows"):
        assert seg[tag].value == images[0][tag].value
    instances = seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence
    assert [each.ReferencedSOPInstanceUID for each in instances] == list(by_uid)
    for groups, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        source = groups.DerivationImageSequence[0].SourceImageSequence[0]
        image = by_uid[source.ReferencedSOPInstanceUID]
        assert groups.PlanePositionSequence[0].ImagePositionPatient == image.ImagePositionPatient
        number = groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        tissue = list(NAMES.values())[number - 1]
        assert np.array_equal(pixels.T, phantom.tissues[..., image.InstanceNumber - 1] == tissue)
    assert {item.SegmentAlgorithmType for item in seg.SegmentSequence} == {"SEMIAUTOMATIC"}


def test_the_codes_are_those_of_the_standard():
    def terms(group):
        return {
            (code.value, code.scheme_designator, code.meaning) for code in group.concepts.values()
        }

    assert ABNORMAL_STRUCTURE in terms(codes.cid7150)
    assert {LESION, *TERMS.values()} - terms(codes.cid7159) == {TERMS[Tissue.CAVITY]}
    assert TERMS[Tissue.CAVITY].scheme.startswith("99")


def test_every_tissue_and_what_the_labels_tell_come_back(phantom, exam, path):
    phantom.tissues[12, 3:10, 6] = range(len(Tissue))
    whole = (phantom.tissues > 0) * np.uint8(Tissue.EDEMA)
    for labels in (
        phantom.labels,
        LabelMap(whole, phantom.geometry),
        LabelMap(whole, phantom.geometry, frozenset({Region.WHOLE})),
        LabelMap(0 * whole, phantom.geometry),
    ):
        save_labels(labels, path, exam)
        read = load_labels(path, grid=phantom.geometry)
        assert np.array_equal(read.tissues, labels.tissues)
        assert read.regions == labels.regions
    assert not pytest.importorskip("highdicom").seg.segread(path).pixel_array.any()


@pytest.mark.parametrize("slices", [[5], [4, 7], [0, 13]])
def test_few_and_distant_slices_keep_their_thickness(phantom, exam, path, slices):
    tissues = np.zeros_like(phantom.tissues)
    tissues[3:6, 5:9, slices] = Tissue.ENHANCING
    save_labels(LabelMap(tissues, phantom.geometry), path, exam)
    assert load_labels(path).geometry.voxel_volume == pytest.approx(3.75)
    assert np.array_equal(load_labels(path, grid=phantom.geometry).tissues, tissues)


@pytest.mark.parametrize(
    "removed",
    [
        "PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID "
        "AccessionNumber ReferringPhysicianName SliceThickness SpacingBetweenSlices",
        "FrameOfReferenceUID StudyInstanceUID SeriesInstanceUID",
    ],
)
def test_an_anonymized_series(series, case_on, check, removed):
    notes = check(case_on(series(tags=dict.fromkeys(removed.split()))))
    assert any("may not link" in note for note in notes) == ("UID" in removed)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "tags",
    [
        {"PatientName": "ANON", "PatientSex": "UNKNOWN", "PatientBirthDate": "00000000"},
        {"PatientName": "Örnek^Şule", "StudyDescription": "脳"},
        {"PatientName": "Müller^Jörg", "SpecificCharacterSet": "ISO_IR 100"},
    ],
)
def test_odd_patient_tags_are_copied_as_they_are(series, case_on, check, path, tags):
    check(case_on(series(tags=tags)))
    assert pydicom.dcmread(path).PatientName == tags["PatientName"]


def test_an_enhanced_multi_frame_series(enhanced, case_on, check, path):
    source, slices = enhanced
    check(case_on(source))
    for groups in pydicom.dcmread(path).PerFrameFunctionalGroupsSequence:
        meant = groups.DerivationImageSequence[0].SourceImageSequence[0]
        assert meant.ReferencedSOPClassUID == pydicom.uid.EnhancedMRImageStorage
        position = slices[meant.ReferencedFrameNumber - 1].ImagePositionPatient
        assert groups.PlanePositionSequence[0].ImagePositionPatient == position


def test_what_cannot_be_written_is_refused(phantom, exam, path, series):
    with pytest.raises(InputError, match="no DICOM series"):
        save_labels(phantom.labels, path)
    with pytest.raises(InputError, match="T2 was not read from DICOM"):
        save_labels(phantom.labels, path, exam, on=Modality.T2)
    own, other = exam.sources[Modality.FLAIR].dicom_files[3], series(name="dwi").dicom_files[0]
    with pytest.raises(InputError, match="case's own files"):
        save_labels(phantom.labels, own, exam)
    with pytest.raises(InputError, match="gliomap did not write"):
        save_labels(phantom.labels, other, exam)
    own.unlink()
    with pytest.raises(InputError, match="moved or changed"):
        save_labels(phantom.labels, path, exam, on=Modality.FLAIR)
    assert not path.exists()


@pytest.fixture
def foreign(phantom, series, path):
    """Writes masks by name and code as highdicom does by default."""
    highdicom = pytest.importorskip("highdicom")

    def write(segments, kind="BINARY", source=None, **options):
        images = [pydicom.dcmread(file) for file in (source or series()).dicom_files]
        described = [
            highdicom.seg.SegmentDescription(number, name, codes.SCT.Tissue, code, "MANUAL")
            for number, (name, code, _) in enumerate(segments, 1)
        ]
        masks = np.stack([mask.T for *_, mask in segments], axis=-1)
        uid = highdicom.UID
        about = (uid(), 1, uid(), 1, "a", "b", "c", "d")
        highdicom.seg.Segmentation(images, masks, kind, described, *about, **options).save_as(path)
        return path

    return write


@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", pydicom.uid.ImplicitVRLittleEndian),
        ("FRACTIONAL", pydicom.uid.RLELossless),
        ("LABELMAP", pydicom.uid.ExplicitVRLittleEndian),
    ],
)
def test_others_files_are_read_by_their_codes(phantom, foreign, kind, syntax):
    types = [codes.NCIt.EnhancingLesion, codes.SCT.Necrosis, codes.SCT.Edema]
    masks = [phantom.tissues == tissue for tissue in (4, 1, 2)]
    path = foreign(list(zip("ABC", types, masks, strict=True)), kind, transfer_syntax_uid=syntax)
    for scheme in (None, "brats2023"):  # segment numbers are in no scheme
        read = load_labels(path, grid=phantom.geometry, scheme=scheme)
        assert np.array_equal(read.tissues, phantom.tissues)


def test_overlapping_regions_and_plain_tumors(phantom, foreign):
    masks = {region: phantom.labels.mask(region) for region in Region}
    path = foreign([(region.value, codes.SCT.Mass, masks[region]) for region in reversed(Region)])
    read = load_labels(path, grid=phantom.geometry)
    assert all(np.array_equal(read.mask(region), masks[region]) for region in Region)

    path = foreign(
        [("1", codes.SCT.Neoplasm, masks["core"]), ("2", codes.SCT.Edema, masks["whole"])]
    )
    read = load_labels(path, grid=phantom.geometry)
    assert read.regions == {Region.WHOLE, Region.CORE}
    assert all(np.array_equal(read.mask(region), masks[region]) for region in read.regions)


def test_a_file_that_dcmqi_wrote(phantom, series, path, tmp_path):
    source = series(Reorientation((0, 1, 2), (True, True, False)).geometry(phantom.geometry))
    values = phantom.values(3, 1, 2)[::-1, ::-1]
    volume = phantom.write(tmp_path / "in.nrrd", values, source.geometry.affine)

    def term(value, meaning):
        return {"CodeValue": value, "CodingSchemeDesignator": "SRT", "CodeMeaning": meaning}

    segments = [
        {
            "labelID": number,
            "SegmentLabel": name,
            "SegmentAlgorithmType": "MANUAL",
            "SegmentedPropertyCategoryCodeSequence": term("M-01000", "Altered Structure"),
            "SegmentedPropertyTypeCodeSequence": term(code, name),
        }
        for number, name, code in ((1, "a", "M-36300"), (2, "ET", "M-01100"), (3, "c", "M-54000"))
    ]
    about = {"SeriesNumber": "1", "InstanceNumber": "1", "segmentAttributes": [segments]}
    (tmp_path / "in.json").write_text(json.dumps(about))
    dcmqi(
        *("itkimage2segimage", "--inputImageList", volume, "--outputDICOM", path),
        *("--inputDICOMDirectory", source.dicom_files[0].parent),
        *("--inputMetadata", tmp_path / "in.json"),
    )
    assert np.array_equal(load_labels(path, grid=phantom.geometry).tissues, phantom.tissues)


def test_others_labels_follow_the_series_they_refer_to(phantom, exam, foreign):
    whole = phantom.labels.mask(Region.WHOLE)
    drawn = whole.repeat(2, axis=0).repeat(2, axis=1)[::-1]
    path = foreign([("Tumor", codes.SCT.Mass, drawn)], source=exam.sources[Modality.FLAIR])
    twin = replace(exam.sources[Modality.FLAIR], dicom_files=())
    read = import_labels(path, replace(exam, sources={Modality.T2: twin, **exam.sources}))
    assert np.array_equal(read.labels.mask(Region.WHOLE), whole)
    assert "drawn on FLAIR" in read.notes[-1]


def test_what_cannot_be_read_is_named(phantom, exam, foreign, path):
    edema, rest = phantom.tissues == 2, phantom.tissues == 4
    with pytest.raises(InputError, match="not a segmentation"):
        read_labels(exam.sources[Modality.T1C].dicom_files[0])
    with pytest.raises(InputError, match="probability map"):
        read_labels(foreign([("Edema", codes.SCT.Edema, edema * 0.7)], "FRACTIONAL"))
    foreign([("Edema", codes.SCT.Edema, edema), ("Other", codes.SCT.Tissue, rest)])
    with pytest.raises(SchemeNeeded, match="not of segment 2"):
        read_labels(path)
    content = path.read_bytes()
    for length in range(140, len(content), len(content) // 23):
        path.write_bytes(content[:length])
        with pytest.raises(InputError) as refusal:
            read_labels(path)
        assert "Quixote" not in str(refusal.value)


@pytest.mark.parametrize("claim", ["Rows", "spacing"])
def test_a_header_that_claims_a_vast_grid_is_refused(phantom, exam, path, claim):
    save_labels(phantom.labels, path, exam)
    seg = pydicom.dcmread(path)
    if claim == "Rows":
        seg.Rows = seg.Columns = 60_000
    else:
        seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = 1e-7
    seg.save_as(path)
    with pytest.raises(InputError, match="more than the limit"):
        read_labels(path)
