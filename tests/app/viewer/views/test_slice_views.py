from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QScrollBar
from scipy import ndimage

from gliomap.app.rendering.palette import CONFIDENCE_COLORS
from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.dialogs.contrast_dialog import WindowHistogram
from gliomap.core import Tissue
from gliomap.core.tissues import TISSUE_COLORS

ALL_AXES = [axes for pairs in permutations(["RL", "AP", "SI"]) for axes in product(*pairs)]
IN_LESION_MM = (7, 28.5, 28)
Button, Key = Qt.MouseButton, Qt.KeyboardModifier
EDEMA = TISSUE_COLORS[Tissue.EDEMA]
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
    voxel = np.linalg.solve(state.current.opened.geometry.affine, [*IN_LESION_MM, 1])
    state.camera.cursor = tuple(int(index) for index in voxel[:3].round())
    state.contrast.set_window("FLAIR", Window(600, 800))
    state.contrast.smooth = state.overlay.show_crosshair = state.overlay.show_reference = False


def box_of(mask):
    """Left, top, right and bottom of a mask, without specks of text."""
    rows, columns = np.nonzero(ndimage.minimum_filter(mask, 5))
    return np.array([columns.min() - 2, rows.min() - 2, columns.max() + 3, rows.max() + 3])


def gray_box(pixels, *levels):
    return box_of(np.logical_or.reduce([abs(pixels[..., 0] - level) < 2 for level in levels]))


def lesion_mm(pixels, head_mm):
    head, lesion = gray_box(pixels, 64, 192), gray_box(pixels, 192)
    across, down = (head[2:] - head[:2]) / head_mm
    assert across == pytest.approx(down, rel=0.01)
    return (lesion - np.tile(head[:2], 2)) / across


def colored(viewer, color, which=Plane.AXIAL):
    return (viewer.pixels(which) == color).all(axis=-1)


def test_every_axis_order_renders_the_same_radiological_picture(viewer, write_case):
    for axes in ALL_AXES:
        viewer.open(write_case("".join(axes), axes, sequences=["flair"], mask=None))
        look_at_lesion(viewer)
        for plane, (head_mm, expected) in EXPECTED.items():
            found = lesion_mm(viewer.pixels(plane), head_mm)
            assert found == pytest.approx(expected, abs=0.4), (axes, plane)


def test_the_neurological_convention_mirrors_two_planes_and_is_remembered(opened, new_viewer):
    look_at_lesion(opened)
    opened.choose(Command.NEUROLOGICAL)
    for plane, (head_mm, (left, top, right, bottom)) in EXPECTED.items():
        if plane is not Plane.SAGITTAL:
            left, right = head_mm[0] - right, head_mm[0] - left
        found = lesion_mm(opened.pixels(plane), head_mm)
        assert found == pytest.approx((left, top, right, bottom), abs=0.4)
    assert opened.state.camera.slicer(Plane.AXIAL).letters.left == "L"
    assert new_viewer().state.camera.neurological


def test_fill_confidence_and_outline_lie_on_the_lesion(viewer, write_case):
    viewer.open(write_case(axes="PIL"))
    viewer.segment()
    look_at_lesion(viewer)
    viewer.press("S")
    lesions = {plane: gray_box(viewer.pixels(plane), 192) for plane in Plane}
    assert not colored(viewer, EDEMA).any()
    viewer.press("S", *"DDDDDD")
    for plane, lesion in lesions.items():
        assert box_of(colored(viewer, EDEMA, plane)) == pytest.approx(lesion, abs=1)
    viewer.press("C")
    for plane, lesion in lesions.items():
        found = box_of(colored(viewer, CONFIDENCE_COLORS[-1], plane))
        assert found == pytest.approx(lesion, abs=2)
    viewer.press("C", "O")
    for plane, lesion in lesions.items():
        rows, columns = np.nonzero(line := colored(viewer, EDEMA, plane))
        assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx(
            lesion, abs=1
        )
        assert not ndimage.minimum_filter(line, 3).any()


