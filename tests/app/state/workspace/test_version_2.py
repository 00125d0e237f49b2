"""A whole timeline in a workspace."""

import datetime
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.case.saved_exam import restore_exams
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.unsaved_changes import UnsavedChanges
from gliomap.core import InputError, Modality, Progress, Tissue, Visit, load_case
from gliomap.core.geometry.volume import Geometry, Volume
from gliomap.sample_data.dicom import write_dicom_series
from gliomap.segmentation import Course
from gliomap.segmentation.follow_up.timeline import LesionNumber

BEFORE, NOW = 1, 0  # the keys of the stored exams


@pytest.fixture
def stored(stored_version):
    return stored_version(2)


def content_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))["content"]


def assert_whole(state):
    timeline = state.timeline
    before, now = timeline.exams
    assert [(e.key, e.opened.case.id) for e in timeline.exams] == [(1, "before"), (0, "case")]
    assert before.visit == Visit(datetime.date(2020, 1, 6), "none")
    assert now.visit == Visit(datetime.date(2020, 3, 30), "increased", "worse", "SD", "PD")
    assert [len(before.layers), len(now.layers)] == [2, 3]
    assert [before.shown.name, now.shown.name] == ["earlier, corrected", "mine"]
    assert (before.compared, now.compared) == (before.layers[0], now.opened.reference)
    for exam, ruler_mm in ((before, 7), (now, 5)):
        assert (exam.shown.labels.tissues[3:7, 3:6, 2] == Tissue.ENHANCING).all()
        assert [exam.shown.diameters[0].long.length_mm, exam.rulers[0].length_mm] == [4, ruler_mm]
        assert exam.brain.labels.tissues.sum() == exam.opened.case.scan.brain.sum() == 10 * 8 * 6
    shifts = [e.opened.case.scan.motions[Modality.FLAIR][:3, 3].tolist() for e in timeline.exams]
    assert shifts == [[0, 0, -1], [1, 0, 0]]
    assert before.motion_to(now)[1, 3] == 2
    assert (before.after_surgery, before.manual_moves) == (True, 1)
    assert before.doubts == ("it may be badly aligned",)
    radiotherapy = datetime.date(2019, 12, 2)
    assert replace(timeline.course, numbers=()) == Course(1, radiotherapy, "mixed", (7,), "volume")
    assert set(timeline.course.numbers) == {
        LesionNumber(BEFORE, (4, 8, 6), "enhancing", 7, by_reader=False),
        LesionNumber(NOW, (5, 8, 6), "enhancing", 7),
    }


@pytest.mark.parametrize("saved_again", [False, True])
def test_version_2_opens_whole(stored, reopen, save, saved_again):
    if saved_again:
        save(reopen(stored), stored)
    state = reopen(stored)
    assert_whole(state)
    comparison = state.comparison
    assert (state.timeline.open_key, state.layout.mode) == (BEFORE, "exams")
    assert (comparison.chosen, comparison.against, comparison.subtracting) == ({0, 1}, NOW, True)


@pytest.mark.parametrize("name", ["before", "case"])
def test_a_missing_exam_is_saved_again_as_it_was(stored, reopen, save, name):
    save(reopen(stored), stored)
    exams = content_of(stored)["exams"]
    away = stored.with_name(name).rename(stored.with_name("away"))
    state = reopen(stored)
    assert len(state.timeline.exams) == len(state.timeline.missing) == 1
    save(state, stored)
    assert content_of(stored)["exams"] == exams
    away.rename(stored.with_name(name))
    assert_whole(reopen(stored))


@pytest.mark.parametrize("located", ["archive", "archive/before", "archive/before/x_t2.nii"])
def test_a_missing_exam_is_located_and_that_is_unsaved(stored, reopen, located):
    (stored.parent / "archive").mkdir()
    stored.with_name("before").rename(stored.parent / "archive/before")
    timeline, changes = (state := reopen(stored)).timeline, UnsavedChanges(state)
    changes.note_opened(recovered=False, has_file=True)
    with pytest.raises(InputError, match="other images"):
        restore_exams(timeline.missing, Progress(), stored.with_name("case"))
    for saved, exam in restore_exams(timeline.missing, Progress(), stored.parent / located).items():
        timeline.bring_back(saved, exam)
    assert_whole(state)
    assert changes.unsaved
    assert not timeline.missing


