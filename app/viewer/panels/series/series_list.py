"""The list of the exam's images, of which one is measured."""

import html

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QMenu, QPushButton

from gliomap.app.state.background.series_loader import SeriesLoader
from gliomap.app.state.case.method_maps import MEMBERSHIP, map_names
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import Actions, Command
from gliomap.app.viewer.widgets.controls import ChoiceBox, button, column, row
from gliomap.app.viewer.widgets.panel import StatePanel


class SeriesList(StatePanel):
    """A row for each series, a choice among its volumes, and buttons that show it."""

    def __init__(self, state: ViewerState, actions: Actions, loader: SeriesLoader) -> None:
        super().__init__(
            state,
            state.series.changed,
            state.timeline.anonymous_changed,
            state.current.opened_changed,
            state.segmentations.shown_changed,
            state.contrast.channel_changed,
        )
        self._loader = loader
        self._rows: dict[str, dict[str, str]] = {}
        self.list = QListWidget()
        self.list.setAccessibleName("Series")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.list.currentRowChanged.connect(self._choose_row)
        self.list.itemActivated.connect(lambda: self._show(toggle=False))
        self._volume = ChoiceBox("Volume", self._choose_volume).shrinkable()
        self._gray = button("Show", self._show)
        self._gray.setToolTip("Show it in every view that has no image of its own")
        self._color = button("In color", self._color_it)
        self._color.setToolTip("Lay it over the images in color")
        for toggle in (self._gray, self._color):
            toggle.setCheckable(True)
        files, menu = QPushButton("Add"), QMenu(self)
        menu.addActions([actions[Command.ADD_SERIES], actions[Command.ADD_DICOM_SERIES]])
        self._remove = menu.addAction("Remove the added series", self._remove_added)
        files.setMenu(menu)
        files.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(column(self.list, self._volume, row(self._gray, self._color, files)))

    def refresh(self) -> None:
        """List the open exam's images, the further series first."""
        state, series = self._state, self._state.series
        rows = self._rows_now() if state.current.opened else {}
        names = [name for volumes in rows.values() for name in volumes]
        is_listed = state.timeline.open_key in series.listed
        if is_listed and series.show_panel and series.measured not in names:
            liked = (series.choices.shown, series.choices.colored, *names)
            series.measured = next((name for name in liked if name in names), None)
        name = series.measured
        at = next((n for n, volumes in enumerate(rows.values()) if name in volumes), -1)
        with QSignalBlocker(self.list):
            if list(rows) != list(self._rows):
                self.list.clear()
                self.list.addItems(list(rows))
                for number, text in enumerate(rows):
                    self.list.item(number).setToolTip(f"<p>{html.escape(text)}</p>")
            self.list.setCurrentRow(at)
        self._rows, volumes = rows, list(rows.values())[at] if at >= 0 else {}
        self._volume.set_options(volumes, name)
        self._volume.setVisible(len(volumes) > 1)
        self._gray.setChecked(name == state.contrast.shown)
        self._color.setChecked(name is not None and name == series.choices.colored)
        for toggle in (self._gray, self._color):
            toggle.setEnabled(at >= 0)
        entry = (
            series.listed.get(state.timeline.open_exam.key, {}).get(name or "") if rows else None
        )
        self._remove.setEnabled(bool(entry and entry.added))

    def _rows_now(self) -> dict[str, dict[str, str]]:
        """Return each row's text, with the names and texts of its volumes."""
        exam, rows = self._state.timeline.open_exam, dict[str, dict[str, str]]()
        for entry in self._state.series.listed.get(exam.key, {}).values():
            is_plain = entry.family == entry.label or self._state.timeline.anonymous
            text = entry.family if is_plain else f"{entry.family}  ·  {entry.label}"
            rows.setdefault(text, {})[entry.name] = entry.volume
        for name in (*map_names(exam.shown), *exam.opened.channels):
            rows.setdefault("Memberships" if name.startswith(MEMBERSHIP) else name, {})[name] = name
        return rows

    def _choose_row(self, at: int) -> None:
        if at >= 0:
            self._state.series.measured = next(iter(list(self._rows.values())[at]))

    def _choose_volume(self, name: str) -> None:
        """Go to another volume, also wherever the last one was shown."""
        state, series = self._state, self._state.series
        old, choices = series.measured, series.choices
        listed = series.listed.get(state.timeline.open_exam.key, {})
        ends = [listed.get(one or "") for one in (old, name)]
        # Time points keep their window, or a bolus would not be seen to pass.
        is_alike = len({e and (e.b_value, e.timing) for e in ends}) == 1
        with state.transaction():
            series.measured = name
            series.choose(
                shown=name if choices.shown == old else choices.shown,
                colored=name if choices.colored == old else choices.colored,
                pane_images={at: name if n == old else n for at, n in choices.pane_images.items()},
            )
            if is_alike and old and old in state.contrast.channels:
                state.contrast.windows = {
                    **state.contrast.windows,
                    name: state.contrast.window_of(old),
                }
                series.set_style(name, series.style_of(old, state.timeline.exams))

    def _show(self, *, toggle: bool = True) -> None:
        contrast, name = self._state.contrast, self._state.series.measured
        if name:
            contrast.show(contrast.channel if toggle and name == contrast.shown else name)
        self.refresh()

    def _color_it(self) -> None:
        series = self._state.series
        series.choose(
            colored=None if series.choices.colored == series.measured else series.measured
        )

    def _remove_added(self) -> None:
        series, key = self._state.series, self._state.timeline.open_exam.key
        if path := series.listed[key][series.measured or ""].added:
            gone = {name for name, entry in series.listed[key].items() if entry.added == path}
            choices = series.choices
            with series.transaction():
                series.measured = None
                series.choose(
                    shown=None if choices.shown in gone else choices.shown,
                    colored=None if choices.colored in gone else choices.colored,
                    pane_images={at: n for at, n in choices.pane_images.items() if n not in gone},
                )
                self._loader.remove(key, path)
