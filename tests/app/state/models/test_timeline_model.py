import datetime
from dataclasses import replace

import numpy as np
import pytest

from gliomap.app.rendering.planes import Plane
from gliomap.app.rendering.windowing import Window
from gliomap.app.state.background.joint_outliner import JointOutliner
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer, LayerKind
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.display.panes import PANES, toggle_maximized
from gliomap.app.state.display.slice_scene import scene_of
from gliomap.app.state.models.modes import Layout, Overlay, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.unsaved_changes import UnsavedChanges
from gliomap.core import Case, Geometry, LabelMap, Modality, Progress, Scan, Tissue
from gliomap.core.metrics.diameters import Line
from gliomap.core.metrics.response.visits import Visit
from gliomap.segmentation import nudged
from gliomap.segmentation.follow_up.evidence import joint_outlines


def exam(day=None, spacing=(1, 1, 1), shift=0, gain=1, sequences=("FLAIR", "T2"), lesion=None):
    """A block of 40 x 40 x 20 mm, whose x is `shift` less than the timeline's."""
    shape = tuple(mm // step for mm, step in zip((40, 40, 20), spacing, strict=True))
    grid, image = Geometry(shape, np.diag([*spacing, 1.0])), np.zeros(shape, np.float32)
    image[1:-1, 1:-1] = gain * np.linspace(80, 120, shape[2])
    case = Case("x", Scan({Modality(name): image for name in sequences}, grid))
    opened = replace(OpenCase.from_case(case), prepared=lambda _: case)
    motion = nudged(np.eye(4), (0, 0, 0), (shift, 0, 0), (0, 0, 0))
    work = replace(ExamWork.of(opened), motion=motion, visit=Visit(day and date(day)))
    return work.with_layer(run(grid, lesion)) if lesion else work


def run(grid, box, kind=LayerKind.RUN):
    tissues = np.zeros(grid.shape, np.uint8)
    tissues[box] = Tissue.EDEMA
    return Layer.of("run", kind, LabelMap(tissues, grid))


def date(day):
    return datetime.date(2020, 1, day)


def timeline_of(first, *others):
    state = ViewerState()
    state.open_timeline([first])
    for other in others:
        state.timeline.add(other)
    return state


def test_dated_exams_go_in_order_around_the_undated_ones():
    timeline = timeline_of(exam(9), exam(), exam(3), exam(5)).timeline
    assert timeline.keys == (2, 1, 3, 0)
    timeline.move(1, -1)
    assert timeline.keys == (1, 2, 3, 0)
    timeline.set_visit(0, Visit(date(4)))
    assert timeline.keys == (1, 2, 0, 3)
    assert timeline.add(exam(), before=0) == 4
    assert timeline.keys == (1, 2, 4, 0, 3)


def test_each_exam_keeps_its_own_work_and_all_of_it_counts_as_unsaved():
    state = timeline_of(exam(), exam())
    changes, ruler = UnsavedChanges(state), Line((0, 0, 0), (3, 4, 0))
    changes.note_opened(recovered=False, has_file=False)
    state.go_to_exam(1)
    assert not changes.unsaved
    state.segmentations.add(layer := run(state.current.opened.geometry, np.s_[:2]))
    state.annotations.rulers, state.current.after_surgery = (ruler,), True
    state.go_to_exam(0)
    held = state.segmentations.layers, state.annotations.rulers, state.current.after_surgery
    assert held == ((), (), None)
    assert changes.unsaved
    state.step_exam(5)
    held = state.segmentations.shown, state.annotations.rulers, state.current.after_surgery
    assert held == (layer, (ruler,), True)


def test_a_removed_exams_key_is_not_used_again_nor_left_as_the_baseline():
    state = timeline_of(exam(), exam())
    state.go_to_exam(1)
    state.timeline.course = replace(state.timeline.course, baseline=1)
    state.remove_exam(1)
    assert (state.timeline.open_key, state.timeline.course.baseline) == (0, None)
    assert state.timeline.add(exam()) == 2


def test_the_cursor_goes_to_the_same_anatomy_and_does_not_drift_through_thick_slices():
    state = timeline_of(exam(), exam(spacing=(2, 2, 5), shift=6))
    state.camera.cursor, state.camera.zoom = (20, 10, 12), 3
    state.go_to_exam(1)
    assert (state.camera.cursor, state.camera.zoom) == ((7, 5, 2), 3)
    state.go_to_exam(0)
    assert state.camera.cursor == (20, 10, 12)
    state.go_to_exam(1)
    state.camera.step_slice(Plane.AXIAL, 1)
    state.go_to_exam(0)
    assert state.camera.cursor == (20, 10, 15)


@pytest.mark.parametrize("seed", range(5))
def test_the_cursor_keeps_its_place_on_the_screen_however_the_head_is_turned(seed):
    rng = np.random.default_rng(seed)
    turned = nudged(np.eye(4), (20, 20, 10), rng.uniform(-2, 2, 3), rng.uniform(-20, 20, 3))
    state = timeline_of(exam(), replace(exam(), motion=turned))
    camera = state.camera
    camera.cursor, camera.center = (22, 18, 11), tuple(rng.uniform(-20, 60, 3))
    center, offset = camera.center, np.subtract(camera.cursor, camera.center)
    state.go_to_exam(1)
    assert np.subtract(camera.cursor, camera.center) == pytest.approx(offset, abs=0.5)
    state.go_to_exam(0)
    assert camera.center == pytest.approx(center)


def test_windows_follow_each_exams_own_intensities():
    state = timeline_of(exam(), exam(gain=10))
    contrast, other = state.contrast, state.timeline.exam(1)
    assert contrast.window_of("T2", other).width == pytest.approx(
        10 * contrast.window_of("T2").width
    )
    contrast.set_window("T2", Window(100, 50))
    assert contrast.window_of("T2", other).ends == pytest.approx((750, 1250))
    state.go_to_exam(1)
    assert contrast.window_of("T2").ends == pytest.approx((750, 1250))
    assert contrast.window_of("T2", state.timeline.exam(0)).ends == pytest.approx((75, 125))


def test_the_sequence_comes_back_after_an_exam_without_it():
    state = timeline_of(exam(), exam(sequences=["T2"]), exam())
    shown = []
    for key in (1, 2):
        state.go_to_exam(key)
        shown.append(state.contrast.channel)
    assert shown == ["T2", "FLAIR"]


def test_the_open_exam_is_among_those_side_by_side_and_moves_no_other():
    state = timeline_of(*(exam() for _ in range(6)))
    assert state.comparison.side_by_side == (0, 3, 4, 5)
    state.go_to_exam(2)
    assert state.comparison.side_by_side == (0, 2, 4, 5)
    state.comparison.chosen = frozenset({1, 2})
    assert state.comparison.side_by_side == (1, 2)


def test_an_enlarged_date_is_opened_and_then_follows_the_keys():
    state = timeline_of(exam(), exam(), exam())
    state.layout.set_mode(Layout.EXAMS)
    toggle_maximized(state, 1)
    assert state.timeline.open_key == 1
    state.step_exam(1)
    assert PANES[Layout.EXAMS][1].exam(state).key == 2


@pytest.mark.parametrize("tool", [Tool.CROSSHAIR, Tool.BRUSH])
@pytest.mark.parametrize("key", [0, 1])
def test_growth_runs_from_the_earlier_exam_to_the_later_where_both_were_imaged(key, tool):
    # In the timeline's x: 10 to 20 before, and 14 to 44 after, of which the first exam shows to 40.
    state = timeline_of(exam(lesion=np.s_[10:20, 5:8]), exam(shift=6, lesion=np.s_[8:38, 5:8]))
    state.overlay.mode, state.comparison.against, state.tools.active = Overlay.GROWTH, 1, tool
    fill = scene_of(state, PANES[Layout.EXAMS][key]).fill
    unchanged, shrank, grew = np.bincount(fill.values.ravel())[1:]
    assert (unchanged, shrank, grew) == (6 * 3, 4 * 3, 20 * 3)


class HeldJobs:
    """A runner whose one job reports when it is told to."""

    job = None

    def start(self, work, on_done, _):
        self.job = work, on_done

    def cancel(self):
        self.job = None

    def finish(self):
        (work, on_done), self.job = self.job, None
        on_done(work(Progress()))


@pytest.fixture
def outlined(monkeypatch):
    """Three exams, the last with a person's labels. Outlining together empties all that it may."""

    def outline(exams, _):
        blank = LabelMap(np.zeros((40, 40, 20), np.uint8), exams[0].labels.geometry)
        given.append([(one.keep_labels, one.labels.tissues.any()) for one in exams])
        return [one if one.keep_labels else replace(one, labels=blank) for one in exams]

    monkeypatch.setattr(joint_outlines, "outline_together", outline)
    state, jobs, given = ViewerState(), HeldJobs(), []
    outliner = JointOutliner(state, jobs, pytest.fail)
    state.open_timeline([exam(lesion=np.s_[:3])])
    state.timeline.add(exam(lesion=np.s_[:4]))
    state.timeline.add(
        exam().with_layer(run(state.current.opened.geometry, np.s_[:5], LayerKind.EDIT))
    )
    return state, jobs, given, outliner


def kinds(state):
    return [one.shown.kind for one in state.timeline.exams]


def test_runs_are_outlined_together_anew_from_the_runs_themselves(outlined):
    state, jobs, given, _ = outlined
    assert state.timeline.outlining
    jobs.finish()
    assert (kinds(state), state.timeline.outlining) == (["joint", "joint", "edit"], False)
    state.go_to_exam(1)
    assert jobs.job is None
    state.remove_exam(2)
    jobs.finish()
    assert given == [[(False, True), (False, True), (True, True)], [(False, True)] * 2]
    assert [layer.kind for layer in state.segmentations.layers] == ["run", "joint"]
    state.remove_exam(0)
    assert [layer.kind for layer in state.segmentations.layers] == kinds(state) == ["run"]


def test_a_correction_begun_while_the_exams_are_outlined_stays_shown(outlined):
    state, jobs, _, _ = outlined
    state.segmentations.add(state.segmentations.shown.copy_to_edit("mine"))
    jobs.finish()
    assert (kinds(state), jobs.job) == (["edit", "joint", "edit"], None)


def test_a_saved_timeline_is_not_outlined_again(outlined):
    state, jobs, _, _ = outlined
    state.open_timeline(state.timeline.exams)
    assert (jobs.job, state.timeline.outlining) == (None, False)
