"""A patient's exams in the window: opening them, changing date, and working on each."""

import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit
from scipy import ndimage

from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.display.counted_diameters import counted_diameters
from gliomap.app.state.display.legend_entries import legend_of
from gliomap.app.state.models.modes import Layout, Tool
from gliomap.app.viewer.command_table import Command
from gliomap.core import Category, Modality, Tissue, Visit
from gliomap.core.label_record import OutlineDoubt
from gliomap.core.metrics.diameters import Line
from gliomap.sample_data import synthetic_series
from gliomap.segmentation import correct_match, nudged


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    """A tumor, then shrunk, then regrown. The second exam has a turned grid and other units."""
    top = tmp_path_factory.mktemp("exams") / "anna"
    first, second, _, third = synthetic_series(spacing=4.0)
    for number, case in enumerate((first, second, third), 1):
        (folder := top / f"visit{number}").mkdir(parents=True)
        scan, grid = case.scan, case.scan.geometry
        labels = case.reference.tissues
        volumes = {"t1ce": scan.images[Modality.T1C], "flair": scan.images[Modality.FLAIR]}
        volumes["seg"] = np.choose(labels, [0, 1, 2, 1, 4, 0]).astype(np.uint8)
        turn = nudged(np.eye(4), (0, 0, 0), (3, -2, 1), (9, 0, 12)) if number == 2 else np.eye(4)
        for role, voxels in volumes.items():
            index_map = grid.moved(turn).index_map(grid)
            turned = ndimage.affine_transform(voxels, index_map, order=int(role != "seg"))
            image = nib.Nifti1Image(
                turned * (1 if role == "seg" else 1 / number), turn @ grid.affine
            )
            axes = nib.orientations.axcodes2ornt("SLP" if number == 2 else "RAS")
            nib.save(image.as_reoriented(axes), folder / f"x_{role}.nii")
    return top


@pytest.fixture
def pair(viewer, patient):
    """The first two exams with their references shown. The second is open."""
    viewer.open(patient / "visit2")
    viewer.select("Shown", "Reference")
    viewer.choose(Command.ADD_EXAM)
    viewer.give_path(patient / "visit1")
    viewer.press("T")
    return viewer


def tabs(viewer):
    dates = viewer.window.date_strip.dates
    return [dates.tabText(number).split() for number in range(dates.count())]


def names(viewer):
    return [exam.opened.case.id[-1] for exam in viewer.state.timeline.exams]


def test_an_added_exam_is_placed_by_its_name_assessed_and_shown_alike(pair):
    state = pair.state
    assert (names(pair), state.layout.mode) == (["1", "2"], Layout.EXAMS)
    assert [tab[1][:2] for tab in tabs(pair)] == ["ba", "PR"]
    state.overlay.show_crosshair = state.overlay.visible = state.overlay.show_diameters = False
    state.camera.cursor = state.current.opened.geometry.nearest_voxel(state.camera.center)
    then, now = (pair.pixels(number)[80:-40, 30:450, 0] for number in (0, 1))
    state.tools.active = Tool.BRUSH  # which shows each exam's own slices
    own = pair.pixels(0)[80:-40, 30:450, 0]
    aligned, unaligned = (np.corrcoef(one.ravel(), now.ravel())[0, 1] for one in (then, own))
    assert aligned > 0.9 > unaligned
    brain = (then > 20) & (now > 20)
    assert np.median(then[brain]) == pytest.approx(np.median(now[brain]), rel=0.08)

    follow_up = state.timeline.follow_up
    pair.press("Left", settle=False)
    assert state.current.opened.case.id.endswith("1")
    assert not pair.window.workers.following.busy
    assert state.timeline.follow_up is follow_up
    assert state.segmentations.shown.analysis


def test_a_stroke_in_another_dates_view_lands_under_the_pointer_and_moves_no_picture(pair):
    state = pair.state
    pair.press("Ctrl+1", "B", "+", "+")
    view, at = pair.view(0), QPoint(330, 330)
    first, second = state.timeline.exams
    corners = [one.on_screen((0, 0, 0)) for one in pair.window.panes.views]
    voxel = first.opened.geometry.nearest_voxel(view.point_at(at.toPointF()))
    pair.drag(view, at, at + QPoint(12, 0))
    assert state.timeline.open_key == first.key
    assert (first.shown.labels.tissues[voxel], pair.tissues[voxel]) == (0, Tissue.EDEMA)
    for one, corner in zip(pair.window.panes.views, corners, strict=True):
        assert (one.on_screen((0, 0, 0)) - corner).manhattanLength() < 0.01
    assert state.timeline.follow_up.exams[0].exam.labels.tissues[voxel]

    pair.press("L")
    pair.drag(pair.view(1), QPoint(330, 400), QPoint(380, 400))
    assert [len(exam.rulers) for exam in state.timeline.exams] == [0, 1]
    assert state.segmentations.shown is second.shown
    pair.press("Left", "Ctrl+Z")
    assert (pair.tissues[voxel], len(state.timeline.exams[1].rulers)) == (0, 1)
    pair.press("Right", "Ctrl+Z")
    assert not state.annotations.rulers


