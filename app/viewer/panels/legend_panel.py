"""The legend, whose tissues can each be hidden."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QSizePolicy, QWidget

from gliomap.app.rendering.palette import REGION_NAMES
from gliomap.app.state.display.legend_entries import LegendEntry, legend_of, legend_regions
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.widgets.controls import ChoiceBox, clear, column, label, row, widget_of
from gliomap.app.viewer.widgets.icons import swatch
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.core.tissues import Region, Tissue

_SWATCH = QSize(14, 14)
_MARGIN = 12  # pixels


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
            state.tools.changed,
            state.overlay.show_reference_changed,
            state.overlay.region_changed,
            state.clustering.changed,
            state.segmentations.analyzed,
        )
        self.setObjectName("ruled")
        self._shown: object = None
        self._fills, self._lines = QGridLayout(), row()
        self._fills.setVerticalSpacing(2)
        self._region = ChoiceBox("Drawn region", self._show_region)
        self._region.setToolTip("The region of the reference outline, the differences and growth")
        self.setLayout(rows := column(self._fills, row(self._lines, self._region, None), spacing=3))
        rows.setContentsMargins(_MARGIN, 8, _MARGIN, 6)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def refresh(self) -> None:
        """Rebuild the entries if they have changed. They take two columns if they fit."""
        entries, (regions, region) = legend_of(self._state), legend_regions(self._state)
        self._region.set_options({one: REGION_NAMES[one] for one in regions}, region)
        self._region.setVisible(bool(regions))
        if self._shown == (key := (entries, self._state.overlay.hidden_tissues, self.width())):
            return
        self._shown = key
        clear(self._fills)
        clear(self._lines)
        fills = [self._widget(entry) for entry in entries if not entry.is_line]
        widths = [widget.sizeHint().width() for widget in fills]
        needed = max(widths[::2], default=0) + max(widths[1::2], default=0) + 3 * _MARGIN
        for number, widget in enumerate(fills):
            self._fills.addWidget(widget, *divmod(number, 2 if needed <= self.width() else 1))
        for entry in entries:
            if entry.is_line:
                self._lines.addWidget(self._widget(entry))

    def _widget(self, entry: LegendEntry) -> QWidget:
        color_icon = swatch(entry.color, line=entry.is_line, dashed=entry.is_dashed)
        if entry.tissue is None:
            picture = label()
            picture.setPixmap(color_icon.pixmap(_SWATCH))
            return widget_of(row(picture, label(entry.text), None))
        box = QCheckBox(entry.text)
        box.setIcon(color_icon)
        box.setIconSize(_SWATCH)
        box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        box.setToolTip("A hidden tissue is also protected from painting")
        box.setChecked(entry.tissue not in self._state.overlay.hidden_tissues)
        box.toggled.connect(partial(self._show_tissue, entry.tissue))
        return box

    def _show_region(self, region: Region) -> None:
        self._state.overlay.region = region

    def _show_tissue(self, tissue: Tissue, shown: bool) -> None:
        hidden = self._state.overlay.hidden_tissues
        self._state.overlay.hidden_tissues = hidden - {tissue} if shown else hidden | {tissue}
