import sys

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QComboBox, QDialogButtonBox, QLabel, QListWidget

from gliomap.app.state.planes import Plane
from gliomap.core import Modality, Tissue


def answer(viewer, start_of_text):
    dialog = viewer.dialog()
    choice = dialog.findChild(QComboBox)
    ok = dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok)
    assert not ok.isEnabled()
    choice.setCurrentIndex(choice.findText(start_of_text, Qt.MatchFlag.MatchStartsWith))
    ok.click()
    viewer.settle()


def test_a_case_shows_its_name_scheme_and_notes(viewer, write_case):
    viewer.open(write_case("patient 7", sequences=["t1", "t2"]) / "x_t1.nii")
    assert viewer.shows("patient 7")
    assert viewer.shows("Label scheme: brats2021")
    assert viewer.shows("no T1c or FLAIR")
    viewer.press("4")
    assert viewer.state.modality is Modality.T2


def test_the_menu_opens_a_folder(viewer, write_case):
    viewer.press("Ctrl+O")
    dialog = viewer.dialog()
    dialog.setDirectory(str(write_case("chosen")))
    dialog.accept()
    viewer.settle()
    assert viewer.state.opened.case.id == "chosen"


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent:DeprecationWarning")
def test_a_file_dropped_on_a_view_opens_its_case(opened, write_case):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(write_case("dropped") / "x_t2.nii")])
    view = opened.window.panes.views[Plane.AXIAL]
    at = view.mapTo(opened.window, QPoint(50, 50))
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(at, Qt.DropAction.CopyAction, data, *keys)
        QApplication.sendEvent(opened.window.windowHandle(), event)
    opened.settle()
    assert opened.state.opened.case.id == "dropped"


def test_a_folder_of_cases_is_listed_and_a_bad_one_shows_no_others_images(viewer, write_case):
    folders = [write_case(f"cohort/{name}") for name in "abc"]
    (folders[1] / "x_flair.nii").write_bytes(b"")
    viewer.open(folders[0].parent)
    cases = viewer.window.findChild(QListWidget)
    assert [cases.item(row).text() for row in range(cases.count())] == ["a", "b", "c"]
    assert viewer.state.opened.case.id == "a"

    cases.setCurrentRow(1)
    assert "x_flair.nii" in viewer.dialog().text()
    assert not viewer.window.panes.isVisible()
    viewer.dialog().accept()
    viewer.window.cases.step(1)
    viewer.settle()
    assert (viewer.state.opened.case.id, cases.currentRow()) == ("c", 2)

    viewer.open(folders[0])
    assert not cases.isVisible()


@pytest.mark.parametrize("name", ["missing", "empty"])
def test_a_bad_path_gives_one_message_and_keeps_the_result(segmented, tmp_path, name):
    (tmp_path / "empty").mkdir()
    segmented.open(tmp_path / name)
    assert str(tmp_path / name) in segmented.dialog().text()
    assert segmented.state.finding is not None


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
    assert viewer.state.opened is None
    answer(viewer, scheme)
    assert np.array_equal(viewer.state.opened.case.reference.tissues, lesion * tissue)
    assert viewer.shows(f"Label scheme: {scheme}")


@pytest.mark.parametrize(("choice", "has_reference"), [("Lay it", True), ("Open the case", False)])
def test_a_misplaced_reference_is_asked_about(viewer, write_case, lesion, choice, has_reference):
    folder = write_case()
    elsewhere = nib.affines.from_matvec(np.eye(3), (500, 0, 0))
    nib.save(nib.Nifti1Image(2 * lesion.astype(np.uint8), elsewhere), folder / "x_seg.nii")
    viewer.open(folder)
    assert viewer.shows("x_seg.nii", viewer.dialog())
    answer(viewer, choice)
    assert (viewer.state.opened.case.reference is not None) == has_reference
