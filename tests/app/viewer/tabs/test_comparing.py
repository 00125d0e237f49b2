import csv

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QListWidget

from gliomap.app.rendering.compositing import cluster_color
from gliomap.app.rendering.palette import AGREEMENT_COLORS
from gliomap.app.viewer.command_table import Command
from gliomap.core import Tissue
from gliomap.core.tissues import TISSUE_COLORS


@pytest.fixture
def imports(tmp_path):
    def do(viewer, name, mask):
        image = nib.Nifti1Image(2 * mask.astype(np.uint8), np.diag([1, 1.5, 2, 1]))
        nib.save(image, tmp_path / f"{name}.nii")
        viewer.press("Ctrl+I")
        viewer.give_path(tmp_path / f"{name}.nii")
        if viewer.dialogs():
            viewer.accept(Labels="brats2021")

    return do


@pytest.fixture
def other(lesion):
    """The lesion without its slice 13, and with 6 more voxels on slice 14."""
    mask = lesion.copy()
    mask[:, :, 13] = False
    mask[25:28, 8:10, 14] = True
    return mask


def color_at(viewer, voxel, which=0):
    at = viewer.view(which).on_screen(voxel).toPoint()
    return tuple(viewer.pixels(which)[at.y(), at.x()])


def test_all_are_scored_and_a_click_goes_to_the_worst_slice(segmented, imports, other):
    imports(segmented, "theirs", other)
    page = segmented.tab("Compare")
    assert [row[:2] for row in page.scores.rows[1:]] == [
        ["fake", "1.000"],
        ["theirs", f"{2 * 216 / (270 + 222):.3f}"],
    ]
    segmented.select("Score", "Sensitivity")
    assert page.scores.rows[2][1] == "0.800"
    segmented.push("Go to the worst slice")
    assert segmented.state.camera.cursor[2] == 13
    page.chart.parent().parent().parent().parent().ensureWidgetVisible(page.chart)
    segmented.click(page.chart, QPoint(round(page.chart.x_of(16)), 30))
    assert segmented.state.camera.cursor[2] == 16


def test_differences_and_the_two_side_by_side(segmented, imports, other):
    imports(segmented, "theirs", other)
    state = segmented.state
    state.camera.cursor, state.overlay.opacity, state.overlay.show_crosshair = (7, 22, 14), 1, False
    segmented.press("Shift+R")
    agreed, missed, extra = AGREEMENT_COLORS.values()
    assert [color_at(segmented, voxel) for voxel in (state.camera.cursor, (26, 8, 14))] == [
        agreed,
        extra,
    ]
    state.camera.cursor = (7, 22, 13)
    assert color_at(segmented, state.camera.cursor) == missed
    segmented.press("Alt+4")
    assert [color_at(segmented, state.camera.cursor, n) == missed for n in (0, 1)] == [False, True]
    assert segmented.shows("Only in the second view")
    state.camera.cursor = (7, 22, 14)  # where both have edema, which is as blue as what is missed
    assert [color_at(segmented, state.camera.cursor, n) for n in (0, 1)] == [agreed, agreed]
    assert [color_at(segmented, (26, 8, 14), n) == extra for n in (0, 1)] == [True, False]
    state.camera.cursor = (7, 22, 13)
    segmented.press("Shift+R")
    shown = [
        color_at(segmented, state.camera.cursor, n) == TISSUE_COLORS[Tissue.EDEMA] for n in (0, 1)
    ]
    assert shown == [False, True]


def test_without_a_reference_pairs_are_compared_and_fused(
    viewer, write_case, imports, other, lesion
):
    viewer.open(write_case(mask=None))
    viewer.segment()
    third = np.roll(lesion, 1, axis=0)
    imports(viewer, "second", other)
    imports(viewer, "third", third)
    page = viewer.tab("Compare")
    assert not page.scores.isVisible()
    assert page.pairs.rows[1] == ["1  fake", "", "0.878", f"{(lesion & third).sum() / 270:.3f}"]
    viewer.push("Majority vote")
    assert np.array_equal(viewer.tissues > 0, lesion * 1 + other + third >= 2)
    page.findChild(QListWidget).item(3).setCheckState(Qt.CheckState.Unchecked)
    viewer.push("STAPLE")
    assert viewer.state.segmentations.shown.method == "STAPLE of fake, a file, a file"
    assert viewer.tissues[lesion & other & third].all()


def test_a_segmentation_is_renamed_and_removed_but_edits_only_after_a_question(edited):
    edited.tab("Compare").findChild(QListWidget).item(2).setText("mine")
    edited.push("Remove")
    assert "“mine”" in edited.dialog().text()
    edited.push("Remove", edited.dialog())
    assert edited.state.segmentations.shown.name == "fake"
    edited.push("Remove")
    assert [layer.name for layer in edited.state.segmentations.layers] == ["Reference"]


def test_a_cluster_picked_in_a_plot_lights_up_and_takes_a_tissue(new_viewer, sample):
    viewer = new_viewer()
    state = viewer.state
    viewer.open(sample())
    viewer.press("F5", "F6")
    state.overlay.opacity, state.overlay.show_crosshair, state.overlay.show_reference = (
        1,
        False,
        False,
    )
    state.camera.cursor = voxel = tuple(int(n) // 3 for n in state.current.opened.geometry.shape)
    cluster = int(state.clustering.clusters.voxels[voxel]) - 1
    plots = viewer.window.method_view.plots
    plots.picked.emit(cluster)
    viewer.settle()
    assert color_at(viewer, voxel) == cluster_color(cluster)
    before, members = viewer.tissues.copy(), state.clustering.clusters.voxels == cluster + 1
    viewer.select("Tissue", "Resection cavity")
    viewer.push("Give it")
    assert np.array_equal(viewer.tissues, np.where(members, Tissue.CAVITY, before))
    plots.cut_moved.emit(state.clustering.clusters.inspection.linkage[-3:-1, 2].mean())
    viewer.settle()
    assert np.unique(state.clustering.clusters.voxels).tolist() == [0, 1, 2, 3]


def test_a_batch_runs_on_the_listed_cases(new_viewer, sample, tmp_path):
    (tmp_path / "cohort").mkdir()
    for name in ("one", "two", "left out"):
        sample(f"cohort/{name}")
    (tmp_path / "cohort/left out").rename(tmp_path / "cohort/3")
    viewer = new_viewer()
    viewer.open(tmp_path / "cohort")
    viewer.window.worklist.search.setText("o")
    viewer.choose(Command.BATCH)
    viewer.dialog().output.setText(str(tmp_path / "out"))
    viewer.push("Run", viewer.dialog())
    assert viewer.shows("2 of 2 results", viewer.dialog())
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig") as file:
        assert {(row["case"], row["run"]) for row in csv.DictReader(file)} == {
            ("one", "asc"),
            ("two", "asc"),
        }
    assert (tmp_path / "out/report.html").exists()
