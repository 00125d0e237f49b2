import shutil
import threading

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtWidgets import QComboBox

from gliomap import segmentation
from gliomap.app.viewer.command_table import Command
from gliomap.core import Modality


def shown(viewer, channel):
    return viewer.state.contrast.channels[channel].values(lambda voxels: voxels)


@pytest.mark.parametrize("insist", [False, True])
def test_exchanged_sequences_are_put_right_unless_the_user_insists(
    viewer, sample, tmp_path, insist
):
    folder = sample()
    t2, flair = (nib.load(folder / f"x_{n}.nii", mmap=False).get_fdata() for n in ("t2", "flair"))
    for old, new in (("t2", "spare"), ("flair", "t2"), ("spare", "flair")):
        (folder / f"x_{old}.nii").rename(folder / f"x_{new}.nii")
    viewer.open(folder)
    assert viewer.shows("Check the images")
    if insist:
        viewer.push("Use the roles as given")
    for _ in range(2):
        assert np.array_equal(shown(viewer, "FLAIR"), t2 if insist else flair)
        file = viewer.state.current.opened.case.files[Modality.FLAIR]
        assert file.name == ("x_flair.nii" if insist else "x_t2.nii")
        assert viewer.shows("may be another sequence") == insist
        assert viewer.window.commands[Command.KEEP_ROLES].isChecked() == insist
        viewer.save(tmp_path / "work")
        viewer.press("Ctrl+W")
        viewer.open(tmp_path / "work.gliomap")


def test_the_shown_image_may_be_the_one_that_is_left_out(viewer, sample):
    folder = sample()
    shutil.copy(folder / "x_t2.nii", folder / "x_flair.nii")
    viewer.open(folder)
    assert "FLAIR" not in viewer.state.contrast.channels
    assert viewer.state.contrast.channel == "T2"
    assert viewer.pixels().std() > 20


def test_nameless_images_are_proposed_the_roles_that_they_look_like(viewer, sample):
    folder = sample()
    (folder / "x_seg.nii").unlink()
    for name, new in zip(("flair", "t1ce", "t2", "t1"), "abcd", strict=True):
        (folder / f"x_{name}.nii").rename(folder / f"{new}.nii")
    viewer.open(folder)
    boxes = viewer.dialog().findChildren(QComboBox)
    assert [box.currentText() for box in boxes] == ["FLAIR", "T1c", "T2", "T1"]


def test_folders_without_a_case_are_listed(viewer, write_case, tmp_path):
    good = write_case("cohort/p1")
    (tmp_path / "cohort/p2").mkdir()
    shutil.copy(good / "x_t1.nii", tmp_path / "cohort/p2/scan.nii")
    viewer.open(tmp_path / "cohort")
    viewer.choose(Command.BATCH)
    for part in (viewer.window.worklist, viewer.window.batch):
        assert part.left_out.toPlainText().splitlines()[1:] == ["p2"]


def test_adding_and_removing_an_exam_are_unsaved_changes(viewer, sample, tmp_path):
    viewer.open(sample())
    viewer.segment()
    viewer.save(tmp_path / "work")
    controllers = viewer.window.controllers
    controllers.exam_adder.add(sample("before"))
    viewer.settle()
    assert controllers.saver.unsaved
    viewer.press("Ctrl+S")
    assert not controllers.saver.unsaved
    viewer.choose(Command.REMOVE_EXAM)
    assert controllers.saver.unsaved


def test_a_missing_exam_gets_its_own_segmentation_back(viewer, sample, tmp_path):
    viewer.open(sample())
    viewer.segment()
    add = viewer.window.controllers.exam_adder.add
    add(before := sample("before", seed=1))
    viewer.push("It is the same patient", viewer.dialog())
    kept = viewer.state.timeline.exam(1).shown.labels.tissues
    viewer.save(tmp_path / "work")
    moved = before.rename(tmp_path / "moved")
    viewer.open(tmp_path / "work.gliomap")
    viewer.select("Shown", "Reference")
    add(moved)
    viewer.settle()
    assert np.array_equal(viewer.state.timeline.exam(1).shown.labels.tissues, kept)


def test_an_export_waits_for_the_check_without_stalling_the_window(viewer, write_case, monkeypatch):
    release, check = threading.Event(), segmentation.check_images
    monkeypatch.setattr(segmentation, "check_images", lambda *a: release.wait(10) and check(*a))
    viewer.window.controllers.cases.open_path(write_case())
    viewer.qtbot.waitUntil(lambda: viewer.state.current.opened is not None)
    viewer.state.segmentations.show(viewer.state.current.reference)
    viewer.press("Ctrl+E", "Ctrl+E", settle=False)
    assert not viewer.dialogs()
    release.set()
    viewer.settle()
    assert [dialog.windowTitle() for dialog in viewer.dialogs()] == ["Export labels"]


def test_the_user_may_insist_on_images_that_look_like_no_brain(viewer, tmp_path):
    box = np.pad(np.ones((30, 30, 30), np.uint8), 5)
    nib.save(nib.Nifti1Image(box, np.diag([4, 4, 4, 1])), tmp_path / "flair.nii")
    viewer.open(tmp_path / "flair.nii")
    assert viewer.shows("no MRI of a brain")
    assert not viewer.shows("`")
    assert viewer.state.current.roles_in_doubt
    viewer.push("Use the roles as given")
    assert not viewer.shows("no MRI of a brain")
