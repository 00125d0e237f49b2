"""What the left mouse button does with each tool."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from gliomap.app.rendering.key_images import Arrow
from gliomap.app.rendering.planes import Indices, Plane, Slicer
from gliomap.app.state.case.drawn_region import DrawnRegion
from gliomap.app.state.case.layer import drawn_diameters
from gliomap.app.state.case.line_geometry import UnfinishedPath, ends_of, lies_in_slice
from gliomap.app.state.editing.arrow_editing import ArrowPart, dragged, part_at
from gliomap.app.state.editing.diameter_editing import DiameterEdit, measure_in_slice
from gliomap.app.state.editing.editor import Editor
from gliomap.app.state.editing.region_editing import grab_region, put_region, resize_circle
from gliomap.app.state.models.modes import MEASURING_TOOLS, REGION_TOOLS, Tool
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.geometry.volume import Geometry, Voxel
from gliomap.core.metrics.diameters import Exclusion, Line
from gliomap.core.tissues import Tissue
from gliomap.segmentation.editing.brush import brush
from gliomap.segmentation.editing.polygon import polygon
from gliomap.segmentation.editing.selection import Selection

# Of an assisted stroke, whatever the brush's size.
STROKE_WIDTH_MM = 3.0
# How near on the screen the pointer must be to grab a line's end or close a polygon.
_GRAB_PIXELS = 8


@dataclass(frozen=True)
class Pointer:
    """Where the mouse is in a view. `point` is in voxel indices, and may be off the grid."""

    plane: Plane
    slicer: Slicer
    geometry: Geometry
    point: Indices
    pixels_per_mm: float

    @property
    def voxel(self) -> Voxel:
        """The nearest voxel of the grid."""
        return self.geometry.nearest_voxel(self.point)

    @property
    def unclipped(self) -> Voxel:
        """The nearest whole indices, even off the grid."""
        i, j, k = (math.floor(index + 0.5) for index in self.point)
        return i, j, k

    def touches(self, point: Indices) -> bool:
        """Tell whether a point is near enough on the screen to be grabbed."""
        apart_mm = math.dist(self.slicer.position(point), self.slicer.position(self.point))
        return self.shares_slice(point) and apart_mm * self.pixels_per_mm <= _GRAB_PIXELS

    def shares_slice(self, point: Indices) -> bool:
        """Tell whether a point lies in the pointer's slice."""
        return lies_in_slice([point], self.slicer.axis, self.voxel[self.slicer.axis])


class Gesture:
    """One tool's use of the mouse: a `press`, any number of `drag` calls, and a `release`."""

    def __init__(self, state: ViewerState, editor: Editor) -> None:
        self._state, self._editor = state, editor

    def press(self, pointer: Pointer) -> None:
        """Handle the button going down."""
        self.drag(pointer)

    def drag(self, pointer: Pointer) -> None:
        """Handle a move while the button is down."""

    def release(self) -> None:
        """Handle the button coming up."""

    def finish(self) -> None:
        """Handle Enter, or a double click."""


class _Brush(Gesture):
    def press(self, pointer: Pointer) -> None:
        self._last, self._dabs = pointer, list[Selection]()
        self._tissue = (
            Tissue.BACKGROUND
            if self._state.tools.active is Tool.ERASER
            else self._state.tools.tissue
        )
        self.drag(pointer)

    def drag(self, pointer: Pointer) -> None:
        state = self._state
        start = self._last if pointer.shares_slice(self._last.point) else pointer
        flat_axis = None if state.tools.in_3d else pointer.slicer.axis
        dab = brush(
            pointer.geometry, start.unclipped, pointer.unclipped, state.tools.brush_mm, flat_axis
        )
        self._last = pointer
        self._dabs.append(dab)
        self._editor.paint(dab, self._tissue)

    def release(self) -> None:
        self._editor.end_stroke(Selection.union(self._dabs), self._tissue)


class _Polygon(Gesture):
    """Clicks set corners and a drag draws freehand. Coming back to the first corner closes it."""

    def press(self, pointer: Pointer) -> None:
        path = self._state.annotations.unfinished_path
        same = path and path.plane is pointer.plane and pointer.shares_slice(path.points[0])
        path = path if same else None
        self._pointer = pointer
        self._state.annotations.unfinished_path = UnfinishedPath(
            pointer.plane, (*(path.points if path else ()), pointer.point)
        )

    def drag(self, pointer: Pointer) -> None:
        path = self._state.annotations.unfinished_path
        if path and pointer.shares_slice(path.points[0]):
            self._pointer = pointer
            self._state.annotations.unfinished_path = replace(
                path, points=(*path.points, pointer.point)
            )

    def release(self) -> None:
        path = self._state.annotations.unfinished_path
        back = path and self._pointer.touches(path.points[0])
        if path and back and sum(not self._pointer.touches(p) for p in path.points) >= 2:
            self.finish()

    def finish(self) -> None:
        state = self._state
        path, state.annotations.unfinished_path = state.annotations.unfinished_path, None
        if path and state.current.opened and len(path.points) >= 3:
            axis = state.camera.slicer(path.plane).axis
            self._close(state.current.opened.geometry, path.points, axis)

    def _close(self, grid: Geometry, corners: tuple[Indices, ...], axis: int) -> None:
        inside, tissue = polygon(grid, corners, axis), self._state.tools.tissue
        self._editor.paint(inside, tissue)
        self._editor.end_stroke(inside, tissue)


