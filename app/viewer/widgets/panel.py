"""Base classes of the widgets that show the state."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from gliomap.app.state.events import ChangeSignal
from gliomap.app.state.models.viewer_state import ViewerState


class Panel(QFrame):
    """A widget that refreshes once for any number of `signals`, and only while it can be seen."""

    def __init__(self, *signals: ChangeSignal) -> None:
        super().__init__()
        self._refresh_timer = QTimer(self, singleShot=True, interval=0)
        self._refresh_timer.timeout.connect(self.refresh)
        for signal in signals:
            signal.connect(self._schedule)

    def refresh(self) -> None:
        """Bring the widgets up to date with the models."""
        raise NotImplementedError

    def _schedule(self) -> None:
        if self.isVisible():
            self._refresh_timer.start()

    def showEvent(self, _: object) -> None:
        """Catch up with the changes made while it was hidden."""
        self.refresh()


class StatePanel(Panel):
    """A panel about the open case.

    Seen or not, it refreshes at once when the case is switched, so it keeps nothing of the last.
    """

    def __init__(self, state: ViewerState, *signals: ChangeSignal) -> None:
        super().__init__(*signals)
        self._state = state
        state.current.switched.connect(self.refresh)
        state.timeline.open_key_changed.connect(self._schedule)
