"""The worklist beside the views: the cases, and the decision on the open one."""

import html
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, QTimer, Signal
from PySide6.QtWidgets import QLineEdit

from gliomap.app.state.display.readout import describe_left_out
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.models.worklist_model import ListFilter, ListOrder
from gliomap.app.state.worklist.list_rows import (
    arrange,
    arranged_rows,
    describe_progress,
    describe_status,
    shows_another_outline,
)
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.controllers.case_opener import CaseOpener
from gliomap.app.viewer.controllers.reading.list_folders import ListFolders
from gliomap.app.viewer.panels.worklist_table import WorklistTable
from gliomap.app.viewer.widgets.controls import (
    ChoiceBox,
    LongList,
    Paragraphs,
    button,
    button_for,
    column,
    label,
    row,
)
from gliomap.app.viewer.widgets.panel import StatePanel

_WIDTH_IN_LETTERS = 36
_MAX_NOTE_LETTERS = 2000
# From a change until the order is checked, which in a long list would delay the next case.
_ORDER_MS = 200
_OTHER_OUTLINE = "The outline on the screen is not the accepted one. A click on its row opens that."
_NO_FOLDER = "Notes are stored once there is a folder for the decisions."
_HIDDEN_PROBLEM = "There is a problem with this list's folders. Show names to read it."


