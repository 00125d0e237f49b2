"""Which views each layout has, and which slice each of them shows."""

from dataclasses import dataclass
from enum import Enum, auto

from gliomap.app.rendering.color_maps import ColorStyle
from gliomap.app.rendering.planes import Indices, Plane, Slicer
from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.case.channels import Channel, change_name
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.layer import Layer
from gliomap.app.state.display.exam_slice import ExamSlice
from gliomap.app.state.models.comparison_model import MAX_SIDE_BY_SIDE
from gliomap.app.state.models.modes import VIEWING_TOOLS, Layout
from gliomap.app.state.models.series_model import PaneSlot
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Voxel

_LIGHTBOX_COLUMNS, LIGHTBOX_TILES = 4, 12
# Between tiles, rounded to whole slices.
_LIGHTBOX_STEP_MM = 5


class PaneContent(Enum):
    """Which of its exam's segmentations a pane shows."""

    SHOWN_LAYER = auto()
    COMPARED_LAYER = auto()


@dataclass(frozen=True)
class Pane:
    """One view's cell in a layout. Without a fixed plane or channel, it shows the chosen one.

    `tile` is its number in the lightbox, and `date` its number among the dates side by side.
    """

    row: int
    column: int
    fixed_plane: Plane | None = None
    fixed_channel: str | None = None
    content: PaneContent = PaneContent.SHOWN_LAYER
    tile: int | None = None
    date: int | None = None

    def is_used(self, state: ViewerState) -> bool:
        """Tell whether the layout has need of it."""
        return self.date is None or self.date < len(state.comparison.side_by_side)

    def cell(self, state: ViewerState) -> tuple[int, int]:
        """Return its row and column. Four dates make a square, in which each is larger."""
        if self.date is not None and len(state.comparison.side_by_side) == MAX_SIDE_BY_SIDE:
            return divmod(self.date, 2)
        return self.row, self.column

    def exam(self, state: ViewerState) -> ExamWork:
        """Return the exam that it shows. A view that fills the layout shows the open one."""
        date = self.date if state.layout.maximized is None else None
        if date is not None and date < len(keys := state.comparison.side_by_side):
            return state.timeline.exam(keys[date])
        return state.timeline.open_exam

    def frame(self, state: ViewerState) -> ExamWork:
        """Return the exam whose slices it follows, and in whose voxels its positions are given.

        That is the open exam, so that all dates lie alike. But a tool draws in an exam's own
        slices, and the picture must not turn under it when a press opens that exam.
        """
        return state.timeline.open_exam if state.tools.active in VIEWING_TOOLS else self.exam(state)

    def cursor(self, state: ViewerState) -> Voxel:
        """Return the voxel under its crosshair."""
        return state.camera.cursor_in(self.frame(state))

    def center(self, state: ViewerState) -> Indices:
        """Return the point in its middle."""
        return state.camera.center_in(self.frame(state))

    def cut(self, state: ViewerState, exam: ExamWork | None = None) -> ExamSlice:
        """Return its slice of an exam, by default of its own."""
        exam = exam or self.exam(state)
        return ExamSlice(exam, self.frame(state), self.slicer(state), self.slice_voxel(state))

    def plane(self, state: ViewerState) -> Plane:
        """Return the plane that it shows."""
        return self.fixed_plane or state.layout.plane

    def slicer(self, state: ViewerState) -> Slicer:
        """Return what cuts its slices."""
        return self.frame(state).opened.slicers[self.plane(state), state.camera.neurological]

    def slot(self, state: ViewerState) -> PaneSlot:
        """Return the key of its own image and slab."""
        is_shared = self.tile is not None or self.date is not None
        return (
            (state.layout.mode, 0, 0) if is_shared else (state.layout.mode, self.row, self.column)
        )

    def usual_image(self, state: ViewerState) -> str:
        """Return the name of its image, unless it is given one of its own."""
        return self.fixed_channel or state.contrast.shown

    def sequence(self, state: ViewerState) -> str:
        """Return the name of the image that it shows, or subtracts."""
        return state.series.choices.pane_images.get(self.slot(state)) or self.usual_image(state)

    def channel(self, state: ViewerState) -> str:
        """Return the name of what it shows: its sequence, or the subtraction once that is ready."""
        name, comparison = self.sequence(state), state.comparison
        ready = comparison.subtractions.get(self.exam(state).key, ())
        return change_name(name) if comparison.subtracting and change_name(name) in ready else name

    def layer(self, state: ViewerState) -> Layer | None:
        """Return the segmentation that it shows."""
        exam = self.exam(state)
        return exam.compared if self.content is PaneContent.COMPARED_LAYER else exam.shown

    def is_blank(self, state: ViewerState) -> bool:
        """Tell whether the exam lacks its image, or the lightbox has run out of slices."""
        exam, name = self.exam(state), self.sequence(state)
        if name not in exam.opened.channels and not state.series.ready(exam, name):
            return True
        if self.tile is None or state.layout.maximized is not None:
            return False
        return not 0 <= lightbox_slices(state)[self.tile] < self.slicer(state).slice_count

    def slice_voxel(self, state: ViewerState) -> Voxel:
        """Return the cursor, moved onto this pane's slice."""
        if self.tile is None or state.layout.maximized is not None:
            return self.cursor(state)
        return self.slicer(state).on_slice(state.camera.cursor, lightbox_slices(state)[self.tile])