class _PolygonRegion(_Polygon):
    """Draws a region as the polygon tool does, or drags one that is there."""

    def press(self, pointer: Pointer) -> None:
        state, axis, self._start = self._state, pointer.slicer.axis, pointer
        self._move = None
        if state.annotations.unfinished_path is None:
            self._move = grab_region(state, pointer.geometry, axis, pointer.point, pointer.touches)
        if self._move is None:
            self._begin(pointer)

    def drag(self, pointer: Pointer) -> None:
        if self._move is None:
            super().drag(pointer)
        elif pointer.shares_slice(self._start.point):
            self._move(pointer.point)

    def release(self) -> None:
        if self._move is None:
            super().release()
        else:
            self._state.edited.emit()

    def _begin(self, pointer: Pointer) -> None:
        super().press(pointer)

    def _close(self, grid: Geometry, corners: tuple[Indices, ...], axis: int) -> None:
        region = DrawnRegion(axis, tuple(map(grid.to_world, corners)))
        put_region(self._state, len(self._state.annotations.drawn_regions), region)
        self._state.edited.emit()


class _CircleRegion(_PolygonRegion):
    """Draws a circle from its center, or drags a region that is there."""

    def _begin(self, pointer: Pointer) -> None:
        state, grid = self._state, pointer.geometry
        number, center = len(state.annotations.drawn_regions), grid.to_world(pointer.point)
        circle = DrawnRegion(pointer.slicer.axis, (center, center), is_circle=True)

        def move(to: Indices) -> None:
            if len(state.annotations.drawn_regions) > number or not pointer.touches(to):
                resize_circle(state, grid, number, circle, to)

        self._move = move


class _Stroke(Gesture):
    def press(self, pointer: Pointer) -> None:
        self._pointers = [pointer]
        self.drag(pointer)

    def drag(self, pointer: Pointer) -> None:
        if pointer.shares_slice(self._pointers[0].point):
            self._pointers.append(pointer)
            points = tuple(one.point for one in self._pointers)
            self._state.annotations.unfinished_path = UnfinishedPath(
                pointer.plane, points, STROKE_WIDTH_MM
            )

    def release(self) -> None:
        canceled = self._state.annotations.unfinished_path is None
        self._state.annotations.unfinished_path = None
        line = Selection.union(
            brush(a.geometry, a.unclipped, b.unclipped, STROKE_WIDTH_MM, a.slicer.axis)
            for a, b in pairwise(self._pointers)
        )
        if line.mask.any() and not canceled:
            self._editor.stroke(line)


class _Click(Gesture):
    def press(self, pointer: Pointer) -> None:
        state, tools, editor = self._state, self._state.tools, self._editor
        voxel = pointer.voxel
        if voxel != pointer.unclipped:  # off the grid
            return
        match tools.active:
            case Tool.FILL:
                editor.fill(voxel, None if tools.in_3d else pointer.slicer.axis)
            case Tool.PICK if state.segmentations.shown:
                tools.tissue = Tissue(state.segmentations.shown.labels.tissues[voxel])
            case Tool.DELETE_LESION:
                editor.delete_lesion(voxel)
            case Tool.PIECE:
                editor.toggle_piece(voxel)
            case Tool.SEED:
                editor.start_tumor(voxel)


class _Ruler(Gesture):
    """Drags the end of a diameter or a ruler if it starts on one, else draws a new ruler."""

    def press(self, pointer: Pointer) -> None:
        self._move = self._grab_diameter(pointer) or self._grab_other(pointer)
        self._start, self._moved = pointer, False

    def drag(self, pointer: Pointer) -> None:
        self._moved = self._moved or not self._start.touches(pointer.point)
        if self._moved and pointer.shares_slice(self._start.point):
            self._move(pointer)

    def release(self) -> None:
        if self._moved:
            self._state.edited.emit()

    def _grab_diameter(self, pointer: Pointer) -> Callable[[Pointer], None] | None:
        state, edit = self._state, DiameterEdit.begin(self._state)
        if not (edit and state.overlay.show_diameters):
            return None
        for found in drawn_diameters(state.segmentations.shown):
            ends = [end for line in found.lines for end in ends_of(line, pointer.geometry)]
            touched = [number for number, end in enumerate(ends) if pointer.touches(end)]
            is_fixed = found.exclusion is Exclusion.RING
            if touched and all(map(pointer.shares_slice, ends)) and not is_fixed:
                drag = partial(edit.drag, found, touched[0])
                return lambda to: drag(to.geometry.to_world(to.point))
        return None

    def _grab_other(self, pointer: Pointer) -> Callable[[Pointer], None]:
        rulers = self._state.annotations.rulers
        fixed = pointer.geometry.to_world(pointer.point)
        index = len(rulers)
        for number, ruler in enumerate(rulers):
            ends = ends_of(ruler, pointer.geometry)
            for end, opposite in zip(ends, (ruler.end, ruler.start), strict=True):
                if pointer.touches(end) and all(map(pointer.shares_slice, ends)):
                    index, fixed = number, opposite

        def move(to: Pointer) -> None:
            ruler = Line(fixed, to.geometry.to_world(to.point))
            self._state.annotations.rulers = (*rulers[:index], ruler, *rulers[index + 1 :])

        return move


