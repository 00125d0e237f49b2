import csv
import gzip
import logging
import shutil
import threading
import weakref
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMenu

from gliomap import core
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.state.models.modes import Overlay
from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.controllers import decider
from gliomap.app.workflows.batch.case_numbers import name_cases
from gliomap.app.workflows.batch.records import ResultRecord
from gliomap.app.workflows.plan import Plan, Run
from gliomap.core import Geometry, LabelMap, Region, Tissue
from gliomap.core.geometry.volume import Volume
from gliomap.sample_data.dicom import write_dicom_series

SECRETS = ("Quixote", "Panza", "ID-4711", "2019-03-04", "20190304")


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(decider, "LOOK_SECONDS", 0)


@pytest.fixture
def reader(new_viewer, fake_method):
    yield new_viewer(automatic=None)
    fake_method.release.set()


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def write_own(write_case):
    """Writes a case whose images differ from all others, with a speck far from the lesion."""
    rng = np.random.default_rng(0)

    def write(name, has_reference=False):
        folder = (
            write_case(name) if has_reference else write_case(name, sequences=["flair"], mask=None)
        )
        image = nib.load(folder / "x_flair.nii", mmap=False)
        voxels = np.asarray(image.dataobj)
        voxels += rng.integers(60, size=voxels.shape, dtype=np.int16) * (voxels > 0)
        voxels[30:33, 6:8, 4:6] = 800
        nib.save(nib.Nifti1Image(voxels, image.affine), folder / "x_flair.nii")
        return folder

    return write


@pytest.fixture
def cohort(write_own, tmp_path):
    for name in "abc":
        write_own(f"cohort/{name}")
    return tmp_path / "cohort"


@pytest.fixture
def reading(reader, cohort, out):
    """At the first case of three, with a folder chosen."""
    reader.open(cohort)
    use_folder(reader, out)
    return reader


@pytest.fixture
def patients(tmp_path, lesion):
    rng = np.random.default_rng(0)
    for name, number in (("Quixote", "ID-4711"), ("Panza", "ID-0815")):
        voxels = (400 * (1 + lesion) + rng.integers(60, size=lesion.shape)).astype(np.int16)
        write_dicom_series(
            Volume(voxels, Geometry(lesion.shape, np.eye(4))),
            tmp_path / "patients" / name,
            description="FLAIR",
            patient_name=f"{name}^Don",
            patient_id=number,
            tags={"StudyDate": "20190304"},
        )
    return tmp_path / "patients"


def use_folder(viewer, out):
    viewer.choose(Command.DECISIONS_FOLDER)
    viewer.give_path(out)


def case_id(viewer):
    return viewer.state.current.opened.case.id


def table(out, column="status"):
    with (out / "decisions.csv").open(newline="") as file:
        return {row["case"]: row[column] for row in csv.DictReader(file)}


def rows(viewer, role=Qt.ItemDataRole.DisplayRole):
    model = viewer.window.worklist.table.model()
    return [model.index(row, 2).data(role) for row in range(model.rowCount())]


def paint(viewer):
    viewer.press("B")
    viewer.click(viewer.view(), (24, 10, viewer.state.camera.cursor[2]))
    return viewer.tissues.copy()


def look(viewer):
    viewer.window.controllers.folders.look()
    viewer.settle()


def test_a_case_is_shown_and_then_outlined_at_its_largest_lesion(
    reader, write_own, fake_method, lesion
):
    fake_method.release.clear()
    reader.window.controllers.cases.open_path(write_own("alone", has_reference=True))
    reader.qtbot.waitUntil(lambda: bool(fake_method.calls))
    assert (case_id(reader), reader.state.segmentations.shown) == ("alone", None)
    fake_method.release.set()
    reader.settle()
    segmentations = reader.state.segmentations
    assert (segmentations.shown.name, segmentations.compared.name) == ("fake", "Reference")
    assert lesion[reader.state.camera.cursor]


def test_automatic_runs_can_be_turned_off_for_good(reader, new_viewer, cohort, fake_method):
    reader.choose(Command.AUTOMATIC)
    later = new_viewer(automatic=None)
    later.open(cohort)
    assert not fake_method.calls
    assert not later.window.commands[Command.ACCEPT].isEnabled()


