"""What may stand for a case, or for its labels."""

import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest

from gliomap.core import InputError, load_case, load_labels, measure, save_labels, score
from gliomap.sample_data import synthetic_case, synthetic_series
from gliomap.segmentation import Segmentation, follow, prepare_case, segment


@pytest.fixture(scope="module")
def case():
    return synthetic_case(spacing=4.0)


def images_of(case):
    grid = case.scan.geometry
    return {name: nib.Nifti1Image(one, grid.affine) for name, one in case.scan.images.items()}


def test_a_path_and_images_are_segmented_as_their_case(case, tmp_path):
    images = images_of(case)
    for name, image in images.items():
        image.set_sform(image.affine, "mni")
        nib.save(image, tmp_path / f"{name}.nii")
    expected = segment(load_case(tmp_path))
    # A reference whose numbering is in doubt does not keep a case from being segmented.
    doubtful = nib.Nifti1Image(case.reference.tissues, image.affine)
    for given in (tmp_path, {**images, "reference": doubtful}):
        result = segment(given)
        assert isinstance(result, Segmentation)
        np.testing.assert_array_equal(result.labels.tissues, expected.labels.tissues)
        np.testing.assert_array_equal(result.confidence, expected.confidence)
        assert result.labels.to_nibabel().header["sform_code"] == 4
    assert list(prepare_case(images).scan.images) == list(images)
    assert score(result, expected) == score(result.labels, expected.labels)
    assert measure(result) == measure(result.labels)
    save_labels(result, tmp_path / "labels.nii")
    assert load_labels(tmp_path / "labels.nii").record.method == "asc"

    other = segment(synthetic_case(1, spacing=4.0))
    with pytest.raises(InputError, match=r"different exams.*`other_exam=True`"):
        score(other, tmp_path / "labels.nii")
    assert score(other, tmp_path / "labels.nii", other_exam=True) == score(other, result)


def test_follow_takes_images():
    cases = synthetic_series(spacing=4.0, exams=2)
    outlines = [case.reference.to_sitk("brats2023") for case in cases]
    followed = follow([images_of(case) for case in cases], outlines).exams
    for exam, case in zip(followed, cases, strict=True):
        np.testing.assert_array_equal(exam.exam.labels.tissues, case.reference.tissues)
    assert followed[1].response.category == "PR"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda case: segment(None), "`case` is None. Give a Case"),
        (lambda case: segment(images_of(case)["T1"]), "single image.*flair"),
        (lambda case: segment({"dwi": 1}), "'dwi'.*t1, t1c, t2, flair"),
        (lambda case: segment({"t1": 1, "T1": 1}), "at most once"),
        (lambda case: follow(case), "`cases` is of the type Case. Give a list"),
        (lambda case: follow([case, 5]), r"`cases\[1\]` is of the type int"),
        (lambda case: follow([case], [case]), r"`segmentations\[0\]`.*Give a LabelMap"),
        (lambda case: score(case.reference, None), "`reference` is None. Give a LabelMap"),
        (lambda case: score(case.reference.tissues, case.reference), "`prediction` is an array"),
        (lambda case: measure(case.reference, case), "measure_in_scan"),
        (lambda case: load_case(images_of(case)), "Case.from_images"),
        (lambda case: load_labels(case.reference.tissues), "LabelMap.from_scheme"),
        (lambda case: case.reference.to_nibabel(case), "`scheme` is of the type Case"),
        (lambda case: case.reference.to_sitk(None, case, on="DWI"), "T1, T1c, T2, FLAIR"),
    ],
)
def test_a_wrong_argument_is_told_what_is_wanted(call, message, case):
    with pytest.raises(InputError, match=message):
        call(case)


def test_arrays_need_none_of_the_large_libraries():
    script = """
import sys, numpy as np
from gliomap.core import Case, measure, score
from gliomap.segmentation import segment
cube = np.arange(64).reshape(4, 4, 4)
case = Case.from_images(t2=cube, reference=cube > 60, affine=np.eye(4))
repr((case, score(case.reference, case.reference), measure(case.reference)))
print(*{"nibabel", "SimpleITK", "pandas", "matplotlib", "gliomap.app"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
