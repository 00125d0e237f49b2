"""The base classes of the plots, and the colors of their clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QFont

from gliomap.app.viewer import theme
from gliomap.app.viewer.plots.batched_item import BatchedItem
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.clustering.inspection import Inspection

BACKGROUND = "#111317"
FAINT = "#4a525d"
PICK_RADIUS_PIXELS = 12  # how far from a dot or a line a click still picks it
_DIMMED_ALPHA = 70  # of 255, for the clusters that are not picked
_TEXT_PIXELS = 10


@dataclass(frozen=True, eq=False)
class Coloring:
    """Each prototype's cluster, each cluster's RGB color, and the picked cluster."""

    clusters: Array
    colors: Array
    picked: int | None = None

    def rgba(self, clusters: Array) -> Array:
        """Return the RGBA color of each cluster, dimmed if another one is picked."""
        is_highlighted = (clusters == self.picked) | (self.picked is None)
        return np.column_stack(
            [self.colors[clusters], np.where(is_highlighted, 255, _DIMMED_ALPHA)]
        )


class StyledPlot(pg.PlotWidget):  # type: ignore[misc]
    """A small plot in the viewer's look, in which a click picks something.

    The wheel zooms, a drag pans, and a double click shows everything again.
    """

    def __init__(self, name: str, x_title: str, y_title: str) -> None:
        super().__init__(background=BACKGROUND, enableMenu=False)
        self.name = name
        self.setAccessibleName(name)
        self.setAcceptDrops(False)
        self.setMinimumSize(160, 100)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.box = self.getViewBox()
        self.box.disableAutoRange()
        self.plotItem.hideButtons()
        self.plotItem.setContentsMargins(2, 6, 8, 2)
        self.small_font = QFont(self.font())
        self.small_font.setPixelSize(_TEXT_PIXELS)
        for axis in map(self.getAxis, ("bottom", "left")):
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickFont=self.small_font, tickLength=3, maxTickLevel=1, maxTextLevel=1)
            axis.setPen(FAINT)
            axis.setTextPen(theme.MUTED)
        self.set_titles(x_title, y_title)
        # Of fixed size, since an axis that fits its numbers has the plot painted twice.
        self.getAxis("left").setWidth(44)
        self.getAxis("bottom").setHeight(32)
        self._full_range = ((0.0, 1.0), (0.0, 1.0))
        self.scene().sigMouseClicked.connect(self._on_click)

    def set_titles(self, x_title: str, y_title: str) -> None:
        """Name the axes."""
        for side, title in (("bottom", x_title), ("left", y_title)):
            style = {"font-size": f"{_TEXT_PIXELS}px"}
            self.getAxis(side).setLabel(title, color=theme.MUTED, **style)
            self.getAxis(side).resizeEvent()  # which alone centers the title

    def pick_at(self, position: Array) -> None:
        """Act on a click at a position in the plot."""
        raise NotImplementedError

    def add_batched_item(self) -> BatchedItem:
        """Add an empty item of dots and lines, on top of the earlier ones."""
        item = BatchedItem()
        self.box.addItem(item, ignoreBounds=True)
        return item

    def set_full_range(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        """Show this range, return to it on a double click, and keep panning near it."""
        self._full_range = (x, y)
        (left, right), (low, high) = x, y
        across, down = 0.1 * (right - left), 0.1 * (high - low)
        self.box.setLimits(
            xMin=left - across, xMax=right + across, yMin=low - down, yMax=high + down
        )
        self.box.setRange(xRange=x, yRange=y, padding=0.04)

    def pixel_lengths(self, offsets: Array) -> Array:
        """Return the lengths on the screen of offsets (n, 2) in the plot."""
        lengths: Array = np.hypot(*(offsets / self.box.viewPixelSize()).T)
        return lengths

    def _on_click(self, event: Any) -> None:
        inside = self.box.sceneBoundingRect().contains(event.scenePos())
        if event.button() != Qt.MouseButton.LeftButton or not inside:
            return
        if event.double():
            self.set_full_range(*self._full_range)
            return
        position: QPointF = self.box.mapSceneToView(event.scenePos())
        self.pick_at(np.array([position.x(), position.y()]))


class BasePlot(StyledPlot):
    """A plot of a clustering, in which a click picks a cluster."""

    picked = Signal(int)

    def show_inspection(self, inspection: Inspection) -> str:
        """Draw a clustering, and return a line that explains the plot."""
        raise NotImplementedError

    def show_coloring(self, coloring: Coloring) -> None:
        """Color the clusters, if the plot shows any."""

    def cluster_at(self, position: Array) -> int | None:
        """Return the cluster that is drawn at a position in the plot, if any."""
        return None

    def pick_at(self, position: Array) -> None:
        """Pick the cluster at a position, if there is one."""
        if (cluster := self.cluster_at(position)) is not None:
            self.picked.emit(cluster)
