"""Further series in the window: any view, in color, as a slab, measured, and kept."""

import csv
import math
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu

from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.background import series_loader
from gliomap.app.state.case.channels import Channel
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.display.slab_view import Slab, SlabProjector, describe_slab
from gliomap.app.state.workspace.workspace_contents import Workspace
from gliomap.app.state.workspace.workspace_file import read_workspace, write_workspace
from gliomap.app.viewer.command_table import Command
from gliomap.core import Modality, Tissue, load_case
from gliomap.sample_data import synthetic_case
from gliomap.segmentation import further_series, nudged, segment, with_motion
from gliomap.segmentation.editing.clusters import cluster_map
from gliomap.segmentation.preparation.registration.series_motion import Placement

AFFINE = np.diag([1.0, 1.5, 2.0, 1.0])
IN_LESION, HEALTHY, BEYOND = (8, 22, 14), (28, 10, 14), (28, 10, 18)


@pytest.fixture
def folder(write_case, lesion):
    """With an ADC of 600 in the lesion and 1000 plus the first index around it, up to slice 16."""
    folder = write_case(mask=None)
    adc = np.where(lesion, 600, 1000 + np.arange(40)[:, None, None])[..., :17].astype(np.int16)
    nib.save(nib.Nifti1Image(adc, AFFINE), folder / "x_adc.nii")
    return folder


@pytest.fixture
def exam(viewer, folder):
    viewer.open(folder)
    viewer.state.camera.cursor = IN_LESION
    viewer.state.overlay.show_crosshair = viewer.state.overlay.show_diameters = False
    return viewer


def pick(viewer, view, *texts):
    """From the menu that a click on the name of a view's image opens."""
    viewer.click(view, QPoint(view.width() - 16, 12))
    top = menu = QApplication.activePopupWidget()
    for text in texts[:-1]:
        shown = (one for one in menu.findChildren(QMenu) if one.menuAction() in menu.actions())
        menu = next(one for one in shown if one.title().startswith(text))
    next(one for one in menu.actions() if one.text().startswith(texts[-1])).trigger()
    top.close()
    viewer.settle()


def color_at(viewer, voxel, which=Plane.AXIAL):
    at = viewer.view(which).on_screen(voxel).toPoint()
    return viewer.pixels(which)[at.y(), at.x()].tolist()


def table(viewer):
    heading, *rows = viewer.window.series_panel.statistics.table.rows
    return {cells[0]: dict(zip(heading, cells, strict=True)) for cells in rows}


def type_in(viewer, name, text):
    fields = viewer.window.findChildren(QLineEdit)
    field = next(one for one in fields if one.accessibleName().startswith(name))
    field.setFocus()
    field.selectAll()
    viewer.qtbot.keyClicks(field, text + "\r")
    viewer.settle()


def test_a_view_shows_the_series_that_is_chosen_on_it(exam):
    assert not exam.state.series.listed
    exam.state.overlay.visible = False
    pick(exam, exam.view(), "adc")
    assert color_at(exam, IN_LESION) < color_at(exam, HEALTHY)
    assert color_at(exam, IN_LESION, Plane.SAGITTAL) > color_at(exam, (8, 8, 8), Plane.SAGITTAL)
    assert exam.state.camera.cursor == IN_LESION
    assert exam.shows("adc 600")
    exam.state.camera.cursor = BEYOND
    assert exam.shows("adc n/a")
    pick(exam, exam.view(), "As usual")
    assert not exam.shows("adc n/a")


def test_a_series_in_every_view_gives_way_to_a_sequences_key(exam):
    exam.press("F7")
    exam.push("Show", exam.window.series_panel)
    assert {view.pane.channel(exam.state) for view in exam.window.panes.views} == {"adc"}
    exam.press("4")
    assert exam.view().pane.channel(exam.state) == "FLAIR"


