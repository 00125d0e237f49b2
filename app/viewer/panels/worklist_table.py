"""The worklist's table. It asks only for the rows in sight, so its length costs nothing."""

import html
from collections.abc import Callable
from functools import cache
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QIcon, QMouseEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from gliomap.app.state.case.case_decision import ReadingStatus
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.models.worklist_model import ListOrder
from gliomap.app.state.worklist.list_rows import (
    case_label,
    check_reasons,
    describe_listed,
    shown_region,
    volume_ml,
)
from gliomap.app.viewer import theme
from gliomap.app.viewer.widgets.icons import icon_pixmap
from gliomap.core.tissues import Region

_Index = QModelIndex | QPersistentModelIndex
_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_TOP = QModelIndex()
# Each column is known by the order that a click on its heading gives.
COLUMNS = (ListOrder.STATUS, ListOrder.FLAG, ListOrder.NAME, ListOrder.WHOLE, ListOrder.NOTE)
_HEADING_ICONS = {ListOrder.STATUS: "accepted", ListOrder.FLAG: "flag", ListOrder.NOTE: "note"}
_STATUS_ICONS = {
    ReadingStatus.ACCEPTED: ("accepted", theme.CROSSHAIR),
    ReadingStatus.CORRECTED: ("corrected", theme.MEASURE),
    ReadingStatus.REJECTED: ("close", "#ff8a7a"),
}
_VOLUME_HEADINGS = {Region.WHOLE: "mL", Region.CORE: "Core", Region.ENHANCING: "Enh."}
_ICON_PIXELS, _ICON_COLUMN_PIXELS = 14, 21


@cache
def _icon(name: str, color: str) -> QIcon:
    made = QIcon(pixmap := icon_pixmap(name, color, 3 * _ICON_PIXELS))
    made.addPixmap(pixmap, QIcon.Mode.Selected)
    return made


class WorklistRows(QAbstractTableModel):
    """The worklist as Qt's table model. `rows` has the case in each row."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__()
        self._state, self._worklist = state, state.worklist
        self.rows: tuple[int, ...] = ()
        state.worklist.rows_changed.connect(self._take_rows)

    def rowCount(self, parent: _Index = _TOP) -> int:
        """Count the rows."""
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _TOP) -> int:
        """Count the columns."""
        return 0 if parent.isValid() else len(COLUMNS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> Any:
        """Give a column's heading."""
        if orientation is not Qt.Orientation.Horizontal:
            return None
        column, region = COLUMNS[section], shown_region(self._worklist)
        if role == _Role.DecorationRole and column in _HEADING_ICONS:
            return _icon(_HEADING_ICONS[column], theme.MUTED)
        if role == _Role.DisplayRole:
            return {ListOrder.NAME: "Case", ListOrder.WHOLE: _VOLUME_HEADINGS[region]}.get(
                column, ""
            )
        if role == _Role.TextAlignmentRole:
            return _alignment(column)
        if role in (_Role.ToolTipRole, _Role.AccessibleTextRole):
            return (
                f"{region.capitalize()}, in mL"
                if column is ListOrder.WHOLE
                else column.name.capitalize()
            )
        return None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        """Give a cell's content."""
        answer = _CELL_ANSWERS.get(role)
        return answer and answer(self, self.rows[index.row()], COLUMNS[index.column()])

    def _text(self, case: int, column: ListOrder) -> str | None:
        if column is ListOrder.NAME:
            return case_label(self._worklist, case, anonymous=self._state.timeline.anonymous)
        ml = volume_ml(self._worklist, case) if column is ListOrder.WHOLE else None
        return None if ml is None else f"{ml:.0f}" if ml >= 10 else f"{ml:.1f}"

    def _picture(self, case: int, column: ListOrder) -> QIcon | None:
        worklist = self._worklist
        if column is ListOrder.STATUS and not worklist.is_unread(case):
            return _icon(*_STATUS_ICONS[worklist.decision(case).status])
        if column is ListOrder.FLAG and check_reasons(worklist, case):
            return _icon("flag", theme.WARNING)
        return (
            _icon("note", theme.TEXT) if column is ListOrder.NOTE and worklist.note(case) else None
        )

    def _color(self, case: int, _: ListOrder) -> QColor | None:
        return None if self._worklist.is_unread(case) else QColor(theme.MUTED)

    def _words(self, case: int, _: ListOrder) -> str:
        return "\n".join(
            describe_listed(self._worklist, case, anonymous=self._state.timeline.anonymous)
        )

    def _tip(self, case: int, column: ListOrder) -> str:
        return f"<qt>{html.escape(self._words(case, column))}</qt>".replace("\n", "<br>")

    def _take_rows(self) -> None:
        self.beginResetModel()
        self.rows = self._worklist.rows
        self.endResetModel()


