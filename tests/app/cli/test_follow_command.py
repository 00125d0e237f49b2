"""`gliomap follow` on the phantom patient, whose history is PR, PR and PD."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from gliomap import segmentation
from gliomap.app.reports.follow_up.follow_up_record import follow_up_record
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import write_workspace
from gliomap.core import Modality, Progress, Tissue, load_case, measure, save_image, save_labels
from gliomap.core.geometry.volume import Volume
from gliomap.core.metrics.diameters import Line
from gliomap.core.metrics.response.terms import Basis, Category, Steroids
from gliomap.sample_data import synthetic_series
from gliomap.sample_data.dicom import write_dicom_series


@pytest.fixture(scope="module")
def series():
    first, second, _, last = synthetic_series(spacing=3.0)
    return first, second, last


@pytest.fixture(scope="module")
def dated(series, tmp_path_factory):
    """Three exams' folders, which are named by their dates."""
    patient = tmp_path_factory.mktemp("anna")
    for case in series:
        (folder := patient / str(case.exam.date)).mkdir()
        for modality in (Modality.T1C, Modality.FLAIR):
            save_image(case.scan.images[modality], case.scan.geometry, folder / f"{modality}.nii")
        save_labels(case.reference, folder / "seg.nii", as_reference=True)
    return sorted(patient.iterdir())


@pytest.fixture
def undated(dated, tmp_path):
    return [
        shutil.copytree(folder, tmp_path / name) for folder, name in zip(dated, "ab", strict=False)
    ]


@pytest.fixture
def follow(gliomap):
    def run(*words):
        status, out, _ = gliomap("follow", *words, "--json")
        assert status == 0
        return json.loads(out)

    return run


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(segmentation, "follow", lambda *_, **__: pytest.fail("The work began."))


def each(flag, *values):
    return [word for value in values for word in (flag, value)]


def column(record, name):
    return [exam[name] for exam in record["exams"]]


def test_exams_go_by_date_and_their_files_with_them(gliomap, follow, dated):
    given = dated[2], dated[0], dated[1]
    record = follow(*given, *each("--segmentation", *(one / "seg.nii" for one in given)))
    assert column(record, "response") == [None, "PR", "PD"]
    assert column(record, "new_lesions") == [0, 0, 1]
    assert (column(record, "given_as"), column(record, "days")) == ([2, 3, 1], [0, 84, 252])
    alone = gliomap("measure", dated[0], "--segmentation", dated[0] / "seg.nii", "--json")
    for name in ("volumes_ml", "product_sum_mm2"):
        assert record["exams"][0][name] == json.loads(alone.out)[name]


def test_a_patients_folder_gives_tables_and_files(gliomap, dated, tmp_path):
    outputs = each("-o", tmp_path / "a.json", tmp_path / "a.pdf")
    status, out, _ = gliomap("follow", dated[0].parent, "--references", *outputs)
    assert status == 0
    rows = [line.split() for line in out.splitlines()[3:6]]
    assert [(row[1], row[-1][:2]) for row in rows] == [("0", "ba"), ("84", "PR"), ("252", "PD")]
    assert "Lesion 2: enhancing, left" in out
    assert column(json.loads((tmp_path / "a.json").read_text()), "response") == [None, "PR", "PD"]
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_undated_exams_go_as_given(follow, undated):
    record = follow(*undated[::-1], "--references")
    assert (column(record, "case"), column(record, "response")) == (["b", "a"], [None, "PD"])


def test_what_the_reader_knows_reaches_the_rules(follow, undated):
    record = follow(
        *(*undated[::-1], "--references", "--identify", "--basis", "volume", "--target", "1"),
        *("--radiotherapy-end", "2020-12-22", "--baseline", "2", "--disease", "mixed"),
        *each("--date", "2021-02-01", "2021-01-01"),
        *each("--steroids", "increased", "-"),
        *each("--clinical", "worse", "stable"),
    )
    assert column(record, "date") == ["2021-01-01", "2021-02-01"]
    assert column(record, "steroids") == [None, "increased"]
    assert column(record, "response") == [None, "PD"]
    expected = {"basis": "volume", "disease": "mixed", "targets": [1], "radiotherapy_end_days": -10}
    assert record.items() > expected.items()
    assert column(follow(*undated, "--references", "--baseline", "2"), "response") == [None, None]


def test_one_exam_is_segmented_and_the_labels_are_saved(follow, dated, tmp_path, voxels):
    files = each("--segmentation", "-", dated[0] / "seg.nii")
    record = follow(dated[1], dated[0], *files, "--save-labels", tmp_path / "labels")
    assert column(record, "method") == [None, "asc"]
    saved = [voxels(tmp_path / "labels" / f"exam-{number}.nii.gz") for number in (1, 2)]
    assert np.array_equal(saved[0], voxels(dated[0] / "seg.nii"))
    whole_ml = [np.count_nonzero(one) * 0.027 for one in saved]
    assert whole_ml == pytest.approx([one["whole"] for one in column(record, "volumes_ml")])


