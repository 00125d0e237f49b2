import json
import os
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from filelock import FileLock

from gliomap.app.workflows import batch
from gliomap.app.workflows.batch import case_task, results_table, run_batch
from gliomap.app.workflows.plan import Plan, plan_runs
from gliomap.core import Cancelled, InputError, OverwriteNeeded, Progress, find_cases
from gliomap.segmentation.result import Segmentation

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """The cases that were segmented, by a method that shifts the reference by its seed."""
    segmented = []

    def segment(case, method, progress, seed=0, **_):
        segmented.append(case.id)
        tissues = np.roll(case.reference.tissues, seed, axis=0)
        return Segmentation(replace(case.reference, tissues=tissues), tissues, ("odd",), ("note",))

    monkeypatch.setattr(case_task, "segment", segment)
    monkeypatch.setattr(case_task, "prepare_case", lambda case, **_: case)
    monkeypatch.setattr(batch, "write_report", lambda *_: None)
    return segmented


@pytest.fixture
def plan(out):
    return Plan(out, plan_runs(["mine=asc"]))


def change_one_voxel(path):
    """The file keeps its dates."""
    image, status = nib.load(path), path.stat()
    voxels = np.asarray(image.dataobj).copy()
    voxels[20, 20, 20] += 2
    nib.save(nib.Nifti1Image(voxels, image.affine, image.header), path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_resumed_batch_gives_what_an_unbroken_one_does(case, out, calls, voxels):
    run_batch(case, Plan(out, plan_runs(["asc"])))
    both = plan_runs(["asc:seed=0,2"])
    resumed = run_batch(case, Plan(out, both))
    assert ([outcome.reused for outcome in resumed], len(calls)) == ([True, False], 2)
    unbroken = run_batch(case, Plan(out / "again", both))
    for one, other in zip(resumed, unbroken, strict=True):
        assert replace(one, seconds=other.seconds, reused=False) == other
    first, second = (voxels(out / run.name / "case.nii.gz") > 0 for run in both)
    dice = 2 * (first & second).sum() / (first.sum() + second.sum())
    assert resumed[1].agreement["asc"]["whole"] == pytest.approx(dice)


@pytest.mark.parametrize("file", ["case/t2", "case/seg"])
def test_a_changed_file_is_noticed(case, plan, calls, tmp_path, file):
    run_batch(case, plan)
    change_one_voxel(tmp_path / f"{file}.nii.gz")
    assert [run_batch(case, plan)[0].reused for _ in range(2)] == [False, True]


def test_a_corrected_result_stays_and_is_copied_if_it_is_to_be_replaced(case, plan, calls):
    (first,) = run_batch(case, plan)
    result = plan.output / "mine" / "case.nii.gz"
    change_one_voxel(result)
    corrected = result.read_bytes()
    for runs in (plan.runs, plan_runs(["mine=asc:seed=1"]), plan.runs):
        (outcome,) = run_batch(case, replace(plan, runs=runs))
        assert isinstance(outcome.error, OverwriteNeeded)
        assert result.read_bytes() == corrected
    assert outcome.scores == first.scores
    (outcome,) = run_batch(case, replace(plan, overwrite=True))
    (copy,) = plan.state.rglob("*.nii.gz")
    assert copy.read_bytes() == corrected != result.read_bytes()
    assert copy.name in " ".join(outcome.notes)


def test_other_settings_a_model_or_a_version_are_noticed(case, plan, tmp_path, monkeypatch):
    def is_reused(method="asc", **changes):
        changed = replace(plan, runs=plan_runs([f"mine={method}"]), **changes)
        (outcome,) = run_batch(case, changed)
        assert outcome.error is None
        return outcome.reused

    assert [is_reused(), is_reused(), is_reused("asc:seed=1")] == [False, True, False]
    assert not is_reused("asc:seed=1", scheme="brats2023")
    monkeypatch.setattr(batch, "check_models", lambda _: [])
    monkeypatch.setattr(case_task, "mark_training_case", lambda outcome, *_: outcome)
    model = tmp_path / "model"
    forest = f"forest:model={model}"
    for content in (b"one", b"two"):
        model.write_bytes(content)
        assert [is_reused(forest), is_reused(forest)] == [False, True]
    for module in (batch, case_task):
        monkeypatch.setattr(module, "code_fingerprint", lambda: "later")
    assert not is_reused(forest)


def test_a_damaged_record_or_a_lost_result_is_made_anew(case, plan):
    run_batch(case, plan)
    (record,) = plan.state.rglob("case.json")
    forged = json.dumps(json.loads(record.read_text()) | {"seconds": 0})
    for content in (forged, forged[:50], "", "[1]", "null", "[" * 100_000):
        record.write_text(content)
        (outcome,) = run_batch(case, plan)
        assert (outcome.reused, outcome.error) == (False, None)
    (plan.output / "mine" / "case.nii.gz").unlink()
    assert not run_batch(case, plan)[0].reused


def test_a_changed_prediction_is_scored_anew(case, predict, out):
    path = predict("case")
    plan = Plan(out, plan_runs([], {}, [path.parent]))
    assert [run_batch(case, plan)[0].reused for _ in range(2)] == [False, True]
    change_one_voxel(path)
    assert run_batch(case, plan)[0].scores["whole"].dice < 1


def test_a_case_that_now_fails_does_not_keep_its_scores(case, plan, rows):
    run_batch(case, plan)
    (case / "t1.nii.gz").write_bytes(b"")
    run_batch(case, plan)
    (row,) = rows(plan.output)
    assert (row["status"], row["whole_dice"]) == ("error", "")
    assert "left from an earlier batch" in row["notes"]


def test_cancelling_keeps_the_finished_rows_and_a_fuller_table(make_case, cohort, plan, rows):
    def stop_after(count):
        progress = Progress()
        with pytest.raises(Cancelled):
            run_batch(
                find_cases(cohort),
                plan,
                progress=progress,
                on_case=lambda _, done, total: done == count and progress.cancel(),
            )
        return [row["case"] for row in rows(plan.output)]

    for name in "abc":
        make_case(f"cohort/{name}")
    assert stop_after(2) == stop_after(1) == ["a", "b"]


def test_the_table_costs_linear_work(case, plan, monkeypatch):
    written = []
    monkeypatch.setattr(
        results_table, "write_table", lambda outcomes, _, overwrite: written.append(len(outcomes))
    )
    (entry,) = find_cases(case)
    run_batch([replace(entry, id=str(n), problem="bad") for n in range(400)], plan)
    assert written[-1] == 400
    assert sum(written) < 12 * 400


def test_two_batches_cannot_share_a_folder(case, plan):
    with FileLock(plan.state / "lock"), pytest.raises(InputError, match="Another batch"):
        run_batch(case, plan)


def test_a_full_disk_leaves_the_earlier_files_whole(case, plan, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in plan.output.rglob("*") if path.is_file()}

    def full(_):
        raise OSError(28, "No space left on device")

    run_batch(case, plan)
    before = files()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        run_batch(case, replace(plan, runs=plan_runs(["mine=asc:seed=1"])))
    assert files() == before


def test_another_word_on_surgery_reaches_the_method_and_is_run_anew(
    gliomap, case, out, monkeypatch
):
    told, segment = [], case_task.segment

    def listen(case, *arguments, **settings):
        told.append(case.scan.after_surgery)
        return segment(case, *arguments, **settings)

    monkeypatch.setattr(case_task, "segment", listen)
    for options in ([], ["--after-surgery"], ["--after-surgery"], ["--no-after-surgery"]):
        assert gliomap("batch", case, "-o", out, *options).status == 0
    assert told == [None, True, False]
