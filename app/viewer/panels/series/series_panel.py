"""The panel as a whole."""

from PySide6.QtWidgets import QFrame

from gliomap.app.state.background.series_loader import SeriesLoader
from gliomap.app.state.models.modes import REGION_TOOLS
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions
from gliomap.app.viewer.panels.series.display_controls import DisplayControls
from gliomap.app.viewer.panels.series.series_list import SeriesList
from gliomap.app.viewer.panels.series.statistics_view import StatisticsView
from gliomap.app.viewer.widgets.controls import row

_LIST_LETTERS, _CONTROLS_LETTERS = 24, 25  # widths, in digits of the font


class SeriesPanel(QFrame):
    """The list of series, their display and their statistics. It is made when first shown."""

    def __init__(self, state: ViewerState, actions: Actions, loader: SeriesLoader) -> None:
        super().__init__()
        self._state, self._actions, self._loader = state, actions, loader
        self.setObjectName("ruled")
        self.hide()
        state.series.show_panel_changed.connect(self._show_or_hide)
        state.tools.active_changed.connect(self._follow_tool)

    def _show_or_hide(self) -> None:
        if self._state.series.show_panel and self.layout() is None:
            self._fill()
        self.setVisible(self._state.series.show_panel)

    def _follow_tool(self) -> None:
        if self._state.tools.active in REGION_TOOLS:
            self._state.series.show_panel = True

    def _fill(self) -> None:
        self.images = SeriesList(self._state, self._actions, self._loader)
        self.controls = DisplayControls(self._state)
        self.statistics = StatisticsView(self._state, self._actions)
        letter = self.fontMetrics().horizontalAdvance("0")
        self.images.setFixedWidth(_LIST_LETTERS * letter)
        self.controls.setFixedWidth(_CONTROLS_LETTERS * letter)
        self.setLayout(parts := row(self.images, self.controls, self.statistics))
        parts.setContentsMargins(8, 8, 8, 6)
        parts.setSpacing(10)
