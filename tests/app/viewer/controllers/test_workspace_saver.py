import shutil
import subprocess
import sys
from operator import attrgetter

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from gliomap.app.rendering.windowing import Window
from gliomap.app.state.models.modes import Layout
from gliomap.app.viewer.command_table import Command

# Paints one dab, waits until the autosave is on disk, and is killed.
KILLED = """
import os, signal, sys
from pathlib import Path
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from gliomap.app.viewer.application import MainWindow, start_application
from gliomap.app.viewer.command_table import Command

application, window = start_application(), MainWindow()
window.state.worklist.automatic = False
window.show()
window.controllers.cases.open_path(Path(sys.argv[1]))
while not window.state.current.opened:
    QTest.qWait(10)
window.commands[Command.BRUSH_TOOL].trigger()
QTest.mouseClick(window.panes.views[0], Qt.MouseButton.LeftButton)
while window.controllers.saver.busy:
    QTest.qWait(10)
print(window.state.segmentations.shown.labels.tissues.sum(), flush=True)
os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
"""


def autosaves(home):
    return list(home.glob("unsaved/*.gliomap"))


def autosaved(viewer):
    viewer.qtbot.waitUntil(lambda: not viewer.window.controllers.saver.busy)


def test_a_workspace_reopens_whole_after_its_folder_has_moved(edited, new_viewer, tmp_path):
    state = edited.state
    edited.press("L")
    edited.drag(edited.view(), (20, 5, 0), (30, 5, 0))
    edited.press("3", "Alt+4", "O")
    state.contrast.set_window("T2", Window(1, 2))
    (tmp_path / "study").mkdir()
    shutil.copytree(tmp_path / "case", tmp_path / "study/case")
    edited.save(tmp_path / "work")
    assert not edited.window.windowTitle().startswith("*")
    shutil.move(tmp_path / "work.gliomap", tmp_path / "study")
    shutil.rmtree(tmp_path / "case")

    again = new_viewer()
    again.open(tmp_path / "study/work.gliomap")
    for one, other in zip(
        state.segmentations.layers, again.state.segmentations.layers, strict=True
    ):
        assert (one.name, one.kind, one.edited) == (other.name, other.kind, other.edited)
        assert np.array_equal(one.labels.tissues, other.labels.tissues)
        assert np.array_equal(one.confidence, other.confidence)
        assert one.provenance == other.provenance
    for name in (
        "annotations.rulers",
        "camera.cursor",
        "contrast.channel",
        "contrast.windows",
        "overlay.outlined",
    ):
        assert attrgetter(name)(again.state) == attrgetter(name)(state)
    assert (again.state.layout.mode, again.state.segmentations.shown.name) == (
        Layout.SIDE_BY_SIDE,
        "fake, corrected",
    )
    assert again.tab("Segment").table.rows == edited.tab("Segment").table.rows
    assert again.window.close()


def test_images_that_went_elsewhere_are_asked_for_and_others_are_refused(edited, tmp_path):
    edited.save(tmp_path / "work")
    expected = edited.tissues.copy()
    edited.press("Ctrl+W")
    shutil.copytree(tmp_path / "case", tmp_path / "elsewhere")
    for file in (tmp_path / "case").iterdir():
        image = nib.load(file, mmap=False)
        nib.save(nib.Nifti1Image(image.get_fdata()[::-1], image.affine), file)
    edited.open(tmp_path / "work.gliomap")
    assert "holds other images" in edited.dialog().text()
    edited.push("Locate their folder", edited.dialog())
    edited.give_path(tmp_path / "elsewhere")
    assert np.array_equal(edited.tissues, expected)


@pytest.mark.parametrize("leaving", ["close", "close case", "other case", "sample"])
def test_cancel_keeps_the_case_however_it_was_to_be_left(edited, write_case, leaving):
    expected = edited.tissues.copy()
    match leaving:
        case "close":
            assert not edited.window.close()
        case "close case":
            edited.press("Ctrl+W")
        case "other case":
            edited.open(write_case("other"))
        case "sample":
            edited.choose(Command.OPEN_SYNTHETIC)
    edited.push("Cancel", edited.dialog())
    assert edited.window.isVisible()
    assert np.array_equal(edited.tissues, expected)


def test_save_on_closing_writes_the_file_and_leaves_no_autosave(edited, tmp_path, user_home):
    autosaved(edited)
    assert len(autosaves(user_home)) == 1
    edited.window.close()
    edited.push("Save", edited.dialog())
    edited.give_path(tmp_path / "work")
    assert not edited.window.isVisible()
    assert (tmp_path / "work.gliomap").exists()
    assert not autosaves(user_home)


@pytest.mark.parametrize("trouble", ["canceled", "wrong suffix"])
def test_a_save_that_does_not_happen_does_not_close(edited, tmp_path, trouble):
    edited.window.close()
    edited.push("Save", edited.dialog())
    if trouble == "canceled":
        edited.window.findChild(QFileDialog).reject()
    else:
        edited.give_path(tmp_path / "work.nii")
        assert ".gliomap" in edited.dialog().text()
    assert edited.window.isVisible()
    assert edited.window.controllers.saver.unsaved


