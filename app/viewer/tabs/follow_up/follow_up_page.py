"""The base class of the Follow-up tab's pages."""

from gliomap.app.state.display.exam_titles import followed
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.segmentation.follow_up.findings_over_time import FollowedExam


class FollowUpPage(StatePanel):
    """A panel about the timeline's open exam."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__(state, state.timeline.changed)
        self._timeline = state.timeline

    @property
    def _followed(self) -> FollowedExam | None:
        """The open exam's assessment, if there is one."""
        timeline = self._timeline
        return followed(timeline, timeline.open_exam) if timeline.keys else None
