"""Each way of bringing a case, through `segment`, `batch` and the viewer."""

import csv
import json
import shutil

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import read_workspace, write_workspace
from gliomap.app.viewer.main_window import MainWindow
from gliomap.core import Geometry, LabelMap, Modality, Progress, load_case, load_labels, score
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data.dicom import write_dicom_series
from gliomap.segmentation import segment

WORDS = ("t1", "t1ce", "t2", "flair")


@pytest.fixture(scope="module")
def clean(case_files):
    return load_case(case_files)


@pytest.fixture(scope="module")
def expected(clean):
    return segment(clean).labels


def save(path, voxels, affine):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(voxels, affine), path)


def named(folder, clean, names, change=lambda voxels: voxels):
    for name, voxels in zip(names, clean.scan.images.values(), strict=True):
        save(folder / name, change(voxels), clean.scan.geometry.affine)


def changed(change):
    return lambda folder, clean: named(folder, clean, [f"{word}.nii" for word in WORDS], change)


def as_dicom(folder, clean):
    names = ("t1_se_tra", "t1_se_tra KM", "t2_tse_tra", "t2_tirm_tra_dark-fluid")
    for number, (name, voxels) in enumerate(zip(names, clean.scan.images.values(), strict=True), 1):
        volume = Volume(voxels, clean.scan.geometry)
        write_dicom_series(volume, folder, description=name, number=number, patient_name="Quixby")


def as_zip(folder, clean):
    named(folder / "x", clean, [f"x-{word}.nii/{word}.nii" for word in WORDS])
    shutil.make_archive(folder / "download (1)", "zip", folder / "x")
    shutil.rmtree(folder / "x")


def as_decathlon(folder, clean):
    images = np.stack([clean.scan.images[m] for m in ("FLAIR", "T1", "T1c", "T2")], axis=-1)
    save(folder / "imagesTs/BRATS_500.nii", images, clean.scan.geometry.affine)


def as_nnunet(folder, clean):
    named(folder, clean, [f"imagesTs/n_{at:04}.nii" for at in range(4)])
    (folder / "dataset.json").write_text(json.dumps({"channel_names": dict(enumerate(WORDS))}))


def as_bids(folder, clean):
    ends = ("T1w", "ce-gd_T1w", "T2w", "FLAIR")
    named(folder, clean, [f"sub-1/anat/sub-1_{end}.nii" for end in ends])


def turned_and_mixed(folder, clean):
    orders = ([[1, -1], [2, 1], [0, 1]], [[0, 1], [1, 1], [2, 1]], [[2, -1], [0, -1], [1, 1]])
    names = ("Copy of AX T1.NII", "患者 T1 C+.nii.gz", "T2 (1).hdr", "Flair.nii")
    folder.mkdir(parents=True)
    for at, voxels in enumerate(clean.scan.images.values()):
        image = nib.Nifti1Image(voxels, clean.scan.geometry.affine).as_reoriented(orders[at % 3])
        nib.save(image, folder / names[at])
    (folder / "._Flair.nii").write_bytes(b"litter")


KINDS = {
    "dicom": as_dicom,
    "zip": as_zip,
    "decathlon": as_decathlon,
    "nnunet": as_nnunet,
    "bids": as_bids,
    "turned": turned_and_mixed,
    "nan": changed(lambda v: np.where(v == 0, np.nan, v).astype(np.float32)[..., None]),
    "z-scored": changed(lambda v: ((v - v[v > 0].mean()) / v[v > 0].std()).astype(np.float32)),
    "8-bit": changed(lambda v: np.ceil(v * (255 / v.max())).astype(np.uint8)),
}


