import shutil
import sys
import zipfile

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QSettings, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QPushButton

from gliomap import core
from gliomap.app.viewer.command_table import Command
from gliomap.core import Tissue


def listed(viewer):
    rows = viewer.window.worklist.table.model()
    return [rows.index(row, 2).data() for row in range(rows.rowCount())]


def test_a_case_shows_its_name_scheme_and_notes(viewer, write_case):
    viewer.open(write_case("patient 7", sequences=["t1ce", "t2"]) / "x_t2.nii")
    viewer.tab("Case")
    assert all(map(viewer.shows, ("patient 7", "Label scheme: brats2021", "no T1 or FLAIR")))
    viewer.press("4")
    assert viewer.state.contrast.channel == "T2"


def test_the_start_screen_opens_a_folder_and_then_lists_it(viewer, write_case, new_viewer):
    viewer.push("Open folder")
    viewer.give_path(folder := write_case("chosen"))
    assert viewer.state.current.opened.case.id == "chosen"
    viewer.window.workers.saving.finish()
    later = new_viewer()
    later.settle()
    (entry,) = (b for b in later.window.findChildren(QPushButton) if folder.name in b.text())
    entry.click()
    later.settle()
    assert later.state.current.opened.case.id == "chosen"


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent:DeprecationWarning")
def test_a_file_dropped_on_a_view_opens_its_case(opened, write_case):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(write_case("dropped") / "x_t2.nii")])
    at = opened.view().mapTo(opened.window, QPoint(50, 50))
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(at, Qt.DropAction.CopyAction, data, *keys)
        QApplication.sendEvent(opened.window.windowHandle(), event)
    opened.settle()
    assert opened.state.current.opened.case.id == "dropped"


def test_next_gets_past_a_bad_case_and_the_list_names_the_one_on_screen(viewer, write_case):
    folders = [write_case(f"cohort/{name}") for name in "abc"]
    (folders[1] / "x_flair.nii").write_bytes(b"")
    viewer.open(folders[0].parent)
    cases = viewer.window.worklist.table
    assert listed(viewer) == ["a", "b", "c"]
    viewer.click(cases.viewport(), cases.visualRect(cases.model().index(1, 2)).center())
    assert "x_flair.nii" in viewer.dialog().text()
    viewer.dialog().accept()
    assert (viewer.state.current.opened.case.id, cases.currentIndex().row()) == ("a", 0)
    viewer.press("N")
    assert (viewer.state.current.opened.case.id, cases.currentIndex().row()) == ("c", 2)
    viewer.open(folders[0])
    assert not cases.isVisible()


def test_the_search_narrows_the_list_and_next_follows_it(viewer, write_case, tmp_path):
    for name in ("low 1", "high 2", "Low 3"):
        write_case(f"cohort/{name}")
    viewer.open(tmp_path / "cohort")
    search = viewer.window.worklist.search
    search.setFocus()
    viewer.qtbot.keyClicks(search, "low")
    assert sorted(listed(viewer)) == ["Low 3", "low 1"]
    assert viewer.state.tools.active == "crosshair"
    viewer.qtbot.keyClick(search, Qt.Key.Key_Return)
    viewer.settle()
    assert viewer.state.current.opened.case.id == listed(viewer)[0]
    viewer.press("N")
    assert viewer.state.current.opened.case.id == listed(viewer)[1]


def test_the_next_case_is_read_ahead_and_only_once(viewer, write_case, tmp_path, monkeypatch):
    read, load = [], core.load_case
    spy = lambda entry, **options: read.append(entry.id) or load(entry, **options)  # noqa: E731
    monkeypatch.setattr(core, "load_case", spy, raising=False)
    for name in "abc":
        write_case(f"cohort/{name}")
    viewer.open(tmp_path / "cohort")
    assert read == ["a", "b"]
    viewer.press("N")
    assert (viewer.state.current.opened.case.id, read) == ("b", ["a", "b", "c"])


