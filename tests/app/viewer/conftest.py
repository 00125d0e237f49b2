import os
import sys
import threading
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtWidgets import QDialog, QLabel, QTextEdit

from gliomap.app.viewer.window import MainWindow
from gliomap.core import LabelMap, Modality, Tissue
from gliomap.segmentation.methods import METHODS, Method, Parameter
from gliomap.segmentation.result import Segmentation

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

SHAPE, SPACING = (40, 32, 20), (1.0, 1.5, 2.0)
SEQUENCES = {"t1": 100, "t1ce": 200, "t2": 300, "flair": 400}


@pytest.fixture
def lesion():
    """An L on the patient's left, anterior and superior: 270 voxels of 3 cubic millimeters."""
    mask = np.zeros(SHAPE, bool)
    mask[6:10, 18:28, 12:17] = True
    mask[10:17, 18:20, 12:17] = True
    return mask


@pytest.fixture
def write_case(tmp_path, lesion):
    """Writes a box-shaped head of 36 x 42 x 32 mm whose lesion is twice as bright as the rest."""
    head = np.zeros(SHAPE, np.int16)
    head[2:-2, 2:-2, 2:-2] = 1

    def write(name="case", axes="RAS", sequences=SEQUENCES, mask="seg", label=2):
        folder = tmp_path / name
        folder.mkdir(parents=True)
        volumes = {sequence: SEQUENCES[sequence] * (head + lesion) for sequence in sequences}
        if mask:
            volumes[mask] = (lesion * label).astype(np.uint8)
        for role, voxels in volumes.items():
            image = nib.Nifti1Image(voxels, np.diag([*SPACING, 1]))
            image = image.as_reoriented(nib.orientations.axcodes2ornt(axes))
            nib.save(image, folder / f"x_{role}.nii")
        return folder

    return write


@pytest.fixture
def fake_method(monkeypatch):
    """The default method: labels what is brightest in FLAIR, once `release` is set."""
    fake = SimpleNamespace(release=threading.Event(), calls=[], ended=[], fields={}, error=None)
    fake.heeds_cancel = True
    fake.release.set()

    def run(scan, progress, **settings):
        fake.calls.append((settings, threading.current_thread()))
        try:
            progress.stage("Thinking", 0.25)
            while not fake.release.wait(0.005):
                if fake.heeds_cancel:
                    progress.check()
            if fake.error:
                raise fake.error
            flair = scan.images[Modality.FLAIR]
            found = (flair > settings["threshold"]).astype(np.uint8)
            labels = LabelMap(found * np.uint8(Tissue.EDEMA), scan.geometry)
            return Segmentation(labels, found * 100, **fake.fields)
        finally:
            fake.ended.append(settings)

    fake.run = run
    parameters = (
        Parameter("threshold", "Threshold", "lowest tumor intensity", 600, limits=(0, 999)),
        Parameter("mood", "Mood", "of no consequence", "calm", ("bold", "calm")),
    )
    monkeypatch.setitem(sys.modules, "fake_method", fake)
    monkeypatch.setitem(METHODS, "fake", Method("fake", "Fake", "fake_method", parameters))
    for module in ("method_panel", "segmenting"):
        monkeypatch.setattr(f"gliomap.app.viewer.{module}.DEFAULT_METHOD", "fake")
    yield fake
    fake.release.set()


class Driver:
    """A window, used as a person would."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = MainWindow()
        self.state = self.window.state
        qtbot.addWidget(self.window)
        self.window.resize(1200, 800)
        with qtbot.waitActive(self.window):
            self.window.show()

    def settle(self):
        self.qtbot.waitUntil(lambda: not self.window.worker.busy, timeout=20_000)

    def open(self, path):
        self.window.cases.open_path(path)
        self.settle()

    def segment(self):
        self.window.run_panel.segment_button.click()
        self.settle()

    def press(self, keys):
        self.qtbot.keySequence(self.window, keys)

    def dialog(self):
        """The one open dialog."""
        self.qtbot.waitUntil(lambda: bool(self.dialogs()))
        (dialog,) = self.dialogs()
        return dialog

    def dialogs(self):
        return [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]

    def texts(self, parent=None):
        """All that can be read in the window, or in a part of it."""
        parent = parent or self.window
        labels = [w.text() for w in parent.findChildren(QLabel) if w.isVisible()]
        return labels + [w.toPlainText() for w in parent.findChildren(QTextEdit) if w.isVisible()]

    def shows(self, text, parent=None):
        return any(text in shown for shown in self.texts(parent))

    def pixels(self, plane):
        """A view as it is rendered, in (rows, columns, RGB)."""
        image = self.window.panes.views[plane].grab().toImage()
        image = image.convertToFormat(image.Format.Format_RGBA8888)
        pixels = np.frombuffer(image.constBits(), np.uint8)
        return pixels.reshape(image.height(), image.width(), 4)[..., :3].astype(int)


@pytest.fixture
def viewer(qtbot, fake_method):
    return Driver(qtbot)


@pytest.fixture
def opened(viewer, write_case):
    viewer.open(write_case())
    return viewer


@pytest.fixture
def segmented(opened, qtbot):
    opened.segment()
    qtbot.waitUntil(lambda: opened.state.scores is not None, timeout=20_000)
    return opened