class WorklistPanel(StatePanel):
    """The table with its search, filter and order, and below it the open case's note and keys."""

    typing_ended = Signal()

    def __init__(
        self, state: ViewerState, actions: Actions, opener: CaseOpener, folders: ListFolders
    ) -> None:
        super().__init__(
            state,
            state.worklist.changed,
            state.timeline.anonymous_changed,
            state.segmentations.analyzed,
            state.segmentations.shown_changed,
        )
        self._worklist, self._opener, self._folders = state.worklist, opener, folders
        self._progress, self._status = label(role="muted"), label(role="muted")
        self.search = _field(
            "Search", "Words of a name or a note, and limits in mL such as >50 or <5"
        )
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(lambda text: self._change_query(search=text))
        self.search.returnPressed.connect(self._open_first)
        self._only = ChoiceBox("Show cases", lambda only: self._change_query(only=only))
        self._order = ChoiceBox(
            "Sort", lambda order: self._change_query(order=order, reverse=False)
        )
        self.table = WorklistTable(state)
        self.table.case_clicked.connect(self._open)
        self.table.heading_clicked.connect(self._sort_by)
        self._again = button("Sort again", partial(arrange, state.worklist))
        self._again.setToolTip("Rows stay in place until you ask")
        self._again.setStyleSheet("padding: 1px 6px")
        (policy := self._again.sizePolicy()).setRetainSizeWhenHidden(True)
        self._again.setSizePolicy(policy)
        self._again.hide()
        self._order_timer = QTimer(self, singleShot=True, interval=_ORDER_MS)
        self._order_timer.timeout.connect(self._offer_sorting)
        self.left_out, self._problems = LongList("Folders left out"), Paragraphs("warning")
        self.note = _field("Note", f"A note on this case, for the table ({Command.NOTE.key_text})")
        self.note.setMaxLength(_MAX_NOTE_LETTERS)
        self.note.textEdited.connect(self._take_note)
        self.note.returnPressed.connect(self.typing_ended)
        for command in (Command.ACCEPT, Command.REJECT, Command.PREVIOUS_CASE, Command.NEXT_CASE):
            actions[command].triggered.connect(self._end_note)
        accept = button_for(
            actions[Command.ACCEPT], f"Accept ({Command.ACCEPT.key_text})", "primary"
        )
        decisions = row(
            accept,
            button_for(actions[Command.REJECT], "Reject"),
            button_for(actions[Command.TAKE_BACK], ""),
        )
        decisions.setStretchFactor(accept, 1)
        steps = (button_for(actions[one], "") for one in (Command.PREVIOUS_CASE, Command.NEXT_CASE))
        self._folder = button_for(actions[Command.DECISIONS_FOLDER], "Folder…")
        page = column(
            row(label("WORKLIST", "heading"), self._progress, None, self._again),
            self.search,
            row(self._only.shrinkable(), self._order.shrinkable()),
            self.table,
            self.left_out,
            self._problems,
            self._status,
            self.note,
            decisions,
            row(*steps, None, self._folder, button_for(actions[Command.BATCH], "Run on all…")),
            spacing=5,
        )
        page.setContentsMargins(4, 4, 2, 4)
        self.setLayout(page)
        opener.opening_abandoned.connect(partial(self.table.refresh, reselect=True))
        state.worklist.entries_changed.connect(self._reset)
        state.worklist.index_changed.connect(self._show_note)
        self.hide()

    def sizeHint(self) -> QSize:
        """Ask for the room that a usual name needs, and leave the rest to the views."""
        return QSize(_WIDTH_IN_LETTERS * self.fontMetrics().horizontalAdvance("0"), 0)

    def begin_note(self) -> None:
        """Put the keyboard into the open case's note. Enter gives it back to the views."""
        self.note.setFocus()
        self.note.end(False)

    def refresh(self) -> None:
        """Show the list as it is now."""
        worklist, is_hidden = self._worklist, self._state.timeline.anonymous
        self.table.refresh()
        self._only.set_options({one: str(one) for one in ListFilter}, worklist.query.only)
        self._order.set_options({one: str(one) for one in ListOrder}, worklist.query.order)
        self._progress.setText(describe_progress(worklist))
        self._order_timer.start()
        index = worklist.index
        unlisted = "This exam is not listed" if self._state.current.opened else ""
        self._status.setText(unlisted if index is None else describe_status(worklist, index))
        self._show_note()
        self._folder.setToolTip(
            f"<qt>The decisions go to {html.escape(str(worklist.folder))}</qt>"
            if worklist.folder and not is_hidden
            else "Where accepted labels and the table of decisions go"
        )
        self.left_out.show_lines(
            describe_left_out(worklist.left_out.values())[: 1 if is_hidden else None]
        )
        problems = (
            [_HIDDEN_PROBLEM] if is_hidden and worklist.problems else worklist.problems.values()
        )
        self._problems.show_lines(
            [
                *problems,
                *[_NO_FOLDER] * (any(worklist.drafts.values()) and not worklist.folder),
                *[_OTHER_OUTLINE] * shows_another_outline(self._state),
            ]
        )

    def _offer_sorting(self) -> None:
        self._again.setVisible(arranged_rows(self._worklist) != self._worklist.rows)

    def _show_note(self) -> None:
        index = self._worklist.index
        text = "" if index is None else self._worklist.note(index)
        if text != self.note.text():
            self.note.setText(text)
        self.note.setEnabled(index is not None)

    def _take_note(self, text: str) -> None:
        if self._worklist.index is not None:
            self._opener.stay()  # else the rest of it would go to the next case
            self._folders.set_note(self._worklist.index, text)

    def _end_note(self) -> None:
        if self.note.hasFocus():
            self.typing_ended.emit()

    def _reset(self) -> None:
        self.search.clear()
        self.setVisible(bool(self._worklist.entries))

    def _change_query(self, **changes: Any) -> None:
        arrange(self._worklist, replace(self._worklist.query, **changes))

    def _sort_by(self, order: ListOrder) -> None:
        query = self._worklist.query
        self._change_query(order=order, reverse=order is query.order and not query.reverse)

    def _open(self, index: int) -> None:
        self._end_note()
        again = index == self._worklist.index and shows_another_outline(self._state)
        self._opener.open_listed(index, again=again)

    def _open_first(self) -> None:
        if self._worklist.rows:
            self.typing_ended.emit()
            self._opener.open_listed(self._worklist.rows[0])


def _field(name: str, tip: str) -> QLineEdit:
    field = QLineEdit(placeholderText=name)
    field.setObjectName("search")
    field.setAccessibleName(name)
    field.setToolTip(tip)
    return field
