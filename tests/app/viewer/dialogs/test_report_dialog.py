import shutil
import threading
from dataclasses import replace

import nibabel as nib
import numpy as np
import pypdfium2
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QTextEdit, QWidget

from gliomap.app.cli import main
from gliomap.app.rendering.key_images import Arrow, LabelStyle
from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.reports import case_report
from gliomap.app.reports.case_report import CaseReport
from gliomap.app.state.case.channels import SUBTRACTION
from gliomap.app.viewer.command_table import Command


def open_dialog(viewer):
    viewer.press("Ctrl+P")
    return viewer.dialog()


def wait_for_preview(viewer, dialog):
    viewer.qtbot.waitUntil(lambda: "page" in dialog.status.text(), timeout=30_000)


def pages_of(path, scale=1):
    return [page.render(scale).to_numpy() for page in pypdfium2.PdfDocument(path.read_bytes())]


@pytest.fixture
def picked(segmented):
    """With two key images and an arrow."""
    state = segmented.state
    state.camera.cursor = (8, 20, 14)
    state.annotations.arrows = (Arrow((8, 30, 28), (20, 20, 28), "Look"),)
    segmented.click(segmented.view(), (8, 20, 14))
    state.contrast.set_window("T2", Window(400, 300))
    segmented.press("3", "O", "Shift+K", "Shift+K")
    segmented.click(segmented.view(Plane.CORONAL), (8, 20, 14))
    segmented.press("5", "S", "+", "+", "+", "Shift+K")
    return segmented


def test_a_key_adds_the_view_as_it_is_seen(picked):
    first, second = picked.state.annotations.report.key_images
    assert (first.plane, first.sequence, first.window) == (Plane.AXIAL, "T2", Window(400, 300))
    assert (first.labels, first.span_mm, first.center_mm[2]) == (LabelStyle.OUTLINED, None, 28)
    assert (second.plane, second.sequence, second.labels) == (Plane.CORONAL, SUBTRACTION, "none")
    view = picked.view(Plane.CORONAL)
    assert second.center_mm[1] == 30
    assert second.span_mm == pytest.approx(min(view.width(), view.height()) / view.pixels_per_mm)
    picked.press("Ctrl+Z")
    assert picked.state.annotations.report.key_images == (first,)


def test_the_preview_is_the_file_and_the_workspace_gives_it_again(
    picked, tmp_path, monkeypatch, new_viewer
):
    threads, pdf = set(), CaseReport.pdf
    monkeypatch.setattr(
        CaseReport, "pdf", lambda *a: threads.add(threading.current_thread()) or pdf(*a)
    )
    dialog = open_dialog(picked)
    QTest.keyClicks(dialog.key_images.caption, "Was first")
    picked.push("Down", dialog)
    QTest.keyClicks(dialog.reader, "Dr. B")
    dialog.impression.setPlainText("Жанна <i>\n" * 60)
    wait_for_preview(picked, dialog)
    shown, width = dialog.preview.pages, dialog.preview.width()
    picked.accept()
    picked.give_path(tmp_path / "report")
    assert threads
    assert threading.main_thread() not in threads
    document = pypdfium2.PdfDocument((tmp_path / "report.pdf").read_bytes())
    saved = pages_of(tmp_path / "report.pdf", width / document[0].get_width())
    assert len(saved) == len(shown) > 1
    for page, image in zip(saved, shown, strict=True):
        seen = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
        assert np.abs(seen[..., :3].astype(int) - page).mean() < 0.1
    text = " ".join(page.get_textpage().get_text_range() for page in document)
    assert text.index(SUBTRACTION) < text.index("Look") < text.index("Was first")
    assert (text.count("Жанна <i>"), "Dr. B" in text) == (60, True)

    picked.save(workspace := tmp_path / "work.gliomap")
    again = new_viewer()
    again.open(workspace)
    ours, theirs = picked.state.annotations, again.state.annotations
    assert (theirs.report, theirs.arrows) == (ours.report, ours.arrows)
    assert open_dialog(again).reader.text() == "Dr. B"
    assert main(["report", str(workspace), "-o", str(tmp_path / "b.pdf"), "--reader", "Dr. B"]) == 0
    pairs = zip(pages_of(tmp_path / "b.pdf"), pages_of(tmp_path / "report.pdf"), strict=True)
    assert all(np.array_equal(*pair) for pair in pairs)


