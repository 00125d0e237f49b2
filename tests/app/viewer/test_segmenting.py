import threading

import pytest

from gliomap.app.viewer.keys import Command
from gliomap.core import InputError
from gliomap.segmentation.methods import METHODS


@pytest.fixture
def running(opened, fake_method, qtbot):
    fake_method.release.clear()
    opened.window.run_panel.segment_button.click()
    qtbot.waitUntil(lambda: opened.shows("Thinking"))
    return opened


def let_the_run_end(viewer, fake_method):
    fake_method.release.set()
    viewer.window.worker.finish()
    assert fake_method.ended


def test_the_form_offers_every_method_with_its_defaults(viewer):
    panel = viewer.window.method_panel
    assert panel.methods.count() == len(METHODS)
    for index, method in enumerate(METHODS.values()):
        panel.methods.setCurrentIndex(index)
        assert (panel.method, panel.settings) == (method.name, method.settings({}))


def test_the_method_runs_off_the_gui_thread_with_the_forms_values(opened, fake_method):
    fields = opened.window.method_panel.fields
    fields["threshold"].setValue(700)
    fields["mood"].setCurrentText("bold")
    opened.segment()
    ((settings, thread),) = fake_method.calls
    assert settings == {"threshold": 700, "mood": "bold"}
    assert thread is not threading.main_thread()
    assert opened.shows("Fake, threshold 700, mood bold")


def test_a_result_moves_the_cursor_and_fills_the_table(segmented, lesion):
    assert lesion[segmented.state.cursor]
    texts = segmented.texts(segmented.window.results)
    row = texts.index("Whole tumor")
    assert texts[row + 1 : row + 5] == ["0.81", "0.81", "1.000", "0.0"]
    assert segmented.shows("Chance of tumor: 100 %")
    assert not segmented.shows("Check this one")


def test_without_a_reference_there_are_volumes_only(viewer, write_case):
    viewer.open(write_case(mask=None))
    viewer.segment()
    assert viewer.shows("0.81")
    assert not viewer.shows("Dice")


def test_an_empty_doubtful_result_shows_its_notes_and_the_banner(opened, fake_method, write_case):
    fake_method.fields = {"notes": ("Nothing found.",), "check_reasons": ("It is empty.", "Odd.")}
    opened.window.method_panel.fields["threshold"].setValue(999)
    cursor = opened.state.cursor
    opened.segment()
    said = ("Check this one", "It is empty.", "Odd.", "Nothing found.")
    assert all(map(opened.shows, said))
    assert opened.state.cursor == cursor
    opened.open(write_case("other"))
    assert not any(map(opened.shows, said))


def test_the_window_stays_live_during_a_run(running):
    assert running.window.run_panel.bar.value() == 25
    assert not running.window.run_panel.segment_button.isEnabled()
    running.press("1")
    assert running.shows("T1 100")


def test_cancel_stops_the_method_without_a_message(running, fake_method, qtbot):
    running.press("Esc")
    qtbot.waitUntil(lambda: bool(fake_method.ended))
    running.window.worker.finish()
    assert running.state.finding is None
    assert not running.dialogs()


def test_cancel_acts_at_once_even_where_the_method_does_not_look(running, fake_method):
    fake_method.heeds_cancel = False
    running.window.run_panel.cancel_button.click()
    assert running.window.run_panel.segment_button.isEnabled()
    assert not running.shows("Thinking")
    let_the_run_end(running, fake_method)
    assert running.state.finding is None


def test_a_late_result_does_not_land_on_the_next_case(running, fake_method, write_case):
    fake_method.heeds_cancel = False
    running.window.cases.open_path(write_case("other"))
    let_the_run_end(running, fake_method)
    running.settle()
    assert running.state.opened.case.id == "other"
    assert running.state.finding is None
    assert not running.window.commands[Command.EXPORT_LABELS].isEnabled()


def test_closing_the_window_ends_the_run(running, fake_method, qtbot):
    assert running.window.close()
    qtbot.waitUntil(lambda: bool(fake_method.ended))
    running.window.worker.finish()
    assert running.state.finding is None


@pytest.mark.parametrize("error", [InputError("The skull is on."), MemoryError("The skull is on.")])
def test_a_failed_run_gives_one_message_and_keeps_the_last_result(segmented, fake_method, error):
    last, fake_method.error = segmented.state.finding, error
    segmented.segment()
    assert "The skull is on." in segmented.dialog().text()
    assert segmented.state.finding is last
    assert segmented.window.run_panel.segment_button.isEnabled()