@pytest.mark.parametrize("begun", ["drawing", "scrolling", "surgery"])
def test_a_late_outline_leaves_the_reader_alone(reader, write_own, fake_method, begun):
    state = reader.state
    fake_method.release.clear()
    reader.window.controllers.cases.open_path(write_own("alone"))
    reader.qtbot.waitUntil(lambda: bool(fake_method.calls))
    if begun == "drawing":
        reader.press("B", settle=False)
        reader.drag(reader.view(), (28, 8, 0), (32, 10, 0), release=False)
    elif begun == "scrolling":
        reader.wheel(reader.view(), 120)
    else:
        state.current.after_surgery = True
    shown, cursor = state.segmentations.shown, state.camera.cursor
    fake_method.release.set()
    reader.settle()
    assert state.camera.cursor == cursor
    assert (state.segmentations.shown is shown) == (begun != "scrolling")


def test_a_list_is_read_with_one_key_and_is_there_after_a_restart(
    reader, new_viewer, cohort, out, fake_method, no_garbage_collection
):
    reader.open(cohort)
    assert len(fake_method.calls) == 2  # this case and the next, and no more
    first, accepted = weakref.ref(reader.state.current.opened), reader.tissues.copy()
    reader.press("Y")
    reader.give_path(out)
    assert (case_id(reader), len(fake_method.calls)) == ("b", 3)
    corrected = paint(reader)
    reader.press("Y")
    reader.press("F2")
    reader.qtbot.keyClicks(QApplication.focusWidget(), "yes, blurred\r")
    reader.press("Shift+Y")
    assert not reader.dialogs()
    assert reader.shows("3 of 3 read")
    assert table(out) == {"a": "accepted", "b": "corrected", "c": "rejected"}
    assert table(out, "note")["c"] == "yes, blurred"
    assert float(table(out, "whole_volume_ml")["a"]) == pytest.approx((270 + 12) * 0.003)
    files = sorted((out / "accepted").iterdir())
    written = [np.asarray(nib.load(file).dataobj) > 0 for file in files]
    assert np.array_equal(written, [accepted > 0, corrected > 0])
    assert first() is None

    later = new_viewer(automatic=None)
    later.open(cohort)
    later.press("N")
    assert later.shows("Corrected on")
    assert np.array_equal(later.tissues, corrected)
    assert len(fake_method.calls) == 3


def test_a_slip_is_taken_back_with_the_work(reading, out):
    corrected = paint(reading)
    reading.press("Y", "Shift+Y", "Backspace", "Backspace")
    assert (case_id(reading), table(out), list((out / "accepted").iterdir())) == ("a", {}, [])
    assert np.array_equal(reading.tissues, corrected)
    reading.press("Y", "P", "Shift+Y")
    assert (table(out), list((out / "accepted").iterdir())) == ({"a": "rejected"}, [])


def test_nothing_is_accepted_unseen(reading, out, monkeypatch):
    clock = [1e9]
    monkeypatch.setattr(decider, "monotonic", lambda: clock[0])
    monkeypatch.setattr(decider, "LOOK_SECONDS", 0.5)
    for _ in range(6):  # a held key, as a remote desktop sends it
        reading.press("Y")
        clock[0] += 0.2
    clock[0] += 5
    reading.qtbot.keyRelease(QApplication.focusWidget(), Qt.Key.Key_Y)  # as before each repeat
    reading.press("Y")
    clock[0] += 5
    assert table(out) == {"a": "accepted"}
    assert not reading.window.commands[Command.ACCEPT].autoRepeat()
    reading.press("Y")
    assert case_id(reading) == "c"


def test_a_failed_write_keeps_the_case_open_and_unread(reading, out):
    corrected = paint(reading)
    (out / "accepted" / "a.nii.gz").write_text("a rater's")
    reading.press("Y")
    assert "not stored" in reading.dialog().text()
    assert (case_id(reading), reading.shows("0 of 3 read")) == ("a", True)
    assert np.array_equal(reading.tissues, corrected)
    assert reading.window.controllers.saver.unsaved


