"""The Follow-up tab's frame: the table of exams, and a page for each subject."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabBar

from gliomap.app.state.display.follow_up_rows import timeline_table, why_no_follow_up
from gliomap.app.state.jobs import OnError
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.tabs.follow_up.chart_page import ChartPage
from gliomap.app.viewer.tabs.follow_up.history_page import HistoryPage
from gliomap.app.viewer.tabs.follow_up.lesion_page import LesionPage
from gliomap.app.viewer.tabs.follow_up.response_page import ResponsePage
from gliomap.app.viewer.widgets.controls import Paragraphs, button_for, column, section, widget_of
from gliomap.app.viewer.widgets.panel import StatePanel
from gliomap.app.viewer.widgets.table_widget import TableWidget
from gliomap.app.viewer.worker import Worker

_INVITATION = (
    "Add this patient's other exams. gliomap aligns them, follows each lesion, and proposes a RANO "
    "category for you to confirm or change.\n"
    "A folder that holds all of one patient's exams opens as a timeline at once."
)
_SHOWN_EXAMS = 5  # rows before the table scrolls, so that the pages keep their room


class FollowUpTab(StatePanel):
    """The patient over time or, while there is one exam, how to add others.

    `worker` imports the charts' library.
    """

    def __init__(
        self, state: ViewerState, actions: Actions, worker: Worker, on_error: OnError
    ) -> None:
        super().__init__(state, state.timeline.changed, state.segmentations.shown_changed)
        self.exams = TableWidget("Exams", shown_rows=_SHOWN_EXAMS)
        self.exams.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.exams.setToolTip("The sums of the targets' products and volumes. ? means uncertain.")
        self.exams.cellClicked.connect(self._go_to)
        self.response, self.lesions = ResponsePage(state), LesionPage(state)
        self.chart, self.history = ChartPage(state, worker, on_error), HistoryPage(state)
        self._pages = {
            "Response": self.response,
            "Lesions": self.lesions,
            "Chart": self.chart,
            "History": self.history,
        }
        self._titles = QTabBar()
        self._titles.setAccessibleName("Pages of the follow-up")
        self._titles.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._titles.setDrawBase(False)
        for title, page in self._pages.items():
            self._titles.addTab(title)
            page.hide()
        self._titles.currentChanged.connect(lambda _: self.refresh())
        self._waiting = Paragraphs("muted")
        export = button_for(actions[Command.EXPORT_FOLLOW_UP], "Export as PDF, CSV or JSON…")
        pages = column(self.exams, self._titles, self._waiting, *self._pages.values(), None, export)
        pages.setContentsMargins(12, 4, 12, 6)
        self._several = widget_of(pages)
        self._alone = section(
            "Follow a patient",
            Paragraphs("muted", _INVITATION),
            button_for(actions[Command.ADD_EXAM]),
            button_for(actions[Command.ADD_EXAM_FILES]),
            button_for(actions[Command.ADD_LISTED]),
            None,
        )
        self.setLayout(column(self._alone, self._several, spacing=0))

    def show_page(self, title: str) -> None:
        """Bring one of the pages to the front."""
        self._titles.setCurrentIndex(list(self._pages).index(title))

    def refresh(self) -> None:
        """Fill the table, and show the chosen page if it has anything to show."""
        timeline = self._state.timeline
        has_several = len(timeline.keys) > 1
        self._alone.setVisible(not has_several)
        self._several.setVisible(has_several)
        self.exams.show_rows(timeline_table(timeline) if has_several else [])
        if not has_several:
            return
        self.exams.selectRow(timeline.keys.index(timeline.open_exam.key))
        chosen = list(self._pages.values())[self._titles.currentIndex()]
        is_ready = timeline.follow_up is not None or chosen is self.history
        self._waiting.show_lines([] if is_ready else [why_no_follow_up(timeline)])
        for page in sorted(self._pages.values(), key=lambda page: page is chosen):
            page.setVisible(is_ready and page is chosen)

    def _go_to(self, index: int, _column: int) -> None:
        self._state.go_to_exam(self._state.timeline.keys[index])
