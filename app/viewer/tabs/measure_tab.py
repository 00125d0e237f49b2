"""The Measure tab: volumes, lesions with their diameters, rulers and arrows."""

from gliomap.app.state.case.layer import measurements_of
from gliomap.app.state.display.navigation import go_to_lesion, go_to_next_lesion
from gliomap.app.state.display.readout import describe_diameters
from gliomap.app.state.display.table_rows import SPECKS_MARK, lesion_table, tissue_table
from gliomap.app.state.editing.diameter_editing import measure_in_slice
from gliomap.app.state.models.modes import Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.tabs.annotation_list import AnnotationList
from gliomap.app.viewer.widgets.controls import Paragraphs, button, button_for, column, row, section
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.app.viewer.widgets.table_widget import TableWidget

_DIAMETER_HELP = (
    "Drag across a lesion to draw its long diameter, or click it to measure it in that slice."
)
_BY_SIZE = "These are numbered by size. The views show the numbers that lesions keep over time."


class MeasureTab(StatePanel):
    """Tables of lesions, volumes, rulers and arrows."""

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__(
            state,
            state.segmentations.shown_changed,
            state.segmentations.analyzed,
            state.annotations.report_changed,
            state.tools.active_changed,
            state.timeline.follow_up_changed,
        )
        self.volumes, self.lesions = TableWidget("Volumes"), TableWidget("Lesions")
        self.annotations = AnnotationList(state, actions)
        self.lesions.cellClicked.connect(lambda index, _: self._go_to_row(index))
        self._about_lesions = Paragraphs("muted")
        self._crossing = Paragraphs("warning")
        self._reset = button("Place the diameters automatically", self._reset_diameters)
        self._here = button("In this slice", lambda: measure_in_slice(state, state.camera.cursor))
        self._here.setToolTip("Measure the lesion nearest the crosshair in its axial slice")
        self._draw = button_for(actions[Command.DIAMETERS_TOOL], "Draw diameters")
        self._add_view = button_for(actions[Command.KEY_IMAGE])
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
                section("Rulers and arrows", self.annotations),
                section(
                    "Report",
                    self._add_view,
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
        count = len(state.annotations.report.key_images)
        self._add_view.setText(Command.KEY_IMAGE.text + f" ({count} so far)" * bool(count))

    def _go_to_row(self, index: int) -> None:
        """Go to the diameters in a row. A lesion's further ones have rows without a number."""
        numbered = [n for n, cells in enumerate(self.lesions.rows[1 : index + 2]) if cells[0]]
        number = self.lesions.rows[1 + numbered[-1]][0]
        if number != SPECKS_MARK:
            go_to_lesion(self._state, int(number) - 1, index - numbered[-1])
        else:
            go_to_next_lesion(self._state, specks=True)

    def _reset_diameters(self) -> None:
        if layer := self._state.segmentations.shown:
            layer.diameters = ()
            self._state.segmentations.analyzed.emit()
            self._state.edited.emit()
