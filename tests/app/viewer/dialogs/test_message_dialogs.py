import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from gliomap.app.viewer.dialogs.message_dialogs import message_with_remedy, show_error
from gliomap.core import InputError


@pytest.mark.parametrize(
    ("remedy", "kept"),
    [
        (" Choose another name, or give `overwrite=True` to replace it.", " Choose another name."),
        (" Move or rename it, or give `overwrite=True`.", " Move or rename it."),
        (" Give this exam's or, on purpose, `other_exam=True`.", " Give this exam's."),
        (" If they are one patient's, give `same_patient=True`.", ""),
        (" Run `git lfs pull`.", " Run `git lfs pull`."),
    ],
)
def test_an_error_keeps_the_remedies_that_need_no_program(remedy, kept):
    cause = "It is a file or a link, a.nii."
    assert message_with_remedy(cause + remedy) == cause + kept


def test_a_long_path_is_wrapped_and_not_cut_off(viewer):
    show_error(viewer.window, "Cannot open", InputError("C:" + "\\DICOM" * 60 + " is missing."))
    (text,) = (one for one in viewer.dialog().findChildren(QLabel) if one.text())
    needed = text.fontMetrics().boundingRect(text.rect(), Qt.TextFlag.TextWordWrap, text.text())
    assert needed.width() <= text.width()
