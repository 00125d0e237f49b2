import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from gliomap import segmentation
from gliomap.core import Region, Tissue, load_labels
from gliomap.sample_data import synthetic_case
from gliomap.segmentation.result import Segmentation


@pytest.fixture(scope="module")
def truth():
    return synthetic_case(spacing=3.0, variants="resection").reference


@pytest.fixture
def told(monkeypatch, truth):
    """What a method was told about surgery. Its result has a cavity."""
    answers = []

    def segment(case, *_, **__):
        answers.append(case.scan.after_surgery)
        return Segmentation(replace(truth, geometry=case.scan.geometry), truth.tissues)

    monkeypatch.setattr(segmentation, "segment", segment)
    return answers


def test_the_method_hears_yes_no_or_nothing(gliomap, case, tmp_path, told):
    for options in ([], ["--after-surgery"], ["--no-after-surgery"]):
        assert gliomap("segment", case, "-o", tmp_path / "out.nii", *options).status == 0
    assert told == [None, True, False]


def test_the_users_word_outranks_the_names(gliomap, case, tmp_path, told):
    named = tmp_path / "BraTS-GLI-02000-100"
    named.mkdir()
    shutil.copy(case / "flair.nii.gz", named / f"{named.name}-t2f.nii.gz")
    for options in ([], ["--no-after-surgery"]):
        gliomap("segment", named, "-o", tmp_path / "out.nii", *options)
    assert told == [True, False]


@pytest.mark.usefixtures("told")
@pytest.mark.parametrize(("options", "number"), [([], 0), (["--labels", "brats2024"], 4)])
def test_a_cavity_is_no_tumor_and_outlasts_any_scheme(
    gliomap, case, tmp_path, truth, voxels, options, number
):
    out, figures = tmp_path / "out.nii.gz", tmp_path / "figures.json"
    cavity = truth.tissues == Tissue.CAVITY
    status, printed, notes = gliomap("segment", case, "-o", out, *options)
    assert status == 0
    assert ("no label for the resection cavity" in notes) == (number == 0)
    assert (voxels(out)[cavity] == number).all()
    whole = float(printed.splitlines()[1].split()[1])
    assert whole == pytest.approx(truth.mask(Region.WHOLE).sum() * 0.027, abs=0.051)
    assert np.array_equal(load_labels(out).tissues == Tissue.CAVITY, cavity)
    assert gliomap("measure", out, "-o", figures).status == 0
    measured = json.loads(figures.read_text())["volumes_ml"]["cavity"]
    assert measured == pytest.approx(cavity.sum() * 0.027, abs=0.01)
