"""The settings of the colored overlay and of the slab."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSlider, QSpinBox

from gliomap.app.rendering.color_maps import COLOR_MAPS, ColorStyle
from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.display.panes import PANES, active_pane
from gliomap.app.state.models.overlay_model import OPACITY_LIMITS
from gliomap.app.state.models.series_model import SLAB_LIMITS_MM
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.state.workspace.stored_values import LARGEST_NUMBER
from gliomap.app.viewer.widgets.controls import ChoiceBox, button, column, label
from gliomap.app.viewer.widgets.panel import StatePanel

# The fields of `ColorStyle` that are typed, with their names and what stands for none.
_NUMBERS = {
    "low": ("Lowest value of the colors", ""),
    "high": ("Highest value of the colors", ""),
    "hide_below": ("Hide values below", "below"),
    "hide_above": ("Hide values above", "above"),
}


class DisplayControls(StatePanel):
    """Color map, range, thresholds and opacity; and the projection of all views."""

    def __init__(self, state: ViewerState) -> None:
        super().__init__(state, state.series.changed, state.layout.changed)
        self._title = label(role="muted")
        self._title.setMinimumWidth(1)
        self._map = ChoiceBox("Color map", lambda name: self._change(color_map=name)).shrinkable()
        self._numbers = {name: QLineEdit() for name in _NUMBERS}
        for name, field in self._numbers.items():
            field.setAccessibleName(_NUMBERS[name][0])
            field.setToolTip(_NUMBERS[name][0])
            field.setPlaceholderText(_NUMBERS[name][1])
            field.editingFinished.connect(partial(self._take_number, name))
        self._opacity = QSlider(Qt.Orientation.Horizontal)
        self._opacity.setAccessibleName("Opacity of the colors")
        self._opacity.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._opacity.setRange(*(round(100 * limit) for limit in OPACITY_LIMITS))
        self._opacity.valueChanged.connect(lambda value: self._change(opacity=value / 100))
        self._reset = button("Reset", self._reset_style)
        self._projection = ChoiceBox("Slab", self._project).shrinkable()
        self._projection.setPlaceholderText("Mixed")
        self._thickness = QSpinBox(suffix=" mm")
        self._thickness.setKeyboardTracking(False)
        self._thickness.setAccessibleName("Slab thickness")
        self._thickness.setRange(*map(round, SLAB_LIMITS_MM))
        self._thickness.valueChanged.connect(lambda mm: state.series.set_slab(mm))
        low, high, below, above = self._numbers.values()
        grid = QGridLayout()
        grid.setSpacing(5)
        for at, (text, first, second) in enumerate(
            (
                ("Colors", self._map, self._reset),
                ("Range", low, high),
                ("Hide", below, above),
                ("Opacity", self._opacity, None),
                ("Slab", self._projection, self._thickness),
            )
        ):
            grid.addWidget(label(text, "muted"), at, 0)
            grid.addWidget(first, at, 1, 1, 1 if second else 2)
            if second:
                grid.addWidget(second, at, 2)
        for at in (1, 2):
            grid.setColumnStretch(at, 1)
        self.setLayout(column(self._title, grid, None))

    def refresh(self) -> None:
        """Show the settings."""
        state, choices, style = self._state, self._state.series.choices, self._style()
        self._title.setText(f"In color: {choices.colored or 'none'}")
        for control in (self._map, self._reset, self._opacity, *self._numbers.values()):
            control.setEnabled(style is not None)
        self._map.set_options({name: name for name in COLOR_MAPS}, style and style.color_map)
        for name, field in self._numbers.items():
            value = getattr(style, name, None)
            if not field.isModified():
                field.setText("" if value is None else f"{value:zg}")
        with QSignalBlocker(self._opacity), QSignalBlocker(self._thickness):
            self._opacity.setValue(round(100 * style.opacity) if style else 0)
            self._thickness.setValue(round(choices.slab_mm))
        used = {choices.projections.get(pane.slot(state)) for pane in PANES[state.layout.mode]}
        options: dict[Projection | None, str] = {
            None: "Off",
            **{one: str(one) for one in Projection},
        }
        own = choices.projections.get(active_pane(state).slot(state))
        self._projection.set_options(options, own if len(used) == 1 else "mixed")

    def _style(self) -> ColorStyle | None:
        series = self._state.series
        name = series.choices.colored
        return series.style_of(name, self._state.timeline.exams) if name else None

    def _change(self, **changes: Any) -> None:
        series = self._state.series
        if (style := self._style()) and series.choices.colored:
            series.set_style(series.choices.colored, replace(style, **changes))

    def _reset_style(self) -> None:
        self._state.series.set_style(self._state.series.choices.colored or "", None)

    def _take_number(self, name: str) -> None:
        field, style = self._numbers[name], self._style()
        if not field.isModified() or style is None:
            return
        field.setModified(False)
        text = field.text().strip().replace(",", ".")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not text and _NUMBERS[name][1]:
            self._change(**{name: None})
        elif abs(value) < LARGEST_NUMBER:
            # The other end gives way, so that a new range can be typed in either order.
            span = max(style.high - style.low, abs(value) / 100)
            other = {"high": value + span} if name == "low" and value >= style.high else {}
            other |= {"low": value - span} if name == "high" and value <= style.low else {}
            self._change(**{name: value}, **other)
        else:
            self._state.message.emit("Type a number, such as 800 or 0.0008.")
        self.refresh()

    def _project(self, projection: Projection | None) -> None:
        state = self._state
        with state.transaction():
            for pane in PANES[state.layout.mode]:
                state.series.set_projection(pane.slot(state), projection)
