import nibabel as nib
import numpy as np
import SimpleITK as sitk
from PySide6.QtWidgets import QComboBox, QLineEdit


def export(viewer, keys, path, *choices):
    """Answers the first dialog with the choices (None keeps a default), and the second."""
    viewer.press(keys)
    dialog = viewer.dialog()
    for box, choice in zip(dialog.findChildren(QComboBox), choices, strict=False):
        if choice:
            box.setCurrentIndex(box.findData(choice))
    dialog.accept()
    chooser = viewer.dialog()
    chooser.findChild(QLineEdit).setText(str(path))
    chooser.accept()


def test_labels_lie_on_the_source_in_the_cases_own_scheme(viewer, write_case, tmp_path):
    folder = write_case(axes="SLP")
    viewer.open(folder)
    viewer.segment()
    export(viewer, "Ctrl+S", tmp_path / "out")
    assert viewer.window.exporter.finish()
    written, reference = nib.load(tmp_path / "out.nii.gz"), nib.load(folder / "x_seg.nii")
    assert np.array_equal(written.dataobj, reference.dataobj)
    assert np.allclose(written.affine, reference.affine)
    assert viewer.shows("out.nii.gz is labeled as brats2021")


def test_a_2012_case_defaults_to_its_scheme(viewer, write_case):
    folder = write_case()
    for file in list(folder.iterdir()):
        file.rename(file.with_name(file.name.replace("x_", "BRATS_HG0001_")))
    viewer.open(folder)
    viewer.segment()
    viewer.qtbot.waitUntil(lambda: viewer.shows("cannot tell"))
    viewer.press("Ctrl+S")
    assert viewer.dialog().findChildren(QComboBox)[1].currentData() == "brats2012"


def test_another_format_and_scheme_with_a_note_on_what_is_lost(segmented, tmp_path, lesion):
    export(segmented, "Ctrl+S", tmp_path / "out", ".mha", "brats2012")
    segmented.qtbot.waitUntil(lambda: segmented.shows("brats2012 merges"))
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.mha")).T, lesion)


def test_closing_waits_for_the_confidence_map(segmented, tmp_path, lesion):
    export(segmented, "Ctrl+Shift+S", tmp_path / "chance", ".nii")
    assert segmented.window.close()
    assert np.array_equal(nib.load(tmp_path / "chance.nii").dataobj, 100 * lesion)


def test_a_failed_export_is_seen_even_when_the_window_is_being_closed(segmented, tmp_path):
    export(segmented, "Ctrl+S", tmp_path / "out.txt")
    assert not segmented.window.close()
    assert "out.txt" in segmented.dialog().text()
    assert not (tmp_path / "out.txt").exists()