def test_a_further_series_is_loaded_again_for_its_key_image(viewer, write_case, tmp_path):
    folder = write_case()
    shutil.copy(folder / "x_t2.nii", adc := folder / "x_adc.nii")
    viewer.open(folder)
    viewer.segment()
    viewer.state.contrast.show("adc")
    viewer.settle()
    viewer.press("Shift+K")
    viewer.save(workspace := tmp_path / "work.gliomap")
    command = ["report", str(workspace), "-o", str(tmp_path / "a.pdf")]
    assert main(command) == 0
    assert "adc" in pypdfium2.PdfDocument(tmp_path / "a.pdf")[0].get_textpage().get_text_range()
    adc.unlink()
    assert main(command) == 2


def test_a_key_images_slab_keeps_what_lies_between_the_exams_slices(
    viewer, write_case, tmp_path, monkeypatch
):
    folder, swi = write_case(), np.full((40, 32, 80), 100, np.int16)
    swi[18:22, 14:18, 42] = 5  # halfway between two slices
    nib.save(nib.Nifti1Image(swi, np.diag([1, 1.5, 0.5, 1])), folder / "x_swi.nii")
    viewer.open(folder)
    viewer.segment()
    viewer.state.contrast.show("swi")
    viewer.settle()
    viewer.state.camera.cursor = (20, 16, 10)
    viewer.choose(Command.MINIP)
    viewer.press("Shift+K")
    pictures, figure = [], case_report.SliceFigure
    monkeypatch.setattr(case_report, "SliceFigure", lambda *a: pictures.append(a[0]) or figure(*a))
    annotations = viewer.state.annotations
    key = replace(annotations.report.key_images[0], window=Window(50, 100), labels="none")
    annotations.report = replace(annotations.report, key_images=(key,))
    wait_for_preview(viewer, open_dialog(viewer))
    image = next(one.image for one in pictures if "MinIP" in one.sequence)
    assert image.getpixel((image.width // 2,) * 2) < 30


def test_closing_keeps_the_draft_as_unsaved_work(segmented):
    segmented.press("Shift+K", "3", "Shift+K")
    dialog = open_dialog(segmented)
    segmented.push("Remove", dialog)
    segmented.push("Add one of each", dialog)
    QTest.keyClicks(dialog.impression, "Stable")
    segmented.push("Close", dialog)
    draft = segmented.state.annotations.report
    assert [image.sequence for image in draft.key_images] == ["T2"]
    assert (draft.impression, draft.automatic_images) == ("Stable", False)
    assert segmented.window.controllers.saver.unsaved


def test_a_text_past_the_limit_is_named_and_a_draft_never_reaches_another_case(segmented):
    dialog = open_dialog(segmented)
    dialog.impression.setPlainText("word " * 4001)
    assert segmented.shows("Shorten it to 20,000", dialog)
    dialog.impression.setPlainText("Of the first")
    segmented.state.open(segmented.state.current.opened)
    assert (segmented.dialogs(), segmented.state.annotations.report.impression) == ([], "")


def test_closing_with_a_text_past_the_limit_asks_and_keeps_what_fits(segmented):
    dialog = open_dialog(segmented)
    dialog.impression.setPlainText("word " * 4001)
    segmented.push("Close", dialog)
    segmented.push("Cancel", segmented.dialog())
    assert segmented.dialogs() == [dialog]
    dialog.close()
    segmented.push("Cut it", segmented.dialog())
    assert not segmented.dialogs()
    assert segmented.state.annotations.report.impression == "word " * 4000


@pytest.mark.parametrize("command", [Command.REPORT, Command.EXPORT_MEASUREMENTS])
def test_a_dialog_fits_the_window_and_cuts_nothing_off(segmented, command):
    segmented.choose(command)
    dialog = segmented.dialog()
    assert dialog.size().boundedTo(segmented.window.size()) == dialog.size()
    for child in dialog.findChildren(QWidget):
        if child.isVisible() and isinstance(child, QLabel | QTextEdit | QAbstractButton):
            assert dialog.rect().contains(child.rect().translated(child.mapTo(dialog, QPoint())))