@pytest.mark.parametrize("name", ["missing", "empty", "broken.gliomap"])
def test_a_bad_path_gives_one_message_and_keeps_the_result(segmented, tmp_path, name):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.gliomap").write_text("?")
    segmented.open(tmp_path / name)
    assert str(tmp_path / name) in segmented.dialog().text()
    assert segmented.state.segmentations.shown is not None


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
def test_names_are_never_read_as_markup(viewer, write_case, tmp_path):
    viewer.open(write_case("<h1>a &amp; b"))
    assert "<h1>a &amp; b" in viewer.texts()
    viewer.open(tmp_path / "<b>gone")
    assert viewer.shows("<b>gone", viewer.dialog())
    labels = [label for label in viewer.window.findChildren(QLabel) if label.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


@pytest.mark.parametrize(
    ("scheme", "tissue"), [("brats2023", Tissue.ENHANCING), ("brats2015", Tissue.NON_ENHANCING)]
)
def test_an_ambiguous_scheme_is_asked_for(viewer, write_case, lesion, scheme, tissue):
    viewer.open(write_case(sequences=["t1", "flair"], mask="truth", label=3))
    assert viewer.state.current.opened is None
    assert not viewer.dialog().ok.isEnabled()
    viewer.accept(Reference=scheme)
    assert np.array_equal(viewer.state.current.opened.case.reference.tissues, lesion * tissue)


@pytest.mark.parametrize(
    ("choice", "has_reference"), [("Place it", True), ("Open the case", False)]
)
def test_a_misplaced_reference_is_asked_about(viewer, write_case, lesion, choice, has_reference):
    folder = write_case()
    elsewhere = nib.affines.from_matvec(np.eye(3), (500, 0, 0))
    nib.save(nib.Nifti1Image(2 * lesion.astype(np.uint8), elsewhere), folder / "x_seg.nii")
    viewer.open(folder)
    assert viewer.shows("x_seg.nii", viewer.dialog())
    viewer.accept(Reference=choice)
    assert (viewer.state.current.opened.case.reference is not None) == has_reference


def test_nameless_images_are_assigned_by_thumbnail_and_stay_so(viewer, write_case, tmp_path):
    folder = write_case(sequences=["t1", "flair"], mask=None)
    (folder / "x_t1.nii").rename(folder / "one.nii")
    (folder / "x_flair.nii").rename(folder / "two.nii")
    viewer.open(folder)
    pictures = [one.pixmap() for one in viewer.dialog().findChildren(QLabel) if one.pixmap()]
    assert [p.width() / p.height() for p in pictures] == pytest.approx([40 / 48] * 2, abs=0.01)
    viewer.accept(one="T2", two="FLAIR")
    assert viewer.shows("T2 100   FLAIR 400")
    viewer.choose(Command.ASSIGN_ROLES)
    viewer.accept(one="T1c")
    viewer.save(tmp_path / "work")
    viewer.press("Ctrl+W")
    viewer.open(tmp_path / "work.gliomap")
    assert viewer.shows("T1c 100   FLAIR 400")


@pytest.mark.parametrize("shape", [(9, 8, 7), (9, 8), (9, 8, 7, 3)])
def test_a_single_volume_of_any_kind_is_viewed_and_every_command_copes(viewer, tmp_path, shape):
    voxels = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    nib.save(nib.Nifti1Image(voxels, np.eye(4)), tmp_path / "perfusion.nii")
    viewer.open(tmp_path / "perfusion.nii")
    assert viewer.pixels().std() > 20
    viewer.press("B")
    viewer.click(viewer.view(), viewer.state.camera.cursor)
    assert viewer.tissues.any()
    for command in set(Command) - {Command.OPEN_SYNTHETIC, Command.QUIT, Command.CLOSE_CASE}:
        viewer.window.commands[command].trigger()
        viewer.settle()
        viewer.window.grab()
        assert not viewer.shows("did not expect")
        for dialog in viewer.dialogs():
            dialog.reject()


def test_a_zip_opens_and_so_does_its_workspace(viewer, write_case, tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        for file in (folder := write_case()).iterdir():
            archive.write(file, f"case/{file.name}")
    shutil.rmtree(folder)
    viewer.open(tmp_path / "download.zip")
    viewer.segment()
    viewer.save(tmp_path / "work")
    viewer.press("Ctrl+W")
    viewer.open(tmp_path / "work.gliomap")
    assert viewer.state.segmentations.shown.name == "fake"


def test_qt_is_left_no_folder_names_to_store(viewer, write_case, tmp_path):
    settings = QSettings.Format.NativeFormat, QSettings.Scope.UserScope
    QSettings.setPath(*settings, str(tmp_path / "config"))
    viewer.press("Ctrl+Shift+O")
    viewer.dialog().setDirectory(str(folder := write_case("Quixote")))
    viewer.give_path(folder / "x_t1.nii")
    viewer.qtbot.waitUntil(lambda: not viewer.window.findChildren(QFileDialog))
    stored = QSettings(*settings, "QtProject")
    assert stored.allKeys()
    assert not [key for key in stored.allKeys() if "Quixote" in str(stored.value(key))]
