import nibabel as nib
import numpy as np
import pytest

from gliomap.app.rendering.planes import Plane
from gliomap.app.state.case.layer import measurements_of


@pytest.fixture
def two_lesions(viewer, write_case):
    """An enhancing ellipse of 24 by 18 mm on three slices, and a speck of edema."""
    folder = write_case()
    x, y, z = np.ogrid[:40, :32, :20]
    labels = 4 * ((((x - 20) / 12) ** 2 + ((y - 15) * 1.5 / 9) ** 2 <= 1) & (abs(z - 6) <= 1))
    labels[33:36, 4:6, 15] = 2
    image = nib.Nifti1Image(labels.astype(np.uint8), np.diag([1, 1.5, 2, 1]))
    nib.save(image, folder / "x_seg.nii")
    viewer.open(folder)
    viewer.select("Shown", "Reference")
    return viewer


def click_row(viewer, table, number):
    viewer.click(table.viewport(), table.visualItemRect(table.item(number, 0)).center())


def test_a_ruler_measures_millimeters_and_can_be_moved_found_and_removed(opened):
    x = opened.state.camera.cursor[0]
    opened.press("L")
    opened.drag(opened.view(Plane.SAGITTAL), (x, 4, 3), (x, 16, 15))
    assert opened.state.annotations.rulers[0].length_mm == pytest.approx(30, abs=0.3)  # 18 by 24
    opened.drag(opened.view(Plane.SAGITTAL), (x, 16, 15), (x, 4, 13))
    table = opened.tab("Measure").annotations.table
    assert float(table.rows[1][1]) == pytest.approx(20, abs=0.3)
    opened.state.camera.cursor = (0, 0, 0)
    click_row(opened, table, 0)
    assert opened.state.camera.cursor == (x, 4, 8)
    opened.push("Remove")
    assert not opened.state.annotations.rulers


def test_the_lesion_list_gives_diameters_and_jumps_to_each_lesion(two_lesions):
    table = two_lesions.tab("Measure").lesions
    long, _, short = table.rows[1][-1].split()
    assert (float(long), float(short)) == pytest.approx((24, 18), abs=1.6)
    assert table.rows[0][2:4] == ["Whole\nmL", "Enh.\nmL"]
    assert table.rows[2][2:] == ["0.02", "0.00", "1 speck"]
    for number, tissue in ((1, 2), (0, 4)):
        click_row(two_lesions, table, number)
        assert two_lesions.tissues[two_lesions.state.camera.cursor] == tissue
    two_lesions.press("T")  # which passes over specks
    assert two_lesions.tissues[two_lesions.state.camera.cursor] == 4


def test_a_dragged_diameter_stays_square_warns_is_saved_and_can_be_reset(two_lesions, tmp_path):
    viewer, state = two_lesions, two_lesions.state

    def diameters():
        return measurements_of(state.segmentations.shown).lesions[0].diameters

    viewer.press("T", "L")
    automatic = diameters()
    end = state.current.opened.geometry.to_indices(automatic.long.end)
    viewer.drag(viewer.view(), end, (36, 28, end[2]))
    moved = diameters()
    assert moved.long.end == pytest.approx((36, 42, 2 * end[2]), abs=0.3)
    directions = [np.subtract(line.end, line.start) for line in (moved.long, moved.short)]
    assert np.dot(*directions) == pytest.approx(0, abs=1e-6)
    assert not state.annotations.rulers
    assert viewer.shows("leaves the enhancing tumor")
    assert viewer.window.controllers.saver.unsaved
    viewer.save(tmp_path / "work")
    viewer.open(tmp_path / "work.gliomap")
    assert diameters() == moved
    viewer.push("Place the diameters")
    assert diameters() == automatic


@pytest.fixture
def ring_and_edema(viewer, write_case):
    """A ring 30 mm wide with a wall of 3 mm, and above it an ellipsoid of edema, 30 by 24 by 16."""
    folder = write_case()
    x, y, z = np.ogrid[:40, :32, :20]
    radii = np.hypot(x - 20, (y - 15) * 1.5)
    labels = np.select([radii <= 12, radii <= 15], [1, 4]) * (abs(z - 4) <= 3)
    labels[((x - 20) / 15) ** 2 + ((y - 15) / 8) ** 2 + ((z - 14) / 4) ** 2 <= 1] = 2
    image = nib.Nifti1Image(labels.astype(np.uint8), np.diag([1, 1.5, 2, 1]))
    nib.save(image, folder / "x_seg.nii")
    viewer.open(folder)
    viewer.select("Shown", "Reference")
    return viewer


def test_diameters_move_to_another_slice_are_drawn_anew_undone_and_saved(ring_and_edema, tmp_path):
    viewer, state = ring_and_edema, ring_and_edema.state
    table = viewer.tab("Measure").lesions

    def in_flair():
        return measurements_of(state.segmentations.shown).lesions[1].flair_diameters

    assert [cells[-1].split()[0] for cells in table.rows[1:]] == ["ring", "FLAIR"]
    automatic = in_flair()
    state.camera.cursor = (2, 2, 17)
    viewer.push("In this slice")
    moved = in_flair()
    assert moved.long.start[2] == pytest.approx(34)
    assert moved.long.length_mm == pytest.approx(30 * np.sqrt(1 - 0.75**2), abs=1.5)

    state.camera.cursor = (20, 15, 14)
    viewer.press("Ctrl+L")
    viewer.drag(viewer.view(), (20, 8, 14), (20, 22, 14))
    drawn = in_flair()
    assert [line.length_mm for line in drawn.lines] == pytest.approx([21, 30], abs=1.2)
    assert state.segmentations.shown.diameters == (drawn,)
    assert not state.annotations.rulers
    viewer.press("Ctrl+Z")
    assert in_flair() == moved
    viewer.drag(viewer.view(), (20, 15, 14))
    assert in_flair() == automatic

    state.camera.cursor = (20, 15, 4)
    viewer.push("In this slice")
    placed = state.segmentations.shown.diameters
    assert [one.remark for one in placed] == ["FLAIR", "thin wall"]
    viewer.save(tmp_path / "work")
    viewer.open(tmp_path / "work.gliomap")
    assert state.segmentations.shown.diameters == placed


def test_nothing_is_placed_beside_the_lesions(ring_and_edema):
    viewer, state = ring_and_edema, ring_and_edema.state
    state.camera.cursor = (20, 15, 9)
    viewer.press("Ctrl+L")
    viewer.drag(viewer.view(), (10, 15, 9), (30, 15, 9))
    viewer.push("In this slice")
    assert not state.segmentations.shown.diameters
    assert viewer.shows("Nothing here can be measured")
