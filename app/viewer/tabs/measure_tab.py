"""The Measure tab: volumes, lesions with their diameters, and rulers."""

from gliomap.app.state.case.layer import measurements_of
from gliomap.app.state.display.navigation import go_to_lesion, go_to_line
from gliomap.app.state.display.readout import describe_diameters
from gliomap.app.state.display.table_rows import lesion_table, tissue_table
from gliomap.app.state.editing.diameter_editing import measure_in_slice
from gliomap.app.state.models.modes import Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.widgets.controls import Paragraphs, button, button_for, column, row, section
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.app.viewer.widgets.table_widget import TableWidget

_RULER_HELP = "With the ruler tool, drag to measure, or drag the end of a ruler or a diameter."
_DIAMETER_HELP = (
    "Drag across a lesion to draw its long diameter, or click it to measure it in that slice."
)
_BY_SIZE = "These are numbered by size. The views show the numbers that lesions keep over time."


class MeasureTab(StatePanel):
    """Tables of lesions, volumes and rulers."""

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__(
            state,
            state.segmentations.shown_changed,
            state.annotations.rulers_changed,
            state.segmentations.analyzed,
            state.tools.active_changed,
            state.timeline.follow_up_changed,
        )
        self.volumes, self.lesions = TableWidget("Volumes"), TableWidget("Lesions")
        self.rulers = TableWidget("Rulers")
        self.lesions.cellClicked.connect(lambda index, _: self._go_to_row(index))
        self.rulers.cellClicked.connect(
            lambda number, _: go_to_line(state, state.annotations.rulers[number])
        )
        self._about_lesions = Paragraphs("muted")
        self._crossing = Paragraphs("warning")
        self._reset = button("Place the diameters automatically", self._reset_diameters)
        self._here = button("In this slice", lambda: measure_in_slice(state, state.camera.cursor))
        self._here.setToolTip("Measure the lesion nearest the crosshair in its axial slice")
        self._draw = button_for(actions[Command.DIAMETERS_TOOL], "Draw diameters")
        self._remove = button("Remove ruler", self._remove_ruler)
        self._ruler_help = Paragraphs("muted")
        self.setLayout(
            column(
                section(
                    "Lesions",
                    self.lesions,
                    self._about_lesions,
                    self._crossing,
                    row(self._draw, self._here),
                    self._reset,
                ),
                section("Volumes", self.volumes),
                section(
                    "Rulers",
                    self.rulers,
                    self._ruler_help,
                    row(button_for(actions[Command.RULER_TOOL], "Ruler"), self._remove),
                ),
                section(
                    "Report",
                    row(
                        button_for(actions[Command.REPORT]),
                        button_for(actions[Command.EXPORT_MEASUREMENTS], "CSV or JSON…"),
                    ),
                ),
                None,
                spacing=0,
            )
        )

    def refresh(self) -> None:
        """Fill the tables."""
        state = self._state
        layer = state.segmentations.shown
        self.volumes.show_rows(tissue_table(layer))
        self.lesions.show_rows(lesion_table(layer))
        about, crossing = describe_diameters(layer, measurements_of(layer))
        if state.timeline.follow_up and self.lesions.rows:
            about.append(_BY_SIZE)
        if state.tools.active is Tool.DIAMETERS:
            about.append(_DIAMETER_HELP)
        for control in (self._draw, self._here):
            control.setVisible(bool(self.lesions.rows))
        self._about_lesions.show_lines(about)
        self._crossing.show_lines(crossing)
        self._reset.setVisible(bool(layer and layer.diameters))
        lengths = [
            [f"Ruler {n}", f"{one.length_mm:.1f}"]
            for n, one in enumerate(state.annotations.rulers, 1)
        ]
        self.rulers.show_rows([["", "mm"], *lengths] if lengths else [])
        self._ruler_help.show_lines([] if lengths else [_RULER_HELP])
        self._remove.setEnabled(bool(lengths))

    def _go_to_row(self, index: int) -> None:
        """Go to the diameters in a row. A lesion's further ones have rows without a number."""
        numbered = [n for n, cells in enumerate(self.lesions.rows[1 : index + 2]) if cells[0]]
        go_to_lesion(self._state, len(numbered) - 1, index - numbered[-1])

    def _reset_diameters(self) -> None:
        if layer := self._state.segmentations.shown:
            layer.diameters = ()
            self._state.segmentations.analyzed.emit()
            self._state.edited.emit()

    def _remove_ruler(self) -> None:
        """Remove the selected ruler, or else the last."""
        rulers = list(self._state.annotations.rulers)
        rulers.pop(min(self.rulers.currentRow(), len(rulers) - 1))
        self._state.annotations.rulers = tuple(rulers)
        self._state.edited.emit()
