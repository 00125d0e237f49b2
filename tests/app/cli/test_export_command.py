"""`gliomap export`, from files as users have them."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import nibabel as nib
import numpy as np
import pydicom
import pytest
from scipy import ndimage

from gliomap.app.workflows.export import EXPORTS, export
from gliomap.core import InputError, Modality, Region, load_case, load_labels, score
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data.dicom import write_dicom_series
from gliomap.segmentation import prepare_case

SHIFT = np.array([6.0, -3.0, 3.0])
KNOWN = ("--input-labels", "brats2021")


@pytest.fixture(scope="module")
def dicom(case_files, tmp_path_factory):
    """T1c and FLAIR. The head moved by `SHIFT` between them, and FLAIR has another grid."""
    folder = tmp_path_factory.mktemp("exam") / "Doe_Jane"
    scan = load_case(case_files).scan
    moved = scan.geometry.moved(nib.affines.from_matvec(np.eye(3), SHIFT))
    inner = tuple(slice(1, length - 1) for length in moved.shape)
    for name, volume in {
        "T1 post gd": Volume(scan.images[Modality.T1C], scan.geometry),
        "FLAIR": Volume(scan.images[Modality.FLAIR][inner], moved.cropped(inner)),
    }.items():
        write_dicom_series(volume, folder, description=name, patient_name="Doe^Jane")
    return folder


def center(path):
    image = nib.load(path)
    return nib.affines.apply_affine(image.affine, ndimage.center_of_mass(image.get_fdata() > 0))


@pytest.mark.parametrize("name", ["x.seg.nrrd", "x.mha", "x.dcm", "masks"])
def test_there_and_back_and_as_the_reference(gliomap, case, dicom, tmp_path, voxels, name):
    path, source = tmp_path / name, dicom if name == "x.dcm" else case
    kind = ["--format", "masks"] if name == "masks" else []
    status, out, err = gliomap("export", case / "seg.nii.gz", source, "-o", path, *kind, *KNOWN)
    assert (status, out) == (0, "")
    assert "Doe" not in err
    assert gliomap("export", path, case, "-o", tmp_path / "back.nii").status == 0
    assert np.array_equal(voxels(tmp_path / "back.nii"), voxels(case / "seg.nii.gz"))

    opened = load_case(source, roles={"reference": path})
    truth = load_labels(case / "seg.nii.gz", scheme="brats2021", grid=opened.scan.geometry)
    assert all(np.array_equal(opened.reference.mask(part), truth.mask(part)) for part in Region)
    kind = next(k.name for k in EXPORTS.values() if name.endswith(k.suffixes) or k.name == name)
    with pytest.raises(InputError, match="case's own files"):
        export(kind, truth, path, opened)


def test_labels_go_where_the_head_was_and_come_back(gliomap, case, dicom, tmp_path):
    labels, on_flair, back = case / "seg.nii.gz", tmp_path / "flair.nii", tmp_path / "back.nii"
    assert gliomap("export", labels, dicom, "-o", on_flair, "--grid", "FLAIR", *KNOWN).status == 0
    assert nib.load(on_flair).shape == tuple(length - 2 for length in nib.load(labels).shape)
    assert center(on_flair) == pytest.approx(center(labels) + SHIFT, abs=0.5)
    assert gliomap("export", on_flair, dicom, "-o", back).status == 0
    assert center(back) == pytest.approx(center(labels), abs=0.5)
    followed = prepare_case(load_case(dicom, roles={"reference": on_flair})).reference
    assert score(followed, load_labels(labels, scheme="brats2021"))[Region.WHOLE].dice > 0.95


def test_without_a_case_schemes_are_converted(gliomap, case, tmp_path, voxels):
    out = tmp_path / "x.nii"
    assert (
        gliomap("export", case / "seg.nii.gz", "-o", out, "--labels", "brats2023", *KNOWN).status
        == 0
    )
    assert np.array_equal(voxels(out), np.minimum(voxels(case / "seg.nii.gz"), 3))
    assert "describes brats2023" in gliomap("export", out, "-o", tmp_path / "x.txt").err
    assert gliomap("export", out, "-o", tmp_path / "stl", "--format", "stl").status == 0
    assert len(list((tmp_path / "stl").iterdir())) == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("case/seg.nii.gz -o out", "tells no format"),
        ("case/seg.nii.gz -o out.nii --format slicer", "End its name in .seg.nrrd"),
        ("case/seg.nii.gz -o out.dcm", "Give CASE"),
        ("case/seg.nii.gz -o out.nii --grid t2", "Give CASE"),
        ("case/seg.nii.gz case -o out.dcm", "no DICOM series"),
        ("case/seg.nii.gz -o out --format stl --labels brats2012", "--labels means nothing"),
        ("case/seg.nii.gz -o case/../case/seg.nii.gz", "are read from it"),
        ("masks -o masks --format masks", "are read from it"),
        ("masks/whole.nii.gz -o masks/core.nii.gz", "are read from it"),
        ("masks case -o case/t2.nii.gz", "case's own files"),
        ("nowhere.nii -o out.nii", "does not exist"),
        ("case/t2.nii.gz -o out.nii", "as an image does"),
    ],
)
def test_refusals(gliomap, refused, case, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    gliomap("export", "case/seg.nii.gz", "-o", "masks", "--format", "masks", *KNOWN)
    assert cause in refused("export", *words.split())


def test_a_worker_thread_writes_dicom_seg_from_a_zip_file(case, dicom, tmp_path):
    packed = shutil.make_archive(tmp_path / "exam", "zip", dicom)
    opened = load_case(packed, roles={"FLAIR": ""})
    labels = load_labels(case / "seg.nii.gz", scheme="brats2021", grid=opened.scan.geometry)
    with ThreadPoolExecutor(1) as worker:
        worker.submit(export, "dicom-seg", labels, tmp_path / "x.dcm", opened).result()
        (tmp_path / "exam.zip").unlink()
        with pytest.raises(InputError, match="moved or changed"):
            worker.submit(export, "dicom-seg", labels, tmp_path / "x.dcm", opened).result()
    assert pydicom.dcmread(tmp_path / "x.dcm").PatientName == "Doe^Jane"
    assert np.array_equal(
        load_labels(tmp_path / "x.dcm", grid=labels.geometry).tissues, labels.tissues
    )


def test_a_structure_set_is_written_measured_and_scored(gliomap, case, dicom, tmp_path, voxels):
    labels, path, back = case / "seg.nii.gz", tmp_path / "RS.dcm", tmp_path / "back.nii"
    words = ("-o", path, "--format", "rtstruct", *KNOWN)
    assert "no DICOM series" in gliomap("export", labels, case, *words).err
    status, _, err = gliomap("export", labels, dicom, *words)
    assert status == 0
    assert "Doe" not in err
    assert gliomap("export", path, "-o", back).status == 0
    assert np.array_equal(voxels(back), voxels(labels))
    measured = (gliomap("measure", dicom, "--segmentation", one, "--json") for one in (path, back))
    first, second = (json.loads(each.out)["volumes_ml"] for each in measured)
    assert first == second
    # As a planning system returns it: without the tag that tells its grid.
    written = pydicom.dcmread(path)
    written.remove_private_tags()
    written.save_as(path)
    for files in ((path, back), (back, path), (path, path)):
        scores = json.loads(gliomap("score", *files, "--json").out)
        assert [scores[region]["dice"] for region in Region] == [1, 1, 1]