def test_different_patients_are_refused_and_dicom_stays_private(gliomap, refused, series, tmp_path):
    for case, name in zip(series, ("Quarles", "Yarrow"), strict=False):
        volume = Volume(case.scan.images[Modality.T1C], case.scan.geometry)
        folder = tmp_path / "both" / name
        write_dicom_series(volume, folder, description="T1 POST GAD", patient_id=name)
        save_labels(case.reference, folder / "seg.nii", as_reference=True)
    folders = sorted((tmp_path / "both").iterdir())
    for given in (folders, [tmp_path / "both"]):
        message = refused("follow", *given)
        assert "different patients" in message
        assert "--same-patient" in message
    status, out, _ = gliomap("follow", *folders, "--references", "--same-patient")
    assert status == 0
    assert "Check this" in out
    assert not any(secret in out for secret in ("Quarles", "Yarrow", "2000-01-01"))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--segmentation", "a/seg.nii"], "2 exams but 1 of --segmentation"),
        (each("--segmentation", "-", "absent.nii"), "absent.nii does not exist"),
        (["--baseline", "3"], "from 1 to 2"),
        (["-o", "a.txt"], ".pdf, .csv or .json"),
        (["-o", "mine.csv"], "--overwrite"),
        (["-o", "absent/a.pdf"], "does not exist"),
        (["--save-labels", "mine.csv"], "Give a folder"),
    ],
)
def test_bad_input_is_refused_before_the_work(
    refused, undated, no_work, tmp_path, monkeypatch, words, expected
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    assert expected in refused("follow", *undated, *words)


def test_one_exam_and_a_target_that_is_not_there_are_refused(refused, undated):
    assert "only one exam" in refused("follow", undated[0])
    assert "Lesion 9 cannot" in refused("follow", *undated, "--references", "--target", "9")


@pytest.mark.parametrize("words", [["--date", "04/03/2021"], ["--steroids", "some"]])
def test_values_that_cannot_be_read(gliomap, words):
    status, _, err = gliomap("follow", "a", "b", *words)
    assert status == 2
    assert f"{words[1]!r} is no" in err


def test_a_workspace_brings_its_outline_and_its_diameters(follow, dated, series, tmp_path):
    state, opened = ViewerState(), OpenCase.from_case(load_case(dated[0]))
    state.open(opened)
    found = measure(series[0].reference).lesions[0].diameters
    shorter = replace(found, long=Line(found.long.start, found.long.middle))
    layer = opened.reference.copy_to_edit("Corrected")
    layer.labels.tissues[layer.labels.tissues == Tissue.EDEMA] = 0
    layer.diameters = (shorter,)
    state.segmentations.layers += (layer,)
    state.segmentations.shown = layer
    write_workspace(Workspace.of(state), tmp_path / "first.gliomap")
    first, second = follow(dated[1], tmp_path / "first.gliomap", "--references")["exams"]
    assert (first["given_as"], first["volumes_ml"]["edema"], second["days"]) == (2, 0, 84)
    assert first["product_sum_mm2"] == pytest.approx(found.product_mm2 / 2, rel=0.01)
    twice = follow(tmp_path / "first.gliomap", tmp_path / "first.gliomap")
    assert column(twice, "product_sum_mm2") == [first["product_sum_mm2"]] * 2


@pytest.fixture
def timeline(undated, tmp_path):
    """A workspace of two undated exams, and what the viewer makes of it.

    Its keys are not its exams' places. The reader has renumbered the lesion, and confirmed PR.
    """
    cases = [load_case(folder) for folder in undated]
    first = segmentation.follow(cases, [case.reference for case in cases])
    state, works = ViewerState(), []
    for key, one in zip((7, 3), first.exams, strict=True):
        work = ExamWork.of(OpenCase.from_case(cases[one.exam.key]))
        works.append(replace(work, key=key, motion=one.exam.motion, shown=work.layers[0]))
    chosen = dict.fromkeys(("confirmed", "proposed_when_confirmed"), Category.PARTIAL_RESPONSE)
    visit = replace(works[1].visit, steroids=Steroids.STABLE, **chosen)
    state.timeline.reset([works[0], replace(works[1], visit=visit, doubts=("it is in doubt",))])
    numbers = tuple(replace(one, exam=7, number=5) for one in first.numbers if one.exam == 0)
    state.timeline.course = segmentation.Course(7, None, None, (5,), Basis.VOLUME, numbers[:1])
    write_workspace(Workspace.of(state), path := tmp_path / "anna.gliomap")
    return path, follow_up_record(state.timeline.follow_up_job()(Progress()))


def test_a_workspace_brings_its_whole_timeline(follow, timeline):
    path, in_viewer = timeline
    record = follow(path)
    assert (record["targets"], column(record, "confirmed")) == ([5], [None, "PR"])
    for exam, given_as in zip(in_viewer["exams"], (1, 2), strict=True):
        exam["given_as"] = given_as
    assert record == json.loads(json.dumps(in_viewer))


def test_exams_and_options_add_to_a_workspaces_timeline(follow, timeline, dated):
    words = dated[2], timeline[0], "--references", "--basis", "products"
    record = follow(*words, *each("--date", "-", "2000-01-03", "2000-03-27"))
    assert (record["basis"], record["baseline"], record["targets"]) == ("products", 1, [5])
    assert (column(record, "given_as"), column(record, "confirmed")[1]) == ([2, 3, 1], "PR")
    assert (column(record, "response"), column(record, "new_lesions")[2]) == ([None, "PR", "PD"], 1)
    assert column(record, "steroids") == [None, "stable", None]


def test_a_timeline_is_not_followed_without_one_of_its_exams(refused, timeline, undated):
    shutil.rmtree(undated[0])
    assert "locate or remove the exam" in refused("follow", timeline[0])
