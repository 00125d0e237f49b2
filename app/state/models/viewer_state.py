"""The models of one window, and the changes that span several of them."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from gliomap.app.state.case.aligned_exam import AlignedExam
from gliomap.app.state.case.open_case import OpenCase
from gliomap.app.state.events import ChangeNotifier, ChangeSignal, TypedSignal
from gliomap.app.state.models.annotations_model import AnnotationsModel
from gliomap.app.state.models.camera_model import CameraModel
from gliomap.app.state.models.clustering_model import ClusteringModel
from gliomap.app.state.models.contrast_model import ContrastModel
from gliomap.app.state.models.current_exam_model import CurrentExamModel
from gliomap.app.state.models.layout_model import LayoutModel
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.other_exams_model import OtherExamsModel
from gliomap.app.state.models.overlay_model import OverlayModel
from gliomap.app.state.models.segmentations_model import SegmentationsModel
from gliomap.app.state.models.tools_model import ToolsModel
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
        self.other_exams = OtherExamsModel(notifier)
        self.overlay = OverlayModel(notifier)
        self.segmentations = SegmentationsModel(notifier, self.current, self.overlay)
        self.annotations = AnnotationsModel(notifier)
        self.clustering = ClusteringModel(notifier)
        self.camera = CameraModel(notifier, self.current)
        self.contrast = ContrastModel(notifier, self.current, self.other_exams)
        self.layout = LayoutModel(notifier)
        self.tools = ToolsModel(notifier)
        self.changed = notifier.changed
        self.edited = ChangeSignal()
        self.message = TypedSignal[[str]]()

    def transaction(self) -> AbstractContextManager[None]:
        """Hold signals back for a block, so that no listener sees half a change."""
        return self._notifier.transaction()

    def open(self, opened: OpenCase | None, restore: Callable[[], object] | None = None) -> None:
        """Show another case, or none, and drop all that belonged to the last one.

        `restore` puts saved work into the models, before any listener hears of the new case.
        """
        with self.transaction():
            self.current.opened, self.current.brain, self.current.manual_moves = opened, None, 0
            self.current.image_notes = self.current.image_faults = ()
            self.current.preparation_faults = ()
            self.current.roles_in_doubt = False
            self.current.after_surgery = opened.case.scan.after_surgery if opened else None
            self.other_exams.clear()
            self.segmentations.reset()
            self.annotations.rulers, self.annotations.unfinished_path = (), None
            self.clustering.set_clusters(None)
            self.contrast.reset()
            self.overlay.mode = Overlay.TISSUES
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

    def show_other_exam(self, exam: AlignedExam) -> None:
        """Show one of the patient's other exams beside the open one, and add it if it is new."""
        with self.transaction():
            self.other_exams.compare_with(exam)
            # Its images take the names of the last compared exam's, but not their windows.
            self.contrast.reset_windows(exam.channels)
            self.layout.set_mode(Layout.EXAMS)
            self.overlay.leave_preparation()