def test_colors_follow_the_range_and_the_thresholds(exam):
    exam.press("F7")
    gray = color_at(exam, HEALTHY)
    exam.push("In color")
    exam.window.series_panel.controls._opacity.setValue(100)
    type_in(exam, "Lowest", "600"), type_in(exam, "Highest", "1000")
    assert color_at(exam, IN_LESION) == [68, 1, 84]  # the ends of viridis
    assert color_at(exam, HEALTHY) == [253, 231, 37]
    type_in(exam, "Hide values above", "800")
    assert (color_at(exam, IN_LESION), color_at(exam, HEALTHY)) == ([68, 1, 84], gray)
    type_in(exam, "Lowest", "nan")
    assert exam.state.series.choices.styles["adc"].low == 600
    exam.state.camera.cursor = (28, 10, 17)
    type_in(exam, "Hide values above", "5000")
    assert color_at(exam, (28, 10, 17)) == gray


def test_regions_are_measured_moved_undone_and_exported(exam, tmp_path):
    exam.segment()
    exam.press("Shift+O")
    exam.drag(exam.view(), (25, 12, 14), (28, 12, 14), (34, 12, 14))
    rows = table(exam)
    assert (rows["Whole tumor"]["Mean"], rows["Whole tumor"]["Voxels"]) == ("600", "270")
    assert int(rows["Region 1"]["Voxels"]) == pytest.approx(math.pi * 81 / 1.5, rel=0.08)
    assert int(rows["Region 1"]["Mean"]) == pytest.approx(1025, abs=1)
    exam.drag(exam.view(), (25, 12, 14), (28, 12, 14))
    assert int(table(exam)["Region 1"]["Mean"]) == pytest.approx(1028, abs=1)
    exam.press("Ctrl+Z")
    assert int(table(exam)["Region 1"]["Mean"]) == pytest.approx(1025, abs=1)

    exam.press("Shift+P")
    for corner in ((20.5, 22.5), (30.5, 22.5), (30.5, 27.5), (20.5, 27.5), (20.5, 22.5)):
        exam.click(exam.view(), (*corner, 14))
    assert table(exam)["Region 2"]["Voxels"] == "50"
    assert np.count_nonzero(exam.tissues) == 270
    exam.choose(Command.EXPORT_MEASUREMENTS)
    exam.accept()
    exam.give_path(tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    means = {row["part"]: row["mean"] for row in rows if row["series"] == "adc"}
    assert (means["region 2"], means["whole"]) == ("1025.5", "600.0")


def test_a_narrow_table_leaves_the_names_of_the_parts_whole(exam):
    exam.segment()
    exam.press("F7")
    widget = exam.window.series_panel.statistics.table
    numbers = sum(map(widget.columnWidth, range(1, widget.columnCount())))
    widget.setFixedWidth(numbers + 40)
    exam.qtbot.wait(20)
    assert widget.columnWidth(0) > widget.fontMetrics().horizontalAdvance("Whole tumor")


def test_the_table_follows_a_correction(exam):
    exam.segment()
    exam.press("F7", "B")
    exam.drag(exam.view(), HEALTHY)
    assert int(table(exam)["Whole tumor"]["Voxels"]) == np.count_nonzero(exam.tissues) > 270


def test_a_slab_shows_what_lies_within_it_but_not_while_drawing(exam):
    view, below = exam.view(), (8, 22, 9)
    exam.state.camera.cursor = below
    plain = color_at(exam, below)
    exam.press("Shift+M")
    assert describe_slab(exam.state, view.pane) == "MIP 16 mm"
    assert color_at(exam, below) > plain
    exam.state.series.set_slab(8)
    assert color_at(exam, below) == plain
    exam.state.series.set_slab(20)
    exam.press("B")
    assert color_at(exam, below) == plain
    assert "off while drawing" in describe_slab(exam.state, view.pane)
    exam.press("V")
    pick(exam, view, "Slab", "MinIP")
    exam.state.camera.cursor = IN_LESION
    assert color_at(exam, IN_LESION) == plain


def test_a_subtractions_slab_is_the_highest_difference(viewer, write_case, lesion):
    folder = write_case(sequences=("t1", "t1ce"), mask=None)
    t1 = np.asarray(nib.load(folder / "x_t1.nii").dataobj).copy()
    t1[lesion], t1[8, 22, 8] = 100, 900  # the highest T1 lies in another slice
    nib.save(nib.Nifti1Image(t1, AFFINE), folder / "x_t1.nii")
    viewer.open(folder)
    viewer.state.overlay.show_crosshair = viewer.state.contrast.smooth = False
    viewer.press("5")
    viewer.state.camera.cursor = IN_LESION
    enhancing = color_at(viewer, IN_LESION)
    viewer.state.camera.cursor = (8, 22, 10)
    viewer.press("Shift+M")
    assert color_at(viewer, IN_LESION) == enhancing != [0, 0, 0]


def test_a_workspace_keeps_the_choices_the_regions_and_an_added_file(exam, new_viewer, tmp_path):
    cbv = np.stack([np.full((40, 32, 20), value, np.float32) for value in (2, 3)], axis=-1)
    nib.save(nib.Nifti1Image(cbv, AFFINE), tmp_path / "cbv.nii")
    exam.choose(Command.ADD_SERIES)
    exam.give_path(tmp_path / "cbv.nii")
    assert exam.shows("cbv #1: 2")
    exam.select("Volume", "#2")
    pick(exam, exam.view(Plane.CORONAL), "In color", "adc")
    pick(exam, exam.view(Plane.CORONAL), "Slab", "MIP")
    type_in(exam, "Hide values below", "700")
    assert exam.state.series.choices.styles["adc"].hide_below == 700
    exam.view().setFocus()
    exam.press("Shift+O")
    exam.drag(exam.view(), (25, 12, 14), (34, 12, 14))
    assert exam.window.controllers.saver.unsaved
    exam.save(tmp_path / "work.gliomap")

    again = new_viewer()
    again.open(tmp_path / "work.gliomap")
    assert again.state.series.choices == exam.state.series.choices
    assert again.state.annotations.drawn_regions == exam.state.annotations.drawn_regions != ()
    assert again.shows("cbv #2: 3   adc 600")
    assert not again.window.controllers.saver.unsaved


def test_an_added_file_that_is_away_is_told_of_and_stays_linked(exam, new_viewer, tmp_path):
    file, away, work = (tmp_path / name for name in ("cbv.nii", "usb/cbv.nii", "copy/work.gliomap"))
    away.parent.mkdir(), work.parent.mkdir()
    nib.save(nib.Nifti1Image(np.full((40, 32, 20), 2, np.float32), AFFINE), file)
    exam.choose(Command.ADD_SERIES)
    exam.give_path(file)
    exam.save(tmp_path / "work.gliomap")
    file.rename(away)

    again = new_viewer()
    again.open(tmp_path / "work.gliomap")
    assert again.shows("An added series was not found")
    assert not again.window.controllers.saver.unsaved
    write_workspace(Workspace.of(again.state), work)
    away.rename(file)
    assert read_workspace(work).open_exam.added_series == (file,)
    file.rename(away)

    again.choose(Command.ADD_SERIES)
    again.give_path(away)
    assert again.shows("cbv 2")
    assert not again.shows("An added series was not found")

    last = new_viewer()
    last.open(work)
    last.push("Forget it")
    assert not last.shows("An added series was not found")
    assert last.window.controllers.saver.unsaved


def test_a_series_is_placed_again_once_a_sequence_has_moved(exam, monkeypatch):
    exam.press("F7")
    assert exam.shows("adc lies where")
    monkeypatch.setattr(further_series, "place_series", lambda *_: Placement(np.eye(4), "moved"))
    now = exam.state.timeline.open_exam
    shift = nudged(np.eye(4), (0, 0, 0), (4, 0, 0), (0, 0, 0))
    case = with_motion(now.opened.case, Modality.T2, shift)
    exam.state.timeline.put(replace(now, opened=now.opened.with_prepared(case)))
    exam.settle()
    assert exam.shows("adc moved.")


@pytest.mark.parametrize(("room", "is_kept"), [(40 * 32 * 37, True), (40 * 32 * 36, False)])
def test_a_series_out_of_sight_counts_with_both_its_grids(exam, monkeypatch, room, is_kept):
    monkeypatch.setattr(series_loader, "_MOST_KEPT_VOXELS", room)
    pick(exam, exam.view(), "adc")
    pick(exam, exam.view(), "As usual")
    assert ("adc" in exam.state.series.loaded[0]) == is_kept


def test_a_bad_file_is_refused_and_not_kept(exam, tmp_path):
    (tmp_path / "bad.nii").write_bytes(b"nothing")
    exam.choose(Command.ADD_SERIES)
    exam.give_path(tmp_path / "bad.nii")
    assert exam.shows("damaged")
    assert not exam.state.timeline.open_exam.added_series
    assert list(exam.state.series.listed[0]) == ["adc"]


def test_the_next_case_has_nothing_of_the_last(exam, write_case):
    exam.press("F7")
    exam.push("In color")
    exam.open(write_case("next"))
    assert not any(exam.state.series.loaded.values())
    assert exam.state.series.choices.colored is None
    assert exam.state.series.statistics.name != "adc"


def test_a_methods_tissue_maps_are_shown_and_kept(exam, fake_method, lesion, new_viewer, tmp_path):
    fake_method.fields["probabilities"] = {Tissue.EDEMA: lesion * np.uint8(80)}
    exam.segment()
    gray = color_at(exam, HEALTHY)
    pick(exam, exam.view(), "In color", "Chance of edema")
    assert exam.shows("Chance of edema 80 %")
    assert color_at(exam, HEALTHY) == gray
    exam.save(tmp_path / "work.gliomap")
    again = new_viewer()
    again.open(tmp_path / "work.gliomap")
    assert again.shows("Chance of edema 80 %")


def test_soft_memberships_sum_to_one_and_peak_in_the_voxels_cluster(viewer):

    case, state = synthetic_case(spacing=4.0), viewer.state
    result = segment(case, "fcm", clusters=8)
    state.open(OpenCase.from_case(case))
    state.segmentations.show(Layer.from_run("fcm", result))
    maps = []
    for number in range(1, 9):
        state.series.choose(colored=(name := f"Membership in cluster {number}"))
        viewer.settle()
        maps.append(state.series.loaded[0][name].series.volume.voxels.astype(int))
    clusters = cluster_map(result.clustering, case.scan.geometry)
    inside = np.array(maps)[:, clusters > 0]
    assert np.abs(inside.sum(axis=0) - 100).max() <= 4
    assert (inside.max(axis=0) == np.choose(clusters[clusters > 0] - 1, inside)).all()
    assert 30 < inside.max(axis=0).mean() < 99


@pytest.mark.parametrize("name", ["FLAIR", "T1c \N{MINUS SIGN} T1"])
def test_a_slab_stays_right_while_it_is_scrolled(exam, name):
    rng, pane, projector = np.random.default_rng(0), exam.view(Plane.SAGITTAL).pane, SlabProjector()
    voxels = rng.random((40, 32, 20))
    channel = Channel.of(voxels) if name == "FLAIR" else Channel.subtraction(voxels, voxels[::-1])
    cut = pane.cut(exam.state)
    for start in (0, 1, 7, 9, 8, 20, 3):
        for projection, extreme in zip(Projection, (np.max, np.min), strict=True):
            for stop in (start + 19, start + 20):
                whole = extreme(channel.values(lambda v: v)[start:stop], axis=0, keepdims=True)
                found = projector.project(cut, channel, Slab(projection, range(start, stop)))
                assert np.array_equal(found, cut.slicer.cut(whole, (0, 0, 0)))


def test_each_date_shows_its_own_series(exam, write_case):
    later = write_case("later", mask=None)
    nib.save(nib.Nifti1Image(np.full((40, 32, 20), 900, np.int16), AFFINE), later / "x_adc.nii")
    for folder in (later, write_case("last", mask=None)):
        exam.state.timeline.add(ExamWork.of(OpenCase.from_case(load_case(folder))))
    exam.state.contrast.show("adc")
    exam.state.series.choose(colored="adc")
    exam.press("Alt+5", "Shift+M")
    first, second, third = (exam.pixels(number) for number in range(3))
    assert first.mean() > 5 * third.mean() < second.mean()
    assert exam.shows("adc 600")
    exam.state.step_exam(1)
    assert exam.shows("adc 900")
    exam.state.step_exam(1)
    assert exam.state.series.why_missing(exam.state.timeline.open_exam, "adc") == "No adc image"
