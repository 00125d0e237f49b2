import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from gliomap.app.viewer.command_table import Command

OUTPUTS = [
    (Command.EXPORT_LABELS, "theirs.nii.gz"),
    (Command.EXPORT_CONFIDENCE, "theirs.nii.gz"),
    (Command.EXPORT_MEASUREMENTS, "theirs.csv"),
    (Command.REPORT, "theirs.pdf"),
    (Command.SCREENSHOT, "theirs.png"),
    (Command.SAVE_AS, "theirs.gliomap"),
]


def write(viewer, command, path):
    viewer.choose(command)
    if command not in (Command.SCREENSHOT, Command.SAVE_AS):
        viewer.accept()
    viewer.give_path(path)


@pytest.mark.parametrize(("command", "name"), OUTPUTS)
def test_a_foreign_file_is_replaced_only_after_one_yes(segmented, tmp_path, command, name):
    (path := tmp_path / name).write_text("someone's work")
    write(segmented, command, path)
    assert segmented.dialog().text().startswith(f"Replace {path}?")
    assert "`" not in segmented.dialog().text()
    segmented.push("Cancel", segmented.dialog())
    assert path.read_text() == "someone's work"
    write(segmented, command, path)
    segmented.push("Replace it", segmented.dialog())
    assert not segmented.dialogs()
    assert b"someone" not in path.read_bytes()


def test_a_result_gives_way_without_a_question_but_a_correction_does_not(edited, tmp_path):
    segmentations, path = edited.state.segmentations, tmp_path / "out.nii.gz"
    run, corrected = segmentations.layers[1:]
    for layer in (run, run, corrected, corrected):
        segmentations.show(layer)
        edited.export(path)
        assert not edited.dialogs()
    segmentations.show(run)
    edited.export(path)
    assert "a person drew or edited" in edited.dialog().text()
    assert np.array_equal(nib.load(path).dataobj, corrected.labels.tissues)


def test_the_cases_own_image_is_refused_without_a_question(segmented, tmp_path):
    before = (image := tmp_path / "case/x_t2.nii").read_bytes()
    segmented.export(image)
    assert "case's own files" in segmented.dialog().text()
    assert [button.text() for button in segmented.dialog().buttons()] == ["OK"]
    assert image.read_bytes() == before


def test_another_workspace_is_asked_about_and_the_open_one_is_not(edited, tmp_path):
    for name in ("one", "two", "two"):
        edited.save(tmp_path / name)
        assert not edited.dialogs()
    edited.save(tmp_path / "one")
    assert "may hold other work" in edited.dialog().text()


def test_a_workspace_of_the_first_release_is_saved_without_a_question(viewer, tmp_path):
    x, y, z = np.indices((12, 10, 8))
    (tmp_path / "case").mkdir()
    for name, voxels in (("t2", x + 2 * y + 3 * z), ("flair", x * y + z)):
        image = nib.Nifti1Image(voxels.astype(np.int16), np.diag([1, 2, 3, 1]))
        nib.save(image, tmp_path / f"case/x_{name}.nii")
    path = Path(shutil.copy(Path(__file__).parents[2] / "state/version-1.gliomap", tmp_path))
    before = path.read_bytes()
    viewer.open(path)
    assert viewer.shows("An exam's images were not found")
    assert not viewer.window.controllers.saver.unsaved
    viewer.press("Ctrl+S")
    assert not viewer.dialogs()
    assert path.read_bytes() != before
