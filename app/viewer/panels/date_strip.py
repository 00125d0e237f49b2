"""The strip of the patient's dates, over the views."""

import html
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy, QTabBar

from gliomap.app.state.display.exam_titles import exam_name, exam_status
from gliomap.app.state.display.readout import describe_exam
from gliomap.app.state.models.comparison_model import MAX_SIDE_BY_SIDE
from gliomap.app.state.models.modes import Layout, Overlay
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.widgets.controls import ChoiceBox, button, button_for, row
from gliomap.core.tissues import Region

_NAME_PIXELS, _AGAINST_PIXELS = 150, 125
_OF_AN_EXAM = (
    Command.SET_DATE,
    Command.MOVE_EARLIER,
    Command.MOVE_LATER,
    Command.CARRY,
    Command.REMOVE_EXAM,
)


class DateStrip(QFrame):
    """A tab for each exam, and the choice of what to compare. It hides while there is one exam."""

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__()
        self._state = state
        self.dates = QTabBar()
        self.dates.setAccessibleName("Dates")
        self.dates.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.dates.setDrawBase(False)
        self.dates.setExpanding(False)
        self.dates.setElideMode(Qt.TextElideMode.ElideNone)
        self.dates.tabBarClicked.connect(self._go_to)
        self.dates.currentChanged.connect(self._go_to)
        self.dates.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.dates.addActions([action for one, action in actions.items() if one in _OF_AN_EXAM])
        self._against = ChoiceBox("Against", self._choose_against)
        self._against.setToolTip("The exam that the subtraction and the map of growth compare with")
        self._against.setFixedWidth(_AGAINST_PIXELS)
        self._region = ChoiceBox("Region of growth", self._choose_region)
        self.side_by_side = QMenu(self)
        self.side_by_side.aboutToShow.connect(self._list_side_by_side)
        self._choose = button("Show", lambda: None)
        self._choose.setToolTip("The two to four dates that are shown side by side")
        self._choose.setMenu(self.side_by_side)
        line = row(
            self.dates,
            self._region,
            self._against,
            self._choose,
            button_for(actions[Command.SUBTRACT_DATES], "Subtract"),
            button_for(actions[Command.GROWTH_OVERLAY]),
        )
        line.setStretchFactor(self.dates, 1)
        line.setContentsMargins(6, 0, 6, 2)
        self.setLayout(line)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for signal in (
            state.timeline.changed,
            state.segmentations.shown_changed,
            state.comparison.changed,
            state.overlay.mode_changed,
            state.overlay.region_changed,
            state.layout.mode_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        state, timeline, dates = self._state, self._state.timeline, self.dates
        exams = timeline.exams
        self.setVisible(len(exams) > 1)
        elided, middle = self.fontMetrics().elidedText, Qt.TextElideMode.ElideMiddle
        names = {e.key: elided(exam_name(timeline, e), middle, _NAME_PIXELS) for e in exams}
        with QSignalBlocker(dates):
            while dates.count() > len(exams):
                dates.removeTab(0)
            while dates.count() < len(exams):
                dates.addTab("")
            for index, exam in enumerate(exams):
                text = "  ".join(filter(None, (names[exam.key], exam_status(timeline, exam))))
                if dates.tabText(index) != (text := text.replace("&", "&&")):
                    dates.setTabText(index, text)
                case = exam.opened.case
                about = describe_exam(case.id, replace(case.exam, date=exam.visit.date))
                about = names[exam.key] if timeline.anonymous else about
                dates.setTabToolTip(index, f"<nobr>{html.escape(about)}</nobr>")
                if exam.key == timeline.open_key:
                    dates.setCurrentIndex(index)
        growth = state.overlay.mode is Overlay.GROWTH
        options = {None: "vs. previous"} | {k: f"vs. {n}" for k, n in names.items()}
        against = state.comparison.against
        self._against.set_options(options, against if against in names else None)
        self._against.setVisible(len(exams) > 2 and (growth or state.comparison.subtracting))
        self._region.set_options({one: one.capitalize() for one in Region}, state.overlay.region)
        self._region.setVisible(growth)
        self._choose.setVisible(len(exams) > 2 and state.layout.mode is Layout.EXAMS)

    def _go_to(self, index: int) -> None:
        if index >= 0:
            self._state.go_to_exam(self._state.timeline.keys[index])

    def _choose_against(self, key: int | None) -> None:
        self._state.comparison.against = key

    def _choose_region(self, region: Region) -> None:
        self._state.overlay.region = region

    def _list_side_by_side(self) -> None:
        timeline, shown = self._state.timeline, self._state.comparison.side_by_side
        self.side_by_side.clear()
        for exam in timeline.exams:
            action = self.side_by_side.addAction(exam_name(timeline, exam).replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(exam.key in shown)
            action.setEnabled(
                len(shown) > 2 if exam.key in shown else len(shown) < MAX_SIDE_BY_SIDE
            )
            action.triggered.connect(partial(self._toggle, exam.key))

    def _toggle(self, key: int, _checked: bool = False) -> None:
        state = self._state
        chosen = frozenset(state.comparison.side_by_side) ^ {key}
        with state.transaction():
            state.comparison.chosen = chosen
            if state.timeline.open_key not in chosen:
                state.go_to_exam(max(chosen, key=state.timeline.keys.index))
