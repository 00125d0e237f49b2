import threading

import pytest

from gliomap.app.viewer.command_table import Command
from gliomap.core import InputError
from gliomap.segmentation.registry import METHODS


@pytest.fixture
def running(opened, fake_method, qtbot):
    fake_method.release.clear()
    opened.press("F5", settle=False)
    qtbot.waitUntil(lambda: opened.shows("Thinking"))
    return opened


def let_the_run_end(viewer, fake_method):
    fake_method.release.set()
    viewer.window.workers.running.finish()
    assert fake_method.ended


def test_the_form_offers_every_method_with_its_defaults_and_keeps_changes(viewer):
    form = viewer.window.method_form
    form.fields["threshold"].setValue(5)
    for index, method in enumerate(METHODS.values()):
        form.methods.setCurrentIndex(index)
        changed = {"threshold": 5} if method.name == "fake" else {}
        assert form.chosen() == (
            method.name,
            {p.name: p.default for p in method.parameters} | changed,
        )


def test_the_method_runs_off_the_gui_thread_with_the_forms_values(opened, fake_method):
    opened.push("Advanced settings")
    opened.window.method_form.fields["threshold"].setValue(700)
    opened.select("Mood", "bold")
    opened.push("Segment")
    ((settings, thread),) = fake_method.calls
    assert settings == {"threshold": 700, "mood": "bold"}
    assert thread is not threading.main_thread()
    opened.push("How it was made")
    assert opened.shows("fake, threshold 700, mood bold")
    assert opened.state.segmentations.shown.name == "fake (threshold 700, mood bold)"


def test_a_result_moves_the_cursor_and_fills_the_table(segmented, lesion):
    assert lesion[segmented.state.camera.cursor]
    assert segmented.tab("Segment").table.rows[1] == ["Whole", "0.81", "0.81", "1.000", "0.0"]
    assert segmented.shows("Edema (chance of tumor 100 %)")
    assert not segmented.shows("Check this one")


def test_without_a_reference_there_are_volumes_only(viewer, write_case):
    viewer.open(write_case(mask=None))
    viewer.segment()
    assert viewer.tab("Segment").table.rows[1] == ["Whole tumor", "0.81"]


def test_an_empty_doubtful_result_shows_its_notes_and_the_banner(opened, fake_method, write_case):
    fake_method.fields = {"notes": ("Nothing found.",), "check_reasons": ("It is empty.", "Odd.")}
    opened.window.method_form.fields["threshold"].setValue(999)
    cursor = opened.state.camera.cursor
    opened.segment()
    said = ("Check this one", "It is empty.", "Odd.", "Nothing found.")
    assert all(map(opened.shows, said))
    assert opened.state.camera.cursor == cursor
    opened.open(write_case("other"))
    assert not any(map(opened.shows, said))


def test_the_window_stays_live_during_a_run(running):
    assert running.window.status.bar.value() == 25
    assert not running.window.commands[Command.SEGMENT].isEnabled()
    running.press("1", settle=False)
    assert running.state.contrast.channel == "T1"


def test_cancel_stops_the_method_without_a_message(running, fake_method, qtbot):
    running.press("Esc")
    qtbot.waitUntil(lambda: bool(fake_method.ended))
    running.window.workers.running.finish()
    assert running.state.segmentations.shown is None
    assert not running.dialogs()


def test_cancel_acts_at_once_even_where_the_method_does_not_look(running, fake_method):
    fake_method.heeds_cancel = False
    running.push("Cancel")
    assert running.window.commands[Command.SEGMENT].isEnabled()
    assert not running.shows("Thinking")
    let_the_run_end(running, fake_method)
    assert running.state.segmentations.shown is None


def test_a_late_result_does_not_land_on_the_next_case(running, fake_method, write_case):
    fake_method.heeds_cancel = False
    running.open(write_case("other"))
    let_the_run_end(running, fake_method)
    assert running.state.current.opened.case.id == "other"
    assert running.state.segmentations.shown is None
    assert not running.window.commands[Command.EXPORT_LABELS].isEnabled()


def test_a_result_that_arrives_during_a_stroke_waits_in_the_list(running, fake_method, lesion):
    running.press("B", settle=False)
    running.drag(running.view(), (28, 8, 0), (30, 8, 0), release=False)
    drawn = running.state.segmentations.shown
    let_the_run_end(running, fake_method)
    running.click(running.view(), (32, 8, 0))
    assert running.state.segmentations.shown is drawn
    assert running.shows("“fake” is ready")
    assert ((running.state.segmentations.layers[2].labels.tissues > 0) == lesion).all()


def test_closing_the_window_ends_the_run(running, fake_method, qtbot):
    assert running.window.close()
    qtbot.waitUntil(lambda: bool(fake_method.ended))
    running.window.workers.running.finish()
    assert running.state.segmentations.shown is None


@pytest.mark.parametrize("error", [InputError("Too dark."), MemoryError("Too dark.")])
def test_a_failed_run_gives_one_message_and_keeps_the_last_result(segmented, fake_method, error):
    last, fake_method.error = segmented.state.segmentations.shown, error
    segmented.segment()
    assert "Too dark." in segmented.dialog().text()
    segmented.dialog().accept()
    assert segmented.state.segmentations.shown is last
    assert segmented.window.commands[Command.SEGMENT].isEnabled()
