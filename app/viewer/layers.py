"""The stack of pictures in one view: image, overlay and outlines."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QPainter, QTransform

from gliomap.app.palette import BOUNDARY_COLOR, REGION_COLORS
from gliomap.app.state.compositing import confidence_overlay, outline, tissue_overlay
from gliomap.app.state.model import ViewerState
from gliomap.app.state.planes import Plane, Slicer
from gliomap.core.labels import REGION_TISSUES, LabelMap, Region


class _Picture(pg.ImageItem):  # type: ignore[misc]
    """Pixels that are drawn as they are given."""

    def __init__(self) -> None:
        super().__init__(axisOrder="row-major")
        self.smooth = False

    def paint(self, painter: QPainter, *args: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.smooth)
        super().paint(painter, *args)


class Layers:
    """Labels are never smoothed: their edges show exactly which voxels they hold."""

    def __init__(self, state: ViewerState, plane: Plane, view: pg.GraphicsView) -> None:
        self._state, self._plane = state, plane
        self._image, self._overlay = _Picture(), _Picture()
        self._outlines = {
            region: pg.PlotCurveItem(pen=color) for region, color in reversed(REGION_COLORS.items())
        }
        self._boundary = pg.PlotCurveItem(pen=BOUNDARY_COLOR)
        self._items = [self._image, self._overlay, self._boundary, *self._outlines.values()]
        for item in self._items:
            view.addItem(item)

    def refresh(self) -> None:
        state = self._state
        for item in self._items:
            item.setVisible(state.opened is not None)
        if state.opened is None:
            return
        case, slicer = state.opened.case, state.opened.slicers[self._plane]
        for item in self._items:
            item.setTransform(QTransform.fromScale(*slicer.pixel_size))

        intensities = slicer.cut(case.scan.images[state.modality], state.cursor)
        self._image.smooth = state.smooth
        self._image.setImage(state.window.apply(intensities), autoLevels=False)

        result = state.finding.segmentation if state.finding else None
        if result and state.show_confidence:
            pixels = confidence_overlay(slicer.cut(result.confidence, state.cursor), state.opacity)
            self._overlay.setImage(pixels, autoLevels=False)
        elif result and state.show_segmentation:
            pixels = tissue_overlay(slicer.cut(result.labels.tissues, state.cursor), state.opacity)
            self._overlay.setImage(pixels, autoLevels=False)
        else:
            self._overlay.clear()

        # The confidence map takes the fill's place, so the segmentation is then a line.
        both_shown = state.show_confidence and state.show_segmentation
        labels = result.labels if result and both_shown else None
        self._trace(self._boundary, slicer, labels, Region.WHOLE)
        for region, curve in self._outlines.items():
            self._trace(curve, slicer, case.reference if state.show_reference else None, region)

    def _trace(
        self, curve: pg.PlotCurveItem, slicer: Slicer, labels: LabelMap | None, region: Region
    ) -> None:
        if labels and region in labels.regions:
            mask = np.isin(slicer.cut(labels.tissues, self._state.cursor), REGION_TISSUES[region])
            curve.setData(*outline(mask).reshape(-1, 2).T, connect="pairs")
        else:
            curve.setData([], [])
