"""Which case is open and how it was read, and the page shown while none is."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QVBoxLayout, QWidget

from gliomap.app.state.model import ViewerState
from gliomap.app.state.readout import describe_case
from gliomap.app.viewer.keys import Actions, Command
from gliomap.app.viewer.opening import CaseOpener
from gliomap.app.viewer.widgets import Paragraphs, Section, button_for, label

_LIST_HEIGHT = 130


class CasePanel(Section):
    def __init__(self, state: ViewerState, opener: CaseOpener) -> None:
        super().__init__("Case")
        self._state = state
        self._list = QListWidget()
        self._list.setAccessibleName("Cases")
        self._list.setFixedHeight(_LIST_HEIGHT)
        self._list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._name, self._notes = Paragraphs("title"), Paragraphs("muted")
        for widget in (self._list, self._name, self._notes):
            self.column.addWidget(widget)
        self._opener = opener
        self._list.currentRowChanged.connect(opener.open_listed)
        self._list.itemClicked.connect(self._reopen_if_closed)
        state.events.cohort.connect(self._show_cohort)
        state.events.cohort_index.connect(self._show_row)
        state.events.opened.connect(self._show_case)
        self._show_cohort()
        self._show_case()

    def _reopen_if_closed(self) -> None:
        """Its row stays current after a failure, and a click on it tries again."""
        if self._state.opened is None and not self._opener.busy:
            self._opener.open_listed(self._list.currentRow())

    def _show_cohort(self) -> None:
        with QSignalBlocker(self._list):
            self._list.clear()
            self._list.addItems([entry.id for entry in self._state.cohort])
        self._list.setVisible(bool(self._state.cohort))
        self._show_row()

    def _show_row(self) -> None:
        with QSignalBlocker(self._list):
            self._list.setCurrentRow(self._state.cohort_index)

    def _show_case(self) -> None:
        opened = self._state.opened
        self._name.show_lines([opened.case.id if opened else "No case open"])
        self._notes.show_lines(describe_case(opened.case) if opened else ())


class WelcomePage(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        buttons = QHBoxLayout()
        buttons.addStretch()
        for command in (Command.OPEN_FOLDER, Command.OPEN_FILE, Command.OPEN_SYNTHETIC):
            buttons.addWidget(button_for(actions[command]))
        buttons.addStretch()
        column = QVBoxLayout(self)
        column.setSpacing(12)
        column.addStretch()
        for text, role in (
            ("Drop a case here", "title"),
            ("Its folder, any one of its files, or a folder of cases", "muted"),
        ):
            column.addWidget(label(text, role), alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addLayout(buttons)
        column.addStretch()
