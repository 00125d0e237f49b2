"""One slice of the open case on screen: where things lie, and how they are drawn."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QTransform
from PySide6.QtWidgets import QWidget

from gliomap.app.rendering.planes import Indices, Plane
from gliomap.app.rendering.windowing import intensity_text
from gliomap.app.state.display.exam_titles import exam_name, exam_status
from gliomap.app.state.display.panes import Pane, PaneContent
from gliomap.app.state.display.slice_scene import shows_growth
from gliomap.app.state.models.modes import Layout, Overlay, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer import theme
from gliomap.app.viewer.views.annotation_drawing import draw_annotations, draw_brush
from gliomap.app.viewer.views.lesion_numbers import draw_lesion_numbers
from gliomap.app.viewer.views.series_drawing import (
    chooser_box,
    draw_chooser,
    draw_color_bar,
    draw_regions,
    draw_slab_mark,
)
from gliomap.app.viewer.views.slice_image import SliceCache, SliceImage
from gliomap.app.viewer.views.view_decorations import (
    Align,
    draw_crosshair,
    draw_letters,
    draw_scale_bar,
    draw_text,
)

_BORDER_PIXELS, _TILE_BORDER_PIXELS = 24, 8


class SliceView(QWidget):
    """Draws one pane.

    `number` is its place in its layout, and `hover` where the pointer is, if it is here. While
    `anonymous`, it leaves out the exams' names and dates.
    """

    def __init__(self, state: ViewerState, pane: Pane, number: int, cache: SliceCache) -> None:
        super().__init__()
        self._state, self.pane, self.number = state, pane, number
        self._image = SliceImage(state, pane, cache)
        self.hover: QPointF | None = None
        self.anonymous = False
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(80, 80)
        self.setAccessibleName(f"{(pane.fixed_plane or Plane.AXIAL).name.capitalize()} view")
        state.timeline.exams_changed.connect(self._image.clear)

    @property
    def pixels_per_mm(self) -> float:
        """The scale. The three planes and all dates share one, which fits the head in each."""
        state = self._state
        together = state.layout.mode is Layout.PLANES and state.layout.maximized is None
        planes = Plane if together else [self.pane.plane(state)]
        sizes = [exam.opened.head_sizes[plane] for exam in state.timeline.exams for plane in planes]
        border = 2 * (_TILE_BORDER_PIXELS if self._is_tile else _BORDER_PIXELS)
        width, height = self.width() - border, self.height() - border
        return state.camera.zoom * min(min(width / across, height / down) for across, down in sizes)

    def on_screen(self, point: Indices) -> QPointF:
        """Return where a point in voxel indices lies in the widget."""
        position, scale = self.pane.slicer(self._state).position(point), self.pixels_per_mm
        return self._corner(scale) + QPointF(*position) * scale

    def point_at(self, at: QPointF) -> Indices:
        """Return the point of the slice, in voxel indices, at a position in the widget."""
        state, scale = self._state, self.pixels_per_mm
        mm = (at - self._corner(scale)) / scale
        return self.pane.slicer(state).point_at(mm.x(), mm.y(), self.pane.slice_voxel(state))

    def _corner(self, pixels_per_mm: float) -> QPointF:
        center = self.pane.slicer(self._state).position(self.pane.center(self._state))
        return QRectF(self.rect()).center() - QPointF(*center) * pixels_per_mm

    @property
    def _is_tile(self) -> bool:
        return self.pane.tile is not None and self._state.layout.maximized is None

    @property
    def _lacks_image(self) -> bool:
        state = self._state
        return self.pane.sequence(state) not in state.contrast.channels_of(self.pane.exam(state))

    def is_on_chooser(self, at: QPointF | None) -> bool:
        """Tell whether a position in the widget is on the image's name, which offers others."""
        state, pane = self._state, self.pane
        if at is None or state.current.opened is None:
            return False
        if self._is_tile and not (
            pane.tile == 0 if self._lacks_image else pane.slice_voxel(state) == pane.cursor(state)
        ):
            return False
        return chooser_box(self.fontMetrics(), self.rect(), pane.channel(state)).contains(
            at.toPoint()
        )

    def _draw_chooser(self, painter: QPainter) -> None:
        state, pane = self._state, self.pane
        is_own = pane.slot(state) in state.series.choices.pane_images
        lit = self.is_on_chooser(self.hover)
        draw_chooser(painter, self.rect(), pane.channel(state), is_own=is_own, lit=lit)

    def paintEvent(self, _: object) -> None:
        """Draw the slice, its overlay, the captions and the annotations."""
        state, pane, area = self._state, self.pane, self.rect()
        with QPainter(self) as painter:
            if state.current.opened is None or pane.is_blank(state):
                painter.fillRect(area, Qt.GlobalColor.black)
                if state.current.opened and not (self._is_tile and pane.tile) and self._lacks_image:
                    missing = state.series.why_missing(pane.exam(state), pane.sequence(state))
                    draw_text(painter, area, Align.AlignCenter, missing, theme.MUTED)
                    self._draw_chooser(painter)
                    self._draw_titles(painter)
                return
            slicer, scale = pane.slicer(state), self.pixels_per_mm
            corner = self._corner(scale)
            across, down = (mm * scale for mm in slicer.pixel_size)
            to_screen = QTransform(across, 0, 0, down, corner.x(), corner.y())
            image = self._image.image(self.size(), self.devicePixelRatioF(), to_screen)
            painter.drawImage(0, 0, image)
            if self._image.is_uncovered:
                lower = area.adjusted(0, area.height() // 2, 0, 0)
                draw_text(painter, lower, Align.AlignCenter, "Outside the series", theme.MUTED)

            def on_screen(point: Indices) -> QPointF:
                return corner + QPointF(*slicer.position(point)) * scale

            holds_cursor = pane.slice_voxel(state) == (cursor := pane.cursor(state))
            if state.overlay.show_crosshair and holds_cursor:
                draw_crosshair(painter, area, on_screen(cursor))
            self._draw_captions(painter, holds_cursor)
            if holds_cursor or not self._is_tile:
                draw_letters(painter, area, slicer.letters, sides_only=self._is_tile)
                draw_scale_bar(painter, area, scale)
            draw_annotations(painter, state, pane, on_screen, scale)
            draw_regions(painter, state, pane, on_screen)
            draw_lesion_numbers(painter, state, pane, on_screen, scale)
            if (
                self.hover
                and state.tools.active in (Tool.BRUSH, Tool.ERASER)
                and pane.content is PaneContent.SHOWN_LAYER
            ):
                draw_brush(painter, state, self.hover, scale)

    def _draw_captions(self, painter: QPainter, holds_cursor: bool) -> None:
        state, pane, area = self._state, self.pane, self.rect()
        slicer, top = pane.slicer(state), Align.AlignTop
        slice_number = f"{slicer.slice_index(pane.slice_voxel(state)) + 1} / {slicer.slice_count}"
        active = holds_cursor if self._is_tile else state.layout.active_pane == self.number
        name = "" if self._is_tile else f"{pane.plane(state).name.capitalize()}  "
        color = theme.ACCENT if active else theme.MUTED
        draw_text(painter, area, top | Align.AlignLeft, name + slice_number, color)
        draw_slab_mark(painter, area, state, pane)
        if self._is_tile and not active:
            return
        self._draw_chooser(painter)
        draw_color_bar(painter, area, state, pane)
        if self._is_tile:
            return
        window = state.contrast.window_of(pane.channel(state), pane.exam(state))
        width, level = (intensity_text(one, window.width) for one in (window.width, window.level))
        contrast = f"W {width}  L {level}"
        draw_text(painter, area, Align.AlignBottom | Align.AlignLeft, contrast, theme.MUTED)
        self._draw_titles(painter)

    def _draw_titles(self, painter: QPainter) -> None:
        state, area = self._state, self.rect()
        is_open = self.pane.exam(state).key == state.timeline.open_key
        marked = state.layout.mode is Layout.EXAMS and is_open
        if marked:
            painter.setPen(QColor(theme.ACCENT))
            painter.drawRect(area.adjusted(0, 0, -1, -1))
        lines = (
            (self._title(), theme.ACCENT if marked else theme.TEXT),
            (self._note(), theme.MUTED),
        )
        for text, color in lines:
            if text:
                area, elide = area.adjusted(0, 18, 0, 0), Qt.TextElideMode.ElideMiddle
                text = painter.fontMetrics().elidedText(text, elide, area.width() - 20)
                draw_text(painter, area, Align.AlignTop | Align.AlignLeft, text, color)

    def _title(self) -> str:
        state, timeline, exam = self._state, self._state.timeline, self.pane.exam(self._state)
        parts = []
        if len(timeline.keys) > 1:
            parts += [
                exam_name(timeline, exam, anonymous=self.anonymous),
                exam_status(timeline, exam),
            ]
        if state.layout.mode is Layout.SIDE_BY_SIDE:
            layer = self.pane.layer(state)
            parts.append(layer.name if layer else "No segmentation")
        return "  ".join(filter(None, parts))

    def _note(self) -> str:
        """Say what the subtraction or the map of growth compares with, or why there is none."""
        state, pane, exam = self._state, self.pane, self.pane.exam(self._state)
        subtracting, growth = state.comparison.subtracting, state.overlay.mode is Overlay.GROWTH
        if not (subtracting or growth):
            return ""
        if (pair := state.comparison.pair_of(exam.key)) is None:
            return "No earlier exam"
        if subtracting and pane.channel(state) == (sequence := pane.sequence(state)):
            shared = all(sequence in one.opened.case.scan.images for one in pair)
            return "Subtracting…" if shared else f"No subtraction of {sequence}"
        if growth and not shows_growth(state, exam):
            return "This region is not outlined at both dates"
        other = pair[pair[0].key == exam.key]
        name = exam_name(state.timeline, other, anonymous=self.anonymous)
        return f"{'Since' if other is pair[0] else 'Until'} {name}"
