"""The patient, the ID and the date of a DICOM exam, above the views."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QSizePolicy

from gliomap.app.state.display.readout import spoken_name
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.widgets.controls import Paragraphs, button, row


class IdentityStrip(QFrame):
    """Says whose images are open. It is no part of the views, so no screenshot holds it."""

    def __init__(self, state: ViewerState, hide: QAction) -> None:
        super().__init__()
        self._state = state
        self._text, self._switch = Paragraphs("title"), button("Hide", hide.trigger)
        self._switch.setToolTip(hide.toolTip())
        self._switch.setStyleSheet("padding: 2px 8px")
        self.setLayout(line := row(self._text, self._switch))
        line.setStretchFactor(self._text, 1)
        line.setContentsMargins(10, 0, 6, 3)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        # At once, and not with the next turn: no frame may show another exam's name.
        for signal in (state.current.opened_changed, state.timeline.anonymous_changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        opened, is_hidden = self._state.current.opened, self._state.timeline.anonymous
        case = opened.case if opened else None
        parts = []
        if case and (case.private or case.exam.patient_name or case.exam.patient_id):
            parts = (
                ["Patient hidden"]
                if is_hidden
                else [
                    spoken_name(case.exam.patient_name) or "No name",
                    f"ID {case.exam.patient_id}" if case.exam.patient_id else "No ID",
                    str(case.exam.date or "No date"),
                ]
            )
        self._text.show_lines(["  ·  ".join(parts)])
        self._switch.setText("Show" if is_hidden else "Hide")
        self.setVisible(bool(parts))
