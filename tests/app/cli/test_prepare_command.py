import gzip

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import Modality, Region, load_case
from gliomap.sample_data import synthetic_case
from gliomap.sample_data.raw import raw_exam
from gliomap.segmentation import segment


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())


def names(folder):
    return sorted(path.name.removesuffix(".nii.gz") for path in folder.iterdir())


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    clean = synthetic_case(spacing=2)
    exam = raw_exam(clean)
    folder = exam.write_dicom(tmp_path_factory.mktemp("raw"))
    case = load_case(folder)
    to_clean = np.linalg.inv(exam.poses[Modality.T1C] @ clean.scan.geometry.affine)
    grid = case.scan.geometry
    brain = ndimage.affine_transform(
        1.0 * exam.brain, to_clean @ grid.affine, 0, grid.shape, order=1
    )
    return folder, brain > 0.5, segment(case).labels.mask(Region.WHOLE)


@pytest.mark.parametrize("strip", [[], ["--strip"]])
def test_a_prepared_folder_segments_as_the_exam_does(gliomap, voxels, raw, tmp_path, strip):
    (dicom, brain, tumor), out = raw, tmp_path / "out"
    assert gliomap("prepare", dicom, "-o", out, *strip).status == 0
    assert names(out) == ["brain_mask", "flair", "t1", "t1c", "t2"]
    mask = voxels(out / "brain_mask.nii.gz") == 1
    assert dice(mask, brain) > 0.93
    assert voxels(out / "t1.nii.gz")[~mask].any() == (not strip)
    assert dice(segment(load_case(out)).labels.mask(Region.WHOLE), tumor) > 0.93


def test_no_patient_data_is_written(gliomap, case, tmp_path):
    image = nib.load(case / "flair.nii.gz")
    image.header["descrip"] = image.header["aux_file"] = b"Doe^Jane"
    nib.save(
        nib.Nifti1Image(np.asarray(image.dataobj), image.affine, image.header), image.get_filename()
    )
    assert gliomap("prepare", case, "-o", tmp_path / "out").status == 0
    assert b"Doe" not in gzip.decompress((tmp_path / "out/flair.nii.gz").read_bytes())


def test_a_stripped_case_is_written_as_it_is(gliomap, voxels, case, tmp_path):
    assert gliomap("prepare", case, "-o", tmp_path / "out", "--strip").status == 0
    t1c = voxels(case / "t1ce.nii.gz")
    assert np.array_equal(voxels(tmp_path / "out/t1c.nii.gz"), t1c)
    assert np.array_equal(voxels(tmp_path / "out/brain_mask.nii.gz"), t1c != 0)


def test_no_sequence_stays_from_an_earlier_case(gliomap, case, tmp_path):
    assert gliomap("prepare", case, "-o", tmp_path / "out").status == 0
    assert gliomap("prepare", case, "--t2", "", "-o", tmp_path / "out").status == 0
    assert names(tmp_path / "out") == ["brain_mask", "flair", "t1", "t1c"]


def test_other_files_are_kept(gliomap, refused, case, tmp_path):
    assert "case's own files" in refused("prepare", case, "-o", case, "--overwrite")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/t2.nii.gz").write_bytes((case / "t2.nii.gz").read_bytes())
    assert "--overwrite" in refused("prepare", case, "--t2", "", "-o", tmp_path / "out")
    assert gliomap("prepare", case, "-o", tmp_path / "out", "--overwrite").status == 0
