from itertools import permutations, product

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QSlider
from scipy import ndimage

from gliomap.app.palette import CONFIDENCE_COLORS, TISSUE_COLORS
from gliomap.app.state.planes import Plane
from gliomap.app.state.windowing import Window
from gliomap.core import Modality, Tissue

ALL_AXES = [axes for pairs in permutations(["RL", "AP", "SI"]) for axes in product(*pairs)]
IN_LESION_MM = (7, 28.5, 28)
Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier
# The head's width and height, then the lesion's left, top, right and bottom from the head's top
# left corner, in millimeters. The patient's left is on the right; anterior is up or left.
EXPECTED = {
    Plane.AXIAL: ((36, 42), (21, 3, 32, 18)),
    Plane.CORONAL: ((36, 32), (21, 2, 32, 12)),
    Plane.SAGITTAL: ((42, 32), (3, 2, 18, 12)),
}


def look_at_lesion(viewer):
    """With the head at gray level 64 and the lesion at 192, and nothing over them."""
    state = viewer.state
    voxel = np.linalg.solve(state.opened.case.scan.geometry.affine, [*IN_LESION_MM, 1])
    state.cursor = tuple(int(index) for index in voxel[:3].round())
    state.set_window(Window(600, 800))
    state.smooth = state.show_crosshair = state.show_reference = False


def box_of(mask):
    """Left, top, right and bottom of a mask, without specks of text."""
    rows, columns = np.nonzero(ndimage.minimum_filter(mask, 5))
    return np.array([columns.min() - 2, rows.min() - 2, columns.max() + 3, rows.max() + 3])


def gray_box(pixels, *levels):
    red = pixels[..., 0]
    return box_of(np.logical_or.reduce([abs(red - level) < 2 for level in levels]))


def turn_wheel(widget, angle, modifier=Modifier.NoModifier):
    at, phase = QPointF(50, 50), Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(at, at, QPoint(), QPoint(0, angle), Button.NoButton, modifier, phase, False)
    QApplication.sendEvent(widget, event)


def drag(viewer, button, by):
    surface, start = viewer.window.panes.views[Plane.AXIAL].viewport(), QPoint(150, 150)
    viewer.qtbot.mousePress(surface, button, pos=start)
    viewer.qtbot.mouseMove(surface, start + QPoint(*by))
    viewer.qtbot.mouseRelease(surface, button, pos=start + QPoint(*by))


def test_every_axis_order_renders_the_same_radiological_picture(viewer, write_case):
    for axes in ALL_AXES:
        viewer.open(write_case("".join(axes), axes, sequences=["flair"], mask=None))
        look_at_lesion(viewer)
        for plane, (head_mm, lesion_mm) in EXPECTED.items():
            pixels = viewer.pixels(plane)
            head, lesion = gray_box(pixels, 64, 192), gray_box(pixels, 192)
            across, down = (head[2:] - head[:2]) / head_mm
            assert across == pytest.approx(down, rel=0.01), (axes, plane)
            found_mm = (lesion - np.tile(head[:2], 2)) / across
            assert found_mm == pytest.approx(lesion_mm, abs=0.4), (axes, plane)


def test_fill_confidence_and_outline_lie_on_the_lesion(viewer, write_case):
    viewer.open(write_case(axes="PIL"))
    look_at_lesion(viewer)
    lesions = {plane: gray_box(viewer.pixels(plane), 192) for plane in Plane}
    viewer.segment()
    look_at_lesion(viewer)
    viewer.state.opacity = 1.0

    def colored(plane, color):
        return (viewer.pixels(plane) == color).all(axis=-1)

    for plane, lesion in lesions.items():
        assert box_of(colored(plane, TISSUE_COLORS[Tissue.EDEMA])) == pytest.approx(lesion, abs=1)
    viewer.press("S")
    assert not colored(Plane.AXIAL, TISSUE_COLORS[Tissue.EDEMA]).any()
    viewer.press("C")
    for plane, lesion in lesions.items():
        assert box_of(colored(plane, CONFIDENCE_COLORS[-1])) == pytest.approx(lesion, abs=1)
    viewer.press("C")
    viewer.press("R")
    for plane, lesion in lesions.items():
        white = colored(plane, (255, 255, 255))
        assert box_of(ndimage.binary_fill_holes(white)) == pytest.approx(lesion, abs=2)
        assert white.sum() < 0.2 * ndimage.binary_fill_holes(white).sum()


