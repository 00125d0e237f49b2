"""`gliomap batch --follow` on two phantom patients. Anna's history is PR and PD, and Ben's PR."""

import gc
import json
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest

from gliomap.app.workflows.batch import case_task, run_batch
from gliomap.app.workflows.batch.following import patient_task
from gliomap.app.workflows.batch.workers.worker_pool import WorkerDied
from gliomap.app.workflows.plan import Plan, plan_runs
from gliomap.core import Cancelled, Modality, Progress, Tissue, load_labels, save_image, save_labels
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data import synthetic_series
from gliomap.sample_data.dicom import write_dicom_series
from gliomap.segmentation.result import Segmentation

pytestmark = pytest.mark.usefixtures("in_process")
SEQUENCES = Modality.T1C, Modality.FLAIR
TABLE = "follow_up.csv"


@pytest.fixture(scope="module")
def series():
    first, second, _, last = synthetic_series(spacing=4.0)
    return {"anna": [first, second, last], "ben": synthetic_series(1, spacing=4.0, exams=2)}


@pytest.fixture
def cohort(series, tmp_path):
    for patient, cases in series.items():
        for number, case in enumerate(cases, 1):
            (folder := tmp_path / "cohort" / f"{patient}-visit{number}").mkdir(parents=True)
            for name in SEQUENCES:
                save_image(case.scan.images[name], case.scan.geometry, folder / f"{name}.nii")
            save_labels(case.reference, folder / "seg.nii", as_reference=True)
    return tmp_path / "cohort"


@pytest.fixture
def segmented(monkeypatch):
    """The cases that were segmented, by a method that returns the reference."""
    cases = []

    def segment(case, *_, **__):
        cases.append(case.id)
        return Segmentation(case.reference, case.reference.tissues)

    monkeypatch.setattr(case_task, "segment", segment)
    return cases


@pytest.fixture
def followed(monkeypatch, segmented):
    """The exams of each patient who was followed, whose outlines are left as they are."""
    calls = []
    monkeypatch.setattr(patient_task, "outline_together", lambda e: calls.append(e) or e)
    return calls


@pytest.fixture
def visits(tmp_path):
    def write(*lines):
        (path := tmp_path / "visits.csv").write_text("\n".join(lines))
        return path

    return write


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_it_finds_what_following_the_patient_alone_does(gliomap, cohort, out, rows):
    for folder in cohort.glob("anna*"):
        shutil.rmtree(folder)
    # A mask loses the tissues, which following still needs.
    assert gliomap("batch", cohort, "-o", out, "--follow", "--labels", "1=whole").status == 0
    alone = json.loads(gliomap("follow", cohort, "--json").out)["exams"]
    for row, exam in zip(rows(out, TABLE), alone, strict=True):
        assert (row["patient"], row["case"]) == ("ben", exam["case"])
        assert (row["response"] or None, row["rule"] or None) == (exam["response"], exam["rule"])
        assert row["authorship"] == exam["authorship"]
        for region in ("whole", "enhancing"):
            assert float(row[f"{region}_ml"]) == exam["volumes_ml"][region] > 0


def test_dates_and_treatment_come_from_the_visits(gliomap, cohort, out, rows, visits, followed):
    table = visits(
        "Case;Date;Steroids;End of radiotherapy",
        "anna-visit1;2021-01-01;none;2020-12-01",
        "anna-visit2;2021/3/2;;",
        "anna-visit3;20210601;;",
        "ben-visit2;;Increased;",
        "carl;2021-01-01;;",
    )
    status, printed, notes = gliomap("batch", cohort, "-o", out, "--visits", table)
    assert status == 0
    names = "patient", "days", "response", "new_lesions", "best_response", "days_to_progression"
    assert cells(rows(out, TABLE), *names) == [
        ("anna", "0", "", "0", "PR", "151"),
        ("anna", "60", "PR", "0", "PR", "151"),
        ("anna", "151", "PD", "1", "PR", "151"),
        ("ben", "", "", "0", "SD", ""),
        ("ben", "", "SD", "0", "SD", ""),
    ]
    assert rows(out, TABLE)[0]["radiotherapy_end_days"] == "-31"
    assert printed.splitlines()[-1].split()[:7] == ["asc", "0", "1", "0", "1", "0", "0"]
    assert "visits.csv, line 6" in notes
    assert "Waterfall plot" in (out / "report.html").read_text()
    assert "2021" not in (out / TABLE).read_text().partition("gliomap:")[0]