def test_the_subtraction_is_the_later_less_the_earlier_at_either_date(pair):
    state = pair.state
    pair.press("2", "6")
    first, second = state.timeline.exams
    assert [view.pane.channel(state) for view in pair.window.panes.views] == [
        "T1c",
        "Change in T1c",
    ]
    assert "Darker later" in [entry.text for entry in legend_of(state)]
    state.comparison.against = second.key
    pair.settle()
    cuts = [pair.view(0).pane.cut(state, exam) for exam in (first, second)]
    before, after = (c.labels(c.exam.shown.labels.tissues) == Tissue.ENHANCING for c in cuts)
    for cut in cuts:
        change = state.contrast.channels_of(cut.exam)["Change in T1c"]
        assert np.median(cut.image(change)[before & ~after]) < -40
        assert abs(np.median(change.sample)) < 5


def test_carrying_adds_an_unsaved_layer_to_the_next_exam_and_removing_it_asks(pair):
    state = pair.state
    reference = state.segmentations.shown
    assert not pair.window.commands[Command.CARRY].isEnabled()
    pair.press("Left", "Shift+N")
    assert state.segmentations.layers == (reference, state.segmentations.shown)
    assert pair.tissues[state.camera.cursor]
    assert pair.window.controllers.saver.unsaved
    pair.choose(Command.REMOVE_EXAM)
    pair.push("Remove", pair.dialog())
    assert (names(pair), state.layout.mode, state.timeline.follow_up) == (
        ["1"],
        Layout.PLANES,
        None,
    )
    assert not pair.window.date_strip.isVisible()


def test_a_run_lands_on_the_exam_that_it_began_on(pair, fake_method):
    state = pair.state
    fake_method.release.clear()
    pair.press("F5", "Left", settle=False)
    cursor = state.camera.cursor
    fake_method.release.set()
    pair.settle()
    assert [exam.shown.kind == "reference" for exam in state.timeline.exams] == [True, False]
    assert (state.timeline.keys.index(state.timeline.open_key), state.camera.cursor) == (0, cursor)

    state.segmentations.add(state.segmentations.shown.copy_to_edit("mine"))
    fake_method.release.clear()
    pair.press("F5", "Right", settle=False)
    fake_method.release.set()
    pair.settle()
    assert pair.shows("Your corrections are kept")


def test_a_patients_folder_opens_as_a_timeline_that_dates_reorder(viewer, patient, fake_method):
    state = viewer.state
    viewer.open(patient)
    assert (names(viewer), len(fake_method.calls)) == (["1", "2", "3"], 3)
    assert (len(viewer.window.panes.views), state.worklist.entries) == (3, ())
    assert not viewer.window.controllers.saver.unsaved
    viewer.choose(Command.MOVE_EARLIER)
    assert names(viewer) == ["1", "3", "2"]
    for date, then in (("2020-01-01", "Left"), ("2021-01-01", "Left")):
        viewer.choose(Command.SET_DATE)
        field = viewer.dialog().findChild(QLineEdit)
        field.setText("2020-13-01")
        assert not viewer.dialog().ok.isEnabled()
        field.setText(date)
        viewer.accept()
        viewer.press(then)
    assert names(viewer) == ["3", "1", "2"]
    assert [one.exam.key for one in state.timeline.follow_up.exams] == list(state.timeline.keys)
    assert viewer.window.controllers.saver.unsaved

    menu = viewer.window.date_strip.side_by_side
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()
    assert [view.pane.exam(state).opened.case.id[-1] for view in viewer.window.panes.views] == [
        "1",
        "2",
    ]


def test_a_worklist_offers_the_patients_other_exams(viewer, patient, write_case, tmp_path):
    for name in ("visit1", "visit3"):
        shutil.copytree(patient / name, tmp_path / f"cohort/anna-{name}")
    write_case("cohort/bert-visit1")
    viewer.open(tmp_path / "cohort")
    assert viewer.shows("1 more exam of this patient")
    viewer.push("Follow")
    assert (names(viewer), viewer.shows("more exam")) == (["1", "3"], False)

    add = viewer.window.controllers.exam_adder.add
    add(tmp_path / "cohort", tmp_path / "cohort/anna-visit3")
    assert "exams of 2 patients" in viewer.dialog().text()
    viewer.accept()
    assert (names(viewer), viewer.shows("in the timeline already")) == (["1", "3"], True)
    viewer.press("N", "N")
    assert (len(viewer.state.timeline.exams), viewer.shows("more exam")) == (1, False)


def test_an_exam_opened_again_keeps_its_place_and_the_other_exams(pair):
    timeline = pair.state.timeline
    first = timeline.exams[0]
    timeline.course = correct_match(timeline.follow_up, timeline.open_key, 1, None)
    pair.choose(Command.KEEP_ROLES)
    assert pair.state.segmentations.shown is pair.state.current.reference
    assert timeline.follow_up.exams[1].new_lesions == 1
    assert [exam.opened.keep_roles for exam in pair.state.timeline.exams] == [False, True]
    assert pair.state.timeline.exams[0].shown is first.shown
    assert pair.state.current.opened.keep_roles