class _DiameterTool(_Ruler):
    """Drags a diameter's end, draws a long diameter anew, or at a click measures in that slice."""

    def release(self) -> None:
        if self._start.plane is not Plane.AXIAL:
            self._state.message.emit("Diameters are placed in the axial view.")
        elif self._moved:
            self._state.edited.emit()
        else:
            measure_in_slice(self._state, self._start.voxel)

    def _grab_other(self, pointer: Pointer) -> Callable[[Pointer], None]:
        edit, start = DiameterEdit.begin(self._state), pointer.geometry.to_world(pointer.point)

        def move(to: Pointer) -> None:
            if edit and to.plane is Plane.AXIAL:
                edit.draw(Line(start, to.geometry.to_world(to.point)))

        return move


class _ArrowTool(Gesture):
    """Drags a part of an arrow, or draws a new one from its tip. A click on one edits its text."""

    def press(self, pointer: Pointer) -> None:
        arrows, point = self._state.annotations.arrows, pointer.geometry.to_world(pointer.point)
        self._start, self._moved, self._is_new = pointer, False, True
        self._index, self._arrow, self._part = len(arrows), Arrow(point, point), ArrowPart.TAIL
        for index, arrow in enumerate(arrows):
            ends = ends_of(arrow.line, pointer.geometry)
            places = [pointer.slicer.position(one) for one in (pointer.point, *ends)]
            at, tip, tail = np.array(places) * pointer.pixels_per_mm
            part = part_at(at, tip, tail, arrow.text, _GRAB_PIXELS)
            if part and all(map(pointer.shares_slice, ends)):
                self._index, self._arrow, self._part, self._is_new = index, arrow, part, False

    def drag(self, pointer: Pointer) -> None:
        self._moved = self._moved or not self._start.touches(pointer.point)
        if self._moved and pointer.shares_slice(self._start.point):
            start, to = (one.geometry.to_world(one.point) for one in (self._start, pointer))
            arrow = dragged(self._arrow, self._part, start, to)
            self._state.annotations.put_arrow(self._index, arrow)

    def release(self) -> None:
        state = self._state
        if self._index >= len(state.annotations.arrows):
            state.message.emit("Drag from what the arrow is to point at, to where its text goes.")
        elif self._moved and not self._is_new:
            state.edited.emit()
        else:
            state.annotations.arrow_chosen.emit(self._index, self._is_new)


_GESTURES: dict[Tool, type[Gesture]] = {
    Tool.BRUSH: _Brush,
    Tool.ERASER: _Brush,
    Tool.POLYGON: _Polygon,
    Tool.CIRCLE_REGION: _CircleRegion,
    Tool.POLYGON_REGION: _PolygonRegion,
    Tool.STROKE: _Stroke,
    Tool.RULER: _Ruler,
    Tool.DIAMETERS: _DiameterTool,
    Tool.ARROW: _ArrowTool,
}


class Toolbox:
    """Hands the mouse to the chosen tool. Another tool or case ends what it was doing."""

    def __init__(self, state: ViewerState, editor: Editor) -> None:
        self._state, self._editor = state, editor
        self._pressed = False
        self._gesture = Gesture(state, editor)
        state.tools.active_changed.connect(self._change_tool)
        state.overlay.mode_changed.connect(self._drop_path)
        state.current.switched.connect(self._abandon)
        state.timeline.leaving.connect(self.release)

    @property
    def in_use(self) -> bool:
        """Whether the button is down."""
        return self._pressed

    def press(self, pointer: Pointer) -> None:
        """Begin a gesture of the chosen tool."""
        self._pressed = True
        if self._state.tools.active not in (*MEASURING_TOOLS, *REGION_TOOLS):
            self._state.tools.drawn_plane = pointer.plane
        self._gesture.press(pointer)

    def drag(self, pointer: Pointer) -> None:
        """Continue the gesture, if there is one."""
        if self._pressed:
            self._gesture.drag(pointer)

    def release(self) -> None:
        """End the gesture, if there is one."""
        if self._pressed:
            self._pressed = False
            self._gesture.release()

    def finish(self) -> None:
        """Close the polygon that is being drawn."""
        self._gesture.finish()

    def _change_tool(self) -> None:
        self.release()
        self._drop_path()
        self._gesture = _GESTURES.get(self._state.tools.active, _Click)(self._state, self._editor)

    def _drop_path(self) -> None:
        self._state.annotations.unfinished_path = None

    def _abandon(self) -> None:
        self._pressed = False
        self._change_tool()
