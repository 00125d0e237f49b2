"""A measure over a patient's exams."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QWheelEvent

from gliomap.app.rendering.palette import REGION_COLORS
from gliomap.app.reports.follow_up.chart_series import (
    CATEGORY_COLORS,
    TargetSeries,
    TimeAxis,
    Values,
)
from gliomap.app.viewer import theme
from gliomap.app.viewer.plots.base_plot import FAINT, StyledPlot
from gliomap.core.geometry.volume import Array
from gliomap.core.metrics.response.terms import Category
from gliomap.core.tissues import Region

_HEIGHT, _DOT_PIXELS = 136, 8
_HEADROOM, _ROOM_FOR_NAMES = 1.25, 0.17  # of the highest value, and of the time that is spanned
_LIGHTER_PERCENT = 150  # the report's colors are meant for white paper
_NAME_HEIGHT = 0.12  # of the plot's
_MOST_TICKS = 6
_REGION_TITLES = {Region.WHOLE: "Whole", Region.CORE: "Core", Region.ENHANCING: "Enh."}


class TimePlot(StyledPlot):
    """A line over the exams, with the open one marked. A click picks the nearest exam."""

    exam_picked = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__(name, "", "")
        self.setFixedHeight(_HEIGHT)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.box.setMouseEnabled(x=False, y=False)
        self.positions: Array = np.zeros(0)
        self._items: list[Any] = []
        self._top = 1.0
        self._mark = pg.InfiniteLine(pen=pg.mkPen(theme.ACCENT))
        self.box.addItem(self._mark, ignoreBounds=True)

    def show_targets(self, axis: TimeAxis, series: TargetSeries) -> None:
        """Draw the targets' sums, colored by category, with the threshold that each exam had."""
        self._begin(axis, series.unit, [series.values, *series.thresholds.values()])
        names = []
        for category, limits in series.thresholds.items():
            # Each exam's threshold runs up to it from the exam before.
            x = np.repeat(self.positions, 2)[1:-1]
            y, color = np.repeat(np.array(limits[1:], float), 2), _color(category)
            pen = pg.mkPen(color, style=Qt.PenStyle.DashLine)
            self._add(pg.PlotCurveItem(x, y, pen=pen, connect="finite"))
            names.append((str(category), limits, color))
        self._name_lines(names)
        self._line(series.values, QColor(theme.TEXT), list(map(_color, series.categories)))

    def show_regions(self, axis: TimeAxis, series: Mapping[Region, Values]) -> None:
        """Draw each region's volume."""
        self._begin(axis, "mL", list(series.values()))
        names = [(_REGION_TITLES[r], ml, QColor(*REGION_COLORS[r])) for r, ml in series.items()]
        for _, values, color in names:
            self._line(values, color, [color] * len(values))
        self._name_lines(names)

    def mark(self, index: int) -> None:
        """Mark one exam as the open one."""
        self._mark.setPos(float(self.positions[index]))

    def pick_at(self, position: Array) -> None:
        """Pick the exam that is nearest in time."""
        if self.positions.size:
            self.exam_picked.emit(int(np.abs(self.positions - position[0]).argmin()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Leave the wheel to the sidebar."""
        event.ignore()

    def _begin(self, axis: TimeAxis, unit: str, lines: list[Values]) -> None:
        while self._items:
            self.box.removeItem(self._items.pop())
        self.positions = np.array(axis.positions, float)
        first, last = min(axis.positions), max(axis.positions)
        self._top = _HEADROOM * max((one for line in lines for one in line if one), default=1)
        self.set_full_range((first, last + _ROOM_FOR_NAMES * (last - first)), (0, self._top))
        self.set_titles(axis.label, unit)
        ticks = [(position, str(position)) for position in axis.positions]
        self.getAxis("bottom").setTicks([ticks[:: -(-len(ticks) // _MOST_TICKS)]])
        if axis.radiotherapy_end is not None and first <= axis.radiotherapy_end <= last:
            pen = pg.mkPen(FAINT, style=Qt.PenStyle.DotLine)
            self._add(pg.InfiniteLine(axis.radiotherapy_end, pen=pen))
            self._text("RT end", QColor(theme.MUTED), axis.radiotherapy_end, 0.95 * self._top)

    def _line(self, values: Values, color: QColor, dot_colors: list[QColor]) -> None:
        y = np.array(values, float)
        known = np.flatnonzero(~np.isnan(y))
        x, y, brushes = self.positions[known], y[known], [dot_colors[n] for n in known]
        self._add(pg.PlotCurveItem(x, y, pen=pg.mkPen(color), antialias=True))
        self._add(pg.ScatterPlotItem(x, y, size=_DOT_PIXELS, pen=None, brush=brushes))

    def _name_lines(self, lines: Sequence[tuple[str, Values, QColor]]) -> None:
        """Name each line at its end, moving a name up where it would cover another."""
        ends = [([0, *filter(None, values)][-1], name, color) for name, values, color in lines]
        height = -np.inf
        for end, name, color in sorted(ends, key=lambda one: one[0]):
            height = max(end, height + _NAME_HEIGHT * self._top)
            self._text(name, color, self.positions[-1], height)

    def _text(self, text: str, color: QColor, x: float, y: float) -> None:
        item = pg.TextItem(text, color, anchor=(-0.05, 0.5))
        item.setFont(self.small_font)
        item.setPos(x, y)
        self._add(item)

    def _add(self, item: Any) -> None:
        self._items.append(item)
        self.box.addItem(item, ignoreBounds=True)


def _color(category: Category | None) -> QColor:
    if category is None:
        return QColor(theme.TEXT)
    return QColor(CATEGORY_COLORS[category]).lighter(_LIGHTER_PERCENT)
