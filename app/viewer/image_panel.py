"""The sequence buttons, and window and level."""

import math

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QButtonGroup, QDoubleSpinBox, QHBoxLayout, QPushButton

from gliomap.app.state.model import ViewerState
from gliomap.app.state.windowing import Window
from gliomap.app.viewer.widgets import Section, label
from gliomap.core.case import Modality

_SIGNIFICANT_DIGITS = 3
_LARGEST_VALUE = 1e15


class ImagePanel(Section):
    def __init__(self, state: ViewerState) -> None:
        super().__init__("Image")
        self._state = state
        self.buttons = {modality: QPushButton(modality) for modality in Modality}
        sequences, group = QHBoxLayout(), QButtonGroup(self)
        sequences.setSpacing(3)
        for index, button in enumerate(self.buttons.values()):
            button.setCheckable(True)
            group.addButton(button, index)
            sequences.addWidget(button)
        group.idClicked.connect(self._select)

        self.width_field, self.level_field = QDoubleSpinBox(), QDoubleSpinBox()
        window = QHBoxLayout()
        for name, field in (("Window", self.width_field), ("Level", self.level_field)):
            field.setAccessibleName(name)
            field.setToolTip(name)
            field.setKeyboardTracking(False)
            field.setMinimumWidth(60)
            field.valueChanged.connect(self._set_window)
            window.addWidget(label(name[0], "muted"))
            window.addWidget(field, 1)
        automatic = QPushButton("Auto")
        automatic.clicked.connect(self._reset_window)
        window.addWidget(automatic)

        self.column.addLayout(sequences)
        self.column.addLayout(window)
        state.events.modality.connect(self._show)
        state.events.windows.connect(self._show)
        self._show()

    def _select(self, index: int) -> None:
        self._state.select(list(Modality)[index])

    def _set_window(self) -> None:
        self._state.set_window(Window(self.level_field.value(), self.width_field.value()))

    def _reset_window(self) -> None:
        self._state.reset_window()

    def _show(self) -> None:
        state = self._state
        self.setEnabled(state.opened is not None)
        if state.opened is None:
            return
        for modality, button in self.buttons.items():
            button.setEnabled(modality in state.windows)
        self.buttons[state.modality].setChecked(True)
        # Intensities have no unit: z-scores need decimals that raw values do not.
        magnitude = math.floor(math.log10(state.opened.automatic_windows[state.modality].width))
        decimals = max(0, _SIGNIFICANT_DIGITS - 1 - magnitude)
        for field, lowest, value in (
            (self.width_field, 10.0**-decimals, state.window.width),
            (self.level_field, -_LARGEST_VALUE, state.window.level),
        ):
            with QSignalBlocker(field):
                field.setDecimals(decimals)
                field.setRange(lowest, _LARGEST_VALUE)
                field.setSingleStep(10.0 ** (magnitude - 1))
                field.setValue(value)
