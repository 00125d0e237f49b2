import json

import nibabel as nib
import numpy as np
import pytest

AFFINE = np.array([[2.0, 0, 0, 300], [0, 1, 0, -200], [0, 0, 5, 40], [0, 0, 0, 1]])


@pytest.fixture
def boxes(tmp_path):
    """Writes 10 x 10 x 10 voxels of tumor, the first half of them core."""

    def write(name, *, edema=2, core=4, shift=0, affine=AFFINE):
        labels = np.zeros((20, 22, 24), np.uint8)
        labels[2 + shift : 12 + shift, 5:15, 5:15] = edema
        labels[2 + shift : 7 + shift, 5:15, 5:15] = core
        nib.save(nib.Nifti1Image(labels, affine), tmp_path / name)
        return tmp_path / name

    return write


def test_json(gliomap, boxes):
    status, out, err = gliomap(
        "score",
        boxes("a.nii", shift=2),
        boxes("b.nii"),
        "--json",
        "--labels",
        "brats2021",
        "--reference-labels",
        "brats2021",
    )
    scores = json.loads(out)
    assert status == 0
    assert {region: found["dice"] for region, found in scores.items()} == pytest.approx(
        {"whole": 0.8, "core": 0.6, "enhancing": 0.6}
    )
    assert scores["whole"]["hd95"] == pytest.approx(4)
    assert scores["whole"]["volume_ml"] == pytest.approx(10)
    assert "a.nii is read as brats2021" in err
    assert "b.nii is read as brats2021" in err


def test_a_region_that_the_reference_cannot_tell(gliomap, boxes):
    files = boxes("a.nii"), boxes("BRATS_HG0001_truth.nii", edema=1, core=2)
    scores = json.loads(gliomap("score", *files, "--json").out)
    assert (scores["core"]["dice"], scores["enhancing"]) == (1, None)
    table = [line.split() for line in gliomap("score", *files).out.splitlines()]
    assert table[:2] == [["whole", "core", "enhancing"], ["Dice", "1.000", "1.000", "n/a"]]


def test_an_unclear_scheme_names_the_option_that_settles_it(gliomap, refused, boxes):
    unclear, clear = boxes("a.nii", edema=1, core=3), boxes("Brats18_CBICA_AAA_1_seg.nii")
    assert "Use --labels" in refused("score", unclear, clear)
    assert "Use --reference-labels" in refused("score", clear, unclear)
    scores = json.loads(gliomap("score", unclear, clear, "--labels", "decathlon", "--json").out)
    assert [found["dice"] for found in scores.values()] == [1, 1, 1]


def test_a_mask_that_lost_its_affine_is_never_a_silent_zero(gliomap, refused, boxes):
    files = boxes("lost.nii", affine=np.eye(4)), boxes("Brats18_CBICA_AAA_1_seg.nii")
    message = refused("score", *files)
    assert "lost.nii" in message
    assert "--take-grid" in message
    assert json.loads(gliomap("score", *files, "--take-grid", "--json").out)["whole"]["dice"] == 1


def test_a_missing_file(refused, boxes, tmp_path):
    reference = boxes("Brats18_CBICA_AAA_1_seg.nii")
    assert "gone.nii does not exist" in refused("score", tmp_path / "gone.nii", reference)
