"""A field for a date that may be unknown."""

import datetime
from collections.abc import Callable

from PySide6.QtCore import QDate, QLocale
from PySide6.QtWidgets import QCalendarWidget, QLineEdit, QMenu, QWidget, QWidgetAction

from gliomap.app.viewer.widgets.controls import button, column, label, row

_YEARS = range(1970, 2200)  # any other year of an MRI exam is a typing error


def parse_date(text: str) -> datetime.date | None:
    """Read a date such as 2025-03-31, or return None if the text is none."""
    try:
        date = datetime.date.fromisoformat(text.strip())
    except ValueError:
        return None
    return date if date.year in _YEARS else None


class DateField(QWidget):
    """A date to type or to pick from a calendar. `on_chosen` hears only of the user's choices.

    A date counts as soon as it is complete, so none is left to land on the next exam or be lost.
    """

    def __init__(self, name: str, on_chosen: Callable[[datetime.date | None], object]) -> None:
        super().__init__()
        self._on_chosen = on_chosen
        self._owner: object = None
        self._date: datetime.date | None = None
        self.field = QLineEdit()
        self.field.setAccessibleName(name)
        self.field.setPlaceholderText("YYYY-MM-DD")
        self.field.textEdited.connect(self._take_typed)
        self.field.editingFinished.connect(self._finish)
        self._fault = label("Type it as 2025-03-31.", "warning")
        self._fault.hide()
        self._pick = button("Pick…", self._show_calendar)
        self._pick.setAccessibleName(f"{name}: calendar")
        self.setLayout(column(row(self.field, self._pick), self._fault, spacing=2))

    def show_date(self, date: datetime.date | None, owner: object) -> None:
        """Show a date. What is being typed stays while neither it nor its `owner` changes."""
        if (date, owner) != (self._date, self._owner):
            self._date, self._owner = date, owner
            self.field.setText(str(date or ""))
            self._fault.hide()

    def conceal(self, hidden: bool) -> None:
        """Show dots in place of the date, or the date again."""
        self.field.setEchoMode(QLineEdit.EchoMode.Password if hidden else QLineEdit.EchoMode.Normal)
        self._pick.setEnabled(not hidden)

    def _choose(self, date: datetime.date | None) -> None:
        self._fault.hide()
        if date != self._date:
            self._date = date
            self._on_chosen(date)

    def _take_typed(self, text: str) -> None:
        if date := parse_date(text):
            self._choose(date)

    def _finish(self) -> None:
        text = self.field.text().strip()
        if not text:
            self._choose(None)
        self._fault.setVisible(bool(text) and parse_date(text) is None)
        self.field.setText(str(self._date or ""))

    def _show_calendar(self) -> None:
        def take(day: QDate) -> None:
            self._choose(datetime.date(day.year(), day.month(), day.day()))
            self.field.setText(str(self._date))
            menu.close()

        menu, calendar = QMenu(self), QCalendarWidget()
        calendar.setLocale(QLocale(QLocale.Language.English))
        calendar.setDateRange(QDate(_YEARS[0], 1, 1), QDate(_YEARS[-1], 12, 31))
        if self._date:
            calendar.setSelectedDate(QDate(self._date.year, self._date.month, self._date.day))
        calendar.clicked.connect(take)
        calendar.activated.connect(take)
        action = QWidgetAction(menu)
        action.setDefaultWidget(calendar)
        menu.addAction(action)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(self.field.mapToGlobal(self.field.rect().bottomLeft()))
        calendar.setFocus()
