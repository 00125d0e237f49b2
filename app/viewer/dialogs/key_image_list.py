"""The report dialog's list of key images."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QWidget

from gliomap.app.rendering.key_images import MAX_CAPTION, KeyImage
from gliomap.app.viewer.command_table import Command
from gliomap.app.viewer.widgets.controls import button, column, label, row

_HELP = f"To add one, point at a view and press {Command.KEY_IMAGE.keys[0]}."
_LIST_HEIGHT = 112


class KeyImageList(QWidget):
    """Lets the user caption, reorder and remove `images`, and emits `changed` at each step."""

    changed = Signal()

    def __init__(self, images: tuple[KeyImage, ...]) -> None:
        super().__init__()
        self.images = images
        self.list = QListWidget()
        self.list.setAccessibleName("Key images")
        self.list.setFixedHeight(_LIST_HEIGHT)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.currentRowChanged.connect(self._show_chosen)
        self.caption = QLineEdit(maxLength=MAX_CAPTION, placeholderText="Caption")
        self.caption.setAccessibleName("Caption")
        self.caption.textEdited.connect(self._set_caption)
        self._up = button("Up", lambda: self._move(-1))
        self._down = button("Down", lambda: self._move(1))
        self._remove = button("Remove", self._remove_chosen)
        buttons, help_text = row(self._up, self._down, self._remove), label(_HELP, "muted")
        self.setLayout(column(self.list, self.caption, buttons, help_text))
        self._fill(0)

    def showEvent(self, _: object) -> None:
        """Space the rows by the style sheet, which applies only now."""
        self.list.doItemsLayout()

    def _fill(self, chosen: int) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems([*map(self._text, range(len(self.images)))])
            self.list.setCurrentRow(min(chosen, len(self.images) - 1))
        self._show_chosen()

    def _text(self, index: int) -> str:
        return f"{index + 1}  {self.images[index].title}  {self.images[index].caption}"

    def _show_chosen(self) -> None:
        index = self.list.currentRow()
        self.caption.setText(self.images[index].caption if index >= 0 else "")
        for widget in (self.list, self.caption, self._up, self._down, self._remove):
            widget.setEnabled(index >= 0)
        self._up.setEnabled(index > 0)
        self._down.setEnabled(0 <= index < len(self.images) - 1)

    def _set_caption(self, caption: str) -> None:
        index, images = self.list.currentRow(), list(self.images)
        images[index] = replace(images[index], caption=caption[:MAX_CAPTION])
        self.images = tuple(images)
        self.list.item(index).setText(self._text(index))
        self.changed.emit()

    def _move(self, steps: int) -> None:
        index, images = self.list.currentRow(), list(self.images)
        images.insert(index + steps, images.pop(index))
        self._change(tuple(images), index + steps)

    def _remove_chosen(self) -> None:
        index = self.list.currentRow()
        self._change((*self.images[:index], *self.images[index + 1 :]), index)

    def _change(self, images: tuple[KeyImage, ...], chosen: int) -> None:
        self.images = images
        self._fill(chosen)
        self.changed.emit()
