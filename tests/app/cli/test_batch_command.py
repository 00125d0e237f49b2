import csv
import os
import signal
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest

from gliomap.segmentation.methods import METHODS


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "today"


@pytest.fixture
def cohort(tmp_path):
    return tmp_path / "cohort"


def rows(out):
    with (out / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_each_case_and_run_gets_labels_and_a_row(gliomap, make_case, cohort, out, voxels):
    reference = voxels(make_case("cohort/a") / "seg.nii.gz") > 0
    (make_case("cohort/site/b") / "seg.nii.gz").unlink()
    methods = list(METHODS)[:2]
    options = [f"--method={method}" for method in methods]
    status, summary, _ = gliomap("batch", cohort, "-o", out, *options, "--seed", 3)
    table = rows(out)
    assert status == 0
    assert [(row["case"], row["run"], row["status"]) for row in table] == [
        (case, f"{method}_seed-3", "ok") for case in "ab" for method in methods
    ]
    for row in table:
        found = voxels(out / row["run"] / f"{row['case']}.nii.gz") > 0
        assert float(row["whole_volume_ml"]) == pytest.approx(found.sum() * 0.027)
        if row["case"] == "a":
            dice = 2 * (found & reference).sum() / (found.sum() + reference.sum())
            assert float(row["whole_dice"]) == pytest.approx(dice, abs=1e-6)
            assert f"{dice:.3f} (n=1)" in summary
        else:
            assert row["whole_dice"] == ""


def test_it_goes_on_after_a_bad_case_alike_with_any_number_of_jobs(gliomap, make_case, cohort, out):
    (make_case("cohort/a") / "t2.nii.gz").write_bytes(b"")
    make_case("cohort/b")
    results = []
    for jobs in (1, 2):
        status, _, err = gliomap("batch", cohort, "-o", out / str(jobs), "--jobs", jobs)
        bad, good = rows(out / str(jobs))
        assert (status, bad["status"], good["status"]) == (2, "error", "ok")
        assert "t2.nii.gz is empty" in bad["error"]
        assert "1 of 2 cases failed" in err
        assert [path.name for path in (out / str(jobs) / "asc").iterdir()] == ["b.nii.gz"]
        results.append(good | {"seconds": ""})
    assert results[0] == results[1]


def test_results_inside_the_cohort_are_not_taken_for_cases(gliomap, make_case, cohort):
    make_case("cohort/patient_t1")
    for _ in range(2):
        assert gliomap("batch", cohort, "-o", cohort).status == 0
    assert [row["case"] for row in rows(cohort)] == ["patient_t1"]


@pytest.mark.parametrize("option", ["--labels", "--reference-labels"])
def test_a_reference_in_an_unclear_scheme(gliomap, make_case, cohort, out, voxels, option):
    path = make_case("cohort/a") / "seg.nii.gz"
    renumbered = np.array([0, 2, 1, 0, 3], np.uint8)[voxels(path)]
    nib.save(nib.Nifti1Image(renumbered, nib.load(path).affine), path)
    assert "Use --reference-labels" in gliomap("batch", cohort, "-o", out).err
    assert gliomap("batch", cohort, "-o", out, option, "decathlon").status == 0
    core_ml = (renumbered > 1).sum() * 0.027
    assert float(rows(out)[0]["core_reference_volume_ml"]) == pytest.approx(core_ml)


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_ends_it_quietly_and_keeps_the_finished_rows(make_case, cohort, out, jobs):
    for number in range(60):
        make_case(f"cohort/{number}")
    command = [sys.executable, "-m", "gliomap.app.cli", "batch", cohort, "-o", out, "--jobs", jobs]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as batch:
        assert batch.stderr.readline().startswith("[1/60]")
        os.killpg(batch.pid, signal.SIGINT)
        assert "Traceback" not in batch.stderr.read()
    assert batch.returncode == 130
    assert 1 <= len(rows(out)) < 60
    assert all((out / "asc" / f"{row['case']}.nii.gz").exists() for row in rows(out))
    assert not list(out.rglob(".*"))


def test_mistakes_are_refused_before_any_work(refused, make_case, cohort, out):
    cohort.mkdir()
    assert "holds no case" in refused("batch", cohort, "-o", out)
    file = make_case("cohort/a") / "t1.nii.gz"
    assert "jobs cannot be 0" in refused("batch", cohort, "-o", out, "--jobs", 0)
    assert "seed cannot be -1" in refused("batch", cohort, "-o", out, "--seed", -1)
    assert f"Cannot make the folder {file}" in refused("batch", cohort, "-o", file)
    assert not out.exists()
