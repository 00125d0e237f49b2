"""The stack of pictures in one view: image, overlay and outlines."""

import pyqtgraph as pg
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage, QPainter, QTransform

from gliomap.app.palette import BOUNDARY_COLOR, REGION_COLORS
from gliomap.app.state.compositing import confidence_overlay, outlines, tissue_overlay
from gliomap.app.state.model import ViewerState
from gliomap.app.state.planes import Plane, Slicer
from gliomap.core.labels import LabelMap, Region


class _Picture(pg.ImageItem):  # type: ignore[misc]
    """Pixels that are drawn as they are given."""

    def __init__(self) -> None:
        super().__init__(axisOrder="row-major")
        self.smooth = False

    def render(self) -> None:
        super().render()
        # The format that Qt scales fastest.
        self.qimage.convertTo(QImage.Format.Format_ARGB32_Premultiplied)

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
        self._boundary = {Region.WHOLE: pg.PlotCurveItem(pen=BOUNDARY_COLOR)}
        self._items = [
            self._image,
            self._overlay,
            *self._boundary.values(),
            *self._outlines.values(),
        ]
        self._group = pg.ItemGroup()
        for item in self._items:
            self._group.addItem(item)
        view.addItem(self._group)

    def place(self, top_left: QPointF, pixels_per_mm: float) -> None:
        if opened := self._state.opened:
            across, down = (mm * pixels_per_mm for mm in opened.slicers[self._plane].pixel_size)
            self._group.setTransform(QTransform(across, 0, 0, down, top_left.x(), top_left.y()))

    def refresh(self) -> None:
        state = self._state
        if state.opened is None:
            for item in self._items:
                item.clear()
            return
        case, slicer = state.opened.case, state.opened.slicers[self._plane]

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
        self._trace(self._boundary, slicer, result.labels if result and both_shown else None)
        self._trace(self._outlines, slicer, case.reference if state.show_reference else None)

    def _trace(
        self, curves: dict[Region, pg.PlotCurveItem], slicer: Slicer, labels: LabelMap | None
    ) -> None:
        edges = outlines(slicer.cut(labels.tissues, self._state.cursor)) if labels else {}
        for region, curve in curves.items():
            shown = labels is not None and region in labels.regions and region in edges
            curve.setVisible(shown)
            if shown:
                curve.setData(*edges[region].reshape(-1, 2).T, connect="pairs")
