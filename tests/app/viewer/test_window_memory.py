import json
import os

import pytest

from gliomap.app.rendering.planes import Plane
from gliomap.app.state.models.modes import Layout
from gliomap.app.state.workspace.user_settings import user_folder
from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.interface_scale import apply_scale


def started(new_viewer):
    viewer = new_viewer()
    viewer.window.memory.restore_place()
    return viewer


def test_layout_and_outlines_survive_a_kill(segmented, new_viewer, write_case):
    segmented.press("Alt+3", "O")
    segmented.state.layout.set_plane(Plane.CORONAL)
    segmented.press("Alt+4")  # which the next case could not show
    again = started(new_viewer)
    again.open(write_case("next"))
    state = again.state
    assert (state.layout.mode, state.layout.plane) == (Layout.LIGHTBOX, Plane.CORONAL)
    assert state.overlay.outlined
    assert len(again.window.panes.views) == 12


def test_closing_one_window_undoes_no_choice_made_in_another(viewer, new_viewer):
    other = started(new_viewer)
    other.state.overlay.outlined = True
    viewer.state.overlay.set_opacity(0.8)
    viewer.window.close()
    other.window.close()
    overlay = started(new_viewer).state.overlay
    assert (overlay.outlined, overlay.opacity) == (True, 0.8)


def test_the_size_is_kept_and_a_window_on_a_lost_screen_comes_back(viewer, new_viewer):
    screen = viewer.window.screen().availableGeometry()
    height = screen.height() - 123
    viewer.window.setGeometry(9000, 5000, viewer.window.minimumWidth(), height)
    viewer.window.close()
    window = started(new_viewer).window
    assert window.height() == height
    assert screen.contains(window.geometry().center())


def test_the_size_of_text_is_handed_to_qt_at_the_next_start(viewer, monkeypatch):
    viewer.choose(Command.SCALE)
    viewer.accept(Size="150")
    for stated, expected in (({}, "1.5"), ({"QT_SCALE_FACTOR": "3"}, "3")):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", {"GLIOMAP_HOME": str(user_folder()), **stated})
            apply_scale()
            assert os.environ["QT_SCALE_FACTOR"] == expected


@pytest.mark.parametrize(
    "window",
    [None, 7, {"geometry": "\ud800?", "layout": [], "plane": 3, "opacity": float("nan")}],
)
def test_earlier_or_damaged_settings_open_and_keep_their_other_values(new_viewer, window):
    file, earlier = user_folder() / "settings.json", {"version": 1, "neurological": True}
    file.write_text(json.dumps(earlier | ({"window": window} if window else {})))
    viewer = started(new_viewer)
    assert viewer.state.camera.neurological
    assert (viewer.state.layout.mode, viewer.state.overlay.opacity) == (Layout.PLANES, 0.45)
    viewer.window.close()
    assert earlier.items() < json.loads(file.read_text()).items()
