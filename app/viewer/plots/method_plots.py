"""The five plots in one panel."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QTabBar, QVBoxLayout, QWidget

from gliomap.app.viewer import theme
from gliomap.app.viewer.plots.base_plot import BasePlot, Coloring
from gliomap.app.viewer.plots.batched_item import rgba
from gliomap.app.viewer.plots.dendrogram import Dendrogram
from gliomap.app.viewer.plots.scatter_plots import EigenvaluePlot, EmbeddingPlot, GraphPlot
from gliomap.app.viewer.plots.similarity_plot import SimilarityPlot
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.clustering.inspection import Inspection

PLOT_KINDS: tuple[Callable[[], BasePlot], ...] = (
    GraphPlot,
    SimilarityPlot,
    EigenvaluePlot,
    EmbeddingPlot,
    Dendrogram,
)
# From a width on, in pixels: the plots on each tab.
_PAGES: dict[int, tuple[tuple[int, ...], ...]] = {
    1360: ((0, 1, 2, 3, 4),),
    600: ((0, 1), (2, 3), (4,)),
    0: ((0,), (1,), (2,), (3,), (4,)),
}
_STRETCH_FACTORS = (5, 5, 4, 5, 6)  # the plots' relative widths
_TAB_STYLE = f"""
QTabBar::tab {{ color: {theme.MUTED}; font-size: 12px; padding: 3px 8px; background: transparent;
                border: none; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {theme.TEXT}; border-bottom-color: {theme.ACCENT}; }}
QTabBar::tab:hover {{ color: {theme.TEXT}; }}
"""


class MethodPlots(QWidget):
    """The panel of plots, side by side or on tabs as its width allows.

    A click or a drag only emits a signal, and changes no color by itself. `picked` has a cluster
    as `show_clusters` last numbered them, and `cut_moved` a height for `Inspection.cut`.
    `made` has those of `PLOT_KINDS` that were made ahead, since all five take several frames.
    """

    picked = Signal(int)
    cut_moved = Signal(float)

    def __init__(self, made: Sequence[BasePlot] = ()) -> None:
        super().__init__()
        self.plots = [*made, *(make() for make in PLOT_KINDS[len(made) :])]
        tree = self.plots[-1]
        assert isinstance(tree, Dendrogram)
        tree.cut_moved.connect(self.cut_moved)
        self._coloring: Coloring | None = None
        self._pages: tuple[tuple[int, ...], ...] = ((0,),)
        self._captions = [
            QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText) for _ in self.plots
        ]
        self._placeholder = QLabel("Segment the case to see its clusters here.")
        self._placeholder.setObjectName("muted")
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._tabs = QTabBar(expanding=False, drawBase=False, documentMode=True)
        self._tabs.setStyleSheet(_TAB_STYLE)
        self._tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._tabs.currentChanged.connect(self._show_page)

        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(3)
        self._grid.setHorizontalSpacing(10)
        for column, (plot, caption) in enumerate(zip(self.plots, self._captions, strict=True)):
            plot.picked.connect(self.picked)
            caption.setStyleSheet(f"color: {theme.MUTED}; font-size: 11px")
            caption.setAlignment(Qt.AlignmentFlag.AlignTop)
            caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            caption.ensurePolished()
            caption.setFixedHeight(2 * caption.fontMetrics().lineSpacing())
            plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._grid.addWidget(caption, 0, column)
            self._grid.addWidget(plot, 1, column)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 6)
        layout.setSpacing(4)
        layout.addWidget(self._tabs)
        layout.addLayout(self._grid)
        layout.addWidget(self._placeholder)
        # Its own least size, so that a row of plots does not keep it from narrowing to tabs.
        self.setMinimumSize(260, 180)
        self._arrange()

    def show_inspection(self, inspection: Inspection | None) -> None:
        """Show a clustering, in gray and with no pick until `show_clusters` colors it."""
        self._coloring = None
        if inspection is not None:
            for plot, caption in zip(self.plots, self._captions, strict=True):
                explanation = plot.show_inspection(inspection)
                caption.setText(
                    f'<b style="color: {theme.TEXT}">{plot.name}</b>&ensp;{explanation}'
                )
                caption.setToolTip(explanation)
            gray = np.tile(rgba(theme.MUTED)[:3], (inspection.clusters.max() + 1, 1))
            self._recolor(Coloring(inspection.clusters, gray))
        self._show_page()

    def show_clusters(self, prototype_clusters: Array, colors: Array) -> None:
        """Color the clusters by (k, 3) bytes. A pick stays if its cluster is unchanged."""
        if old := self._coloring:
            same = np.array_equal(old.clusters == old.picked, prototype_clusters == old.picked)
            self._recolor(Coloring(prototype_clusters, colors, old.picked if same else None))

    def show_picked(self, cluster: int | None) -> None:
        """Highlight one cluster, or none."""
        if self._coloring and cluster != self._coloring.picked:
            self._recolor(replace(self._coloring, picked=cluster))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Arrange the plots for the new width."""
        self._arrange()

    def _recolor(self, coloring: Coloring) -> None:
        self._coloring = coloring
        for plot in self.plots:
            plot.show_coloring(coloring)

    def _arrange(self) -> None:
        pages = next(pages for least, pages in _PAGES.items() if self.width() >= least)
        if pages == self._pages:
            return
        first = self._pages[max(self._tabs.currentIndex(), 0)][0]
        self._pages = pages
        self._tabs.blockSignals(True)
        while self._tabs.count():
            self._tabs.removeTab(0)
        for number, page in enumerate(pages):
            self._tabs.addTab(", ".join(self.plots[column].name for column in page))
            if first in page:
                self._tabs.setCurrentIndex(number)
        self._tabs.blockSignals(False)
        self._show_page()

    def _show_page(self) -> None:
        page = self._pages[self._tabs.currentIndex()] if self._coloring else ()
        self._placeholder.setVisible(not page)
        self._tabs.setVisible(bool(page) and len(self._pages) > 1)
        for column, (plot, caption) in enumerate(zip(self.plots, self._captions, strict=True)):
            plot.setVisible(column in page)
            caption.setVisible(column in page)
            self._grid.setColumnStretch(column, _STRETCH_FACTORS[column] * (column in page))