def test_a_workspace_is_added_with_its_work(viewer, patient, tmp_path):
    viewer.open(patient / "visit1")
    viewer.press("B")
    viewer.drag(viewer.view(), (20, 20, 0), (22, 20, 0))
    drawn = viewer.tissues
    viewer.save(tmp_path / "work")
    viewer.open(patient / "visit3")
    viewer.choose(Command.ADD_EXAM_FILES)
    viewer.give_path(tmp_path / "work.gliomap")
    assert viewer.shows("check the order")
    assert np.array_equal(viewer.state.timeline.exams[1].shown.labels.tissues, drawn)


def test_work_done_while_an_exam_is_opened_again_is_asked_about(pair):
    state = pair.state
    again = OpenCase.from_case(state.current.opened.case, keep_roles=True)
    pair.window.controllers.exam_adder.put_in_place(state.timeline.open_key, again)
    state.annotations.rulers = (Line((0, 0, 0), (3, 4, 0)),)
    pair.settle()
    assert state.annotations.rulers
    pair.push("Discard the work", pair.dialog())
    assert (state.annotations.rulers, state.current.opened.keep_roles) == ((), True)


def test_removing_an_exam_asks_about_the_readers_category_and_matches(pair):
    timeline = pair.state.timeline
    timeline.set_visit(timeline.open_key, Visit(confirmed=Category.STABLE))
    pair.choose(Command.REMOVE_EXAM)
    assert names(pair) == ["1", "2"]
    pair.push("Cancel", pair.dialog())
    timeline.set_visit(timeline.open_key, Visit())
    timeline.course = correct_match(timeline.follow_up, timeline.open_key, 1, None)
    pair.choose(Command.REMOVE_EXAM)
    assert names(pair) == ["1", "2"]


@pytest.mark.parametrize("dates", [1, 2])
def test_an_exam_that_arrives_during_a_stroke_ends_it(pair, patient, dates):
    if dates == 1:
        pair.state.remove_exam(pair.state.timeline.keys[0])
    pair.press("Ctrl+1", "B")
    view, at = pair.view(dates - 1), QPoint(200, 200)
    pair.drag(view, at, at + QPoint(4, 0), release=False)
    drawn, place = pair.tissues.copy(), view.mapTo(pair.window, at)
    pair.window.controllers.exam_adder.add(patient / ("visit1" if dates == 1 else "visit3"))
    pair.settle()
    QTest.mouseMove(pair.window.windowHandle(), place)
    in_use = pair.window.controllers.toolbox.in_use
    QTest.mouseRelease(pair.window.windowHandle(), Qt.MouseButton.LeftButton, pos=place)
    assert not in_use
    assert np.array_equal(pair.tissues, drawn)


def test_no_banner_moves_the_views_during_a_stroke(pair):
    labels = pair.state.segmentations.shown.labels
    flagged = replace(labels, record=replace(labels.record, check_reasons=tuple(OutlineDoubt)[:1]))
    pair.state.segmentations.add(Layer.of("run", LayerKind.FILE, flagged))
    pair.press("Ctrl+1", "B")
    view, at = pair.view(1), QPoint(200, 200)
    size = view.size()
    pair.drag(view, at, at + QPoint(4, 0), release=False)
    pair.settle()
    during = view.size()
    QTest.mouseRelease(pair.window.windowHandle(), Qt.MouseButton.LeftButton)
    assert during == size
    pair.qtbot.waitUntil(lambda: not pair.shows("Check this one"))


def test_a_merged_lesion_keeps_its_number_in_the_views(pair):
    timeline, before = pair.state.timeline, pair.pixels(1)
    first, second = timeline.follow_up.exams
    merged = tuple(replace(one, merged_into=9) for one in second.lesions)
    timeline.follow_up = replace(timeline.follow_up, exams=(first, replace(second, lesions=merged)))
    assert np.array_equal(pair.pixels(1), before)
    pair.tab("Measure")
    assert pair.shows("numbered by size")


def test_diameters_that_only_the_follow_up_has_are_drawn(pair):
    timeline, before = pair.state.timeline, pair.pixels(1)
    assert counted_diameters(timeline, timeline.exams[0]) == []
    first, second = timeline.follow_up.exams
    found = second.lesions[0].diameters
    halved = replace(found, long=Line(found.long.start, found.long.middle))
    lesions = (replace(second.lesions[0], diameters=halved),)
    timeline.follow_up = replace(
        timeline.follow_up, exams=(first, replace(second, lesions=lesions))
    )
    assert counted_diameters(timeline, timeline.open_exam) == [halved]
    assert not np.array_equal(pair.pixels(1), before)


def test_running_again_after_a_correction_shows_the_joint_outline(pair):
    segmentations = pair.state.segmentations
    pair.segment()
    run = next(one for one in segmentations.layers if one.kind is LayerKind.RUN)
    segmentations.add(joint := replace(run, kind=LayerKind.JOINT))
    segmentations.add(joint.copy_to_edit("mine"))
    pair.segment()
    assert segmentations.shown is joint