def test_edits_kept_for_later_are_offered_with_their_case_alone(edited, write_case, tmp_path):
    expected = edited.tissues.copy()
    edited.open(write_case("other", axes="LAS"))
    edited.push("Keep for later", edited.dialog())
    assert edited.state.current.opened.case.id == "other"
    assert not edited.shows("has edits from")
    edited.open(tmp_path / "case")
    edited.push("Restore")
    assert np.array_equal(edited.tissues, expected)
    assert edited.window.controllers.saver.unsaved
    assert not edited.shows("has edits from")


def test_discarding_removes_the_autosave(edited, user_home):
    autosaved(edited)
    edited.press("Ctrl+W")
    edited.push("Discard", edited.dialog())
    autosaved(edited)
    assert (edited.state.current.opened, autosaves(user_home)) == (None, [])


def test_edits_are_offered_on_the_start_screen_after_a_kill(new_viewer, write_case):
    command = [sys.executable, "-c", KILLED, write_case("patient")]
    killed = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert int(killed.stdout) > 0, killed.stderr
    viewer = new_viewer()
    viewer.settle()
    viewer.push("patient, ")
    assert viewer.tissues.sum() == int(killed.stdout)


def test_another_windows_live_edits_are_not_offered(edited, new_viewer, tmp_path):
    autosaved(edited)
    other = new_viewer()
    other.open(tmp_path / "case")
    assert not other.shows("has edits from")


def test_segmenting_again_keeps_the_corrections_and_repeats_no_run(edited):
    corrected, expected = edited.state.segmentations.shown, edited.tissues.copy()
    edited.segment()
    assert [one.name for one in edited.state.segmentations.layers] == [
        "Reference",
        "fake",
        "fake, corrected",
    ]
    assert edited.shows("Your corrections are kept")
    assert np.array_equal(corrected.labels.tissues, expected)
    assert edited.window.controllers.saver.unsaved


def test_exported_labels_count_as_saved_until_they_change(edited, tmp_path):
    edited.export(tmp_path / "out")
    assert not edited.window.controllers.saver.unsaved
    edited.press("Ctrl+Z")
    assert edited.window.controllers.saver.unsaved


def test_an_autosave_that_fails_says_so_and_keeping_for_later_stays(segmented, user_home):
    shutil.rmtree(user_home / "unsaved")
    (user_home / "unsaved").write_text("not a folder")
    segmented.press("B")
    segmented.click(segmented.view(), (30, 8, 0))
    assert "not being autosaved" in segmented.dialog().text()
    segmented.dialog().accept()
    segmented.window.close()
    segmented.push("Keep for later", segmented.dialog())
    assert segmented.window.isVisible()
    assert "Cannot write" in segmented.dialog().text()


def test_an_export_that_loses_a_tissue_does_not_count_as_saved(edited, tmp_path):
    edited.press("Ctrl+5")
    edited.click(edited.view(), (30, 20, 0))
    edited.export(tmp_path / "without a cavity")
    assert edited.window.controllers.saver.unsaved
    edited.export(tmp_path / "whole", Label="brats2024")
    assert not edited.window.controllers.saver.unsaved


def test_reopening_the_open_workspace_shows_what_was_saved_on_the_way(edited, tmp_path):
    edited.save(tmp_path / "work")
    edited.click(edited.view(), (30, 20, 0))
    expected = edited.tissues.copy()
    edited.open(tmp_path / "work.gliomap")
    edited.push("Save", edited.dialog())
    assert np.array_equal(edited.tissues, expected)


def test_what_another_window_saved_is_not_replaced_unasked(edited, new_viewer, tmp_path):
    edited.save(tmp_path / "work")
    other = new_viewer()
    other.open(tmp_path / "work.gliomap")
    edited.press("B")
    edited.click(edited.view(), (30, 20, 0))
    edited.press("Ctrl+S")
    other.press("Ctrl+S")
    assert "changed elsewhere" in other.dialog().text()


def test_a_case_that_arrives_under_a_dialog_is_not_shown(segmented, write_case, tmp_path):
    segmented.window.controllers.cases.open_path(write_case("other", axes="LAS"))
    segmented.save(tmp_path / "work")
    assert segmented.state.current.opened.case.id == "case"
    assert segmented.window.controllers.saver.file.path.exists()


def test_a_case_offers_its_saved_workspace(edited, tmp_path):
    edited.save(tmp_path / "work")
    edited.open(tmp_path / "case")
    edited.push("Open it")
    assert edited.state.segmentations.shown.name == "fake, corrected"
    assert not edited.shows("has the workspace")


def test_an_autosave_whose_lock_was_left_half_written_is_offered(edited, tmp_path, user_home):
    edited.press("Ctrl+W")
    edited.push("Keep for later", edited.dialog())
    (autosave,) = autosaves(user_home)
    autosave.with_name(f"{autosave.name}.lock").touch()
    edited.open(tmp_path / "case")
    assert edited.shows("has edits from")