@pytest.fixture(scope="module")
def cohort(clean, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    for kind, write in KINDS.items():
        write(folder / kind, clean)
    return folder


def dice(path, expected):
    return score(load_labels(path, grid=expected.geometry), expected)["whole"].dice


@pytest.mark.parametrize("kind", KINDS)
def test_segment_finds_the_same_tumor(gliomap, cohort, expected, tmp_path, kind):
    assert gliomap("segment", cohort / kind, "-o", tmp_path / "out.nii").status == 0
    assert dice(tmp_path / "out.nii", expected) > 0.95


@pytest.mark.parametrize("kind", KINDS)
def test_the_viewer_finds_the_same_tumor_and_reopens_it(qtbot, cohort, expected, tmp_path, kind):
    window = MainWindow()
    qtbot.addWidget(window)
    state = window.state
    window.controllers.cases.open_path(cohort / kind)
    qtbot.waitUntil(lambda: state.current.opened is not None, timeout=60_000)
    qtbot.waitUntil(lambda: state.segmentations.shown is not None, timeout=60_000)
    write_workspace(Workspace.of(state), tmp_path / "work.gliomap")
    reopened = read_workspace(tmp_path / "work.gliomap").restore(Progress())
    assert score(reopened.workspace.open_exam.shown.labels, expected)["whole"].dice > 0.95


def test_a_batch_finds_the_same_tumor_and_goes_on_past_bad_cases(
    gliomap, cohort, clean, expected, tmp_path
):
    folder = shutil.copytree(cohort, tmp_path / "cohort")
    named(folder / "rivals", clean, ["t1.nii", "t1_again.nii", "t2.nii", "flair.nii"])
    (folder / "cut.zip").write_bytes(b"PK")
    named(folder / "nameless", clean, [f"{letter}.nii" for letter in "abcd"])
    done = gliomap("batch", folder, "-o", tmp_path / "out", "--jobs", 1)
    assert done.status == 2
    assert "Left out 1 folder" in done.err
    assert "nameless" not in done.err  # the cohort has DICOM, so folders may name patients
    results = list((tmp_path / "out/asc").glob("*.nii.gz"))
    assert len(results) == len(KINDS)
    assert min(dice(path, expected) for path in results) > 0.95
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig") as table:
        errors = " ".join({row["error"] for row in csv.DictReader(table)})
    assert "could be the T1" in errors
    assert "is no zip file" in errors


def test_roles_are_asked_for_by_their_options_and_then_taken(
    gliomap, refused, clean, expected, tmp_path
):
    named(tmp_path / "case", clean, [f"{letter}.nii" for letter in "abcd"])
    out = tmp_path / "out.nii"
    assert "--t1 a.nii --t1c b.nii --t2 c.nii --flair d.nii" in refused(
        "segment", tmp_path / "case", "-o", out
    )
    assert "--flair" in refused("segment", tmp_path / "case/d.nii", "-o", out)
    assert "No case is given" in refused("segment", "-o", out)
    roles = {"--t1": "a.nii", "--t1c": "b.nii", "--t2": "c.nii", "--flair": "d.nii"}
    by_key = [word for pair in roles.items() for word in pair]
    by_path = [word if word in roles else tmp_path / "case" / word for word in by_key]
    for words in ([tmp_path / "case", *by_key], by_path):
        assert gliomap("segment", *words, "-o", out).status == 0
        assert dice(out, expected) == 1


def test_a_private_case_is_not_named_and_gets_dicom_seg(gliomap, cohort, expected, tmp_path):
    exam = shutil.copytree(cohort / "dicom", tmp_path / "Quixby")
    (exam / "0003-0020.dcm").unlink()
    status, *printed = gliomap("segment", exam, "-o", tmp_path / "out.dcm", "--t1", "")
    assert status == 0
    assert "lacks 1 of" in printed[1]
    assert "quixby" not in "".join(printed).lower()
    assert pydicom.dcmread(tmp_path / "out.dcm").PatientName == "Quixby"
    assert dice(tmp_path / "out.dcm", expected) > 0.85


def test_labels_go_back_onto_a_thick_sequence_that_moved(gliomap, refused, clean, case, tmp_path):
    flair = clean.scan.images[Modality.FLAIR]
    moved = nib.affines.from_matvec(np.eye(3), (6, -6, 0)) @ clean.scan.geometry.affine
    thick = moved @ np.diag([1, 1, 2, 1])
    save(case / "flair.nii.gz", flair[..., ::2], thick)
    out = tmp_path / "out.seg.nrrd"
    assert gliomap("segment", case, "-o", out, "--grid", "FLAIR").status == 0
    truth = clean.reference.tissues[..., ::2]
    assert sitk.ReadImage(out).GetSize() == truth.shape
    assert dice(out, LabelMap(truth, Geometry(truth.shape, thick))) > 0.8
    assert "no T2" in refused("segment", case, "-o", out, "--grid", "t2", "--t2", "")


def test_view_passes_the_roles_on(gliomap, case, monkeypatch):
    calls = []
    monkeypatch.setattr("gliomap.app.viewer.launch", lambda *a, **k: calls.append((a, k)) or 0)
    assert gliomap(case, "--t1c", case / "t1.nii.gz", "--reference", "").status == 0
    assert calls == [((case,), {"roles": {"T1c": case / "t1.nii.gz", "reference": ""}})]
