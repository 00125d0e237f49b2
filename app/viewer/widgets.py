"""Small widgets that the panels share. Text is always plain: it may hold a file's name."""

from collections.abc import Iterable

from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import (
    QAction,
    QColor,
    QKeySequence,
    QPixmap,
    QTextBlockFormat,
    QTextCursor,
    QTextOption,
)
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from gliomap.app.palette import Color
from gliomap.app.state.model import ViewerState

_PARAGRAPH_GAP = 4


def label(text: str = "", role: str = "") -> QLabel:
    """`role` picks a look from the style sheet."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(role)
    return widget


def swatch(color: Color, *, line: bool = False) -> QLabel:
    pixmap = QPixmap(12, 2 if line else 12)
    pixmap.fill(QColor(*color))
    widget = label()
    widget.setPixmap(pixmap)
    widget.setFixedWidth(pixmap.width())
    return widget


def clear(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()


class Paragraphs(QTextEdit):
    """Selectable text, as tall as it needs. Unlike a label, it can break a long file name."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self.setObjectName(role)
        self.setReadOnly(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAcceptDrops(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    def show_lines(self, lines: Iterable[str]) -> None:
        """Hides itself where there are none."""
        text = "\n".join(lines)
        self.setPlainText(text)
        everything, spaced = QTextCursor(self.document()), QTextBlockFormat()
        spaced.setTopMargin(_PARAGRAPH_GAP)
        everything.select(QTextCursor.SelectionType.Document)
        everything.mergeBlockFormat(spaced)
        self.setVisible(bool(text))

    def _fit(self, size: QSizeF) -> None:
        self.setFixedHeight(round(size.height()) + 2)


class Section(QWidget):
    """A heading with a column of widgets under it."""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(12, 8, 12, 8)
        self.column.setSpacing(6)
        self.column.addWidget(label(heading.upper(), "heading"))


def button_for(action: QAction, role: str = "") -> QPushButton:
    """A button that triggers an action and is enabled along with it."""
    button = QPushButton(action.text())
    button.setObjectName(role)
    button.setToolTip(action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
    button.setEnabled(action.isEnabled())
    action.enabledChanged.connect(button.setEnabled)
    button.clicked.connect(action.trigger)
    return button


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def bind_switch(switch: QAction | QCheckBox, state: ViewerState, name: str) -> None:
    """Keep a switch and a boolean field of the state equal."""
    switch.setCheckable(True)
    switch.setChecked(getattr(state, name))
    switch.toggled.connect(lambda checked: setattr(state, name, checked))
    state.events[name].connect(switch.setChecked, max_args=1)
