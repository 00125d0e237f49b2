"""The legend, whose tissues can each be hidden."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout

from gliomap.app.state.display.legend_entries import legend_of
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.widgets.controls import clear, label, row, widget_of
from gliomap.app.viewer.widgets.icons import swatch
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.core.tissues import Tissue

_SWATCH = QSize(14, 14)


class LegendPanel(StatePanel):
    """The overlay's colors, with a checkbox for each tissue."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__(
            state,
            state.segmentations.shown_changed,
            state.segmentations.compared_changed,
            state.overlay.mode_changed,
            state.layout.mode_changed,
            state.timeline.exams_changed,
            state.comparison.changed,
            state.overlay.show_reference_changed,
            state.segmentations.analyzed,
        )
        self.setObjectName("ruled")
        self._shown: object = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(12, 8, 8, 6)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(0, 1)

    def refresh(self) -> None:
        """Rebuild the entries if they have changed."""
        entries = legend_of(self._state)
        if self._shown == (key := (entries, self._state.overlay.hidden_tissues)):
            return
        self._shown = key
        clear(self._grid)
        lines = [0, 0]
        for entry in entries:
            side, color_icon = int(entry.is_line), swatch(entry.color, line=entry.is_line)
            if entry.tissue is None:
                picture = label()
                picture.setPixmap(color_icon.pixmap(_SWATCH))
                widget = widget_of(row(picture, label(entry.text, "muted" * side), None))
            else:
                widget = box = QCheckBox(entry.text)
                box.setIcon(color_icon)
                box.setIconSize(_SWATCH)
                box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                box.setToolTip("A hidden tissue is also protected from painting")
                box.setChecked(entry.tissue not in self._state.overlay.hidden_tissues)
                box.toggled.connect(partial(self._show_tissue, entry.tissue))
            self._grid.addWidget(widget, lines[side], side)
            lines[side] += 1

    def _show_tissue(self, tissue: Tissue, shown: bool) -> None:
        hidden = self._state.overlay.hidden_tissues
        self._state.overlay.hidden_tissues = hidden - {tissue} if shown else hidden | {tissue}
