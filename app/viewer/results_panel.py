"""The result in figures and words, and the banner for one that needs checking."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout

from gliomap.app.state.model import ViewerState
from gliomap.app.state.score_table import score_table
from gliomap.app.viewer.keys import Actions, Command
from gliomap.app.viewer.widgets import Paragraphs, Section, button_for, clear, label


class CheckBanner(QFrame):
    def __init__(self, state: ViewerState) -> None:
        super().__init__()
        self._state = state
        self.setObjectName("banner")
        self._reasons = Paragraphs()
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 8, 12, 8)
        row.setSpacing(16)
        row.addWidget(label("Check this one", "title"))
        row.addWidget(self._reasons, 1)
        state.events.finding.connect(self._show)
        self._show()

    def _show(self) -> None:
        finding = self._state.finding
        reasons = finding.segmentation.check_reasons if finding else ()
        self._reasons.show_lines(reasons)
        self.setVisible(bool(reasons))


class ResultsPanel(Section):
    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__("Result")
        self._state = state
        self._run = Paragraphs("muted")
        self._table = QGridLayout()
        self._table.setVerticalSpacing(8)
        self._table.setHorizontalSpacing(24)
        self._table.setContentsMargins(0, 6, 0, 6)
        self._notes, self._exported = Paragraphs(), Paragraphs("muted")
        buttons = QHBoxLayout()
        for command in (Command.EXPORT_LABELS, Command.EXPORT_CONFIDENCE, Command.GO_TO_TUMOR):
            buttons.addWidget(button_for(actions[command]))
        buttons.addStretch()

        self.column.addWidget(self._run)
        self.column.addLayout(self._table)
        self.column.setAlignment(self._table, Qt.AlignmentFlag.AlignLeft)
        self.column.addWidget(self._notes)
        self.column.addLayout(buttons)
        self.column.addWidget(self._exported)
        self.column.addStretch()
        state.events.finding.connect(self._show)
        state.events.opened.connect(self._show_table)
        state.events.scores.connect(self._show_table)
        self._show()

    def show_export(self, lines: list[str]) -> None:
        self._exported.show_lines(lines)

    def _show(self) -> None:
        finding = self._state.finding
        self._exported.show_lines(())
        self._notes.show_lines(finding.segmentation.notes if finding else ())
        self._run.show_lines([finding.description if finding else "Not segmented yet."])
        self._show_table()

    def _show_table(self) -> None:
        clear(self._table)
        for row, cells in enumerate(score_table(self._state)):
            for column, text in enumerate(cells):
                side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
                cell = label(text, "figure" if row else "muted")
                self._table.addWidget(cell, row, column, side)
