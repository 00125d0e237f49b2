import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLineEdit

from gliomap.app.rendering.key_images import Arrow

SPACING = np.array([1.0, 1.5, 2.0])


def answer(viewer, text):
    viewer.dialog().findChild(QLineEdit).setText(text)
    viewer.accept()


def voxels(arrow):
    return np.round(np.array([arrow.tip, arrow.tail]) / SPACING).tolist()


@pytest.fixture
def drawn(opened):
    opened.state.camera.cursor = (20, 16, 14)
    opened.press("Shift+A")
    opened.drag(opened.view(), (10, 20, 14), (20, 10, 14))
    answer(opened, "<b>Rim</b>")
    return opened


def test_an_arrow_is_drawn_from_its_tip_in_its_slice_and_listed(drawn):
    (arrow,) = drawn.state.annotations.arrows
    assert (voxels(arrow), arrow.text) == ([[10, 20, 14], [20, 10, 14]], "<b>Rim</b>")
    assert drawn.tab("Measure").annotations.table.rows[1] == ["Arrow 1  <b>Rim</b>", ""]
    assert drawn.window.controllers.saver.unsaved

    def pink():
        return (np.abs(drawn.pixels() - (255, 179, 240)).max(axis=2) < 20).sum()

    assert pink() > 40
    drawn.state.camera.cursor = (20, 16, 13)
    assert pink() == 0


def test_each_change_is_one_step_of_undo(drawn):
    annotations, view = drawn.state.annotations, drawn.view()
    steps = [(), annotations.arrows]
    for start, to, expected in (
        ((10, 20, 14), (8, 20, 14), [[8, 20, 14], [20, 10, 14]]),
        ((20, 10, 14), (24, 12, 14), [[8, 20, 14], [24, 12, 14]]),
        ((16, 16, 14), (18, 20, 14), [[10, 24, 14], [26, 16, 14]]),
    ):
        drawn.drag(view, start, to)
        assert [*map(voxels, annotations.arrows)] == [expected]
        steps.append(annotations.arrows)
    # On its text, which lies beyond the tail.
    drawn.click(view, view.on_screen((26, 16, 14)).toPoint() + QPoint(-30, 9))
    answer(drawn, "Nodule")
    assert [arrow.text for arrow in annotations.arrows] == ["Nodule"]
    steps.append(annotations.arrows)
    drawn.click(view, (18, 20, 14))
    drawn.push("Delete arrow", drawn.dialog())
    assert not annotations.arrows
    for expected in reversed(steps):
        drawn.press("Ctrl+Z")
        assert annotations.arrows == expected
    drawn.press("Ctrl+Y")
    assert annotations.arrows == steps[1]


def test_cancel_drops_a_new_arrow_and_the_list_removes_one(drawn):
    drawn.drag(drawn.view(), (30, 25, 14), (34, 20, 14))
    drawn.push("Cancel", drawn.dialog())
    drawn.click(drawn.view(), (30, 25, 14))
    assert (len(drawn.state.annotations.arrows), drawn.dialogs()) == (1, [])
    drawn.push("Remove", drawn.tab("Measure"))
    assert not drawn.state.annotations.arrows


def test_each_exam_has_its_own(drawn):
    state = drawn.state
    first, arrows = state.timeline.open_exam, state.annotations.arrows
    other = type(first)(first.opened, key=1)
    state.open_timeline([first, other], 1)
    assert not state.annotations.arrows
    state.annotations.arrows = (Arrow((1, 2, 3), (4, 5, 3)),)
    state.go_to_exam(0)
    assert state.annotations.arrows == arrows