def test_only_what_has_changed_is_done_again(cohort, out, rows, visits, segmented, followed):
    plan, progress = Plan(out, plan_runs(["asc"]), follow=True), Progress()
    with pytest.raises(Cancelled):
        run_batch(cohort, plan, progress=progress, on_patient=lambda *_: progress.cancel())
    run_batch(cohort, plan)
    assert [len(exams) for exams in followed] == [3, 2]
    assert not any(exam.keep_labels for exams in followed for exam in exams)

    plan = replace(plan, visit_table=visits("case,baseline", "anna-visit2,yes"))
    run_batch(cohort, plan)
    assert [row["response"] for row in rows(out, TABLE)] == ["", "", "PD", "", "PR"]

    labels = load_labels(path := out / "asc/ben-visit2.nii.gz")
    erased = replace(labels, tissues=np.zeros_like(labels.tissues))
    save_labels(erased, path, edited=True, overwrite=True)
    notes = []
    run_batch(cohort, Plan(out, plan.runs), on_note=notes.append)
    assert any("1 patient(s) from an earlier batch is out of date" in note for note in notes)
    assert "<title>anna:" in (page := plan.report.read_text())
    assert "<title>ben:" not in page
    run_batch(cohort, plan)
    assert rows(out, TABLE)[-1]["response"] == "CR"
    assert [exam.keep_labels for exam in followed[-1]] == [False, True]
    assert [len(exams) for exams in followed] == [3, 2, 3, 2]
    assert len(segmented) == 5


def test_a_patient_fails_alone(gliomap, cohort, out, rows, followed):
    (cohort / "anna-visit2/T1c.nii").write_bytes(b"broken")
    for number, source in enumerate(("anna-visit1", "ben-visit1"), 1):
        shutil.copytree(cohort / source, cohort / f"mixed-visit{number}")
    status, _, notes = gliomap("batch", cohort, "-o", out, "--follow")
    errors = dict(cells(rows(out, TABLE), "patient", "error"))
    assert (status, errors["ben"]) == (2, "")
    assert errors["anna"].startswith("The exam anna-visit2 failed")
    assert "different patients" in errors["mixed"]
    assert "--same-patient" in notes
    assert len(rows(out, TABLE)) == 7
    assert "2 patients could not be followed" in (out / "report.html").read_text()
    gliomap("batch", cohort, "-o", out, "--same-patient")
    assert "does not match" in rows(out, TABLE)[-1]["doubts"]


def test_a_dead_worker_costs_one_patient(gliomap, cohort, out, rows, followed, monkeypatch):
    call, tried = patient_task.PatientTask.__call__, []

    def die(task):
        tried.append(task.name)
        if task.name == "anna" or tried.count("ben") == 1:
            raise WorkerDied
        return call(task)

    monkeypatch.setattr(patient_task.PatientTask, "__call__", die)
    status, _, notes = gliomap("batch", cohort, "-o", out, "--follow")
    assert (status, tried) == (2, ["anna", "anna", "ben", "ben"])
    assert "1 of 2 patients could not be followed" in notes
    assert [row["status"] for row in rows(out, TABLE)] == ["error"] * 3 + ["ok"] * 2