# The 3-D view follows the slice views of its layout.
SURFACE_CELL = (1, 1)
PANES = {
    Layout.PLANES: (Pane(0, 0, Plane.AXIAL), Pane(0, 1, Plane.SAGITTAL), Pane(1, 0, Plane.CORONAL)),
    Layout.SEQUENCES: tuple(
        Pane(*divmod(index, 2), fixed_channel=str(name)) for index, name in enumerate(Modality)
    ),
    Layout.LIGHTBOX: tuple(
        Pane(*divmod(tile, _LIGHTBOX_COLUMNS), tile=tile) for tile in range(LIGHTBOX_TILES)
    ),
    Layout.SIDE_BY_SIDE: (Pane(0, 0), Pane(0, 1, content=PaneContent.COMPARED_LAYER)),
    Layout.EXAMS: tuple(Pane(0, date, date=date) for date in range(MAX_SIDE_BY_SIDE)),
}


def lightbox_slices(state: ViewerState) -> range:
    """Return the slice of each of the lightbox's tiles."""
    layout = state.layout
    step = max(1, round(_LIGHTBOX_STEP_MM / state.camera.slicer(layout.plane).thickness))
    return range(layout.lightbox_start, layout.lightbox_start + LIGHTBOX_TILES * step, step)


def follow_cursor_in_lightbox(state: ViewerState, *, recenter: bool = False) -> None:
    """Center the lightbox on the cursor, if asked or if no tile has the cursor's slice."""
    layout = state.layout
    if state.current.opened and layout.mode is Layout.LIGHTBOX:
        index = state.camera.slicer(layout.plane).slice_index(state.camera.cursor)
        slices = lightbox_slices(state)
        if recenter or (index not in slices and layout.maximized is None):
            layout.lightbox_start = index - (LIGHTBOX_TILES // 2 - 1) * slices.step


def scroll(state: ViewerState, plane: Plane, steps: int) -> None:
    """Change slice. The lightbox moves by whole tiles."""
    camera, layout = state.camera, state.layout
    if (
        state.current.opened is None
        or layout.mode is not Layout.LIGHTBOX
        or layout.maximized is not None
    ):
        camera.step_slice(plane, steps)
        return
    slicer = camera.slicer(plane)
    before = slicer.slice_index(camera.cursor)
    with state.transaction():
        camera.step_slice(plane, steps * lightbox_slices(state).step)
        layout.lightbox_start += slicer.slice_index(camera.cursor) - before


def toggle_maximized(state: ViewerState, number: int) -> None:
    """Maximize a view and open its exam, or restore the layout if one is maximized."""
    panes = PANES[state.layout.mode]
    with state.transaction():
        if number < len(panes):
            state.go_to_exam(panes[number].exam(state).key)
        state.layout.toggle_maximized(number)


def active_pane(state: ViewerState) -> Pane:
    """Return the pane that the pointer was last over."""
    panes = PANES[state.layout.mode]
    return panes[min(state.layout.active_pane, len(panes) - 1)]


def toggle_projection(state: ViewerState, projection: Projection) -> None:
    """Let the active pane project a slab, or show one slice again."""
    series, slot = state.series, active_pane(state).slot(state)
    is_on = series.choices.projections.get(slot) is projection
    series.set_projection(slot, None if is_on else projection)


def colored_in(state: ViewerState, exam: ExamWork) -> tuple[Channel, ColorStyle] | None:
    """Return the image that lies in color over an exam's, with its colors, if it is ready."""
    name = state.series.choices.colored
    channel = state.contrast.channels_of(exam).get(name) if name else None
    style = state.series.style_of(name, state.timeline.exams) if name and channel else None
    return (channel, style) if channel and style else None


def shown_channel(state: ViewerState) -> str:
    """Return the name of the active pane's image, or of the chosen one if that pane is blank."""
    name = active_pane(state).channel(state)
    return name if name in state.contrast.channels else state.contrast.channel
