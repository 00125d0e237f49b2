"""Details that stay out of sight until they are asked for."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from gliomap.app.viewer.widgets.controls import button, column
from gliomap.app.viewer.widgets.icons import icon

_ARROW = QSize(12, 12)


class Fold(QWidget):
    """A heading that shows or hides its content when it is clicked. It starts closed."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self.heading = button(title, lambda: self._set_open(content.isHidden()), "fold")
        self.heading.setIconSize(_ARROW)
        self.setLayout(column(self.heading, content))
        self._set_open(False)

    def _set_open(self, is_open: bool) -> None:
        self._content.setVisible(is_open)
        self.heading.setIcon(icon("down" if is_open else "next"))