def test_predictions_and_references_stay_as_they_are(gliomap, series, cohort, out, rows, followed):
    (tool := cohort.parent / "tool").mkdir()
    for number, case in enumerate(series["ben"], 1):
        save_labels(case.reference, tool / f"ben-visit{number}.nii.gz")
    options = "--predictions", tool, "--follow-references", "--basis", "volume"
    gliomap("batch", cohort, "-o", out, *options)
    found = {(row["patient"], row["run"]): row for row in rows(out, TABLE)}
    assert found["anna", "tool"]["status"] == "error"
    assert found["anna", "reference"]["response"] == "PD"
    before, after = ((c.reference.tissues == Tissue.ENHANCING).sum() for c in series["ben"])
    for run in ("tool", "reference"):
        change = float(found["ben", run]["best_change_percent"])
        assert change == pytest.approx(100 * (after / before - 1), abs=0.01)
    assert all(exam.keep_labels for exams in followed for exam in exams)


def test_dicom_patients_are_numbered_and_undated(gliomap, series, out, rows, tmp_path):
    for number, case in enumerate(series["ben"]):
        for name in SEQUENCES:
            write_dicom_series(
                Volume(case.scan.images[name], case.scan.geometry),
                tmp_path / "dicom" / f"Quixote {'ba'[number]}" / name,
                description=name,
                patient_name="Quixote^Ben",
                patient_id="MRN-77",
                study=f"exam {number}",
            )
    (table := tmp_path / "visits.csv").write_text(
        "case,patient,date\nQuixote b,Quixote,1999-01-01\nQuixote a,Quixote,1999-02-01"
    )
    status, *printed = gliomap("batch", tmp_path / "dicom", "-o", out, "--visits", table)
    assert status == 0
    assert cells(rows(out, TABLE), "patient", "case", "days") == [
        ("patient-0001", "case-0002", "0"),
        ("patient-0001", "case-0001", "31"),
    ]
    written = [f"{p} {p.read_text('latin-1')}" for p in out.rglob("*") if p.is_file()]
    for secret in ("quixote", "mrn-77", "1999-0"):
        assert secret not in " ".join([*written, *printed]).lower()


def test_earlier_patients_stay_unless_names_are_hidden(gliomap, cohort, out, rows, followed):
    (second := cohort.parent / "second").mkdir()
    for folder in cohort.glob("anna*"):
        shutil.move(folder, second)
    assert "give --follow" in gliomap("batch", cohort, "-o", out).err
    assert not (out / TABLE).exists()
    gliomap("batch", cohort, "-o", out, "--follow")
    shutil.rmtree(second / "anna-visit3")
    gliomap("batch", second, "-o", out, "--follow")
    assert [row["patient"] for row in rows(out, TABLE)] == ["ben", "ben", "anna", "anna"]
    gliomap("batch", second, "-o", out, "--follow", "--number-cases")
    assert {row["patient"] for row in rows(out, TABLE)} == {"patient-0001"}


def test_no_images_outlive_their_patient(cohort, out, segmented, monkeypatch):
    scans, alive, together = [], [], patient_task.outline_together

    def watch(exams):
        gc.collect()
        alive.extend(scan for scan in scans if scan())
        scans.extend(weakref.ref(exam.case.scan) for exam in exams)
        return together(exams)

    monkeypatch.setattr(patient_task, "outline_together", watch)
    run_batch(cohort, Plan(out, plan_runs(["asc"]), follow=True))
    assert (len(scans), alive) == (5, [])


def test_what_cannot_work_is_refused_first(refused, cohort, out, visits):
    command = "batch", cohort, "-o", out
    assert "line 2" in refused(*command, "--visits", visits("case,date", "ben-visit1,3/4/2021"))
    assert "two exams" in refused("batch", cohort / "ben-visit1", "-o", out, "--follow")
    out.mkdir(parents=True)
    assert "no key" in refused(*command, "--follow", "--key-file", out / TABLE)
    (out / TABLE).write_text("my,own")
    assert "--overwrite" in refused(*command, "--follow")
