"""Further series are found, named without the patient, and read in their own units."""

import json
import struct

import nibabel as nib
import numpy as np
import pydicom
import pytest
from pydicom import Dataset

from gliomap.core import Geometry, InputError, list_series, load_case
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data.dicom import write_dicom_series

GRID = Geometry((8, 8, 8), np.diag([2.0, 2.0, 12.0, 1.0]))
RAMP = np.arange(1, 513, dtype=np.int16).reshape(GRID.shape)


def save(path, voxels=RAMP):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(voxels, GRID.affine), path)
    return path


def series(folder, description, number, voxels=RAMP, patient="Doe^Jane", **tags):
    volume = Volume(voxels, Geometry(voxels.shape, GRID.affine))
    return write_dicom_series(
        volume, folder, description=description, number=number, patient_name=patient, tags=tags
    )


def found(path, *added):
    return {entry.name: entry for entry in list_series(load_case(path), added)}


@pytest.fixture
def study(tmp_path):
    series(tmp_path / "exam", "FLAIR", 2)
    return tmp_path / "exam"


def test_a_folders_other_images_are_listed_without_masks_or_sequences(tmp_path):
    for name in ("flair", "t2", "adc", "rCBV", "brain_mask"):
        save(tmp_path / f"p1_{name}.nii")
    save(tmp_path / "p1_seg.nii", (RAMP > 500).astype(np.uint8))
    case = load_case(tmp_path, with_reference=False)
    assert sorted(entry.name for entry in list_series(case)) == ["adc", "rCBV"]
    assert not case.other_images


def test_another_patients_files_in_the_folder_are_not_listed(tmp_path):
    for name in ("p1_flair", "p1_t2", "p1_adc", "p2_flair", "p2_t2", "p2_swi", "cbv"):
        save(tmp_path / f"{name}.nii")
    assert list(found(tmp_path / "p1_flair.nii")) == ["adc"]


def test_bids_gives_b_values_and_units(tmp_path):
    top = tmp_path / "sub-01"
    save(top / "anat/sub-01_FLAIR.nii")
    save(top / "dwi/sub-01_dwi.nii.gz", np.stack([RAMP, 2 * RAMP, 3 * RAMP], axis=-1))
    (top / "dwi/sub-01_dwi.bval").write_text("0 1000 1000\n")
    save(top / "perf/sub-01_cbf.nii")
    (top / "perf/sub-01_cbf.json").write_text(json.dumps({"Units": "mL/100g/min"}))
    entries = found(top)
    assert list(entries) == ["dwi b=0", "dwi b=1000 #2", "dwi b=1000 #3", "cbf"]
    assert np.array_equal(entries["dwi b=1000 #3"].read().volume.voxels, 3 * RAMP)
    assert entries["cbf"].read().unit == "mL/100g/min"


def test_a_volume_that_is_a_sequence_is_left_out_of_its_file(tmp_path):
    save(tmp_path / "all.nii", np.stack([RAMP, 2 * RAMP], axis=-1))
    case = load_case(tmp_path, roles={"FLAIR": "all.nii#1"})
    assert [entry.name for entry in list_series(case)] == ["all #2"]


def test_a_mask_around_a_map_is_no_value_but_a_zero_within_it_is(tmp_path):
    cbv = np.zeros(GRID.shape, np.float32)
    cbv[2:7, 2:7] = 3
    cbv[4, 4], cbv[3, 3, 1] = 0, np.inf
    save(tmp_path / "flair.nii"), save(tmp_path / "cbv.nii", cbv)
    voxels = found(tmp_path)["cbv"].read().volume.voxels
    assert (voxels[4, 4] == 0).all()
    assert np.count_nonzero(~np.isnan(voxels)) == 25 * 8 - 1


def test_dicom_names_hold_only_terms_of_imaging(study, tmp_path):
    series(study, "ep2d_diff_ADC Smith 4711", 5)
    series(study, "ep2d_diff_ADC", 6)
    series(study, "for Dr Smith", 7)
    series(study, "localizer", 1, RAMP[..., :1])
    entries = found(study, save(tmp_path / "Jane_Doe_rCBV.nii"), save(tmp_path / "Doe.nii"))
    assert list(entries) == ["diff ADC", "diff ADC (series 6)", "Series 7", "rCBV", "File"]


