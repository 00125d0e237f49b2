"""The sidebar: the case's name, the shown segmentation, the tabs and the legend."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from gliomap.app.state.models.modes import MEASURING_TOOLS, REGION_TOOLS, Overlay, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.worklist.list_rows import open_case_label
from gliomap.app.viewer.panels.legend_panel import LegendPanel
from gliomap.app.viewer.widgets.controls import (
    ChoiceBox,
    Paragraphs,
    column,
    label,
    row,
    scroll_area,
)
from gliomap.app.viewer.widgets.panel import StatePanel

_WIDTH_IN_LETTERS = 47


class Sidebar(StatePanel):
    """The tabs and their frame. It shows the tab that the user's last step calls for."""

    def __init__(self, state: ViewerState, pages: Mapping[str, QWidget]) -> None:
        super().__init__(
            state,
            state.segmentations.layers_changed,
            state.segmentations.shown_changed,
            state.segmentations.analyzed,
            state.timeline.anonymous_changed,
        )
        self._name = Paragraphs("title")
        self.layers = ChoiceBox("Shown segmentation", state.segmentations.show).shrinkable()
        self.layers.setPlaceholderText("No segmentation")
        self.tabs, self._titles = QTabWidget(), list(pages)
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.tabBar().setObjectName("narrow")
        self.tabs.setUsesScrollButtons(False)
        for title, page in pages.items():
            self.tabs.addTab(scroll_area(page), title)
        top = column(self._name, row(label("Shown", "muted"), self.layers))
        top.setContentsMargins(12, 2, 12, 4)
        self.setLayout(column(top, self.tabs, LegendPanel(state), spacing=0))
        letter = self.fontMetrics().horizontalAdvance("0")
        self.setFixedWidth(max(320, _WIDTH_IN_LETTERS * letter * 9 // 10))
        self.show_tab("Segment")
        state.layout.show_sidebar_changed.connect(self._show_or_hide)
        state.tools.active_changed.connect(self._follow_tool)
        self._had_dates = False
        state.timeline.exams_changed.connect(self._follow_timeline)

    def show_tab(self, title: str) -> None:
        """Bring a tab to the front."""
        self.tabs.setCurrentIndex(self._titles.index(title))

    def refresh(self) -> None:
        """Show the case's name and its segmentations."""
        state = self._state
        segmentations = state.segmentations
        self._name.show_lines([open_case_label(state)])
        self.layers.set_options(
            {layer: layer.name for layer in segmentations.layers}, segmentations.shown
        )
        self.layers.setEnabled(bool(segmentations.layers))

    def _show_or_hide(self) -> None:
        self.setVisible(self._state.layout.show_sidebar)

    def _follow_tool(self) -> None:
        tool = self._state.tools.active
        if (
            tool not in (*REGION_TOOLS, Tool.CROSSHAIR, Tool.CONTRAST)
            and self._state.overlay.mode is not Overlay.BRAIN
        ):
            self.show_tab("Measure" if tool in MEASURING_TOOLS else "Correct")

    def _follow_timeline(self) -> None:
        had_dates, self._had_dates = self._had_dates, len(self._state.timeline.keys) > 1
        if self._had_dates and not had_dates:
            self.show_tab("Follow-up")
