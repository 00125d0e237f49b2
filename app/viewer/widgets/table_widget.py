"""A table of text that is as tall as its rows."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from gliomap.app.state.display.table_rows import Rows

_MAX_SHOWN_ROWS = 10
_NARROWEST_FIRST_COLUMN = 30
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TableWidget(QTableWidget):
    """A read-only table of text, which scrolls beyond `shown_rows`.

    The `wide_column` takes the width that is left, and its text lies at the left. Without one,
    no text is cut short, and the table scrolls sideways.
    """

    def __init__(
        self, name: str, shown_rows: int = _MAX_SHOWN_ROWS, wide_column: int | None = 0
    ) -> None:
        super().__init__()
        self._shown_rows, self._wide_column = shown_rows, wide_column
        self.rows: Rows = []
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setMinimumSectionSize(_NARROWEST_FIRST_COLUMN)

    def show_rows(self, rows: Rows) -> None:
        """Show rows, of which the first is the heading, or hide if there are none."""
        self.setVisible(bool(rows))
        if rows == self.rows or not rows:
            self.rows = rows
            return
        self.rows, (heading, *body) = rows, rows
        self.setColumnCount(len(heading))
        self.setRowCount(len(body))
        line, last_at_left = self.fontMetrics().height(), self._wide_column or 0
        for index, text in enumerate(heading):
            self.setHorizontalHeaderItem(index, _item(text, index <= last_at_left))
        for number, cells in enumerate(body):
            self.setRowHeight(number, line * (1 + max(text.count("\n") for text in cells)) + 7)
            for index, text in enumerate(cells):
                self.setItem(number, index, _item(text, index <= last_at_left))
        self.resizeColumnsToContents()
        header = self.horizontalHeader()
        if self._wide_column is not None:
            header.setSectionResizeMode(self._wide_column, QHeaderView.ResizeMode.Stretch)
        shown = sum(map(self.rowHeight, range(min(len(body), self._shown_rows))))
        self.setFixedHeight(header.sizeHint().height() + shown + (12 if len(heading) > 5 else 2))


def _item(text: str, at_left: bool) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setTextAlignment(_LEFT if at_left else _RIGHT)
    return item
