"""The Correct tab's settings for the threshold, and for reshaping."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSizePolicy

from gliomap.app.rendering.palette import REGION_NAMES, TISSUE_NAMES
from gliomap.app.state.models.modes import Overlay
from gliomap.app.state.models.tools_model import ISLAND_LIMITS_ML, RESHAPE_LIMITS_MM, Threshold
from gliomap.app.state.models.value_range import ValueRange
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.command_table import TISSUES, Actions, Command
from gliomap.app.viewer.widgets.controls import ChoiceBox, button_for, column, label, row, widget_of
from gliomap.app.viewer.widgets.panel import Panel
from gliomap.core.tissues import Region, Tissue

_TARGETS: dict[Tissue | Region, str] = {
    **{region: REGION_NAMES[region] for region in (Region.WHOLE, Region.CORE)},
    **{tissue: TISSUE_NAMES[tissue] for tissue in TISSUES if tissue},
}
_SCOPES = {False: "All lesions", True: "At the crosshair"}
_STEPS_IN_WINDOW = 100  # of a threshold's arrows, across the image's automatic window


def number_box(
    name: str, on_value: Callable[[float], object], limits: ValueRange, unit: str, decimals: int = 1
) -> QDoubleSpinBox:
    """Make a field for a number, which reports it once it is typed in full."""
    box = QDoubleSpinBox(decimals=decimals, suffix=unit)
    box.setKeyboardTracking(False)
    box.setAccessibleName(name)
    box.setRange(*limits)
    box.valueChanged.connect(on_value)
    return box


class ThresholdForm(Panel):
    """The threshold's switch and, while it is on, its image and its ends.

    A field at the end of the image's values leaves that side of the range open.
    """

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__(state.tools.changed)
        self._state, switch = state, actions[Command.THRESHOLD]
        self._switch = QCheckBox("Within a threshold")
        self._switch.setToolTip(switch.toolTip())
        self._switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._switch.clicked.connect(switch.trigger)
        self._switch.clicked.connect(self.refresh)
        self._image = ChoiceBox("Threshold's image", state.take_threshold).shrinkable()
        self._low = number_box("Lowest intensity", self._set_low, ValueRange(0, 1), "")
        self._high = number_box("Highest intensity", self._set_high, ValueRange(0, 1), "")
        for box in (self._low, self._high):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        take = button_for(actions[Command.THRESHOLD_HERE], "At crosshair")
        ends = row(self._low, label("to", "muted"), self._high, take)
        ends.setStretch(0, 1)
        ends.setStretch(2, 1)
        self._ends = widget_of(ends)
        self.setLayout(column(row(self._switch, self._image), self._ends))

    def refresh(self) -> None:
        """Show the threshold."""
        limit, opened = self._state.tools.threshold, self._state.current.opened
        self._switch.setChecked(limit is not None)
        self._image.setVisible(limit is not None)
        self._ends.setVisible(limit is not None)
        if limit is None or opened is None:
            return
        self._image.set_options({name: name for name in opened.channels}, limit.channel)
        channel = opened.channels[limit.channel]
        power = math.floor(math.log10((channel.automatic.width or 1) / _STEPS_IN_WINDOW))
        known = [channel.background, float(channel.sample.min()), float(channel.sample.max())]
        known += filter(math.isfinite, (limit.low, limit.high))
        for box, value in ((self._low, limit.low), (self._high, limit.high)):
            with QSignalBlocker(box):
                box.setDecimals(max(0, -power))
                box.setSingleStep(10**power)
                box.setRange(min(known), max(known))
                box.setValue(min(max(value, box.minimum()), box.maximum()))

    def _set_low(self, value: float) -> None:
        if limit := self._state.tools.threshold:
            low = -math.inf if value <= self._low.minimum() else value
            self._state.tools.threshold = Threshold(limit.channel, low, max(low, limit.high))

    def _set_high(self, value: float) -> None:
        if limit := self._state.tools.threshold:
            high = math.inf if value >= self._high.maximum() else value
            self._state.tools.threshold = Threshold(limit.channel, min(high, limit.low), high)


class ReshapeForm(Panel):
    """What to reshape and by how much, with a button for each way."""

    def __init__(self, state: ViewerState, actions: Actions) -> None:
        super().__init__(state.tools.changed, state.overlay.mode_changed)
        self._state = state

        def setter(field: str) -> Callable[[object], None]:
            return partial(setattr, state.tools, field)

        self._target = ChoiceBox("Reshaped tissue", setter("target")).shrinkable()
        self._scope = ChoiceBox("Reshaped lesions", setter("one_lesion")).shrinkable()
        self._mm = number_box("Distance", setter("reshape_mm"), RESHAPE_LIMITS_MM, " mm")
        self._ml = number_box("Islands' volume", setter("island_ml"), ISLAND_LIMITS_ML, " mL", 2)
        self._mm.setSingleStep(0.5)
        self._ml.setSingleStep(0.05)
        by_distance = [
            button_for(actions[c]) for c in (Command.GROW, Command.SHRINK, Command.SMOOTH_LABELS)
        ]
        islands = button_for(actions[Command.REMOVE_ISLANDS], "Remove islands under")
        self.setLayout(
            column(
                row(self._target, self._scope),
                row(label("By", "muted"), self._mm, None),
                row(*by_distance),
                row(islands, self._ml),
            )
        )

    def refresh(self) -> None:
        """Show the settings."""
        tools, is_brain = self._state.tools, self._state.overlay.mode is Overlay.BRAIN
        self._target.set_options(
            {tools.target: "Brain mask"} if is_brain else _TARGETS, tools.target
        )
        self._scope.set_options(_SCOPES, tools.one_lesion)
        self._target.setEnabled(not is_brain)
        self._scope.setVisible(not is_brain)
        with QSignalBlocker(self._mm), QSignalBlocker(self._ml):
            self._mm.setValue(tools.reshape_mm)
            self._ml.setValue(tools.island_ml)
