import json
import threading

import nibabel as nib
import numpy as np
import pypdfium2
import pytest
import SimpleITK as sitk
from PIL import Image
from PySide6.QtWidgets import QApplication

from gliomap.app.viewer.command_table import Command
from gliomap.core.io.files import atomic


def test_corrected_labels_lie_on_the_source_in_the_cases_scheme(viewer, write_case, tmp_path):
    viewer.open(folder := write_case(axes="SLP"))
    viewer.segment()
    viewer.state.camera.cursor, viewer.state.tools.brush_mm = (5, 6, 7), 0.5
    viewer.press("B", "Ctrl+2")
    viewer.click(viewer.view(), (5, 6, 7))
    viewer.export(tmp_path / "out")
    written, reference = nib.load(tmp_path / "out.nii.gz"), nib.load(folder / "x_seg.nii")
    expected = reference.get_fdata().copy()
    expected[5, 6, 7] = 4
    assert np.array_equal(written.dataobj, expected)
    assert np.allclose(written.affine, reference.affine)
    assert viewer.shows("out.nii.gz is labeled as brats2021")


def test_another_format_and_scheme_with_a_note_on_what_is_lost(segmented, tmp_path, lesion):
    segmented.export(tmp_path / "out", Format="MetaImage", Label="brats2012")
    assert segmented.shows("brats2012 merges")
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.mha")).T, lesion)


def test_folder_exports_never_replace_an_earlier_one(segmented, tmp_path):
    (tmp_path / "out").mkdir()
    for _ in range(2):
        segmented.export(tmp_path / "out", Format="STL")
    folders = sorted({file.parent.name for file in tmp_path.glob("out/*/*.stl")})
    assert folders == ["case_gliomap_stl", "case_gliomap_stl_2"]


def test_closing_waits_for_the_confidence_map(segmented, tmp_path, lesion):
    segmented.press("Ctrl+Shift+E")
    segmented.accept()
    segmented.give_path(tmp_path / "chance", settle=False)
    assert segmented.window.close()
    assert np.array_equal(nib.load(tmp_path / "chance.nii.gz").dataobj, 100 * lesion)


def test_a_failed_export_is_seen_even_when_the_window_is_being_closed(segmented, tmp_path):
    segmented.press("Ctrl+E")
    segmented.accept()
    segmented.give_path(tmp_path / "out.txt", settle=False)
    assert not segmented.window.close()
    assert "out.txt" in segmented.dialog().text()
    assert not (tmp_path / "out.txt").exists()


def test_the_report_and_the_measurements_are_of_the_corrected_labels(edited, tmp_path):
    ml = np.count_nonzero(edited.tissues) * 0.003
    edited.choose(Command.EXPORT_MEASUREMENTS)
    edited.accept(Format=".json")
    edited.give_path(tmp_path / "figures")
    record = json.loads((tmp_path / "figures.json").read_text())
    assert record["volumes_ml"]["whole"] == pytest.approx(ml, abs=1e-3)
    edited.press("Ctrl+P")
    edited.accept()
    edited.give_path(tmp_path / "report")
    (page,) = pypdfium2.PdfDocument(tmp_path / "report.pdf")
    text = page.get_textpage().get_text_range()
    assert all(part in text for part in (f"{ml:.1f}", "fake, threshold 600", "Edited by hand"))


def test_screenshots_go_to_a_file_and_to_the_clipboard(segmented, tmp_path):
    segmented.press("Alt+2", "Ctrl+Shift+C", "Ctrl+Shift+P")
    segmented.give_path(tmp_path / "shot")
    saved = np.array(Image.open(tmp_path / "shot.png").convert("RGB"))
    view = segmented.pixels(0)
    assert np.array_equal(saved[: view.shape[0], : view.shape[1]], view)
    assert QApplication.clipboard().image().size() == segmented.window.panes.size()
    QApplication.clipboard().clear()


def pause_at(monkeypatch, name):
    """Hold the writing thread at a step of `atomic`, until the second event is set."""
    reached, go_on, step = threading.Event(), threading.Event(), getattr(atomic, name)

    def paused(*arguments):
        if threading.current_thread().name.startswith("ThreadPool") and "out" in str(arguments):
            reached.set()
            assert go_on.wait(20)
        step(*arguments)

    monkeypatch.setattr(atomic, name, paused)
    return reached, go_on


@pytest.mark.parametrize(
    ("command", "name", "choices"),
    [
        (Command.EXPORT_LABELS, "a.nii.gz", {}),
        (Command.EXPORT_LABELS, "", {"Format": "STL"}),
        (Command.EXPORT_CONFIDENCE, "a.nii.gz", {}),
        (Command.EXPORT_MEASUREMENTS, "a.csv", {}),
        (Command.REPORT, "a.pdf", {}),
        (Command.SCREENSHOT, "", None),
    ],
)
def test_a_canceled_export_changes_no_file(
    segmented, tmp_path, monkeypatch, command, name, choices
):
    def export(**options):
        segmented.choose(command)
        if choices is not None:
            segmented.accept(**choices)
        segmented.give_path(out / (name or "a.png" * (choices is None)), **options)

    def files():
        return {path: (path.stat().st_ino, path.read_bytes()) for path in out.rglob("*")}

    (out := tmp_path / "out").mkdir()
    if name:
        export()
    before = files()
    reached, go_on = pause_at(monkeypatch, "_flush_file")
    export(settle=False)
    segmented.qtbot.waitUntil(lambda: reached.is_set() and segmented.shows("Exporting"))
    segmented.push("Cancel", segmented.window.status)
    go_on.set()
    assert segmented.window.controllers.exporter.finish()
    assert (len(before), files()) == (bool(name), before)
    assert segmented.shows("canceled")
    assert not segmented.dialogs()


def test_an_export_that_is_in_place_is_not_called_canceled(edited, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    reached, go_on = pause_at(monkeypatch, "_flush_folder")
    edited.press("Ctrl+E")
    edited.accept()
    edited.give_path(out / "a", settle=False)
    edited.qtbot.waitUntil(reached.is_set)
    edited.press("Esc", settle=False)
    go_on.set()
    edited.settle()
    assert edited.shows(f"Saved {out / 'a.nii.gz'}")
