"""Asking for an arrow's text."""

from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from gliomap.app.rendering.key_images import MAX_ARROW_TEXT, Arrow
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.dialogs.message_dialogs import FormDialog, show_dialog
from gliomap.app.viewer.widgets.controls import button, row, widget_of


def ask_arrow_text(parent: QWidget, state: ViewerState, index: int, is_new: bool) -> None:
    """Let the user word or delete an arrow. A new one and its text are one step of undo."""
    arrow, key = state.annotations.arrows[index], state.timeline.open_key
    dialog = FormDialog(parent, f"Arrow {index + 1}", "The text is printed as you type it.")
    field = QLineEdit(arrow.text, maxLength=MAX_ARROW_TEXT)
    field.setAccessibleName("Text")

    def put(changed: Arrow | None) -> None:
        if state.timeline.open_key == key and arrow in state.annotations.arrows[index : index + 1]:
            state.annotations.put_arrow(index, changed)
            state.edited.emit()

    def delete() -> None:
        put(None)
        dialog.reject()

    dialog.add("Text", field if is_new else widget_of(row(field, button("Delete arrow", delete))))
    dialog.accepted.connect(lambda: put(replace(arrow, text=field.text().strip())))
    dialog.rejected.connect(lambda: put(None if is_new else arrow))
    field.selectAll()
    field.setFocus()
    show_dialog(dialog)