def _alignment(column: ListOrder) -> Qt.AlignmentFlag:
    return (
        _Align.AlignRight if column is ListOrder.WHOLE else _Align.AlignLeft
    ) | _Align.AlignVCenter


# Qt asks for seven roles of each cell, so those without an answer must cost little.
_CELL_ANSWERS: dict[int, Callable[[WorklistRows, int, ListOrder], object]] = {
    _Role.DisplayRole: WorklistRows._text,
    _Role.DecorationRole: WorklistRows._picture,
    _Role.ForegroundRole: WorklistRows._color,
    _Role.TextAlignmentRole: lambda _, __, column: _alignment(column),
    _Role.AccessibleTextRole: WorklistRows._words,
    _Role.ToolTipRole: WorklistRows._tip,
}


class WorklistTable(QTableView):
    """Shows the rows, with the open case's selected. It leaves the keyboard with the views."""

    case_clicked = Signal(int)
    rejection_asked = Signal(int)
    heading_clicked = Signal(object)

    def __init__(self, state: ViewerState) -> None:
        super().__init__()
        self._worklist, self._rows = state.worklist, WorklistRows(state)
        self.setObjectName("worklist")
        self.setAccessibleName("Cases")
        self.setModel(self._rows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setIconSize(QSize(_ICON_PIXELS, _ICON_PIXELS))
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(_ICON_COLUMN_PIXELS)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(COLUMNS.index(ListOrder.NAME), QHeaderView.ResizeMode.Stretch)
        for column in _HEADING_ICONS:
            header.resizeSection(COLUMNS.index(column), _ICON_COLUMN_PIXELS)
        header.resizeSection(
            COLUMNS.index(ListOrder.WHOLE), self.fontMetrics().horizontalAdvance("Core") + 8
        )
        header.sectionClicked.connect(lambda section: self.heading_clicked.emit(COLUMNS[section]))
        self.clicked.connect(lambda index: self.case_clicked.emit(self._rows.rows[index.row()]))
        self._selected: object = None

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Offer to reject an unread case that is not open, since it may not open at all."""
        if not (cell := self.indexAt(event.pos())).isValid():
            return
        case = self._rows.rows[cell.row()]
        if self._worklist.is_unread(case) and case not in self._worklist.listed_exams.values():
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            name = self._rows.index(cell.row(), COLUMNS.index(ListOrder.NAME)).data()
            text = f"Reject {name} without opening it".replace("&", "&&")
            menu.addAction(text).triggered.connect(lambda: self.rejection_asked.emit(case))
            menu.popup(event.globalPos())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Leave the selection with the open case, unless the press may open another."""
        if event.button() is Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, _: QMouseEvent) -> None:
        """Select nothing by dragging: the selected row stands for the open case."""

    def refresh(self, *, reselect: bool = False) -> None:
        """Draw the rows again. It scrolls only when the open case or the rows have changed."""
        rows, index = self._rows.rows, self._worklist.index
        if reselect or self._selected != (rows, index):
            self._selected = rows, index
            row = rows.index(index) if index in rows else -1
            # With the next rows in sight too.
            self.scrollTo(self._rows.index(min(row + 2, len(rows) - 1) if row >= 0 else 0, 0))
            self.setCurrentIndex(self._rows.index(row, 0))
            self.horizontalHeader().viewport().update()
        self.viewport().update()