def test_a_case_that_will_not_open_is_flagged_passed_and_rejected(reader, cohort, out):
    (cohort / "b" / "x_flair.nii").write_bytes(b"")
    reader.open(cohort)
    use_folder(reader, out)
    assert "Check: " in rows(reader, Qt.ItemDataRole.AccessibleTextRole)[1]
    reader.press("Y")
    reader.dialog().accept()
    view = reader.window.worklist.table
    at = view.visualRect(view.model().index(1, 2)).center()
    QApplication.sendEvent(
        view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, at)
    )
    (menu := view.findChild(QMenu)).actions()[0].trigger()
    menu.close()
    reader.press("N")
    assert (case_id(reader), table(out)) == ("c", {"a": "accepted", "b": "rejected"})


def test_two_windows_see_each_other_and_the_second_decision_asks(reader, new_viewer, cohort, out):
    other = new_viewer(automatic=None)
    for window in (other, reader):
        window.open(cohort)
    use_folder(reader, out)
    corrected = paint(reader)
    reader.press("Y")
    look(other)
    assert other.shows("1 of 3 read")
    assert other.shows("not the accepted one")
    other.choose(Command.REJECT)
    assert table(out) == {"a": "corrected"}
    other.push("Open that decision", other.dialog())
    assert np.array_equal(other.tissues, corrected)
    other.choose(Command.NEXT_CASE)
    reader.choose(Command.ACCEPT)
    other.choose(Command.REJECT)
    other.push("Replace it", other.dialog())
    look(reader)
    assert reader.state.worklist.decision(1).status == table(out)["b"] == "rejected"


def test_rows_stay_in_place_until_they_are_sorted_again(reading, fake_method):
    fake_method.fields = {"check_reasons": ("it is vague",)}
    reading.select("Show cases", "Unread")
    reading.press("Y")
    assert rows(reading) == ["a", "b", "c"]
    reading.qtbot.wait(400)
    reading.push("Sort again")
    assert rows(reading) == ["c", "b"]
    for title in reading.window.pages:
        reading.tab(title)
        assert reading.window.worklist.table.visibleRegion().boundingRect().height() > 300


