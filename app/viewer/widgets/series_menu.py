"""A menu of all that an exam can show."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from PySide6.QtWidgets import QMenu, QWidget

from gliomap.app.state.case.exam_work import ExamWork
from gliomap.app.state.case.method_maps import MEMBERSHIP, map_names
from gliomap.app.state.models.viewer_state import ViewerState


def menu_text(text: str) -> str:
    """Keep a name's ampersand from becoming a key."""
    return text.replace("&", "&&")


def add_choice(menu: QMenu, text: str, is_chosen: bool, choose: Callable[[], object]) -> None:
    """Add an item that is ticked if it is the chosen one."""
    action = menu.addAction(menu_text(text))
    action.setCheckable(True)
    action.setChecked(is_chosen)
    action.triggered.connect(lambda: choose())


def add_images(
    menu: QMenu,
    state: ViewerState,
    exam: ExamWork,
    chosen: str | None,
    choose: Callable[[str], object],
) -> None:
    """Add an exam's sequences, its further series and its method's maps."""

    def add(to: QMenu, name: str, text: str = "") -> None:
        add_choice(to, text or name, name == chosen, partial(choose, name))

    for name in exam.opened.channels:
        add(menu, name)
    menu.addSeparator()
    if (listed := state.series.listed.get(exam.key)) is None:
        menu.addAction("Looking for series…").setEnabled(False)
    for family, group in groupby((listed or {}).values(), lambda entry: entry.family):
        entries = list(group)
        to = menu.addMenu(menu_text(family)) if len(entries) > 1 else menu
        for entry in entries:
            add(to, entry.name, entry.volume if len(entries) > 1 else "")
    menu.addSeparator()
    maps = list(map_names(exam.shown))
    to = menu.addMenu("Memberships") if maps and maps[0].startswith(MEMBERSHIP) else menu
    for name in maps:
        add(to, name)


class SeriesMenu(QMenu):
    """A menu that `fill` fills as it opens, and again once the exam's series have been listed."""

    def __init__(
        self, parent: QWidget, state: ViewerState, fill: Callable[[QMenu], object]
    ) -> None:
        super().__init__(parent)
        self._state, self._fill = state, fill
        self.setStyleSheet("QMenu { menu-scrollable: 1; }")
        self.aboutToShow.connect(self._open)
        state.series.listed_changed.connect(self._refill)
        state.current.switched.connect(self._close)

    def _open(self) -> None:
        self._state.series.is_browsed = True
        self._rebuild()

    def _refill(self) -> None:
        if self.isVisible():
            self._rebuild()
            self.popup(self.pos())  # which keeps it on the screen as it grows

    def _close(self) -> None:
        self.hide()

    def _rebuild(self) -> None:
        self.clear()
        for submenu in self.findChildren(QMenu):
            submenu.deleteLater()
        if self._state.current.opened:
            self._fill(self)
