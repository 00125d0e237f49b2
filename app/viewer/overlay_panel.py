"""Switches for what lies over the images, each with its legend."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QHBoxLayout, QSlider, QWidget

from gliomap.app import palette
from gliomap.app.state.compositing import LOWEST_SHOWN_PERCENT, confidence_colors
from gliomap.app.state.model import ViewerState
from gliomap.app.viewer.widgets import Section, bind_switch, clear, label, swatch

_LEGEND_COLUMNS = 2
_LEGEND_PERCENTS = (LOWEST_SHOWN_PERCENT, 50, 75, 100)


class _Legend(QWidget):
    def __init__(self, *, line: bool = False) -> None:
        super().__init__()
        self._line = line
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(22, 0, 0, 2)
        self._grid.setVerticalSpacing(2)

    def show_entries(self, entries: Iterable[tuple[str, palette.Color]]) -> None:
        clear(self._grid)
        for index, (name, color) in enumerate(entries):
            row, column = divmod(index, _LEGEND_COLUMNS)
            self._grid.addWidget(swatch(color, line=self._line), row, 2 * column)
            self._grid.addWidget(label(name, "muted"), row, 2 * column + 1)
        self.setVisible(self._grid.count() > 0)


class OverlayPanel(Section):
    def __init__(self, state: ViewerState) -> None:
        super().__init__("Overlays")
        self._state = state
        self._tissues, self._chances, self._regions = _Legend(), _Legend(), _Legend(line=True)
        self.switches: dict[str, QCheckBox] = {}
        for name, text, legend in (
            ("show_segmentation", "Segmentation", self._tissues),
            ("show_confidence", "Confidence map (chance of tumor)", self._chances),
            ("show_reference", "Reference outline", self._regions),
        ):
            switch = self.switches[name] = QCheckBox(text)
            bind_switch(switch, state, name)
            self.column.addWidget(switch)
            self.column.addWidget(legend)

        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setAccessibleName("Opacity")
        self.opacity.setRange(5, 100)
        self.opacity.setValue(round(100 * state.opacity))
        self.opacity.valueChanged.connect(self._set_opacity)
        row = QHBoxLayout()
        row.addWidget(label("Opacity", "muted"))
        row.addWidget(self.opacity)
        self.column.addLayout(row)
        state.events.opened.connect(self._show)
        state.events.finding.connect(self._show)
        state.events.show_confidence.connect(self._show)
        self._show()

    def _set_opacity(self, percent: int) -> None:
        self._state.opacity = percent / 100

    def _show(self) -> None:
        state, finding = self._state, self._state.finding
        reference = state.opened.case.reference if state.opened else None
        for name, switch in self.switches.items():
            switch.setEnabled(bool(reference if name == "show_reference" else finding))
        self.opacity.setEnabled(bool(finding))
        self._tissues.show_entries(
            (palette.tissue_name(tissue, finding.segmentation.labels), color)
            for tissue, color in palette.TISSUE_COLORS.items()
            if finding and tissue in finding.tissues and not state.show_confidence
        )
        self._chances.show_entries(
            (f"{percent} %", tuple(confidence_colors()[percent]))
            for percent in _LEGEND_PERCENTS
            if finding and state.show_confidence
        )
        self._regions.show_entries(
            (palette.REGION_NAMES[region], color)
            for region, color in palette.REGION_COLORS.items()
            if reference and region in reference.regions
        )
