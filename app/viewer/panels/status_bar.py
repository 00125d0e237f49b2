"""What is going on: the voxel under the crosshair, the running job, and passing messages."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QAction, QPainter
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy, QStatusBar, QWidget

from gliomap.app.state.display.readout import describe_cursor
from gliomap.app.state.events import TypedSignal
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.dialogs.message_dialogs import DISCLAIMER
from gliomap.app.viewer.widgets.controls import (
    Paragraphs,
    button_for,
    column,
    label,
    row,
    widget_of,
)
from gliomap.app.viewer.worker import Worker, WorkerSet

_SEPARATOR = "   |   "
_TOAST_WIDTH = 560
_TOAST_MS, _TOAST_MS_PER_LETTER = 3000, 50


class Readout(QWidget):
    """The values under the cursor.

    It is painted, since a label's new text would have the whole window laid out at each step.
    """

    def __init__(self, state: ViewerState) -> None:
        super().__init__()
        self._state = state
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setMinimumHeight(24)
        for signal in (
            state.current.opened_changed,
            state.camera.cursor_changed,
            state.segmentations.shown_changed,
            state.clustering.clusters_changed,
            state.series.changed,
            state.layout.mode_changed,
            state.overlay.mode_changed,
            state.edited,
        ):
            signal.connect(self._repaint)

    def text(self) -> str:
        """Return the whole line, of which a narrow window shows a part."""
        return _SEPARATOR.join(describe_cursor(self._state))

    def _repaint(self) -> None:
        self.update()

    def paintEvent(self, _: object) -> None:
        """Draw as much of the line as fits."""
        with QPainter(self) as painter:
            area = self.rect().adjusted(10, 0, 0, 0)
            metrics, parts = painter.fontMetrics(), describe_cursor(self._state)
            # The voxel's values and tissue matter more than its position, which comes first.
            while parts[1:] and metrics.horizontalAdvance(_SEPARATOR.join(parts)) > area.width():
                del parts[0]
            text = _SEPARATOR.join(parts)
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


class StatusBar(QStatusBar):
    """The readout, and the stage of the first busy worker or else the disclaimer."""

    def __init__(self, state: ViewerState, workers: WorkerSet, cancel: QAction) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.setContentsMargins(0, 0, 10, 0)
        self.readout, self.stage, self.bar = Readout(state), label(role="muted"), QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(90)
        self.cancel_button = button_for(cancel)
        self.cancel_button.setStyleSheet("padding: 2px 8px")
        self._activity = widget_of(row(self.stage, self.bar, self.cancel_button))
        self._disclaimer = label(DISCLAIMER, "muted")
        self._stages: dict[Worker, tuple[str, float] | None] = dict.fromkeys(workers.with_progress)
        self._cancelable = (*workers.cancelable, workers.exporting)
        self.addPermanentWidget(self.readout, 1)
        self.addPermanentWidget(self._activity)
        self.addPermanentWidget(self._disclaimer)
        for worker in workers.with_progress:
            worker.stage_started.connect(partial(self._record_stage, worker))
            worker.busy_changed.connect(self._show)
        self._show()

    def _record_stage(self, worker: Worker, name: str, fraction_done: float) -> None:
        self._stages[worker] = name, fraction_done
        self._show()

    def _show(self) -> None:
        self._stages = {w: stage if w.busy else None for w, stage in self._stages.items()}
        name, done = next(filter(None, self._stages.values()), ("", 0))
        self.stage.setText(f"{name}…")
        self.cancel_button.setVisible(any(worker.busy for worker in self._cancelable))
        self._activity.setVisible(bool(name))
        self._disclaimer.setVisible(not name)
        # Last: a bar in sight paints the window at once, even in the middle of a change of case.
        self.bar.setValue(round(100 * done))


class Toast(QFrame):
    """A message over the foot of its parent, for as long as it takes to read.

    Clicks pass through.
    """

    def __init__(self, parent: QWidget, message: TypedSignal[[str]]) -> None:
        super().__init__(parent)
        self.setObjectName("toast")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._text = Paragraphs()
        self.setLayout(page := column(self._text))
        page.setContentsMargins(14, 8, 14, 10)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)
        self._text.installEventFilter(self)
        message.connect(self._show_text)
        self.hide()

    def _show_text(self, text: str) -> None:
        widest = max(map(self.fontMetrics().horizontalAdvance, text.splitlines() or [""]))
        self.setFixedWidth(min(widest + 40, _TOAST_WIDTH))
        self._text.show_lines([text])
        self.show()
        self.raise_()
        self._place()
        self._timer.start(_TOAST_MS + _TOAST_MS_PER_LETTER * len(text))

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        """Keep it in place as its text changes height."""
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _place(self) -> None:
        if parent := self.parentWidget():
            self.setFixedHeight(self._text.minimumHeight() + 20)
            self.move((parent.width() - self.width()) // 2, parent.height() - self.height() - 36)
