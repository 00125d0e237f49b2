"""The Measure tab's list of rulers and arrows."""

from gliomap.app.state.display.navigation import go_to_line
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.widgets.controls import Paragraphs, button, button_for, column, row
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.app.viewer.widgets.table_widget import TableWidget

_HELP = (
    "Drag a ruler to measure, or drag the end of a ruler or a diameter. "
    "Drag an arrow from its tip, and click it to change its text."
)


class AnnotationList(StatePanel):
    """The open exam's rulers and then its arrows. A click goes to one."""

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__(state, state.annotations.rulers_changed, state.annotations.arrows_changed)
        self.table, self._help = TableWidget("Rulers and arrows"), Paragraphs("muted")
        self.table.cellClicked.connect(lambda index, _: self._go_to(index))
        self.table.cellDoubleClicked.connect(lambda index, _: self._edit(index))
        self._remove = button("Remove", self._remove_chosen)
        ruler = button_for(actions[Command.RULER_TOOL], "Ruler")
        arrow = button_for(actions[Command.ARROW_TOOL], "Arrow")
        self.setLayout(column(self.table, self._help, row(ruler, arrow, self._remove)))

    def refresh(self) -> None:
        """Fill the table."""
        drawn = self._state.annotations
        rows = [[f"Ruler {n}", f"{one.length_mm:.1f}"] for n, one in enumerate(drawn.rulers, 1)]
        rows += [[f"Arrow {n}  {one.text}".strip(), ""] for n, one in enumerate(drawn.arrows, 1)]
        self.table.show_rows([["", "mm"], *rows] if rows else [])
        self._help.show_lines([] if rows else [_HELP])
        self._remove.setEnabled(bool(rows))

    def _go_to(self, index: int) -> None:
        drawn = self._state.annotations
        go_to_line(self._state, [*drawn.rulers, *(arrow.line for arrow in drawn.arrows)][index])

    def _edit(self, index: int) -> None:
        drawn = self._state.annotations
        if index >= len(drawn.rulers):
            drawn.arrow_chosen.emit(index - len(drawn.rulers), False)

    def _remove_chosen(self) -> None:
        """Remove the selected row's ruler or arrow, or else the last row's."""
        drawn, index = self._state.annotations, self.table.currentRow()
        count = len(drawn.rulers) + len(drawn.arrows)
        if not 0 <= index < count:
            index = count - 1
        if index < len(drawn.rulers):
            drawn.rulers = (*drawn.rulers[:index], *drawn.rulers[index + 1 :])
        else:
            drawn.put_arrow(index - len(drawn.rulers), None)
        self._state.edited.emit()