def test_every_time_point_of_a_long_series_is_listed(study):
    for at in range(12):
        tags = {"SeriesInstanceUID": "1.2.3", "TemporalPositionIdentifier": at + 1}
        series(study / str(at), "DSC", 9, RAMP[..., :3] + at, **tags)
    entries = found(study)
    assert list(entries) == [f"DSC #{n}" for n in range(1, 13)]
    assert np.array_equal(entries["DSC #12"].read().volume.voxels, RAMP[..., :3] + 11)


@pytest.mark.parametrize(
    ("maker", "tag", "encode"),
    [
        ("Other", 0x00189087, None),
        ("SIEMENS", 0x0019100C, lambda b: f"{b:<4}".encode()),
        ("GE MEDICAL SYSTEMS", 0x00431039, lambda b: f"{10**9 + b}\\8\\0\\0".encode()),
        ("Philips", 0x20011003, lambda b: struct.pack("<f", b)),
    ],
)
def test_b_values_of_each_manufacturer(study, maker, tag, encode):
    for at, b in enumerate((0, 800)):
        tags = {"SeriesInstanceUID": "1.2.3", "TemporalPositionIdentifier": at + 1}
        for file in series(study / str(b), "DWI", 9, RAMP[..., :3] + b, Manufacturer=maker, **tags):
            image = pydicom.dcmread(file)
            image.add_new(tag, *(("UN", encode(b)) if encode else ("FD", float(b))))
            image.save_as(file)
    entries = found(study)
    assert list(entries) == ["DWI b=0", "DWI b=800"]
    assert entries["DWI b=800"].read().volume.voxels.min() == 801


def test_rescaling_and_real_world_mapping_give_the_values(study):
    code, mapping = Dataset(), Dataset()
    code.CodeValue = "mm2/s"
    mapping.RealWorldValueSlope, mapping.RealWorldValueIntercept = 1e-6, 0.0
    mapping.MeasurementUnitsCodeSequence = [code]
    scaled = {"RescaleSlope": "0.5", "RescaleIntercept": "10", "RescaleType": "ml/100g"}
    series(study, "CBV", 5, **scaled)
    series(study, "ADC", 6, **scaled, RealWorldValueMappingSequence=[mapping])
    cbv, adc = (entry.read() for entry in found(study).values())
    assert (cbv.unit, adc.unit) == ("ml/100g", "mm2/s")
    assert np.allclose(cbv.volume.voxels, RAMP * 0.5 + 10)
    assert np.allclose(adc.volume.voxels, RAMP * 1e-6, atol=0)


def test_a_picture_in_color_has_no_values(study):
    rgb = {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0}
    bits = {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0}
    series(study, "rCBV", 5, **rgb, **bits, PixelData=bytes(range(1, 193)))
    assert not found(study)["rCBV"].read().has_values


def test_an_added_series_of_another_day_says_so(tmp_path):
    series(tmp_path / "exam", "FLAIR", 2, StudyDate="20240301")
    series(tmp_path / "same", "CBV", 5, StudyDate="20240301")
    series(tmp_path / "earlier", "ADC", 6, StudyDate="20231120")
    entries = found(tmp_path / "exam", tmp_path / "same", tmp_path / "earlier")
    assert entries["CBV"].read().notes == ()
    (note,) = entries["ADC"].read().notes
    assert "another day" in note


def test_bad_series_are_listed_and_refused_when_read(study, tmp_path):
    series(study, "DTI", 5, RAMP[..., :1], ImageType=["ORIGINAL", "PRIMARY", "MOSAIC"])
    series(tmp_path / "other", "ADC", 6, patient="Roe^Richard")
    (tmp_path / "swi.nii").write_bytes(b"not an image")
    added = (tmp_path / name for name in ("other", "swi.nii", "cbv.nii"))
    entries = found(study, *added, save(tmp_path / "mtt.nii", 0 * RAMP))
    causes = {"DTI": "mosaic", "ADC": "another patient", "swi": "damaged", "cbv": "exist"}
    for name, cause in {**causes, "mtt": "blank"}.items():
        with pytest.raises(InputError, match=cause):
            entries[name].read()
