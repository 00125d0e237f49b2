"""Exams' dates, and which exams are one patient's, on trees whose answers are plain to see."""

import json
import random
import shutil
from datetime import date, timedelta

import nibabel as nib
import numpy as np
import pytest

from gliomap.core import Geometry, exam_date, find_cases, group_by_patient, load_case
from gliomap.core.geometry.volume import Volume
from gliomap.core.io.discovery.patient_groups import count_patients, in_time_order
from gliomap.sample_data.dicom import write_dicom_series

VOXELS = np.arange(64, dtype=np.int16).reshape(4, 4, 4)
SESSION = "sub-01/ses-a"
IMAGE = f"{SESSION}/anat/sub-01_ses-a_FLAIR"


@pytest.fixture
def tree(tmp_path):
    """Makes an image for each name, in a folder of that name unless it has a role."""
    top = tmp_path / "top"

    def make(*names, texts=None):
        for name in names:
            path = top / (f"{name}.nii" if name.lower().endswith("flair") else f"{name}/flair.nii")
            path.parent.mkdir(parents=True, exist_ok=True)
            nib.save(nib.Nifti1Image(VOXELS, np.eye(4)), path)
        for name, text in (texts or {}).items():
            (top / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return find_cases(top)

    return make


def folders(entries, tmp_path):
    return [entry.folder.relative_to(tmp_path / "top").as_posix() for entry in entries]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("anna/2021-03-04", date(2021, 3, 4)),
        ("anna_2021_03_04_mri", date(2021, 3, 4)),
        ("anna/20210304/nifti", date(2021, 3, 4)),
        ("anna_2021-03-04_flair", date(2021, 3, 4)),
        ("anna_1955-03-02_2021-03-04", date(2021, 3, 4)),
        ("sub-01/ses-19000304/anat/sub-01_ses-19000304_FLAIR", date(1900, 3, 4)),
        ("sub-20210304/anat/sub-20210304_FLAIR", None),
        ("anna_1955-03-02", None),
        ("anna_2001-03-02_2021-03-04", None),
        ("03-04-2021", None),
        ("2021-02-30", None),
        ("1202103045", None),
        ("export-2021-03-04/anna", None),
    ],
)
def test_dates_in_names(tree, name, expected):
    (entry,) = tree(name)
    assert exam_date(entry) == load_case(entry).exam.date == expected


BIDS_SOURCES = {
    "sub-01/sub-01_sessions.tsv": "session_id\tacq_time\nses-b\t1900-01-09\nses-a\t1900-01-01",
    f"{SESSION}/sub-01_ses-a_scans.tsv": "filename\tacq_time\r\ndwi/x.nii\t1900-01-09\r\n"
    "anat/sub-01_ses-a_FLAIR.nii\t1900-01-02T23:59:00Z\r\n",
    f"{IMAGE}.json": json.dumps({"AcquisitionDateTime": "1900-01-03T08:00:00.000"}),
}


@pytest.mark.parametrize("first", range(3))
def test_the_sources_of_bids_in_their_order(tree, tmp_path, first):
    (entry,) = tree(IMAGE, texts=dict(list(BIDS_SOURCES.items())[first:]))
    (zipped,) = find_cases(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "top"))
    assert exam_date(entry) == exam_date(zipped) == date(1900, 1, 1 + first)
    assert not load_case(entry).private


@pytest.mark.parametrize(
    "text", [b"", b"\xff\xfe\0", b"[1]", b"[" * 10**5, b"x" * 2**18, b"session_id\nses-a\tn/a"]
)
def test_damaged_tables_and_sidecars_give_no_date(tree, text):
    (entry,) = tree(IMAGE, texts=dict.fromkeys(BIDS_SOURCES, text))
    assert load_case(entry).exam.date is None


@pytest.mark.parametrize(
    "patients",
    [
        [["a-visit2", "a-visit10"], ["ab-visit1"], ["b-visit1", "b_visit2"]],
        [["p1/baseline", "p1/followup", "p1/followup2"], ["p2/2019-12-01", "p2/2020-01-01"]],
        [["p1/preop", "p1/post-op", "p1/baseline", "p1/2020-01-01"]],
        [["p1/week-000-1", "p1/week-000-2", "p1/week-012", "p1/month6", "p1/week-044"]],
        [["visit1/a", "visit2/a"], ["visit1/b", "visit2/b"]],
        [["BraTS-GLI-00005-100", "BraTS-GLI-00005-101"], ["BraTS-GLI-00006-100"]],
        [["x/sub-1/ses-a/anat", "x/sub-1/ses-b/anat"], ["y/sub-1/ses-a/anat"]],
        [["exam1"], ["exam2"], ["patient1"], ["patient2"], ["tofu1"], ["tofu2"]],
        [["my-sub-set/a"], ["my-sub-set/b"]],
    ],
)
def test_patients_and_their_order(tree, tmp_path, patients):
    names = (name for exams in patients for name in exams)
    entries = tree(*(f"{n}/sub-1_FLAIR" if n.endswith("anat") else n for n in names))
    assert [folders(group, tmp_path) for group in group_by_patient(entries)] == patients


@pytest.mark.parametrize("names", [["a_pre", "a_post"], ["before", "after"], ["a", "a-2", "a-10"]])
def test_the_order_of_exams_that_are_known_to_be_one_patients(tree, tmp_path, names):
    entries = tree(*names)
    assert folders(in_time_order(entries), tmp_path) == names
    assert count_patients(entries) == 0


def test_dates_overrule_names(tree):
    rng = random.Random(0)
    days = {f"ses-{n}": date(2020, 1, 1) + timedelta(rng.randrange(10**4)) for n in range(12)}
    rows = "".join(f"{name}\t{day}\n" for name, day in days.items())
    entries = tree(
        *(f"sub-1/{name}/anat/sub-1_{name}_FLAIR" for name in days),
        texts={"sub-1/sub-1_sessions.tsv": f"session_id\tacq_time\n{rows}"},
    )
    (group,) = group_by_patient(rng.sample(entries, len(entries)))
    assert [entry.folder.parent.name for entry in group] == sorted(days, key=days.get)


def test_dicom_goes_by_its_tags_and_not_by_a_placeholder(tmp_path):
    for folder, patient, day in [
        ("a-visit1", "7", "20210501"),
        ("a-visit2", "8", "20210601"),
        ("b", "7", "20200101"),
        ("c", "ANONYMOUS", "20200101"),
        ("d", "ANONYMOUS", "20200202"),
    ]:
        write_dicom_series(
            Volume(VOXELS, Geometry(VOXELS.shape, np.eye(4))),
            tmp_path / "top" / folder,
            description="FLAIR",
            patient_name="Anonymous",
            patient_id=patient,
            study=folder,
            tags={"StudyDate": day},
        )
    entries = find_cases(tmp_path / "top")
    groups = group_by_patient(entries)
    assert [folders(g, tmp_path) for g in groups] == [["b", "a-visit1"], ["a-visit2"], ["c"], ["d"]]
    assert list(map(exam_date, groups[0])) == [date(2020, 1, 1), date(2021, 5, 1)]
    assert count_patients(entries) == 2
    assert "2021" not in repr(entries[0].study)
