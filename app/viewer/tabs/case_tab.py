"""The Case tab: how the case was read, and how it was prepared."""

from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout

from gliomap.app.state.background.preparer import Preparer
from gliomap.app.state.case.open_case import fixed_sequence
from gliomap.app.state.display.exam_titles import on_screen
from gliomap.app.state.display.readout import describe_case, describe_exam
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.widgets.controls import (
    Paragraphs,
    button,
    button_for,
    column,
    label,
    row,
    section,
    widget_of,
)
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.core.case import Exam, Modality

# For each RAS axis: the way a shift goes and, by the right-hand rule, the way a turn does.
_SHIFTS = (("Left", "Right"), ("Back", "Front"), ("Down", "Up"))
_TURNS = (("Nose down", "Nose up"), ("Top left", "Top right"), ("Nose right", "Nose left"))
_BRAIN_HELP = "The brush, eraser, polygon and fill now change the brain mask. Then segment again."


class CaseTab(StatePanel):
    """Notes on the case, and the controls that correct its preparation."""

    def __init__(self, state: ViewerState, actions: Actions, preparer: Preparer) -> None:
        super().__init__(
            state,
            state.current.changed,
            state.timeline.anonymous_changed,
            state.overlay.mode_changed,
            state.contrast.channel_changed,
            state.series.choices_changed,
        )
        self._preparer = preparer
        self._notes, self._help = Paragraphs("muted"), Paragraphs("muted")
        self._step = QDoubleSpinBox(minimum=0.1, maximum=20, value=1, decimals=1, singleStep=0.5)
        self._step.setSuffix(" mm or °")
        self._step.setAccessibleName("Step")
        grid = QGridLayout()
        for line, pair in enumerate((*_SHIFTS, *_TURNS)):
            for side, text in enumerate(pair):
                grid.addWidget(button(text, partial(self._nudge, line, 2 * side - 1)), line, side)
        again = button(
            "Register again", lambda: preparer.register_again(Modality(state.contrast.channel))
        )
        self._nudges = widget_of(column(grid, row(label("Step", "muted"), self._step, again)))
        overlays = (Command.BRAIN_OVERLAY, Command.ALIGNMENT_OVERLAY)
        self.setLayout(
            column(
                section(
                    "Case",
                    self._notes,
                    button_for(actions[Command.ASSIGN_ROLES]),
                    button_for(actions[Command.KEEP_ROLES]),
                ),
                section(
                    "Check the preparation",
                    row(*(button_for(actions[command]) for command in overlays)),
                    self._help,
                    self._nudges,
                ),
                None,
                spacing=0,
            )
        )

    def refresh(self) -> None:
        """Show the notes, and the buttons that move a sequence if one can be moved."""
        state, contrast = self._state, self._state.contrast
        help_text, movable = [], False
        case = state.current.opened.case if state.current.opened else None
        dated = [describe_exam("", case.exam)] if case and case.exam != Exam() else []
        notes = [*dated, *describe_case(case), *state.current.image_notes] if case else []
        self._notes.show_lines(
            on_screen(state.timeline, notes[len(dated) * state.timeline.anonymous :])
        )
        if case and state.overlay.mode is Overlay.ALIGNMENT:
            fixed = fixed_sequence(case.scan)
            movable = contrast.shown in case.scan.images and contrast.shown != fixed
            help_text = [
                f"The edges of {fixed} lie over {contrast.channel}. The buttons move "
                f"{contrast.channel}, turning it about the crosshair. Then segment again."
                if movable
                else f"The edges of {fixed} lie over the image. Show another sequence to move it."
            ]
        self._help.show_lines([_BRAIN_HELP] if state.overlay.mode is Overlay.BRAIN else help_text)
        self._nudges.setVisible(movable)

    def _nudge(self, line: int, sign: int) -> None:
        amounts = [sign * self._step.value() * (line == other) for other in range(6)]
        self._preparer.nudge(Modality(self._state.contrast.channel), amounts[:3], amounts[3:])