def test_saved_work_comes_before_a_batch_which_must_be_of_these_images(
    reader, new_viewer, cohort, tmp_path, fake_method
):
    plan, entries = Plan(tmp_path / "batch", (Run("theirs", "asc"),)), core.find_cases(cohort)
    for name, entry in zip(name_cases(entries, plan), (*entries[:2], entries[0]), strict=True):
        case, record = core.load_case(entry), ResultRecord(plan, "theirs", name)
        tissues = np.zeros(case.scan.geometry.shape, np.uint8)
        tissues[20:25, 10:15, 5:10] = Tissue.EDEMA
        for folder in (plan.folder(plan.runs[0]), record.path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        core.save_labels(
            LabelMap(tissues, case.scan.geometry), plan.labels(plan.runs[0], name), case
        )
        reasons = ("it is vague",) * (name == "b")
        record.write(
            Outcome(name, "theirs", volumes_ml={Region.WHOLE: 7.0}, check_reasons=reasons),
            "",
            "",
            None,
        )
    reader.open(cohort)
    saved = paint(reader)
    reader.save(tmp_path / "work")
    reader.choose(Command.BATCH_OUTLINES)
    reader.give_path(plan.output)
    reader.window.workers.saving.finish()

    later = new_viewer(automatic=None)
    later.open(cohort)
    assert (rows(later), later.state.segmentations.shown.name) == (
        ["b", "a", "c"],
        "theirs, from the batch",
    )
    assert later.tissues[later.state.camera.cursor]
    later.press("N")
    assert np.array_equal(later.tissues, saved)
    later.press("N")
    assert later.state.segmentations.shown.name == "fake"
    assert later.shows("made on other images")


def test_the_next_case_waits_for_the_readers_own_jobs(reading, fake_method, monkeypatch):
    workers, loaded, load = reading.window.workers, [], core.load_case
    monkeypatch.setattr(
        core, "load_case", lambda *a, **k: loaded.append(1) or load(*a, **k), raising=False
    )
    fake_method.release.clear()
    reading.press("F5", settle=False)
    reading.window.worklist.search.setText("c")
    reading.qtbot.waitUntil(lambda: workers.prefetching.busy)
    reading.qtbot.wait(200)
    assert not loaded
    fake_method.release.set()
    reading.settle()
    assert len(loaded) == 1


def test_a_patients_open_exams_are_decided_one_by_one(reader, sample, write_own, tmp_path, out):
    shutil.copytree(sample("cohort/anna-visit1"), tmp_path / "cohort" / "anna-visit2")
    write_own("cohort/anna-visit1b")
    reader.open(tmp_path / "cohort")
    use_folder(reader, out)
    reader.choose(Command.ADD_LISTED)
    assert len(reader.state.timeline.keys) == 2
    reader.press("Y")
    assert (case_id(reader), len(reader.state.timeline.keys)) == ("anna-visit2", 2)
    reader.press("Shift+Y")
    assert (case_id(reader), reader.dialogs()) == ("anna-visit1b", [])
    assert table(out) == {"anna-visit1": "accepted", "anna-visit2": "rejected"}


def test_a_note_without_a_folder_is_not_lost_on_closing(reader, cohort, out):
    reader.open(cohort)
    reader.qtbot.keyClicks(reader.window.worklist.note, "see me")
    reader.window.close()
    reader.push("Choose a folder", reader.dialog())
    reader.give_path(out)
    assert table(out, "note") == {"a": "see me"}


def test_a_patient_is_named_on_the_screen_until_hidden(reader, patients):
    reader.open(patients)
    assert rows(reader) == ["Panza Don, 2019-03-04", "Quixote Don, 2019-03-04"]
    reader.press("N", "F9")
    assert reader.shows("Quixote Don  ·  ID ID-4711  ·  2019-03-04")
    upper = 0, 0, 1000, 280  # the 3-D view below is drawn in steps
    picture = reader.window.panes.screenshot().copy(*upper)
    reader.press("F8")
    assert reader.window.panes.screenshot().copy(*upper) == picture
    reader.press("F9")
    texts = [reader.window.windowTitle(), *rows(reader), *rows(reader, Qt.ItemDataRole.ToolTipRole)]
    for title in reader.window.pages:
        reader.tab(title)
        texts += reader.texts()
    assert "Patient hidden" in texts
    assert not [text for text in texts if any(secret in text for secret in SECRETS)]


def test_no_file_names_a_patient_but_the_key(reader, patients, out, user_home, caplog):
    caplog.set_level(logging.DEBUG, "gliomap")
    reader.open(patients)
    use_folder(reader, out)
    reader.press("Y", "Y")
    reader.window.workers.saving.finish()
    assert table(out) == {"case-0001": "accepted", "case-0002": "accepted"}
    written = [caplog.text.encode()]
    for path in filter(Path.is_file, (*out.rglob("*"), *user_home.rglob("*"))):
        content = path.read_bytes()
        if path.suffix == ".gliomap":
            with zipfile.ZipFile(path) as workspace:
                content = workspace.read("manifest.json")
        written += [
            path.name.encode(),
            gzip.decompress(content) if path.suffix == ".gz" else content,
        ]
    assert not [secret for secret in SECRETS if any(secret.encode() in one for one in written)]
    reader.choose(Command.WRITE_KEY)
    reader.push("Write it", reader.dialog())
    assert "case-0002,Quixote," in (out / "key.csv").read_text()


def test_no_file_in_a_patients_folder_lends_its_name_to_a_decision(
    reader, patients, write_own, out
):
    folder = write_own("patients/Panza/converted")
    shutil.copy(folder / "x_flair.nii", folder / "Panza_adc.nii")
    reader.open(patients)
    use_folder(reader, out)
    state, labels = reader.state, out.parent / "Panza.nii.gz"
    listed = [entry.folder for entry in state.worklist.entries]
    reader.window.controllers.cases.open_listed(listed.index(folder))
    reader.settle()
    core.save_labels(state.segmentations.shown.labels, labels)
    reader.choose(Command.IMPORT_LABELS)
    reader.give_path(labels)
    paint(reader)
    assert state.segmentations.shown.name == "Panza, corrected"
    state.series.choose(shown="Panza_adc")
    reader.settle()
    reader.choose(Command.KEY_IMAGE)
    assert state.timeline.open_exam.report.key_images[0].sequence == "Panza_adc"
    reader.press("Y")
    (work,) = (out / ".gliomap" / "decisions").glob("*.gliomap")
    with zipfile.ZipFile(work) as workspace:
        assert b"Panza" not in workspace.read("manifest.json")
    reader.window.controllers.cases.open_listed(listed.index(folder))
    reader.settle()
    assert len(state.segmentations.layers) == 3


def test_a_tissue_that_was_hidden_in_the_last_case_is_shown_in_the_next(reading):
    reading.push("Edema")
    assert reading.state.overlay.hidden_tissues == {Tissue.EDEMA}
    reading.press("Y")
    assert (case_id(reading), reading.state.overlay.hidden_tissues) == ("b", set())


def test_a_correction_that_is_still_being_made_is_not_accepted(reading, out):
    release = threading.Event()
    reading.window.workers.editing.start(lambda _: release.wait(2), print, print)
    reading.press("Y", settle=False)
    release.set()
    reading.settle()
    assert reading.shows("0 of 3 read")
    reading.press("Y")
    assert table(out) == {"a": "accepted"}


def test_a_note_stays_with_the_case_that_it_was_begun_on(reading, out):
    reading.window.controllers.cases.open_listed(2)
    reading.press("F2", settle=False)
    for words in ("see ", "me"):
        reading.qtbot.keyClicks(QApplication.focusWidget(), words)
        reading.settle()
    reading.push("Accept")
    reading.press("Y")  # which is no letter of the next note
    assert table(out, "note") == {"a": "see me", "b": ""}


def test_work_that_is_saved_after_a_case_was_read_ahead_is_not_lost(
    reader, new_viewer, cohort, tmp_path
):
    other = new_viewer(automatic=None)
    other.open(cohort / "b")
    other.save(tmp_path / "work")
    reader.open(cohort)
    saved = paint(other)
    other.press("Ctrl+S")
    reader.press("N")
    assert reader.state.worklist.index == 1
    assert np.array_equal(reader.tissues, saved)


def test_the_work_on_an_exam_that_shares_an_image_never_takes_a_cases_row(
    reader, write_own, tmp_path
):
    first, second = (write_own(f"cohort/{name}") for name in "ab")
    shutil.copy(first / "x_flair.nii", second / "x_t2.nii")
    reader.open(first)
    reader.save(tmp_path / "work")
    reader.open(tmp_path / "cohort")
    reader.press("N")
    assert (case_id(reader), reader.state.worklist.index) == ("b", 1)
    reader.push("Open it")
    assert (case_id(reader), reader.state.worklist.index) == ("a", None)


def test_the_reasons_to_check_are_sentences(reader, cohort, fake_method):
    fake_method.fields = {"check_reasons": ("it is vague",)}
    reader.open(cohort)
    assert reader.shows("It is vague.")


def test_a_decision_that_comes_while_a_case_is_read_is_what_opens(reading, new_viewer, cohort):
    reading.window.controllers.folders._watch_timer.stop()
    other = new_viewer(automatic=None)
    other.open(cohort)
    other.press("N", "N")
    corrected = paint(other)
    other.press("Y")
    controllers = reading.window.controllers
    controllers.cases.open_listed(2)
    controllers.folders.show_contents(controllers.folders.sources.folder.read())
    reading.settle()
    assert np.array_equal(reading.tissues, corrected)


def test_a_run_that_only_showed_its_clusters_is_not_accepted(reading):
    reading.state.overlay.show(Overlay.CLUSTERS)
    reading.window.method_form.fields["threshold"].setValue(700)
    reading.press("F5", "Y")
    assert reading.shows("Show the outline")
