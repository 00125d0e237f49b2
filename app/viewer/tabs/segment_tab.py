"""The Segment tab: the method, and its result in figures and words."""

from gliomap.app.state.display.table_rows import NOT_AVAILABLE, result_table
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.tabs.method_form import MethodForm
from gliomap.app.viewer.widgets.controls import (
    ChoiceBox,
    Paragraphs,
    button_for,
    column,
    label,
    row,
    section,
    widget_of,
)
from gliomap.app.viewer.widgets.fold import Fold
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.app.viewer.widgets.table_widget import TableWidget
from gliomap.core.label_record import Authorship

_SURGERY_ANSWERS = {None: "Judge by the images", True: "Yes", False: "No"}


class SegmentTab(StatePanel):
    """The method's form, and the shown segmentation's volumes, scores and notes."""

    def __init__(self, state: ViewerState, actions: Actions, form: MethodForm) -> None:
        super().__init__(
            state,
            state.segmentations.shown_changed,
            state.segmentations.layers_changed,
            state.segmentations.analyzed,
            state.current.after_surgery_changed,
        )
        self._surgery = ChoiceBox("After surgery", self._set_surgery).shrinkable()
        self._surgery.setToolTip("After surgery, a resection cavity is looked for")
        self._method_text, self._notes = Paragraphs("muted"), Paragraphs()
        self.table = TableWidget("Result")
        method = section(
            "Method",
            form,
            row(label("After surgery", "muted"), self._surgery),
            row(
                button_for(actions[Command.SEGMENT], role="primary"),
                button_for(actions[Command.SHOW_METHOD]),
            ),
        )
        exports = row(
            button_for(actions[Command.EXPORT_LABELS], "Export…"),
            button_for(actions[Command.REPORT], "Report…"),
        )
        self._origin = Fold("How it was made", widget_of(column(self._method_text)))
        result = section("Result", self.table, self._notes, exports, self._origin)
        self.setLayout(column(method, result, None, spacing=0))

    def _set_surgery(self, after_surgery: bool | None) -> None:
        self._state.current.after_surgery = after_surgery

    def refresh(self) -> None:
        """Show the result."""
        self._surgery.set_options(_SURGERY_ANSWERS, self._state.current.after_surgery)
        layer, rows = self._state.segmentations.shown, result_table(self._state)
        self.table.show_rows(rows)
        footnotes = [f"{NOT_AVAILABLE}: the labels or the reference do not mark this region."]
        footnotes *= any(NOT_AVAILABLE in cells for cells in rows)
        self._notes.show_lines([*footnotes, *layer.notes] if layer else ["Not segmented yet."])
        corrected = layer is not None and layer.record.authorship is Authorship.EDITED
        made = [layer.method + ", corrected by hand" * corrected] if layer else []
        self._method_text.show_lines(made)
        self._origin.setVisible(any(made))
