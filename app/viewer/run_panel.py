"""Segment and Cancel, with the stage that is running."""

from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QSizePolicy, QVBoxLayout, QWidget

from gliomap.app.viewer.keys import Actions, Command
from gliomap.app.viewer.widgets import button_for, label
from gliomap.app.viewer.worker import Worker


class RunPanel(QWidget):
    def __init__(self, actions: Actions, worker: Worker) -> None:
        super().__init__()
        self.segment_button = button_for(actions[Command.SEGMENT], "primary")
        self.cancel_button = button_for(actions[Command.CANCEL])
        self.cancel_button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self.stage = label(role="muted")
        self.stage.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        buttons = QHBoxLayout()
        buttons.addWidget(self.segment_button, 1)
        buttons.addWidget(self.cancel_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 4, 12, 8)
        column.addWidget(self.stage)
        column.addWidget(self.bar)
        column.addLayout(buttons)
        worker.stage_started.connect(self._show_stage)
        worker.busy_changed.connect(self._reset)
        self._reset()

    def _show_stage(self, name: str, fraction_done: float) -> None:
        self.stage.setText(f"{name}…")
        self.bar.setValue(round(100 * fraction_done))

    def _reset(self) -> None:
        self.stage.clear()
        self.bar.setValue(0)