def test_one_exam_that_is_located_leads_to_the_others(stored, reopen):
    (archive := stored.parent / "archive").mkdir()
    for name in ("before", "case"):
        stored.with_name(name).rename(archive / name)
    with pytest.raises(InputError, match="moved"):
        reopen(stored)
    assert_whole(reopen(stored, archive / "case"))


def test_an_added_exam_never_takes_a_missing_ones_key(stored, reopen):
    stored.with_name("before").rename(stored.with_name("away"))
    timeline = reopen(stored).timeline
    assert timeline.add(timeline.open_exam) not in (BEFORE, NOW)


def test_a_missing_baseline_that_is_given_up_leaves_no_choice_behind(stored, reopen):
    stored.with_name("before").rename(stored.with_name("away"))
    timeline = reopen(stored).timeline
    timeline.course = replace(timeline.course, baseline=timeline.missing[0].key)
    timeline.give_up(timeline.missing[0])
    assert timeline.course.baseline is None


def test_a_dicom_date_stays_out_of_the_file_and_typed_ones_survive(tmp_path, reopen, save):
    exams, state = [], ViewerState()
    for key, day in enumerate(("20110203", "20110506", "20110809")):
        volume = Volume(np.indices((8, 8, 6)).sum(0) + key, Geometry((8, 8, 6), np.eye(4)))
        folder = tmp_path / f"Doe {day}"
        write_dicom_series(volume, folder, description="FLAIR", study=day, tags={"StudyDate": day})
        exams.append(replace(ExamWork.of(OpenCase.from_case(load_case(folder))), key=key))
    state.open_timeline(exams)
    state.timeline.set_visit(1, Visit(datetime.date(2012, 1, 1)))
    state.timeline.set_visit(2, Visit(None))
    save(state, path := tmp_path / "work.gliomap")
    text = json.dumps(content_of(path))
    assert not [one for one in ("Doe", "2011-0", "201102", "Phantom") if one in text]
    dates = {exam.key: str(exam.visit.date) for exam in reopen(path).timeline.exams}
    assert dates == {0: "2011-02-03", 1: "2012-01-01", 2: "None"}


CHANGES = {
    "date": lambda t: t.set_visit(NOW, replace(t.exam(NOW).visit, date=datetime.date(2021, 1, 1))),
    "category": lambda t: t.set_visit(NOW, replace(t.exam(NOW).visit, confirmed=None)),
    "course": lambda t: setattr(t, "course", replace(t.course, targets=())),
    "match": lambda t: setattr(t, "course", replace(t.course, numbers=())),
    "shown layer": lambda t: t.put(replace(t.exam(NOW), shown=t.exam(NOW).layers[1])),
    "another exam's ruler": lambda t: t.put(replace(t.exam(NOW), rulers=())),
    "removal": lambda t: t.remove(NOW),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_unsaved_work_and_going_to_a_date_is_not(stored, reopen, change):
    changes = UnsavedChanges(state := reopen(stored))
    changes.note_opened(recovered=False, has_file=True)
    state.go_to_exam(NOW)
    assert not changes.unsaved
    state.go_to_exam(BEFORE)
    CHANGES[change](state.timeline)
    assert changes.unsaved


DAMAGES = {
    "no exam": lambda content: content.update(exams=[]),
    "too many": lambda content: content.update(exams=[0] * 1001),
    "same key": lambda content: content["exams"][1].update(key=1),
    "open exam": lambda content: content.update(open_exam=5),
    "date": lambda content: content["exams"][0]["visit"].update(date="2020-13-01"),
    "category": lambda content: content["exams"][1]["visit"].update(confirmed="cured"),
    "motion": lambda content: content["exams"][0].update(motion=np.diag([-1, 1, 1, 1]).tolist()),
    "target": lambda content: content["course"].update(targets=["1"]),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_is_named_as_such(stored, reopen, rewrite, damage):
    rewrite(stored, lambda manifest: DAMAGES[damage](manifest["content"]))
    with pytest.raises(InputError, match="damaged"):
        reopen(stored)
