from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QPushButton

from gliomap.app.state.windowing import Window
from gliomap.app.viewer.keys import Command
from gliomap.core import Modality


def by_text(viewer, kind, text):
    return next(w for w in viewer.window.findChildren(kind) if w.text().startswith(text))


def test_with_no_case_no_command_fails_and_the_disclaimer_shows(viewer):
    for command in set(Command) - {Command.QUIT, Command.OPEN_SYNTHETIC}:
        viewer.window.commands[command].trigger()
    assert viewer.shows("Research software, not a medical device")
    assert not viewer.window.run_panel.segment_button.isEnabled()


def test_no_key_has_two_commands_and_the_help_lists_each(viewer):
    keys = [key for command in Command for key in command.keys]
    assert len(keys) == len(set(keys))
    viewer.press("F1")
    for command in Command:
        if command.keys:
            assert viewer.shows(command.text.rstrip("…"), viewer.dialog())


def test_sequence_buttons_and_window_fields_follow_and_drive_the_state(opened):
    width, level = opened.window.findChildren(QDoubleSpinBox)
    by_text(opened, QPushButton, "T2").click()
    width.setValue(250)
    level.setValue(-40)
    assert opened.state.windows[Modality.T2] == Window(level=-40, width=250)
    opened.press("1")
    assert by_text(opened, QPushButton, "T1").isChecked()
    assert (width.value(), level.value()) == (100, 150)


def test_a_switch_its_menu_item_and_its_legend_agree(segmented):
    switch = by_text(segmented, QCheckBox, "Confidence")
    assert "Edema" in segmented.texts()
    switch.click()
    assert segmented.window.commands[Command.CONFIDENCE].isChecked()
    segmented.qtbot.waitUntil(lambda: "50 %" in segmented.texts())
    assert "Edema" not in segmented.texts()
    segmented.press("C")
    assert not switch.isChecked()
