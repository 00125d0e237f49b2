import gc
import weakref

import pytest
from PySide6.QtGui import QKeySequence

from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.panels.banners import Banner

LEAVING = {Command.QUIT, Command.OPEN_SYNTHETIC, Command.CLOSE_CASE}


def test_with_no_case_no_command_fails_and_the_disclaimer_shows(viewer):
    for command in set(Command) - LEAVING:
        viewer.window.commands[command].trigger()
    assert viewer.shows("Research software, not a medical device")
    assert not viewer.window.commands[Command.SEGMENT].isEnabled()


def test_no_key_has_two_commands_and_the_help_lists_each(viewer):
    keys = [QKeySequence(key).toString() for command in Command for key in command.keys]
    keys += [QKeySequence.mnemonic(m.text()).toString() for m in viewer.window.menuBar().actions()]
    assert all(keys)
    assert len(keys) == len(set(keys))
    viewer.press("F1")
    for command in Command:
        if command.keys:
            assert viewer.shows(command.text.rstrip("…"), viewer.dialog())


def test_buttons_keys_and_menus_agree(segmented):
    actions = segmented.window.commands
    segmented.push("T2")
    segmented.push("T2")
    assert (segmented.state.contrast.channel, actions[Command.T2].isChecked()) == ("T2", True)
    segmented.press("1")
    assert (actions[Command.T1].isChecked(), actions[Command.T2].isChecked()) == (True, False)
    segmented.select("Overlay", "Confidence")
    assert actions[Command.CONFIDENCE_OVERLAY].isChecked()
    assert segmented.shows("Chance 50 %")
    segmented.press("C")
    assert not segmented.shows("Chance 50 %")


@pytest.mark.parametrize("size", [(1366, 728), (3840, 2160)])
def test_the_images_take_most_of_the_window_and_no_tab_is_cut_off(edited, size):
    window = edited.window
    window.resize(*size)
    for title in window.pages:
        page = edited.tab(title)
        assert page.minimumSizeHint().width() <= page.parent().width(), title
    assert window.size().toTuple() == size
    for banner in window.findChildren(Banner):  # the check of the images questions a box
        banner.hide()
    edited.settle()
    assert window.panes.width() * window.panes.height() > 0.6 * size[0] * size[1]


def test_the_worklist_and_a_panel_under_the_views_fit_a_small_screen(viewer, write_case, tmp_path):
    write_case("first")
    write_case("second")
    viewer.open(tmp_path)
    window = viewer.window
    for key, shown in (("F7", (False, True)), ("F6", (True, False)), ("F7", (False, True))):
        viewer.press(key)
        assert (window.method_view.isVisible(), window.series_panel.isVisible()) == shown
        assert window.minimumSizeHint().width() <= 1366


def test_a_case_that_was_left_is_freed(no_garbage_collection, segmented, write_case):
    segmented.press("Alt+2", "Alt+3", "Alt+1", "Ctrl+J")
    for title in segmented.window.pages:
        segmented.tab(title)
    state = segmented.state
    held = [
        weakref.ref(state.current.opened.case.scan.images["FLAIR"]),
        weakref.ref(state.segmentations.shown),
    ]
    segmented.open(write_case("other"))
    assert [one() for one in held] == [None, None]


def test_a_folder_of_cases_is_listed_under_the_heading_worklist(viewer, write_case, tmp_path):
    write_case("first")
    write_case("second")
    viewer.open(tmp_path)
    assert "WORKLIST" in viewer.texts(viewer.window.worklist)


def test_listeners_outlive_a_garbage_collection(opened):
    gc.collect()
    opened.segment()
    layer = opened.state.segmentations.shown
    assert layer.analysis is not None
    assert opened.window.commands[Command.EXPORT_LABELS].isEnabled()
    assert opened.window.panes.surface._scene.tissues
