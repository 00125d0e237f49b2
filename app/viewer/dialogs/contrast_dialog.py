"""Window and level, set on the image's histogram."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QWidget

from gliomap.app.rendering.windowing import Window
from gliomap.app.state.display.panes import shown_channel
from gliomap.app.state.models.contrast_model import ContrastModel
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer import theme
from gliomap.app.viewer.widgets.controls import button, column, label, row
from gliomap.app.viewer.widgets.panel import StatePanel

_BINS = 128
_GRAB_PIXELS = 12


class WindowHistogram(QWidget):
    """A histogram on which to drag the window's black end, its white end, or all of it."""

    def __init__(self, contrast: ContrastModel) -> None:
        super().__init__()
        self._contrast = contrast
        self.channel = ""
        self._span, self._heights = (0.0, 1.0), np.zeros(_BINS)
        self._grabbed: tuple[tuple[bool, bool], float, Window] | None = None
        self.setMinimumSize(440, 170)
        self.setCursor(Qt.CursorShape.SizeHorCursor)

    def show_channel(self, name: str) -> None:
        """Show an image's histogram."""
        channel, self.channel = self._contrast.channels[name], name
        low, high = channel.automatic.ends
        margin = channel.automatic.width / 4
        self._span = min(low, float(np.percentile(channel.sample, 0.2))) - margin, high + margin
        # Whole numbers in bins of a fractional width would draw a comb.
        bins = int(min(_BINS, max(high - low, 8))) if channel.sample.dtype.kind in "iu" else _BINS
        if channel.sample.dtype.kind in "iu":
            step = np.ceil((self._span[1] - self._span[0]) / bins)
            self._span = self._span[0], self._span[0] + step * bins
        counts = np.sqrt(np.histogram(channel.sample, bins, self._span)[0])
        self._heights = counts / (counts.max() or 1)

    def x_of(self, intensity: float) -> float:
        """Return where an intensity lies, in pixels from the left."""
        return (intensity - self._span[0]) / (self._span[1] - self._span[0]) * self.width()

    def paintEvent(self, _: object) -> None:
        """Draw the bars and the window's ramp."""
        if self.channel not in self._contrast.channels:
            return
        low, high = map(self.x_of, self._contrast.window_of(self.channel).ends)
        step, height = self.width() / len(self._heights), self.height()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.FIELD))
            for index, share in enumerate(self._heights.tolist()):
                bar = QRectF(index * step, height * (1 - 0.95 * share), step + 0.5, height)
                inside = low <= bar.center().x() <= high
                painter.fillRect(bar, QColor(theme.MUTED if inside else theme.LINE))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.ACCENT), 2))
            ends = QPointF(low, height - 8), QPointF(high, 8)
            painter.drawLine(QLineF(*ends))
            for end, color in zip(ends, ("black", "white"), strict=True):
                painter.setBrush(QColor(color))
                painter.drawEllipse(end, 6, 6)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Grab an end of the window, or both."""
        x, window = event.position().x(), self._contrast.window_of(self.channel)
        low, high = map(self.x_of, window.ends)
        dark, bright = x < low + _GRAB_PIXELS, x > high - _GRAB_PIXELS
        self._grabbed = (dark or not bright, bright or not dark), x, window

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Move what was grabbed."""
        if self._grabbed:
            (dark, bright), x, window = self._grabbed
            shift = (event.position().x() - x) / self.width() * (self._span[1] - self._span[0])
            low, high = window.ends[0] + dark * shift, window.ends[1] + bright * shift
            self._contrast.set_window(self.channel, Window((low + high) / 2, high - low))


class _ContrastControls(StatePanel):
    def __init__(self, state: ViewerState) -> None:
        super().__init__(
            state,
            state.current.opened_changed,
            state.comparison.changed,
            state.contrast.changed,
            state.series.changed,
            state.layout.mode_changed,
            state.layout.active_pane_changed,
        )
        self._name, self._histogram = label(role="title"), WindowHistogram(state.contrast)
        self._shown: object = None
        self._fields = {name: QDoubleSpinBox() for name in ("Window", "Level")}
        fields = row()
        for name, field in self._fields.items():
            field.setAccessibleName(name)
            field.setRange(-1e9, 1e9)
            field.setKeyboardTracking(False)
            field.valueChanged.connect(self._take_fields)
            fields.addWidget(label(name, "muted"))
            fields.addWidget(field, 1)
        automatic = button(
            "Automatic", lambda: state.contrast.reset_windows([self._histogram.channel])
        )
        fields.addWidget(automatic)
        self.setLayout(column(self._name, self._histogram, fields, spacing=10))

    def refresh(self) -> None:
        state = self._state
        contrast = state.contrast
        self.setEnabled(state.current.opened is not None)
        if state.current.opened is None or not self.isVisible():
            self._shown = None
            return
        name = shown_channel(state)
        if self._shown is not contrast.channels[name]:
            self._shown = contrast.channels[name]
            self._histogram.show_channel(name)
        self._name.setText(name)
        self._histogram.update()
        window, unit = contrast.window_of(name), contrast.channels[name].automatic.width
        for field, value in zip(self._fields.values(), (window.width, window.level), strict=True):
            with QSignalBlocker(field):
                field.setDecimals(max(0, 3 - int(np.floor(np.log10(unit)))))
                field.setSingleStep(unit / 50)
                field.setValue(value)

    def _take_fields(self) -> None:
        width, level = (field.value() for field in self._fields.values())
        self._state.contrast.set_window(self._histogram.channel, Window(level, width))


class ContrastDialog(QDialog):
    """The histogram with fields for window and level. It may stay open while views are used."""

    def __init__(self, parent: QWidget, state: ViewerState) -> None:
        super().__init__(parent)
        self.setWindowTitle("Contrast")
        self.setLayout(page := column(_ContrastControls(state)))
        page.setContentsMargins(12, 12, 12, 12)
