"""The models of one window, and the changes that span several of them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.events import ChangeNotifier, ChangeSignal, TypedSignal
from gliomap.app.state.models.annotations_model import AnnotationsModel
from gliomap.app.state.models.camera_model import CameraModel
from gliomap.app.state.models.clustering_model import ClusteringModel
from gliomap.app.state.models.comparison_model import ComparisonModel
from gliomap.app.state.models.contrast_model import ContrastModel
from gliomap.app.state.models.current_exam_model import CurrentExamModel
from gliomap.app.state.models.layout_model import LayoutModel
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.overlay_model import OverlayModel
from gliomap.app.state.models.segmentations_model import SegmentationsModel
from gliomap.app.state.models.series_model import SeriesModel
from gliomap.app.state.models.timeline_model import TimelineModel
from gliomap.app.state.models.tools_model import Threshold, ToolsModel
from gliomap.app.state.models.worklist_model import WorklistModel
from gliomap.core.tissues import Region, Tissue


class ViewerState:
    """All that the viewer shows, with one evented model for each concern.

    Attributes
    ----------
    changed
        Emitted once after any change to the models' fields.
    edited
        Emitted when a step of the user's work is complete.
    message
        Carries a text to show the user in passing.
    """

    def __init__(self) -> None:
        self._notifier = notifier = ChangeNotifier()
        # Signals come in this order, so what belonged to the last exam is dropped first.
        self.worklist = WorklistModel(notifier)
        self.current = CurrentExamModel(notifier)
        self.overlay = OverlayModel(notifier)
        self.segmentations = SegmentationsModel(notifier, self.current, self.overlay)
        self.annotations = AnnotationsModel(notifier)
        self.timeline = TimelineModel(notifier, self.current, self.segmentations, self.annotations)
        self.comparison = ComparisonModel(notifier, self.timeline)
        self.clustering = ClusteringModel(notifier)
        self.camera = CameraModel(notifier, self.current, self.timeline)
        self.series = SeriesModel(notifier)
        self.contrast = ContrastModel(
            notifier, self.current, self.timeline, self.comparison, self.series
        )
        self.layout = LayoutModel(notifier)
        self.tools = ToolsModel(notifier)
        self.changed = notifier.changed
        self.edited = ChangeSignal()
        self.message = TypedSignal[[str]]()
        # The two panels under the views take turns: together they would leave the views no room.
        self.layout.show_method_changed.connect(self._make_room_for_method)
        self.series.show_panel_changed.connect(self._make_room_for_series)

    def _make_room_for_method(self) -> None:
        if self.layout.show_method:
            self.series.show_panel = False

    def _make_room_for_series(self) -> None:
        if self.series.show_panel:
            self.layout.show_method = False

    def transaction(self) -> AbstractContextManager[None]:
        """Hold signals back for a block, so that no listener sees half a change."""
        return self._notifier.transaction()

    def open(self, opened: OpenCase | None) -> None:
        """Show another case, or none, as a timeline of its own."""
        self.open_timeline([ExamWork.of(opened)] if opened else [])

    def open_timeline(
        self,
        exams: Sequence[ExamWork],
        open_key: int | None = None,
        restore: Callable[[], object] | None = None,
    ) -> None:
        """Show another patient's exams, in this order, and drop all that belonged to the last.

        `restore` puts further saved work into the models, before any listener hears of the change.
        """
        with self.transaction():
            self.timeline.reset(exams, open_key)
            self.comparison.reset()
            self.series.reset()
            opened = self.current.opened
            self.annotations.unfinished_path = None
            self.clustering.set_clusters(None)
            self.contrast.reset()
            self.overlay.mode, self.overlay.hidden_tissues = Overlay.TISSUES, frozenset()
            if self.layout.mode in (Layout.EXAMS, Layout.SIDE_BY_SIDE):
                self.layout.set_mode(Layout.PLANES)
            if opened:
                self.camera.reset()
                self.camera.cursor = opened.geometry.nearest_voxel(self.camera.center)
            if opened and not opened.shows_edema:
                # A first dab of edema would make the core count as the whole tumor.
                self.tools.tissue, self.overlay.region = Tissue.ENHANCING, Region.ENHANCING
            if restore:
                restore()
        self.current.switched.emit()

    def go_to_exam(self, key: int) -> None:
        """Open another of the timeline's exams, at the same anatomy and in the same views."""
        if key == self.timeline.open_key:
            return
        self.timeline.leaving.emit()
        with self.transaction(), self.contrast.changing_date():
            self.camera.move_into(self.timeline.exam(key))
            self.timeline.swap_in(key)
            self.worklist.place(self.worklist.listed_exams, key)
            self.annotations.unfinished_path = None
            self.clustering.set_clusters(None)

    def take_threshold(self, name: str) -> None:
        """Limit painting to what looks like the cursor's voxel in an image, if the exam has it."""
        if (opened := self.current.opened) and name in opened.channels:
            channel = opened.channels[name]
            self.tools.set_threshold(Threshold.around(name, channel, self.camera.cursor))
        else:
            self.message.emit(f"No threshold can be set on {name}. Show one of the sequences.")

    def step_exam(self, steps: int) -> None:
        """Open a later exam, or an earlier one if `steps` is negative, stopping at the ends."""
        if (key := self.timeline.open_key) is not None:
            keys = self.timeline.keys
            self.go_to_exam(keys[min(max(keys.index(key) + steps, 0), len(keys) - 1)])

    def remove_exam(self, key: int) -> None:
        """Remove one of several exams. If it is open, the one before it is opened, or the next."""
        if key == self.timeline.open_key:
            self.step_exam(-1 if self.timeline.keys.index(key) else 1)
        with self.transaction():
            self.timeline.remove(key)
            listed = {k: index for k, index in self.worklist.listed_exams.items() if k != key}
            self.worklist.place(listed, self.timeline.open_key)