def test_a_click_moves_all_views_to_that_place(viewer, write_case, qtbot):
    viewer.open(write_case(axes="ASL"))
    look_at_lesion(viewer)
    _, top, right, _ = gray_box(viewer.pixels(Plane.AXIAL), 192)
    surface = viewer.window.panes.views[Plane.AXIAL].viewport()
    qtbot.mouseClick(surface, Button.LeftButton, pos=QPoint(right - 3, top + 3))

    assert viewer.shows("RAS 6.0, 40.5, 28.0 mm")
    assert viewer.shows("FLAIR 800")
    assert viewer.shows("Reference: Edema")
    # The coronal slice now cuts only the L's 4 mm upright.
    left, top, right, bottom = gray_box(viewer.pixels(Plane.CORONAL), 192)
    assert (right - left) / (bottom - top) == pytest.approx(4 / 10, abs=0.03)


def test_the_crosshair_is_drawn_through_the_cursor(opened):
    look_at_lesion(opened)
    opened.state.cursor = (6, 27, 14)
    plain = opened.pixels(Plane.AXIAL)
    left, top, right, bottom = gray_box(plain, 192)
    opened.press("X")
    drawn = (opened.pixels(Plane.AXIAL) != plain).any(axis=-1)
    assert drawn.sum(axis=0).argmax() == pytest.approx(right - (right - left) / 22, abs=1.5)
    assert drawn.sum(axis=1).argmax() == pytest.approx(top + (bottom - top) / 20, abs=1.5)


def test_wheel_keys_and_slider_change_slices(opened, qtbot):
    opened.state.cursor = (10, 10, 10)
    view = opened.window.panes.views[Plane.CORONAL]
    turn_wheel(view.viewport(), 240)
    assert opened.state.cursor == (10, 12, 10)
    for _ in range(3):
        turn_wheel(view.viewport(), -40)
    assert opened.state.cursor == (10, 11, 10)
    qtbot.keyClick(view, Qt.Key.Key_PageUp)
    qtbot.keyClick(view, Qt.Key.Key_Down)
    assert opened.state.cursor == (10, 20, 10)
    slider = view.parent().findChild(QSlider)
    assert (slider.value(), slider.maximum()) == (20, 31)
    slider.setValue(3)
    assert opened.state.cursor == (10, 3, 10)


def test_zoom_holds_the_cursor_still_and_reset_undoes_it_and_a_pan(opened):
    look_at_lesion(opened)
    view = opened.window.panes.views[Plane.AXIAL]
    before, cursor = gray_box(opened.pixels(Plane.AXIAL), 192), view.cursor_on_screen()
    turn_wheel(view.viewport(), 120, Modifier.ControlModifier)
    drag(opened, Button.MiddleButton, (-30, 20))
    pivot = np.tile(cursor.toTuple(), 2)
    expected = pivot + 1.2 * (before - pivot) + (-30, 20, -30, 20)
    assert gray_box(opened.pixels(Plane.AXIAL), 192) == pytest.approx(expected, abs=2)
    opened.press("0")
    assert gray_box(opened.pixels(Plane.AXIAL), 192) == pytest.approx(before)


def test_a_zoomed_view_follows_the_cursor_out_of_sight(opened):
    view = opened.window.panes.views[Plane.CORONAL]
    opened.state.zoom_by(10)
    opened.state.cursor = (3, 3, 3)
    assert view.rect().contains(view.cursor_on_screen().toPoint())


def test_each_sequence_keeps_its_own_window(opened):
    automatic = dict(opened.state.windows)
    drag(opened, Button.RightButton, (40, -20))
    dragged = opened.state.window
    assert dragged.width > automatic[Modality.FLAIR].width
    assert dragged.level < automatic[Modality.FLAIR].level
    opened.press("2")
    assert opened.shows("T1c 200")
    assert opened.state.window == automatic[Modality.T1C]
    opened.press("4")
    assert opened.state.window == dragged
    opened.press("A")
    assert opened.state.windows == automatic


def test_a_double_click_maximizes_a_view_and_m_restores_it(opened, qtbot):
    views = opened.window.panes.views
    width = views[Plane.SAGITTAL].width()
    qtbot.mouseDClick(views[Plane.SAGITTAL].viewport(), Button.LeftButton)
    qtbot.waitUntil(lambda: views[Plane.SAGITTAL].width() > 1.9 * width)
    assert not views[Plane.AXIAL].isVisible()
    opened.press("M")
    assert all(view.isVisible() for view in views.values())


def test_the_wheel_beside_the_views_changes_no_setting(opened):
    panel = opened.window.method_panel
    for field in (panel.methods, *panel.fields.values()):
        turn_wheel(field, 120)
    assert (panel.method, panel.settings) == ("fake", {"threshold": 600, "mood": "calm"})
