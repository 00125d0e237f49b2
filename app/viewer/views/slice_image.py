"""A slice with its overlay, drawn at the size it has on screen and kept until it changes."""

import math
import struct
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from PySide6.QtCore import QByteArray, QDataStream, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QTransform

from gliomap.app.rendering.color_maps import ColorStyle
from gliomap.app.rendering.windowing import Window
from gliomap.app.state.case.channels import Channel
from gliomap.app.state.display.exam_slice import ExamSlice
from gliomap.app.state.display.panes import Pane, colored_in
from gliomap.app.state.display.slab_view import SlabProjector, slab_of
from gliomap.app.state.display.slice_scene import OverlayFill, SliceScene, scene_key, scene_of
from gliomap.app.state.models.timeline_model import TimelineModel
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.geometry.volume import Array

T = TypeVar("T")
_MAX_KEPT = 56  # the lightbox's tiles, each with its slice, colors and overlay, and some more
_TALL_VIEW_PIXELS = 990  # as on a 4K screen, where a hairline is hard to see
_Format = QImage.Format
# How Qt serializes one element of a path: 0 moves to the point, and 1 draws a line to it.
_PATH_ELEMENT = np.dtype([("kind", ">i4"), ("point", ">f8", 2)])


class SliceCache:
    """The slices and overlays made lately. The next view, or tile, often needs the same."""

    def __init__(self, timeline: TimelineModel) -> None:
        self._items: dict[Hashable, Any] = {}
        timeline.exams_changed.connect(self._clear)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the item under a key, made if it is not kept."""
        made: T = self._items.pop(key) if key in self._items else make()
        self._items[key] = made
        if len(self._items) > _MAX_KEPT:
            del self._items[next(iter(self._items))]
        return made

    def _clear(self) -> None:
        self._items.clear()


class SliceImage:
    """One pane's slice and overlay as an image, redrawn only in the parts that change.

    Labels are never smoothed: their edges show exactly which voxels they hold. `is_uncovered`
    tells whether the last slice lay wholly outside its series.
    """

    def __init__(self, state: ViewerState, pane: Pane, cache: SliceCache) -> None:
        self._state, self._pane, self._cache = state, pane, cache
        self.clear()

    def clear(self) -> None:
        """Drop the kept images."""
        self._keys: dict[str, object] = {}
        self._grayscale = self._composite = QImage()
        self._projector = SlabProjector()
        self.is_uncovered = False

    def image(self, size: QSize, density: float, to_screen: QTransform) -> QImage:
        """Return the image for a widget. `to_screen` takes the slice's pixels to the widget's."""
        state, contrast, pane = self._state, self._state.contrast, self._pane
        cut, name = pane.cut(state), pane.channel(state)
        channel, window = contrast.channels_of(cut.exam)[name], contrast.window_of(name, cut.exam)
        slice_key, slab, colored = cut.key, slab_of(state, pane), colored_in(state, cut.exam)
        values = self._cache.get(
            (channel, slice_key, slab),
            lambda: self._projector.project(cut, channel, slab) if slab else cut.image(channel),
        )
        scene = scene_key(state, pane), slice_key
        fills, lines = self._cache.get(scene, lambda: _drawable(scene_of(state, pane)))
        shown = channel, slice_key, slab, colored
        appearance = (shown, window, contrast.smooth, size, density, to_screen)
        if self._changed("grayscale", appearance):
            self.is_uncovered = math.isnan(channel.background) and bool(np.isnan(values).all())
            self._grayscale = _canvas(self._grayscale, size, density)
            self._grayscale.fill(Qt.GlobalColor.black)
            with QPainter(self._grayscale) as painter:
                painter.setTransform(to_screen)
                tint = colored and (self._slice_of(cut, colored[0]), *colored)
                self._draw_gray(painter, values, window, tint, QRectF(QPointF(), size))
        if not (fills or lines):
            return self._grayscale
        if self._changed("composite", (appearance, scene)):
            self._composite = _canvas(self._composite, size, density)
            with QPainter(self._composite) as painter:
                painter.drawImage(0, 0, self._grayscale)
                painter.setTransform(to_screen)
                for fill in fills:
                    painter.drawImage(*fill)
                # A wider pen would be many times slower than a hairline drawn twice.
                thickness = max(round(density), 1 + (size.height() > _TALL_VIEW_PIXELS))
                for shift in np.arange(thickness) / density:
                    painter.setTransform(to_screen * QTransform.fromTranslate(shift, shift))
                    for color, path in lines:
                        painter.strokePath(path, QPen(color, 0))
        return self._composite

    def _slice_of(self, cut: ExamSlice, channel: Channel) -> Array:
        return self._cache.get((channel, cut.key, None), lambda: cut.image(channel))

    def _changed(self, part: str, key: object) -> bool:
        before, self._keys[part] = self._keys.get(part), key
        return before != key

    def _draw_gray(
        self,
        painter: QPainter,
        values: Array,
        window: Window,
        color: tuple[Array, Channel, ColorStyle] | None,
        area: QRectF,
    ) -> None:
        """Window and draw only what is in sight, and of that no more than the screen can show."""
        state, transform = self._state, painter.transform()
        seen = transform.inverted()[0].mapRect(area).toAlignedRect().adjusted(-1, -1, 1, 1)
        density = painter.device().devicePixelRatioF()
        across, down = (max(1, int(1 / (s * density))) for s in (transform.m11(), transform.m22()))
        left, top = max(seen.left(), 0), max(seen.top(), 0)
        rows, columns = slice(top, max(seen.bottom() + 1, 0)), slice(left, max(seen.right() + 1, 0))
        part = values[rows, columns][::down, ::across]
        if not part.size:
            return
        gray = window.apply(part)
        height, width = gray.shape
        image = QImage(gray.data, width, height, width, _Format.Format_Grayscale8)
        target = QRectF(
            left - (across - 1) / 2, top - (down - 1) / 2, width * across, height * down
        )
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, state.contrast.smooth)
        # The format that Qt scales fastest.
        image = image.convertToFormat(_Format.Format_RGB32)
        if color:  # blended before it is enlarged, which is the slow step
            tint, channel, style = color
            codes = style.codes(tint[rows, columns][::down, ::across], channel.background)
            with QPainter(image) as blender:
                blender.drawImage(0, 0, _colored(OverlayFill(codes, style.table, (0, 0))))
        painter.drawImage(target, image)


def _canvas(old: QImage, size: QSize, density: float) -> QImage:
    pixels = size * density
    canvas = old if old.size() == pixels else QImage(pixels, _Format.Format_RGB32)
    canvas.setDevicePixelRatio(density)
    return canvas


def _drawable(
    scene: SliceScene,
) -> tuple[list[tuple[QPointF, QImage]], list[tuple[QColor, QPainterPath]]]:
    fills = [(QPointF(*one.corner), _colored(one)) for one in (scene.paintable, scene.fill) if one]
    return fills, [(QColor(*color), _path(edges)) for color, edges in scene.lines]


def _colored(fill: OverlayFill) -> QImage:
    pixels = fill.table.view(np.uint32).take(fill.values)
    height, width = pixels.shape
    image = QImage(pixels.data, width, height, 4 * width, _Format.Format_RGBA8888)
    return image.convertToFormat(_Format.Format_ARGB32_Premultiplied)


def _path(edges: Array) -> QPainterPath:
    """Make a path from bytes, since a Python call for each edge would outlast the frame."""
    elements = np.zeros(edges.shape[:2], _PATH_ELEMENT)
    elements["kind"], elements["point"] = (0, 1), edges
    data = QByteArray(struct.pack(">i", elements.size) + elements.tobytes() + bytes(8))
    path = QPainterPath()
    QDataStream(data) >> path
    return path
