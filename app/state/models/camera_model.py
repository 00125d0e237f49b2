"""Where the slice views look: cursor, pan, zoom, and which side is left."""

from gliomap.app.rendering.planes import Indices, Plane, Slicer
from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.events import ChangeNotifier, EventedModel, Field
from gliomap.app.state.models.current_exam_model import CurrentExamModel
from gliomap.app.state.models.timeline_model import TimelineModel
from gliomap.app.state.models.value_range import ValueRange
from gliomap.core.geometry.volume import Point, Voxel

ZOOM_LIMITS = ValueRange(0.5, 20.0)


class CameraModel(EventedModel):
    """The position and scale that all slice views share.

    Attributes
    ----------
    cursor
        The voxel under the crosshair, through which each view's slice passes.
    center
        The point in the middle of every view, in voxel indices.
    zoom
        At 1, the head fits the views.
    neurological
        Whether the patient's left is on the screen's left.
    """

    cursor = Field[Voxel]((0, 0, 0))
    center = Field[Indices]((0, 0, 0))
    zoom = Field(1.0)
    neurological = Field(False)

    cursor_changed = cursor.signal()
    neurological_changed = neurological.signal()

    def __init__(
        self, notifier: ChangeNotifier, current: CurrentExamModel, timeline: TimelineModel
    ) -> None:
        super().__init__(notifier)
        self._current, self._timeline = current, timeline
        # Where the cursor was before a change of date rounded it, so that it does not drift.
        self._unrounded: tuple[object, Point] = None, (0, 0, 0)

    def cursor_in(self, exam: ExamWork) -> Voxel:
        """Return the voxel of any exam that shows the anatomy under the cursor."""
        if exam.key == self._timeline.open_key:
            return self.cursor
        grid = exam.shared_grid
        return grid.nearest_voxel(grid.to_indices(self._cursor_mm()))

    def center_in(self, exam: ExamWork) -> Indices:
        """Return the middle of the views in any exam's voxel indices.

        It keeps the cursor's anatomy at its place on the screen, however the exam's head is turned.
        """
        if exam.key == self._timeline.open_key:
            return self.center
        here, point = self._timeline.open_exam, self._cursor_mm()
        old, new = here.shared_grid.to_indices(point), exam.shared_grid.to_indices(point)
        center: Indices = new
        for plane in (Plane.AXIAL, Plane.CORONAL):
            ours, theirs = (one.opened.slicers[plane, False] for one in (here, exam))
            places = zip(
                theirs.position(new), ours.position(old), ours.position(self.center), strict=True
            )
            x, y = (to + middle - start for to, start, middle in places)
            center = theirs.point_at(x, y, center)
        return center

    def move_into(self, exam: ExamWork) -> None:
        """Take cursor and center to the same anatomy in the exam that is about to be opened."""
        point, cursor, center = self._cursor_mm(), self.cursor_in(exam), self.center_in(exam)
        self._unrounded = (exam.opened.fingerprints, exam.key, cursor), point
        self.cursor, self.center = cursor, center

    def _cursor_mm(self) -> Point:
        exam, (place, point) = self._timeline.open_exam, self._unrounded
        has_stayed = place == (exam.opened.fingerprints, exam.key, self.cursor)
        return point if has_stayed else exam.shared_grid.to_world(self.cursor)

    def slicer(self, plane: Plane) -> Slicer:
        """Return what cuts a plane from the open exam, in the chosen convention."""
        assert self._current.opened is not None
        return self._current.opened.slicers[plane, self.neurological]

    def go_to(self, voxel: Voxel) -> None:
        """Move the cursor, and bring it into sight where the views are zoomed."""
        with self.transaction():
            self.cursor = voxel
            if self.zoom > 1:
                self.center = voxel

    def step_slice(self, plane: Plane, steps: int) -> None:
        """Move the cursor by a number of a plane's slices."""
        if self._current.opened:
            slicer = self.slicer(plane)
            self.cursor = slicer.on_slice(self.cursor, slicer.slice_index(self.cursor) + steps)

    def zoom_by(self, factor: float) -> None:
        """Zoom about the cursor, which keeps its place in every view."""
        zoom = ZOOM_LIMITS.clip(self.zoom * factor)
        pairs, shrink = zip(self.cursor, self.center, strict=True), self.zoom / zoom
        with self.transaction():
            self.center = tuple(fixed + (middle - fixed) * shrink for fixed, middle in pairs)
            self.zoom = zoom

    def reset(self) -> None:
        """Fit the head into the views."""
        if opened := self._current.opened:
            with self.transaction():
                self.zoom, self.center = 1.0, opened.head_center
