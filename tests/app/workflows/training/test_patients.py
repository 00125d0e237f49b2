import numpy as np
import pytest

from gliomap.app.workflows.patient_keys import compile_pattern
from gliomap.app.workflows.training.patients import (
    number_patients,
    patient_keys,
    thumbnail,
)
from gliomap.core import Case, InputError
from gliomap.core.case import Exam


def numbers(*paths, pattern=None, tags=None):
    tags = tags or [None] * len(paths)
    compiled = compile_pattern(pattern) if pattern else None
    marks = [
        patient_keys(Case(path.split("/")[-1], None, exam=Exam(patient_id=tag)), path, compiled)
        for path, tag in zip(paths, tags, strict=True)
    ]
    return number_patients(marks, list(np.eye(len(paths))))


@pytest.mark.parametrize(
    "paths",
    [
        ("BraTS-GLI-00000-000", "BraTS-GLI-00000-001", "BraTS-GLI-00001-000"),
        ("BraTS-GLI-00005-100", "2021/BraTS2021_00005", "BraTS-MEN-00005-000"),
        ("Brats17_CBICA_AAB_1", "BraTS19_CBICA_AAB_1", "Brats18_CBICA_AAG_1"),
        ("sub-01/ses-1/anat", "sub-01/ses-2/anat", "sub-010/ses-1/anat"),
        ("UPENN-GBM-00001_11", "UPENN-GBM-00001_21", "UPENN-GBM-00002_11"),
    ],
)
def test_names_tell_a_patients_exams(paths):
    assert numbers(*paths) == [0, 0, 1]


def test_tags_and_a_pattern_tell_them_too_and_add_up():
    paths = ("a/1", "a/2", "b/1", "c/1")
    assert numbers(*paths) == [0, 1, 2, 3]
    assert numbers(*paths, pattern="^[^/]+") == [0, 0, 1, 2]
    assert numbers(*paths, pattern="^(.)/.", tags=[None, "x", None, "x"]) == [0, 0, 1, 0]
    with pytest.raises(InputError, match="does not match"):
        numbers(*paths, pattern="z")
    with pytest.raises(InputError, match="no regular expression"):
        compile_pattern("(")


def test_the_same_scan_under_another_name_is_one_patient():
    one, other = np.random.default_rng(0).normal(size=(2, 24, 36, 30))
    pictures = [thumbnail(scan) for scan in (one, other, 1.1 * one + 0.1 * other)]
    assert number_patients([set(), set(), set()], pictures) == [0, 1, 0]
