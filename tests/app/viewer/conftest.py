import sys
import threading
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QTextEdit,
)

from gliomap.app.rendering.planes import Plane
from gliomap.app.state.workspace.user_settings import write_switch
from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.main_window import MainWindow
from gliomap.core import LabelMap, Modality, Tissue
from gliomap.sample_data import synthetic_case
from gliomap.segmentation.parameters import Method, Parameter
from gliomap.segmentation.registry import METHODS
from gliomap.segmentation.result import Segmentation

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PANE_OF = {Plane.AXIAL: 0, Plane.SAGITTAL: 1, Plane.CORONAL: 2}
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
    monkeypatch.setitem(METHODS, "fake", Method("fake", "fake", "fake_method", parameters))
    for module in ("tabs.method_form", "controllers.segmenter"):
        monkeypatch.setattr(f"gliomap.app.viewer.{module}.DEFAULT_METHOD", "fake")
    yield fake
    fake.release.set()


class Driver:
    """A window, used as a person would: events go to the window, which finds their widget."""

    def __init__(self, qtbot, automatic=False):
        self.qtbot = qtbot
        if automatic is not None:  # most tests say themselves when to segment
            write_switch("automatic", automatic)
        self.window = MainWindow()
        self.state = self.window.state
        self.window.resize(1366, 768)
        with qtbot.waitActive(self.window):
            self.window.show()

    def end(self):
        """As a kill would: nothing is asked, and nothing more is saved."""
        for worker in self.window.workers:
            worker.cancel()
            worker.finish()
        self.window.hide()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def settle(self):
        for _ in range(2):
            self.qtbot.waitUntil(
                lambda: not any(w.busy for w in self.window.workers), timeout=90_000
            )
            QApplication.processEvents()

    def open(self, path):
        self.window.controllers.cases.open_path(path)
        self.settle()

    def segment(self):
        self.press("F5")

    def press(self, *sequences, settle=True):
        for keys in sequences:
            if not self.window.isActiveWindow():
                with self.qtbot.waitActive(self.window):
                    self.window.activateWindow()
            self.qtbot.keySequence(QApplication.focusWidget() or self.window, keys)
            if settle:
                self.settle()

    def choose(self, command):
        """From the menu."""
        assert self.window.commands[command].isEnabled()
        self.window.commands[command].trigger()
        self.settle()

    def push(self, text, parent=None):
        buttons = (parent or self.window).findChildren(QAbstractButton)
        button = next(b for b in buttons if b.isVisible() and b.text().strip().startswith(text))
        assert button.isEnabled()
        self.qtbot.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        self.settle()

    def select(self, name, text, parent=None):
        boxes = (parent or self.window).findChildren(QComboBox)
        box = next(b for b in boxes if b.isVisible() and b.accessibleName().startswith(name))
        index = box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0
        box.setCurrentIndex(index)
        self.settle()

    def tab(self, title):
        self.window.sidebar.show_tab(title)
        self.settle()
        return self.window.pages[title]

    def view(self, which=Plane.AXIAL):
        """By its plane in the layout of three, or by its number."""
        return self.window.panes.views[PANE_OF.get(which, which)]

    def drag(self, view, *places, button=LEFT, keys=PLAIN, release=True):
        """Through points of the view, or voxels."""
        first, *rest = (self._in_window(view, place) for place in places)
        handle = self.window.windowHandle()
        QTest.mouseMove(handle, first)
        QTest.mousePress(handle, button, keys, first)
        for point in rest:
            QTest.mouseMove(handle, point)
        if release:
            QTest.mouseRelease(handle, button, keys, [first, *rest][-1])
            self.settle()

    click = drag

    def double_click(self, view, place):
        QTest.mouseDClick(self.window.windowHandle(), LEFT, PLAIN, self._in_window(view, place))
        self.settle()

    def _in_window(self, view, place):
        point = place if isinstance(place, QPoint) else view.on_screen(place).toPoint()
        return view.mapTo(self.window, point)

    def wheel(self, view, angle, keys=PLAIN):
        at, phase, none = QPointF(50, 50), Qt.ScrollPhase.NoScrollPhase, Qt.MouseButton.NoButton
        event = QWheelEvent(at, at, QPoint(), QPoint(0, angle), none, keys, phase, False)
        QApplication.sendEvent(view, event)

    def dialog(self):
        """The open dialog, or the topmost."""
        self.qtbot.waitUntil(lambda: bool(self.dialogs()))
        return self.dialogs()[-1]

    def dialogs(self):
        return [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]

    def accept(self, **choices):
        dialog = self.dialog()
        for name, text in choices.items():
            self.select(name, text, dialog)
        dialog.accept()
        self.settle()

    def give_path(self, path, settle=True):
        dialog = self.dialog()
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(QLineEdit).setText(str(path))
        dialog.accept()
        if settle:
            self.settle()

    def export(self, path, **choices):
        self.press("Ctrl+E")
        self.accept(**choices)
        self.give_path(path)

    def save(self, path):
        self.choose(Command.SAVE_AS)
        self.give_path(path)

    def texts(self, parent=None):
        """All that can be read in the window, or in a part of it."""
        parent = parent or self.window
        labels = [w.text() for w in parent.findChildren(QLabel) if w.isVisible()]
        labels += [w.toPlainText() for w in parent.findChildren(QTextEdit) if w.isVisible()]
        return labels + [self.window.status.readout.text()] * (parent is self.window)

    def shows(self, text, parent=None):
        return any(text in shown for shown in self.texts(parent))

    def pixels(self, which=Plane.AXIAL):
        """A view as it is rendered, in (rows, columns, RGB)."""
        image = self.view(which).grab().toImage()
        image = image.convertToFormat(image.Format.Format_RGBA8888)
        pixels = np.frombuffer(image.constBits(), np.uint8)
        return pixels.reshape(image.height(), image.width(), 4)[..., :3].astype(int)

    @property
    def tissues(self):
        return self.state.segmentations.shown.labels.tissues


@pytest.fixture
def new_viewer(qtbot):
    """Makes windows. None may be left with an error that gliomap did not expect."""
    made = []
    yield lambda **options: made.append(Driver(qtbot, **options)) or made[-1]
    boxes = [d for one in made for d in one.dialogs() if isinstance(d, QMessageBox)]
    unexpected = [box.detailedText() for box in boxes if box.detailedText()]
    for one in made:
        one.end()
    assert not unexpected, unexpected[0]


@pytest.fixture
def viewer(new_viewer, fake_method):
    yield new_viewer()
    fake_method.release.set()


@pytest.fixture
def opened(viewer, write_case):
    viewer.open(write_case())
    return viewer


@pytest.fixture
def segmented(opened):
    opened.segment()
    return opened


@pytest.fixture
def edited(segmented):
    """With a stroke of edema, well away from the lesion."""
    segmented.press("B")
    segmented.drag(segmented.view(), (28, 8, 0), (32, 10, 0))
    assert segmented.window.controllers.saver.unsaved
    return segmented


@pytest.fixture
def sample(tmp_path):
    """Writes the synthetic case at 2 mm, for what needs a real method."""

    def write(name="sample", seed=0, motion=None):
        case, folder = synthetic_case(seed, spacing=2), tmp_path / name
        folder.mkdir(parents=True)
        affine = (np.eye(4) if motion is None else motion) @ case.scan.geometry.affine
        volumes = dict(zip(SEQUENCES, case.scan.images.values(), strict=True))
        for role, voxels in {**volumes, "seg": case.reference.tissues}.items():
            nib.save(nib.Nifti1Image(voxels, affine), folder / f"x_{role}.nii")
        return folder

    return write
