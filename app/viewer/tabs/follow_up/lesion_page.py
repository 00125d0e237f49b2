"""The open exam's lesions: their sizes, which are targets, and which earlier lesion each is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTableWidgetItem

from gliomap.app.reports.follow_up.follow_up_tables import lesion_histories
from gliomap.app.state.display.follow_up_rows import followed_lesion_table
from gliomap.app.state.display.navigation import go_to_followed_lesion
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.tabs.follow_up.follow_up_page import FollowUpPage
from gliomap.app.viewer.widgets.controls import ChoiceBox, Paragraphs, button, column, row
from gliomap.app.viewer.widgets.table_widget import TableWidget
from gliomap.core import InputError
from gliomap.segmentation.follow_up.findings_over_time import FollowedLesion, FollowUp
from gliomap.segmentation.follow_up.reader_choices import correct_match, toggle_target
from gliomap.segmentation.follow_up.timeline import Course

_HELP = "Click a lesion to go to it, or to correct its match."
_NOT_MEASURED = "Diameters in parentheses, and a ring's outer ones, are not measurable."
_SHOWN_LESIONS = 5  # rows before the table scrolls


class LesionPage(FollowUpPage):
    """A table of the lesions with a tick for each target, and the selected one's match."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__(state)
        self._selected: int | None = None  # a lesion's number, which holds for every date
        self.table = TableWidget("Lesions over time", shown_rows=_SHOWN_LESIONS, wide_column=1)
        self.table.cellClicked.connect(self._select)
        self.table.cellActivated.connect(self._select)
        self.table.itemChanged.connect(self._toggle_target)
        self._about, self._help = Paragraphs(), Paragraphs("muted")
        self._match = ChoiceBox("Match", self._correct_match).shrinkable()
        self._reset_targets = button("Reset targets", self._propose_targets)
        self._reset_matches = button("Reset matches", self._match_automatically)
        resets = row(self._reset_targets, self._reset_matches)
        self.setLayout(column(self.table, self._match, self._about, self._help, resets))

    def refresh(self) -> None:
        """Fill the table, and offer the selected lesion's possible matches."""
        follow_up, exam, course = self._timeline.follow_up, self._followed, self._timeline.course
        if follow_up is None or exam is None:
            self._selected = None
            return
        numbers = [lesion.number for lesion in exam.lesions]
        with QSignalBlocker(self.table):
            self.table.show_rows(followed_lesion_table(exam))
            for index, one in enumerate(exam.lesions):
                if item := self.table.item(index, 0):
                    ticked = Qt.CheckState.Checked if one.is_target else Qt.CheckState.Unchecked
                    item.setCheckState(ticked)
            if self._selected in numbers:
                self.table.selectRow(numbers.index(self._selected))
            else:
                self.table.clearSelection()
        lesion = self._lesion
        self._about.show_lines([lesion.note] if lesion and lesion.note else [])
        can_match = bool(lesion and lesion.pieces_mm and exam is not follow_up.exams[0])
        self._match.setVisible(can_match)
        if lesion and can_match:
            self._match.set_options(_matches(follow_up, lesion), lesion.number)
        hints = [_HELP] * (lesion is None) + [_NOT_MEASURED]
        self._help.show_lines(hints if numbers else ["This exam has no lesion."])
        self._reset_targets.setVisible(course.targets is not None)
        self._reset_matches.setVisible(any(one.by_reader for one in course.numbers))

    @property
    def _lesion(self) -> FollowedLesion | None:
        lesions = self._followed.lesions if self._followed else ()
        return next((one for one in lesions if one.number == self._selected), None)

    def _select(self, index: int, table_column: int) -> None:
        if exam := self._followed:
            self._selected = exam.lesions[index].number
            if table_column:  # a tick leaves the views where they are
                go_to_followed_lesion(self._state, exam.lesions[index])
            self._schedule()

    def _toggle_target(self, item: QTableWidgetItem) -> None:
        if exam := self._followed:
            self._change(partial(toggle_target, number=exam.lesions[item.row()].number))

    def _correct_match(self, same_as: int | None) -> None:
        if (exam := self._followed) and (lesion := self._lesion):
            key, self._selected = exam.exam.key, same_as
            self._change(partial(correct_match, exam=key, number=lesion.number, same_as=same_as))

    def _change(self, choice: Callable[[FollowUp], Course]) -> None:
        follow_up, course = self._timeline.follow_up, self._timeline.course
        assert follow_up is not None
        # The assessment may be a choice behind, which must not be undone.
        is_behind = course.targets is not None and course.targets != follow_up.course.targets
        targets = (course.targets or ()) if is_behind else follow_up.targets
        try:
            latest = replace(follow_up, course=course, numbers=course.numbers, targets=targets)
            self._timeline.course = choice(latest)
        except InputError as error:
            self._state.message.emit(str(error))
            self._schedule()

    def _propose_targets(self) -> None:
        self._timeline.course = replace(self._timeline.course, targets=None)

    def _match_automatically(self) -> None:
        course = self._timeline.course
        kept = tuple(one for one in course.numbers if not one.by_reader)
        self._timeline.course = replace(course, numbers=kept)


def _matches(follow_up: FollowUp, lesion: FollowedLesion) -> dict[int | None, str]:
    """List what a lesion may be instead: any other of its kind, or a new one."""
    firsts = (next(filter(None, history)) for history in lesion_histories(follow_up).values())
    others = sorted(o.number for o in firsts if o.kind is lesion.kind and o.number != lesion.number)
    return {
        lesion.number: f"Match: it is lesion {lesion.number}",
        **{number: f"No, it is lesion {number}" for number in others},
        None: "No, it is a new lesion",
    }