def test_the_reference_is_one_dashed_line_of_the_region_chosen_in_the_legend(segmented):
    look_at_lesion(segmented)
    segmented.press("O")
    line = colored(segmented, EDEMA)
    segmented.press("R")
    white, blue = (colored(segmented, color)[line] for color in ((255, 255, 255), EDEMA))
    assert (white | blue).all()
    assert 0.3 < white.mean() < 0.7
    segmented.select("Drawn region", "Tumor core")  # of which this reference has no voxel
    assert colored(segmented, EDEMA)[line].all()


def test_opacity_keys_blend_and_the_legend_hides_a_tissue(segmented):
    look_at_lesion(segmented)
    at = segmented.view().on_screen(segmented.state.camera.cursor).toPoint()
    segmented.press("A", "A")
    blended = 0.25 * np.array(EDEMA) + 0.75 * 192
    assert segmented.pixels()[at.y(), at.x()] == pytest.approx(blended, abs=2)
    segmented.push("Edema")
    assert segmented.pixels()[at.y(), at.x()].tolist() == [191] * 3


@pytest.mark.parametrize("plane", Plane)
def test_a_click_on_the_lesions_pixels_puts_the_cursor_in_it(viewer, write_case, plane):
    viewer.open(write_case(axes="SLP"))
    look_at_lesion(viewer)
    left, top, right, bottom = gray_box(viewer.pixels(plane), 192)
    viewer.click(viewer.view(plane), QPoint(left - 8, bottom + 8))
    assert viewer.shows("T1 100   T1c 200   T2 300   FLAIR 400")
    viewer.click(viewer.view(plane), QPoint(right - 3, (top + bottom) // 2))
    assert viewer.shows("T1 200   T1c 400   T2 600   FLAIR 800")
    assert viewer.shows("Reference: Edema")


def test_wheel_keys_and_scroll_bar_change_the_slice_of_the_view_in_use(opened):
    state = opened.state
    state.camera.cursor = (10, 10, 10)
    opened.wheel(opened.view(), 240)
    for _ in range(3):  # a trackpad
        opened.wheel(opened.view(Plane.CORONAL), -40)
    assert state.camera.cursor == (10, 9, 12)
    opened.press("PgUp", "PgUp", "Shift+PgUp", "PgDown")
    assert state.camera.cursor == (10, 20, 12)
    bar = opened.view().parent().findChild(QScrollBar)
    bar.setValue(bar.minimum())
    assert state.camera.cursor == (10, 20, 19)


def test_zoom_and_pan_are_linked_and_zoom_keeps_the_cursor_in_place(opened):
    look_at_lesion(opened)
    state, views = opened.state, opened.window.panes.views

    def places():
        return np.array([view.on_screen(state.camera.cursor).toTuple() for view in views])

    before, scale = places(), views[2].pixels_per_mm
    opened.drag(views[0], QPoint(150, 150), QPoint(150, 90), button=Button.RightButton)
    opened.wheel(views[0], 120, Key.ControlModifier)
    assert views[2].pixels_per_mm == pytest.approx(scale * 1.2**3)
    assert places() == pytest.approx(before, abs=1e-6)
    opened.drag(views[0], QPoint(150, 150), QPoint(120, 150), button=Button.MiddleButton)
    assert places() - before == pytest.approx(np.array([[-30, 0], [0, 0], [-30, 0]]), abs=1e-6)
    opened.press("0")
    assert places() == pytest.approx(before)


def test_each_sequence_keeps_the_window_that_was_dragged(opened):
    automatic = opened.state.contrast.window_of("FLAIR")
    opened.drag(opened.view(), QPoint(100, 100), QPoint(200, 140), keys=Key.ControlModifier)
    dragged = Window(automatic.level + automatic.width / 10, automatic.width * 1.25)
    opened.press("[")
    assert (opened.state.contrast.channel, opened.state.contrast.window_of("T2")) == (
        "T2",
        Window(450, 300),
    )
    opened.press("]")
    assert opened.state.contrast.window_of("FLAIR") == dragged
    opened.press("J")
    assert opened.state.contrast.window_of("FLAIR") == automatic


def test_the_histogram_sets_the_window(opened):
    opened.press("Ctrl+J")
    dialog = opened.dialog()
    histogram = dialog.findChild(WindowHistogram)
    start, end = (QPoint(round(histogram.x_of(value)), 50) for value in (800, 700))
    opened.qtbot.mousePress(histogram, Button.LeftButton, pos=start)
    opened.qtbot.mouseMove(histogram, end)
    opened.qtbot.mouseRelease(histogram, Button.LeftButton, pos=end)
    opened.settle()
    assert opened.state.contrast.window_of("FLAIR").ends == pytest.approx((400, 700), abs=2)
    width, level = dialog.findChildren(QDoubleSpinBox)
    width.setValue(250)
    level.setValue(-40)
    assert opened.state.contrast.window_of("FLAIR") == Window(-40, 250)


def test_the_subtraction_shows_only_what_enhances_whatever_the_scales(viewer, write_case, lesion):
    folder = write_case(mask=None)
    plain = nib.load(folder / "x_t1.nii")
    texture = np.random.default_rng(0).uniform(80, 120, lesion.shape) * (plain.get_fdata() > 0)
    for name, voxels in (("t1", texture), ("t1ce", 7 * (texture + 100 * lesion))):
        nib.save(nib.Nifti1Image(voxels, plain.affine), folder / f"y_{name}.nii")
        (folder / f"y_{name}.nii").replace(folder / f"x_{name}.nii")
    viewer.open(folder)
    look_at_lesion(viewer)
    expected = gray_box(viewer.pixels(), 192)
    viewer.press("5")
    gray = viewer.pixels()[..., 0]
    assert box_of(gray > 200) == pytest.approx(expected, abs=1)
    assert np.median(gray[expected[3] + 5 : expected[3] + 60, 200:300]) < 15


def test_four_sequences_share_one_slice_and_a_double_click_enlarges_one(opened):
    look_at_lesion(opened)
    for name in ("T1", "T1c", "T2"):
        opened.state.contrast.set_window(name, Window(600, 800))
    opened.press("Alt+2")
    at = opened.view(0).on_screen(opened.state.camera.cursor).toPoint()
    assert [opened.pixels(n)[at.y(), at.x(), 0] for n in range(4)] == [0, 64, 128, 191]
    width = opened.view(2).width()
    opened.double_click(opened.view(2), QPoint(200, 150))
    assert [view.isVisible() for view in opened.window.panes.views] == [False, False, True, False]
    assert opened.view(2).width() > 1.9 * width
    opened.double_click(opened.view(2), QPoint(200, 150))
    assert opened.view(2).width() == width


def test_the_lightbox_steps_through_slices_and_a_click_takes_a_tiles_slice(opened):
    look_at_lesion(opened)
    opened.press("Alt+3")
    # Every second slice from 4, of 20; the lesion lies on 12 to 16.
    brightest = [ndimage.minimum_filter(opened.pixels(n)[..., 0], 5).max() for n in range(12)]
    assert brightest == pytest.approx([64] * 4 + [192] * 3 + [0] * 5, abs=1)
    opened.click(opened.view(1), (20, 16, 0))
    assert opened.state.camera.cursor == (20, 16, 6)
    opened.wheel(opened.view(1), 120)
    assert opened.view(0).pane.slice_voxel(opened.state) == (20, 16, 6)


def test_the_3d_pane_shows_the_result_and_a_click_on_it_finds_the_lesion(segmented, lesion):
    surface = segmented.window.panes.surface
    segmented.state.camera.cursor = (30, 5, 5)
    segmented.qtbot.waitUntil(lambda: surface.settled, timeout=30_000)
    image = surface.grab().toImage()
    points = (QPoint(x, y) for x in range(0, image.width(), 4) for y in range(0, image.height(), 4))
    blue = [p for p in points if image.pixelColor(p).blue() > image.pixelColor(p).red() + 60]
    assert min(point.x() for point in blue) > image.width() / 2
    segmented.click(surface, blue[len(blue) // 2])
    assert lesion[segmented.state.camera.cursor]
